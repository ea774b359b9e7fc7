//! A run as text: what there is to read, what is pending, and the commands that answer it.

use super::terminal;
use crate::lsp::protocol::{Action, DiagnosticInfo, RunInfo};
use crate::view::{ActionKind, DiagnosticCode, Severity};
use console::style;

pub fn has_failed(run: &RunInfo) -> bool {
    run.pending
        .iter()
        .any(|item| item.severity == Severity::Error)
}

pub fn item(item: &DiagnosticInfo) {
    let label = format!(
        "{}{}",
        item.code.name(),
        item.number
            .map_or(String::new(), |number| format!(" {number}"))
    );
    let label = match item.severity {
        Severity::Error => style(label).red().bold(),
        Severity::Warning => style(label).yellow().bold(),
        Severity::Information => style(label).cyan(),
    };
    let place = format!("{}:{}", crate::text::visible(&item.file), item.line);
    terminal::raw(&format!(
        "{label} {}\n{}\n",
        style(place).dim(),
        terminal::wrap(&item.message, "  ")
    ));
}

pub fn heading(run: &RunInfo) {
    let spent = if run.usage.requests == 0 {
        String::new()
    } else {
        format!(" · {}", run.usage)
    };
    terminal::raw(&format!(
        "{}: {}{}\n",
        style(crate::text::visible(&run.name)).bold(),
        run.status,
        style(spent).dim()
    ));
}

/// What the run waits for comes last, next to the prompt.
pub fn items(run: &RunInfo) {
    let (waiting, rest): (Vec<_>, Vec<_>) = run.pending.iter().partition(|item| item.code.blocks());
    rest.into_iter().chain(waiting).for_each(item);
}

pub fn document(text: &str) {
    if !text.is_empty() {
        terminal::document(&format!("{text}\n\n"));
    }
}

/// The command that takes an action.
fn command(action: &Action) -> Option<String> {
    let (verb, rest) = match action.kind {
        ActionKind::Answer => ("answer", "TEXT"),
        ActionKind::Accept => ("answer", "--accept"),
        ActionKind::Approve => ("approve", "N"),
        ActionKind::Critic => ("critic", ""),
        ActionKind::Revise => ("revise", "TEXT"),
        ActionKind::DismissFinding => ("finding", "N accept|dismiss|rebut TEXT"),
        ActionKind::Allow if action.subject.starts_with("file ") => ("confirm", "--allow --yes"),
        ActionKind::Confirm | ActionKind::Proceed | ActionKind::Allow => ("confirm", "--yes"),
        ActionKind::Deny => ("confirm", "--refuse"),
        ActionKind::Close if action.subject == "commit" => ("close", "--commit"),
        ActionKind::Verify if action.subject.is_empty() => ("verify", ""),
        ActionKind::Verify => ("verify", "--untested"),
        ActionKind::Close => ("close", ""),
        ActionKind::Resume | ActionKind::Retry => ("resume", ""),
        ActionKind::Keep => ("keep", ""),
        ActionKind::Cancel => ("cancel", ""),
        ActionKind::Diff => ("diff", ""),
        ActionKind::Merge => ("apply", ""),
        ActionKind::Undo => ("undo", ""),
        _ => return None,
    };
    Some(
        format!("socratic {verb} {} {rest}", shell_words::quote(&action.run))
            .trim_end()
            .to_owned(),
    )
}

pub fn next_commands(run: &RunInfo) {
    let mut commands: Vec<String> = Vec::new();
    for command in run
        .actions
        .iter()
        .filter(|_| !run.finished)
        .filter_map(command)
    {
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    if run
        .pending
        .iter()
        .any(|item| item.code == DiagnosticCode::Stale)
        && run.actions(ActionKind::Redo).next().is_some()
    {
        commands.push(format!(
            "socratic redo {} PHASE",
            shell_words::quote(&run.name)
        ));
    }
    if !commands.is_empty() {
        terminal::say(&format!("Next:\n  {}", commands.join("\n  ")));
    }
}

pub fn whole(run: &RunInfo, reading: &str) {
    document(reading);
    heading(run);
    items(run);
    next_commands(run);
}
