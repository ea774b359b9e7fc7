//! A module imports only from its own layer and those above it, and siblings form no cycle.

mod imports;

use crate::support::World;
use crate::support::world::REPOSITORY;
use imports::{Segments, uses_by_module};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each file's path below `src`, with its text.
type Sources<'s> = &'s [(&'s str, &'s str)];

struct Layer {
    modules: &'static [&'static str],
    /// What these modules may not use, besides the later layers.
    forbidden: &'static [&'static str],
}

const PURE: Layer = Layer {
    modules: &[
        "text",
        "doc",
        "proof",
        "journal",
        "flow",
        "view",
        "workflows",
    ],
    forbidden: &[
        "std::fs",
        "std::process",
        "std::time",
        "std::env",
        "std::thread",
        "tokio",
        "tokio_util",
        "jiff",
        "lsp_server",
        "ls_types",
        "tower_lsp_server",
    ],
};

const EFFECTS: Layer = Layer {
    modules: &[
        "platform", "config", "store", "git", "github", "http", "sandbox", "worktree", "job",
        "agents", "testing", "engine",
    ],
    forbidden: &[
        "lsp_server",
        "ls_types",
        "tower_lsp_server",
        "crate::workflows::socratic",
        "crate::workflows::dialogue",
        "crate::workflows::dialectic",
        "crate::workflows::tasks",
        "crate::workflows::task_runner",
        "crate::workflows::devforge",
    ],
};

const EDGES: Layer = Layer {
    modules: &["daemon", "lsp", "cli"],
    forbidden: &[],
};

const LAYERS: [Layer; 3] = [PURE, EFFECTS, EDGES];

const ONLY_FOR_PLATFORM: [&str; 2] = ["std::os", "rustix"];

/// The paths that a top-level module may not use, if it is in a layer.
fn forbidden_in(top_level: &str) -> Option<Vec<String>> {
    let mut layers = LAYERS
        .iter()
        .skip_while(|layer| !layer.modules.contains(&top_level));
    let own = layers.next()?;

    let later = layers.flat_map(|layer| layer.modules);
    let mut paths: Vec<String> = later.map(|module| format!("crate::{module}")).collect();
    paths.extend(own.forbidden.iter().map(ToString::to_string));
    if top_level != "platform" {
        paths.extend(ONLY_FOR_PLATFORM.map(String::from));
    }
    Some(paths)
}

/// Whether a path imports all of a module, which would hide from these tests what is used.
fn is_module_glob(path: &[String]) -> bool {
    matches!(path, [.., parent, last] if last == "*" && parent.starts_with(char::is_lowercase))
}

fn layer_violations(sources: Sources) -> Vec<String> {
    let mut violations = Vec::new();
    for (module, uses) in uses_by_module(sources) {
        let [_crate, top_level, ..] = module.as_slice() else {
            continue;
        };
        let name = module.join("::");
        let Some(forbidden) = forbidden_in(top_level) else {
            violations.push(format!("{name} is in no layer"));
            continue;
        };

        for used in uses {
            let path = used.join("::");
            // `platform` re-exports the whole of one system's module.
            let hides_uses = is_module_glob(&used) && top_level != "platform";
            if forbidden.contains(&path) || hides_uses {
                violations.push(format!("{name} uses {path}"));
            }
        }
    }
    violations
}

/// For each module, the siblings that it uses. A module stands for its descendants too.
type SiblingGraph = BTreeMap<Segments, BTreeSet<Segments>>;

fn sibling_graph(sources: Sources) -> SiblingGraph {
    let modules = uses_by_module(sources);
    let mut graph = SiblingGraph::new();
    for (module, uses) in &modules {
        for used in uses.iter().filter(|used| modules.contains_key(*used)) {
            // The two paths never part if one module contains the other.
            if let Some(fork) = module.iter().zip(used).position(|(a, b)| a != b) {
                let siblings = graph.entry(module[..=fork].to_vec()).or_default();
                siblings.insert(used[..=fork].to_vec());
            }
        }
    }
    graph
}

fn leads_to(graph: &SiblingGraph, start: &Segments, goal: &Segments) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        if seen.insert(module) {
            pending.extend(graph.get(module).into_iter().flatten());
        }
    }
    seen.contains(goal)
}

/// Every import between siblings that is part of a cycle.
fn cyclic_imports(sources: Sources) -> Vec<String> {
    let graph = sibling_graph(sources);
    let mut imports = Vec::new();
    for (module, siblings) in &graph {
        for sibling in siblings {
            if leads_to(&graph, sibling, module) {
                imports.push(format!("{} -> {}", module.join("::"), sibling.join("::")));
            }
        }
    }
    imports
}

