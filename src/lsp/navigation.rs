//! Conveniences on top of the diagnostics: hover, go to definition, symbols and inlay hints.

use super::client::Client;
use super::progress::waiting_on;
use crate::doc::{Doc, Section, render};
use crate::engine::document::BufferState;
use crate::engine::{Engine, Run};
use crate::proof::{self, citation};
use crate::text;
use crate::view::{DiagnosticCode, MarkKind, Place};
use lsp_types::{
    DocumentSymbolParams, InlayHintParams, Location, Position, Range, SymbolKind,
    TextDocumentPositionParams, Url,
};
use serde_json::{Value, json};
use std::rc::Rc;

/// A document that runs read, as one of them names it.
struct Reading<'e> {
    run: &'e Run,
    file: &'e str,
    doc: Rc<Doc>,
    is_own: bool,
}

impl Reading<'_> {
    fn covers(&self, place: &Place, offset: usize) -> bool {
        place.file == self.file && (place.span.start..=place.span.end).contains(&offset)
    }
}

fn explain(code: DiagnosticCode) -> Option<&'static str> {
    Some(match code {
        DiagnosticCode::Finding => {
            "A reviewer's finding. Its quote was looked up, and stands here. You can accept, rebut or dismiss it; it blocks nothing."
        }
        DiagnosticCode::Unverified => {
            "The words that this finding quotes stand nowhere, so the reviewer may have made them up."
        }
        DiagnosticCode::Drift => {
            "The work departs from the approved plan here. The daemon found that by itself, with no model."
        }
        _ => return None,
    })
}

