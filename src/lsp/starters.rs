//! The actions on ordinary files that start a run. They appear only where they apply.

use super::client::Client;
use super::protocol::{self, Start};
use crate::engine::Engine;
use crate::store::Scope;
use crate::text::position::Lines;
use crate::workflows::tasks::dialects;
use lsp_types::{Command, Range};
use serde_json::{Value, json};
use std::path::Path;

/// Fewer words than this are a cursor or a name, and no ticket.
const FEWEST_WORDS: usize = 3;

/// The words of a TODO comment that starts on the first of these lines.
fn todo<'t>(mut lines: impl Iterator<Item = &'t str>) -> Option<String> {
    let first = lines.next()?;
    let (before, rest) = ["TODO", "FIXME"]
        .iter()
        .find_map(|word| first.split_once(word))?;
    let marker = ["///", "//", "#", "--", "/*", "*", ";;", ";", "<!--", "%"]
        .into_iter()
        .find(|marker| before.trim_end().ends_with(marker))?;
    let rest = if rest.starts_with('(') {
        rest.split_once(')')?.1
    } else {
        rest
    };
    let continued = lines.map_while(|line| {
        line.trim_start().strip_prefix(marker).filter(|more| {
            before.trim() == marker && more.starts_with(' ') && !more.contains("TODO")
        })
    });
    let words = crate::text::one_line(
        &std::iter::once(rest.trim_start_matches([':', '-', ' ']))
            .chain(continued)
            .collect::<String>(),
    );
    Some(
        words
            .trim_end_matches("*/")
            .trim_end_matches("-->")
            .trim()
            .to_owned(),
    )
    .filter(|words| words.contains(' '))
}

fn is_prose(path: &Path) -> bool {
    path.extension().is_none_or(|extension| {
        ["md", "markdown", "txt", "rst", "adoc"]
            .iter()
            .any(|prose| extension == *prose)
    })
}

fn is_ticket(path: &Path) -> bool {
    let named = |part: Option<&std::ffi::OsStr>| {
        part.is_some_and(|name| {
            ["ticket", "issue"]
                .iter()
                .any(|word| name.to_string_lossy().to_lowercase().starts_with(word))
        })
    };
    is_prose(path)
        && (named(path.file_name()) || named(path.parent().and_then(Path::file_name)))
        && !path.iter().any(|part| part == ".github")
}

impl Client {
    /// `automatic` requests are for a light bulb, which a mere selection should not switch on.
    pub(super) fn starters(
        &self,
        engine: &Engine,
        path: &Path,
        range: Range,
        automatic: bool,
    ) -> Vec<Command> {
        let Some(text) = engine
            .document(path)
            .and_then(|document| document.buffer(self.id))
            .map(|buffer| buffer.text.as_str())
        else {
            return Vec::new();
        };
        let lines = Lines::new(text);
        let selected = text[super::changes::span(&lines, text, range, self.encoding())].trim();
        let file = std::cell::LazyCell::new(|| {
            Scope::around(path.parent().unwrap_or(path)).relative(path)
        });
        let source = || format!("From {}:{}.", *file, range.start.line + 1);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_selection =
            !automatic && selected.split_whitespace().nth(FEWEST_WORDS - 1).is_some();
        let start = |title: String, workflow: &str, ticket: String, more: Value| {
            let more = serde_json::from_value(more).unwrap_or_default();
            let start = Start {
                workflow: Some(workflow.to_owned()),
                ticket,
                uri: Some(self.uri(path)),
                name: None,
                more,
            };
            Command {
                title,
                command: protocol::START.to_owned(),
                arguments: Some(vec![json!(start)]),
            }
        };
        let session = |from: &str, ticket: String| {
            start(
                format!("Start session from {from}"),
                "socratic",
                ticket,
                json!({}),
            )
        };
        let mut commands = Vec::new();
        if let Some(words) = todo(text[lines.span(text, range.start.line as usize).start..].lines())
        {
            commands.push(session("this TODO", format!("{words}\n\n{}", source())));
        } else if is_selection {
            commands.push(session(
                "the selection",
                if is_prose(path) {
                    selected.to_owned()
                } else {
                    format!("{selected}\n\n{}", source())
                },
            ));
        }
        if is_ticket(path) && !text.trim().is_empty() {
            commands.push(session("this ticket", text.to_owned()));
        }
        let red_team = |what: &str, more: Value| {
            start(
                format!("Red-team {what} (6 agents)"),
                "dialectic",
                format!("red team {stem}"),
                more,
            )
        };
        if is_selection {
            commands.push(red_team(
                "the selection",
                json!({"audit": true, "selection": [*file, selected]}),
            ));
            commands.extend(is_prose(path).then(|| {
                start(
                    "Interview me about this idea".to_owned(),
                    "interview",
                    selected.to_owned(),
                    json!({}),
                )
            }));
        }
        // A whole document's actions stand on its title, so that the menu on its other lines stays clean.
        let on_title = || {
            text.lines()
                .position(|line| !line.trim().is_empty() && !line.starts_with("---"))
                .is_some_and(|first| first == range.start.line as usize)
                || text[lines.span(text, range.start.line as usize)].starts_with("# ")
        };
        if is_prose(path) && path.extension().is_some() && on_title() {
            let tasks = dialects::parse(text)
                .tasks
                .iter()
                .filter(|task| !task.done)
                .count();
            let is_plan =
                tasks > 0 || stem.to_lowercase().contains("plan") || file.contains("plans/");
            commands.extend(is_plan.then(|| {
                start(
                    "Run this plan's tasks in worktrees".to_owned(),
                    "tasks",
                    format!("{stem} run"),
                    json!({"plan": *file}),
                )
            }));
            commands.extend(file.contains("specs/").then(|| {
                start(
                    "Plan the issues for this spec".to_owned(),
                    "planning",
                    format!("{stem} issues"),
                    json!({"spec": *file}),
                )
            }));
            commands.push(start(
                "Review this document: critic and dev".to_owned(),
                "dialogue",
                format!("review {stem}"),
                json!({"documents": [*file]}),
            ));
            let is_issue = stem.starts_with("draft-") || file.contains("issues/");
            commands.extend(is_issue.then(|| {
                start(
                    "Build this issue".to_owned(),
                    "building",
                    format!("build {stem}"),
                    json!({"issues": [*file]}),
                )
            }));
            commands.push(red_team(
                "this document",
                json!({"audit": true, "files": [*file]}),
            ));
        }
        commands
    }
}
