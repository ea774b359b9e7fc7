//! The last gate: drift, the critic on the diff, amendments, and the handoff.

use super::plan::{self, BEHAVIORS, FILES, PLAN};
use super::report::{Built, HANDOFF};
use super::review::Target;
use super::session::{NOTES, Session, Status};
use super::{build, committing, critique};
use crate::flow::{Commit, Cx, Effect, Flow, Halt};
use crate::proof::{Observation, Verdict};
use crate::text::{self, count};
use crate::view::{Code, Input, Item, Kind, Offer, Place};

const CLOSE: &str = "close";

pub fn handoff(session: &Session) -> String {
    let section = |title: &&str| Some(format!("## {title}\n{}", session.doc.section(title)?.prose()));
    HANDOFF.iter().filter_map(section).collect::<Vec<_>>().join("\n\n")
}

pub fn show_handoff(cx: &mut Cx, session: &Session) {
    cx.view.reading = HANDOFF
        .iter()
        .filter_map(|title| session.doc.section(title))
        .map(|section| Place::new(&session.file, section.span()))
        .collect();
}

pub fn close(cx: &mut Cx, session: &Session) -> Flow<()> {
    if let Some(commit) = cx.request::<bool>(CLOSE, "request to close") {
        let _ = finish(cx, session, commit);
        if cx.is_busy() {
            return Err(Halt);
        }
    }
    let gate = session.heading(NOTES);
    let queued = critique::show(cx, session, Target::Diff);
    let mut message = "Close the session, or run the critic on the diff first.".to_owned();
    match cx.fact::<Built>(build::DONE) {
        Some(built) => {
            let blemishes = built.blemishes();
            message += &format!(
                "\n{} {}",
                if blemishes.is_empty() { "Clean:" } else { "Not a clean success:" },
                built.summary()
            );
            blemishes.iter().for_each(|blemish| message += &format!("\n- {blemish}"));
            message.extend(built.advice.iter().map(|advice| format!("\n{advice}")));
            show_drift(cx, session, &built);
        }
        None => message += "\nThe session file says that the work is done. It was not built or tested here.",
    }
    show_handoff(cx, session);
    super::undo::offer(cx, &gate);
    super::critic::offer(cx, session, Target::Diff, &gate);
    let about = [text::digest([handoff(session)]), message.clone()];
    let close = |input: &Input| {
        let wishes = committing::Wishes { message: input.text.clone(), include_edits: input.flags.include_edits };
        Ok(Commit::go()
            .forget(committing::COMMIT)
            .forget("close/removed")
            .lift(CLOSE)
            .fact(CLOSE, input.flags.commit)
            .fact(committing::WISHES, wishes))
    };
    cx.offer(Offer::new(Kind::Close, "Close session", close).about(&about).lens(gate.clone()));
    let (reopen, file, waiting) =
        (critique::take(build::reopen(cx, session).forget(CLOSE), &queued), session.file.clone(), queued.len());
    let amend = move |input: &Input| {
        let fixes = queued.iter().map(|finding| {
            format!(
                "Fix this finding: {}{}",
                finding.text,
                if finding.passage.is_empty() { String::new() } else { format!(" (at: {})", finding.passage) }
            )
        });
        let words: Vec<String> = fixes.chain(Some(input.text.clone()).filter(|text| !text.is_empty())).collect();
        if words.is_empty() {
            return Err("Say what should change, with `socratic revise` or the `socratic.answer` command, or accept a finding first.".to_owned());
        }
        Ok(words.iter().fold(reopen.clone(), |commit, words| build::tell(commit, &file, words, input)))
    };
    let title = if waiting == 0 {
        "Request changes to the work".to_owned()
    } else {
        format!("Request changes: fix {}", count(waiting, "accepted finding"))
    };
    cx.offer(
        Offer::new(Kind::Revise, title, amend).about(&about).asks("What should the implementer change?", waiting > 0),
    );
    cx.gate(gate, message)
}

fn finish(cx: &mut Cx, session: &Session, commit: bool) -> Flow<()> {
    let handoff = handoff(session);
    let mut notice = "The session is closed.".to_owned();
    if commit {
        notice += &format!(" {}", committing::commit(cx, session, &handoff)?);
    }
    if build::has_begun(cx) {
        cx.at(build::SITE, |cx| cx.remove_worktree("close/removed", "Removing the worktree"))?;
    }

    let file = session.file.clone();
    cx.effect_then(
        "close/handoff",
        "Handing over",
        Effect::OnClose { handoff, file: file.clone() },
        move |trouble: Option<String>, _| {
            Commit::default()
                .forget(CLOSE)
                .withdraw_approval()
                .patch(&file, Status::Closed.patch())
                .notice(format!("{notice} {}", trouble.unwrap_or_default()).trim_end())
        },
    )?;
    Err(Halt)
}

fn show_drift(cx: &mut Cx, session: &Session, built: &Built) {
    let listed = plan::listed(&session.plan, BEHAVIORS);
    let behaviors: Vec<String> = listed.iter().map(|span| session.plan.words(span.clone())).collect();
    let heading = |title: &str| {
        let section = session.plan.section(PLAN).map(|selected| selected.child(title).unwrap_or(selected));
        section.map_or(session.heading(NOTES), |section| Place::new(&session.plan_file, section.line()))
    };
    for proof in built.verified.proofs.iter().filter(|proof| proof.verdict != Verdict::Proved) {
        let line = behaviors
            .iter()
            .position(|behavior| *behavior == proof.behavior)
            .map(|at| Place::new(&session.plan_file, listed[at].clone()));
        cx.show(Item::new(
            Code::Drift,
            line.unwrap_or_else(|| heading(BEHAVIORS)),
            format!("Not proved, {}: {}", proof.verdict.describe(), proof.behavior),
        ));
    }
    for file in &built.unplanned {
        let item =
            Item::new(Code::Drift, heading(FILES), format!("{file} was changed, and the plan does not name it."));
        cx.show(Item { entry: Some(Place::new(file, 0..0)), ..item });
    }
    let proved = built.verified.proofs.iter().filter(|proof| proof.verdict != Verdict::Weakened);
    let observations: Vec<Observation> = proved.flat_map(|proof| proof.runs.clone()).collect();
    build::show_progress(cx, session, listed.iter().zip(&behaviors), &observations);
}
