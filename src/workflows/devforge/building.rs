//! From issues to a pull request: a contract, builders, and rounds of black-box evaluation.

use super::build_context::BuildContext;
use super::contract::{Contract, Criterion, Existence, Ground, SECTIONS};
use super::evaluation::{self, Round, Verdict};
use super::negotiation::negotiate;
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::{
    Branching, Commands, Cx, Effect, Filed, Flow, Halt, Permit, Publication, Surface, Tier,
    Transaction,
};
use crate::proof::citation;
use crate::text;
use crate::view::{Diagnostic, DiagnosticCode, MarkKind, Place};
use crate::workflows::tasks::{Task, TaskOutcome, TaskRunner};
use crate::workflows::{opening, parse_request, request};
use serde::{Deserialize, Serialize};

pub const FOLDER: &str = ".socratic/building";
const ROUNDS: usize = 5;
/// A criterion that fails this many rounds running is built again from nothing.
const PATCHED_ENOUGH: usize = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// Numbers on GitHub, or files.
    pub issues: Vec<String>,
    no_gate: bool,
    max_rounds: Option<usize>,
    pub base: Option<String>,
    pub surface: Option<Surface>,
}

pub fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Transaction, String> {
    let request: Request = parse_request(request)?;
    if request.issues.is_empty() || request.max_rounds == Some(0) {
        return Err(
            "Name at least one issue, by number or as a file, and allow at least one round."
                .to_owned(),
        );
    }
    Ok(opening(
        request,
        &format!("{FOLDER}/{name}.md"),
        format!("# Contract: {name}\n"),
    ))
}

/// The contract as the user has left it, with each EXISTS looked up and each new store acknowledged.
fn read(cx: &mut Cx, doc: &Doc, commit: &str) -> Flow<Contract> {
    let file = cx.home().file;
    let contract = Contract::parse(doc)
        .or_else(|(span, fault)| cx.stop(DiagnosticCode::Format, Place::new(&file, span), fault))?;
    let negotiated: Vec<(String, String)> = cx.fact("grounded").unwrap_or_default();
    for ground in &contract.grounding {
        let place = Place::new(&file, ground.span.clone());
        if let Some(fault) = (!negotiated.contains(&(ground.name.clone(), ground.evidence.clone())))
            .then(|| ground.fault(&|file| Some(cx.doc(file)?.text().to_owned())))
            .flatten()
        {
            return cx.stop(DiagnosticCode::Format, place, fault);
        }
        if ground.is_new_store() {
            let question = format!(
                "The contract adds a new persistent store, `{}`: {} Proceed if that is right, or edit the contract.",
                ground.name, ground.evidence
            );
            cx.acknowledge(
                &format!("store/{}", text::digest([&ground.name])),
                place,
                &question,
            )?;
        }
    }
    // Roles read the work tree, and builders get the commit.
    let existing = || {
        contract
            .grounding
            .iter()
            .filter(|ground| ground.status == Existence::Exists)
    };
    let cited = |ground: &Ground| {
        Some((
            citation::citations(&ground.evidence)
                .first()?
                .path
                .to_owned(),
            ground.name.clone(),
        ))
    };
    let names: Vec<(String, String)> = existing().filter_map(cited).collect();
    let path = format!(
        "committed/{}",
        text::digest(names.iter().flat_map(|(file, name)| [file, name]))
    );
    let missing: Vec<(String, String)> = if names.is_empty() {
        names
    } else {
        cx.effect(
            &path,
            "Looking the grounding up in the commit",
            Effect::Missing {
                commit: commit.to_owned(),
                names,
            },
        )?
    };
    if let Some(ground) =
        existing().find(|ground| cited(ground).is_some_and(|pair| missing.contains(&pair)))
    {
        let fault = format!(
            "`{}` is in your work tree, but not in the commit that builders start from. Call it NEW, or commit it and start again.",
            ground.name
        );
        return cx.stop(
            DiagnosticCode::Format,
            Place::new(&file, ground.span.clone()),
            fault,
        );
    }
    Ok(contract)
}

