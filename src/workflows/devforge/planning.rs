//! From a spec to issues: a planner and a critic, then drafts to edit, and filing on approval.

use super::drafts::{Draft, Epic};
use super::{roles, technical_terms};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{
    Brief, Commands, Cx, Effect, Filed, Flow, Halt, Permit, Publication, Remote, Step, Transaction,
};
use crate::text::{self, count};
use crate::view::{ActionKind, DiagnosticCode, Offer, Place};
use crate::workflows::{named_text, opening, parse_request, request};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FOLDER: &str = ".socratic/planning";
const ROUNDS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Request {
    ticket: String,
    #[serde(default)]
    spec: Option<String>,
    /// Tells this run's issues from any other's.
    #[serde(default)]
    started: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Survey {
    /// What the product does today in this area, as its users would put it.
    summary: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Objection {
    #[schemars(extend("enum" = ["BLOCKER", "MAJOR", "MINOR"]))]
    severity: String,
    /// Which draft, what is wrong, and what would mend it.
    claim: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Critique {
    findings: Vec<Objection>,
}

pub fn begin(name: &str, request: &serde_json::Value, now: &str) -> Result<Transaction, String> {
    let request = Request {
        started: now.to_owned(),
        ..parse_request(request)?
    };
    let source = request
        .spec
        .as_ref()
        .map_or_else(|| render::block(&request.ticket), |spec| render::code(spec));
    if source.is_empty() {
        return Err("Name a spec, or describe the feature.".to_owned());
    }
    Ok(opening(
        request,
        &format!("{FOLDER}/{name}.md"),
        format!("# Planning: {name}\n\n## Source\n{source}\n"),
    ))
}

fn as_text(epic: &Epic) -> String {
    epic.drafts(&[])
        .into_iter()
        .map(|(number, draft)| format!("[Draft {number}]\n{draft}"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Each side sees the other's artifact, and none of its reasoning. Returns the plan and what stays disputed.
fn argue(cx: &mut Cx, spec: &str) -> Flow<(Epic, Vec<String>)> {
    let survey: Survey = cx.agent("scout", || {
        Step::new(&roles::SCOUT, "Looking at the repository").input("spec", spec)
    })?;
    let (mut previous, mut objections) = (String::new(), Vec::new());
    let mut round = 1;
    loop {
        let epic: Epic = cx.agent(&format!("round/{round}/planner"), || {
            let step = Step::new(
                &roles::PLANNER,
                format!("Drafting the issues, round {round}"),
            )
            .input("spec", spec)
            .input("product_today", &survey.summary);
            step.input("previous_drafts", &previous)
                .input("critique", objections.join("\n"))
                .check(|epic: &mut Epic, check| {
                    epic.check()
                        .and_then(|()| technical_terms::object(&as_text(epic), check))
                })
        })?;
        previous = as_text(&epic);
        let critique: Critique = cx.agent(&format!("round/{round}/critic"), || {
            Step::new(
                &roles::CRITIC,
                format!("Attacking the drafts, round {round}"),
            )
            .input("spec", spec)
            .input("product_today", &survey.summary)
            .input("drafts", &previous)
        })?;
        objections = critique
            .findings
            .iter()
            .map(|found| format!("{}: {}", found.severity, found.claim))
            .collect();
        let serious: Vec<String> = objections
            .iter()
            .filter(|objection| !objection.starts_with("MINOR"))
            .cloned()
            .collect();
        if serious.is_empty() || round == ROUNDS {
            return Ok((epic, serious));
        }
        round += 1;
    }
}

/// The drafts as they stand now. One that the user has deleted is left out.
fn read(cx: &mut Cx, files: &[(usize, String)]) -> Flow<Vec<Draft>> {
    let mut drafts: Vec<Draft> = Vec::new();
    for (number, file) in files {
        let Some(doc) = cx.own(file) else { continue };
        let first = Place::new(file, doc.index().span(doc.text(), 0));
        let Some(draft) = Draft::parse(*number, &doc) else {
            return cx.stop(
                DiagnosticCode::Format,
                first,
                "A draft starts with its title, after `# `.",
            );
        };
        if let Some(other) = draft
            .depends_on
            .iter()
            .find(|other| **other == 0 || !drafts.iter().any(|earlier| earlier.number == **other))
        {
            return cx.stop(
                DiagnosticCode::Format,
                first,
                format!("This depends on draft {other}, which is not one of the issues before it."),
            );
        }
        technical_terms::show(cx, file, &doc, "It is removed before filing.");
        cx.view.reading.push(Place::new(file, 0..doc.text().len()));
        drafts.push(draft);
    }
    Ok(drafts)
}

fn file_all(
    cx: &mut Cx,
    permit: &Permit,
    remote: &Remote,
    drafts: &[Draft],
    started: &str,
) -> Flow<BTreeMap<usize, Filed>> {
    let mut filed: BTreeMap<usize, Filed> = BTreeMap::new();
    let publish =
        |publication| Effect::Publish(permit.clone(), remote.repository.clone(), publication);
    for draft in drafts {
        let body = filed.iter().fold(
            permit
                .brief()
                .part(&format!("Draft {}: {}", draft.number, draft.title))
                .to_owned(),
            |body, (number, issue)| {
                body.replace(&format!("Draft {number}"), &format!("#{}", issue.number))
            },
        );
        let issue = Publication::Issue {
            title: draft.title.clone(),
            body,
            marker: text::digest([cx.name, started, &draft.number.to_string()]),
            since: started.to_owned(),
        };
        let issue: Filed = cx.effect(
            &format!("filed/{}", draft.number),
            &format!("Filing “{}”", text::headline(&draft.title, 50)),
            publish(issue),
        )?;
        if let Some(epic) = filed.get(&0) {
            cx.effect::<bool>(
                &format!("linked/{}", draft.number),
                "Linking it to the epic",
                publish(Publication::SubIssue {
                    parent: epic.number,
                    child: issue.id,
                }),
            )?;
        }
        for blocker in draft.depends_on.iter().filter_map(|other| filed.get(other)) {
            cx.effect::<bool>(
                &format!("blocked/{}/{}", draft.number, blocker.number),
                "Linking what blocks it",
                publish(Publication::BlockedBy {
                    issue: issue.number,
                    blocker: blocker.id,
                }),
            )?;
        }
        filed.insert(draft.number, issue);
    }
    Ok(filed)
}

pub fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let doc = cx.main(&file)?;
    let Some(request) = request::<Request>(cx) else {
        return Ok(());
    };
    if let Some((status, issues)) = cx.fact::<(String, Vec<String>)>("ended") {
        cx.status(&status);
        cx.view.reading = doc
            .section("Next step")
            .map(|section| Place::new(&file, section.span()))
            .into_iter()
            .collect();
        let next = Transaction::spawning(
            serde_json::json!({"workflow": "building", "ticket": format!("build {}", cx.name), "issues": issues}),
        );
        cx.offer(Offer::fixed(
            ActionKind::Start,
            "Build the first phase of these issues",
            next,
        ));
        return Ok(());
    }
    cx.status("planning");
    let remote: Option<Remote> =
        cx.effect("remote", "Checking the access to GitHub", Effect::Remote)?;
    let spec: String = cx.pin("spec", "Reading the spec", |cx| {
        request
            .spec
            .as_ref()
            .map_or(Ok(request.ticket.clone()), |spec| named_text(cx, spec))
    })?;
    let (epic, contested) = argue(cx, &spec)?;
    let texts = epic.drafts(&contested);
    let name = |number: usize| {
        format!(
            "{FOLDER}/{}/{}.md",
            cx.name,
            if number == 0 {
                "epic".to_owned()
            } else {
                format!("draft-{number}")
            }
        )
    };
    let files: Vec<(usize, String)> = texts
        .iter()
        .map(|(number, _)| (*number, name(*number)))
        .collect();
    let written = files
        .iter()
        .zip(texts)
        .fold(Transaction::default(), |commit, ((_, file), (_, text))| {
            commit.patch(file, Patch::Create { text })
        });
    let written = written.patch(
        &file,
        Patch::fill(
            "Drafts",
            render::bullets(files.iter().map(|(_, file)| render::code(file))),
        ),
    );
    cx.record("drafts", "Writing the drafts", |_| written)?;
    let drafts = read(cx, &files)?;
    let (status, listed, issues): (&str, String, Vec<String>) = match &remote {
        None => {
            let first = drafts
                .iter()
                .filter(|draft| draft.number > 0 && draft.depends_on.is_empty());
            (
                "drafted",
                "There is no GitHub remote, so the issues stay as the files above.".to_owned(),
                first
                    .filter_map(|draft| {
                        Some(
                            files
                                .iter()
                                .find(|(number, _)| *number == draft.number)?
                                .1
                                .clone(),
                        )
                    })
                    .collect(),
            )
        }
        Some(remote) => {
            cx.status("filing-pending");
            let brief = Brief::new(cx.project, Commands::default())
                .with("Filed in", remote.repository.clone());
            let brief = drafts.iter().fold(brief, |brief, draft| {
                brief.with(
                    &format!("Draft {}: {}", draft.number, draft.title),
                    draft.body.clone(),
                )
            });
            let message = format!(
                "Read and edit the drafts in {FOLDER}/{}/. Confirming files {} in {} under your name.",
                cx.name,
                count(drafts.len(), "issue"),
                remote.repository
            );
            let permit = cx.approve(
                brief,
                cx.home(),
                &[("", "Confirm, and file the issues")],
                |_| Transaction::default(),
                |_| Ok(message),
            )?;
            let filed = file_all(cx, &permit, remote, &drafts, &request.started)?;
            let listed = render::bullets(drafts.iter().filter_map(|draft| {
                Some(format!(
                    "#{} {}: {}",
                    filed.get(&draft.number)?.number,
                    draft.title,
                    filed.get(&draft.number)?.url
                ))
            }));
            // An epic stands for its first phase.
            let first = drafts.iter().filter(|draft| {
                if filed.contains_key(&0) {
                    draft.number == 0
                } else {
                    draft.depends_on.is_empty()
                }
            });
            (
                "filed",
                listed,
                first
                    .filter_map(|draft| Some(filed.get(&draft.number)?.url.clone()))
                    .collect(),
            )
        }
    };
    let next = format!(
        "{listed}\n\nWhen you have read and settled them: {}",
        render::code(&format!("socratic building {}", issues.join(" ")))
    );
    cx.record("next", "Ending the planning", move |_| {
        Transaction::default()
            .fact("ended", (status, issues))
            .patch(&file, Patch::fill("Next step", next))
    })
    .and(Err(Halt))
}
