//! macOS.

mod seatbelt;

use std::io;

use std::path::Path;
use std::process::Command;

use super::{Member, ProcessId, Program, System};
use crate::i18n::{Message, message};

const SANDBOX_LAUNCHER: &str = "/usr/bin/sandbox-exec";

pub const SYSTEM: System = System {
    is_windows: false,
    ignores_letter_case: true,
    always_has_screen: true,
    address_opener: ("open", &[]),
    second_temp_folder: Some("/private/tmp"),
    sandbox_name: "Seatbelt",
    closes_inner_folders: true,
};

/// Why commands can't be sandboxed on this system, or `None` if they can.
pub fn why_no_sandbox() -> Option<Message> {
    (!Path::new(SANDBOX_LAUNCHER).exists()).then_some(message!("this system has neither Landlock nor sandbox-exec"))
}

/// A command that runs `program` within its limits, without its arguments as yet.
pub(super) fn confined_command(program: &Program) -> io::Result<Command> {
    let Some(limits) = &program.limits else { return Ok(Command::new(&program.name)) };
    let mut command = Command::new(SANDBOX_LAUNCHER);
    command.args(seatbelt::arguments(limits)).arg(&program.name);
    Ok(command)
}

/// Without `/proc`, the group stands for all of its members.
pub(super) fn members(leader: ProcessId, _mark: &str) -> Vec<Member> {
    let group = Member { pid: leader, group: leader, name: "process group".into() };
    nix::sys::signal::killpg(leader.pid(), None).map(|()| group).into_iter().collect()
}

/// Always `None`: the counters are not known here, so a job always counts as busy.
pub fn work_counts(_pid: ProcessId) -> Option<super::WorkCounts> {
    None
}

/// Always empty: a process's open files are not known here.
pub fn files_open_for_writing(_pid: ProcessId) -> Vec<std::path::PathBuf> {
    Vec::new()
}

/// macOS has no way to give a program a loopback of its own.
pub enum PrivateNetwork {}

impl PrivateNetwork {
    /// Always `None`.
    pub fn create() -> Option<Self> {
        None
    }
}
