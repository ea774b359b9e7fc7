//! Tells a client what runs are doing: progress, the log, and a notice when one needs the user.

use super::client::{Awaited, Client};
use super::protocol::{self, News};
use crate::engine::document::BufferState;
use crate::engine::{Engine, Output, Run, RunKey};
use crate::text;
use crate::view::{Diagnostic, DiagnosticCode, MarkKind};
use lsp_types::MessageType;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a client was last told about a run.
#[derive(Default)]
pub struct Shown {
    summary: u64,
    busy: bool,
    /// The progress token, and whether the client has accepted it.
    pub token: Option<(String, bool)>,
}

/// The item that the run is standing still for.
pub fn waiting_on(run: &Run) -> Option<&Diagnostic> {
    let items = || {
        run.view
            .diagnostics
            .iter()
            .filter(|item| item.code.blocks())
    };
    items()
        .find(|item| matches!(item.code, DiagnosticCode::Failed | DiagnosticCode::Format))
        .or(items().next())
}

fn doing(run: &Run) -> &str {
    run.view
        .diagnostics
        .iter()
        .find(|item| item.code == DiagnosticCode::Running)
        .map_or("", |item| &item.message)
}

/// Changes when a list of runs or a hint would, and not with every keystroke.
fn summary(run: &Run, behind: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    (
        &run.view.status,
        behind,
        run.is_busy(),
        run.spent().tokens(),
        run.view.offers.len(),
    )
        .hash(&mut hasher);
    run.view.diagnostics.iter().for_each(|item| {
        let is_shown_whole = item.code.blocks() || item.code == DiagnosticCode::Running;
        (
            item.code.name(),
            item.message.len(),
            is_shown_whole.then_some(&item.message),
        )
            .hash(&mut hasher)
    });
    run.view.marks.iter().for_each(|mark| {
        if let MarkKind::Hint(hint) = &mark.kind {
            hint.hash(&mut hasher)
        }
    });
    hasher.finish()
}

impl Client {
    fn report(&self, token: &str, value: Value) {
        self.notify("$/progress", json!({"token": token, "value": value}));
    }

    pub(super) fn begin_progress(&mut self, engine: &Engine, key: RunKey, token: &str) {
        let Some((run, (_, accepted))) = engine.run(key).zip(
            self.progress
                .get_mut(&key)
                .and_then(|shown| shown.token.as_mut())
                .filter(|(current, _)| current == token),
        ) else {
            return;
        };
        *accepted = true;
        self.report(token, json!({"kind": "begin", "title": run.name, "message": doing(run), "cancellable": !self.options.display_only}));
    }

    pub(super) fn show_progress(&mut self, engine: &Engine, runs: &BTreeSet<RunKey>) {
        let (mut news, mut in_view) = (false, false);
        for &key in runs {
            let run = engine.run(key).filter(|run| self.looks_at(&run.scope.root));
            let Some(mut shown) = self.progress.remove(&key).or(run.map(|_| Shown::default()))
            else {
                continue;
            };
            let (busy, summary) = (
                run.is_some_and(Run::is_busy),
                run.map_or(0, |run| summary(run, self.is_behind(engine, run))),
            );
            match shown.token.take() {
                Some((token, true)) if !busy => self.report(&token, json!({"kind": "end"})),
                Some((token, accepted)) if busy => {
                    if accepted && summary != shown.summary {
                        self.report(&token, json!({"kind": "report", "message": run.map(doing)}));
                    }
                    shown.token = Some((token, accepted));
                }
                None if busy && self.can.progress => {
                    let token = format!("socratic-{}-{key}-{summary:x}", std::process::id());
                    self.request(
                        "window/workDoneProgress/create",
                        json!({"token": token}),
                        Some(Awaited::Progress(key, token.clone())),
                    );
                    shown.token = Some((token, false));
                }
                _ => {}
            }
            news |= summary != shown.summary;
            let Some(run) = run else { continue };
            in_view |= summary != shown.summary
                && run
                    .view
                    .files
                    .iter()
                    .any(|file| self.open.contains_key(&run.path(file)));
            if let Some(item) =
                waiting_on(run).filter(|_| shown.busy && !busy && !self.options.command_line)
            {
                let news = self.notices.remove(&key).unwrap_or_default();
                self.announce(
                    engine,
                    run,
                    &format!("{news}{}", item.message.lines().next().unwrap_or("")),
                    Some(item),
                );
            }
            self.progress.insert(
                key,
                Shown {
                    summary,
                    busy,
                    ..shown
                },
            );
        }
        if news && self.options.rich {
            self.notify(protocol::RUNS_CHANGED, json!({}));
        }
        for (can, method) in [
            (self.can.lens_refresh, "workspace/codeLens/refresh"),
            (self.can.hint_refresh, "workspace/inlayHint/refresh"),
        ] {
            if can && in_view {
                self.request(method, Value::Null, None);
            }
        }
    }

