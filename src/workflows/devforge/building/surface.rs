//! Finds out how the project is used, and so what the evaluator will drive.

use super::keys;
use crate::flow::{Cx, Flow, Surface, Transaction};
use crate::view::{ActionKind, Offer};

const MANIFESTS: &[&str] = &[
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "requirements.txt",
    "go.mod",
];

// What a manifest says of each surface. A word in quotes is a key of `package.json`.
const NATIVE_WORDS: &[&str] = &["\"electron\"", "tauri"];
const WEB_WORDS: &[&str] = &["\"react\"", "\"vue\"", "\"svelte\"", "\"next\""];
const SERVICE_WORDS: &[&str] = &[
    "express",
    "fastify",
    "fastapi",
    "flask",
    "django",
    "axum",
    "actix",
    "gin-gonic",
];
const CLI_WORDS: &[&str] = &["\"bin\"", "[project.scripts]", "[[bin]]"];

/// In the order in which they are offered.
const CHOICES: [Surface; 5] = [
    Surface::Cli,
    Surface::Library,
    Surface::Service,
    Surface::Web,
    Surface::Native,
];

/// The surface that was requested, or that the manifests point to, or else that the user chooses.
pub fn settle(cx: &mut Cx, requested: Option<Surface>) -> Flow<Surface> {
    cx.pin(
        &keys::SURFACE,
        "Finding the surface",
        |cx| match requested.or(guess(cx)) {
            Some(surface) => Ok(surface),
            None => ask(cx),
        },
    )
}

fn guess(cx: &Cx) -> Option<Surface> {
    let manifests: String = MANIFESTS
        .iter()
        .filter_map(|file| Some(cx.doc(file)?.text().to_lowercase() + "\n"))
        .collect();
    let mentions = |words: &[&str]| words.iter().any(|word| has_whole_word(&manifests, word));

    if mentions(NATIVE_WORDS) {
        Some(Surface::Native)
    } else if mentions(WEB_WORDS) || cx.doc("index.html").is_some() {
        Some(Surface::Web)
    } else if mentions(SERVICE_WORDS) {
        Some(Surface::Service)
    } else if mentions(CLI_WORDS) || cx.doc("src/main.rs").is_some() {
        Some(Surface::Cli)
    } else if !manifests.is_empty() {
        Some(Surface::Library)
    } else {
        None
    }
}

fn has_whole_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphabetic)
            && !text[start + word.len()..].starts_with(char::is_alphabetic)
    })
}

fn ask(cx: &mut Cx) -> Flow<Surface> {
    for (surface, number) in CHOICES.into_iter().zip(1..) {
        let title = format!(
            "Approve option {number}: evaluate it as a {} artifact",
            surface.name()
        );
        let choose = Transaction::go().fact(&keys::SURFACE, surface);
        cx.offer(Offer::fixed(ActionKind::Approve, title, choose).subject(number));
    }

    let message = "Nothing here says how the project is used. Choose what the evaluator will \
                   drive: 1 cli, 2 library, 3 service, 4 web or 5 native.";
    cx.gate(cx.home(), message)
}
