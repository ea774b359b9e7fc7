//! Implementation: the writer's rounds, the questions that it stops for, steering, and undo.

use super::plan::{self, BEHAVIORS, PLAN};
use super::report::{self, Built};
use super::session::{CONFIRMED, Session, Status};
use super::{rewind, roles};
use crate::doc::patch::Patch;
use crate::doc::questions::{Id, Topic};
use crate::doc::render;
use crate::flow::{Changes, Commit, Cx, Effect, Flow, Halt, Permit, Question, Report, Reveal, Step, Writer};
use crate::proof::{self, Observation, Seen, drift};
use crate::text;
use crate::view::{Code, Input, Kind, MarkKind, Offer, Place};

pub const DONE: &str = "build/done";
const ROUND: &str = "build/round";
const SAID: &str = "build/said";
const PROOF: &str = "build/proof";
const SENT_BACK: &str = "build/sent-back";
/// The work tree as the last finished round left it, or as it was before the first.
const REFERENCE: &str = "build/reference";
const UNDO: &str = "undo";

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
            || line.strip_prefix(CONFIRMED_ON).is_some_and(|date| date.trim_end().len() <= "2000-01-01.".len())
    };
    session.prose(CONFIRMED).lines().filter(|line| !ours(line) && !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Passes the user's words to the implementer. They extend the approval.
pub fn tell(commit: Commit, file: &str, words: &str, input: &Input) -> Commit {
    if words.is_empty() {
        return commit;
    }
    let line = format!("{TOLD_ON}{}: {}", input.date(), render::inline(words));
    commit.push(SAID, format!("The developer says: {}", text::visible(words))).patch(file, Patch::fill(CONFIRMED, line))
}

/// Starts another round for the developer, with a fresh allowance of send-backs.
pub fn reopen(cx: &Cx, session: &Session) -> Commit {
    Commit::go()
        .forget(DONE)
        .forget(SENT_BACK)
        .fact(ROUND, round(cx) + 1)
        .patch(&session.file, Status::Implementation.patch())
}

fn round(cx: &Cx) -> usize {
    cx.fact(ROUND).unwrap_or(1)
}

/// The Diff and Undo actions, once there can be changes.
pub fn offer_review(cx: &mut Cx, gate: &Place) {
    if has_begun(cx) {
        cx.offer(Offer::fixed(Kind::Diff, "Show diff", Commit::revealing(Reveal::Diff)).lens(gate.clone()));
        if !cx.is_busy() {
            cx.offer(
                Offer::fixed(Kind::Undo, "Undo implementation", Commit::go().forget(UNDO).fact(UNDO, true))
                    .about([round(cx).to_string()]),
            );
        }
    } else if let Some(text) = super::apart::diff(cx) {
        let diff = Commit::revealing(Reveal::Text { name: "changes.diff", text });
        cx.offer(Offer::fixed(Kind::Diff, "Show diff", diff).lens(gate.clone()));
    }
}

pub fn undo_if_asked(cx: &mut Cx, session: &Session) -> Flow<()> {
    if !cx.has(DONE) || session.status == Status::Closed {
        offer_review(cx, &cx.home());
    }
    if cx.request::<bool>(UNDO, "request to undo").is_none() {
        return Ok(());
    }
    let rewind = rewind::rewind(session, rewind::Phase::Implementation);
    cx.effect_then("undo/files", "Undoing the implementation", Effect::Undo, move |files: Vec<String>, now| {
        rewind(now).forget(UNDO).notice(format!("Took back the changes to {}.", text::count(files.len(), "file")))
    })?;
    Err(Halt)
}

pub fn implement(cx: &mut Cx, session: &Session, permit: &Permit) -> Flow<()> {
    let listed = plan::listed(&session.plan, BEHAVIORS);
    let behaviors: Vec<String> =
        listed.iter().map(|span| text::visible(&session.plan.words(span.clone())).into_owned()).collect();
    let observations: Vec<Observation> = cx.facts_under(PROOF);
    show_progress(cx, session, listed.iter().zip(&behaviors), &observations);
    let file = session.file.clone();
    let say =
        move |input: &Input| match input.text.as_str() {
            "" => Err("There is nothing to say. Give the text with `socratic say`.".to_owned()),
            words => Ok(tell(Commit::default(), &file, words, input)
                .notice("The implementer will read this before its next move.")),
        };
    cx.offer(
        Offer::new(Kind::Say, "Say something to the implementer", say).asks("What should the implementer know?", false),
    );

    let before = cx.baseline("build/baseline", permit)?;
    let reference: Changes =
        cx.effect(REFERENCE, "Noting the state of the work tree", Effect::Survey { tests: Vec::new() })?;
    let round = round(cx);
    let path = format!("{ROUND}/{round}");
    let said: Vec<String> = cx.facts_under(SAID);
    let heard = said.len();
    let report: Report = cx.agent(&format!("{path}/report"), || {
        let brief = permit.brief();
        Step::new(&roles::IMPLEMENTER, "Implementing the plan")
            .input("ticket", brief.part("Ticket"))
            .input("answers", brief.part("Answers"))
            .input("codebase_context", brief.part("Codebase context"))
            .input("chosen_option", brief.part("Selected option"))
            .input("plan", brief.part(PLAN))
            .input("developer_annotations", brief.part("Annotations"))
            .briefed(permit, &behaviors, &before)
            .messages(said.into_iter().enumerate().map(|(index, words)| (index.to_string(), words)).collect())
            .writer(Writer {
                permit: permit.clone(),
                conversation: "build".to_owned(),
                behaviors: behaviors.clone(),
                proof: PROOF.to_owned(),
            })
    })?;
    if !report.claims_done() {
        return ask(cx, session, &path, &report);
    }
    if heard > report.heard {
        return cx
            .record(&format!("{path}/unheard"), "Passing on your words", move |_| {
                Commit::default().fact(ROUND, round + 1)
            })
            .and(Err(Halt));
    }
    let verified = cx.verify(&path, permit, &before, &behaviors, PROOF)?;
    let fault = verified.fault(&reference);
    if let Some(fault) = fault {
        return send_back(cx, session, &path, fault);
    }
    let planned: Vec<String> = plan::files(&session.plan)
        .into_iter()
        .map(|(file, _)| file)
        .chain(observations.iter().map(|run| run.test.file.clone()))
        .collect();
    let earlier: Vec<String> =
        cx.fact::<Vec<String>>("build/prepared").unwrap_or_else(|| reference.files.keys().cloned().collect());
    let unplanned = drift::unplanned(verified.changes.files.keys().filter(|file| !earlier.contains(file)), &planned);
    let also = Commit::default().fact("build/prepared", earlier).fact(REFERENCE, &verified.changes);
    finish(cx, session, &format!("{path}/notes"), Built { report, verified, unplanned }, also)
}

/// Writes the notes, and takes the session to its last gate.
pub fn finish(cx: &mut Cx, session: &Session, path: &str, built: Built, also: Commit) -> Flow<()> {
    let (file, written) = (session.file.clone(), cx.fact("build/written"));
    cx.record(path, "Writing the implementation notes", move |_| {
        let sections = report::render(&built);
        let commit = report::write(also, &file, &sections, written).fact("build/written", sections);
        commit.fact(DONE, built).patch(&file, Status::Done.patch())
    })
}

/// Puts the implementer's question to the user. Only an answer that they submit lets it go on.
fn ask(cx: &mut Cx, session: &Session, path: &str, report: &Report) -> Flow<()> {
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
        Id(Topic::Implementation, cx.fact(&numbered).unwrap_or(used + 1)),
        text::one_line(&report.question),
        cx.home(),
    );
    let posed = Commit::default().fact(&numbered, question.id.1).patch(&session.file, question.pose());
    cx.record(&format!("{path}/posed"), "Asking the implementer's question", |_| posed)?;
    let next = reopen(cx, session);
    cx.put(&session.file, &session.answers, &question, true, move |answer| {
        next.clone().push(SAID, format!("The developer answers: {}", text::visible(answer)))
    });
    Err(Halt)
}

