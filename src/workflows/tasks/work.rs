//! One task, from its worktree to its reviews: the ladder for a blocked implementer, and the fix rounds.

use super::merge::Setback;
use super::review::Reviews;
use super::roles::{self, Advice, Split};
use super::runner::{Merged, Task, TaskOutcome, TaskRunner};
use crate::flow::{
    Assignment, Attempt, Branching, CommandRun, Cx, Destination, Done, Existing, Flow,
    ImplementerReport, Message, Opened, Progress, SecretOffer, Step, Supervisor, Tier, Transaction,
    Writer, steering,
};
use std::collections::VecDeque;

const FIX_ROUNDS: usize = 5;
/// How often a question is answered before the task counts as blocked.
const QUESTIONS: usize = 3;
const MOST_PIECES: usize = 5;

pub(super) struct TaskAttempt<'w> {
    pub runner: &'w TaskRunner<'w>,
    pub task: &'w Task,
    /// Of this take of the task.
    path: String,
    pub base: String,
    pub before: Vec<CommandRun>,
    /// The subjects of the latest commits.
    subjects: Vec<String>,
    tier: Tier,
    conversation: usize,
    messages: Vec<String>,
    /// After a split: the piece in hand, and those to come.
    pieces: VecDeque<String>,
    questions: usize,
    was_split: bool,
    fixes: usize,
    reviews: Reviews,
    /// Its commit is being merged, so nothing that the user says could reach the implementer.
    is_merging: bool,
}

impl Supervisor for TaskAttempt<'_> {
    type Outcome = TaskOutcome;

    fn assignment(&self, cx: &Cx, round: usize) -> Assignment {
        let path = format!("{}/{round}", self.path);
        let own = self
            .messages
            .iter()
            .enumerate()
            .map(|(index, text)| Message {
                id: index.to_string(),
                text: text.clone(),
                said_at: 0,
            });
        Assignment {
            report: format!("{path}/implementer"),
            path,
            writer: self.writer(
                format!("{} {}", self.path, self.conversation),
                &self.task.behaviors,
            ),
            before: self.before.clone(),
            messages: own
                .chain(cx.messages(&self.runner.said(), "all"))
                .chain(cx.messages(&self.said(), "said"))
                .collect(),
            plan: self.task.text.clone(),
            earlier_proof: None,
            destination: Destination::Commit(self.runner.forbidden.clone()),
            is_a_piece: self.pieces.len() > 1,
        }
    }

    fn step(&self) -> Step<ImplementerReport> {
        let advice = if self.task.fixes_a_bug() {
            include_str!("../../../prompts/tasks/implementer.bug.md")
        } else {
            ""
        };
        self.step_of(&roles::IMPLEMENTER, "implementing")
            .input(
                "your_piece_of_the_task",
                self.pieces.front().cloned().unwrap_or_default(),
            )
            .input("fixing_a_bug", advice)
            .input("recent_commits", self.subjects.join("\n"))
            .tier(self.tier)
    }

    fn respond(
        &mut self,
        cx: &mut Cx,
        _: usize,
        assignment: &Assignment,
        attempt: Attempt,
    ) -> Flow<Option<TaskOutcome>> {
        let setback = match attempt {
            Attempt::Stuck(report) if self.escalate(cx, &assignment.path, &report)? => {
                return Ok(None);
            }
            Attempt::Stuck(report) => Setback::Park(format!(
                "still blocked after more context, the strongest model and a split. {}",
                report.question
            )),
            Attempt::Unheard => return Ok(None),
            Attempt::PieceDone => {
                self.pieces.pop_front();
                self.start_afresh();
                return Ok(None);
            }
            Attempt::Faulty(fault) => Setback::Fix(fault.feedback()),
            Attempt::Done(done) => match self.finish(cx, assignment, *done)? {
                Ok(merged) => return Ok(merged.map(|merged| TaskOutcome::Merged(Box::new(merged)))),
                Err(setback) => setback,
            },
        };

        Ok(match setback {
            Setback::Park(reason) => Some(TaskOutcome::Parked(reason)),
            Setback::Fix(fault) if self.fixes == FIX_ROUNDS => {
                let fault = crate::text::headline(&fault, 400);
                Some(TaskOutcome::Parked(format!(
                    "not accepted after {FIX_ROUNDS} rounds of fixes. {fault}"
                )))
            }
            Setback::Fix(fault) => {
                self.messages.push(fault);
                self.fixes += 1;
                None
            }
        })
    }
}

