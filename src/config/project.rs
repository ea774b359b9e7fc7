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
    prompts: Option<String>,
}

pub fn load(scope: &Scope) -> Project {
    let mut project =
        Project { has_wiki: scope.root.join("wiki").is_dir(), usual_test: usual_test(scope), ..Project::default() };
    let read = read_instructions(scope, &mut project).and_then(|()| read_settings(scope, &mut project));
    Project { fault: read.err().map(|error| format!("{error:#}")), ..project }
}

fn read_instructions(scope: &Scope, project: &mut Project) -> Result<()> {
    let folders: Vec<_> = scope.root.ancestors().take_while(|folder| folder.starts_with(&scope.top)).collect();
    for folder in folders.into_iter().rev() {
        for file in ["AGENTS.md", "CLAUDE.md"].map(|name| scope.relative(&folder.join(name))) {
            let text = scope.text_even_if_ignored(&file);
            if let Some(text) = text.with_context(|| format!("Agents cannot be given {file}. Mend or remove it"))? {
                project.instructions.push((file, crate::text::clip(&text, LONGEST_INSTRUCTIONS).into_owned()));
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
    let command = |command: String| Some(command.trim().to_owned()).filter(|command| !command.is_empty());
    project.commands = Commands {
        setup: file.setup.and_then(command),
        test: file.test.and_then(command),
        checks: file.checks.into_iter().filter_map(command).collect(),
        grants: Vec::new(),
    };
    if project.commands.verifying().chain(&project.commands.setup).any(|command| command.contains(char::is_control)) {
        bail!(
            "{FILE}: a command must be one line, without tabs. Join commands with `&&`, and put one with backslashes in 'single quotes'."
        );
    }
    let Some(folder) = file.prompts else { return Ok(()) };
    scope
        .resolve(&folder)
        .ok()
        .filter(|folder| folder.is_dir())
        .with_context(|| format!("{FILE}: `prompts` must name a folder of this repository, and `{folder}` is none"))?;
    project.prompts_folder = Some(folder.trim_end_matches('/').to_owned());
    for role in crate::workflows::roles() {
        let file = format!("{}/{}/{}.md", folder.trim_end_matches('/'), role.workflow, role.name);
        if let Some(text) = scope.text_even_if_ignored(&file)? {
            project.prompts.insert(role.id(), (file, text));
        }
    }
    Ok(())
}

fn usual_test(scope: &Scope) -> Option<String> {
    let has = |file: &str| scope.root.join(file).exists();
    let has_python_tests = || {
        std::fs::read_dir(&scope.root).into_iter().flatten().flatten().any(|entry| {
            entry.file_name().to_str().is_some_and(|name| name.starts_with("test") && name.ends_with(".py"))
        })
    };
    let command = match () {
        () if has("Cargo.toml") => "cargo test",
        () if has("package.json") => "npm test",
        () if has("go.mod") => "go test ./...",
        () if ["pyproject.toml", "pytest.ini", "conftest.py", "tox.ini"].into_iter().any(has) => "python3 -m pytest",
        () if has_python_tests() => "python3 -m unittest",
        () => return None,
    };
    Some(command.to_owned())
}
