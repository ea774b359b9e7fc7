//! From issues to a pull request: a contract, builders, and rounds of black-box evaluation.

use super::contract::{Contract, Criterion, SECTIONS};
use super::evaluation::{self, Round, Verdict};
use super::negotiation::negotiate;
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::{
    Brief, Checkout, Commands, Commit, Cx, Effect, Filed, Flow, Halt, Issue, Permit, Publication, Remote, Surface, Tier,
};
use crate::text;
use crate::view::{Code, Item, MarkKind, Place};
use crate::workflows::tasks::{Crew, Fate, Task};
use crate::workflows::{named_text, opening, parse_request, request};
use serde::{Deserialize, Serialize};

pub const FOLDER: &str = ".socratic/building";
const ROUNDS: usize = 5;
/// A criterion that fails this many rounds running is built again from nothing.
const PATCHED_ENOUGH: usize = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Request {
    /// Numbers on GitHub, or files.
    issues: Vec<String>,
    no_gate: bool,
    max_rounds: Option<usize>,
    base: Option<String>,
    surface: Option<Surface>,
}

pub fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Commit, String> {
    let request: Request = parse_request(request)?;
    if request.issues.is_empty() || request.max_rounds == Some(0) {
        return Err("Name at least one issue, by number or as a file, and allow at least one round.".to_owned());
    }
    Ok(opening(request, &format!("{FOLDER}/{name}.md"), format!("# Contract: {name}\n"))
        .patch(".gitignore", Patch::Line { line: ".claude/worktree/".to_owned() }))
}

/// The surface that the project's manifests point to, if they point to one.
fn guess_surface(cx: &Cx) -> Option<Surface> {
    let manifests: String = ["package.json", "Cargo.toml", "pyproject.toml", "requirements.txt", "go.mod"]
        .iter()
        .filter_map(|file| Some(cx.doc(file)?.text().to_lowercase()))
        .collect();
    let has = |words: &[&str]| words.iter().any(|word| manifests.contains(word));
    match () {
        () if has(&["\"electron\"", "tauri"]) => Some(Surface::Native),
        () if has(&["\"react\"", "\"vue\"", "\"svelte\"", "\"next\""]) || cx.doc("index.html").is_some() => {
            Some(Surface::Web)
        }
        () if has(&["express", "fastify", "fastapi", "flask", "django", "axum", "actix", "gin-gonic"]) => {
            Some(Surface::Service)
        }
        () if has(&["\"bin\"", "[project.scripts]", "[[bin]]"]) || cx.doc("src/main.rs").is_some() => {
            Some(Surface::Cli)
        }
        () => (!manifests.is_empty()).then_some(Surface::Library),
    }
}

fn ask_surface(cx: &mut Cx) -> Flow<Surface> {
    for (surface, number) in
        [Surface::Cli, Surface::Library, Surface::Service, Surface::Web, Surface::Native].into_iter().zip(1..)
    {
        let title = format!("Approve option {number}: evaluate it as a {} artifact", surface.name());
        cx.offer(
            crate::view::Offer::fixed(crate::view::Kind::Approve, title, Commit::go().fact("surface", surface))
                .subject(number),
        );
    }
    cx.gate(cx.home(), "Nothing here says how the project is used. Choose what the evaluator will drive: 1 cli, 2 library, 3 service, 4 web or 5 native.")
}

/// What is settled before anything is spent.
struct Setting {
    checkout: Checkout,
    remote: Option<Remote>,
    surface: Surface,
    issues: Vec<Issue>,
}

