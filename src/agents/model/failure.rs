//! Why one attempt at a request failed.

use std::time::Duration;

pub(super) enum Failure {
    Status {
        code: u16,
        body: String,
        wait: Option<Duration>,
    },
    Unreachable(String),
    /// The stream was cut, stalled, or made no sense.
    Broken(String),
    Fatal(String),
}

pub(super) fn of_request(error: &reqwest::Error) -> Failure {
    let cause = anyhow::Chain::new(error).last().map(ToString::to_string).unwrap_or_default();
    match () {
        () if error.is_builder() => {
            Failure::Fatal(format!("The request cannot be made ({cause}). Check `base_url` and the key."))
        }
        () if error.is_connect() => Failure::Unreachable(cause),
        () => Failure::Broken(cause),
    }
}

/// Waits for the next sign of life from a server.
pub(super) async fn alive<T>(stall: Duration, next: impl Future<Output = T>) -> Result<T, Failure> {
    tokio::time::timeout(stall, next)
        .await
        .map_err(|_| Failure::Broken(format!("it stalled for {} seconds (limits.stall_seconds)", stall.as_secs_f64())))
}
