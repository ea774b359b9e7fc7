//! Implementation: the session's part in the implementer's loop, and the merge into the user's files.

use super::plan::{self, PLAN};
use super::report::{self, Built};
use super::session::{CONFIRMED, Session, Status};
use super::{as_task, roles, verdict};
use crate::doc::patch::Patch;
use crate::doc::questions::{Id, Topic};
use crate::doc::render;
use crate::flow::{
    Assignment, Attempt, Changes, CommandRun, Cx, Destination, Done, Effect, Flow, Halt,
    ImplementerReport, MergeOutcome, Permit, Question, Step, Supervisor, Transaction, Writer,
    steering,
};
use crate::proof::{self, Observation, ObservedResult, drift};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Input, MarkKind, Offer, Place};

/// The name of the session's worktree.
pub const WORKTREE: &str = "session";
/// The branch that the user was on when the work began.
pub const BRANCH: &str = "build/branch";
const BASELINE: &str = "build/baseline";
/// Forgetting it has the worktree brought up to the user's files.
const OPEN: &str = "build/baseline/open";
pub const DONE: &str = "build/done";
const ROUND: &str = "build/round";
pub const SAID: &str = "build/said";
pub const PROOF: &str = "build/proof";
const SENT_BACK: &str = "build/sent-back";
/// The run's changes as the last finished round left them, or as they were before the first.
const REFERENCE: &str = "build/reference";

/// How often work that is not done goes back to the implementer before the user is asked.
const SEND_BACKS: usize = 2;
const CONFIRMED_ON: &str = "Confirmed by the developer on ";
const TOLD_ON: &str = "- Told the implementer on ";

pub fn has_begun(cx: &Cx) -> bool {
    cx.has(REFERENCE)
}

/// A Status line can say "done" only of work that this machine had no hand in.
pub fn is_done(cx: &Cx, session: &Session) -> bool {
    cx.has(DONE) || (session.status == Status::Done && !cx.is_approved() && !cx.has(ROUND))
}

pub fn confirmation(input: &Input) -> String {
    format!("{CONFIRMED_ON}{}.", input.date())
}

/// What stands under `## Plan confirmed`, apart from our own records.
pub fn annotations(session: &Session) -> String {
    let ours = |line: &&str| {
        line.starts_with(TOLD_ON)
            || line
                .strip_prefix(CONFIRMED_ON)
                .is_some_and(|date| date.trim_end().len() <= "2000-01-01.".len())
    };
    session
        .prose(CONFIRMED)
        .lines()
        .filter(|line| !ours(line) && !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Passes the user's words to the implementer. They extend the approval.
pub fn tell(commit: Transaction, file: &str, words: &str, input: &Input) -> Transaction {
    if words.is_empty() {
        return commit;
    }
    let line = format!("{TOLD_ON}{}: {}", input.date(), render::inline(words));
    commit
        .saying(SAID, words)
        .patch(file, Patch::fill(CONFIRMED, line))
}

/// Starts another round for the developer, on their files as they stand, with a fresh allowance of send-backs.
pub fn reopen(cx: &Cx, session: &Session) -> Transaction {
    verdict::drop_request(Transaction::go())
        .forget(DONE)
        .forget(OPEN)
        .forget(SENT_BACK)
        .fact(ROUND, round(cx) + 1)
        .patch(&session.file, Status::Implementation.patch())
}

/// The approved plan, and all that the developer has said to the implementer since.
pub fn wishes(cx: &Cx, permit: &Permit) -> String {
    let said = cx
        .facts_under::<String>(SAID)
        .into_iter()
        .filter(|words| words.starts_with("The developer"));
    let parts = [PLAN, "Annotations"].map(|part| permit.brief().part(part).to_owned());
    parts.into_iter().chain(said).collect::<Vec<_>>().join("\n")
}

pub fn round(cx: &Cx) -> usize {
    cx.fact(ROUND).unwrap_or(1)
}

/// What makes a step the session's implementer, in its one conversation.
pub fn writer(permit: &Permit, behaviors: Vec<String>) -> Writer {
    Writer {
        permit: permit.clone(),
        conversation: "build".to_owned(),
        behaviors,
        proof: PROOF.to_owned(),
    }
}

pub fn implementer(permit: &Permit) -> Step<ImplementerReport> {
    let brief = permit.brief();
    Step::new(&roles::IMPLEMENTER, "Implementing the plan")
        .input("ticket", brief.part("Ticket"))
        .input("answers", brief.part("Answers"))
        .input("codebase_context", brief.part("Codebase context"))
        .input("chosen_option", brief.part("Selected option"))
        .input("plan", brief.part(PLAN))
        .input("developer_annotations", brief.part("Annotations"))
}

struct Building<'b> {
    session: &'b Session,
    writer: Writer,
    before: Vec<CommandRun>,
    reference: Changes,
    /// The subjects of the latest commits.
    subjects: Vec<String>,
}

impl Supervisor for Building<'_> {
    type Outcome = ();

    fn assignment(&self, cx: &Cx, round: usize) -> Assignment {
        Assignment {
            path: format!("{ROUND}/{round}"),
            report: format!("{ROUND}/{round}/report"),
            writer: self.writer.clone(),
            before: self.before.clone(),
            messages: cx.messages(SAID, ""),
            plan: wishes(cx, &self.writer.permit),
            earlier_proof: Some(as_task::PROOF),
            destination: Destination::Checkout(self.reference.clone()),
            is_a_piece: false,
        }
    }

    fn step(&self) -> Step<ImplementerReport> {
        implementer(&self.writer.permit).input("recent_commits", self.subjects.join("\n"))
    }

    /// Each further round is recorded, since the user's decisions start rounds too.
    fn respond(
        &mut self,
        cx: &mut Cx,
        round: usize,
        assignment: &Assignment,
        attempt: Attempt,
    ) -> Flow<Option<()>> {
        let path = &assignment.path;
        match attempt {
            Attempt::Stuck(report) => ask(cx, self.session, path, &report),
            Attempt::Faulty(fault) => send_back(cx, self.session, path, fault),
            Attempt::Done(done) if !cx.has_unheard(assignment, &done.report, "diff") => {
                self.merge(cx, path, *done)
            }
            _ => {
                let next = Transaction::default().fact(ROUND, round + 1);
                cx.record(&format!("{path}/unheard"), "Passing on your words", |_| {
                    next
                })
                .and(Err(Halt))
            }
        }
        .map(Some)
    }
}

