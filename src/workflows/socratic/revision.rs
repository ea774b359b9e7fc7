//! Notes on the options or the plan, sent as one request for changes, and the revision that answers them.

use super::critique::{self, Queued};
use super::review::{self, OPEN_NOTES, Target};
use super::roles::NoteReply;
use super::session::Session;
use crate::doc::patch::Patch;
use crate::doc::{Doc, label, render};
use crate::flow::{Check, Cx, Flow, Reveal, Step, Transaction};
use crate::text::{self, Span, count, diff, quote};
use crate::view::{ActionKind, Input, Offer, Place};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

const NOTE: &str = "> note:";

/// The body of each section that a role has written.
pub type Sections = Vec<(&'static str, String)>;

#[derive(Clone)]
struct Note {
    text: String,
    passage: String,
}

fn request_path(target: Target) -> String {
    format!("{}/revision", target.noun())
}

fn written_path(target: Target) -> String {
    format!("{}/written", target.noun())
}

/// Keeps what a role wrote, so that the user's own edits can be told from it.
pub fn remember(commit: Transaction, target: Target, sections: &[(&str, String)]) -> Transaction {
    commit.fact(
        &written_path(target),
        sections
            .iter()
            .map(|(_, body)| body.as_str())
            .collect::<Vec<_>>()
            .join("\n\n"),
    )
}

fn bodies(session: &Session, target: Target) -> impl Iterator<Item = (&'static str, Span)> {
    target
        .subject()
        .iter()
        .filter_map(|title| Some((*title, session.plan.section(title)?.body())))
}

/// The paragraph, list item or heading that ends last before `end`.
fn passage_above(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text
        .lines()
        .rev()
        .map(str::trim)
        .skip_while(|line| line.is_empty() || line.starts_with('>'))
    {
        if line.is_empty() || line.starts_with('>') || (line.starts_with('#') && !lines.is_empty())
        {
            break;
        }
        let start = label::after_marker(line)
            .or(line.starts_with('#').then(|| line.trim_start_matches('#')));
        lines.push(start.unwrap_or(line));
        if start.is_some() {
            break;
        }
    }
    lines.reverse();
    text::one_line(&lines.join(" "))
}

fn typed_notes(session: &Session, target: Target) -> Vec<Note> {
    let asides = bodies(session, target)
        .flat_map(|(_, body)| review::asides(&session.plan, body, "note"))
        .filter(|aside| !aside.text.is_empty());
    asides
        .map(|aside| Note {
            passage: passage_above(&session.plan.text()[..aside.span.start]),
            text: aside.text,
        })
        .collect()
}

fn without_notes(body: &str) -> String {
    let doc = Doc::new(body.replace("\r\n", "\n"));
    let mut text = doc.text().to_owned();
    for aside in review::asides(&doc, 0..text.len(), "note")
        .into_iter()
        .rev()
    {
        text.replace_range(
            text[..aside.span.start].trim_end().len()..aside.span.end,
            "",
        );
    }
    text.trim().to_owned()
}

/// Offers to write and to send notes. Returns a line for the gate's message if some are waiting.
pub fn offer(
    cx: &mut Cx,
    session: &Session,
    target: Target,
    queued: &[Queued],
    gate: &Place,
) -> String {
    let waiting = typed_notes(session, target).len() + queued.len();
    let (plan, file) = (session.plan.clone(), session.plan_file.clone());
    let spans: Vec<Span> = bodies(session, target).map(|(_, body)| body).collect();
    let (subject, heading) = (spans.clone(), gate.span.clone());
    let add_note = move |input: &Input| {
        let text = plan.text();
        let selected = input
            .at
            .as_ref()
            .filter(|at| {
                at.file == file && subject.iter().any(|body| body.contains(&at.span.start))
            })
            .map(|at| at.span.clone());
        let end = selected.map_or(heading.end, |span| {
            if span.is_empty() {
                span.end
            } else {
                text.floor_char_boundary(span.end - 1)
            }
        });
        let end = text[..plan.index().span(text, plan.index().line(end)).end]
            .trim_end()
            .len();
        let anchor = text[text.floor_char_boundary(end.saturating_sub(160))..end].to_owned();
        let body = format!("{NOTE} {}", render::inline(&input.text));
        let commit = Transaction::default().patch(
            &file,
            Patch::After {
                anchor: anchor.clone(),
                key: body.trim_end().to_owned(),
                body,
            },
        );
        if !input.text.is_empty() {
            return commit;
        }
        Transaction {
            reveal: Some(Reveal::Line {
                file: file.clone(),
                after: anchor,
                marker: NOTE.to_owned(),
            }),
            ..commit
        }
        .notice("Type after `> note:`. Add as many notes as you like, then choose Request changes.")
    };
    let add_note = std::rc::Rc::new(add_note);
    let (path, fallback) = (request_path(target), add_note.clone());
    let send = move |input: &Input| {
        Ok(if waiting == 0 && input.text.is_empty() {
            fallback(input)
        } else {
            Transaction::go().fact(&path, &input.text)
        })
    };
    let title = if waiting == 0 {
        format!("Request changes to the {}", target.noun())
    } else {
        format!("Request changes: send {}", count(waiting, "note"))
    };
    let revisions = session
        .plan
        .sections()
        .filter(review::is_record)
        .count()
        .to_string();
    cx.offer(
        Offer::new(ActionKind::Revise, title, send)
            .about([target.word(), &revisions])
            .asks("What should change?", waiting > 0)
            .lens(gate.clone()),
    );
    let note = Offer::new(
        ActionKind::Note,
        "Add a note on these lines",
        move |input| Ok(add_note(input)),
    )
    .asks("Your note", false);
    cx.offer(spans.into_iter().fold(note, |offer, span| {
        offer.at(Place::new(&session.plan_file, span))
    }));
    if waiting == 0 {
        String::new()
    } else {
        format!(
            "\n{} not sent yet: choose Request changes.",
            count(waiting, "note")
        )
    }
}

/// Halts for a revision if one was requested. `render` gives the new sections, the replies and what else to record.
pub fn if_asked<T: JsonSchema + DeserializeOwned + Serialize + 'static>(
    cx: &mut Cx,
    session: &Session,
    target: Target,
    queued: &[Queued],
    step: impl FnOnce() -> Step<T>,
    check: fn(&mut T, &Check) -> Result<(), String>,
    render: impl Fn(&T) -> (Sections, Vec<NoteReply>, Transaction) + Clone + Send + Sync + 'static,
) -> Flow<()> {
    let path = request_path(target);
    let Some(request) = cx.request::<String>(&path, "request for changes") else {
        return Ok(());
    };
    let mut notes = typed_notes(session, target);
    notes.extend(queued.iter().map(|queued| Note {
        text: queued.text.clone(),
        passage: queued.passage.clone(),
    }));
    notes.extend((!request.is_empty()).then(|| Note {
        text: request,
        passage: String::new(),
    }));
    let old: Sections = bodies(session, target)
        .map(|(title, body)| (title, session.plan.text()[body].to_owned()))
        .collect();
    let before = old
        .iter()
        .map(|(_, body)| without_notes(body))
        .collect::<Vec<_>>()
        .join("\n\n");
    let own_edits: Vec<String> =
        cx.fact::<String>(&written_path(target))
            .map_or(Vec::new(), |written| {
                let lines = diff::added_lines(&written, &before)
                    .into_iter()
                    .map(|line| label::after_marker(line).unwrap_or(line));
                let mut known = quote::Index::default();
                lines
                    .filter(|line| {
                        !line.starts_with('#')
                            && text::key(line).len() > 3
                            && known.find(&written, line).next().is_none()
                    })
                    .map(str::to_owned)
                    .collect()
            });
    let listed = notes.iter().zip(1..).map(|(note, number)| {
        format!(
            "Note {number}: {}{}",
            note.text,
            if note.passage.is_empty() {
                String::new()
            } else {
                format!("\nAbout: {}", note.passage)
            }
        )
    });
    let step = step()
        .input("current_version", before.clone())
        .input("developer_edits", own_edits.join("\n"))
        .input("notes", listed.collect::<Vec<_>>().join("\n\n"));
    let dropped = move |sections: &Sections| -> Vec<String> {
        own_edits
            .iter()
            .filter(|line| !sections.iter().any(|(_, body)| quote::contains(body, line)))
            .cloned()
            .collect()
    };
    let (preview, missed) = (render.clone(), dropped.clone());
    let number = session
        .plan
        .sections()
        .filter(|section| review::is_record(section) && section.key().starts_with("revision"))
        .count()
        + 1;
    let (file, queued, asked) = (session.plan_file.clone(), queued.to_vec(), path.clone());
    let step = step
        .check(move |result, against| {
            check(result, against)?;
            match missed(&preview(result).0) {
                lines if lines.is_empty() || against.asked_before => Ok(()),
                lines => Err(format!("The developer wrote these lines, and they are gone. Keep them word for word, unless a note says otherwise:\n{}", lines.join("\n"))),
            }
        })
        .writes(move |result, now| {
            let (sections, replies, commit) = render(&result);
            let after = sections.iter().map(|(_, body)| body.as_str()).collect::<Vec<_>>().join("\n\n");
            let (record, open) = render_record(&notes, &replies, &dropped(&sections), &before, &after);
            let mut commit = remember(critique::take(commit, &queued), target, &sections).forget(&asked);
            for (title, new) in sections {
                let old = old.iter().find(|(other, _)| *other == title).map(|(_, body)| body.clone()).unwrap_or_default();
                commit = commit.patch(&file, Patch::Rewrite { section: title.to_owned(), old, new });
            }
            commit
                .patch(&file, review::append(&format!("Revision {number}"), target, now, &record))
                .notice(format!("Revised the {}; {} still open. The difference is under Revision {number}.", target.noun(), count(open, "note")))
        });
    cx.start(&format!("{path}/step"), step)
}

