//! The commands that start the other four workflows.

use super::arguments::{Building, Dialectic, Naming};
use super::daemon_client::DaemonClient;
use super::interaction::carry_on;
use super::{start, terminal};
use crate::flow::IssueRef;
use crate::store::Scope;
use crate::workflows::dialectic::{Mode, Request};
use crate::workflows::tasks::dialects;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

fn launch(
    daemon: &mut DaemonClient,
    workflow: &str,
    subject: &str,
    naming: Naming,
    more: Value,
) -> Result<bool> {
    let done = start::begin(daemon, workflow, subject, naming.name, more)?;
    carry_on(daemon, &done.root, &done.run, naming.detach, None)
}

/// A path that the user has typed, as runs name it.
fn inside(scope: &Scope, path: &Path) -> Result<String> {
    let resolved = scope
        .resolve(&std::path::absolute(path)?.to_string_lossy())
        .map_err(anyhow::Error::msg)?;
    Ok(scope.relative(&resolved))
}

fn existing(scope: &Scope, path: &Path) -> Result<String> {
    ensure!(path.is_file(), "There is no file {}.", path.display());
    inside(scope, path)
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub fn review(
    daemon: &mut DaemonClient,
    documents: &[PathBuf],
    diff: Option<String>,
    naming: Naming,
) -> Result<bool> {
    let subject = format!(
        "review {}",
        documents
            .first()
            .map_or("diff".to_owned(), |first| stem(first))
    );
    let documents = documents
        .iter()
        .map(|path| existing(&daemon.scope, path))
        .collect::<Result<Vec<_>>>()?;
    launch(
        daemon,
        "dialogue",
        &subject,
        naming,
        json!({"documents": documents, "diff": diff}),
    )
}

pub fn design(
    daemon: &mut DaemonClient,
    topic: &str,
    out: Option<PathBuf>,
    naming: Naming,
) -> Result<bool> {
    ensure!(
        out.as_ref().is_none_or(|out| !out.exists()),
        "That file exists, and a design never overwrites one. Review it instead, or name another."
    );
    let out = out.map(|out| inside(&daemon.scope, &out)).transpose()?;
    launch(daemon, "dialogue", topic, naming, json!({"out": out}))
}

/// An alias brings its mode, and `red-team` its auditor.
pub fn dialectic(
    daemon: &mut DaemonClient,
    flags: Dialectic,
    usual: Mode,
    audits: bool,
) -> Result<bool> {
    let named = [
        (flags.ideate, Mode::Ideate),
        (flags.tradeoff, Mode::Tradeoff),
        (flags.premortem, Mode::Premortem),
    ]
    .into_iter()
    .find(|(set, _)| *set)
    .map(|(_, mode)| mode);
    let mode = flags
        .mode
        .map(|mode| serde_json::from_value(json!(mode)))
        .transpose()?
        .or(named)
        .unwrap_or(usual);
    let files = flags
        .focus
        .iter()
        .map(Path::new)
        .filter(|word| word.is_file())
        .chain(flags.file.iter().map(PathBuf::as_path));
    let unnamed = flags.file.iter().map(|file| stem(file)).chain(
        flags
            .diff
            .iter()
            .map(|base| format!("The changes since {base}")),
    );
    let unnamed: Vec<String> = unnamed
        .chain((!flags.option.is_empty()).then(|| flags.option.join(" vs ")))
        .collect();
    let request = Request {
        ticket: if flags.focus.is_empty() {
            unnamed.join(", ")
        } else {
            flags.focus.join(" ")
        },
        mode,
        agents: flags.agents,
        lens: flags.lens.unwrap_or_default(),
        test_first: flags.test_first,
        audit: (flags.audit || audits) && !flags.no_audit,
        files: files
            .map(|path| existing(&daemon.scope, path))
            .collect::<Result<_>>()?,
        diff: flags.diff,
        options: flags.option,
        ..Request::default()
    };
    let mut more = json!(request);
    more.as_object_mut().map(|fields| fields.remove("ticket"));
    launch(daemon, "dialectic", &request.ticket, flags.naming, more)
}

pub fn run(daemon: &mut DaemonClient, plan: &Path, naming: Naming) -> Result<bool> {
    let file = existing(&daemon.scope, plan)?;
    // Many plans are called tasks.md, and their folder says what they are about.
    let folder = plan
        .parent()
        .filter(|_| ["tasks", "plan"].contains(&stem(plan).as_str()))
        .map(stem)
        .unwrap_or_default();
    launch(
        daemon,
        "tasks",
        &format!("{folder} {} run", stem(plan)),
        naming,
        json!({"plan": file}),
    )
}

/// Lists a plan's tasks, with no daemon and no model.
pub fn dry_run(path: PathBuf, json: bool) -> Result<bool> {
    let source = crate::doc::Doc::new(terminal::input(None, Some(path.clone()))?)
        .text()
        .to_owned();
    let (plan, lines) = (
        dialects::parse(&source),
        crate::text::position::Lines::new(&source),
    );
    let needs = |task: &dialects::Listed| {
        task.depends_on
            .iter()
            .map(|other| plan.tasks[*other].id.clone())
            .collect::<Vec<_>>()
    };
    if json {
        let describe = |task: &dialects::Listed| json!({"id": task.id, "title": task.title, "line": lines.line(task.line.start) + 1, "done": task.done, "depends_on": needs(task)});
        terminal::raw(&format!(
            "{:#}\n",
            json!({"tasks": plan.tasks.iter().map(describe).collect::<Vec<_>>()})
        ));
    }
    for task in plan.tasks.iter().filter(|_| !json) {
        let after = if task.depends_on.is_empty() {
            String::new()
        } else {
            format!(" (after {})", needs(task).join(", "))
        };
        terminal::say(&format!(
            "[{}] {} {}{after}",
            if task.done { 'x' } else { ' ' },
            task.id,
            crate::text::headline(&task.title, 80)
        ));
    }
    plan.faults.iter().for_each(|(span, fault)| {
        terminal::warn(&format!(
            "{}:{}: {fault}",
            path.display(),
            lines.line(span.start) + 1
        ))
    });
    if plan.tasks.is_empty() && plan.faults.is_empty() {
        terminal::warn(
            "This plan is in no known dialect, so a planner role would split it into tasks.",
        );
    }
    Ok(plan.faults.is_empty())
}

/// The file that an argument names, if it is meant as one.
fn as_file(argument: &str) -> Result<Option<&Path>> {
    let path = Path::new(argument);
    ensure!(
        path.is_file() || argument.contains(' ') || !argument.ends_with(".md"),
        "There is no file {argument}."
    );
    Ok(Some(path).filter(|path| path.is_file()))
}

pub fn interview(daemon: &mut DaemonClient, idea: String, naming: Naming) -> Result<bool> {
    let file = as_file(&idea)?.map(Path::to_owned);
    launch(
        daemon,
        "interview",
        &terminal::input(Some(idea), file)?,
        naming,
        json!({}),
    )
}

pub fn planning(daemon: &mut DaemonClient, source: &str, naming: Naming) -> Result<bool> {
    match as_file(source)? {
        Some(spec) => launch(
            daemon,
            "planning",
            &format!("{} issues", stem(spec)),
            naming,
            json!({"spec": existing(&daemon.scope, spec)?}),
        ),
        None => launch(daemon, "planning", source, naming, json!({})),
    }
}

pub fn building(daemon: &mut DaemonClient, flags: Building) -> Result<bool> {
    let issue = |issue: &String| {
        if IssueRef::parse(issue).is_some() {
            Ok(issue.clone())
        } else {
            existing(&daemon.scope, Path::new(issue))
        }
    };
    let issues = flags.issues.iter().map(issue).collect::<Result<Vec<_>>>()?;
    let first = issues.first().context("Name an issue.")?;
    let subject = match IssueRef::parse(first) {
        Some(issue) => format!("build issue{}", issue.number),
        None => format!("build issue{}", stem(Path::new(first))),
    };
    let more = json!({"issues": issues, "no_gate": flags.no_gate, "max_rounds": flags.max_rounds, "base": flags.base, "surface": flags.surface});
    launch(daemon, "building", &subject, flags.naming, more)
}
