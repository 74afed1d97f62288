//! Linux.

mod members;
mod network;
mod sandbox;
mod work;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::Program;
pub(super) use members::members;
pub use network::PrivateNetwork;
pub use sandbox::why_no_sandbox;
pub use work::{files_open_for_writing, work_counts};

pub const SYSTEM: super::System = super::System {
    is_windows: false,
    ignores_letter_case: false,
    always_has_screen: false,
    address_opener: ("xdg-open", &[]),
    second_temp_folder: None,
    sandbox_name: "Landlock",
    closes_inner_folders: false,
};

/// A command that runs `program` within its limits, without its arguments as yet.
pub(super) fn confined_command(program: &Program) -> io::Result<Command> {
    let mut command = Command::new(&program.name);
    if let Some(limits) = &program.limits {
        let restriction = sandbox::Restriction::new(limits)?;
        // SAFETY: between fork and exec, this makes system calls and nothing else.
        unsafe { command.pre_exec(move || restriction.apply()) };
    }
    Ok(command)
}