fn behavior(criterion: &Criterion) -> String {
    text::visible(&text::one_line(&criterion.criterion)).into_owned()
}

fn workstreams(contract: &Contract, file: &str) -> Vec<Task> {
    let assigned = |it: &&Criterion| {
        contract
            .workstreams
            .iter()
            .any(|stream| stream.criteria.contains(&it.id))
    };
    let listed = contract.workstreams.iter().map(|stream| {
        (
            stream.title.as_str(),
            stream.after_previous,
            contract
                .criteria
                .iter()
                .filter(|it| stream.criteria.contains(&it.id))
                .collect::<Vec<_>>(),
        )
    });
    let rest = (
        "Meet the remaining criteria",
        true,
        contract
            .criteria
            .iter()
            .filter(|it| !assigned(it))
            .collect(),
    );
    let task = |(at, (title, waits, criteria)): (usize, (&str, bool, Vec<&Criterion>))| {
        let text = format!(
            "{title}\n\nMeet these criteria:\n\n{}",
            criteria
                .iter()
                .map(|it| it.render())
                .collect::<Vec<_>>()
                .join("\n\n")
        );
        Task {
            tier: Tier::Standard,
            behaviors: criteria.iter().map(|it| behavior(it)).collect(),
            depends_on: (0..if waits { at } else { 0 }).collect(),
            place: Place::new(file, criteria[0].span.clone()),
            ..Task::new(
                &format!("w{}-{}", at + 1, &text::digest([&text])[..4]),
                title,
                &text,
            )
        }
    };
    listed
        .chain([rest])
        .filter(|(.., criteria)| !criteria.is_empty())
        .enumerate()
        .map(task)
        .collect()
}

/// Returns the files that were changed.
fn build(cx: &mut Cx, runner: &TaskRunner, tasks: &[Task]) -> Flow<Vec<String>> {
    let task_outcomes = runner.run(cx, tasks)?;
    match tasks
        .iter()
        .zip(&task_outcomes)
        .find(|(_, task_outcome)| matches!(task_outcome, TaskOutcome::Parked(_)))
    {
        Some((task, task_outcome)) => cx.stop(
            DiagnosticCode::Failed,
            task.place.clone(),
            format!(
                "Task {}. {} Look at the diff, then retry it.",
                task.id,
                task_outcome.describe()
            ),
        ),
        None => Ok(task_outcomes
            .into_iter()
            .flat_map(|task_outcome| {
                if let TaskOutcome::Merged(merged) = task_outcome {
                    merged.files
                } else {
                    Vec::new()
                }
            })
            .collect()),
    }
}

/// A fresh fixer sees the critique and the contract, and nothing of how the code came about.
fn fixer(round: usize, contract: &Contract, history: &[Vec<Verdict>], place: Place) -> Task {
    let failures = contract.criteria.iter().enumerate().filter_map(|(at, it)| {
        let verdict = history.last()?.get(at).filter(|verdict| !verdict.pass)?;
        let running = history.iter().rev().take_while(|verdicts| verdicts.get(at).is_some_and(|verdict| !verdict.pass)).count();
        let advice = if running >= PATCHED_ENOUGH { "\nPatching has not helped in three rounds. Throw away the code for this criterion, and build it again from nothing." } else { "" };
        Some(format!("{}\nThe evaluator saw: {}\nRecorded: {}{advice}", it.render(), verdict.observed, verdict.evidence))
    });
    let text = format!(
        "These criteria fail when the artifact is driven from outside.\n\n{}",
        failures.collect::<Vec<_>>().join("\n\n")
    );
    let has_failed = |at: usize| {
        history
            .last()
            .and_then(|verdicts| verdicts.get(at))
            .is_some_and(|verdict| !verdict.pass)
    };
    Task {
        tier: Tier::Standard,
        behaviors: contract
            .criteria
            .iter()
            .enumerate()
            .filter(|(at, _)| has_failed(*at))
            .map(|(_, it)| behavior(it))
            .collect(),
        place,
        ..Task::new(
            &format!("fix{round}-{}", contract.version()),
            &format!("Fix what round {round} of the evaluation found"),
            &text,
        )
    }
}