#[track_caller]
fn assert_library_has_none(find_faults: fn(Sources) -> Vec<String>) {
    let files = World::files_in(&Path::new(REPOSITORY).join("src"));
    let sources: Vec<(&str, &str)> = files
        .iter()
        .map(|(path, bytes)| (path.to_str().unwrap(), bytes))
        .filter(|(path, _)| path.ends_with(".rs") && *path != "main.rs")
        .map(|(path, bytes)| (path, str::from_utf8(bytes).unwrap()))
        .collect();
    assert!(!sources.is_empty());

    let faults = find_faults(&sources);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn modules_keep_to_their_layers() {
    assert_library_has_none(layer_violations);
}

#[test]
fn sibling_modules_form_no_cycle() {
    assert_library_has_none(cyclic_imports);
}

#[test]
fn a_forbidden_use_is_caught_however_it_is_written() {
    let cases = [
        ("use crate::git::Git;", "crate::git"),
        ("use crate::{text::{a, b}, cli::{self as c}};", "crate::cli"),
        ("use super::store;", "crate::store"),
        ("use std::{fmt, fs::File};", "std::fs"),
        ("use std as s; fn f() { s::env::args(); }", "std::env"),
        ("fn f(all: Vec<std::time::Instant>) {}", "std::time"),
        ("fn f() { use ::std::thread; }", "std::thread"),
        ("fn f() { g!(a: [std::process::id()]); }", "std::process"),
        (
            "macro_rules! m { () => { $crate::lsp::f() } }",
            "crate::lsp",
        ),
        ("#[tokio::main] async fn f() {}", "tokio"),
        ("use crate::text::*;", "crate::text::*"),
    ];
    for (source, used) in cases {
        let violations = layer_violations(&[("doc/mod.rs", source)]);
        assert_eq!(violations, [format!("crate::doc uses {used}")], "{source}");
    }
}

#[test]
fn each_layer_is_held_to_its_own_rules() {
    let violations = layer_violations(&[
        (
            "cli/mod.rs",
            "use {crate::git, ls_types::Url, std::os::unix};",
        ),
        ("engine/run.rs", "use crate::workflows::Ledger;"),
        ("git/mod.rs", "use {crate::daemon, ls_types::Url, std::fs};"),
        ("novel.rs", ""),
        ("platform/mod.rs", "use {rustix::fs, std::os::unix};"),
        ("workflows/mod.rs", "mod tasks; pub use tasks::Ledger;"),
    ]);

    assert_eq!(
        violations,
        [
            "crate::cli uses std::os",
            "crate::engine::run uses crate::workflows::tasks",
            "crate::git uses crate::daemon",
            "crate::git uses ls_types",
            "crate::novel is in no layer",
        ]
    );
}

#[test]
fn comments_strings_and_similar_names_are_not_uses() {
    let source = r#"
        use anyhow::anyhow;
        use crate::github_names::Kind::*;
        /// Unlike [`crate::git`], this needs no `std::fs`.
        fn f(tokio: u8) { println!("std::env {}", tokio); }
    "#;

    let violations = layer_violations(&[("doc/mod.rs", source)]);
    assert!(violations.is_empty(), "{violations:?}");
}

#[test]
fn a_cycle_is_caught_at_any_level_and_through_re_exports() {
    let between_descendants = cyclic_imports(&[
        ("a/mod.rs", "mod inner { use crate::b::B; }"),
        ("b.rs", "fn f() { g!(super::c::C); }"),
        ("c.rs", "use crate::{a::A, d::D};"),
        ("d.rs", ""),
    ]);
    assert_eq!(
        between_descendants,
        [
            "crate::a -> crate::b",
            "crate::b -> crate::c",
            "crate::c -> crate::a"
        ]
    );

    let through_the_parent = cyclic_imports(&[
        ("a/mod.rs", "mod x; mod y; pub use {x::X, y::Y as Renamed};"),
        ("a/x.rs", "use super::Renamed;"),
        ("a/y.rs", "use crate::a::X;"),
    ]);
    assert_eq!(
        through_the_parent,
        ["crate::a::x -> crate::a::y", "crate::a::y -> crate::a::x"]
    );
}

#[test]
fn a_child_may_use_what_its_parent_defines() {
    let imports = cyclic_imports(&[
        ("a/mod.rs", "mod x; mod y; use x::X; struct Shared(y::Y);"),
        ("a/x.rs", "use super::{Shared, y::Y};"),
        ("a/y.rs", "use super::Shared;"),
    ]);

    assert!(imports.is_empty(), "{imports:?}");
}