impl Client {
    fn readings<'e>(&self, engine: &'e Engine, uri: &Url) -> Vec<Reading<'e>> {
        let Some(path) = self
            .path(uri)
            .filter(|path| self.buffer_state(engine, path) == BufferState::Current)
        else {
            return Vec::new();
        };
        engine
            .readers(&path)
            .filter_map(|(_, run)| {
                Some(Reading {
                    run,
                    file: run.name_of(&path)?,
                    doc: engine.doc(&path)?,
                    is_own: run.owns(&path),
                })
            })
            .collect()
    }

    fn offset(&self, doc: &Doc, position: Position) -> usize {
        self.span(doc, Range::new(position, position)).start
    }

    pub(super) fn hover(&self, engine: &Engine, params: &TextDocumentPositionParams) -> Value {
        let mut parts = Vec::new();
        for reading in self.readings(engine, &params.text_document.uri) {
            let offset = self.offset(&reading.doc, params.position);
            for item in reading
                .run
                .view
                .diagnostics
                .iter()
                .filter(|item| reading.covers(&item.place, offset))
            {
                let title = item.number.map_or(String::new(), |number| {
                    format!("**Finding {number} of {}.** ", reading.run.name)
                });
                parts.extend(
                    explain(item.code).map(|explanation| match self.options.rich {
                        // Those editors show the diagnostic beside the hover.
                        true => format!("{title}{explanation}"),
                        false => {
                            format!("{title}{}\n\n*{explanation}*", render::block(&item.message))
                        }
                    }),
                );
            }
            let marks = reading
                .run
                .view
                .marks
                .iter()
                .filter(|mark| reading.covers(&mark.place, offset));
            parts.extend(marks.filter_map(|mark| {
                if let MarkKind::Hover(text) = &mark.kind {
                    Some(render::block(text))
                } else {
                    None
                }
            }));
            if reading.covers(&reading.run.view.home, offset) && reading.run.spent().requests > 0 {
                let steps = reading
                    .run
                    .usage_by_step()
                    .iter()
                    .map(|(step, usage)| format!("{}: {usage}", render::code(step)));
                parts.push(format!(
                    "This run has used {}.\n\n{}",
                    reading.run.spent(),
                    render::bullets(steps)
                ));
            }
        }
        if parts.is_empty() {
            Value::Null
        } else {
            let kind = if self.can.markdown_hover {
                "markdown"
            } else {
                "plaintext"
            };
            json!({"contents": {"kind": kind, "value": parts.join("\n\n---\n\n")}})
        }
    }

    pub(super) fn definition(&self, engine: &Engine, params: &TextDocumentPositionParams) -> Value {
        let find = |reading: &Reading| {
            let (run, doc) = (reading.run, &reading.doc);
            let offset = self.offset(doc, params.position);
            let at_line = |file: &str, line: usize| {
                let (path, start) = (
                    run.scope.resolve(file).ok().filter(|path| path.is_file())?,
                    Position::new(line as u32, 0),
                );
                Some(Location {
                    uri: self.uri(&path),
                    range: Range::new(start, start),
                })
            };
            let line = doc.index().span(doc.text(), doc.index().line(offset));
            let (words, column) = (
                if reading.is_own {
                    &doc.text()[line.clone()]
                } else {
                    ""
                },
                offset - line.start,
            );
            let cited = citation::citations(words)
                .into_iter()
                .find(|citation| (citation.span.start..=citation.span.end).contains(&column));
            let in_code = words.get(..column).and_then(|before| {
                Some((
                    before.rsplit_once('`')?.1,
                    words[column..].split_once('`')?.0,
                ))
            });
            let link = || {
                run.view
                    .marks
                    .iter()
                    .filter(|mark| reading.covers(&mark.place, offset))
                    .find_map(|mark| match &mark.kind {
                        MarkKind::Link { file, word } => at_line(
                            file,
                            proof::test_line(&run.scope.text(file).ok()??, word).unwrap_or(0),
                        ),
                        _ => None,
                    })
            };
            // A finding leads to its entry, and the entry back to the words.
            let ends = run
                .view
                .diagnostics
                .iter()
                .filter_map(|item| Some((&item.place, item.entry.as_ref()?)))
                .flat_map(|(a, b)| [(a, b), (b, a)]);
            let other_end = || {
                ends.filter(|(from, _)| reading.is_own && reading.covers(from, offset))
                    .map(|(_, to)| self.location(engine, run, to))
                    .next()
            };
            cited
                .and_then(|cited| at_line(cited.path, cited.line.saturating_sub(1)))
                .or_else(|| in_code.and_then(|(head, tail)| at_line(&format!("{head}{tail}"), 0)))
                .or_else(link)
                .or_else(other_end)
        };
        json!(
            self.readings(engine, &params.text_document.uri)
                .iter()
                .find_map(find)
        )
    }

    fn symbols<'d>(&self, doc: &Doc, sections: impl Iterator<Item = Section<'d>>) -> Vec<Value> {
        let mut symbols = Vec::new();
        let mut covered = 0;
        for section in sections.filter(|section| !section.title().is_empty()) {
            if section.span().start >= covered {
                covered = section.span().end;
                let (range, selection) = (
                    self.range(doc, &section.span()),
                    self.range(doc, &section.line()),
                );
                symbols.push(json!({"name": section.title(), "kind": SymbolKind::STRING, "range": range, "selectionRange": selection, "children": self.symbols(doc, section.descendants())}));
            }
        }
        symbols
    }

    pub(super) fn document_symbols(&self, engine: &Engine, params: &DocumentSymbolParams) -> Value {
        let uri = &params.text_document.uri;
        let readings = self.readings(engine, uri);
        let Some(Reading { doc, .. }) = readings.iter().find(|reading| reading.is_own) else {
            return Value::Null;
        };
        if self.can.nested_symbols {
            return self.symbols(doc, doc.sections()).into();
        }

        let symbol = |section: Section| {
            let location = Location {
                uri: uri.clone(),
                range: self.range(doc, &section.span()),
            };
            json!({"name": section.title(), "kind": SymbolKind::STRING, "location": location})
        };
        doc.sections()
            .filter(|section| !section.title().is_empty())
            .map(symbol)
            .collect()
    }

    /// Each run, at what it is waiting for. File pickers hide `.socratic/`, so this is the way there.
    pub(super) fn workspace_symbols(&self, engine: &Engine, query: &str) -> Value {
        let query = text::key(query);
        let symbol = |run: &Run| {
            let name = format!("{} ({})", run.name, run.view.status);
            let letters = text::key(&format!("socratic {name}"));
            let mut letters = letters.chars();
            let location = || {
                self.location(
                    engine,
                    run,
                    waiting_on(run).map_or(&run.view.home, |item| &item.place),
                )
            };
            query.chars().all(|wanted| letters.any(|letter| letter == wanted)).then(|| json!({"name": name, "kind": SymbolKind::EVENT, "containerName": "socratic", "location": location()}))
        };
        engine
            .runs()
            .filter(|(_, run)| self.looks_at(&run.scope.root))
            .filter_map(|(_, run)| symbol(run))
            .collect()
    }

    pub(super) fn inlay_hints(&self, engine: &Engine, params: &InlayHintParams) -> Value {
        let mut hints = Vec::new();
        for Reading { run, file, doc, .. } in self.readings(engine, &params.text_document.uri) {
            let state = if run.is_busy() {
                Some("working")
            } else {
                waiting_on(run).map(|_| "waiting for you")
            };
            let spent = Some(run.spent())
                .filter(|spent| spent.requests > 0)
                .map(|spent| spent.to_string());
            let status = state
                .map(str::to_owned)
                .into_iter()
                .chain(spent)
                .collect::<Vec<_>>()
                .join(" · ");
            let marks = run.view.marks.iter().filter_map(|mark| {
                if let MarkKind::Hint(hint) = &mark.kind {
                    Some((&mark.place, hint))
                } else {
                    None
                }
            });
            for (place, label) in marks
                .chain([(&run.view.home, &status)])
                .filter(|(place, label)| place.file == file && !label.is_empty())
            {
                let position = self.range(&doc, &place.span).end;
                hints.extend(
                    (params.range.start.line..=params.range.end.line)
                        .contains(&position.line)
                        .then(
                            || json!({"position": position, "label": label, "paddingLeft": true}),
                        ),
                );
            }
        }
        Value::Array(hints)
    }
}
