//! What a repository says about itself: `socratic.toml`, instruction files and prompt overrides.

use crate::flow::{Commands, Project};
use crate::store::Scope;
use anyhow::{Context, Result, bail};
use serde::Deserialize;

pub const FILE: &str = "socratic.toml";
const LONGEST_INSTRUCTIONS: usize = 64_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectFile {
    test: Option<String>,
    setup: Option<String>,
    checks: Vec<String>,
    report: Patterns,
    test_files: Patterns,
    prompts: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a pattern of files in quotes, or a list of them"
)]
enum Patterns {
    One(String),
    Several(Vec<String>),
    #[default]
    #[serde(skip)]
    None,
}

impl Patterns {
    fn checked(self, key: &str) -> Result<Vec<String>> {
        let listed = match self {
            Self::One(pattern) => vec![pattern],
            Self::Several(patterns) => patterns,
            Self::None => Vec::new(),
        };
        let mut patterns: Vec<String> = listed
            .iter()
            .map(|pattern| pattern.trim().replace('\\', "/"))
            .collect();
        patterns.retain(|pattern| !pattern.is_empty());

        let is_unfit = |pattern: &&String| {
            pattern.starts_with(['/', '~']) || pattern.contains(char::is_control)
        };
        if let Some(pattern) = patterns.iter().find(is_unfit) {
            bail!(
                "{FILE}: `{key}` must name files from the project's folder, with `/`, and {pattern:?} does not."
            );
        }
        super::file_patterns::matcher(&patterns).with_context(|| format!("{FILE}: `{key}`"))?;
        Ok(patterns)
    }
}

pub fn load(scope: &Scope) -> Project {
    let mut project = Project {
        has_wiki: scope.root.join("wiki").is_dir(),
        usual_test: super::usual_test::find(&scope.root),
        ..Project::default()
    };
    let read =
        read_instructions(scope, &mut project).and_then(|()| read_settings(scope, &mut project));
    Project {
        fault: read.err().map(|error| format!("{error:#}")),
        ..project
    }
}

fn read_instructions(scope: &Scope, project: &mut Project) -> Result<()> {
    let folders: Vec<_> = scope
        .root
        .ancestors()
        .take_while(|folder| folder.starts_with(&scope.top))
        .collect();
    for folder in folders.into_iter().rev() {
        for file in ["AGENTS.md", "CLAUDE.md"].map(|name| scope.relative(&folder.join(name))) {
            let text = scope.text_even_if_ignored(&file);
            if let Some(text) =
                text.with_context(|| format!("Agents cannot be given {file}. Mend or remove it"))?
            {
                project.instructions.push((
                    file,
                    crate::text::clip(&text, LONGEST_INSTRUCTIONS).into_owned(),
                ));
                break;
            }
        }
    }
    Ok(())
}

fn read_settings(scope: &Scope, project: &mut Project) -> Result<()> {
    let Ok(path) = scope.resolve(FILE) else {
        bail!("{FILE} leads out of the repository. Replace the link with a file.")
    };
    let file: ProjectFile = super::read_toml(&path)?.unwrap_or_default();
    let command =
        |command: String| Some(command.trim().to_owned()).filter(|command| !command.is_empty());
    project.commands = Commands {
        setup: file.setup.and_then(command),
        test: file.test.and_then(command),
        checks: file.checks.into_iter().filter_map(command).collect(),
        grants: Vec::new(),
        report: file.report.checked("report")?,
        test_files: file.test_files.checked("test_files")?,
    };
    if project
        .commands
        .verifying()
        .chain(&project.commands.setup)
        .any(|command| command.contains(char::is_control))
    {
        bail!(
            "{FILE}: a command must be one line, without tabs. Join commands with `&&`, and put one with backslashes in 'single quotes'."
        );
    }
    let Some(folder) = file.prompts else {
        return Ok(());
    };
    scope
        .resolve(&folder)
        .ok()
        .filter(|folder| folder.is_dir())
        .with_context(|| {
            format!(
                "{FILE}: `prompts` must name a folder of this repository, and `{folder}` is none"
            )
        })?;
    project.prompts_folder = Some(folder.trim_end_matches('/').to_owned());
    for role in crate::workflows::roles() {
        let file = format!(
            "{}/{}/{}.md",
            folder.trim_end_matches('/'),
            role.workflow,
            role.name
        );
        if let Some(text) = scope.text_even_if_ignored(&file)? {
            project.prompts.insert(role.id(), (file, text));
        }
    }
    Ok(())
}