    /// The names of the open files that have changed on disk, if any have.
    fn behind_disk(&self, engine: &Engine) -> Option<String> {
        let behind = self
            .open
            .keys()
            .filter(|path| self.buffer_state(engine, path) == BufferState::ChangedOnDisk);
        let names: Vec<_> = behind
            .filter_map(|path| Some(path.file_name()?.to_string_lossy()))
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    pub(super) fn pass_on_notices(&mut self, engine: &Engine) {
        for (key, words) in std::mem::take(&mut self.notices) {
            engine
                .run(key)
                .into_iter()
                .for_each(|run| self.announce(engine, run, words.trim_end(), None));
        }
    }

    /// A notice never opens a file or asks anything, since the user may be typing.
    fn announce(&self, engine: &Engine, run: &Run, words: &str, item: Option<&Diagnostic>) {
        if !self.options.rich {
            // This replaces the message that named them, on the one line that the editor has.
            let reload = self
                .behind_disk(engine)
                .filter(|_| item.is_some())
                .map_or(String::new(), |names| format!(" Reload {names}."));
            let words = text::headline(
                &format!("{}: {words}", run.name),
                100usize.saturating_sub(reload.len()).max(45),
            );
            return self.show_message(MessageType::INFO, &(words + &reload));
        }
        let location = item.map(|item| self.location(engine, run, &item.place));
        self.notify(
            protocol::NOTICE,
            News {
                run: run.name.clone(),
                root: run.scope.root.clone(),
                text: text::visible(words).into_owned(),
                step: None,
                location,
            },
        );
    }

    pub(super) fn tell(&mut self, engine: &Engine, output: &Output) {
        let seen = |key: &RunKey| {
            engine
                .run(*key)
                .filter(|run| self.looks_at(&run.scope.root))
        };
        match output {
            Output::Notice { run, text } if seen(run).is_some() => {
                *self.notices.entry(*run).or_default() += &format!("{text} ")
            }
            Output::Activity {
                run: key,
                step,
                text,
            } => {
                let Some(run) = seen(key) else { return };
                let text = text::visible(text).into_owned();
                if let Some((token, true)) = self
                    .progress
                    .get(key)
                    .and_then(|shown| shown.token.as_ref())
                {
                    self.report(token, json!({"kind": "report", "message": format!("{} {}", doing(run), text::headline(text.lines().next().unwrap_or(""), 50))}));
                }
                match self.options.rich {
                    true => self.notify(
                        protocol::ACTIVITY,
                        News {
                            run: run.name.clone(),
                            root: run.scope.root.clone(),
                            text,
                            step: Some(step.clone()),
                            location: None,
                        },
                    ),
                    false => self.notify(
                        "window/logMessage",
                        json!({"type": MessageType::LOG, "message": format!("{}: {text}", run.name)}),
                    ),
                }
            }
            Output::Touched(paths)
                if !self.options.rich && paths.iter().any(|path| self.open.contains_key(path)) =>
            {
                self.behind_disk(engine).into_iter().for_each(|names| {
                    self.show_message(
                        MessageType::WARNING,
                        &format!("The implementer changed {names}. Reload before you edit."),
                    )
                });
            }
            _ => {}
        }
    }
}
