//! macOS.

mod seatbelt;

use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::Pid;

use super::{Member, Program, Streams, System, lead_own_session};

const SANDBOX_LAUNCHER: &str = "/usr/bin/sandbox-exec";

pub const SYSTEM: System = System {
    ignores_letter_case: true,
    always_has_screen: true,
    second_temp_folder: Some("/private/tmp"),
    sandbox_name: "Seatbelt",
    closes_inner_folders: true,
};

pub fn why_no_sandbox() -> Option<&'static str> {
    (!Path::new(SANDBOX_LAUNCHER).exists()).then_some("this system has neither Landlock nor sandbox-exec")
}

/// Runs `file` as `program`, in a session of its own. The caller has to wait for it.
pub fn start(file: &Path, program: &Program, streams: Streams, report: Option<RawFd>) -> io::Result<Pid> {
    let mut command = Command::new(if program.limits.is_some() { Path::new(SANDBOX_LAUNCHER) } else { file });
    match &program.limits {
        Some(limits) => command.args(seatbelt::arguments(limits)).arg(file),
        None => command.arg0(&program.name),
    };
    let [input, output, errors] = streams;
    command.args(&program.arguments).env_clear().envs(&program.environment).current_dir(&program.folder);
    command.stdin(input).stdout(output).stderr(errors);
    // SAFETY: between fork and exec, this makes system calls and nothing else.
    unsafe { command.pre_exec(move || lead_own_session(report)) };
    Ok(Pid::from_raw(command.spawn()?.id().cast_signed()))
}

/// Without `/proc`, the group stands for all of its members.
pub fn members(leader: Pid, _mark: &str) -> Vec<Member> {
    let group = Member { pid: leader, group: leader, name: "process group".into() };
    nix::sys::signal::killpg(leader, None).map(|()| group).into_iter().collect()
}
