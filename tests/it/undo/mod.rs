//! Undo, redo and the store behind them.
#![cfg(test)]

mod conversation;
mod crashes;
mod exact;
mod git;
mod jobs;
mod later_work;
mod linking;
mod parts;
mod project;
mod random;
mod review;
mod store;
mod stress;
mod unsaved;
