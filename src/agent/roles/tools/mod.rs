//! The tools that need the engine or the user.

mod ask_user;
mod delegate;
mod hand_in;

pub use ask_user::AskUser;
pub use delegate::Delegate;
pub use hand_in::{Review, fail_task, submit_plan, submit_review};
