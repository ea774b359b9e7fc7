//! `write`, `edit`, `shell` and `prove`.

use super::{Refusal, Tool, field};
use crate::agents::commands::{self, Origin};
use crate::agents::{Event, Job};
use crate::flow::{Grant, Writer};
use crate::proof::{Seen, TestRef, runner};
use crate::store::{disk, is_secret};
use crate::text;
use serde_json::Value;
use std::path::PathBuf;

pub fn tools(writer: &Writer) -> Vec<Tool> {
    let mut tools = vec![
        Tool::new(
            "write",
            "Creates a file, or replaces all of it.",
            &[("path", "string", ""), ("content", "string", "")],
        ),
        Tool::new(
            "edit",
            "Replaces one passage of a file. `old` must stand in it exactly once, without line numbers.",
            &[
                ("path", "string", ""),
                ("old", "string", ""),
                ("new", "string", ""),
                ("all?", "boolean", "Replace every occurrence"),
            ],
        ),
        Tool::new(
            "shell",
            "Runs a command in the project folder, and gives its exit status and output.",
            &[
                ("command", "string", ""),
                (
                    "needs?",
                    "array",
                    "Grants to ask the developer for: \"network\", \"port 5432\", \"env NAME\", \"file .env\"",
                ),
            ],
        ),
    ];
    if !writer.behaviors.is_empty() && writer.permit.brief().commands.test.is_some() {
        let arguments = [
            ("behavior", "integer", "Its number"),
            ("file", "string", "The file that holds the test"),
            ("test", "string", "The test's name or title, exactly as it stands in the file"),
            ("args?", "array", "Arguments for the test command, only if the default does not select the test"),
        ];
        tools.push(Tool::new(
            "prove",
            "Has the daemon run one behaviour's test and record the outcome. Call it before and after you implement.",
            &arguments,
        ));
    }
    tools
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub(super) fn call(job: &Job, writer: &Writer, tool: &str, arguments: &Value) -> Result<String, Refusal> {
    let file = field(arguments, "path");
    match tool {
        "write" => save(job, writable(job, file)?, field(arguments, "content")),
        "edit" => {
            let path = writable(job, file)?;
            let source = String::from_utf8(super::read::bytes(&job.scope, file)?)
                .map_err(|_| format!("{file} is not UTF-8."))?;
            save(
                job,
                path,
                &edited(&source, field(arguments, "old"), field(arguments, "new"), arguments["all"] == true)?,
            )
        }
        "shell" => {
            let need = |need| {
                Grant::parse(need).ok_or_else(|| format!("`{need}` is not a grant. A grant is {}.", Grant::FORMS))
            };
            let needs = strings(&arguments["needs"]).map(need).collect::<Result<Vec<_>, _>>()?;
            let finished = commands::run(job, &writer.permit, field(arguments, "command"), Origin::Model, &needs)?;
            Ok(finished.describe())
        }
        _ => prove(job, writer, arguments),
    }
}

fn writable(job: &Job, file: &str) -> Result<PathBuf, Refusal> {
    let (path, worktree) = (job.scope.resolve(file)?, job.worktree()?);
    let inside = path.strip_prefix(&job.scope.top).unwrap_or(&path);
    if worktree.is_protected(inside) {
        return Err(format!("{file} is protected: agents cannot change session files, git hooks or submodules.").into());
    }
    if worktree.layer_of(inside).is_some() {
        return Err(
            format!("{file} is in a folder that git ignores, so no change to it would reach the developer.").into()
        );
    }
    if path.is_dir() {
        return Err(format!("{file} is a folder.").into());
    }
    // What cannot be read must not be replaced blindly.
    if disk::is_too_large(&path) {
        return Err(format!("{file} is larger than 32 MB, so it cannot be replaced.").into());
    }
    if is_secret(inside) && (path.exists() || job.home.top.join(inside).exists()) {
        return Err(
            format!("{file} may hold secrets, so it cannot be replaced. Tell the developer what it needs.").into()
        );
    }
    Ok(path)
}

fn save(job: &Job, path: PathBuf, content: &str) -> Result<String, Refusal> {
    use std::io::ErrorKind::{AlreadyExists, InvalidFilename, NotADirectory};
    job.worktree()?.note_written(path.strip_prefix(&job.scope.top).unwrap_or(&path))?;
    disk::replace(&path, content.as_bytes()).map_err(|error| {
        match error.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
            Some(NotADirectory | AlreadyExists | InvalidFilename) => Refusal::Model(format!("{error:#}")),
            _ => error.into(),
        }
    })?;

    (job.report)(Event::Touched(vec![path]));
    Ok("Done.".to_owned())
}

/// A model sees no carriage returns, so its text takes on the file's line ends.
fn edited(source: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    let fit = |text: &str| {
        if source.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
    };
    let old = if source.contains(old) && !old.starts_with('\n') { old.to_owned() } else { fit(old) };
    match source.matches(&old).count() {
        _ if old.is_empty() => Err("`old` is empty. Use write to create a file.".to_owned()),
        0 => Err("`old` does not stand in the file. Read it again, and copy the passage exactly.".to_owned()),
        count @ 2.. if !all => {
            Err(format!("`old` stands in the file {count} times. Include more of its surroundings."))
        }
        _ => Ok(source.replace(&old, &fit(new))),
    }
}

fn prove(job: &Job, writer: &Writer, arguments: &Value) -> Result<String, Refusal> {
    let number = arguments["behavior"].as_u64().unwrap_or(0) as usize;
    let behavior = writer
        .behaviors
        .get(number.wrapping_sub(1))
        .ok_or_else(|| format!("`behavior` must be from 1 to {}.", writer.behaviors.len()))?;
    let file = job.scope.relative(&job.scope.readable(field(arguments, "file"))?);
    let test = TestRef { file, name: field(arguments, "test").rsplit("::").next().unwrap_or("").trim().to_owned() };
    if commands::test_digest(job, &test)?.is_none() || test.name.starts_with('-') || test.file.starts_with('-') {
        return Err(format!(
            "{} has no test `{}`. Write it first, and give its name as it stands there.",
            test.file, test.name
        )
        .into());
    }
    let suite = writer.permit.brief().commands.test.as_deref().unwrap_or("");
    let own: Vec<String> = strings(&arguments["args"]).map(str::to_owned).collect();
    let (selection, origin) =
        if own.is_empty() { (runner::narrowing(suite, &test), Origin::Gate) } else { (own, Origin::Model) };
    let command = format!("{suite} {}", shell_words::join(selection));
    let (observation, output) = commands::observe(job, &writer.permit, behavior, &test, command.trim_end(), origin)?;
    job.observe(&writer.proof, serde_json::to_value(&observation).unwrap_or_default())?;
    Ok(match &observation.seen {
        Seen::Passed => {
            "Recorded: the test passes. That counts only if it was seen to fail first, with this same text.".to_owned()
        }
        Seen::Failed => format!(
            "Recorded: the test fails. Check that the reason is the missing behaviour.\n{}",
            text::clip(&output, 3000)
        ),
        Seen::Unrelated(reason) => format!(
            "This does not count as a failing test: {reason}. Mend that, then prove again.\n{}",
            text::clip(&output, 6000)
        ),
        Seen::NotRun => format!(
            "`{}` did not run the test. Check its name, or give `args`.\n{}",
            observation.command,
            text::clip(&output, 2000)
        ),
    })
}
