//! The tools, and the one pipeline that every call takes.

mod context;
pub mod extensions;
pub mod files;
pub mod image;
pub mod memory;
pub mod pipeline;
mod registry;
pub mod search;
mod services;
pub mod shell;
mod tool;

pub use context::{CallContext, Target, TurnState};
pub use registry::{Registry, ToolSet};
pub use services::Services;
pub use tool::*;
