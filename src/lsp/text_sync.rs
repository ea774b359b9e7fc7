//! Keeps the engine and a client's buffers in step, in both directions.

use super::client::Client;
use super::{Server, changes};
use crate::engine::ClientId;
use crate::text::diff::Edit;
use crate::text::position::Lines;
use ls_types::request::ApplyWorkspaceEdit;
use ls_types::{
    ApplyWorkspaceEditParams, DidChangeTextDocumentParams, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextDocumentItem, TextEdit, Uri,
    WorkspaceEdit,
};
use std::collections::HashMap;
use std::path::PathBuf;

impl Server {
    pub(super) fn did_open(&mut self, id: ClientId, document: TextDocumentItem) {
        let (client, engine) = self.client_and_engine(id);
        let Some(path) = client.mark_open(&document.uri) else {
            return;
        };

        client.published.due.insert(path.clone());
        client.focus = Some(path.clone());
        engine.guard_document(&path, |engine| {
            engine.opened(id, &path, document.text, document.version, client.can.edits);
        });
    }

    pub(super) fn did_change(&mut self, id: ClientId, params: &DidChangeTextDocumentParams) {
        let (client, engine) = self.client_and_engine(id);
        let Some(path) = client.path(&params.text_document.uri) else {
            return;
        };
        let Some(buffer) = client.buffer(engine, &path) else {
            return;
        };

        let mut rope = buffer.rope.clone();
        changes::apply(&mut rope, &params.content_changes, client.encoding);
        engine.guard_document(&path, |engine| {
            engine.changed(id, &path, rope, params.text_document.version);
        });

        client.published.due.insert(path.clone());
        client.focus = Some(path);
    }

    pub(super) fn did_save(&mut self, id: ClientId, uri: &Uri) {
        let (client, engine) = self.client_and_engine(id);
        let Some(path) = client.path(uri) else {
            return;
        };

        engine.guard_document(&path, |engine| engine.saved(id, &path));
        client.published.due.insert(path.clone());
        self.compare_after_save(&path);
    }

    pub(super) fn did_close(&mut self, id: ClientId, uri: &Uri) {
        let (client, engine) = self.client_and_engine(id);
        let Some(path) = client.mark_closed(uri) else {
            return;
        };

        engine.guard_document(&path, |engine| engine.closed(id, &path));
        client.published.due.insert(path);
    }
}

impl Client {
    /// Asks the client to edit a buffer, which had the text `before` at `version`.
    pub(super) fn apply_edit(&self, path: PathBuf, version: i32, before: &str, edits: &[Edit]) {
        let lines = Lines::new(before);
        let edits = edits.iter().map(|edit| TextEdit {
            range: changes::range(&lines, before, &edit.span, self.encoding),
            new_text: edit.text.clone(),
        });

        let uri = self.uri(&path);
        let mut edit = WorkspaceEdit::default();
        if self.can.versioned_edits {
            edit.document_changes = Some(DocumentChanges::Edits(vec![TextDocumentEdit {
                text_document: OptionalVersionedTextDocumentIdentifier::new(uri, version),
                edits: edits.map(OneOf::Left).collect(),
            }]));
        } else {
            edit.changes = Some(HashMap::from([(uri, edits.collect())]));
        }

        let params = ApplyWorkspaceEditParams {
            label: Some("socratic".to_owned()),
            edit,
        };
        self.outbox
            .request_then::<ApplyWorkspaceEdit>(params, move |server, id, _| {
                server.engine.answered(id, &path);
            });
    }
}
