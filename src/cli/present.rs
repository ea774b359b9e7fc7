//! A run as text: what there is to read, what is pending, and the commands that answer it.

use super::terminal;
use crate::lsp::protocol::{Action, ItemInfo, RunInfo};
use crate::view::{Code, Kind, Severity};
use console::style;

pub fn has_failed(run: &RunInfo) -> bool {
    run.pending
        .iter()
        .any(|item| item.severity == Severity::Error)
}

pub fn item(item: &ItemInfo) {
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
        Kind::Answer => ("answer", "TEXT"),
        Kind::Accept => ("answer", "--accept"),
        Kind::Approve => ("approve", "N"),
        Kind::Critic => ("critic", ""),
        Kind::Revise => ("revise", "TEXT"),
        Kind::DismissFinding => ("finding", "N accept|dismiss|rebut TEXT"),
        Kind::Allow if action.subject.starts_with("file ") => ("confirm", "--allow --yes"),
        Kind::Confirm | Kind::Proceed | Kind::Allow => ("confirm", "--yes"),
        Kind::Deny => ("confirm", "--refuse"),
        Kind::Close if action.subject == "commit" => ("close", "--commit"),
        Kind::Verify if action.subject.is_empty() => ("verify", ""),
        Kind::Verify => ("verify", "--untested"),
        Kind::Close => ("close", ""),
        Kind::Resume | Kind::Retry => ("resume", ""),
        Kind::Keep => ("keep", ""),
        Kind::Cancel => ("cancel", ""),
        Kind::Diff => ("diff", ""),
        Kind::Merge => ("apply", ""),
        Kind::Undo => ("undo", ""),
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
    if run.pending.iter().any(|item| item.code == Code::Stale)
        && run.actions(Kind::Redo).next().is_some()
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
