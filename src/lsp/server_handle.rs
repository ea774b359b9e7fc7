//! How a connection's handlers have work done on the server's thread.

use super::client::Client;
use super::{Event, Server};
use crate::engine::{ClientId, Engine, catch_panic};
use crossbeam_channel::Sender;
use ls_types::error_codes::REQUEST_FAILED;
use tokio::sync::oneshot;
use tower_lsp_server::jsonrpc::{self, ErrorCode};

/// Queues work for the server on behalf of one client.
#[derive(Clone)]
pub(super) struct ServerHandle {
    client: ClientId,
    events: Sender<Event>,
}

impl ServerHandle {
    pub fn new(client: ClientId, events: Sender<Event>) -> Self {
        Self { client, events }
    }

    /// Queues work, which runs inside the caller's tracing span, and does not wait for it.
    pub fn enqueue(&self, work: impl FnOnce(&mut Server, ClientId) + Send + 'static) {
        let client = self.client;
        let span = tracing::Span::current();
        let work = move |server: &mut Server| span.in_scope(|| work(server, client));
        let _ = self.events.send(Event::Message(Box::new(work)));
    }

    /// Queues work and waits for its result, which comes after every message that the work sent.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Server, ClientId) -> anyhow::Result<T> + Send + 'static,
    ) -> jsonrpc::Result<T> {
        let (sender, receiver) = oneshot::channel();
        self.enqueue(move |server, id| {
            let result = catch_panic(|| work(server, id)).unwrap_or_else(|fault| Err(fault.into()));
            server.clients[&id].outbox.respond(sender, result);
        });

        match receiver.await {
            Ok(result) => result.map_err(|error| rpc_error(&error)),
            // The server has ended, and the connection is about to. The relay tells the editor.
            Err(_) => std::future::pending().await,
        }
    }

    /// [`Self::call`] for work that cannot fail and leaves the engine as it is.
    pub async fn query<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Client, &Engine) -> T + Send + 'static,
    ) -> jsonrpc::Result<T> {
        let work = move |server: &mut Server, id| {
            let (client, engine) = server.client_and_engine(id);
            Ok(work(client, engine))
        };
        self.call(work).await
    }

    pub fn disconnect(&self) {
        let _ = self.events.send(Event::Disconnected(self.client));
    }
}

fn rpc_error(error: &anyhow::Error) -> jsonrpc::Error {
    let code = if error.is::<serde_json::Error>() {
        ErrorCode::InvalidParams
    } else {
        ErrorCode::ServerError(REQUEST_FAILED)
    };

    // The message is for the user, and may quote a document. The log gets only the code.
    tracing::info!(%code, "request failed");
    jsonrpc::Error {
        message: format!("{error:#}").into(),
        ..jsonrpc::Error::new(code)
    }
}
