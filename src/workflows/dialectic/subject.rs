//! Reads what a round argues about.

use super::keys::DialecticRound;
use super::request::DialecticRequest;
use super::results::SubjectTexts;
use crate::flow::effect::TakeDiff;
use crate::flow::{Cx, Flow};
use crate::text;
use crate::workflows::named_text;
use std::collections::BTreeSet;

/// How many words of the focus are tried as the names of files.
const MOST_WORDS_TRIED: usize = 50;
const LONGEST_MEMORY: usize = 32_000;

/// The subject as it stood when the round began. Later edits do not change it.
pub fn read(cx: &mut Cx, request: &DialecticRequest, round: DialecticRound) -> Flow<SubjectTexts> {
    let diff = match &request.diff {
        Some(base) => {
            let take_diff = TakeDiff {
                base: Some(base.clone()),
            };
            cx.effect(&round.diff(), "Taking the diff", take_diff)?
        }
        None => String::new(),
    };

    cx.pin(&round.subject(), "Reading the subject", |cx| {
        Ok(SubjectTexts {
            texts: texts(cx, request)?,
            diff,
            memory: project_memory(cx),
        })
    })
}

fn texts(cx: &mut Cx, request: &DialecticRequest) -> Flow<Vec<(String, String)>> {
    let mut texts = Vec::new();
    for file in whole_files(cx, request) {
        texts.push((file.to_owned(), named_text(cx, file)?));
    }

    if let Some(selection) = &request.selection {
        texts.push(selection.clone());
    }
    if let Some((file, title)) = &request.passage
        && let Some(doc) = cx.doc(file)
    {
        texts.push((file.clone(), doc.section_prose(title)));
    }
    Ok(texts)
}

/// The files that were given or that the focus mentions, apart from the one with the selection.
fn whole_files<'r>(cx: &Cx, request: &'r DialecticRequest) -> BTreeSet<&'r str> {
    let mut files: BTreeSet<&str> = request.files.iter().map(String::as_str).collect();

    for word in request.ticket.split_whitespace().take(MOST_WORDS_TRIED) {
        let word = word.trim_matches(['`', ',', '"']);
        let has_extension = word.contains('.') && !word.ends_with('.');
        if has_extension && cx.doc(word).is_some() {
            files.insert(word);
        }
    }

    if let Some(selected) = request.selected_file() {
        files.remove(selected.as_str());
    }
    files
}

fn project_memory(cx: &Cx) -> String {
    match cx.doc("MEMORY.md") {
        Some(doc) => text::clip(doc.text(), LONGEST_MEMORY).into_owned(),
        None => String::new(),
    }
}
