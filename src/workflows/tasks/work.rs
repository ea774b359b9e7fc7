//! One task, from its worktree to its merge: the implementer, the ladder for a blocked one, and the fix rounds.

use super::crew::{Crew, Fate, Merged, Task};
use super::review::Reviews;
use super::roles::{self, Advice, Split};
use crate::flow::{
    Branching, Commit, Cx, Effect, Existing, Flow, Halt, Progress, Ran, Report, Seen, Step, Tier, Verified, Writer,
};
use crate::proof::Verdict;
use std::collections::VecDeque;

const FIX_ROUNDS: usize = 5;
/// How often a question is answered before the task counts as blocked.
const QUESTIONS: usize = 3;
const MOST_PIECES: usize = 5;

pub(super) struct Work<'w> {
    pub crew: &'w Crew<'w>,
    pub task: &'w Task,
    /// Of this take of the task.
    path: String,
    pub base: String,
    before: Vec<Ran>,
    tier: Tier,
    conversation: usize,
    messages: Vec<String>,
    /// After a split: the piece in hand, and those to come.
    pieces: VecDeque<String>,
    questions: usize,
    was_split: bool,
}

/// What a stage makes of the work: go on with this, or send these words back to the implementer.
type Checked<T> = Flow<Result<T, String>>;

impl<'w> Work<'w> {
    pub fn run(cx: &mut Cx, crew: &'w Crew, task: &'w Task) -> Flow<Fate> {
        let home = crew.task_path(task);
        let label = |doing: &str| format!("Task {}: {doing}", task.id);
        cx.pin(&format!("{home}/title"), &label("starting"), |_| Ok(task.title.clone()))?;
        let start: String = cx.pin(&format!("{home}/start"), &label("starting"), |cx| Ok(crew.tip(cx)))?;
        crew.branching::<bool>(
            cx,
            &format!("{home}/open"),
            &label("making its worktree"),
            Branching::Open { base: start.clone(), existing: Existing::Refuse },
        )?;
        let before = cx.labelled(&label(""), |cx| {
            cx.set_up(&format!("{home}/baseline"), crew.permit)?;
            cx.run_checks(&format!("{home}/baseline"), crew.permit, "before any change")
        })?;
        let take = super::crew::take(cx, &home);
        let path = format!("{home}/{take}");
        // An earlier take may have moved the worktree onto a later base.
        let base: String = cx.pin(&format!("{path}/base"), &label("starting"), |cx| {
            Ok(cx.fact(&format!("{home}/rebased")).unwrap_or(start))
        })?;
        if take > 0 {
            let reopen = Branching::Open { base: base.clone(), existing: Existing::Keep };
            crew.branching::<bool>(cx, &format!("{path}/open"), &label("finding its worktree"), reopen)?;
            cx.set_up(&format!("{path}/setup"), crew.permit)?;
        }
        let (messages, pieces) = Default::default();
        cx.labelled(&label(""), |cx| {
            Self {
                crew,
                task,
                path,
                base,
                before,
                tier: task.tier,
                conversation: 0,
                messages,
                pieces,
                questions: 0,
                was_split: false,
            }
            .rounds(cx)
        })
    }

    fn rounds(mut self, cx: &mut Cx) -> Flow<Fate> {
        let (mut reviews, mut fixes, mut round) = (Reviews::default(), 0, 0);
        loop {
            round += 1;
            let path = format!("{}/{round}", self.path);
            let report = self.implement(cx, &path).inspect_err(|_| reviews.show(cx, &self))?;
            if !report.claims_done() {
                match self.escalate(cx, &path, &report)? {
                    true => continue,
                    false => {
                        return Ok(Fate::Parked(format!(
                            "still blocked after more context, the strongest model and a split. {}",
                            report.question
                        )));
                    }
                }
            }
            if self.pieces.len() > 1 {
                self.pieces.pop_front();
                self.start_afresh();
                continue;
            }
            match self.finish(cx, &path, report, &mut reviews).inspect_err(|_| reviews.show(cx, &self))? {
                Ok(merged) => return Ok(Fate::Merged(Box::new(merged))),
                Err(fault) if fixes == FIX_ROUNDS => {
                    return Ok(Fate::Parked(format!(
                        "not accepted after {FIX_ROUNDS} rounds of fixes. {}",
                        crate::text::headline(&fault, 400)
                    )));
                }
                Err(fault) => self.messages.push(fault),
            }
            fixes += 1;
        }
    }

