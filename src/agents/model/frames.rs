//! A streamed reply, as one JSON value after another.

use super::failure::{ApiError, Failure};
use crate::http;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use sse_stream::SseByteStream;
use std::io;
use std::time::Duration;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

/// A server that never stops talking is cut off here.
const LONGEST_REPLY: usize = 64 << 20;

type Pieces<T> = BoxStream<'static, io::Result<T>>;

pub(super) struct Frames {
    texts: Pieces<String>,
    /// Whether the server has marked the stream's end, as OpenAI's chat API does.
    pub is_done: bool,
}

/// Waits for the next sign of life from a server.
async fn unless_stalled<T>(stall: Duration, next: impl Future<Output = T>) -> io::Result<T> {
    let stalled = |_| {
        io::Error::other(format!(
            "it stalled for {} seconds (limits.stall_seconds)",
            stall.as_secs_f64()
        ))
    };
    tokio::time::timeout(stall, next).await.map_err(stalled)
}

fn chunks(response: Response, stall: Duration) -> Pieces<Bytes> {
    let next = move |(mut response, total): (Response, usize)| async move {
        if total > LONGEST_REPLY {
            return Err(io::Error::other(
                "it does not end. Set `max_output_tokens` for the provider",
            ));
        }

        let chunk = unless_stalled(stall, response.chunk())
            .await?
            .map_err(|error| io::Error::other(error.without_url()))?;
        Ok(chunk.map(|chunk| (chunk.clone(), (response, total + chunk.len()))))
    };
    stream::try_unfold((response, 0), next).boxed()
}

async fn whole_text(chunks: Pieces<Bytes>) -> io::Result<String> {
    let body: Vec<Bytes> = chunks.try_collect().await?;
    Ok(String::from_utf8_lossy(&body.concat()).into_owned())
}

fn lines(chunks: Pieces<Bytes>) -> Pieces<String> {
    let next = |mut lines: tokio::io::Lines<_>| async {
        Ok(lines.next_line().await?.map(|line| (line, lines)))
    };
    stream::try_unfold(StreamReader::new(chunks).lines(), next).boxed()
}

/// The data of each server-sent event.
fn events(chunks: Pieces<Bytes>) -> Pieces<String> {
    let events = SseByteStream::new(chunks).map_err(|error| match error {
        sse_stream::Error::Body(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    });
    events
        .map_ok(|event| event.data.unwrap_or_default())
        .boxed()
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl Frames {
    pub async fn request(request: RequestBuilder, stall: Duration) -> Result<Self, Failure> {
        let response = unless_stalled(stall, request.send()).await??;
        let status = response.status();
        let wait = http::retry_after(response.headers());
        let kind = http::header(response.headers(), "content-type")
            .unwrap_or("")
            .to_owned();
        let chunks = chunks(response, stall);

        if !status.is_success() {
            let error = ApiError::of_response(status.as_u16(), &whole_text(chunks).await?, wait);
            return Err(Failure::Refused(error));
        }

        let texts = if kind.contains("ndjson") {
            lines(chunks)
        } else if kind.contains("json") {
            stream::iter([Ok(whole_text(chunks).await?)]).boxed()
        } else {
            events(chunks)
        };
        Ok(Self {
            texts,
            is_done: false,
        })
    }

    /// An error that the server sends in the stream ends it, like one that it sends in place of the
    /// stream.
    pub async fn next(&mut self) -> Result<Option<Value>, Failure> {
        while let Some(text) = self.texts.try_next().await? {
            self.is_done = text.trim() == "[DONE]";
            if self.is_done {
                break;
            }
            if text.trim().is_empty() {
                continue;
            }

            let frame: Value = serde_json::from_str(&text).map_err(|_| {
                Failure::Broken(format!(
                    "this is not JSON: {}",
                    crate::text::headline(&text, 200)
                ))
            })?;
            return match ApiError::in_frame(&frame) {
                Some(refusal) => Err(Failure::Refused(refusal)),
                None => Ok(Some(frame)),
            };
        }
        Ok(None)
    }
}
