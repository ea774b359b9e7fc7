//! A module imports only from its own layer and those above it.

use crate::support::World;
use crate::support::world::REPOSITORY;

const LAYERS: [(&[&str], &[&str]); 3] = [
    (
        &["text", "doc", "proof", "flow", "view", "workflows"],
        &[
            "std::fs",
            "std::process",
            "std::time",
            "std::env",
            "std::thread",
            "tokio",
            "jiff",
            "lsp_",
        ],
    ),
    (
        &[
            "platform", "config", "store", "git", "github", "http", "sandbox", "worktree", "job",
            "agents", "testing", "engine",
        ],
        &[
            "lsp_",
            "workflows::socratic",
            "workflows::dialogue",
            "workflows::dialectic",
            "workflows::tasks",
            "workflows::devforge",
        ],
    ),
    (&["daemon", "lsp", "cli"], &[]),
];

#[test]
fn modules_keep_to_their_layers() {
    let sources = World::files_in(&std::path::Path::new(REPOSITORY).join("src"));
    for (path, bytes) in sources.iter().filter(|(path, _)| {
        path.extension().is_some_and(|extension| extension == "rs") && path.components().count() > 1
    }) {
        let (source, module) = (
            String::from_utf8_lossy(bytes),
            path.iter().next().unwrap().to_str().unwrap(),
        );
        let layer = LAYERS
            .iter()
            .position(|(modules, _)| modules.contains(&module))
            .unwrap_or_else(|| panic!("{module} is in no layer"));
        let grouped: Vec<&str> = source
            .split("use crate::{")
            .skip(1)
            .flat_map(|list| list.split('}').next().unwrap().split(','))
            .map(str::trim)
            .collect();
        for below in LAYERS[layer + 1..].iter().flat_map(|(modules, _)| *modules) {
            assert!(
                !source.contains(&format!("crate::{below}")) && !grouped.contains(below),
                "{} uses {below}",
                path.display()
            );
        }
        for unknown in LAYERS[layer].1 {
            assert!(
                !source.contains(unknown),
                "{} knows of {unknown}",
                path.display()
            );
        }
        assert!(
            module == "platform" || !(source.contains("std::os::") || source.contains("rustix")),
            "{} has platform code",
            path.display()
        );
    }
}
