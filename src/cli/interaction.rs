//! Carrying a run on: on a terminal by asking, and without one by saying what is pending.

use super::daemon_client::DaemonClient;
use super::{decide, present, terminal};
use crate::lsp::protocol::{Action, RunInfo};
use crate::view::{ActionKind, DiagnosticCode};
use anyhow::Result;
use std::path::Path;

/// What is new to read since `before`: a review or revision, and the text at the gate.
pub fn news(run: &RunInfo, before: Option<&RunInfo>) -> String {
    let reading = Some(run.reading.as_str())
        .filter(|reading| before.is_none_or(|before| before.reading != *reading));
    let latest = Some(run.latest.as_str())
        .filter(|latest| before.is_some_and(|before| before.latest != *latest));
    reading
        .into_iter()
        .chain(latest)
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Follows the run until it needs the user. On a terminal it then asks, and goes on. Returns whether nothing has failed.
pub fn carry_on(
    daemon: &mut DaemonClient,
    root: &Path,
    name: &str,
    detach: bool,
    mut before: Option<RunInfo>,
) -> Result<bool> {
    if detach {
        terminal::say(&format!(
            "{name} goes on in the background. `socratic status {name}` shows where it stands."
        ));
        return Ok(true);
    }
    if terminal::is_interactive() {
        before = before.map(|run| RunInfo {
            reading: String::new(),
            ..run
        });
    }
    loop {
        let run = daemon.follow(root, name)?;
        let reading = news(&run, before.as_ref());
        if !terminal::is_interactive() || run.finished {
            present::whole(&run, &reading);
            return Ok(!present::has_failed(&run));
        }
        terminal::say("");
        present::document(&reading);
        let Some(action) = choose(daemon, &run)? else {
            present::next_commands(&run);
            return Ok(!present::has_failed(&run));
        };
        match daemon.act(&action) {
            Ok(done) if done.run != name => return carry_on(daemon, root, &done.run, false, None),
            Ok(done) => done.text.iter().for_each(|text| terminal::say(text)),
            Err(error) => terminal::warn(&format!("{error:#}")),
        }
        before = Some(run);
    }
}

/// The user's next move, or none if they leave it for now.
fn choose(daemon: &mut DaemonClient, run: &RunInfo) -> Result<Option<Action>> {
    if let Some(question) = run
        .pending
        .iter()
        .find(|item| item.code == DiagnosticCode::Question)
        .filter(|_| !present::has_failed(run))
    {
        present::item(question);
        let of_kind = |kind| {
            run.actions(kind)
                .find(|action| {
                    Some(&action.subject)
                        == question.number.map(|number| number.to_string()).as_ref()
                })
                .cloned()
        };
        let recommended = of_kind(ActionKind::Accept);
        let text = terminal::ask(if recommended.is_some() {
            "Your answer (Enter accepts the recommendation)"
        } else {
            "Your answer (Enter leaves it for later)"
        })?;
        return Ok(if text.is_empty() {
            recommended
        } else {
            of_kind(ActionKind::Answer).map(|action| Action {
                text: Some(text),
                ..action
            })
        });
    }
    present::items(run);
    let hidden = [
        ActionKind::Log,
        ActionKind::Brief,
        ActionKind::Note,
        ActionKind::Redo,
        ActionKind::Abandon,
        ActionKind::Say,
        ActionKind::AcceptFinding,
        ActionKind::RebutFinding,
        ActionKind::DismissFinding,
    ];
    let actions: Vec<&Action> = run
        .actions
        .iter()
        .filter(|action| !hidden.contains(&action.kind))
        .collect();
    let findings: Vec<&Action> = run
        .actions
        .iter()
        .filter(|action| hidden[6..].contains(&action.kind))
        .collect();
    loop {
        let extra = (!findings.is_empty()).then_some("Respond to a finding");
        let Some(index) = select(
            actions
                .iter()
                .map(|action| action.title.as_str())
                .chain(extra),
            "Leave it for now",
        )?
        else {
            return Ok(None);
        };
        let picked = match actions.get(index) {
            Some(action) => Some(*action),
            None => select(findings.iter().map(|action| action.title.as_str()), "Back")?
                .map(|index| findings[index]),
        };
        let Some(action) = picked else { continue };
        if action.kind == ActionKind::Confirm && !decide::is_agreed(daemon, run, action, false)? {
            continue;
        }
        let text = action
            .prompt
            .as_ref()
            .map(|prompt| {
                terminal::ask(&format!(
                    "{}{}",
                    prompt.prompt,
                    if prompt.optional {
                        " (Enter for none)"
                    } else {
                        ""
                    }
                ))
            })
            .transpose()?;
        if action.prompt.as_ref().is_none_or(|prompt| prompt.optional)
            || text.as_ref().is_some_and(|text| !text.is_empty())
        {
            return Ok(Some(Action {
                text,
                ..action.clone()
            }));
        }
    }
}

fn select<'t>(titles: impl Iterator<Item = &'t str>, way_out: &'t str) -> Result<Option<usize>> {
    let titles: Vec<&str> = titles.chain([way_out]).collect();
    let chosen = dialoguer::Select::new()
        .with_prompt("What next")
        .items(&titles)
        .default(0)
        .interact_opt()?;
    Ok(chosen.filter(|index| index + 1 < titles.len()))
}
