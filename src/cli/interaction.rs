//! Carries a run on: on a terminal by asking, and without one by saying what is pending.

use super::daemon_client::DaemonClient;
use super::{present, progress, terminal};
use crate::lsp::protocol::{Action, DiagnosticInfo, RunInfo};
use crate::view::{ActionKind, DiagnosticCode};
use anyhow::{Result, ensure};
use std::path::Path;

/// These have commands of their own, and would crowd the menu.
const NOT_IN_THE_MENU: &[ActionKind] = &[
    ActionKind::Log,
    ActionKind::Brief,
    ActionKind::Note,
    ActionKind::Redo,
    ActionKind::Abandon,
    ActionKind::Say,
];

/// These stand in a menu of their own.
const FINDING_RESPONSES: &[ActionKind] = &[
    ActionKind::AcceptFinding,
    ActionKind::RebutFinding,
    ActionKind::DismissFinding,
];

/// Follows the run until it needs the user. On a terminal it then asks, and goes on. `before` is
/// the run as the user last saw it. Returns whether nothing has failed.
pub fn carry_on(
    daemon: &mut DaemonClient,
    root: &Path,
    name: &str,
    detach: bool,
    mut before: Option<RunInfo>,
) -> Result<bool> {
    if detach {
        terminal::print_line(&format!(
            "{name} goes on in the background. `socratic status {name}` shows where it stands."
        ));
        return Ok(true);
    }

    // Before the first question, show the text at the gate even if it has not changed.
    if let Some(before) = &mut before
        && terminal::is_interactive()
    {
        before.reading.clear();
    }

    loop {
        let run = progress::follow(daemon, root, name)?;
        let reading = present::new_reading(&run, before.as_ref());
        if !terminal::is_interactive() || run.finished {
            present::whole(&run, &reading);
            return Ok(!present::has_failed(&run));
        }

        terminal::print_line("");
        present::document(&reading);
        let Some(action) = choose(daemon, &run)? else {
            present::next_commands(&run);
            return Ok(!present::has_failed(&run));
        };

        match daemon.act(&action) {
            Ok(done) if done.run != name => return carry_on(daemon, root, &done.run, false, None),
            Ok(done) => {
                if let Some(text) = &done.text {
                    terminal::print_line(text);
                }
            }
            Err(error) => terminal::warn(&format!("{error:#}")),
        }
        before = Some(run);
    }
}

/// Shows what an approval covers, and asks unless `yes`.
pub fn is_approved(
    daemon: &mut DaemonClient,
    run: &RunInfo,
    action: &Action,
    yes: bool,
) -> Result<bool> {
    // The brief and the approval carry one digest, so what is approved is what was printed.
    if action.kind == ActionKind::Confirm
        && let Some(brief) = run.actions(ActionKind::Brief).next()
    {
        let text = daemon.act(brief)?.text.unwrap_or_default();
        present::document(text.trim_end());
    }
    for item in &run.pending {
        if !matches!(
            item.code,
            DiagnosticCode::Finding | DiagnosticCode::Unverified
        ) {
            present::item(item);
        }
    }

    if yes {
        return Ok(true);
    }
    ensure!(
        terminal::is_interactive(),
        "There is no terminal to ask on. Read the above, then run `socratic confirm {} --yes`.",
        run.name
    );
    terminal::agree(&format!("{}?", action.title))
}

/// The user's next decision, or None if they leave it for now.
fn choose(daemon: &mut DaemonClient, run: &RunInfo) -> Result<Option<Action>> {
    let question = run
        .pending
        .iter()
        .find(|item| item.code == DiagnosticCode::Question);
    if let Some(question) = question
        && !present::has_failed(run)
    {
        return ask_question(run, question);
    }

    present::items(run);
    while let Some(action) = pick_from_menu(run)? {
        if action.kind == ActionKind::Confirm && !is_approved(daemon, run, action, false)? {
            continue;
        }
        if let Some(action) = with_text(action)? {
            return Ok(Some(action));
        }
    }
    Ok(None)
}

fn ask_question(run: &RunInfo, question: &DiagnosticInfo) -> Result<Option<Action>> {
    let offer = |kind| {
        let subject = question.number?.to_string();
        run.actions(kind)
            .find(|action| action.subject == subject)
            .cloned()
    };
    let recommended = offer(ActionKind::Accept);

    present::item(question);
    let text = terminal::ask(if recommended.is_some() {
        "Your answer (Enter accepts the recommendation)"
    } else {
        "Your answer (Enter leaves it for later)"
    })?;

    if text.is_empty() {
        return Ok(recommended);
    }
    Ok(offer(ActionKind::Answer).map(|answer| Action {
        text: Some(text),
        ..answer
    }))
}

fn pick_from_menu(run: &RunInfo) -> Result<Option<&Action>> {
    let (responses, actions): (Vec<&Action>, Vec<&Action>) = run
        .actions
        .iter()
        .filter(|action| !NOT_IN_THE_MENU.contains(&action.kind))
        .partition(|action| FINDING_RESPONSES.contains(&action.kind));

    let mut menu = titles(&actions);
    if !responses.is_empty() {
        menu.push("Respond to a finding");
    }

    while let Some(index) = terminal::select(&menu, "Leave it for now")? {
        if let Some(action) = actions.get(index) {
            return Ok(Some(action));
        }
        if let Some(index) = terminal::select(&titles(&responses), "Back")? {
            return Ok(Some(responses[index]));
        }
    }
    Ok(None)
}

fn titles<'a>(actions: &[&'a Action]) -> Vec<&'a str> {
    actions.iter().map(|action| action.title.as_str()).collect()
}

/// Asks for the text that an action takes. None if it needs some and the user gives none.
fn with_text(action: &Action) -> Result<Option<Action>> {
    let mut action = action.clone();
    let Some(prompt) = &action.prompt else {
        return Ok(Some(action));
    };

    let hint = if prompt.optional {
        " (Enter for none)"
    } else {
        ""
    };
    let text = terminal::ask(&format!("{}{hint}", prompt.prompt))?;
    if text.is_empty() && !prompt.optional {
        return Ok(None);
    }

    action.text = Some(text);
    Ok(Some(action))
}
