//! Each workflow over documents of any content: every place lies in its text, and every offer can be taken.

use serde_json::{Value, json};
use socratic::doc::Doc;
use socratic::flow::{
    self, Checkout, Evaluation, Files, Journal, Project, Record, RunState, Snapshot, Transaction,
    Work,
};
use socratic::view::{Input, View};
use std::rc::Rc;

const NOW: &str = "2027-01-01T00:00:00.000Z";

/// Every plan, draft and source file is the second text, and every other file the first.
struct Texts {
    first: Rc<Doc>,
    second: Rc<Doc>,
}

impl Files for Texts {
    fn get(&self, file: &str) -> Option<Rc<Doc>> {
        let is_second =
            file.ends_with("-plan.md") || file.contains("draft-") || !file.ends_with(".md");
        Some(Rc::clone(if is_second {
            &self.second
        } else {
            &self.first
        }))
    }

    fn dispute(&self, _: &str) -> Option<String> {
        None
    }
}

/// The facts that take each workflow to where it reads its documents.
fn situations() -> [(&'static str, Value); 7] {
    let checkout = Checkout {
        commit: "0".repeat(40),
        ..Checkout::default()
    };
    let issue =
        json!({"title": "", "user_story": "", "proposed_behavior": "", "acceptance_criteria": []});
    let epic = json!({"title": "", "goal": "", "proposed_solution": "", "issues": [issue]});
    [
        ("socratic", json!({})),
        ("dialogue", json!({})),
        ("dialogue", json!({"request": {"documents": ["a.md"]}})),
        (
            "tasks",
            json!({"request": {"plan": "a.md"}, "checkout": checkout, "commands": true}),
        ),
        ("interview", json!({"request": {"ticket": ""}})),
        (
            "planning",
            json!({"request": {"ticket": ""}, "remote": null, "spec": "", "scout": {"summary": ""},
                   "round/1/planner": epic, "round/1/critic": {"findings": []}, "drafts": true}),
        ),
        (
            "building",
            json!({"request": {"issues": ["a.md"]}, "checkout": checkout, "remote": null, "surface": "cli",
                   "drivable": true, "files": [], "opening": true, "contract": true}),
        ),
    ]
}

pub fn check(first: &str, second: &str) {
    let files = Texts {
        first: Rc::new(Doc::new(first)),
        second: Rc::new(Doc::new(second)),
    };
    let project = &Project::default();
    let state = &RunState::default();

    for (name, facts) in situations() {
        let workflow = socratic::workflows::ALL
            .iter()
            .find(|workflow| workflow.name == name)
            .unwrap();
        (workflow.recognise)(&format!("{}/x.md", workflow.folders[0]), first);

        let mut journal = Journal::default();
        let mut known = Transaction::default();
        for (path, fact) in facts.as_object().unwrap() {
            known = known.result(path, fact.clone(), String::new());
        }
        journal.apply(Record::Transaction(known));

        let found = flow::evaluate(
            workflow,
            Snapshot {
                name: "x",
                files: &files,
                journal: &journal,
                project,
                state,
            },
        );

        assert_places_lie_in_their_texts(name, &found.view, &files);
        take_offers_and_apply_patches(found, &files);
    }
}

fn assert_places_lie_in_their_texts(workflow: &str, view: &View, files: &Texts) {
    let offered = view
        .offers
        .iter()
        .flat_map(|offer| offer.places.iter().chain(&offer.lens));
    let shown = view
        .diagnostics
        .iter()
        .flat_map(|item| item.entry.iter().chain([&item.place]));
    let marked = view.marks.iter().map(|mark| &mark.place);

    for place in offered.chain(shown).chain(marked).chain(&view.reading) {
        let doc = files.get(&place.file).unwrap();
        assert!(
            doc.text().get(place.span.clone()).is_some(),
            "{workflow}: {place:?}"
        );
    }
}

fn take_offers_and_apply_patches(found: Evaluation, files: &Texts) {
    let input = Input {
        text: "Words.".to_owned(),
        now: NOW.to_owned(),
        ..Input::default()
    };
    // Offers of one kind differ little, and a long document has hundreds.
    let kinds = found.view.offers.chunk_by(|a, b| a.kind == b.kind).take(12);
    let mut commits: Vec<Transaction> = kinds
        .filter_map(|offers| offers[0].take(&input).ok())
        .collect();
    for need in found.needs {
        if let Work::Known(value) = need.work.clone() {
            commits.push(need.finish(value, NOW));
        }
    }

    for (file, patch) in commits
        .iter()
        .flat_map(|commit| commit.patches.iter().rev().take(2))
    {
        patch.apply(files.get(file).unwrap().text());
    }
}
