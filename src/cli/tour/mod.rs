//! `socratic tour`: the whole loop on a small sample repository.

use super::arguments::Editor;
use super::daemon_client::DaemonClient;
use super::decide::Choice;
use super::interaction::{self, carry_on};
use super::{present, setup, start, terminal};
use crate::config::{Env, Folders};
use crate::flow::start::StartRequest;
use crate::git::Git;
use crate::lsp::protocol::RunInfo;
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

fn make_sample(env: &Env, shop: &Path) -> Result<()> {
    SAMPLE
        .iter()
        .try_for_each(|(file, text)| disk::replace(&shop.join(file), text.as_bytes()))?;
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
    ])
    .map(drop)
}

pub fn run(
    mut folders: Folders,
    live: bool,
    editor: Option<Editor>,
    into: Option<PathBuf>,
) -> Result<bool> {
    let env = Env::current();
    env.which("python3")
        .context("The sample's tests need python3 on the PATH. Install it, then try again.")?;
    let folder = canonical(&into.map_or_else(
        || {
            Ok(tempfile::Builder::new()
                .prefix("socratic-tour-")
                .tempdir()?
                .keep())
        },
        std::path::absolute,
    )?);
    ensure!(
        std::fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .next()
            .is_none(),
        "{} is not empty. Name a new folder.",
        folder.display()
    );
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
    if let Some(editor) = editor {
        let run = daemon.follow(&shop, NAME)?;
        let (menu, next) = match editor {
            Editor::Nvim => ("gra", ":Socratic next"),
            Editor::Helix => ("Space a", "Space = n"),
            Editor::Vscode => ("Ctrl+.", "A click on the status bar item"),
        };
        terminal::document(&format!(
            "The question is a diagnostic in the session file. Type after **Answer:**, then open the code actions with {menu}. Every later decision is a code action too. {next} goes to whatever is waiting."
        ));
        return setup::open_for_tour(editor, &folder, &shop, &run.file, &folders.settings);
    }
    let well = if terminal::is_interactive() {
        terminal::document(
            "You will answer questions, choose an option, confirm a plan and close the session. Try the critic at a gate. Nothing is written to the shop until you confirm.",
        );
        carry_on(&mut daemon, &shop, NAME, false, None)?
    } else {
        terminal::say(
            "There is no terminal, so the tour plays your part as well, in the sample only.\n",
        );
        play(&mut daemon, &shop)?
    };
    terminal::document(&format!(
        "\nThe session and its plan are in {}. `socratic setup` connects your editor, and `socratic doctor` checks your model.",
        shop.join(".socratic").display()
    ));
    Ok(well)
}

/// Takes the obvious decision at each stop, running the critic once at each gate.
fn play(daemon: &mut DaemonClient, shop: &Path) -> Result<bool> {
    const MOST_DECISIONS: usize = 40;
    let mut before: Option<RunInfo> = None;
    for _ in 0..MOST_DECISIONS {
        let run = daemon.follow(shop, NAME)?;
        present::document(&interaction::news(&run, before.as_ref()));
        present::items(&run);
        let critic = run.latest.is_empty().then_some(ActionKind::Critic);
        let kinds = critic.into_iter().chain([
            ActionKind::Accept,
            ActionKind::Answer,
            ActionKind::Approve,
            ActionKind::Confirm,
            ActionKind::Close,
        ]);
        let words = |kind| {
            (kind == ActionKind::Answer)
                .then(|| "Keep it simple: the same for every customer.".to_owned())
        };
        let Some(action) = kinds
            .filter(|_| !present::has_failed(&run))
            .find_map(|kind| Choice::of(kind).text(words(kind)).pick(&run).ok())
        else {
            present::heading(&run);
            return Ok(run.finished);
        };
        terminal::say(&format!(
            "> {}{}\n",
            action.title,
            action
                .text
                .as_ref()
                .map_or(String::new(), |text| format!(": {text}"))
        ));
        daemon.act(&action)?;
        before = Some(run);
    }
    Ok(false)
}
