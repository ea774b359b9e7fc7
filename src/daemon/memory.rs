//! What an editor has said that a new daemon needs to hear.

use crate::lsp::changes;
use crate::text::position::Encoding;
use lsp_server::{Message, Notification, Request};
use lsp_types::DidChangeTextDocumentParams;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const REPLAYED: &str = "socratic-replayed";

#[derive(Default)]
pub struct Memory {
    pub initialize: Option<Value>,
    folder_changes: Vec<Notification>,
    pub encoding: Option<Encoding>,
    /// The `textDocument` of each open buffer, without its text, and the text.
    buffers: BTreeMap<String, (Value, String)>,
}

impl Memory {
    pub fn note(&mut self, mut notification: Notification) -> Option<()> {
        let uri = notification.params["textDocument"]["uri"]
            .as_str()
            .unwrap_or("")
            .to_owned();
        match notification.method.as_str() {
            "textDocument/didOpen" => {
                let mut document = notification.params["textDocument"].take();
                let text = serde_json::from_value(document.get_mut("text")?.take()).ok()?;
                self.buffers.insert(uri, (document, text));
            }
            "textDocument/didChange" => {
                let (change, (document, text)) = (
                    DidChangeTextDocumentParams::deserialize(notification.params).ok()?,
                    self.buffers.get_mut(&uri)?,
                );
                document["version"] = json!(change.text_document.version);
                changes::apply(
                    text,
                    change.content_changes,
                    self.encoding.unwrap_or(Encoding::Utf16),
                );
            }
            "textDocument/didClose" => drop(self.buffers.remove(&uri)),
            "workspace/didChangeWorkspaceFolders" => self.folder_changes.push(notification),
            _ => {}
        }
        Some(())
    }

    pub fn replay(&self) -> Vec<Message> {
        let Some(initialize) = &self.initialize else {
            return Vec::new();
        };
        let mut messages = vec![
            Request::new(
                REPLAYED.to_owned().into(),
                "initialize".to_owned(),
                initialize,
            )
            .into(),
        ];
        for (document, text) in self.buffers.values() {
            let mut document = document.clone();
            document["text"] = json!(text);
            messages.push(
                Notification::new(
                    "textDocument/didOpen".to_owned(),
                    json!({"textDocument": document}),
                )
                .into(),
            );
        }
        messages.push(Notification::new("initialized".to_owned(), json!({})).into());
        messages.extend(self.folder_changes.iter().cloned().map(Message::from));
        messages
    }
}
