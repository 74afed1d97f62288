//! The text that is piped into `-p`.

use std::fmt;
use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use super::output;
use crate::i18n::{message, tr};
use crate::text::decode;

const MAX_PIPED_INPUT_BYTES: u64 = 10 << 20;

/// After this long, a run that still waits for its piped input says so.
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// Why the piped input can't be used.
#[derive(Debug, thiserror::Error)]
pub enum PipedInputError {
    Unreadable(io::Error),
    TooLarge,
}

impl fmt::Display for PipedInputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Unreadable(error) => message!("Can't read the piped input: %{error}.", error),
            Self::TooLarge => message!(
                "The piped input is over the limit of %{limit} MiB. Save it in the workspace, and name the file.",
                limit = MAX_PIPED_INPUT_BYTES >> 20
            ),
        };
        message.fmt(f)
    }
}

/// Reads all of stdin. Returns `None` if that is a terminal or blank.
pub async fn read() -> Result<Option<String>, PipedInputError> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let mut reading = tokio::task::spawn_blocking(read_to_end);
    let read = match tokio::time::timeout(SILENT_WAIT, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            output::err(tr!(
                "Waiting for the piped input on stdin to end. If there is none, add </dev/null to the command."
            ));
            reading.await
        }
    };
    read.map_err(|crash| PipedInputError::Unreadable(crash.into()))?
}

fn read_to_end() -> Result<Option<String>, PipedInputError> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_PIPED_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(PipedInputError::Unreadable)?;
    if bytes.len() as u64 > MAX_PIPED_INPUT_BYTES {
        return Err(PipedInputError::TooLarge);
    }
    Ok(Some(decode(&bytes).into_owned()).filter(|text| !text.trim().is_empty()))
}
