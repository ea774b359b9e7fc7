//! The two reviews of a task: against its text first, and only then for quality. Each loops until it is clean.

use super::roles::{self, Remark, Review};
use super::work::TaskAttempt;
use crate::doc::{Doc, render};
use crate::flow::{Check, Cx, Effect, Flow, Forbidden, ImplementerReport, Role, WorktreeDiff};
use crate::proof::quotation::Grounds;
use crate::view::finding::{Finding, Source};

const STAGES: [(&Role, &str, &[&str]); 2] = [
    (
        &roles::SPEC_REVIEWER,
        "spec review",
        &["Missing", "Extra", "Misunderstood"],
    ),
    (
        &roles::QUALITY_REVIEWER,
        "quality review",
        &[
            "Security",
            "Architecture",
            "Clarity",
            "File Organization",
            "Testing",
        ],
    ),
];

#[derive(Default)]
pub(super) struct Reviews {
    /// How many of the stages have passed.
    passed: usize,
    /// What the current reviewer has objected to, and the tree that it saw.
    open: Option<(Vec<Remark>, String)>,
    remarks: Vec<Remark>,
}

fn check(
    review: &mut Review,
    stage: usize,
    grounds: &Grounds,
    check: &Check,
) -> Result<(), String> {
    let mut missing = Vec::new();
    for remark in &mut review.findings {
        // Against the task there is no "close enough".
        if stage == 0 {
            "Blocking".clone_into(&mut remark.severity);
        }
        missing.extend(grounds.verify(&mut remark.at, check).err());
        let source = remark.at.path.as_deref().and_then(check.read).map(Doc::new);
        remark.line = source.and_then(|doc| {
            Some(
                doc.index()
                    .line(doc.find_quote(&remark.at.quote, |_| true)?.start)
                    + 1,
            )
        });
    }
    Grounds::object(missing, check)
}

impl Reviews {
    /// Returns what the implementer has to fix, if anything.
    pub fn run(
        &mut self,
        cx: &mut Cx,
        work: &TaskAttempt,
        path: &str,
        seen: &WorktreeDiff,
        report: &ImplementerReport,
        doubts: &[String],
    ) -> Flow<Option<String>> {
        while let Some((role, name, categories)) = STAGES.get(self.passed) {
            let (stage, path) = (self.passed, format!("{path}/{}", name.replace(' ', "-")));
            let diff = match &self.open {
                Some((_, tree)) => {
                    let look = Effect::Look {
                        since: Some(tree.clone()),
                        forbidden: Forbidden::default(),
                    };
                    cx.effect::<WorktreeDiff>(&format!("{path}/fix"), "Taking the diff", look)?
                        .diff
                }
                None => seen.diff.clone(),
            };
            let review: Review = cx.agent(&path, || {
                let grounds = Grounds {
                    documents: vec![work.task.text.clone()],
                    diff: seen.diff.clone(),
                };
                let open = self
                    .open
                    .as_ref()
                    .map(|(points, _)| render::bullets(points.iter().map(Remark::describe)));
                work.step_of(role, name)
                    .choice("findings.category", categories)
                    .input("open_points", open.unwrap_or_default())
                    .input(
                        if self.open.is_some() {
                            "diff_of_the_fix"
                        } else {
                            "diff"
                        },
                        if diff.is_empty() {
                            "The diff is empty."
                        } else {
                            &diff
                        },
                    )
                    .input(
                        "implementer_claims",
                        std::iter::once(&report.built)
                            .chain(&report.concerns)
                            .cloned()
                            .collect::<Vec<_>>()
                            .join("\n"),
                    )
                    .input("daemon_saw", doubts.join("\n"))
                    .check(move |review, against| check(review, stage, &grounds, against))
            })?;
            let (blocking, rest): (Vec<Remark>, Vec<Remark>) =
                review.findings.into_iter().partition(Remark::blocks);
            self.remarks.extend(rest);
            if !blocking.is_empty() {
                let points = format!(
                    "The {name} does not accept your work. Fix these, and nothing else:\n{}",
                    render::bullets(blocking.iter().map(Remark::describe))
                );
                self.open = Some((blocking, seen.tree.clone()));
                return Ok(Some(points));
            }
            (self.passed, self.open) = (self.passed + 1, None);
        }
        Ok(None)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.remarks.iter().map(Remark::describe)
    }

    /// Shows each open point on the task's line, and on its words in the worktree.
    pub fn show(&self, cx: &mut Cx, work: &TaskAttempt) {
        for (remark, number) in self.open.iter().flat_map(|(points, _)| points).zip(1..) {
            let file = remark
                .at
                .path
                .as_ref()
                .map(|path| cx.in_worktree(&work.runner.worktree_name(work.task), path));
            let sources: Vec<Source> = file
                .and_then(|file| cx.source(&file))
                .map(|(source, _)| source)
                .into_iter()
                .collect();
            let finding = |quotes| Finding {
                number,
                message: format!("Task {}: {}", work.task.id, remark.describe()),
                entry: work.task.place.clone(),
                quotes,
                evidence: remark.at.evidence,
                heading: work.task.place.clone(),
                minor: false,
            };
            let quotes = [remark.at.quote.clone()];
            let on_words = finding(&quotes)
                .items(&sources)
                .into_iter()
                .filter(|item| item.place != work.task.place);
            cx.view
                .diagnostics
                .extend(finding(&[]).items(&[]).into_iter().chain(on_words));
        }
    }
}