impl Setting {
    fn check(cx: &mut Cx, request: &Request) -> Flow<Self> {
        let checkout: Checkout =
            cx.effect("checkout", "Checking the repository", Effect::Checkout { base: request.base.clone() })?;
        let remote: Option<Remote> = cx.effect("remote", "Checking the access to GitHub", Effect::Remote)?;
        if let Some(remote) = remote.as_ref().filter(|remote| !remote.can_push) {
            cx.offer(crate::view::Offer::fixed(crate::view::Kind::Retry, "Retry", Commit::go().forget("remote")));
            return cx.stop(Code::Failed, cx.home(), format!("Your token cannot push to `origin`. Fork {} and make the fork `origin`, or get write access, then retry.", remote.repository));
        }
        let surface = cx.pin("surface", "Finding the surface", |cx| {
            request.surface.or(guess_surface(cx)).map_or_else(|| ask_surface(cx), Ok)
        })?;
        cx.effect::<bool>("drivable", "Checking that the artifact could be driven", Effect::Surface(surface))?;
        let numbers: Vec<u64> =
            request.issues.iter().filter_map(|issue| issue.trim_start_matches('#').parse().ok()).collect();
        let mut issues: Vec<Issue> = if numbers.is_empty() {
            Vec::new()
        } else {
            cx.effect("issues", "Reading the issues", Effect::Issues(numbers))?
        };
        let local = |cx: &mut Cx, file: &String| {
            let doc = Doc::new(named_text(cx, file)?);
            Ok(Issue {
                number: None,
                label: file.rsplit('/').next().unwrap_or(file).trim_end_matches(".md").to_owned(),
                title: doc.sections().next().map_or(file.as_str(), |title| title.title()).to_owned(),
                body: doc.text()[doc.sections().next().map_or(0, |title| title.line().end)..].to_owned(),
            })
        };
        issues.extend(cx.pin("files", "Reading the issues", |cx| {
            request
                .issues
                .iter()
                .filter(|issue| issue.trim_start_matches('#').parse::<u64>().is_err())
                .map(|file| local(cx, file))
                .collect::<Flow<Vec<_>>>()
        })?);
        Ok(Self { checkout, remote, surface, issues })
    }

    /// Issue text is somebody else's: what a reader would not see of it, no model sees.
    fn issues(&self) -> String {
        let text = |issue: &Issue| {
            format!("[{}] {}\n{}", issue.label, issue.title, Doc::new(&issue.body).prose(0..issue.body.len()))
        };
        text::visible(&self.issues.iter().map(text).collect::<Vec<_>>().join("\n\n")).into_owned()
    }

    fn base(&self) -> &str {
        self.remote
            .as_ref()
            .filter(|_| !self.checkout.is_on_a_remote)
            .map_or(&self.checkout.branch, |remote| &remote.default_branch)
    }

    fn approve(&self, cx: &mut Cx, doc: &Doc, with_contract: bool) -> Flow<Permit> {
        let commands = cx.commands(&cx.home().file, doc.section(Commands::SECTION))?;
        let outcome = match &self.remote {
            Some(remote) => format!(
                "If every criterion passes, socratic/{} is pushed to origin, and a pull request into {} of {} is opened under your name.{}",
                cx.name,
                self.base(),
                remote.repository,
                match self.checkout.unpushed {
                    0 => String::new(),
                    commits => format!(
                        " It also publishes {} of yours that no remote has yet.",
                        text::count(commits, "commit")
                    ),
                }
            ),
            None => format!("The result is the branch socratic/{}.", cx.name),
        };
        let mut brief =
            Brief::new(cx.project, commands.clone()).with("Issues", self.issues()).with("Outcome", outcome.clone());
        if with_contract {
            brief = SECTIONS.into_iter().fold(brief, |brief, title| brief.with(title, doc.section_prose(title)));
        }
        let ask = if with_contract {
            "Read and edit the contract, then confirm it to have it built."
        } else {
            "Confirm to have these issues built, with no stop at the contract."
        };
        let message = format!("{ask} {outcome}\n{}", commands.lines().join("\n"));
        cx.approve(brief, cx.home(), &[("", "Confirm, and build it")], |_| Commit::default(), |_| Ok(message))
    }
}

