//! Starting, confining and ending child processes, and the files that hold their long output.

mod group;
pub mod sandbox;
pub mod spill;

pub use group::ProcessGroup;
pub use sandbox::{Confinement, Sandbox};
