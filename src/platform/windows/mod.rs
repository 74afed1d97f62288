//! Windows 10 and 11.

mod files;
mod locks;
mod pipes;
mod process;
mod terminal;

use std::io;
use std::path::PathBuf;

pub use files::*;
pub use locks::*;
pub use pipes::*;
pub use process::*;
pub use terminal::*;
use windows_sys::core::BOOL;

use super::{ProcessId, System, WorkCounts};
use crate::i18n::{Message, message};

pub const SYSTEM: System = System {
    is_windows: true,
    ignores_letter_case: true,
    always_has_screen: true,
    // `start` would need cmd, which takes the `&` in an address for the end of the command.
    address_opener: ("rundll32", &["url.dll,FileProtocolHandler"]),
    second_temp_folder: None,
    sandbox_name: "none",
    closes_inner_folders: false,
};

/// Why commands can't be sandboxed, which on Windows they never can.
pub fn why_no_sandbox() -> Option<Message> {
    Some(message!("PaiCLI has no sandbox on Windows"))
}

/// Always `None`: the counters are not known here, so a job always counts as busy.
pub fn work_counts(_pid: ProcessId) -> Option<WorkCounts> {
    None
}

/// Always empty: a process's open files are not known here.
pub fn files_open_for_writing(_pid: ProcessId) -> Vec<PathBuf> {
    Vec::new()
}

/// Windows has no way to give a program a loopback of its own.
pub enum PrivateNetwork {}

impl PrivateNetwork {
    /// Always `None`.
    pub fn create() -> Option<Self> {
        None
    }
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
