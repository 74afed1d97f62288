//! `--plain`: a line interface with no cursor control.

use crate::agent::Launch;
use crate::protocol::Exit;

pub async fn run(_launch: Launch, _first_input: Option<String>) -> Exit {
    Exit::Success
}

pub async fn play_demo(_launch: Launch) -> Exit {
    Exit::Success
}
