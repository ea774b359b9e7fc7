//! `socratic check`: the editor's diagnostics from the same engine, with no daemon, no model and no write.

use super::arguments::Format;
use super::terminal;
use crate::config::{Folders, project};
use crate::engine::{Engine, discover};
use crate::lsp::describe_diagnostics;
use crate::lsp::protocol::DiagnosticInfo;
use crate::store::{Scope, Store, canonical};
use crate::view::{DiagnosticCode, Severity};
use crate::workflows;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub fn check(folders: &Folders, paths: &[PathBuf], format: Format) -> Result<bool> {
    let here = canonical(&std::env::current_dir()?);
    let mut wanted = Vec::new();
    for path in paths {
        ensure!(path.exists(), "There is no {}.", path.display());
        wanted.push(canonical(path));
    }
    if wanted.is_empty() {
        wanted.push(Scope::around(&here).root);
    }
    let mut roots = BTreeSet::new();
    for path in &wanted {
        roots.insert(
            Scope::around(if path.is_dir() {
                path
            } else {
                path.parent().unwrap_or(path)
            })
            .root,
        );
        roots.extend(discover::survey(path).roots);
    }
    let mut engine = Engine::new(
        workflows::ALL,
        Store {
            folder: canonical(&folders.state),
        },
        |_| (),
    );
    roots.iter().for_each(|root| engine.scan(root));
    engine.evaluate_only();
    let runs: Vec<_> = engine.runs().map(|(key, _)| key).collect();
    let env = crate::config::Env::current();
    runs.into_iter()
        .for_each(|key| engine.compare_now(key, &env));
    engine.evaluate_only();
    let mut found: Vec<(PathBuf, DiagnosticInfo)> = engine
        .runs()
        .flat_map(|(_, run)| {
            describe_diagnostics(&engine, run)
                .into_iter()
                .map(|item| (run.path(&item.file), item))
        })
        .collect();
    for root in &roots {
        let fault = project::load(&Scope::of(root)).fault;
        found.retain(|(_, item)| Some(&item.message) != fault.as_ref());
        let item = |message| DiagnosticInfo {
            code: DiagnosticCode::Format,
            severity: Severity::Error,
            message,
            file: String::new(),
            line: 1,
            column: 1,
            number: None,
        };
        found.extend(fault.map(|message| (root.join(project::FILE), item(message))));
    }
    let from_here = Scope {
        root: here.clone(),
        top: here,
        hidden: Vec::new(),
    };
    let mut items: Vec<DiagnosticInfo> = found
        .into_iter()
        .filter(|(path, _)| wanted.iter().any(|wanted| path.starts_with(wanted)))
        .map(|(path, item)| DiagnosticInfo {
            file: from_here.relative(&path),
            ..item
        })
        .collect();
    items.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    if format == Format::Json {
        terminal::raw(&format!("{:#}\n", serde_json::json!(items)));
    }
    for DiagnosticInfo {
        file,
        line,
        column,
        severity,
        code,
        message,
        ..
    } in items.iter().filter(|_| format == Format::Text)
    {
        terminal::say(&format!(
            "{file}:{line}:{column}: {}[{}]: {}",
            format!("{severity:?}").to_lowercase(),
            code.name(),
            message.replace('\n', "\n    ")
        ));
    }
    Ok(items.iter().all(|item| item.severity != Severity::Error))
}
