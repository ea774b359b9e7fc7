//! `write`, `edit`, `shell` and `prove`.

use super::{Refusal, Tool, field};
use crate::flow::{Grant, Writer};
use crate::job::commands::{self, Origin};
use crate::job::{Job, JobEvent};
use crate::proof::{Observation, ObservedResult, TestRef};
use crate::store::{disk, is_secret};
use crate::testing::proving;
use crate::text;
use serde_json::Value;
use std::path::PathBuf;

/// How many behaviours a writer may add to those that it was given.
const MOST_ADDED: usize = 20;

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
    if writer.permit.brief().commands.test.is_some() {
        let arguments = [
            (
                "behavior",
                "integer",
                "Its number. For one that the developer has asked for since, the next free number",
            ),
            ("file", "string", "The file that holds the test"),
            (
                "test",
                "string",
                "The test's name or title, as it stands in the file or as the runner prints it",
            ),
            (
                "args?",
                "array",
                "Arguments for the test command, only if the default does not select the test",
            ),
            (
                "states?",
                "string",
                "Only for a new number: the behaviour, in one sentence",
            ),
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
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

pub(super) fn call(
    job: &Job,
    writer: &Writer,
    tool: &str,
    arguments: &Value,
) -> Result<String, Refusal> {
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
                &edited(
                    &source,
                    field(arguments, "old"),
                    field(arguments, "new"),
                    arguments["all"] == true,
                )?,
            )
        }
        "shell" => {
            let need = |need| {
                Grant::parse(need)
                    .ok_or_else(|| format!("`{need}` is not a grant. A grant is {}.", Grant::FORMS))
            };
            let needs = strings(&arguments["needs"])
                .map(need)
                .collect::<Result<Vec<_>, _>>()?;
            let finished = commands::run(
                job,
                &writer.permit,
                field(arguments, "command"),
                Origin::Model,
                &needs,
            )?;
            Ok(finished.describe())
        }
        _ => prove(job, writer, arguments),
    }
}

fn writable(job: &Job, file: &str) -> Result<PathBuf, Refusal> {
    let (path, worktree) = (job.scope.resolve(file)?, job.worktree()?);
    let inside = path.strip_prefix(&job.scope.top).unwrap_or(&path);
    if worktree.is_protected(inside) {
        return Err(format!(
            "{file} is protected: agents cannot change session files, git hooks or submodules."
        )
        .into());
    }
    if worktree.layer_of(inside).is_some() {
        return Err(format!(
            "{file} is in a folder that git ignores, so no change to it would reach the developer."
        )
        .into());
    }
    if path.is_dir() {
        return Err(format!("{file} is a folder.").into());
    }
    // What cannot be read must not be replaced blindly.
    if disk::is_too_large(&path) {
        return Err(format!("{file} is larger than 32 MB, so it cannot be replaced.").into());
    }
    if is_secret(inside) && (path.exists() || job.home.top.join(inside).exists()) {
        return Err(format!(
            "{file} may hold secrets, so it cannot be replaced. Tell the developer what it needs."
        )
        .into());
    }
    Ok(path)
}

fn save(job: &Job, path: PathBuf, content: &str) -> Result<String, Refusal> {
    use std::io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, NotADirectory};
    job.worktree()?
        .note_written(path.strip_prefix(&job.scope.top).unwrap_or(&path))?;
    disk::replace(&path, content.as_bytes()).map_err(|error| {
        match error
            .downcast_ref::<std::io::Error>()
            .map(std::io::Error::kind)
        {
            Some(NotADirectory | AlreadyExists | InvalidFilename | InvalidInput) => {
                Refusal::Model(format!("{error:#}"))
            }
            _ => error.into(),
        }
    })?;

    (job.report)(JobEvent::Touched(vec![path]));
    Ok("Done.".to_owned())
}

/// A model sees no carriage returns, so its text takes on the file's line ends.
fn edited(source: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    let fit = |text: &str| {
        if source.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    };
    let old = if source.contains(old) && !old.starts_with('\n') {
        old.to_owned()
    } else {
        fit(old)
    };
    match source.matches(&old).count() {
        _ if old.is_empty() => Err("`old` is empty. Use write to create a file.".to_owned()),
        0 => Err(
            "`old` does not stand in the file. Read it again, and copy the passage exactly."
                .to_owned(),
        ),
        count @ 2.. if !all => Err(format!(
            "`old` stands in the file {count} times. Include more of its surroundings."
        )),
        _ => Ok(source.replace(&old, &fit(new))),
    }
}

fn prove(job: &Job, writer: &Writer, arguments: &Value) -> Result<String, Refusal> {
    let (number, listed) = (
        arguments["behavior"].as_u64().unwrap_or(0) as usize,
        writer.behaviors.len(),
    );
    if !(1..=listed + MOST_ADDED).contains(&number) {
        return Err(format!(
            "`behavior` must be from 1 to {listed}, or {} for a new one.",
            listed + 1
        )
        .into());
    }

    let file = job
        .scope
        .relative(&job.scope.readable(field(arguments, "file"))?);
    let test = TestRef {
        file,
        name: field(arguments, "test").trim().to_owned(),
    };
    if job.scope.text(&test.file)?.is_none() {
        return Err(format!("There is no {}. Write the test first.", test.file).into());
    } else if test.name.is_empty() || test.bare_name().starts_with('-') || test.name.contains('\n')
    {
        return Err(
            "`test` must be the name of one test, on one line, and cannot start with `-`."
                .to_owned()
                .into(),
        );
    }

    let stated =
        Some(text::one_line(field(arguments, "states"))).filter(|stated| !stated.is_empty());
    let behavior = writer
        .behaviors
        .get(number - 1)
        .cloned()
        .or(stated)
        .unwrap_or(test.name.clone());
    let own: Vec<String> = strings(&arguments["args"]).map(str::to_owned).collect();
    let proving::Observed {
        observation,
        tested,
        is_on_the_old_code,
    } = proving::observe(job, &writer.permit, &behavior, &test, &own)?;
    let observation = Observation {
        added_as: (number > listed).then_some(number),
        ..observation
    };
    job.observe(
        &writer.proof,
        serde_json::to_value(&observation).unwrap_or_default(),
    )?;

    let output = |limit| text::clip(&tested.output, limit);
    Ok(match &observation.seen {
        ObservedResult::Passed if is_on_the_old_code => {
            "The test passes although you have changed no code, so it cannot count. Write or name one that fails now."
                .to_owned()
        }
        ObservedResult::Passed => {
            "Recorded: the test passes. It counts if it also fails without your change to the code.".to_owned()
        }
        ObservedResult::Failed => {
            format!("Recorded: the test fails. Check that the reason is the missing behaviour.\n{}", output(3000))
        }
        ObservedResult::Unrelated(_) if tested.records.is_none() => format!(
            "The command gave no record of any test, so this counts neither way. If the test could not be built or loaded, mend that with the smallest stub, and prove again. If it ran, the daemon cannot read this runner: go on.\n{}",
            output(6000)
        ),
        ObservedResult::Unrelated(reason) => {
            format!("This does not count as a failing test: {reason}. Mend that, then prove again.\n{}", output(6000))
        }
        ObservedResult::NotRun => format!(
            "`{}` did not run the test. Check its name, and that it is not skipped or left out.\n{}",
            observation.command,
            output(2000)
        ),
    })
}
