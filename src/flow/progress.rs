//! What every run shows and offers, whatever its workflow: steps that run, wait, failed or went stale.

use super::{Cx, Grant, Reveal, Stop, Transaction};
use crate::text;
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer};

impl Cx<'_> {
    pub(super) fn show_progress(&mut self) {
        let (live, journal) = (self.snapshot.live, self.snapshot.journal);
        let mut waiting = Vec::new();
        let mut stopped = Vec::new();
        for need in self
            .needs
            .iter()
            .filter(|need| !live.running.contains_key(&need.path))
        {
            match journal.stops.get(&need.path) {
                Some(stop) => stopped.push((need.path.clone(), need.label.clone(), stop)),
                None => waiting.push(need.label.clone()),
            }
        }
        let mut running: Vec<String> = live.running.values().cloned().collect();
        if live.armed {
            running.extend(
                waiting
                    .drain(..)
                    .map(|label| format!("{label} (waiting its turn)")),
            );
        }
        if !running.is_empty() {
            self.show(Diagnostic::new(
                DiagnosticCode::Running,
                self.home(),
                format!("{}…", running.join("; ")),
            ));
            self.offer(Offer::fixed(
                ActionKind::Cancel,
                "Cancel",
                Transaction::default().cancelling(""),
            ));
        }
        if !waiting.is_empty() {
            self.show(Diagnostic::new(
                DiagnosticCode::Paused,
                self.home(),
                format!("Paused before: {}. Resume to go on.", waiting.join("; ")),
            ));
        }
        let mut budget = None;
        let mut resumable = !waiting.is_empty();
        for (path, label, stop) in &stopped {
            match stop {
                Stop::Failed(cause) => {
                    self.show(Diagnostic::new(
                        DiagnosticCode::Failed,
                        self.home(),
                        format!("{label} failed. {cause}"),
                    ));
                    self.offer(
                        Offer::fixed(
                            ActionKind::Retry,
                            format!("Retry: {label}"),
                            Transaction::go().lift(path),
                        )
                        .subject(path),
                    );
                }
                Stop::Held(reason) => self.show(Diagnostic::new(
                    DiagnosticCode::Paused,
                    self.home(),
                    format!("{label} is paused. {reason}"),
                )),
                Stop::Budget { spent, allowance } if budget.is_none() => {
                    budget = Some(spent + allowance);
                    let message = format!(
                        "The run has used {spent} tokens and reached its budget. Resume allows {allowance} more."
                    );
                    self.show(Diagnostic::new(
                        DiagnosticCode::Paused,
                        self.home(),
                        message,
                    ));
                }
                Stop::Budget { .. } => {}
                Stop::Denied { grant, command } => {
                    // Tasks that lack the same grant share one question.
                    let lacks_it = |other: &Stop| matches!(other, Stop::Denied { grant: other, .. } if other == grant);
                    let paths: Vec<&str> = stopped
                        .iter()
                        .filter(|(.., stop)| lacks_it(stop))
                        .map(|(path, ..)| path.as_str())
                        .collect();
                    if paths[0] == path {
                        self.ask_for(&paths, grant, command);
                    }
                }
            }
            resumable |= matches!(stop, Stop::Held(_) | Stop::Budget { .. }) || stopped.len() > 1;
        }
        if resumable {
            self.offer(
                Offer::fixed(
                    ActionKind::Resume,
                    "Resume",
                    Transaction::go().lift("").budget(budget),
                )
                .lens(self.home()),
            );
        }
        self.show_stale();
        if !self.view.finished {
            self.offer(Offer::fixed(
                ActionKind::Log,
                "Show log",
                Transaction::revealing(Reveal::Log),
            ));
        }
    }

    fn ask_for(&mut self, paths: &[&str], grant: &Grant, command: &str) {
        let (path, go_on) = (
            paths[0],
            paths
                .iter()
                .fold(Transaction::go(), |commit, path| commit.lift(path)),
        );
        let shown = text::headline(command, 400);
        let mut choices = vec![(
            format!("Allow and retry: {grant}, for this run"),
            grant.clone(),
        )];
        let message = match grant {
            Grant::Command(_) => {
                choices[0].0 = "Allow and retry: this command".to_owned();
                let prefix = command.split_whitespace().take(2).take_while(|word| {
                    word.chars()
                        .all(|c| c.is_alphanumeric() || "-_./".contains(c))
                });
                let prefix = prefix.collect::<Vec<_>>().join(" ");
                if !prefix.is_empty() {
                    choices.push((
                        format!("Allow and retry: every `{prefix} …`, for this run"),
                        Grant::Prefix(prefix),
                    ));
                }
                // The user must see all of a command that nothing confines.
                format!(
                    "There is no working sandbox here, so this would run with all your rights: {}",
                    text::visible(command)
                )
            }
            Grant::File(file) => format!(
                "`{shown}` may need {file}, which is secret and so not in the worktree. With the grant `{grant}`, commands can read it, and its values are blanked in their output."
            ),
            _ => format!("A command needs a grant that this run does not have ({grant}): {shown}"),
        };
        let refuse = go_on.clone().refuse(grant);
        self.offer(
            Offer::fixed(ActionKind::Deny, "Refuse, and go on without it", refuse)
                .subject(path)
                .about([command]),
        );
        for (index, (title, grant)) in choices.into_iter().enumerate() {
            let allow = go_on.clone().allow(&grant);
            self.offer(
                Offer::fixed(ActionKind::Allow, title, allow)
                    .subject(format!("{path}#{index}"))
                    .about([command, &grant.to_string()]),
            );
        }
        self.show(Diagnostic::new(DiagnosticCode::Gate, self.home(), message));
    }

    fn show_stale(&mut self) {
        let stale = std::mem::take(&mut self.stale);
        if stale.is_empty() || self.view.finished {
            return;
        }
        let mut keep = Transaction::default();
        for (_, path, digest) in &stale {
            keep = keep.result(
                path,
                self.snapshot.journal.facts[path].value.clone(),
                digest.clone(),
            );
        }
        let mut offer = Offer::fixed(ActionKind::Keep, "Keep as is", keep)
            .subject("stale")
            .about(stale.iter().map(|(.., digest)| digest));
        for (place, ..) in stale {
            self.show(Diagnostic::new(
                DiagnosticCode::Stale,
                place.clone(),
                "What this was written from has changed since. Keep it as is, or redo it.",
            ));
            offer = offer.at(place);
        }
        self.offer(offer);
    }
}
