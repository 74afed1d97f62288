//! One attempt: a request sent, and its reply read to the end or given up on.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Method, Response};
use tokio::time::{Instant, timeout, timeout_at};

use super::classify::classify;
use super::error::{Cause, Failure};
use super::http::{Http, body_up_to};
use super::stream::{Decoder, Details};
use super::{Reply, Sink, retry};
use crate::config::Connection;
use crate::config::sections::seconds;

const MAX_ERROR_BYTES: usize = 256 * 1024;
/// For the usage after a finish reason, and for the body of an error.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// How long heartbeats alone keep a request open. DeepSeek queues for up to ten minutes.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(15 * 60);

pub async fn exchange(
    connection: &Connection,
    http: &Http,
    body: Vec<u8>,
    sink: Sink<'_>,
) -> Result<(Reply, Details), Failure> {
    // A local server may load its model and read a long prompt before it says anything.
    let (first_byte, idle) = if connection.is_local() { (900, 300) } else { (120, 120) };
    let first_byte = seconds(connection.traits.first_byte_seconds, first_byte);
    let idle = seconds(connection.traits.idle_seconds, idle);
    let silent = |cause: Cause, wait: Duration| cause.with(format!("no reply came for {} s", wait.as_secs()));

    let post = http.request(Method::POST, http.base.join("chat/completions"))?;
    let mut last_content = Instant::now();
    let mut deadline = last_content + first_byte;
    let sent = timeout_at(deadline, post.header(CONTENT_TYPE, "application/json").body(body).send()).await;
    let mut response = sent.map_err(|_| silent(Cause::NoFirstByte, first_byte))??;
    if !response.status().is_success() {
        return Err(refusal(&connection.vendor.name, response).await);
    }

    let mut decoder = Decoder::new(&connection.vendor.name);
    while !decoder.is_done && !decoder.has_run_away {
        let size = decoder.size;
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(bytes))) => decoder.feed(&bytes, sink)?,
            Ok(Ok(None)) => break,
            _ if decoder.is_finished => break,
            Ok(Err(error)) => return Err(error.into()),
            Err(_) if size == 0 => return Err(silent(Cause::NoFirstByte, first_byte)),
            Err(_) => return Err(silent(Cause::Stalled, idle)),
        }
        let now = Instant::now();
        if decoder.size > size {
            last_content = now;
        }
        let wait = if decoder.size == 0 { first_byte } else { idle };
        deadline = match decoder.is_finished {
            true if decoder.size == size => deadline.min(now + SHORT_WAIT),
            true => now + SHORT_WAIT,
            false => (now + wait).min(last_content + wait.max(MAX_QUEUE_WAIT)),
        };
    }
    // Only a response that was read to its end leaves its connection open for the next step.
    if !decoder.has_run_away {
        tokio::spawn(timeout(SHORT_WAIT, body_up_to(response, MAX_ERROR_BYTES)));
    }
    decoder.finish(sink)
}

async fn refusal(vendor: &str, response: Response) -> Failure {
    let (status, retry_after) = (response.status().as_u16(), retry::asked_wait(response.headers()));
    let body = match response.headers().get(LOCATION).and_then(|location| location.to_str().ok()) {
        Some(location) => format!("it redirects to {location}").into_bytes(),
        None => timeout(SHORT_WAIT, body_up_to(response, MAX_ERROR_BYTES)).await.unwrap_or_default(),
    };
    Failure { retry_after, ..classify(vendor, Some(status), &crate::text::decode(&body)) }
}
