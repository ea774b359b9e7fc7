//! How an editor starts a run: by a command, or by a code action on an ordinary file.

use super::StartRequest;
use serde::Serialize;
use std::path::Path;

/// A command of the editor plugins. `socratic/starts` sends it as it is.
#[derive(Serialize)]
pub struct EditorCommand {
    pub title: &'static str,
    pub input: EditorInput,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<ChoiceList>,
}

/// What an editor gives to the command's positional parameter.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum EditorInput {
    /// Typed text, followed by the selected lines.
    Text { prompt: TextPrompt },
    /// The named files, or else the current one.
    Files,
    /// Typed text. With none, or with a selection, the command gets `open_file`.
    TextOrFile { prompt: TextPrompt },
    /// Numbers of issues, or else files as for `Files`.
    Issues { prompt: TextPrompt },
}

#[derive(Serialize)]
pub struct TextPrompt {
    /// A word or two, for a command line.
    pub label: &'static str,
    /// For an input box.
    pub question: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<&'static str>,
}

/// A value that the user picks before giving the input.
#[derive(Serialize)]
pub struct ChoiceList {
    #[serde(skip)]
    pub parameter: &'static str,
    pub prompt: &'static str,
    pub options: &'static [ChoiceOption],
}

#[derive(Serialize)]
pub struct ChoiceOption {
    pub value: &'static str,
    pub description: &'static str,
}

/// A code action that starts a run.
pub struct StartAction {
    pub title: &'static str,
    /// Its place among the actions of all workflows. Lower comes first.
    pub order: u8,
    /// None where the action does not apply. This runs as the cursor moves, so it has to be cheap.
    pub request: fn(&Cursor) -> Option<StartRequest>,
}

/// Where code actions are asked for.
pub struct Cursor<'a> {
    pub path: &'a Path,
    /// The whole buffer.
    pub text: &'a str,
    /// From 0.
    pub line: usize,
    /// The buffer from the start of the cursor's line.
    pub rest: &'a str,
    /// The selected text, if it is long enough to be a subject.
    pub selection: Option<&'a str>,
    pub is_prose: bool,
    /// The cursor is on the title of a prose document. Actions on the whole document stand there,
    /// so that the menu on its other lines stays short.
    pub on_title: bool,
    /// Finding the project's root reads the disk, so it waits until an action needs it.
    pub find_file: &'a dyn Fn() -> String,
}

impl Cursor<'_> {
    /// The file's path from the project's root.
    pub fn file(&self) -> String {
        (self.find_file)()
    }
}