fn send_back(cx: &mut Cx, session: &Session, path: &str, fault: proof::Fault) -> Flow<()> {
    let (used, next) = (cx.fact(SENT_BACK).unwrap_or(0), round(cx) + 1);
    let feedback = format!("The daemon checked your work, and it is not done. {}\n{}", fault.summary, fault.detail);
    if used < SEND_BACKS {
        return cx
            .record(&format!("{path}/sent-back"), "Sending the work back", move |_| {
                Commit::default().push(SAID, feedback).fact(SENT_BACK, used + 1).fact(ROUND, next)
            })
            .and(Err(Halt));
    }
    let (again, file) = (reopen(cx, session).push(SAID, feedback), session.file.clone());
    let retry = move |input: &Input| Ok(tell(again.clone(), &file, &input.text, input));
    cx.offer(
        Offer::new(Kind::Retry, "Retry: send the work back to the implementer", retry)
            .subject(path)
            .asks("Any advice for the implementer?", true),
    );
    cx.offer(
        Offer::fixed(
            Kind::Resume,
            "Resume: check the work tree again, after your own fixes",
            Commit::go().forget(&format!("{path}/verify")),
        )
        .subject(path),
    );
    cx.stop(Code::Failed, cx.home(), format!("The implementer says that it is done, but it is not. {}", fault.summary))
}

/// Shows on each behaviour's line how far its test has got, and links it to the test.
pub fn show_progress<'b>(
    cx: &mut Cx,
    session: &Session,
    behaviors: impl Iterator<Item = (&'b text::Span, &'b String)>,
    observations: &[Observation],
) {
    for (span, behavior) in behaviors {
        let Some(last) = observations.iter().rfind(|observation| observation.behavior == *behavior) else { continue };
        let proved = proof::judge(behavior, observations, Some(&last.digest)).verdict == proof::Verdict::Proved;
        let hint = match &last.seen {
            Seen::Passed if proved => "✓ failed, then passed",
            Seen::Passed => "passes, but was not seen to fail",
            Seen::Failed => "✗ fails, as it should at first",
            Seen::Unrelated(_) | Seen::NotRun => "its test does not run yet",
        };
        let place = Place::new(&session.plan_file, span.clone());
        cx.mark(place.clone(), MarkKind::Hint(hint.to_owned()));
        cx.mark(
            place.clone(),
            MarkKind::Hover(format!("{}\n\n{}", render::code(&last.command), render::fence("text", &last.output))),
        );
        cx.mark(place, MarkKind::Link { file: last.test.file.clone(), word: last.test.name.clone() });
    }
}
