//! The inline terminal interface.

#[cfg(feature = "bench")]
pub mod bench;
use crate::agent::Launch;
use crate::protocol::Exit;

/// `first_input` is handled as if the user had typed it.
pub async fn run(launch: Launch, first_input: Option<String>) -> Exit {
    crate::cli::plain::run(launch, first_input).await
}
