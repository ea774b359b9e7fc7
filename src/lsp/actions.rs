//! A run's offers as code actions and code lenses.

use super::client::Client;
use super::progress::waiting_on;
use super::protocol::{self, Action};
use crate::engine::{Engine, Run};
use crate::text::{self, Span};
use crate::view::{ActionKind, Offer, Place};
use anyhow::Result;
use lsp_types::{CodeLensParams, Command, Location, Range, Url};
use serde::Deserialize;
use serde_json::{Value, json};

pub fn action(run: &Run, offer: &Offer) -> Action {
    let Offer {
        kind,
        subject,
        digest,
        prompt,
        ..
    } = offer;
    let title = text::visible(&offer.title).into_owned();
    Action {
        root: run.scope.root.clone(),
        run: run.name.clone(),
        kind: *kind,
        subject: subject.clone(),
        digest: digest.clone(),
        title,
        prompt: prompt.clone(),
        at: None,
        text: None,
        flags: None,
    }
}

fn command(action: Action) -> Command {
    Command {
        title: action.title.clone(),
        command: protocol::ACT.to_owned(),
        arguments: Some(vec![json!(action)]),
    }
}

/// Orders a menu: what belongs to the cursor's place comes first, and nothing that lets an agent write leads it.
pub fn menu<'r>(offers: impl Iterator<Item = &'r Offer>) -> Vec<&'r Offer> {
    let mut offers: Vec<&Offer> = offers.collect();
    let drastic = |offer: &Offer| {
        matches!(
            offer.kind,
            ActionKind::Redo | ActionKind::Abandon | ActionKind::Undo
        )
    };
    offers.sort_by_key(|offer| {
        (
            drastic(offer),
            offer.kind.only_shows(),
            matches!(offer.kind, ActionKind::Note | ActionKind::Start),
            offer.places.is_empty(),
        )
    });
    if let Some(harmless) = offers
        .iter()
        .position(|offer| !offer.kind.may_write() && !drastic(offer))
    {
        offers[..=harmless].rotate_right(1);
    }
    offers
}

impl Client {
    pub(super) fn may_decide(&self, engine: &Engine, run: &Run) -> bool {
        !self.options.display_only && !self.is_behind(engine, run)
    }

    pub(super) fn code_actions(&mut self, engine: &Engine, params: &Value) -> Result<Value> {
        let (uri, range) = (
            Url::deserialize(&params["textDocument"]["uri"])?,
            Range::deserialize(&params["range"])?,
        );
        let wanted = params["context"]["only"]
            .as_array()
            .is_none_or(|kinds| kinds.iter().any(|kind| *kind == "quickfix" || *kind == ""));
        let Some(path) = self
            .path(&uri)
            .filter(|_| wanted && !self.options.display_only)
        else {
            return Ok(json!([]));
        };
        let mut commands = Vec::new();
        let mut is_ours = false;
        for (_, run) in engine.readers(&path) {
            is_ours |= run.owns(&path)
                && (!run.view.finished
                    || run
                        .view
                        .files
                        .first()
                        .is_some_and(|main| run.is_at(main, &path)));
            let Some((doc, file)) = engine
                .doc(&path)
                .zip(run.name_of(&path))
                .filter(|_| self.may_decide(engine, run))
            else {
                continue;
            };
            // Whole lines count, so that the cursor need not be on the very words.
            let selected = self.span(&doc, range);
            let line = |offset| doc.index().span(doc.text(), doc.index().line(offset));
            let lines: Span = line(selected.start).start
                ..line(selected.end.saturating_sub(1).max(selected.start)).end;
            let here = |place: &Place| {
                place.file == file && place.span.start <= lines.end && lines.start <= place.span.end
            };
            let anywhere = run.owns(&path) && (!run.view.finished || here(&run.view.home));
            let applies = |offer: &&Offer| {
                if offer.places.is_empty() {
                    anywhere
                } else {
                    offer.places.iter().any(here)
                }
            };
            let offers = run
                .view
                .offers
                .iter()
                .filter(applies)
                .filter(|offer| offer.kind != ActionKind::Say || self.options.rich);
            let at = |offer: &Offer| {
                matches!(offer.kind, ActionKind::Note | ActionKind::Revise).then(|| Location {
                    uri: uri.clone(),
                    range,
                })
            };
            commands.extend(menu(offers).into_iter().map(|offer| {
                command(Action {
                    at: at(offer),
                    ..action(run, offer)
                })
            }));
            if let Some(item) =
                waiting_on(run).filter(|item| run.owns(&path) && item.place.file != file)
            {
                let title = format!("Go to what is waiting, in {}", item.place.file);
                commands.push(Command {
                    title,
                    command: protocol::NEXT.to_owned(),
                    arguments: Some(vec![json!({"root": run.scope.root, "run": run.name})]),
                });
            }
        }
        if !is_ours {
            commands.extend(self.starters(
                engine,
                &path,
                range,
                params["context"]["triggerKind"] == 2,
            ));
        }
        self.focus = Some(path);
        if !self.can.action_literals {
            return Ok(json!(commands));
        }
        Ok(commands
            .into_iter()
            .map(|command| json!({"title": command.title, "kind": "quickfix", "command": command}))
            .collect())
    }

    pub(super) fn code_lenses(&self, engine: &Engine, params: &CodeLensParams) -> Value {
        let Some(path) = self.path(&params.text_document.uri) else {
            return json!([]);
        };
        let mut lenses = Vec::new();
        for (_, run) in engine
            .readers(&path)
            .filter(|(_, run)| self.may_decide(engine, run))
        {
            for (offer, place) in run.view.offers.iter().filter_map(|offer| {
                Some((
                    offer,
                    offer
                        .lens
                        .as_ref()
                        .filter(|place| run.is_at(&place.file, &path))?,
                ))
            }) {
                let mut command = command(action(run, offer));
                // The line below says the rest.
                command.title.truncate(
                    command
                        .title
                        .find([':', ','])
                        .unwrap_or(command.title.len()),
                );
                lenses.push(
                    json!({"range": self.location(engine, run, place).range, "command": command}),
                );
            }
        }
        Value::Array(lenses)
    }
}