/// The contract as the user has left it, with each EXISTS looked up and each new store acknowledged.
fn read(cx: &mut Cx, doc: &Doc) -> Flow<Contract> {
    let file = cx.home().file;
    let contract =
        Contract::parse(doc).or_else(|(span, fault)| cx.stop(Code::Format, Place::new(&file, span), fault))?;
    let negotiated: Vec<(String, String)> = cx.fact("grounded").unwrap_or_default();
    for ground in &contract.grounding {
        let place = Place::new(&file, ground.span.clone());
        if let Some(fault) = (!negotiated.contains(&(ground.name.clone(), ground.evidence.clone())))
            .then(|| ground.fault(&|file| Some(cx.doc(file)?.text().to_owned())))
            .flatten()
        {
            return cx.stop(Code::Format, place, fault);
        }
        if ground.is_new_store() {
            let question = format!(
                "The contract adds a new persistent store, `{}`: {} Proceed if that is right, or edit the contract.",
                ground.name, ground.evidence
            );
            cx.acknowledge(&format!("store/{}", text::digest([&ground.name])), place, &question)?;
        }
    }
    Ok(contract)
}

fn workstreams(contract: &Contract, file: &str) -> Vec<Task> {
    let assigned = |it: &&Criterion| contract.workstreams.iter().any(|stream| stream.criteria.contains(&it.id));
    let listed = contract.workstreams.iter().map(|stream| {
        (
            stream.title.as_str(),
            stream.after_previous,
            contract.criteria.iter().filter(|it| stream.criteria.contains(&it.id)).collect::<Vec<_>>(),
        )
    });
    let rest = ("Meet the remaining criteria", true, contract.criteria.iter().filter(|it| !assigned(it)).collect());
    let task = |(at, (title, waits, criteria)): (usize, (&str, bool, Vec<&Criterion>))| {
        let text = format!(
            "{title}\n\nMeet these criteria:\n\n{}",
            criteria.iter().map(|it| it.render()).collect::<Vec<_>>().join("\n\n")
        );
        Task {
            tier: Tier::Standard,
            depends_on: (0..if waits { at } else { 0 }).collect(),
            place: Place::new(file, criteria[0].span.clone()),
            ..Task::new(&format!("w{}", at + 1), title, &text)
        }
    };
    listed.chain([rest]).filter(|(.., criteria)| !criteria.is_empty()).enumerate().map(task).collect()
}

