//! One round of black-box evaluation. A criterion passes only with an observation that the daemon has recorded.

use super::contract::{Contract, Criterion};
use super::roles;
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{
    Branching, CheckPhase, CommandRun, Cx, Effect, Existing, Flow, Opened, Permit, Probe, Probed,
    Step, Surface, Transaction,
};
use crate::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub id: String,
    pub pass: bool,
    /// What you did and what happened. For a failure, enough to reproduce it.
    pub observed: String,
    /// The daemon's own record of the last call for this criterion.
    #[serde(default)]
    #[schemars(skip)]
    pub evidence: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Verdicts {
    /// One for each criterion.
    verdicts: Vec<Verdict>,
}

pub struct Round<'r> {
    pub path: String,
    pub number: usize,
    pub commit: String,
    pub contract: &'r Contract,
    pub surface: Surface,
    pub permit: &'r Permit,
    /// The files that builders have changed.
    pub written: &'r [String],
}

fn is_test(file: &str) -> bool {
    let (folders, name) = file.rsplit_once('/').unwrap_or(("", file));
    let endings = [
        "_test.go",
        "_test.py",
        "_spec.rb",
        ".spec.js",
        ".spec.jsx",
        ".spec.ts",
        ".spec.tsx",
    ];
    folders
        .split('/')
        .any(|folder| ["test", "tests", "__tests__", "e2e"].contains(&folder))
        || name.starts_with("test_")
        || name.contains(".test.")
        || endings.iter().any(|ending| name.ends_with(ending))
}

impl Round<'_> {
    /// A verdict for each criterion, in the contract's order.
    pub fn run(&self, cx: &mut Cx) -> Flow<Vec<Verdict>> {
        let (path, worktree_name) = (&self.path, format!("{}-evaluation", cx.name));
        let verdicts = cx.at(&worktree_name, |cx| {
            let open = Branching::Open {
                base: self.commit.clone(),
                existing: Existing::Replace,
            };
            cx.branching::<Opened>(
                &format!("{path}/open"),
                "Making a worktree to evaluate in",
                self.permit,
                open,
            )?;
            cx.set_up(&format!("{path}/setup"), self.permit)?;
            let build = Effect::Command {
                permit: self.permit.clone(),
                command: self.contract.build.clone(),
                moment: CheckPhase::Build,
            };
            let built: Option<CommandRun> = (!self.contract.build.is_empty())
                .then(|| cx.effect(&format!("{path}/build"), "Building the artifact", build))
                .transpose()?;
            let verdicts = match built.filter(|built| built.exit != Some(0)) {
                Some(failed) => self
                    .contract
                    .criteria
                    .iter()
                    .map(|it| Verdict {
                        id: it.id.clone(),
                        pass: false,
                        observed: "The artifact does not build.".to_owned(),
                        evidence: text::clip(&failed.output, 800).into_owned(),
                    })
                    .collect(),
                None => self.evaluate(cx, path)?,
            };
            cx.remove_worktree(&format!("{path}/removed"), "Removing that worktree")
                .map(|()| verdicts)
        })?;
        let title = format!(
            "Round {}: {}",
            self.number,
            if verdicts.iter().all(|verdict: &Verdict| verdict.pass) {
                "PASS"
            } else {
                "ROUND_FAILED"
            }
        );
        let written = Transaction::default().patch(
            &cx.home().file,
            Patch::entry(path, &title, &list(&self.contract.criteria, &verdicts)),
        );
        cx.record(&format!("{path}/written"), "Recording the round", |_| {
            written
        })
        .map(|()| verdicts)
    }

    fn evaluate(&self, cx: &mut Cx, path: &str) -> Flow<Vec<Verdict>> {
        let observations = format!("{path}/observed");
        let ids: Vec<String> = self
            .contract
            .criteria
            .iter()
            .map(|it| it.id.clone())
            .collect();
        let recorded: Vec<Probed> = cx.facts_under(&observations);
        let said: Verdicts = cx.agent(&format!("{path}/evaluator"), || {
            let probe = Probe {
                permit: self.permit.clone(),
                surface: self.surface,
                entry: self.contract.entry.clone(),
                subjects: ids.clone(),
                hidden: self
                    .written
                    .iter()
                    .filter(|file| is_test(file))
                    .cloned()
                    .collect(),
                observations: observations.clone(),
            };
            let criteria = self
                .contract
                .criteria
                .iter()
                .map(Criterion::render)
                .collect::<Vec<_>>()
                .join("\n\n");
            let step = Step::new(
                &roles::EVALUATOR,
                format!("Evaluating the artifact, round {}", self.number),
            )
            .input("surface", self.surface.name())
            .input("criteria", criteria)
            .probe(probe);
            // A step that is resumed has made some of its calls already.
            let (ids, earlier) = (ids.clone(), recorded.clone());
            step.check(move |said: &mut Verdicts, check| {
                if let Some(id) = ids
                    .iter()
                    .find(|id| !said.verdicts.iter().any(|verdict| verdict.id == **id))
                {
                    return Err(format!("{id} has no verdict."));
                }
                let unseen: Vec<&str> = said
                    .verdicts
                    .iter()
                    .map(|verdict| verdict.id.as_str())
                    .filter(|id| {
                        !check
                            .observed
                            .iter()
                            .chain(&earlier)
                            .any(|probed| probed.subject == *id)
                    })
                    .collect();
                if unseen.is_empty() || check.asked_before {
                    Ok(())
                } else {
                    Err(format!(
                        "No call was made for {}. Try each, then submit again.",
                        unseen.join(", ")
                    ))
                }
            })
        })?;
        let verdict = |id: &String| {
            let said = said
                .verdicts
                .iter()
                .find(|verdict| verdict.id == *id)?
                .clone();
            Some(
                match recorded.iter().rfind(|probed| probed.subject == *id) {
                    Some(probed) => Verdict {
                        pass: said.pass && probed.was_running,
                        evidence: format!("{} → {}", probed.action, probed.outcome),
                        ..said
                    },
                    None => Verdict {
                        pass: false,
                        observed: "Nothing was observed of this.".to_owned(),
                        evidence: String::new(),
                        ..said
                    },
                },
            )
        };
        Ok(ids.iter().filter_map(verdict).collect())
    }
}

/// Each criterion with its verdict and evidence.
pub fn list(criteria: &[Criterion], verdicts: &[Verdict]) -> String {
    let line = |(it, verdict): (&Criterion, &Verdict)| {
        let evidence = if verdict.evidence.is_empty() {
            String::new()
        } else {
            format!(
                "\n  - Recorded: {}",
                render::code(&text::headline(&verdict.evidence, 300))
            )
        };
        format!(
            "- {}{evidence}",
            render::inline(&format!(
                "{} {}: {} {}",
                it.id,
                if verdict.pass { "pass" } else { "fail" },
                it.criterion,
                text::headline(&verdict.observed, 300)
            ))
        )
    };
    render::or_none(criteria.iter().zip(verdicts).map(line).collect())
}
