//! The engine's state, by how long it lives, and the one loop that every role runs.

mod agent;
mod attachments;
mod attempts;
mod controls;
mod delegate;
mod git_state;
mod inbox;
mod main_agent;
mod messages;
mod outage;
pub mod overview;
mod project;
mod react;
mod repeats;
mod replay;
mod request;
pub mod roles;
mod run_turn;
mod runtime;
mod session;
mod stages;
mod turn;
mod unchecked;
mod until;

pub use agent::Agent;
pub use attempts::attempt_id;
pub use controls::Controls;
pub use inbox::{Inbox, Next, Order};
pub use main_agent::main_tools;
pub use project::{Project, PromptChoice};
pub use react::Stop;
pub use run_turn::{Strategy, files_changed, run_turn};
pub use runtime::Runtime;
pub use session::Session;
pub use stages::{hooks, session_opened};
pub use turn::TurnError;