fn build(cx: &mut Cx, crew: &Crew, tasks: &[Task]) -> Flow<()> {
    let fates = crew.run(cx, tasks)?;
    match tasks.iter().zip(&fates).find(|(_, fate)| matches!(fate, Fate::Parked(_))) {
        Some((task, fate)) => cx.stop(
            Code::Failed,
            task.place.clone(),
            format!("Task {}. {} Retry it when you have looked at its worktree.", task.id, fate.describe()),
        ),
        None => Ok(()),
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
    Task {
        tier: Tier::Standard,
        place,
        ..Task::new(&format!("fix{round}"), &format!("Fix what round {round} of the evaluation found"), &text)
    }
}

fn show(cx: &mut Cx, contract: &Contract, verdicts: &[Verdict]) {
    for (it, verdict) in
        verdicts.iter().filter_map(|verdict| Some((contract.criteria.iter().find(|it| it.id == verdict.id)?, verdict)))
    {
        let place = Place::new(&cx.home().file, it.span.clone());
        cx.mark(place.clone(), MarkKind::Hint(if verdict.pass { "✓ pass" } else { "✗ fail" }.to_owned()));
        cx.view.items.extend((!verdict.pass).then(|| {
            Item::new(
                Code::Finding,
                place,
                format!("{} fails. {}\n{}", it.id, verdict.observed, text::headline(&verdict.evidence, 400)),
            )
        }));
    }
}

pub fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let doc = cx.main(&file)?;
    let Some(request) = request::<Request>(cx) else { return Ok(()) };
    if cx.has("result") {
        cx.status("built");
        cx.view.reading = doc.section("Result").map(|section| Place::new(&file, section.span())).into_iter().collect();
        return Ok(());
    }
    cx.status("negotiating");
    let setting = Setting::check(cx, &request)?;
    let opening = [
        ("Issues", render::fence("text", &setting.issues())),
        (Commands::SECTION, cx.project.usual_commands().render()),
    ];
    let fill = |sections: Vec<(&str, String)>| {
        sections
            .into_iter()
            .fold(Commit::default(), |commit, (title, body)| commit.patch(&file, Patch::fill(title, body)))
    };
    let opening = fill(opening.into());
    cx.record("opening", "Writing the issues down", |_| opening)?;
    let early = request.no_gate.then(|| setting.approve(cx, &doc, false)).transpose()?;
    if !cx.has("contract") {
        let (contract, disputes) = negotiate(
            cx,
            &setting.issues(),
            &setting.issues.iter().map(|issue| issue.label.clone()).collect::<Vec<_>>(),
            setting.surface,
        )?;
        let grounded: Vec<_> = contract
            .grounding
            .iter()
            .filter(|ground| ground.status == super::contract::Existence::Exists)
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
    let contract = read(cx, &doc)?;
    let permit = early.map_or_else(|| setting.approve(cx, &doc, true), Ok)?;
    cx.status("building");
    cx.view.reading.clear();
    let background = text::visible(
        &[0, 2, 5].map(|at| format!("## {}\n{}", SECTIONS[at], doc.section_prose(SECTIONS[at]))).join("\n\n"),
    )
    .into_owned();
    let mut crew = Crew::new(
        cx,
        "task",
        &permit,
        &setting.checkout.commit,
        format!("The contract for a {} artifact.\n\n{background}", setting.surface.name()),
    );
    crew.forbidden = contract.criteria.iter().map(|it| it.id.clone()).collect();
    build(cx, &crew, &workstreams(&contract, &file))?;
    cx.status("evaluating");
    let mut history: Vec<Vec<Verdict>> = Vec::new();
    let passed = loop {
        let number = history.len() + 1;
        let next = history.last().map_or(Ok(()), |_| {
            cx.bounded(
                "rounds",
                history.len(),
                request.max_rounds.unwrap_or(ROUNDS),
                "rounds of evaluation, with criteria still failing and no pull request",
            )?;
            build(cx, &crew, &[fixer(history.len(), &contract, &history, cx.home())])
        });
        let commit =
            next.and_then(|()| cx.pin(&format!("round/{number}/commit"), "Starting the round", |cx| Ok(crew.tip(cx))));
        let verdicts = commit.and_then(|commit| {
            Round { number, commit, contract: &contract, surface: setting.surface, permit: &permit }.run(cx)
        });
        let verdicts =
            verdicts.inspect_err(|_| history.last().into_iter().for_each(|verdicts| show(cx, &contract, verdicts)))?;
        if verdicts.len() == contract.criteria.len() && verdicts.iter().all(|verdict| verdict.pass) {
            break verdicts;
        }
        history.push(verdicts);
    };
    let result = publish(cx, &setting, &crew, &permit, &evaluation::list(&contract.criteria, &passed))?;
    cx.record("result", "Writing the result", move |_| {
        Commit::default().patch(&file, Patch::fill("Result", &result)).notice(result)
    })
    .and(Err(Halt))
}

fn publish(cx: &mut Cx, setting: &Setting, crew: &Crew, permit: &Permit, evidence: &str) -> Flow<String> {
    let (branch, commit) = (crew.branch(), crew.tip(cx));
    let Some(remote) = setting.remote.as_ref().filter(|_| commit != setting.checkout.commit) else {
        return Ok(if commit == setting.checkout.commit {
            "Every criterion passes, and nothing had to change.".to_owned()
        } else {
            format!("Every criterion passes. The work is on the branch {branch}.")
        });
    };
    let closes: String =
        setting.issues.iter().filter_map(|issue| Some(format!("Closes #{}\n", issue.number?))).collect();
    let title =
        text::headline(&setting.issues.iter().map(|issue| issue.title.as_str()).collect::<Vec<_>>().join("; "), 120);
    let body =
        format!("{closes}\n## Criteria and evidence\n{}", render::without_mentions(&text::clip(evidence, 55_000)));
    let publication = Publication::PullRequest { title, body, branch, commit, base: setting.base().to_owned() };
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