fn show(cx: &mut Cx, contract: &Contract, verdicts: &[Verdict]) {
    for (it, verdict) in verdicts.iter().filter_map(|verdict| {
        Some((
            contract.criteria.iter().find(|it| it.id == verdict.id)?,
            verdict,
        ))
    }) {
        let place = Place::new(&cx.home().file, it.span.clone());
        cx.mark(
            place.clone(),
            MarkKind::Hint(if verdict.pass { "✓ pass" } else { "✗ fail" }.to_owned()),
        );
        cx.view.diagnostics.extend((!verdict.pass).then(|| {
            Diagnostic::new(
                DiagnosticCode::Finding,
                place,
                format!(
                    "{} fails. {}\n{}",
                    it.id,
                    verdict.observed,
                    text::headline(&verdict.evidence, 400)
                ),
            )
        }));
    }
}

pub fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let doc = cx.main(&file)?;
    let Some(request) = request::<Request>(cx) else {
        return Ok(());
    };
    if cx.has("result") {
        cx.status("built");
        cx.view.reading = doc
            .section("Result")
            .map(|section| Place::new(&file, section.span()))
            .into_iter()
            .collect();
        return Ok(());
    }
    cx.status("negotiating");
    cx.has_work_so_far(cx.has_any_under("task"));
    let context = BuildContext::check(cx, &request)?;
    let opening = [
        ("Issues", render::fence("text", &context.issues())),
        (
            Commands::SECTION,
            cx.usual_commands()?
                .with_files(&context.checkout.included)
                .render(),
        ),
    ];
    let fill = |sections: Vec<(&str, String)>| {
        sections
            .into_iter()
            .fold(Transaction::default(), |commit, (title, body)| {
                commit.patch(&file, Patch::fill(title, body))
            })
    };
    let opening = fill(opening.into());
    cx.record("opening", "Writing the issues down", |_| opening)?;
    let early = request
        .no_gate
        .then(|| context.approve(cx, &doc, false))
        .transpose()?;
    if !cx.has("contract") {
        let (contract, disputes) = negotiate(
            cx,
            &context.issues(),
            &context
                .issues
                .iter()
                .map(|issue| issue.label.clone())
                .collect::<Vec<_>>(),
            context.surface,
        )?;
        let grounded: Vec<_> = contract
            .grounding
            .iter()
            .filter(|ground| ground.status == Existence::Exists)
            .map(|ground| (&ground.name, &ground.evidence))
            .collect();
        let written = fill(contract.sections(&disputes)).fact("grounded", grounded);
        cx.record("contract", "Writing the contract", |_| written)?;
    }
    cx.status("contract-pending");
    cx.view.reading = SECTIONS
        .iter()
        .filter_map(|title| doc.section(title))
        .map(|section| Place::new(&file, section.span()))
        .collect();
    let contract = read(cx, &doc, &context.checkout.commit)?;
    let permit = early.map_or_else(|| context.approve(cx, &doc, true), Ok)?;
    if !cx.has_any_under("task") {
        super::entry::try_first(cx, &contract)?;
    }
    cx.status("building");
    cx.view.reading.clear();
    let background = text::visible(
        &[0, 2, 5]
            .map(|at| format!("## {}\n{}", SECTIONS[at], doc.section_prose(SECTIONS[at])))
            .join("\n\n"),
    )
    .into_owned();
    let mut runner = TaskRunner::new(
        cx,
        "task",
        &permit,
        &context.checkout.commit,
        format!(
            "The contract for a {} artifact.\n\n{background}",
            context.surface.name()
        ),
    );
    runner.forbidden = contract.criteria.iter().map(|it| it.id.clone()).collect();
    let mut written = build(cx, &runner, &workstreams(&contract, &file))?;
    cx.status("evaluating");
    let mut history: Vec<Vec<Verdict>> = Vec::new();
    let (commit, passed) = loop {
        let number = history.len() + 1;
        let path = format!("round/{}/{number}", contract.version());
        let next = history.last().map_or(Ok(()), |_| {
            cx.bounded(
                &format!("rounds/{}", contract.version()),
                history.len(),
                request.max_rounds.unwrap_or(ROUNDS),
                "rounds of evaluation, with criteria still failing and no pull request",
            )?;
            build(
                cx,
                &runner,
                &[fixer(history.len(), &contract, &history, cx.home())],
            )
            .map(|files| written.extend(files))
        });
        let evaluated = next.and_then(|()| {
            let commit: String = cx.pin(&format!("{path}/commit"), "Starting the round", |cx| {
                Ok(runner.tip(cx))
            })?;
            let round = Round {
                path,
                number,
                commit,
                contract: &contract,
                surface: context.surface,
                permit: &permit,
                written: &written,
            };
            round.run(cx).map(|verdicts| (round.commit, verdicts))
        });
        let (commit, verdicts) = evaluated.inspect_err(|_| {
            history
                .last()
                .into_iter()
                .for_each(|verdicts| show(cx, &contract, verdicts))
        })?;
        if verdicts.len() == contract.criteria.len() && verdicts.iter().all(|verdict| verdict.pass)
        {
            break (commit, verdicts);
        }
        history.push(verdicts);
    };
    let result = publish(
        cx,
        &context,
        (runner.branch(), commit),
        &permit,
        &evaluation::list(&contract.criteria, &passed),
    )?;
    cx.record("result", "Writing the result", move |_| {
        Transaction::default()
            .patch(&file, Patch::fill("Result", &result))
            .notice(result)
    })
    .and(Err(Halt))
}

