//! Undo, redo and the store behind them.
#![cfg(test)]

mod conversation;
mod crashes;
mod exact;
mod later_work;
mod linking;
mod project;
mod random;
mod store;
mod unsaved;
