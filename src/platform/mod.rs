//! All that differs between Linux and macOS. No other module asks which system it is on.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
#[cfg(all(target_os = "linux", test))]
#[path = "macos/seatbelt.rs"]
mod seatbelt;

use std::collections::BTreeMap;
use std::ffi::{OsString, c_int};
use std::io::{self, Write};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use macos::*;
use nix::unistd::Pid;

/// The facts that other modules go by.
pub struct System {
    pub ignores_letter_case: bool,
    /// If not, an environment variable names the screen.
    pub always_has_screen: bool,
    /// Where programs put their scratch files, whatever `TMPDIR` says.
    pub second_temp_folder: Option<&'static str>,
    pub sandbox_name: &'static str,
    /// Whether the sandbox can close a folder that lies in an open one.
    pub closes_inner_folders: bool,
}

/// A program, and all that it starts with.
#[derive(Clone)]
pub struct Program {
    /// A path, or a name to look for in the `PATH` of `environment`.
    pub name: OsString,
    pub arguments: Vec<OsString>,
    pub environment: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
    /// `None` runs it outside the sandbox.
    pub limits: Option<Limits>,
}

/// Standard input, output and error.
pub type Streams = [OwnedFd; 3];

/// What the sandbox holds a program to. Paths are resolved.
#[derive(Clone)]
pub struct Limits {
    writable: Vec<PathBuf>,
    /// Closed even inside a writable folder, where the system can do that.
    #[cfg(any(not(target_os = "linux"), test))]
    closed: PathBuf,
    network: bool,
    /// What a program without `network` has instead.
    private_network: Option<Arc<PrivateNetwork>>,
}

impl Limits {
    pub fn new(writable: Vec<PathBuf>, _closed: &Path, network: bool) -> Self {
        Self {
            writable,
            #[cfg(any(not(target_os = "linux"), test))]
            closed: _closed.into(),
            network,
            private_network: None,
        }
    }

    pub fn within(mut self, private_network: Option<Arc<PrivateNetwork>>) -> Self {
        self.private_network = private_network;
        self
    }
}

/// A live process that a child has started.
#[derive(Clone, Debug)]
pub struct Member {
    pub pid: Pid,
    pub group: Pid,
    pub name: String,
}

/// Counters that stand still while a process neither writes nor runs other programs.
#[derive(Clone, Copy, PartialEq)]
pub struct WorkCounts {
    pub write_calls: u64,
    /// Written to files on a disk, and not to pipes or sockets.
    pub file_bytes: u64,
    pub child_faults: u64,
}

/// Runs `program` in a session of its own. The caller has to wait for it.
pub fn start(program: &Program, [input, output, errors]: Streams, report: Option<RawFd>) -> io::Result<Child> {
    let mut command = confined_command(program)?;
    command.args(&program.arguments).env_clear().envs(&program.environment).current_dir(&program.folder);
    command.stdin(input).stdout(output).stderr(errors);
    // SAFETY: between fork and exec, this makes system calls and nothing else.
    unsafe { command.pre_exec(move || lead_own_session(report)) };
    command.spawn()
}

/// While SIGCHLD is ignored, which we can inherit from our parent, the system throws exit statuses away.
pub fn keep_exit_statuses() {
    if handler_of(libc::SIGCHLD) == libc::SIG_IGN {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    }
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// A new process's first steps: it leaves our terminal, and writes `+PID` to `report`. Nothing here allocates.
fn lead_own_session(report: Option<RawFd>) -> io::Result<()> {
    nix::unistd::setsid()?;
    let mut line = io::Cursor::new([0u8; 16]);
    if let Some(report) = report
        && writeln!(line, "+{}", std::process::id()).is_ok()
    {
        // SAFETY: the cursor's position is within its array.
        unsafe { libc::write(report, line.get_ref().as_ptr().cast(), line.position() as usize) };
    }
    Ok(())
}
