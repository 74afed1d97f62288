//! The real binary on a terminal emulator.

mod approval;
mod composer;
mod drip;
mod screens;
mod steering;
pub mod term;
mod terminal;
mod tmux;