    fn start_afresh(&mut self) {
        self.conversation += 1;
        self.messages.clear();
    }

    /// A step that knows the task and the plan around it, and nothing of any other agent's work.
    pub fn step<T: schemars::JsonSchema + serde::Serialize + serde::de::DeserializeOwned + 'static>(
        &self,
        role: &'static crate::flow::Role,
        doing: &str,
    ) -> Step<T> {
        Step::new(role, doing).input("background", &self.crew.background).input("task", &self.task.text)
    }

    fn writer(&self, conversation: String, behaviors: &[String]) -> Writer {
        Writer { permit: self.crew.permit.clone(), conversation, behaviors: behaviors.to_vec(), proof: self.proof() }
    }

    fn proof(&self) -> String {
        format!("{}/proof", self.crew.task_path(self.task))
    }

    fn implement(&self, cx: &mut Cx, path: &str) -> Flow<Report> {
        cx.agent(&format!("{path}/implementer"), || {
            self.step(&roles::IMPLEMENTER, "implementing")
                .input("your_piece_of_the_task", self.pieces.front().cloned().unwrap_or_default())
                .input(
                    "fixing_a_bug",
                    if self.task.fixes_a_bug() {
                        include_str!("../../../prompts/tasks/implementer.bug.md")
                    } else {
                        ""
                    },
                )
                .briefed(self.crew.permit, &self.task.behaviors, &self.before)
                .tier(self.tier)
                .messages(
                    self.messages.iter().enumerate().map(|(index, words)| (index.to_string(), words.clone())).collect(),
                )
                .writer(self.writer(format!("{} {}", self.path, self.conversation), &self.task.behaviors))
        })
    }

    /// Climbs one rung: more context, a stronger model, a split. Returns false at the top.
    fn escalate(&mut self, cx: &mut Cx, path: &str, report: &Report) -> Flow<bool> {
        if self.questions < if report.status == Progress::NeedsContext { QUESTIONS } else { 1 } {
            let advice: Advice = cx.agent(&format!("{path}/advisor"), || {
                self.step(&roles::ADVISOR, "finding more context").input("question", &report.question)
            })?;
            self.messages.push(format!("An advisor has looked into your question: {}", advice.answer));
            self.questions += 1;
        } else if self.tier < Tier::Judgment {
            self.tier = Tier::Judgment;
            self.messages
                .push("A stronger model has taken this conversation over. Look at the obstacle afresh.".to_owned());
        } else if !std::mem::replace(&mut self.was_split, true) {
            let step = || {
                self.step(&roles::PLANNER, "splitting it up")
                    .input("obstacle", &report.question)
                    .check(|split: &mut Split, _| split.check(MOST_PIECES))
            };
            self.pieces = cx
                .agent(&format!("{path}/split"), step)?
                .tasks
                .iter()
                .map(|piece| format!("{}\n{}", piece.title, piece.description))
                .collect();
            self.start_afresh();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn look(&self, cx: &mut Cx, path: &str, since: Option<String>) -> Flow<Seen> {
        cx.effect(path, "taking the diff", Effect::Look { base: self.base.clone(), since })
    }

    /// The checks, the two reviews and the merge.
    fn finish(&mut self, cx: &mut Cx, path: &str, report: Report, reviews: &mut Reviews) -> Checked<Merged> {
        let verified = cx.verify(path, self.crew.permit, &self.before, &self.task.behaviors, &self.proof())?;
        if let Some(fault) = Verified::worsened(verified.commands.iter().map(|(before, after)| (before, after))) {
            return Ok(Err(format!(
                "The daemon checked your work, and it is not done. {}\n{}",
                fault.summary, fault.detail
            )));
        }
        let seen = self.look(cx, &format!("{path}/diff"), None)?;
        if !seen.ignored.is_empty() {
            return Ok(Err(format!(
                "git ignores {}, so it would not be merged. Move it or stop ignoring it; if nothing needs it, delete it.",
                seen.ignored.join(", ")
            )));
        }
        let added = || seen.diff.lines().filter(|line| line.starts_with('+'));
        if let Some(line) = added().find(|line| {
            line.starts_with("+<<<<<<< ")
                || line
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|word| self.crew.forbidden.iter().any(|id| id == word))
        }) {
            return Ok(Err(format!(
                "A conflict marker or a criterion's id must not stand in the code: {}",
                &line[1..]
            )));
        }
        let unproved = verified.proofs.iter().filter(|proof| proof.verdict != Verdict::Proved);
        let doubts: Vec<String> = unproved
            .map(|proof| format!("Not proved, {}: {}", proof.verdict.describe(), proof.behavior))
            .chain(verified.doubts())
            .collect();
        if let Some(points) = reviews.run(cx, self, path, &seen, &report, &doubts)? {
            return Ok(Err(points));
        }
        let files = seen
            .diff
            .lines()
            .filter_map(|line| Some(line.strip_prefix("diff --git a/")?.rsplit_once(" b/")?.1.to_owned()))
            .collect();
        let notes = doubts.into_iter().chain(reviews.notes()).collect();
        let merged = self.merge(cx, path, &report)?.inspect_err(|_| *reviews = Reviews::default());
        Ok(merged.map(|commit| Merged { commit, files, seen: format!("{path}/diff"), report, verified, notes }))
    }

    fn save(&self, cx: &mut Cx, path: &str, report: &Report) -> Checked<String> {
        let message = format!("{}\n\n{}\n", crate::text::headline(&self.task.title, 72), report.built);
        self.crew.branching(cx, path, "committing", Branching::Save { base: self.base.clone(), message })
    }

    /// Waits for its turn, moves onto the tip, and moves the integration branch if the tests pass there.
    fn merge(&mut self, cx: &mut Cx, path: &str, report: &Report) -> Checked<Option<String>> {
        let commit = match self.save(cx, &format!("{path}/save"), report)? {
            Ok(commit) if commit != self.base => commit,
            unchanged_or_refused => return Ok(unchanged_or_refused.map(|_| None)),
        };
        let (queue, onto) = (self.crew.queue(), format!("{path}/onto"));
        let Some(onto) = cx.fact::<String>(&onto) else {
            let claim = Commit::default().fact(&queue, &self.task.id).fact(&onto, self.crew.tip(cx));
            return if cx.has(&queue) {
                Err(Halt)
            } else {
                cx.record(&format!("{path}/turn"), "taking its turn to merge", |_| claim).and(Err(Halt))
            };
        };
        let tested = self.integrate(cx, path, report, commit, onto)?;
        match &tested {
            Ok(commit) => drop(self.crew.branching::<bool>(
                cx,
                &format!("{path}/advance"),
                "merging",
                Branching::Advance { branch: self.crew.branch(), to: commit.clone() },
            )?),
            Err(_) => {
                cx.record(&format!("{path}/sent-back"), "going back", move |_| Commit::default().forget(&queue))?
            }
        }
        Ok(tested.map(Some))
    }

    fn integrate(
        &mut self,
        cx: &mut Cx,
        path: &str,
        report: &Report,
        mut commit: String,
        onto: String,
    ) -> Checked<String> {
        const MOVED: &str = "Other tasks have been merged meanwhile, and your work has been moved on top of them.";
        if onto != self.base {
            let (rebase, moved) = (
                Branching::Rebase { commit, onto: onto.clone() },
                Commit::default().fact(&format!("{}/rebased", self.crew.task_path(self.task)), &onto),
            );
            let conflicts = cx.effect_then(
                &format!("{path}/rebase"),
                "moving onto the new base",
                Effect::Branching(self.crew.permit.clone(), rebase),
                |_: Vec<String>, _| moved,
            )?;
            self.base = onto;
            if !conflicts.is_empty() {
                let step = || {
                    self.step(&roles::RESOLVER, "resolving a conflict")
                        .input("files_in_conflict", conflicts.join("\n"))
                        .briefed(self.crew.permit, &[], &self.before)
                        .writer(self.writer(format!("{path}/resolver"), &[]))
                };
                let resolved: Report = cx.agent(&format!("{path}/resolver"), step)?;
                if !resolved.claims_done()
                    || self.look(cx, &format!("{path}/resolved"), None)?.diff.contains("\n+<<<<<<< ")
                {
                    return Ok(Err(format!(
                        "{MOVED} Resolve the conflicts in {}. {}",
                        conflicts.join(", "),
                        resolved.question
                    )));
                }
            }
            commit = match self.save(cx, &format!("{path}/save-merged"), report)? {
                Ok(commit) => commit,
                refused => return Ok(refused),
            };
        }
        let after = cx.run_checks(&format!("{path}/merged"), self.crew.permit, "on the merge")?;
        Ok(Verified::worsened(self.before.iter().zip(&after)).map_or(Ok(commit), |fault| {
            Err(format!("{MOVED} There, {} Make both work.\n{}", fault.summary, fault.detail))
        }))
    }
}
