//! What no chunk's critic could see: the checks across chunks, and the aggregated gate.

use super::chunks;
use super::debate::{self, Debate, Point};
use super::roles::{self, Aggregation};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{Cx, Flow, Step, Transaction};
use crate::proof::quotation::Grounds;
use crate::text::quote;
use crate::view::finding;

pub struct Aggregated {
    pub file: String,
    pub text: String,
    pub points: Vec<Point>,
    /// The chunks that need another review. The gate has passed if there are none.
    pub again: Vec<String>,
}

fn positions(debates: &[Debate], agreed: bool) -> String {
    let line = |debate: &Debate, point: &Point| {
        format!(
            "{}: {} {}",
            debate.unit.id,
            point.problem,
            point
                .agreed
                .as_ref()
                .map_or(String::new(), |fix| format!("Agreed: {fix}"))
        )
    };
    render::bullets(debates.iter().flat_map(|debate| {
        debate
            .points
            .iter()
            .filter(|point| point.agreed.is_some() == agreed)
            .map(move |point| line(debate, point))
    }))
}

pub fn run(cx: &mut Cx, attempt: &str, debates: &[Debate]) -> Flow<Aggregated> {
    let (path, file) = (
        format!("{attempt}/aggregator"),
        chunks::file(cx.name, "aggregated-findings"),
    );
    let aggregation: Aggregation = cx.agent(&path, || {
        let parts: Vec<(String, String)> = debates
            .iter()
            .flat_map(|debate| debate.unit.parts.clone())
            .collect();
        Step::new(&roles::AGGREGATOR, "Checking across the chunks")
            .input(
                "chunks",
                debates
                    .iter()
                    .map(|debate| format!("[{}]\n{}", debate.unit.id, debate.unit.labelled()))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            )
            .input("agreed_changes", positions(debates, true))
            .input("open_findings", positions(debates, false))
            .check(move |aggregation: &mut Aggregation, check| {
                let passages = aggregation
                    .issues
                    .iter_mut()
                    .flat_map(|issue| &mut issue.passages);
                Grounds::object(
                    passages
                        .filter_map(|passage| debate::verify(passage, &parts, check).err())
                        .collect(),
                    check,
                )
            })
    })?;
    let unsettled = || {
        aggregation
            .issues
            .iter()
            .filter(|issue| issue.resolution.is_empty())
    };
    let quotes = |debate: &Debate, words: &str| {
        debate
            .unit
            .parts
            .iter()
            .any(|(_, text)| quote::contains(text, words))
    };
    let mut again: Vec<&Debate> = debates
        .iter()
        .filter(|debate| {
            !debate.approved
                || unsettled()
                    .flat_map(|issue| &issue.passages)
                    .any(|passage| quotes(debate, &passage.quote))
        })
        .collect();
    if again.is_empty() && unsettled().count() > 0 {
        again = debates.iter().collect();
    }
    let again: Vec<String> = again
        .into_iter()
        .map(|debate| debate.unit.id.clone())
        .collect();
    let rows: String = debates
        .iter()
        .map(|debate| {
            format!(
                "\n| {} | {}/5 | {} |",
                debate.unit.id,
                debate.score,
                if debate.approved {
                    "APPROVED"
                } else {
                    "OPEN HOLDS"
                }
            )
        })
        .collect();
    let issues = aggregation.issues.iter().map(|issue| {
        let quoted: Vec<String> = issue
            .passages
            .iter()
            .map(|passage| finding::quoted(&passage.quote))
            .collect();
        format!(
            "{} {} Resolution: {}",
            issue.problem,
            quoted.join(" and "),
            if issue.resolution.is_empty() {
                "none yet."
            } else {
                &issue.resolution
            }
        )
    });
    let gate = if again.is_empty() {
        "APPROVED".to_owned()
    } else {
        format!(
            "NEEDS_WORK\n\nChunks requiring re-review: {}",
            again.join(", ")
        )
    };
    let text = format!(
        "| Chunk | Score | Status |\n|---|---|---|{rows}\n\n## Open Findings\n{}\n\n## Cross-Chunk Issues\n{}\n\n## Aggregated Gate\n{gate}",
        positions(debates, false),
        render::bullets(issues)
    );
    let written = Transaction::default()
        .patch(
            &file,
            Patch::Create {
                text: format!("# Aggregated Findings: {}\n", cx.name),
            },
        )
        .patch(&file, Patch::entry(&path, "Per-Chunk Status", &text));
    cx.record(
        &format!("{path}/written"),
        "Writing the aggregated findings",
        |_| written,
    )?;
    cx.own(&file);
    let point = |(issue, number): (roles::CrossIssue, usize)| Point {
        id: format!("{path}/{number}"),
        label: "Across chunks".to_owned(),
        problem: issue.problem,
        agreed: Some(issue.resolution.clone()).filter(|resolution| !resolution.is_empty()),
        fix: if issue.resolution.is_empty() {
            "decide between them.".to_owned()
        } else {
            issue.resolution
        },
        passages: issue.passages,
        entry: (file.clone(), path.clone()),
        overruled: false,
        minor: false,
        across_chunks: true,
    };
    Ok(Aggregated {
        points: aggregation.issues.into_iter().zip(1..).map(point).collect(),
        text: format!("{text}\n\n## Agreed changes\n{}", positions(debates, true)),
        file,
        again,
    })
}