impl Building<'_> {
    /// Merges checked work into the user's files, and goes to the last gate.
    fn merge(
        &self,
        cx: &mut Cx,
        path: &str,
        Done {
            report,
            mut verified,
            seen,
        }: Done,
    ) -> Flow<()> {
        cx.view.offers.retain(|offer| offer.kind != ActionKind::Say);
        let merge = format!("{path}/merge");
        let landed: MergeOutcome = cx.effect(
            &merge,
            "Merging the change into your files",
            Effect::Merge {
                tree: seen.tree.clone(),
            },
        )?;
        if !landed.overlaps.is_empty() {
            return self.ask_about_overlap(cx, &merge, &landed);
        }
        verified.changes.files.clone_from(&landed.files);

        let tests = cx
            .facts_under::<Observation>(PROOF)
            .into_iter()
            .map(|run| run.test.file);
        let planned: Vec<String> = plan::files(&self.session.plan)
            .into_iter()
            .map(|(file, _)| file)
            .chain(tests)
            .collect();
        let prepared: Vec<String> = cx
            .fact("build/prepared")
            .unwrap_or_else(|| self.reference.files.keys().cloned().collect());
        let unplanned = drift::unplanned(
            landed.files.keys().filter(|file| !prepared.contains(file)),
            &planned,
        );

        // What the user has changed meanwhile was not there when the checks ran.
        let basis = verdict::basis(seen.tree.clone());
        let departures: Vec<String> = cx.effect(
            &format!("{merge}/departures"),
            "Comparing your files",
            Effect::Departures(basis.clone()),
        )?;
        let also = Transaction::default()
            .fact("build/prepared", prepared)
            .fact(REFERENCE, &verified.changes);
        let also = if departures.is_empty() {
            also
        } else {
            verdict::request(also, false)
        };

        let (left_behind, advice) = (seen.left_behind(), landed.advice());
        let built = Built {
            report,
            verified,
            unplanned,
            left_behind,
            advice,
            basis: Some(basis),
            untested: None,
        };
        finish(cx, self.session, &format!("{path}/notes"), built, also)
    }

    fn ask_about_overlap(&self, cx: &mut Cx, merge: &str, landed: &MergeOutcome) -> Flow<()> {
        let (again, file) = (reopen(cx, self.session), self.session.file.clone());
        let resolve = move |input: &Input| Ok(tell(again.clone(), &file, &input.text, input));
        cx.offer(
            Offer::new(
                ActionKind::Revise,
                "Request changes: have the implementer merge your edits",
                resolve,
            )
            .subject(merge)
            .asks("Any advice for the implementer?", true)
            .lens(cx.home()),
        );
        cx.offer(
            Offer::fixed(
                ActionKind::Retry,
                "Retry the merge",
                Transaction::go().forget(merge),
            )
            .subject(merge),
        );

        let choices = "Request changes to have the implementer merge the two and test that, or take your edits back and retry.";
        cx.gate(
            cx.home(),
            format!("The work is done. {} {choices}", landed.overlap()),
        )
    }
}

