//! The engine: ops in, events out, and one loop that every role runs.

mod attachments;
pub mod commands;
mod demo;
mod engine;
mod hooks;
mod onboarding;
mod overview;
mod react;
mod repeats;
mod replay;
mod roles;
mod session;
mod steering;
mod transcript;
mod turn;
mod unchecked;

pub use engine::{Engine, Launch};
use react::{Agent, Ending};
pub use session::Resume;
use session::Session;
use turn::{Turn, TurnError};
