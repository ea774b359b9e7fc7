//! Runs a graph of tasks side by side, each in a worktree, and merges them one at a time. Other workflows build with it too.

use super::work::TaskAttempt;
use crate::flow::{
    Branching, Checkout, Cx, Flow, Halt, ImplementerReport, Journal, Outcome, Permit, Tier,
    Transaction, Verified, steering,
};
use crate::text;
use crate::view::{ActionKind, MarkKind, Offer, Place};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub text: String,
    pub behaviors: Vec<String>,
    pub tier: Tier,
    pub depends_on: Vec<usize>,
    /// Where its state is shown.
    pub place: Place,
}

fn mentions(text: &str, words: &[&str]) -> bool {
    text.split(|c: char| !c.is_alphabetic())
        .any(|word| words.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
}

impl Task {
    /// Its tier is the lowest that its text allows: one or two named files are mechanical, and design takes judgment.
    pub fn new(id: &str, title: &str, text: &str) -> Self {
        let is_file = |word: &&str| {
            word.rsplit_once('.').is_some_and(|(stem, ending)| {
                stem.len() > 1
                    && (1..=4).contains(&ending.len())
                    && ending.chars().all(|c| c.is_ascii_lowercase())
            })
        };
        let files: std::collections::BTreeSet<&str> = text
            .split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
            .map(|word| word.trim_end_matches('.'))
            .filter(is_file)
            .collect();
        let tier = match files.len() {
            _ if mentions(
                title,
                &["design", "architecture", "redesign", "investigate"],
            ) =>
            {
                Tier::Judgment
            }
            1 | 2 => Tier::Fast,
            _ => Tier::Standard,
        };
        Self {
            id: id.to_owned(),
            title: title.to_owned(),
            text: text.to_owned(),
            behaviors: super::criteria::behaviors(text, &files.into_iter().collect::<Vec<_>>()),
            tier,
            depends_on: Vec::new(),
            place: Place::default(),
        }
    }

    pub(super) fn fixes_a_bug(&self) -> bool {
        mentions(
            &self.title,
            &["fix", "fixes", "bug", "regression", "crash", "debug"],
        )
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Merged {
    /// None if the task needed no change.
    pub commit: Option<String>,
    pub files: Vec<String>,
    /// The path of the fact that holds its diff.
    pub seen: String,
    pub report: ImplementerReport,
    pub verified: Verified,
    /// What the reviewers and the proof left to say.
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskOutcome {
    Merged(Box<Merged>),
    Parked(String),
    /// It depends on a parked task.
    Blocked,
}

impl Merged {
    /// Everything that keeps this from being a clean success.
    pub fn blemishes(&self) -> Vec<String> {
        let unchanged = self
            .commit
            .is_none()
            .then(|| "It changed nothing.".to_owned());
        unchanged
            .into_iter()
            .chain(self.verified.shortfalls())
            .collect()
    }
}

impl TaskOutcome {
    pub fn has_changed_something(&self) -> bool {
        matches!(self, Self::Merged(merged) if merged.commit.is_some())
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Merged(merged) if merged.commit.is_none() => {
                "Not merged: it changed nothing.".to_owned()
            }
            Self::Merged(_) => "Done".to_owned(),
            Self::Parked(reason) => format!("Parked: {reason}"),
            Self::Blocked => "Not started, since a task that it depends on is parked.".to_owned(),
        }
    }
}

/// How often the task at `path` has been taken up again.
pub(super) fn attempt_number(cx: &Cx, path: &str) -> usize {
    cx.fact(&format!("{path}/take")).unwrap_or(0)
}

pub struct TaskRunner<'c> {
    pub(super) path: String,
    name: String,
    pub(super) permit: &'c Permit,
    base: String,
    /// What every agent is told about the whole.
    pub(super) background: String,
    /// Words that must not get into the code.
    pub forbidden: Vec<String>,
}

impl<'c> TaskRunner<'c> {
    pub fn new(cx: &Cx, path: &str, permit: &'c Permit, base: &str, background: String) -> Self {
        Self {
            path: path.to_owned(),
            name: cx.name.to_owned(),
            permit,
            base: base.to_owned(),
            background,
            forbidden: Vec::new(),
        }
    }

    /// The branch on which tasks are merged.
    pub fn branch(&self) -> String {
        format!("socratic/{}", self.name)
    }

    /// The last commit that was merged and tested.
    pub fn tip(&self, cx: &Cx) -> String {
        cx.fact(&format!("{}/tip", self.path))
            .unwrap_or_else(|| self.base.clone())
    }

    pub(super) fn task_path(&self, task: &Task) -> String {
        format!("{}/{}", self.path, task.id)
    }

    pub(super) fn worktree_name(&self, task: &Task) -> String {
        format!("{}-{}", self.name, task.id.to_lowercase())
    }

    /// Holds the id of the task whose turn it is to merge.
    pub(super) fn queue(&self) -> String {
        format!("{}/merging", self.path)
    }

    pub fn task_outcome(&self, cx: &Cx, task: &Task) -> Option<TaskOutcome> {
        cx.fact(&format!("{}/fate", self.task_path(task)))
    }

    /// Ends a task, and its turn to merge.
    pub(super) fn ending(&self, cx: &Cx, task: &Task, task_outcome: &TaskOutcome) -> Transaction {
        let commit =
            Transaction::default().fact(&format!("{}/fate", self.task_path(task)), task_outcome);
        if cx
            .fact::<String>(&self.queue())
            .is_some_and(|holder| holder == task.id)
        {
            commit.forget(&self.queue())
        } else {
            commit
        }
    }

    /// Holds what the user has said to all implementers.
    pub(super) fn said(&self) -> String {
        format!("{}/all/said", self.path)
    }

    /// Halts until every task has its fate and the merged worktrees are gone.
    pub fn run(&self, cx: &mut Cx, tasks: &[Task]) -> Flow<Vec<TaskOutcome>> {
        let dependencies: Vec<Vec<usize>> =
            tasks.iter().map(|task| task.depends_on.clone()).collect();
        let task_outcomes: Vec<Option<TaskOutcome>> = tasks
            .iter()
            .map(|task| self.task_outcome(cx, task))
            .collect();
        let has_begun = |cx: &Cx, task: &Task| cx.has(&format!("{}/title", self.task_path(task)));
        let is_ready = |task: &Task| {
            task.depends_on
                .iter()
                .all(|other| matches!(task_outcomes[*other], Some(TaskOutcome::Merged(_))))
        };
        let under_way = tasks
            .iter()
            .zip(&task_outcomes)
            .filter(|(task, task_outcome)| {
                task_outcome.is_none() && has_begun(cx, task) && is_ready(task)
            })
            .count();
        if task_outcomes.iter().any(Option::is_none) {
            let said = self.said();
            cx.offer(steering(
                "Say something to all implementers",
                move |input| Transaction::default().saying(&said, &input.text),
            ));
        }

        let (mut room, mut tidy) = (cx.most_under_way().saturating_sub(under_way), true);
        let outcomes = cx.graph(&dependencies, |cx, index| {
            let (task, path) = (&tasks[index], self.task_path(&tasks[index]));
            cx.at(&self.worktree_name(task), |cx| {
                match &task_outcomes[index] {
                    Some(TaskOutcome::Merged(_)) => {
                        tidy &= cx
                            .remove_worktree(
                                &format!("{path}/removed"),
                                &format!("Task {}: tidying up", task.id),
                            )
                            .is_ok();
                        Ok(true)
                    }
                    Some(_) => Ok(false),
                    None => {
                        if !has_begun(cx, task) {
                            room = room.checked_sub(1).ok_or(Halt)?;
                        }
                        let task_outcome = TaskAttempt::run(cx, self, task, tasks)?;
                        let mut ending = self.ending(cx, task, &task_outcome);
                        if let TaskOutcome::Merged(merged) = &task_outcome {
                            for commit in merged.commit.iter() {
                                ending = ending
                                    .fact(&format!("{}/tip", self.path), commit)
                                    .fact(Journal::COMMITTED, [&self.base, commit]);
                            }
                        }
                        let attempt_number = attempt_number(cx, &path);
                        cx.record(
                            &format!("{path}/{attempt_number}/ended"),
                            &format!("Task {}: ending", task.id),
                            |_| ending,
                        )
                        .and(Err(Halt))
                    }
                }
            })
        });
        for ((task, outcome), task_outcome) in tasks.iter().zip(&outcomes).zip(&task_outcomes) {
            self.show(cx, task, *outcome, task_outcome.as_ref());
        }
        let holder: Option<String> = cx
            .fact(&self.queue())
            .filter(|_| task_outcomes.iter().any(Option::is_none));
        let can_go_on = |id: &String| {
            tasks.iter().zip(&outcomes).any(|(task, outcome)| {
                task.id == *id && !matches!(outcome, Outcome::Waiting | Outcome::Blocked)
            })
        };
        if let Some(id) = holder.filter(|id| !can_go_on(id)) {
            let (gone, reason) = (
                Task::new(&id, "", ""),
                "the plan was changed while it was being merged.".to_owned(),
            );
            let (path, ending) = (
                self.task_path(&gone),
                self.ending(cx, &gone, &TaskOutcome::Parked(reason)),
            );
            let attempt_number = attempt_number(cx, &path);
            cx.record(
                &format!("{path}/{attempt_number}/ended"),
                "Passing the turn to merge on",
                |_| ending,
            )?;
        }
        if !tidy || !outcomes.iter().all(|outcome| outcome.is_final()) {
            return Err(Halt);
        }
        Ok(task_outcomes
            .into_iter()
            .map(|task_outcome| task_outcome.unwrap_or(TaskOutcome::Blocked))
            .collect())
    }

    fn show(&self, cx: &mut Cx, task: &Task, outcome: Outcome, task_outcome: Option<&TaskOutcome>) {
        let path = self.task_path(task);
        let state = match (task_outcome, outcome) {
            (Some(task_outcome), _) if task_outcome.has_changed_something() => "merged".to_owned(),
            (Some(task_outcome), _) => text::headline(&task_outcome.describe(), 80),
            (_, Outcome::Blocked) => "waits for a parked task".to_owned(),
            (_, Outcome::Waiting) => "waits for its dependencies".to_owned(),
            _ => cx
                .doing(&path)
                .map_or("waits its turn".to_owned(), |label| {
                    label
                        .trim_start_matches(&format!("Task {}: ", task.id))
                        .to_owned()
                }),
        };
        cx.mark(task.place.clone(), MarkKind::Hint(format!("· {state}")));
        let offer = match task_outcome {
            Some(TaskOutcome::Parked(_)) => self.retry(cx, task),
            None => Offer::fixed(
                ActionKind::Cancel,
                format!("Cancel task {}", task.id),
                self.ending(
                    cx,
                    task,
                    &TaskOutcome::Parked("cancelled by the developer.".to_owned()),
                )
                .cancelling(&path),
            ),
            _ => return,
        };
        cx.offer(offer.subject(&task.id).at(task.place.clone()));
    }

    /// Takes a parked task up again in its worktree, with a fresh implementer.
    pub fn retry(&self, cx: &Cx, task: &Task) -> Offer {
        Self::retry_at(cx, &self.path, &task.id)
    }

    pub fn retry_at(cx: &Cx, runner: &str, id: &str) -> Offer {
        let attempt_number = attempt_number(cx, &format!("{runner}/{id}"));
        let again = Transaction::go()
            .forget(&format!("{runner}/{id}/fate"))
            .forget(&format!("{runner}/end"))
            .fact(&format!("{runner}/{id}/take"), attempt_number + 1);
        Offer::fixed(ActionKind::Retry, format!("Retry task {id}"), again)
            .subject(id)
            .about([attempt_number.to_string()])
    }

    /// Moves the user's branch to the tested tip. If git cannot do that safely, it says what to run instead.
    pub fn deliver(&self, cx: &mut Cx, checkout: &Checkout) -> Flow<Option<String>> {
        let (to, ours) = (self.tip(cx), self.branch());
        let operation = Branching::FastForward {
            theirs: checkout.branch.clone(),
            ours: ours.clone(),
            to: to.clone(),
        };
        let refusal: Option<String> = if to == self.base {
            None
        } else {
            cx.branching(
                &format!("{}/end/delivered", self.path),
                "Moving your branch forward",
                self.permit,
                operation,
            )?
        };
        Ok(refusal.map(|reason| Self::undelivered(&ours, &reason)))
    }

    pub fn undelivered(branch: &str, reason: &str) -> String {
        format!(
            "Your branch was not moved: {}. The tested work is on {branch}; run `git merge {branch}` when you are ready.",
            reason.trim_end_matches('.')
        )
    }
}
