//! One connected client: what it can do, what it has open, and the conversions at its boundary.

use super::protocol::Options;
use crate::doc::Doc;
use crate::engine::document::BufferState;
use crate::engine::{ClientId, Engine, Requester, Run, RunKey};
use crate::store::canonical;
use crate::text::Span;
use crate::text::diff::Edit;
use crate::text::position::{Encoding, Lines};
use crate::view::Place;
use crossbeam_channel::Sender;
use lsp_server::{Message, Notification, Request, RequestId};
use lsp_types::{Location, MessageType, Position, Range, Url};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// A client's capabilities, as plain flags.
#[derive(Default)]
pub struct Abilities {
    pub edits: bool,
    pub versioned_edits: bool,
    pub show_document: bool,
    pub action_literals: bool,
    pub nested_symbols: bool,
    pub markdown_hover: bool,
    pub progress: bool,
    pub lens_refresh: bool,
    pub hint_refresh: bool,
}

/// What a reply from the client is for.
pub enum Awaited {
    Edit(PathBuf),
    Progress(RunKey, String),
}

pub struct Client {
    pub id: ClientId,
    outbox: Sender<Message>,
    pub requester: Requester,
    pub options: Options,
    pub can: Abilities,
    /// None until `initialize`.
    encoding: Option<Encoding>,
    /// Each workspace folder as it really is, and as the client spells it.
    pub folders: Vec<(PathBuf, PathBuf)>,
    /// The roots that it has asked about or started a run in.
    pub roots: BTreeSet<PathBuf>,
    pub open: BTreeMap<PathBuf, Url>,
    paths: HashMap<Url, PathBuf>,
    /// The file in which the user last did something.
    pub focus: Option<PathBuf>,
    pub published: super::diagnostics::Published,
    pub progress: HashMap<RunKey, super::progress::Shown>,
    /// What has happened to each run since the last message. Editors have one line for it all.
    pub notices: BTreeMap<RunKey, String>,
    pub awaited: HashMap<RequestId, Awaited>,
    requests: u64,
}

impl Client {
    pub fn new(id: ClientId, outbox: Sender<Message>) -> Self {
        let (requester, options, can, folders, roots, open, paths, published, progress, awaited) =
            Default::default();
        Self {
            id,
            outbox,
            requester,
            options,
            can,
            encoding: None,
            folders,
            roots,
            open,
            paths,
            focus: None,
            published,
            progress,
            notices: BTreeMap::new(),
            awaited,
            requests: 0,
        }
    }

