//! Approval: the only code that can make a [`Permit`].

use super::{Cx, Flow, Project, Reveal, Transaction};
use crate::doc::{Doc, label, render};
use crate::text::{self, diff};
use crate::view::{ActionKind, Input, Offer, Place};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

const APPROVAL: &str = "approval";
const WAY: &str = "approval/way";
const ALLOWED: &str = "approval/allowed";
const REFUSED: &str = "approval/refused";

/// Something that commands may have beyond the sandbox's defaults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Network,
    /// A TCP port on the host's loopback, such as a local database's.
    Port(u16),
    Variable(String),
    /// A secret file of the checkout, or a folder of them, from the root.
    File(String),
    /// Where there is no sandbox: one command line.
    Command(String),
    /// Where there is no sandbox: every simple command that starts with these words.
    Prefix(String),
}

impl Grant {
    pub const FORMS: &str = "`network`, `port 5432`, `env NAME` or `file PATH`";

    /// Reads a grant as plans and settings spell it.
    pub fn parse(source: &str) -> Option<Self> {
        let source = label::code(source).trim_end_matches('.');
        let (kind, rest) = source.split_once([' ', ':']).unwrap_or((source, ""));
        let rest = rest.trim();
        let is_name =
            !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match kind.to_lowercase().as_str() {
            "network" if rest.is_empty() => Some(Self::Network),
            "port" | "localhost" | "127.0.0.1" => rest.parse().ok().map(Self::Port),
            "env" if is_name => Some(Self::Variable(rest.to_owned())),
            "file" if !rest.is_empty() && !rest.starts_with(['/', '~']) => {
                Some(Self::File(rest.to_owned()))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => write!(f, "network"),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Variable(name) => write!(f, "env {name}"),
            Self::File(file) => write!(f, "file {file}"),
            Self::Command(command) => write!(f, "command {command}"),
            Self::Prefix(prefix) => write!(f, "commands that start with {prefix}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub setup: Option<String>,
    pub test: Option<String>,
    pub checks: Vec<String>,
    pub grants: Vec<Grant>,
    /// Patterns of the files in which the test command reports.
    pub report: Vec<String>,
    /// Patterns of the files that belong to the tests, beyond the usual ones.
    pub test_files: Vec<String>,
}

impl Commands {
    pub const SECTION: &str = "Commands and grants";

    /// The list that a gate shows in the document.
    pub fn render(&self) -> String {
        let line = |label: &str, text: &str| format!("- {label}: {}", render::code(text));
        let mut lines: Vec<String> = self
            .setup
            .iter()
            .map(|command| line("Setup", command))
            .collect();
        lines.extend(self.test.iter().map(|command| line("Test", command)));
        lines.extend(self.checks.iter().map(|command| line("Check", command)));
        lines.extend(self.report.iter().map(|files| line("Report", files)));
        lines.extend(
            self.test_files
                .iter()
                .map(|files| line("Test files", files)),
        );
        lines.extend(
            self.grants
                .iter()
                .map(|grant| line("Grant", &grant.to_string())),
        );
        render::or_none(lines)
    }

    /// Reads that list back, or says which item cannot be understood and why.
    pub fn parse(section: crate::doc::Section) -> Result<Self, (text::Span, String)> {
        let mut commands = Self::default();
        for item in section.items() {
            let words = section
                .doc()
                .prose(item.span.clone())
                .lines()
                .map(|line| line.trim().trim_end_matches(" \\"))
                .collect::<Vec<_>>()
                .join(" ");
            let (label, value) = label::split(&words).unwrap_or_default();
            let command = label::code(value).to_owned();
            let fault = |message: String| (item.span.clone(), message);
            match label.trim_end_matches("command").trim_end_matches('s') {
                _ if value.starts_with('`')
                    && value.split_once(&command).is_some_and(|(_, rest)| {
                        rest.trim_start_matches([' ', '`']).contains('`')
                    }) =>
                {
                    return Err(fault(
                        "This line has more than one command. Give each a line, or join them with `&&`.".to_owned(),
                    ));
                }
                "setup" if commands.setup.is_none() => commands.setup = Some(command),
                "test" if commands.test.is_none() => commands.test = Some(command),
                "setup" | "test" => {
                    return Err(fault(format!(
                        "There is a {label} command already. Join the two with `&&`."
                    )));
                }
                "check" => commands.checks.push(command),
                "report" => commands.report.push(command),
                "testfile" => commands.test_files.push(command),
                "grant" => commands.grants.push(
                    Grant::parse(value)
                        .ok_or_else(|| fault(format!("A grant is {}.", Grant::FORMS)))?,
                ),
                _ => {
                    return Err(fault(
                        "Start this line with Setup:, Test:, Check:, Report:, Test files: or Grant:.".to_owned(),
                    ));
                }
            }
        }
        Ok(commands)
    }

    /// With a grant for each of these secret files.
    pub fn with_files(mut self, files: &[String]) -> Self {
        self.grants.extend(files.iter().cloned().map(Grant::File));
        self
    }

    /// The commands whose success the work is judged by.
    pub fn verifying(&self) -> impl Iterator<Item = &String> {
        self.test.iter().chain(&self.checks)
    }

    /// The lines with which a gate's message shows them.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self
            .setup
            .iter()
            .map(|command| format!("Setup: {command}"))
            .collect();
        lines.push(self.test.as_ref().map_or(
            "There is no test command, so nothing will be tested.".to_owned(),
            |command| format!("Test: {command}"),
        ));
        lines.extend(
            self.checks
                .iter()
                .map(|command| format!("Check: {command}")),
        );
        lines.extend(self.report.iter().map(|files| format!("Report: {files}")));
        lines.extend(
            self.test_files
                .iter()
                .map(|files| format!("Test files: {files}")),
        );
        lines.extend(self.grants.iter().map(|grant| format!("Grant: {grant}")));
        lines
    }

    pub fn shows(&self, command: &str) -> bool {
        self.verifying()
            .chain(&self.setup)
            .any(|shown| shown == command)
    }
}

/// Everything that an approval covers, with comments removed and invisible characters spelt out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub parts: Vec<(String, String)>,
    pub commands: Commands,
    pub instructions: Vec<(String, String)>,
    pub prompts: BTreeMap<String, String>,
}

impl Brief {
    pub fn new(project: &Project, commands: Commands) -> Self {
        let shown =
            |source: &str| text::visible(&Doc::new(source).prose(0..source.len())).into_owned();
        Self {
            parts: Vec::new(),
            commands,
            instructions: project
                .instructions
                .iter()
                .map(|(file, source)| (file.clone(), shown(source)))
                .collect(),
            prompts: project
                .prompts
                .iter()
                .map(|(role, (_, source))| (role.clone(), shown(source)))
                .collect(),
        }
    }

    /// Adds prose, from which comments have been removed already.
    pub fn with(mut self, title: &str, prose: String) -> Self {
        let shown = match text::visible(&prose) {
            std::borrow::Cow::Owned(shown) => shown,
            _ => prose,
        };
        self.parts.push((title.to_owned(), shown));
        self
    }

    pub fn part(&self, title: &str) -> &str {
        self.parts
            .iter()
            .find(|(other, _)| other == title)
            .map_or("", |(_, prose)| prose)
    }

    pub fn render(&self) -> String {
        let section = |title: &str, prose: &str| {
            if prose.is_empty() {
                String::new()
            } else {
                format!("## {title}\n{prose}\n\n")
            }
        };
        let instructions = self
            .instructions
            .iter()
            .map(|(file, prose)| section(&format!("Instructions from {file}"), prose));
        let prompts = self
            .prompts
            .iter()
            .map(|(role, prose)| section(&format!("Prompt override for {role}"), prose));
        let parts = self
            .parts
            .iter()
            .map(|(title, prose)| section(title, prose));
        instructions
            .chain(prompts)
            .chain(parts)
            .chain([section(Commands::SECTION, &self.commands.render())])
            .collect()
    }

    fn digest(&self) -> String {
        let pairs = self
            .parts
            .iter()
            .chain(&self.instructions)
            .map(|(a, b)| (a, b))
            .chain(&self.prompts);
        text::digest(
            pairs
                .flat_map(|(title, prose)| [title, prose])
                .chain([&self.commands.render()]),
        )
    }
}

/// The user's leave to write, for one brief. Write tools and commands cannot be had without one.
#[derive(Clone, Debug)]
pub struct Permit {
    brief: Arc<Brief>,
    grants: Vec<Grant>,
    refused: Vec<Grant>,
    serial: u64,
}

impl Permit {
    /// The stored copy of what was approved.
    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn refuses(&self, grant: &Grant) -> bool {
        self.refused.contains(grant)
    }

    /// Tells this approval from an earlier one of the same run.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

impl Transaction {
    pub fn withdraw_approval(self) -> Self {
        self.forget(APPROVAL)
    }

    pub(super) fn allow(self, grant: &Grant) -> Self {
        self.push(ALLOWED, grant)
    }

    pub(super) fn refuse(self, grant: &Grant) -> Self {
        self.push(REFUSED, grant)
    }
}

impl Cx<'_> {
    /// The commands for work whose plan names none.
    pub fn usual_commands(&mut self) -> Flow<Commands> {
        self.usable_project()?;
        let Project {
            commands,
            usual_test,
            ..
        } = self.project;
        Ok(Commands {
            test: commands.test.clone().or(usual_test.clone()),
            ..commands.clone()
        })
    }

    /// The commands that a section of a document shows, or the repository's if there is none.
    pub fn commands(&mut self, file: &str, section: Option<crate::doc::Section>) -> Flow<Commands> {
        match section {
            Some(section) => Commands::parse(section).or_else(|(span, fault)| {
                self.stop(
                    crate::view::DiagnosticCode::Format,
                    Place::new(file, span),
                    fault,
                )
            }),
            None => self.usual_commands(),
        }
    }

    /// The subject of the offer with which the user confirmed.
    pub fn approved_as(&self) -> String {
        self.fact(WAY).unwrap_or_default()
    }

    /// Whether any brief of this run has been approved here. That is no permit.
    pub fn is_approved(&self) -> bool {
        self.has(APPROVAL)
    }

    /// The permit for the brief that was approved last, for steps that follow from it and read none of the documents.
    pub fn standing_permit(&self) -> Option<Permit> {
        let brief: Brief = self.fact(APPROVAL)?;
        let grants = brief
            .commands
            .grants
            .iter()
            .cloned()
            .chain(self.facts_under(ALLOWED))
            .collect();
        let serial = self.snapshot.journal.facts[APPROVAL].serial;
        Some(Permit {
            brief: Arc::new(brief),
            grants,
            refused: self.facts_under(REFUSED),
            serial,
        })
    }

    /// A permit, if the user has approved exactly this brief on this machine. Otherwise `gate` is
    /// called to make the gate's other offers; it returns the gate's message. Each of `titles`, with its subject, is
    /// a way to confirm.
    pub fn approve(
        &mut self,
        brief: Brief,
        place: Place,
        titles: &[(&str, &str)],
        record: impl Fn(&Input) -> Transaction + 'static,
        gate: impl FnOnce(&mut Self) -> Flow<String>,
    ) -> Flow<Permit> {
        self.usable_project()?;
        let approved = match self.standing_permit() {
            Some(permit) if *permit.brief == brief => return Ok(permit),
            earlier => earlier.map(|permit| permit.brief),
        };

        let mut message = gate(self)?;
        if let Some(dispute) = self
            .view
            .files
            .iter()
            .find_map(|file| self.snapshot.files.dispute(file))
        {
            return self.gate(
                place,
                format!(
                    "Two editors hold different unsaved text. Save one and reload the other.\n{}",
                    text::clip(&dispute, 1500)
                ),
            );
        }
        let changes = approved.map(|approved| diff::hunks(&approved.render(), &brief.render(), 1));
        if let Some(changes) = &changes {
            message += &format!(
                "\nThis has changed since you approved it:\n{}",
                text::clip(changes, 1500)
            );
        }
        let (digest, brief) = (brief.digest(), Rc::new(brief));
        let shown = Rc::clone(&brief);
        let show = move |_: &Input| {
            let changes = changes.as_ref().map_or(String::new(), |changes| {
                format!(
                    "## Changed since you approved it\n{}\n",
                    render::fence("diff", changes)
                )
            });
            Ok(Transaction::revealing(Reveal::Text {
                name: "brief.md",
                text: shown.render() + &changes,
            }))
        };
        self.offer(
            Offer::new(
                ActionKind::Brief,
                "Show brief: all that an approval covers",
                show,
            )
            .about([&digest]),
        );
        let confirm = move |input: &Input| {
            let commit = Transaction {
                arm: true,
                ..record(input)
            }
            .withdraw_approval()
            .lift("")
            .fact(APPROVAL, &*brief);
            if input.flags.network {
                commit.allow(&Grant::Network)
            } else {
                commit
            }
        };
        let confirm = Rc::new(confirm);
        for (subject, title) in titles {
            let (confirm, way) = (Rc::clone(&confirm), (*subject).to_owned());
            let offer = Offer::new(ActionKind::Confirm, *title, move |input| {
                Ok(confirm(input).fact(WAY, &way))
            })
            .subject(subject)
            .about([&digest]);
            self.offer(if subject.is_empty() {
                offer.lens(place.clone())
            } else {
                offer
            });
        }
        self.gate(place, message)
    }
}
