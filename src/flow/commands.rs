//! The commands and grants that a gate shows, as a list in a document.

use super::{Cx, Flow};
use crate::doc::{Section, label, render};
use crate::journal::Grant;
use crate::text::Span;
use crate::view::{DiagnosticCode, Place};
use serde::{Deserialize, Serialize};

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

/// Whether a second code span follows the one that holds `command`.
fn has_second_command(value: &str, command: &str) -> bool {
    let Some((_, rest)) = value.split_once(command) else {
        return false;
    };
    value.starts_with('`') && rest.trim_start_matches([' ', '`']).contains('`')
}

impl Commands {
    pub const SECTION: &str = "Commands and grants";

    /// Each entry with its label, in the order in which they are shown.
    fn entries(&self) -> Vec<(&'static str, String)> {
        let mut entries = Vec::new();
        entries.extend(self.setup.iter().map(|command| ("Setup", command.clone())));
        entries.extend(self.test.iter().map(|command| ("Test", command.clone())));
        entries.extend(self.checks.iter().map(|command| ("Check", command.clone())));
        entries.extend(self.report.iter().map(|files| ("Report", files.clone())));
        entries.extend(
            self.test_files
                .iter()
                .map(|files| ("Test files", files.clone())),
        );
        entries.extend(self.grants.iter().map(|grant| ("Grant", grant.to_string())));
        entries
    }

    /// The list that a gate shows in the document.
    pub fn render(&self) -> String {
        let item = |(label, text): (&str, String)| format!("- {label}: {}", render::code(&text));
        render::or_none(self.entries().into_iter().map(item).collect::<Vec<_>>())
    }

    /// The lines with which a gate's message shows them.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self
            .entries()
            .into_iter()
            .map(|(label, text)| format!("{label}: {text}"))
            .collect();

        if self.test.is_none() {
            let after_setup = usize::from(self.setup.is_some());
            lines.insert(
                after_setup,
                "There is no test command, so nothing will be tested.".to_owned(),
            );
        }
        lines
    }

    /// Reads that list back, or says which item cannot be understood and why.
    pub fn parse(section: Section) -> Result<Self, (Span, String)> {
        let mut commands = Self::default();
        for item in section.items() {
            // A long command may be wrapped, with or without the shell's backslashes.
            let prose = section.doc().prose(item.span.clone());
            let lines: Vec<&str> = prose
                .lines()
                .map(|line| line.trim().trim_end_matches(" \\"))
                .collect();

            commands
                .add(&lines.join(" "))
                .map_err(|fault| (item.span.clone(), fault))?;
        }
        Ok(commands)
    }

    fn add(&mut self, item: &str) -> Result<(), String> {
        let (label, value) = label::split(item).unwrap_or_default();
        let command = label::code(value).to_owned();
        if has_second_command(value, &command) {
            return Err(
                "This line has more than one command. Give each a line, or join them with `&&`."
                    .to_owned(),
            );
        }

        match label.trim_end_matches("command").trim_end_matches('s') {
            "setup" if self.setup.is_none() => self.setup = Some(command),
            "test" if self.test.is_none() => self.test = Some(command),
            "setup" | "test" => {
                return Err(format!(
                    "There is a {label} command already. Join the two with `&&`."
                ));
            }
            "check" => self.checks.push(command),
            "report" => self.report.push(command),
            "testfile" => self.test_files.push(command),
            "grant" => match Grant::parse(value) {
                Some(grant) => self.grants.push(grant),
                None => return Err(format!("A grant is {}.", Grant::FORMS)),
            },
            _ => {
                return Err(
                    "Start this line with Setup:, Test:, Check:, Report:, Test files: or Grant:."
                        .to_owned(),
                );
            }
        }
        Ok(())
    }

    /// Adds a grant for each of these secret files.
    pub fn with_files(mut self, files: &[String]) -> Self {
        self.grants.extend(files.iter().cloned().map(Grant::File));
        self
    }

    /// The commands whose success the work is judged by.
    pub fn verifying(&self) -> impl Iterator<Item = &String> {
        self.test.iter().chain(&self.checks)
    }

    pub fn shows(&self, command: &str) -> bool {
        self.verifying()
            .chain(&self.setup)
            .any(|shown| shown == command)
    }
}

impl Cx<'_> {
    /// The commands for work whose plan names none.
    pub fn usual_commands(&mut self) -> Flow<Commands> {
        self.require_usable_project()?;

        let mut commands = self.project.commands.clone();
        commands.test = commands.test.or(self.project.usual_test.clone());
        Ok(commands)
    }

    /// The commands that a section of a document shows, or the repository's if there is none.
    pub fn commands(&mut self, file: &str, section: Option<Section>) -> Flow<Commands> {
        match section.map(Commands::parse) {
            Some(Ok(commands)) => Ok(commands),
            Some(Err((span, fault))) => {
                self.stop(DiagnosticCode::Format, Place::new(file, span), fault)
            }
            None => self.usual_commands(),
        }
    }
}
