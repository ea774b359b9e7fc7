//! Serves one connection with `tower-lsp-server`, and keeps its messages in order.
//!
//! The library's service routes and types what comes in, and its client pairs our requests with
//! their replies. Its transport is not used: that runs handlers concurrently and merges responses
//! with notifications in no fixed order, while patches rely on the order in both directions.
//!
//! Messages are handled one at a time. That delays none of them, since the server's thread takes
//! them one at a time too, and no handler waits for a step or for the client.

use super::handlers::Handlers;
use super::outbox::{Outbox, Outgoing};
use super::server_handle::ServerHandle;
use super::{Event, framing, lenient, protocol};
use crate::engine::ClientId;
use crossbeam_channel::Sender;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, SinkExt, StreamExt};
use ls_types::error_codes::SERVER_NOT_INITIALIZED;
use ls_types::notification::{Exit, Notification};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_lsp_server::{ClientSocket, LspService};
use tower_service::Service;
use tracing::Instrument;

const READ_BUFFER_BYTES: usize = 64 << 10;
const NOT_INITIALIZED: ErrorCode = ErrorCode::ServerError(SERVER_NOT_INITIALIZED);

/// Connects clients to the server, from any thread.
#[derive(Clone)]
pub struct Acceptor {
    events: Sender<Event>,
    next_id: Arc<AtomicU64>,
}

impl Acceptor {
    pub(super) fn new(events: Sender<Event>) -> Self {
        Self {
            events,
            next_id: Arc::default(),
        }
    }

    /// Serves one client until it disconnects or the server ends.
    pub async fn serve(self, stream: impl AsyncRead + AsyncWrite) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (reader, writer) = tokio::io::split(stream);

        // Reading and writing never wait for each other, so a client that writes before it reads
        // cannot cause a deadlock.
        let (received, incoming) = unbounded_channel();
        let (frames, to_write) = unbounded_channel();
        let reading = read_messages(reader, received).then(|()| future::pending::<()>());
        let serving = ClientConnection::open(id, self.events, frames).run(incoming);
        let writing = write_frames(writer, to_write);

        tokio::select! {
            biased;
            () = reading => {}
            _ = future::join(serving, writing) => {}
        }
    }
}

/// A request, a notification, or a reply to one of our requests.
#[derive(Deserialize)]
struct Incoming {
    id: Option<Id>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Error>,
}

/// Reads until the input ends or is not JSON-RPC.
async fn read_messages(reader: impl AsyncRead + Unpin, received: UnboundedSender<Incoming>) {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, reader);
    while let Ok(Some(body)) = framing::read_async(&mut reader).await
        && let Ok(message) = serde_json::from_slice(&body)
    {
        let _ = received.send(message);
    }
}

async fn write_frames(mut writer: impl AsyncWrite + Unpin, mut frames: UnboundedReceiver<Vec<u8>>) {
    while let Some(frame) = frames.recv().await {
        if writer.write_all(&frame).await.is_err() {
            return;
        }
    }
}

struct ClientConnection {
    id: ClientId,
    server: ServerHandle,
    service: LspService<Handlers>,
    /// Requests go into `client` and come out of `socket`. Their replies go back the other way.
    client: tower_lsp_server::Client,
    socket: ClientSocket,
    /// What the server's thread has for this client, in order.
    outbox: UnboundedReceiver<Outgoing>,
    frames: UnboundedSender<Vec<u8>>,
    /// The handler of the client's current message. There is at most one.
    handler: FuturesUnordered<BoxFuture<'static, Option<Response>>>,
    /// Our requests that the client has not replied to.
    requests: FuturesUnordered<BoxFuture<'static, ()>>,
    requests_made: u64,
}

impl ClientConnection {
    fn open(id: ClientId, events: Sender<Event>, frames: UnboundedSender<Vec<u8>>) -> Self {
        let (sender, outbox) = Outbox::channel();
        let _ = events.send(Event::Connected(id, sender));
        let server = ServerHandle::new(id, events);
        let (service, socket) = Handlers::service(server.clone());

        Self {
            id,
            server,
            client: service.inner().client.clone(),
            service,
            socket,
            outbox,
            frames,
            handler: FuturesUnordered::new(),
            requests: FuturesUnordered::new(),
            requests_made: 0,
        }
    }

