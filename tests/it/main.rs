//! Tests that drive the real binary against a scripted model server.

// They need a Unix shell and terminal. Those in `windows` run the Windows build from there.
#![cfg(unix)]

mod acp;
mod careless;
mod code;
mod crashes;
mod edits;
mod eval;
mod extensions;
mod habits;
mod language;
mod main_job;
mod memory;
mod modes;
mod pipelines;
mod project;
mod providers;
mod safety;
mod setups;
mod support;
mod tui;
mod undo;
mod windows;
mod working_day;