/// Starts every task again whose tests could not run.
fn retry_suite(cx: &Cx, runner: &TaskRunner, tasks: &[Task]) -> Transaction {
    let is_stopped = |home: &String| {
        cx.has_no_running_suite(&format!("{home}/baseline"), runner.permit)
            && !cx.has(&format!("{home}/0/base"))
    };
    tasks
        .iter()
        .map(|task| runner.task_path(task))
        .filter(is_stopped)
        .fold(Transaction::go(), |commit, home| {
            commit
                .forget(&format!("{home}/baseline"))
                .forget(&format!("{home}/open"))
                .fact(&format!("{home}/open/afresh"), true)
        })
}

impl<'w> TaskAttempt<'w> {
    pub fn run(
        cx: &mut Cx,
        runner: &'w TaskRunner,
        task: &'w Task,
        all: &[Task],
    ) -> Flow<TaskOutcome> {
        cx.labelled(&format!("Task {}: ", task.id), |cx| {
            let mut work = Self::prepare(cx, runner, task, all)?;
            cx.implement(&mut work, 1).inspect_err(|_| {
                work.reviews.show(cx, &work);
                if !work.is_merging {
                    let (title, said) = (
                        format!("Say something to the implementer of task {}", task.id),
                        work.said(),
                    );
                    let say = steering(title, move |input| {
                        Transaction::default().saying(&said, &input.text)
                    });
                    cx.offer(say.subject(&task.id).at(task.place.clone()));
                }
            })
        })
    }

    /// Makes the worktree, and runs the checks in it.
    fn prepare(cx: &mut Cx, runner: &'w TaskRunner, task: &'w Task, all: &[Task]) -> Flow<Self> {
        let (home, permit) = (runner.task_path(task), runner.permit);
        cx.pin(&format!("{home}/title"), "starting", |_| {
            Ok(task.title.clone())
        })?;
        let start: String = cx.pin(
            &format!("{home}/start"),
            "starting",
            |cx| Ok(runner.tip(cx)),
        )?;
        // An earlier take may have moved the worktree onto a later base.
        let latest: String = cx.fact(&format!("{home}/rebased")).unwrap_or(start);

        // The user may have installed something, which only a new worktree gets.
        if cx.has(&format!("{home}/open/afresh")) {
            cx.remove_worktree(
                &format!("{home}/open/afresh/removed"),
                "removing its worktree",
            )?;
        }
        let open = Branching::Open {
            base: latest.clone(),
            existing: Existing::Refuse,
        };
        let opened: Opened =
            cx.branching(&format!("{home}/open"), "making its worktree", permit, open)?;
        cx.set_up(&format!("{home}/baseline"), permit)?;
        let before = cx.first_checks(&format!("{home}/baseline"), permit, SecretOffer::Always)?;
        if !cx.has(&format!("{home}/0/base")) {
            cx.require_running_suite(
                &format!("{}/all/suite", runner.path),
                permit,
                &before,
                |cx| retry_suite(cx, runner, all),
            )?;
        }

        let attempt_number = super::runner::attempt_number(cx, &home);
        let path = format!("{home}/{attempt_number}");
        let base: String = cx.pin(&format!("{path}/base"), "starting", |_| Ok(latest))?;
        if attempt_number > 0 {
            let reopen = Branching::Open {
                base: base.clone(),
                existing: Existing::Keep,
            };
            cx.branching::<Opened>(
                &format!("{path}/open"),
                "finding its worktree",
                permit,
                reopen,
            )?;
            cx.set_up(&format!("{path}/setup"), permit)?;
        }

        let (conversation, messages, pieces, questions, was_split, fixes, reviews, is_merging) =
            Default::default();
        let (subjects, tier) = (opened.subjects, task.tier);
        Ok(Self {
            runner,
            task,
            path,
            base,
            before,
            subjects,
            tier,
            conversation,
            messages,
            pieces,
            questions,
            was_split,
            fixes,
            reviews,
            is_merging,
        })
    }