    async fn run(mut self, mut incoming: UnboundedReceiver<Incoming>) {
        loop {
            // The order of the branches keeps the order of the messages: whatever one message has
            // set off is finished before the next is taken from the outbox or from the client.
            tokio::select! {
                biased;
                Some(()) = self.requests.next() => {}
                Some(request) = self.socket.next() => self.write(&request),
                Some(response) = self.handler.next() => {
                    if let Some(response) = response {
                        self.write(&response);
                    }
                }
                outgoing = self.outbox.recv() => match outgoing {
                    Some(outgoing) => self.send(outgoing),
                    None => return,
                },
                message = incoming.recv(), if self.handler.is_empty() => match message {
                    Some(message) if message.method.as_deref() != Some(Exit::METHOD) => {
                        self.receive(message).await;
                    }
                    _ => return,
                },
            }
        }
    }

    fn write(&self, message: &impl Serialize) {
        let body = serde_json::to_vec(message).expect("a message is made of JSON values");
        let _ = self.frames.send(framing::frame(&body));
    }

    fn send(&mut self, outgoing: Outgoing) {
        match outgoing {
            Outgoing::Notification(body) => {
                let _ = self.frames.send(framing::frame(&body));
            }
            Outgoing::Result(deliver) => deliver(),
            Outgoing::Request(request, on_reply) => {
                // A relay outlives the daemon, so ids must differ from those of earlier daemons.
                self.requests_made += 1;
                let id = format!("{}-{}", std::process::id(), self.requests_made);

                let reply = self.client.call(request.id(id).finish());
                let server = self.server.clone();
                self.requests.push(Box::pin(async move {
                    if let (Ok(Some(reply)), Some(on_reply)) = (reply.await, on_reply) {
                        server.enqueue(move |server, id| on_reply(server, id, reply));
                    }
                }));
            }
        }
    }

    async fn receive(&mut self, message: Incoming) {
        let Some(method) = message.method else {
            let result = message.error.map_or(Ok(message.result), Err);
            let reply = Response::from_parts(message.id.unwrap_or_default(), result);
            let _ = self.socket.send(reply).await;
            return;
        };

        let span = tracing::info_span!("lsp", method, client = self.id);
        let handler = match message.id {
            Some(id) => self.on_request(id, method, message.params),
            None => self.call_service(None, method, message.params),
        };
        self.handler.push(handler.instrument(span).boxed());
    }

    fn on_request(
        &mut self,
        id: Id,
        method: String,
        params: Value,
    ) -> BoxFuture<'static, Option<Response>> {
        // These two come before `initialize`, when the service refuses everything.
        let handlers = self.service.inner().clone();
        match method.as_str() {
            protocol::HELLO => return async move { handlers.hello(id, params).await }.boxed(),
            protocol::STOP => return async move { handlers.stop(id, params).await }.boxed(),
            _ => {}
        }

        let response = self.call_service(Some(id.clone()), method.clone(), params);
        Box::pin(async move {
            match response.await {
                Some(response) if !is_unserved(&response) => Some(response),
                _ => Some(Response::from_error(id, handlers.refuse(method).await)),
            }
        })
    }

    fn call_service(
        &mut self,
        id: Option<Id>,
        method: String,
        params: Value,
    ) -> BoxFuture<'static, Option<Response>> {
        let params = lenient::repair(&method, params);
        let mut request = Request::build(method).params(params);
        if let Some(id) = id {
            request = request.id(id);
        }

        let response = self.service.call(request.finish());
        async { response.await.ok()? }.boxed()
    }
}

/// Whether the service has turned a request away without calling one of our handlers.
fn is_unserved(response: &Response) -> bool {
    let code = response.error().map(|error| error.code);
    matches!(code, Some(ErrorCode::MethodNotFound | NOT_INITIALIZED))
}

impl Drop for ClientConnection {
    fn drop(&mut self) {
        self.server.disconnect();
    }
}
