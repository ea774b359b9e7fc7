//! A workflow that no client knows is started from its own description.

use crate::support::github::Github;
use crate::support::*;
use socratic::doc::patch::Patch;
use socratic::flow::start::{
    EditorCommand, EditorInput, Parameter, Start, StartRequest, ValueKind, stem,
};
use socratic::flow::{Transaction, Workflow};
use std::collections::BTreeSet;

const FILE: &str = ".socratic/summary.md";
const GUIDE: &str = "docs/guide.md";

const SUMMARISE: Start = Start {
    command: "summarise",
    help: "Summarise a document",
    parameters: &[
        Parameter::positional("document", "DOCUMENT", ValueKind::File),
        Parameter::flag("short").help("Use one paragraph"),
    ],
    request: |arguments| {
        let document = arguments.file("document").unwrap_or_default();
        StartRequest::about(format!("summary {}", stem(document))).with("document", document)
    },
    editor: Some(EditorCommand {
        title: "Summarise this document",
        input: EditorInput::Files,
        choice: None,
    }),
    actions: &[],
};

/// It writes down its name and the document that it was started on.
const SUMMARY: Workflow = Workflow {
    name: "summary",
    folders: &[".socratic"],
    companions: &[],
    roles: &[],
    starts: &[SUMMARISE],
    recognise: |file, text| {
        let name = text.strip_prefix("# ")?.lines().next()?;
        (file == FILE).then(|| name.to_owned())
    },
    begin: |name, request, _| {
        let text = format!("# {name}\n{}\n", request["document"]);
        Ok(Transaction::go().patch(FILE, Patch::Create { text }))
    },
    run: |cx| cx.main(FILE).map(drop),
};

const STARTED: &str = "# summary-guide\n\"docs/guide.md\"\n";

fn summary_world() -> World {
    let mut world = World::new();
    world.workflows = &[&SUMMARY];
    world.write(GUIDE, "# Guide\n\nRead on.\n");
    world
}

#[test]
fn a_new_workflow_is_listed_and_started_by_its_command() {
    let world = summary_world();
    let mut editor = world.editor();
    assert_eq!(
        editor.request("socratic/starts", json!({})).unwrap(),
        json!({"starts": [{
            "command": "summarise",
            "title": "Summarise this document",
            "help": "Summarise a document",
            "input": {"kind": "files"},
        }]})
    );

    for (invocation, refusal) in [
        (
            json!({"command": "review"}),
            "There is no command `review`.",
        ),
        (json!({"command": "summarise"}), "Open a file first."),
        (
            json!({"command": "summarise", "files": ["nothing.md"]}),
            "There is no file nothing.md in this project.",
        ),
    ] {
        let result = editor.execute("socratic.start", json!({"invocation": invocation}));
        assert_eq!(result.unwrap_err(), refusal);
    }

    let invocation = json!({"command": "summarise", "folder": "docs", "files": ["guide.md"]});
    editor.begin(json!({"invocation": invocation}));
    assert_eq!(world.read(FILE), STARTED);
}

#[test]
fn a_new_workflow_is_offered_as_a_code_action() {
    let world = summary_world();
    let mut editor = world.editor();
    editor.open(GUIDE);

    assert!(editor.titles(GUIDE, "Read").is_empty());
    editor.choose(GUIDE, "Guide", "Summarise this document");
    assert_eq!(world.read(FILE), STARTED);
}

#[test]
fn a_new_workflow_has_a_subcommand_with_the_usual_flags() {
    let mut command = socratic::cli::workflows::grammar(&SUMMARISE);

    let help = command.render_help().to_string();
    for part in [
        SUMMARISE.help,
        "<DOCUMENT>",
        "--short",
        "--name <SLUG>",
        "--detach",
    ] {
        assert_has(&help, part);
    }
    assert!(command.try_get_matches_from(["summarise"]).is_err());
}

#[test]
fn every_workflow_can_be_started_from_every_client() {
    let mut commands = BTreeSet::new();

    for workflow in socratic::workflows::ALL {
        let in_editors = workflow.starts.iter().any(|start| start.editor.is_some());
        assert!(in_editors, "{} has no editor command", workflow.name);

        for start in workflow.starts {
            let name = start.command;
            let positional = start
                .parameters
                .iter()
                .filter(|it| it.is_positional)
                .count();
            assert!(commands.insert(name), "there are two `{name}`");
            assert_eq!(positional, 1, "`{name}` needs one positional parameter");
        }
    }
}

#[test]
fn an_editor_command_takes_issue_numbers_or_a_choice_and_a_selection() {
    let mut world = World::new();
    let _github = Github::behind(&mut world, "git@github.com:acme/shop.git");
    world.write(GUIDE, "# Guide\n\nRead on.\n");
    let _hold = world.model.hold(|_| true);
    let mut editor = world.editor();

    editor.begin(json!({"invocation": {"command": "building", "text": "#12, 13"}}));
    assert_eq!(editor.run, "build-issue12");

    editor.begin(json!({"invocation": {
        "command": "dialectic",
        "choice": "premortem",
        "current": GUIDE,
        "selection": "Read on.",
    }}));
    assert_eq!(editor.run, "premortem-guide");
}