    /// Holds what the user has said to this task's implementer.
    fn said(&self) -> String {
        format!("{}/said", self.runner.task_path(self.task))
    }

    fn start_afresh(&mut self) {
        self.conversation += 1;
        self.messages.clear();
    }

    /// A step that knows the task and the plan around it, and nothing of any other agent's work.
    pub fn step_of<
        T: schemars::JsonSchema + serde::Serialize + serde::de::DeserializeOwned + 'static,
    >(
        &self,
        role: &'static crate::flow::Role,
        doing: &str,
    ) -> Step<T> {
        Step::new(role, doing)
            .input("background", &self.runner.background)
            .input("task", &self.task.text)
    }

    pub fn writer(&self, conversation: String, behaviors: &[String]) -> Writer {
        Writer {
            permit: self.runner.permit.clone(),
            conversation,
            behaviors: behaviors.to_vec(),
            proof: self.proof(),
        }
    }

    fn proof(&self) -> String {
        format!("{}/proof", self.runner.task_path(self.task))
    }

    /// Climbs one rung: more context, a stronger model, a split. Returns false at the top.
    fn escalate(&mut self, cx: &mut Cx, path: &str, report: &ImplementerReport) -> Flow<bool> {
        if self.questions
            < if report.status == Progress::NeedsContext {
                QUESTIONS
            } else {
                1
            }
        {
            let advice: Advice = cx.agent(&format!("{path}/advisor"), || {
                self.step_of(&roles::ADVISOR, "finding more context")
                    .input("question", &report.question)
            })?;
            self.messages.push(format!(
                "An advisor has looked into your question: {}",
                advice.answer
            ));
            self.questions += 1;
        } else if self.tier < Tier::Judgment {
            self.tier = Tier::Judgment;
            self.messages.push(
                "A stronger model has taken this conversation over. Look at the obstacle afresh."
                    .to_owned(),
            );
        } else if !std::mem::replace(&mut self.was_split, true) {
            let step = || {
                self.step_of(&roles::PLANNER, "splitting it up")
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

    /// The two reviews and the merge. It gives nothing if the user has said more meanwhile.
    fn finish(
        &mut self,
        cx: &mut Cx,
        assignment: &Assignment,
        done: Done,
    ) -> Flow<Result<Option<Merged>, Setback>> {
        let (
            Done {
                report,
                verified,
                seen,
            },
            path,
        ) = (done, &assignment.path);
        let doubts: Vec<String> = verified
            .shortfalls()
            .into_iter()
            .chain(seen.left_behind())
            .collect();

        let mut reviews = std::mem::take(&mut self.reviews);
        let points = reviews.run(cx, self, path, &seen, &report, &doubts);
        let notes = doubts.into_iter().chain(reviews.notes()).collect();
        if !matches!(points, Ok(None)) {
            self.reviews = reviews;
        }
        if let Some(points) = points? {
            return Ok(Err(Setback::Fix(points)));
        } else if cx.has_unheard(assignment, &report, "save") {
            return Ok(Ok(None));
        }

        self.is_merging = true;
        let merged = self.merge(cx, assignment, &report)?;
        self.is_merging = false;
        Ok(merged.map(|commit| {
            Some(Merged {
                commit,
                files: seen.files,
                seen: format!("{path}/diff"),
                report,
                verified,
                notes,
            })
        }))
    }
}
