//! `socratic tour`: the whole loop on a small sample repository.

use super::arguments::Editor;
use super::choice::OfferChoice;
use super::daemon_client::DaemonClient;
use super::interaction::carry_on;
use super::{present, progress, setup, start, terminal};
use crate::config::{Env, Folders};
use crate::flow::start::StartRequest;
use crate::git::Git;
use crate::lsp::protocol::{Action, RunInfo};
use crate::store::{canonical, disk};
use crate::view::ActionKind;
use crate::workflows::socratic;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

const NAME: &str = "free-shipping";
const TICKET: &str = "Orders of 50.00 or more should ship free.";
const SAMPLE: [(&str, &str); 3] = [
    ("shipping.py", include_str!("sample/shipping.py")),
    ("test_shipping.py", include_str!("sample/test_shipping.py")),
    (".gitignore", "__pycache__/\n.socratic/\n.helix/\n"),
];
const SETTINGS: &str = "[models]\ndefault = \"tour/script\"\n\n[providers.tour]\napi = \"script\"\nscript = \"script.json\"\n";

pub fn run(
    mut folders: Folders,
    live: bool,
    editor: Option<Editor>,
    into: Option<PathBuf>,
) -> Result<bool> {
    let env = Env::current();
    env.which("python3")
        .context("The sample's tests need python3 on the PATH. Install it, then try again.")?;

    let folder = empty_folder(into)?;
    let shop = folder.join("shop");
    make_sample(&env, &shop)?;

    let model = if live {
        "The replies come from your own model."
    } else {
        folders.settings = folder.join("config.toml");
        disk::replace(&folders.settings, SETTINGS.as_bytes())?;
        disk::replace(&folder.join("script.json"), include_bytes!("script.json"))?;
        "The model's replies are a script, written by a model beforehand, so they do not depend on what you type. The daemon, gates, tools and tests are real."
    };
    terminal::document(&format!(
        "# A tour of socratic\nA tiny shop is in {}. Its ticket: \"{TICKET}\"\n{model}\n\n",
        shop.display()
    ));

    let mut daemon = DaemonClient::open(&folders, &shop)?;
    let request = StartRequest::about(TICKET).with("acknowledged", true);
    start::begin(
        &mut daemon,
        &socratic::WORKFLOW,
        request,
        Some(NAME.to_owned()),
    )?;

    match editor {
        Some(editor) => go_on_in_editor(&mut daemon, editor, &folder, &shop),
        None => go_on_in_terminal(&mut daemon, &shop),
    }
}

/// The folder that the user has named, or else a temporary one that is kept.
fn empty_folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let folder = match named {
        Some(folder) => std::path::absolute(folder)?,
        None => tempfile::Builder::new()
            .prefix("socratic-tour-")
            .tempdir()?
            .keep(),
    };
    let folder = canonical(&folder);

    let has_entries = std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !has_entries,
        "{} is not empty. Name a new folder.",
        folder.display()
    );
    Ok(folder)
}

fn make_sample(env: &Env, shop: &Path) -> Result<()> {
    for (file, text) in SAMPLE {
        disk::replace(&shop.join(file), text.as_bytes())?;
    }

    let git = Git::new(env, shop);
    git.text(&["init", "--quiet", "--initial-branch", NAME])?;
    git.text(&["add", "."])?;
    git.text(&[
        "-c",
        "user.name=socratic tour",
        "-c",
        "user.email=tour@example.invalid",
        "-c",
        "commit.gpgSign=false",
        "commit",
        "--quiet",
        "-m",
        "Price shipping at a flat rate",
    ])?;
    Ok(())
}

fn go_on_in_editor(
    daemon: &mut DaemonClient,
    editor: Editor,
    folder: &Path,
    shop: &Path,
) -> Result<bool> {
    let run = progress::follow(daemon, shop, NAME)?;

    let (menu, next) = match editor {
        Editor::Nvim => ("gra", ":Socratic next"),
        Editor::Helix => ("Space a", "Space = n"),
        Editor::Vscode => ("Ctrl+.", "A click on the status bar item"),
    };
    terminal::document(&format!(
        "The question is a diagnostic in the session file. Type after **Answer:**, then open the code actions with {menu}. Every later decision is a code action too. {next} goes to whatever is waiting."
    ));
    setup::open_for_tour(editor, folder, shop, &run.file, &daemon.folders.settings)
}

fn go_on_in_terminal(daemon: &mut DaemonClient, shop: &Path) -> Result<bool> {
    let has_succeeded = if terminal::is_interactive() {
        terminal::document(
            "You will answer questions, choose an option, confirm a plan and close the session. Try the critic at a gate. Nothing is written to the shop until you confirm.",
        );
        carry_on(daemon, shop, NAME, false, None)?
    } else {
        terminal::print_line(
            "There is no terminal, so the tour plays your part as well, in the sample only.\n",
        );
        play(daemon, shop)?
    };

    terminal::document(&format!(
        "\nThe session and its plan are in {}. `socratic setup` connects your editor, and `socratic doctor` checks your model.",
        shop.join(".socratic").display()
    ));
    Ok(has_succeeded)
}

/// Plays the user's part. Returns whether the session was finished.
fn play(daemon: &mut DaemonClient, shop: &Path) -> Result<bool> {
    const MOST_DECISIONS: usize = 40;

    let mut before: Option<RunInfo> = None;
    for _ in 0..MOST_DECISIONS {
        let run = progress::follow(daemon, shop, NAME)?;
        present::document(&present::new_reading(&run, before.as_ref()));
        present::items(&run);

        let Some(action) = obvious_decision(&run) else {
            present::heading(&run);
            return Ok(run.finished);
        };
        match &action.text {
            Some(text) => terminal::print_line(&format!("> {}: {text}\n", action.title)),
            None => terminal::print_line(&format!("> {}\n", action.title)),
        }

        daemon.act(&action)?;
        before = Some(run);
    }
    Ok(false)
}

/// The decision that takes the session on, after running the critic once at each gate.
fn obvious_decision(run: &RunInfo) -> Option<Action> {
    if present::has_failed(run) {
        return None;
    }
    if run.latest.is_empty()
        && let Ok(critic) = OfferChoice::of(ActionKind::Critic).pick(run)
    {
        return Some(critic);
    }

    let answer = "Keep it simple: the same for every customer.".to_owned();
    let choices = [
        OfferChoice::of(ActionKind::Accept),
        OfferChoice::of(ActionKind::Answer).text(Some(answer)),
        OfferChoice::of(ActionKind::Approve),
        OfferChoice::of(ActionKind::Confirm),
        OfferChoice::of(ActionKind::Close),
    ];
    choices.into_iter().find_map(|choice| choice.pick(run).ok())
}
