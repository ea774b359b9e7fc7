//! The commands that take a decision. Each picks one of the daemon's offers, as a code action would.

use super::arguments::Target;
use super::daemon_client::DaemonClient;
use super::interaction::{self, carry_on};
use super::{present, terminal};
use crate::lsp::protocol::{Action, RunInfo};
use crate::view::{ActionKind, DiagnosticCode, Flags};
use anyhow::{Result, anyhow, bail, ensure};

pub struct Choice {
    kind: ActionKind,
    subject: Option<String>,
    text: Option<String>,
    flags: Option<Flags>,
}

impl Choice {
    pub fn of(kind: ActionKind) -> Self {
        Self {
            kind,
            subject: None,
            text: None,
            flags: None,
        }
    }

    pub fn subject(self, subject: impl ToString) -> Self {
        Self {
            subject: Some(subject.to_string()),
            ..self
        }
    }

    pub fn text(self, text: Option<String>) -> Self {
        Self { text, ..self }
    }

    pub fn flags(self, flags: Flags) -> Self {
        Self {
            flags: Some(flags),
            ..self
        }
    }

    pub fn pick(self, run: &RunInfo) -> Result<Action> {
        let Some(action) = run.actions(self.kind).find(|action| {
            self.subject
                .as_ref()
                .is_none_or(|subject| *subject == action.subject)
        }) else {
            let others: Vec<&str> = run
                .actions(self.kind)
                .map(|action| action.subject.as_str())
                .collect();
            return Err(
                match self
                    .subject
                    .filter(|subject| !others.is_empty() && !subject.is_empty())
                {
                    Some(subject) => anyhow!(
                        "`{subject}` is not on offer. The choices are {}.",
                        others.join(", ")
                    ),
                    None => not_now(run),
                },
            );
        };
        let wants_text = action.prompt.as_ref().filter(|prompt| {
            !prompt.optional && self.text.as_ref().is_none_or(|text| text.trim().is_empty())
        });
        if let Some(prompt) = wants_text {
            bail!("This needs some text. {}", prompt.prompt);
        }
        Ok(Action {
            text: self.text,
            flags: self.flags,
            ..action.clone()
        })
    }
}

fn not_now(run: &RunInfo) -> anyhow::Error {
    let state = run.waiting().map_or(String::new(), |item| {
        format!(
            " ({}: {})",
            item.code.name(),
            item.message.lines().next().unwrap_or("")
        )
    });
    anyhow!(
        "That is not possible now: {} is at {}{state}. `socratic status {0}` shows what is.",
        run.name,
        run.status
    )
}

fn take(daemon: &mut DaemonClient, target: &Target, run: RunInfo, action: &Action) -> Result<bool> {
    daemon.act(action)?;
    carry_on(daemon, &action.root, &action.run, target.detach, Some(run))
}

pub fn decide(daemon: &mut DaemonClient, target: &Target, choice: Choice) -> Result<bool> {
    let run = daemon.run(&target.name)?;
    let action = choice.pick(&run)?;
    take(daemon, target, run, &action)
}

/// For a decision that sets nothing going.
pub fn briefly(daemon: &mut DaemonClient, name: &str, choice: Choice) -> Result<bool> {
    let action = choice.pick(&daemon.run(name)?)?;
    if daemon.act(&action)?.notice.is_none() {
        terminal::say(&format!("Recorded. {}", action.title));
    }
    Ok(true)
}

/// For a decision after which the user does not want to be asked for the next.
pub fn and_wait(daemon: &mut DaemonClient, name: &str, choice: Choice) -> Result<bool> {
    let action = choice.pick(&daemon.run(name)?)?;
    daemon.act(&action)?;
    let run = daemon.follow(&action.root, name)?;
    present::whole(&run, "");

    // A request that is still there, or that met an overlap, has not been carried out.
    let is_pending = run
        .actions(ActionKind::Keep)
        .any(|keep| ["undo", "take-back", "apply"].contains(&keep.subject.as_str()));
    Ok(match action.kind {
        ActionKind::Merge => {
            !is_pending
                && run
                    .actions(ActionKind::Merge)
                    .all(|apply| apply.subject.is_empty())
        }
        ActionKind::Undo => !is_pending,
        _ => !present::has_failed(&run),
    })
}

pub fn answer(
    daemon: &mut DaemonClient,
    target: &Target,
    kind: ActionKind,
    question: Option<usize>,
    text: Option<String>,
) -> Result<bool> {
    let run = daemon.run(&target.name)?;
    let open: Vec<usize> = run
        .pending
        .iter()
        .filter(|item| item.code == DiagnosticCode::Question)
        .filter_map(|item| item.number)
        .collect();
    let Some(number) = question.or(open.first().copied()) else {
        return Err(not_now(&run));
    };
    ensure!(
        text.as_ref().is_none_or(|text| !text.trim().is_empty()),
        "The answer is empty."
    );
    let choice = if kind == ActionKind::AcceptAll {
        Choice::of(kind)
    } else {
        Choice::of(kind).subject(number).text(text)
    };
    let action = choice.pick(&run).map_err(|error| {
        if kind != ActionKind::Answer && open.contains(&number) {
            anyhow!("Question {number} has no recommendation. Answer it in words.")
        } else {
            error
        }
    })?;
    take(daemon, target, run, &action)
}