    /// Reads the parameters loosely, since clients differ in what they leave out. Returns the chosen encoding's name.
    pub fn initialize(&mut self, params: &Value) -> &'static str {
        let can =
            |pointer: &str| params["capabilities"].pointer(pointer) == Some(&Value::Bool(true));
        self.can = Abilities {
            edits: can("/workspace/applyEdit"),
            // Neovim says only the second, which implies the first.
            versioned_edits: can("/workspace/workspaceEdit/documentChanges")
                || params["capabilities"]["workspace"]["workspaceEdit"]["resourceOperations"]
                    .is_array(),
            show_document: can("/window/showDocument/support"),
            action_literals:
                params["capabilities"]["textDocument"]["codeAction"]["codeActionLiteralSupport"]
                    .is_object(),
            nested_symbols: can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            markdown_hover: params["capabilities"]["textDocument"]["hover"]["contentFormat"]
                .as_array()
                .is_some_and(|formats| formats.contains(&json!("markdown"))),
            progress: can("/window/workDoneProgress"),
            lens_refresh: can("/workspace/codeLens/refreshSupport"),
            hint_refresh: can("/workspace/inlayHint/refreshSupport"),
        };
        self.options =
            serde_json::from_value(params["initializationOptions"].clone()).unwrap_or_default();
        let offered = |name: &&(&str, Encoding)| {
            params["capabilities"]["general"]["positionEncodings"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name.0)))
        };
        let (name, encoding) = *[("utf-8", Encoding::Utf8), ("utf-32", Encoding::Utf32)]
            .iter()
            .find(offered)
            .unwrap_or(&("utf-16", Encoding::Utf16));
        self.encoding = Some(encoding);
        name
    }

    pub fn is_initialized(&self) -> bool {
        self.encoding.is_some()
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding.unwrap_or(Encoding::Utf16)
    }

    pub fn looks_at(&self, root: &Path) -> bool {
        self.roots.contains(root)
            || self
                .folders
                .iter()
                .any(|(folder, _)| root.starts_with(folder))
            || self
                .open
                .range(root.to_owned()..)
                .next()
                .is_some_and(|(path, _)| path.starts_with(root))
    }

    /// Whether this client's copy of one of the run's files is not the text that the run is evaluated on.
    pub fn is_behind(&self, engine: &Engine, run: &Run) -> bool {
        run.view
            .files
            .iter()
            .any(|file| self.buffer_state(engine, &run.path(file)) != BufferState::Current)
    }

    pub fn buffer_state(&self, engine: &Engine, path: &Path) -> BufferState {
        engine
            .document(path)
            .map_or(BufferState::Current, |document| {
                document.buffer_state(self.id)
            })
    }

    pub fn send(&self, message: impl Into<Message>) {
        let _ = self.outbox.send(message.into());
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(Notification::new(method.to_owned(), params));
    }

    pub fn request(&mut self, method: &str, params: Value, awaited: Option<Awaited>) {
        self.requests += 1;
        // A relay outlives the daemon, so a late reply must not be taken for one to the next daemon.
        let id = RequestId::from(format!("{}-{}", std::process::id(), self.requests));
        self.awaited
            .extend(awaited.map(|awaited| (id.clone(), awaited)));
        self.send(Request {
            id,
            method: method.to_owned(),
            params,
        });
    }

    /// One line, since a longer message makes some editors wait for a key.
    pub fn show_message(&self, kind: MessageType, text: &str) {
        self.notify(
            "window/showMessage",
            json!({"type": kind, "message": crate::text::visible(&crate::text::headline(text, 200))}),
        );
    }

    /// A client that cannot open a file is told where it is.
    pub fn show_document(&mut self, location: &Location) {
        if !self.can.show_document {
            let path = location.uri.to_file_path().unwrap_or_default();
            let message = format!("Open {}:{}", path.display(), location.range.start.line + 1);
            return self.notify(
                "window/showMessage",
                json!({"type": MessageType::INFO, "message": crate::text::visible(&message)}),
            );
        }
        self.request(
            "window/showDocument",
            json!({"uri": location.uri, "takeFocus": true, "selection": location.range}),
            None,
        );
    }

    pub fn remember(&mut self, uri: &Url) -> Option<PathBuf> {
        let path = self.path(uri)?;
        self.open.insert(path.clone(), uri.clone());
        self.paths.insert(uri.clone(), path.clone());
        Some(path)
    }

    pub fn forget(&mut self, uri: &Url) -> Option<PathBuf> {
        let path = self.paths.remove(uri)?;
        self.open.remove(&path);
        Some(path)
    }

    pub fn path(&self, uri: &Url) -> Option<PathBuf> {
        self.paths.get(uri).cloned().or_else(|| {
            Some(canonical(
                &uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?,
            ))
        })
    }

    /// A file's address as this client would spell it, through the links that it came by.
    pub fn uri(&self, path: &Path) -> Url {
        let spelt = || {
            self.folders
                .iter()
                .find_map(|(real, spelt)| Some(spelt.join(path.strip_prefix(real).ok()?)))
                .unwrap_or_else(|| path.to_owned())
        };
        self.open.get(path).cloned().unwrap_or_else(|| {
            Url::from_file_path(spelt()).expect("the engine's paths are absolute")
        })
    }

    fn range_in(&self, lines: &Lines, text: &str, span: &Span) -> Range {
        let position = |offset| {
            let (line, character) = lines.position(text, offset, self.encoding());
            Position { line, character }
        };
        Range {
            start: position(span.start),
            end: position(span.end),
        }
    }

    pub fn range(&self, doc: &Doc, span: &Span) -> Range {
        self.range_in(doc.index(), doc.text(), span)
    }

    pub fn span(&self, doc: &Doc, range: Range) -> Span {
        super::changes::span(doc.index(), doc.text(), range, self.encoding())
    }

    pub fn location(&self, engine: &Engine, run: &Run, place: &Place) -> Location {
        let path = run.path(&place.file);
        Location {
            range: engine
                .doc(&path)
                .map(|doc| self.range(&doc, &place.span))
                .unwrap_or_default(),
            uri: self.uri(&path),
        }
    }

    pub fn edit(&mut self, path: &Path, version: i32, before: &str, edits: &[Edit]) {
        let lines = Lines::new(before);
        let edits: Vec<Value> = edits
            .iter()
            .map(|edit| json!({"range": self.range_in(&lines, before, &edit.span), "newText": edit.text}))
            .collect();
        let uri = self.uri(path);
        let edit = if self.can.versioned_edits {
            json!({"documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": edits}]})
        } else {
            json!({"changes": {uri: edits}})
        };
        self.request(
            "workspace/applyEdit",
            json!({"label": "socratic", "edit": edit}),
            Some(Awaited::Edit(path.to_owned())),
        );
    }
}
