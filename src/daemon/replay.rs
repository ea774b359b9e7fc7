//! What an editor has said that a new daemon needs to be told.

use crate::lsp::changes;
use crate::text::position::Encoding;
use ls_types::TextDocumentContentChangeEvent;
use lsp_server::{Message, Notification, Request};
use ropey::Rope;
use serde_json::{Value, from_value, json};
use std::collections::BTreeMap;

const REPLAYED_REQUEST_ID: &str = "socratic-replayed";

/// Documents stay JSON here, because editors send URIs that LSP's types refuse.
struct OpenDocument {
    /// The `textDocument` of `didOpen`, without its text and with the latest version.
    item: Value,
    text: Rope,
}

#[derive(Default)]
pub struct Replay {
    initialize: Option<Value>,
    folder_changes: Vec<Notification>,
    documents: BTreeMap<String, OpenDocument>,
}

impl Replay {
    pub fn record(&mut self, message: Message, encoding: Encoding) {
        match message {
            Message::Request(request) if request.method == "initialize" => {
                self.initialize = Some(request.params);
            }
            Message::Notification(it) if it.method == "workspace/didChangeWorkspaceFolders" => {
                self.folder_changes.push(it);
            }
            Message::Notification(it) => {
                self.record_document(&it.method, it.params, encoding);
            }
            _ => {}
        }
    }

    /// Returns None for a notification that is malformed or about no open document.
    fn record_document(
        &mut self,
        method: &str,
        mut params: Value,
        encoding: Encoding,
    ) -> Option<()> {
        let mut item = params.get_mut("textDocument")?.take();
        let uri = item["uri"].as_str()?.to_owned();

        match method {
            "textDocument/didOpen" => {
                let text = Rope::from_str(item["text"].take().as_str()?);
                self.documents.insert(uri, OpenDocument { item, text });
            }
            "textDocument/didChange" => {
                let document = self.documents.get_mut(&uri)?;
                let events: Vec<TextDocumentContentChangeEvent> =
                    from_value(params["contentChanges"].take()).ok()?;
                document.item["version"] = item["version"].as_i64()?.into();
                changes::apply(&mut document.text, &events, encoding);
            }
            "textDocument/didClose" => {
                self.documents.remove(&uri);
            }
            _ => {}
        }
        Some(())
    }

    pub fn messages(&self) -> Vec<Message> {
        let Some(params) = &self.initialize else {
            return Vec::new();
        };
        let notification =
            |method: &str, params| Notification::new(method.to_owned(), params).into();

        let id = REPLAYED_REQUEST_ID.to_owned().into();
        let mut messages = vec![Request::new(id, "initialize".to_owned(), params).into()];
        for document in self.documents.values() {
            let mut item = document.item.clone();
            item["text"] = String::from(&document.text).into();
            messages.push(notification(
                "textDocument/didOpen",
                json!({"textDocument": item}),
            ));
        }
        messages.push(notification("initialized", json!({})));
        messages.extend(self.folder_changes.iter().cloned().map(Message::from));
        messages
    }
}