fn publish(
    cx: &mut Cx,
    context: &BuildContext,
    (branch, commit): (String, String),
    permit: &Permit,
    evidence: &str,
) -> Flow<String> {
    let Some(remote) = context
        .remote
        .as_ref()
        .filter(|_| commit != context.checkout.commit)
    else {
        return Ok(if commit == context.checkout.commit {
            "Every criterion passes, and nothing had to change.".to_owned()
        } else {
            format!("Every criterion passes. The work is on the branch {branch}.")
        });
    };
    let closes: String = context
        .issues
        .iter()
        .filter_map(|issue| issue.number.map(|_| format!("Closes {}\n", issue.label)))
        .collect();
    let title = text::headline(
        &context
            .issues
            .iter()
            .map(|issue| issue.title.as_str())
            .collect::<Vec<_>>()
            .join("; "),
        120,
    );
    let body = format!(
        "{closes}\n## Criteria and evidence\n{}",
        render::without_mentions(&text::clip(evidence, 55_000))
    );

    let check = Branching::CheckPush {
        branch: branch.clone(),
        commit: commit.clone(),
    };
    let worktree_name = format!("{}-push", cx.name);
    if !cx.has("pull-request") {
        cx.at(&worktree_name, |cx| {
            cx.branching::<bool>(
                &format!("pre-push/{commit}"),
                "Running the pre-push hook",
                permit,
                check,
            )
        })?;
    }
    let publication = Publication::PullRequest {
        title,
        body,
        branch,
        commit,
        base: context.base.clone(),
    };
    let opened: Filed = cx.effect(
        "pull-request",
        "Pushing, and opening the pull request",
        Effect::Publish(permit.clone(), remote.repository.clone(), publication),
    )?;
    Ok(format!(
        "Every criterion passes. The pull request is {}. Once it is merged, `socratic building` takes the epic's next phase.",
        opened.url
    ))
}
