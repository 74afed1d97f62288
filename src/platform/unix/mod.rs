//! What Linux and macOS have in common.

mod files;
mod locks;
mod process;
mod terminal;
mod watchdog;

pub use files::*;
pub use locks::*;
pub use process::*;
pub use terminal::*;
