//! One attempt: a request sent, and its reply read to the end or given up on.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::LOCATION;
use tokio::time::{Instant, timeout, timeout_at};

use super::classify::classify;
use super::error::{Cause, Failure};
use super::http::{Http, body_up_to};
use super::wire::{self, Encoded};
use super::{Reply, Sink, reset, retry};
use crate::config::Connection;
use crate::config::sections::seconds;
use crate::i18n::message;

const MAX_ERROR_BYTES: usize = 256 * 1024;
/// For the usage after a finish reason, and for the body of an error.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// A limit that lasts longer is a quota, whatever the server calls it.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(10 * 60);
/// How long heartbeats alone keep a request open. DeepSeek queues for up to ten minutes.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(15 * 60);

/// Sends one request and streams its reply to `sink`. It fails if the server is silent too long, and never retries.
pub async fn exchange(
    connection: &Connection,
    http: &Http,
    encoded: Encoded,
    sink: Sink<'_>,
) -> Result<Reply, Failure> {
    // A local server may load its model and read a long prompt before it says anything.
    let (first_byte, idle) = if connection.is_local() { (900, 300) } else { (120, 120) };
    let first_byte = seconds(connection.traits.first_byte_seconds, first_byte);
    let idle = seconds(connection.traits.idle_seconds, idle);
    let silent =
        |cause: Cause, wait: Duration| cause.with(message!("no reply came for %{wait} s", wait = wait.as_secs()));

    let wire = wire::of(encoded.api);
    let post = http.post(wire.url(&http.base), &encoded.headers)?.body(encoded.body);
    let mut last_content = Instant::now();
    let mut deadline = last_content + first_byte;
    let sent = timeout_at(deadline, post.send()).await;
    let mut response = sent.map_err(|_| silent(Cause::NoFirstByte, first_byte))??;
    if !response.status().is_success() {
        return Err(refusal(&connection.vendor.name, response).await);
    }

    let mut decoder = wire.decoder(&connection.vendor.name);
    let mut progress = decoder.progress();
    while !progress.is_done && !progress.has_run_away {
        let size = progress.size;
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(bytes))) => decoder.feed(&bytes, sink)?,
            Ok(Ok(None)) => break,
            _ if progress.is_finished => break,
            Ok(Err(error)) => return Err(error.into()),
            Err(_) if size == 0 => return Err(silent(Cause::NoFirstByte, first_byte)),
            Err(_) => return Err(silent(Cause::Stalled, idle)),
        }
        progress = decoder.progress();
        let now = Instant::now();
        if progress.size > size {
            last_content = now;
        }
        let wait = if progress.size == 0 { first_byte } else { idle };
        deadline = match progress.is_finished {
            true if progress.size == size => deadline.min(now + SHORT_WAIT),
            true => now + SHORT_WAIT,
            false => (now + wait).min(last_content + wait.max(MAX_QUEUE_WAIT)),
        };
    }
    // Only a response that was read to its end leaves its connection open for the next step.
    if !progress.has_run_away {
        tokio::spawn(timeout(SHORT_WAIT, body_up_to(response, MAX_ERROR_BYTES)));
    }
    decoder.finish(sink)
}

async fn refusal(vendor: &str, response: Response) -> Failure {
    let status = response.status().as_u16();
    let asked_wait = retry::asked_wait(response.headers());
    let reset_in_headers = reset::in_headers(response.headers());
    let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let redirect = location.map(|location| message!("it redirects to %{location}", location));
    let body = match &redirect {
        Some(redirect) => redirect.to_string().into_bytes(),
        None => timeout(SHORT_WAIT, body_up_to(response, MAX_ERROR_BYTES)).await.unwrap_or_default(),
    };
    let mut failure = classify(vendor, Some(status), &crate::text::decode(&body));
    if let Some(redirect) = redirect {
        failure.words = message!("HTTP %{status}: %{redirect}", status, redirect);
    }
    failure.retry_after = asked_wait.or(failure.retry_after);
    if status == 429 && failure.cause == Cause::Busy && failure.retry_after > Some(MAX_RATE_LIMIT_WAIT) {
        failure.cause = Cause::Quota;
    }
    failure.resets_at = failure.resets_at.or(reset_in_headers);
    failure
}