/// What became of each note, and the difference. Also returns how many notes stay open.
fn render_record(
    notes: &[Note],
    replies: &[NoteReply],
    dropped: &[String],
    before: &str,
    after: &str,
) -> (String, usize) {
    let difference = diff::hunks(&format!("{before}\n"), &format!("{after}\n"), 1);
    let (mut addressed, mut open) = (Vec::new(), Vec::new());
    for (note, number) in notes.iter().zip(1..) {
        let reply = replies.iter().find(|reply| reply.note == number);
        let words = note.text.split(" (Reply: ").next().unwrap_or("");
        let bullet = review::bullet(
            &format!(
                "{words} (Reply: {})",
                reply.map_or("none was given.", |reply| &reply.reply)
            ),
            &note.passage,
            None,
        );
        // A note cannot have been addressed by a revision that changed nothing.
        if reply.is_some_and(|reply| reply.addressed) && !difference.is_empty() {
            addressed.push(bullet)
        } else {
            open.push(bullet)
        }
    }
    open.extend(dropped.iter().map(|line| {
        review::bullet(
            &format!("Put back the developer's own line, which the revision dropped: {line}"),
            "",
            None,
        )
    }));
    let still_open = open.len();
    let difference = if difference.is_empty() {
        "None.".to_owned()
    } else {
        render::fence("diff", &difference)
    };
    (
        format!(
            "\n### Addressed notes\n{}\n\n### {OPEN_NOTES}\n{}\n\n### Difference\n{difference}",
            render::or_none(addressed),
            render::or_none(open)
        ),
        still_open,
    )
}
