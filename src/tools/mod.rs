//! The tools, and the one pipeline that every call takes.

mod aliases;
mod context;
pub mod extensions;
pub mod files;
pub mod image;
pub mod memory;
mod normalize;
pub mod pipeline;
mod registry;
pub mod search;
mod services;
pub mod shell;
pub mod todo;
mod tool;

pub use context::{CallContext, Target, TurnState};
pub use normalize::{Requested, call_from_text};
pub use registry::{Registry, ToolSet};
pub use services::Services;
pub use tool::*;