pub fn implement(cx: &mut Cx, session: &Session, permit: &Permit) -> Flow<()> {
    let behaviors = plan::behaviors(&session.plan);
    for claim in cx.claims(&behaviors, &[PROOF]) {
        let Some(last) = claim.runs.last() else {
            continue;
        };
        let hint = match &last.seen {
            ObservedResult::Passed if claim.has_failed() => "✓ failed, then passed",
            ObservedResult::Passed => "passes, and has yet to be tried without the change",
            ObservedResult::Failed => "✗ fails, as it should at first",
            ObservedResult::Unrelated(_) | ObservedResult::NotRun => "its test does not run yet",
        };
        show_test(cx, session, hint, last);
    }
    let file = session.file.clone();
    cx.offer(steering("Say something to the implementer", move |input| {
        tell(Transaction::default(), &file, &input.text, input)
    }));

    cx.at(WORKTREE, |cx| {
        let opened = cx.open_on_checkout(OPEN, permit, |files| {
            let request = format!(
                "The developer has edited the same lines as you, and your worktree now has both between conflict markers, theirs first. Keep what each is for, and remove the markers. A file without markers is binary or was deleted on one side, so check it. The files: {}",
                files.join(", ")
            );
            Transaction::default().push(SAID, request)
        })?;
        cx.pin(BRANCH, "Noting your branch", |_| Ok(opened.branch.clone()))?;
        let before = cx.baseline(BASELINE, permit, &opened.withheld)?;
        let reference = cx.effect(REFERENCE, "Noting the state of the worktree", Effect::Survey)?;

        let writer = writer(permit, behaviors);
        cx.implement(&mut Building { session, writer, before, reference, subjects: opened.subjects }, round(cx))
    })
}

/// Writes the notes, and takes the session to its last gate.
pub fn finish(
    cx: &mut Cx,
    session: &Session,
    path: &str,
    built: Built,
    also: Transaction,
) -> Flow<()> {
    let (file, written) = (session.file.clone(), cx.fact("build/written"));
    cx.record(path, "Writing the implementation notes", move |_| {
        let sections = report::render(&built);
        let commit = report::write(verdict::drop_request(also), &file, &sections, written)
            .fact("build/written", sections);
        commit.fact(DONE, built).patch(&file, Status::Done.patch())
    })
}

/// Puts the implementer's question to the user. Only an answer that they submit lets it go on.
fn ask(cx: &mut Cx, session: &Session, path: &str, report: &ImplementerReport) -> Flow<()> {
    let numbered = format!("{path}/question");
    let used = session
        .answers
        .entries
        .iter()
        .filter(|entry| entry.id.0 == Topic::Implementation)
        .map(|entry| entry.id.1)
        .max()
        .unwrap_or(0);
    let question = Question::new(
        Id(
            Topic::Implementation,
            cx.fact(&numbered).unwrap_or(used + 1),
        ),
        text::one_line(&report.question),
        cx.home(),
    );
    let posed = Transaction::default()
        .fact(&numbered, question.id.1)
        .patch(&session.file, question.pose());
    cx.record(
        &format!("{path}/posed"),
        "Asking the implementer's question",
        |_| posed,
    )?;
    let next = reopen(cx, session);
    cx.put(
        &session.file,
        &session.answers,
        &question,
        true,
        move |answer| {
            next.clone().push(
                SAID,
                format!("The developer answers: {}", text::visible(answer)),
            )
        },
    );
    Err(Halt)
}

fn send_back(cx: &mut Cx, session: &Session, path: &str, fault: proof::Fault) -> Flow<()> {
    let (used, next) = (cx.fact(SENT_BACK).unwrap_or(0), round(cx) + 1);
    let feedback = fault.feedback();
    if used < SEND_BACKS {
        return cx
            .record(
                &format!("{path}/sent-back"),
                "Sending the work back",
                move |_| {
                    Transaction::default()
                        .push(SAID, feedback)
                        .fact(SENT_BACK, used + 1)
                        .fact(ROUND, next)
                },
            )
            .and(Err(Halt));
    }
    let (again, file) = (
        reopen(cx, session).push(SAID, feedback),
        session.file.clone(),
    );
    let retry = move |input: &Input| Ok(tell(again.clone(), &file, &input.text, input));
    cx.offer(
        Offer::new(
            ActionKind::Retry,
            "Retry: send the work back to the implementer",
            retry,
        )
        .subject(path)
        .asks("Any advice for the implementer?", true),
    );
    cx.offer(
        Offer::fixed(
            ActionKind::Resume,
            "Resume: check the work again, with your own fixes",
            Transaction::go()
                .forget(OPEN)
                .forget(&format!("{path}/verify"))
                .forget(&format!("{path}/diff")),
        )
        .subject(path),
    );
    cx.stop(DiagnosticCode::Failed, cx.home(), format!("The implementer says that it is done, but it is not. {} Your files do not have this work: apply it, if you want to mend it yourself.", fault.summary))
}

/// Shows on a behaviour's line how far its test has got, and links it to the test.
pub fn show_test(cx: &mut Cx, session: &Session, hint: &str, run: &Observation) {
    let Some(span) = plan::line_of(&session.plan, &run.behavior) else {
        return;
    };
    let place = Place::new(&session.plan_file, span);
    let hover = format!(
        "{}\n\n{}",
        render::code(&run.command),
        render::fence("text", &run.output)
    );

    cx.mark(place.clone(), MarkKind::Hint(hint.to_owned()));
    cx.mark(place.clone(), MarkKind::Hover(hover));
    cx.mark(
        place,
        MarkKind::Link {
            file: run.test.file.clone(),
            word: run.test.bare_name().to_owned(),
        },
    );
}
