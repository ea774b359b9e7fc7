//! The one queue from the server's thread to a client. Messages arrive in the order of the calls.

use super::Server;
use crate::engine::ClientId;
use ls_types::notification::Notification;
use ls_types::request::Request;
use serde::Serialize;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tower_lsp_server::jsonrpc::{self, RequestBuilder, Response};

/// Runs on the server's thread when a client has replied.
type OnReply = Box<dyn FnOnce(&mut Server, ClientId, Response) + Send>;

pub(super) enum Outgoing {
    /// A whole message, as JSON.
    Notification(Vec<u8>),
    Request(RequestBuilder, Option<OnReply>),
    /// Hands a result to the handler that waits for it, which then responds.
    Result(Box<dyn FnOnce() + Send>),
}

#[derive(Serialize)]
struct NotificationMessage<'p, P> {
    jsonrpc: &'static str,
    method: &'static str,
    params: &'p P,
}

pub(super) struct Outbox(UnboundedSender<Outgoing>);

impl Outbox {
    pub fn channel() -> (Self, UnboundedReceiver<Outgoing>) {
        let (sender, receiver) = unbounded_channel();
        (Self(sender), receiver)
    }

    /// Every keystroke sends diagnostics, so the parameters are serialised with no copy between.
    pub fn notify<N: Notification>(&self, params: &N::Params) {
        let message = NotificationMessage {
            jsonrpc: "2.0",
            method: N::METHOD,
            params,
        };
        match serde_json::to_vec(&message) {
            Ok(body) => self.send(Outgoing::Notification(body)),
            Err(error) => tracing::warn!("cannot send {}: {error}", N::METHOD),
        }
    }

    /// Sends a request whose reply does not matter.
    pub fn request<R: Request>(&self, params: R::Params) {
        self.send(Outgoing::Request(build::<R>(params), None));
    }

    /// Sends a request. `on_reply` runs in order with the client's other messages.
    pub fn request_then<R: Request>(
        &self,
        params: R::Params,
        on_reply: impl FnOnce(&mut Server, ClientId, Response) + Send + 'static,
    ) {
        let on_reply: OnReply = Box::new(on_reply);
        self.send(Outgoing::Request(build::<R>(params), Some(on_reply)));
    }

    /// Gives a handler its result once all earlier messages have been written.
    pub fn respond<T: Send + 'static>(&self, handler: oneshot::Sender<T>, result: T) {
        self.send(Outgoing::Result(Box::new(move || {
            let _ = handler.send(result);
        })));
    }

    fn send(&self, outgoing: Outgoing) {
        // If the connection has ended, its disconnection is in the server's queue already.
        let _ = self.0.send(outgoing);
    }
}

fn build<R: Request>(params: R::Params) -> RequestBuilder {
    let request = jsonrpc::Request::build(R::METHOD);
    let params = serde_json::to_value(params).expect("LSP's own types are JSON");

    // JSON-RPC lets parameters be absent, but not null.
    if params.is_null() {
        request
    } else {
        request.params(params)
    }
}