pub fn resume(daemon: &mut DaemonClient, target: &Target, budget: Option<u64>) -> Result<bool> {
    let run = daemon.run(&target.name)?;
    let everything = run
        .actions(ActionKind::Resume)
        .find(|action| action.subject.is_empty());
    let action = everything
        .or(run.actions(ActionKind::Retry).next())
        .or(run.actions(ActionKind::Resume).next())
        .cloned();
    match action {
        Some(action) => take(
            daemon,
            target,
            run,
            &Action {
                flags: Some(Flags {
                    budget,
                    ..Flags::default()
                }),
                ..action
            },
        ),
        None if budget.is_some() => {
            bail!("A budget can be set only while the run is paused or has failed.")
        }
        None => carry_on(
            daemon,
            &run.root,
            &run.name,
            target.detach && run.running,
            None,
        ),
    }
}

/// Shows what an approval covers, and asks unless `yes`.
pub fn is_agreed(
    daemon: &mut DaemonClient,
    run: &RunInfo,
    action: &Action,
    yes: bool,
) -> Result<bool> {
    // The brief and the approval carry one digest, so what is approved is what was printed.
    if let Some(brief) = run
        .actions(ActionKind::Brief)
        .next()
        .filter(|_| action.kind == ActionKind::Confirm)
    {
        present::document(daemon.act(brief)?.text.unwrap_or_default().trim_end());
    }
    run.pending
        .iter()
        .filter(|item| {
            !matches!(
                item.code,
                DiagnosticCode::Finding | DiagnosticCode::Unverified
            )
        })
        .for_each(present::item);
    if !yes && !terminal::is_interactive() {
        bail!(
            "There is no terminal to ask on. Read the above, then run `socratic confirm {} --yes`.",
            run.name
        );
    }
    Ok(yes || terminal::agree(&format!("{}?", action.title))?)
}

/// `way` names an offer that is not the usual one, by its kind and its position among those.
pub fn confirm(
    daemon: &mut DaemonClient,
    target: &Target,
    yes: bool,
    way: Option<(ActionKind, usize)>,
    flags: Flags,
) -> Result<bool> {
    let run = daemon.run(&target.name)?;
    let action = match way {
        Some((kind, position)) => run.actions(kind).nth(position),
        None => [ActionKind::Proceed, ActionKind::Allow, ActionKind::Confirm]
            .into_iter()
            .find_map(|kind| run.actions(kind).next()),
    };
    let action = action.cloned().ok_or_else(|| not_now(&run))?;
    if !is_agreed(daemon, &run, &action, yes)? {
        return Ok(false);
    }
    take(
        daemon,
        target,
        run,
        &Action {
            flags: Some(flags),
            ..action
        },
    )
}

pub fn close(
    daemon: &mut DaemonClient,
    name: &str,
    critic: bool,
    message: Option<String>,
    flags: Flags,
) -> Result<bool> {
    let mut run = daemon.run(name)?;
    Choice::of(ActionKind::Close).pick(&run)?;
    if run.workflow != "socratic" {
        return decide(
            daemon,
            &Target {
                name: name.to_owned(),
                detach: false,
            },
            Choice::of(ActionKind::Close),
        );
    }
    if critic
        || (terminal::is_interactive()
            && run.latest.is_empty()
            && terminal::agree("Have the critic hold the diff against the plan first?")?)
    {
        daemon.act(
            &Choice::of(ActionKind::Critic)
                .flags(flags.clone())
                .pick(&run)
                .or_else(|_| Choice::of(ActionKind::Retry).pick(&run))?,
        )?;
        let reviewed = daemon.follow(&run.root, name)?;
        present::document(&interaction::news(&reviewed, Some(&run)));
        if reviewed.latest == run.latest {
            present::whole(&reviewed, "");
            return Ok(false);
        }
        run = reviewed;
        if terminal::is_interactive() && !terminal::agree("Close the session?")? {
            present::next_commands(&run);
            return Ok(true);
        }
    }
    daemon.act(
        &Choice::of(ActionKind::Close)
            .text(message)
            .flags(flags)
            .pick(&run)?,
    )?;
    let mut closed = daemon.follow(&run.root, name)?;
    let question = closed
        .actions(ActionKind::Proceed)
        .next()
        .cloned()
        .filter(|_| terminal::is_interactive());
    if let Some(proceed) = &question
        && is_agreed(daemon, &closed, proceed, false)?
    {
        daemon.act(proceed)?;
        closed = daemon.follow(&run.root, name)?;
    }
    if closed.finished {
        present::document(&closed.reading)
    } else {
        present::whole(&closed, "")
    }
    Ok(closed.finished)
}
