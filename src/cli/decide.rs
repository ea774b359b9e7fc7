//! The commands that take a decision. Each picks one of the daemon's offers, as a code action would.

use super::arguments::Target;
use super::converse::{self, carry_on};
use super::link::Link;
use super::{present, terminal};
use crate::lsp::protocol::{Action, RunInfo};
use crate::view::{Code, Flags, Kind};
use anyhow::{Result, anyhow, bail, ensure};

pub struct Choice {
    kind: Kind,
    subject: Option<String>,
    text: Option<String>,
    flags: Option<Flags>,
}

impl Choice {
    pub fn of(kind: Kind) -> Self {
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

fn take(link: &mut Link, target: &Target, run: RunInfo, action: &Action) -> Result<bool> {
    link.act(action)?;
    carry_on(link, &action.root, &action.run, target.detach, Some(run))
}

pub fn decide(link: &mut Link, target: &Target, choice: Choice) -> Result<bool> {
    let run = link.run(&target.name)?;
    let action = choice.pick(&run)?;
    take(link, target, run, &action)
}

/// For a decision that sets nothing going.
pub fn briefly(link: &mut Link, name: &str, choice: Choice) -> Result<bool> {
    let action = choice.pick(&link.run(name)?)?;
    if link.act(&action)?.notice.is_none() {
        terminal::say(&format!("Recorded. {}", action.title));
    }
    Ok(true)
}

/// For a decision after which the user does not want to be asked for the next.
pub fn and_wait(link: &mut Link, name: &str, choice: Choice) -> Result<bool> {
    let action = choice.pick(&link.run(name)?)?;
    link.act(&action)?;
    let run = link.follow(&action.root, name)?;
    present::whole(&run, "");

    // A request that is still there, or that met an overlap, has not been carried out.
    let is_pending = run
        .actions(Kind::Keep)
        .any(|keep| ["undo", "take-back", "apply"].contains(&keep.subject.as_str()));
    Ok(match action.kind {
        Kind::Merge => {
            !is_pending
                && run
                    .actions(Kind::Merge)
                    .all(|apply| apply.subject.is_empty())
        }
        Kind::Undo => !is_pending,
        _ => !present::has_failed(&run),
    })
}

pub fn answer(
    link: &mut Link,
    target: &Target,
    kind: Kind,
    question: Option<usize>,
    text: Option<String>,
) -> Result<bool> {
    let run = link.run(&target.name)?;
    let open: Vec<usize> = run
        .pending
        .iter()
        .filter(|item| item.code == Code::Question)
        .filter_map(|item| item.number)
        .collect();
    let Some(number) = question.or(open.first().copied()) else {
        return Err(not_now(&run));
    };
    ensure!(
        text.as_ref().is_none_or(|text| !text.trim().is_empty()),
        "The answer is empty."
    );
    let choice = if kind == Kind::AcceptAll {
        Choice::of(kind)
    } else {
        Choice::of(kind).subject(number).text(text)
    };
    let action = choice.pick(&run).map_err(|error| {
        if kind != Kind::Answer && open.contains(&number) {
            anyhow!("Question {number} has no recommendation. Answer it in words.")
        } else {
            error
        }
    })?;
    take(link, target, run, &action)
}

pub fn resume(link: &mut Link, target: &Target, budget: Option<u64>) -> Result<bool> {
    let run = link.run(&target.name)?;
    let everything = run
        .actions(Kind::Resume)
        .find(|action| action.subject.is_empty());
    let action = everything
        .or(run.actions(Kind::Retry).next())
        .or(run.actions(Kind::Resume).next())
        .cloned();
    match action {
        Some(action) => take(
            link,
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
            link,
            &run.root,
            &run.name,
            target.detach && run.running,
            None,
        ),
    }
}

/// Shows what an approval covers, and asks unless `yes`.
pub fn is_agreed(link: &mut Link, run: &RunInfo, action: &Action, yes: bool) -> Result<bool> {
    // The brief and the approval carry one digest, so what is approved is what was printed.
    if let Some(brief) = run
        .actions(Kind::Brief)
        .next()
        .filter(|_| action.kind == Kind::Confirm)
    {
        present::document(link.act(brief)?.text.unwrap_or_default().trim_end());
    }
    run.pending
        .iter()
        .filter(|item| !matches!(item.code, Code::Finding | Code::Unverified))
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
    link: &mut Link,
    target: &Target,
    yes: bool,
    way: Option<(Kind, usize)>,
    flags: Flags,
) -> Result<bool> {
    let run = link.run(&target.name)?;
    let action = match way {
        Some((kind, position)) => run.actions(kind).nth(position),
        None => [Kind::Proceed, Kind::Allow, Kind::Confirm]
            .into_iter()
            .find_map(|kind| run.actions(kind).next()),
    };
    let action = action.cloned().ok_or_else(|| not_now(&run))?;
    if !is_agreed(link, &run, &action, yes)? {
        return Ok(false);
    }
    take(
        link,
        target,
        run,
        &Action {
            flags: Some(flags),
            ..action
        },
    )
}

pub fn close(
    link: &mut Link,
    name: &str,
    critic: bool,
    message: Option<String>,
    flags: Flags,
) -> Result<bool> {
    let mut run = link.run(name)?;
    Choice::of(Kind::Close).pick(&run)?;
    if run.workflow != "socratic" {
        return decide(
            link,
            &Target {
                name: name.to_owned(),
                detach: false,
            },
            Choice::of(Kind::Close),
        );
    }
    if critic
        || (terminal::is_interactive()
            && run.latest.is_empty()
            && terminal::agree("Have the critic hold the diff against the plan first?")?)
    {
        link.act(
            &Choice::of(Kind::Critic)
                .flags(flags.clone())
                .pick(&run)
                .or_else(|_| Choice::of(Kind::Retry).pick(&run))?,
        )?;
        let reviewed = link.follow(&run.root, name)?;
        present::document(&converse::news(&reviewed, Some(&run)));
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
    link.act(
        &Choice::of(Kind::Close)
            .text(message)
            .flags(flags)
            .pick(&run)?,
    )?;
    let mut closed = link.follow(&run.root, name)?;
    let question = closed
        .actions(Kind::Proceed)
        .next()
        .cloned()
        .filter(|_| terminal::is_interactive());
    if let Some(proceed) = &question
        && is_agreed(link, &closed, proceed, false)?
    {
        link.act(proceed)?;
        closed = link.follow(&run.root, name)?;
    }
    if closed.finished {
        present::document(&closed.reading)
    } else {
        present::whole(&closed, "")
    }
    Ok(closed.finished)
}
