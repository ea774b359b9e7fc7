//! What building settles before anything is spent, and the approval that rests on it.

use super::building::Request;
use super::contract::SECTIONS;
use crate::doc::Doc;
use crate::flow::{
    Brief, Checkout, Commands, Cx, Effect, Flow, Issue, IssueRef, Permit, Remote, Surface,
    Transaction,
};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Offer};
use crate::workflows::named_text;

/// The surface that the project's manifests point to, if they point to one.
fn guess_surface(cx: &Cx) -> Option<Surface> {
    let manifests: String = [
        "package.json",
        "Cargo.toml",
        "pyproject.toml",
        "requirements.txt",
        "go.mod",
    ]
    .iter()
    .filter_map(|file| Some(cx.doc(file)?.text().to_lowercase() + "\n"))
    .collect();
    let is_whole = |(at, word): (usize, &str)| {
        !manifests[..at].ends_with(char::is_alphabetic)
            && !manifests[at + word.len()..].starts_with(char::is_alphabetic)
    };
    let has = |words: &[&str]| {
        words
            .iter()
            .any(|word| manifests.match_indices(word).any(is_whole))
    };
    match () {
        () if has(&["\"electron\"", "tauri"]) => Some(Surface::Native),
        () if has(&["\"react\"", "\"vue\"", "\"svelte\"", "\"next\""])
            || cx.doc("index.html").is_some() =>
        {
            Some(Surface::Web)
        }
        () if has(&[
            "express",
            "fastify",
            "fastapi",
            "flask",
            "django",
            "axum",
            "actix",
            "gin-gonic",
        ]) =>
        {
            Some(Surface::Service)
        }
        () if has(&["\"bin\"", "[project.scripts]", "[[bin]]"])
            || cx.doc("src/main.rs").is_some() =>
        {
            Some(Surface::Cli)
        }
        () => (!manifests.is_empty()).then_some(Surface::Library),
    }
}

fn ask_surface(cx: &mut Cx) -> Flow<Surface> {
    for (surface, number) in [
        Surface::Cli,
        Surface::Library,
        Surface::Service,
        Surface::Web,
        Surface::Native,
    ]
    .into_iter()
    .zip(1..)
    {
        let title = format!(
            "Approve option {number}: evaluate it as a {} artifact",
            surface.name()
        );
        cx.offer(
            Offer::fixed(
                ActionKind::Approve,
                title,
                Transaction::go().fact("surface", surface),
            )
            .subject(number),
        );
    }
    cx.gate(cx.home(), "Nothing here says how the project is used. Choose what the evaluator will drive: 1 cli, 2 library, 3 service, 4 web or 5 native.")
}

pub struct BuildContext {
    pub checkout: Checkout,
    pub remote: Option<Remote>,
    pub surface: Surface,
    pub issues: Vec<Issue>,
    /// The branch that a pull request goes into.
    pub base: String,
}

impl BuildContext {
    pub fn check(cx: &mut Cx, request: &Request) -> Flow<Self> {
        let checkout: Checkout = cx.effect(
            "checkout",
            "Checking the repository",
            Effect::Checkout {
                base: request.base.clone(),
            },
        )?;
        let remote: Option<Remote> =
            cx.effect("remote", "Checking the access to GitHub", Effect::Remote)?;
        if let Some(remote) = remote.as_ref().filter(|remote| !remote.can_push) {
            cx.offer(Offer::fixed(
                ActionKind::Retry,
                "Retry",
                Transaction::go().forget("remote"),
            ));
            return cx.stop(DiagnosticCode::Failed, cx.home(), format!("Your token cannot push to `origin`. Fork {} and make the fork `origin`, or get write access, then retry.", remote.repository));
        }
        let on_github: Vec<IssueRef> = request
            .issues
            .iter()
            .filter_map(|issue| IssueRef::parse(issue))
            .collect();
        let mut issues: Vec<Issue> = if on_github.is_empty() {
            Vec::new()
        } else {
            cx.effect("issues", "Reading the issues", Effect::Issues(on_github))?
        };
        let local = |cx: &mut Cx, file: &String| {
            let doc = Doc::new(named_text(cx, file)?);
            Ok(Issue {
                number: None,
                label: file
                    .rsplit('/')
                    .next()
                    .unwrap_or(file)
                    .trim_end_matches(".md")
                    .to_owned(),
                title: doc
                    .sections()
                    .next()
                    .map_or(file.as_str(), |title| title.title())
                    .to_owned(),
                body: doc.text()[doc.sections().next().map_or(0, |title| title.line().end)..]
                    .to_owned(),
            })
        };
        issues.extend(cx.pin("files", "Reading the issues", |cx| {
            request
                .issues
                .iter()
                .filter(|issue| IssueRef::parse(issue).is_none())
                .map(|file| local(cx, file))
                .collect::<Flow<Vec<_>>>()
        })?);
        let surface = cx.pin("surface", "Finding the surface", |cx| {
            request
                .surface
                .or(guess_surface(cx))
                .map_or_else(|| ask_surface(cx), Ok)
        })?;
        cx.effect::<bool>(
            "drivable",
            "Checking that the artifact could be driven",
            Effect::Surface(surface),
        )?;
        let lacks_branch = |remote: &&Remote| {
            request.base.is_none() && !(remote.is_tracked && checkout.is_on_a_remote)
        };
        let base = remote
            .as_ref()
            .filter(lacks_branch)
            .map_or(&checkout.branch, |remote| &remote.default_branch)
            .clone();
        Ok(Self {
            checkout,
            remote,
            surface,
            issues,
            base,
        })
    }

    /// Issue text is somebody else's: what a reader would not see of it, no model sees.
    pub fn issues(&self) -> String {
        let text = |issue: &Issue| {
            format!(
                "[{}] {}\n{}",
                issue.label,
                issue.title,
                Doc::new(&issue.body).prose(0..issue.body.len())
            )
        };
        text::visible(
            &self
                .issues
                .iter()
                .map(text)
                .collect::<Vec<_>>()
                .join("\n\n"),
        )
        .into_owned()
    }

    pub fn approve(&self, cx: &mut Cx, doc: &Doc, with_contract: bool) -> Flow<Permit> {
        let commands = cx.commands(&cx.home().file, doc.section(Commands::SECTION))?;
        let outcome = match &self.remote {
            Some(remote) => format!(
                "If every criterion passes, socratic/{} is pushed to origin, and a pull request into {} of {} is opened under your name.{}",
                cx.name,
                self.base,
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
        let mut brief = Brief::new(cx.project, commands.clone())
            .with("Issues", self.issues())
            .with("Outcome", outcome.clone());
        if with_contract {
            brief = SECTIONS.into_iter().fold(brief, |brief, title| {
                brief.with(title, doc.section_prose(title))
            });
        }
        let ask = if with_contract {
            "Read and edit the contract, then confirm it to have it built."
        } else {
            "Confirm to have these issues built, with no stop at the contract."
        };
        let message = format!(
            "{ask} Each workstream takes 3 agents or more, and each round of evaluation up to 4. {outcome}\nThe work starts from commit {}, without any change since.\n{}",
            &self.checkout.commit[..10],
            commands.lines().join("\n")
        );
        cx.approve(
            brief,
            cx.home(),
            &[("", "Confirm, and build it")],
            |_| Transaction::default(),
            |_| Ok(message),
        )
    }
}
