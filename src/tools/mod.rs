//! The tools, and the one pipeline that every call takes.

mod aliases;
pub mod ask_user;
mod context;
pub mod files;
pub mod image;
pub mod load_skill;
pub mod mcp;
pub mod memory;
mod normalize;
mod paging;
pub mod pipeline;
pub mod search;
pub mod shell;
pub mod todo;
mod tool;
mod tool_set;
pub mod untrusted;
pub mod web;

pub use context::{CallContext, Target, TurnState};
pub use normalize::{Requested, call_from_text};
pub use tool::*;
pub use tool_set::ToolSet;
