//! Starting a child in a session of its own, talking to it, and ending all that it starts.
//!
//! After a kill, `watchdog` reaches only the process group itself, and not the processes that have left it.

use std::collections::BTreeMap;
use std::ffi::{OsString, c_int};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
pub use tokio::net::unix::pipe::{Receiver, Sender};

use super::watchdog;
use crate::platform::{Member, ProcessId, Program, Streams, confined_command, members};

/// Inherited by every descendant, so that one that leaves the session can still be found.
const MARK: &str = "PAICLI_GROUP";
/// For when neither `VISUAL` nor `EDITOR` is set.
pub const DEFAULT_EDITOR: &str = "vi";

impl ProcessId {
    pub(in crate::platform) fn pid(self) -> Pid {
        Pid::from_raw(self.0.cast_signed())
    }
}

impl Program {
    /// Bash running `script`, outside the sandbox.
    pub fn bash(script: &str, environment: BTreeMap<OsString, OsString>, folder: &Path) -> io::Result<Self> {
        let arguments = ["-c", "--", script].map(OsString::from).into();
        Ok(Self { name: "bash".into(), arguments, environment, folder: folder.into(), limits: None })
    }
}

/// A child and all that it starts.
pub struct ProcessTree {
    leader: ProcessId,
    /// The tree's line in its members' environments.
    mark: String,
}

impl ProcessTree {
    /// Starts `program` without a terminal. The caller has to wait for the child, and to `release` the tree.
    pub fn start(mut program: Program, [input, output, errors]: Streams) -> io::Result<(Self, Child)> {
        let id = format!("{:016x}", fastrand::u64(..));
        program.environment.insert(MARK.into(), (&id).into());
        keep_exit_statuses();
        let child = watchdog::watch(|report| {
            let mut command = confined_command(&program)?;
            command.args(&program.arguments).env_clear().envs(&program.environment).current_dir(&program.folder);
            command.stdin(input).stdout(output).stderr(errors);
            // SAFETY: between fork and exec, this makes system calls and nothing else.
            unsafe { command.pre_exec(move || lead_own_session(report)) };
            command.spawn()
        })?;
        Ok((Self { leader: ProcessId(child.id()), mark: format!("{MARK}={id}") }, child))
    }

    /// A quick test that overlooks the processes that have left the group.
    pub fn seems_alive(&self) -> bool {
        killpg(self.leader.pid(), None).is_ok()
    }

    /// The processes that still run.
    pub fn members(&self) -> Vec<Member> {
        members(self.leader, &self.mark)
    }

    /// Sends SIGTERM to every process of the tree, and does not wait.
    pub fn ask_to_end(&self) {
        self.signal(Signal::SIGTERM);
    }

    /// Sends SIGKILL to every process of the tree, and does not wait.
    pub fn kill(&self) {
        self.signal(Signal::SIGKILL);
    }

    /// Says that the tree has ended, so that a crash of ours need not end it.
    pub fn release(&self) {
        watchdog::forget(self.leader.pid());
    }

    fn signal(&self, signal: Signal) {
        // Each may have ended by itself already.
        let _ = killpg(self.leader.pid(), signal);
        for member in self.members().iter().filter(|member| member.group != self.leader) {
            let _ = kill(member.pid.pid(), signal);
        }
    }
}

/// While SIGCHLD is ignored, which we can inherit from our parent, the system throws exit statuses away.
fn keep_exit_statuses() {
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

/// The exit code as a shell reports it: 128 plus the signal, if one ended the process.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}

/// Our end of a child's output, for async code.
pub fn receiver(pipe: io::PipeReader) -> io::Result<Receiver> {
    Receiver::from_owned_fd(pipe.into())
}

/// Our end of a child's input, for async code.
pub fn sender(pipe: io::PipeWriter) -> io::Result<Sender> {
    Sender::from_owned_fd(pipe.into())
}

/// Reads what has been written already, without waiting for a process that holds the pipe open.
pub async fn read_rest(pipe: &mut Receiver, bytes: &mut [u8]) -> usize {
    nix::unistd::read(&*pipe, bytes).unwrap_or(0)
}

/// The system's own bash, with nothing of the user's environment.
pub fn bare_bash() -> Option<Command> {
    let mut command = Command::new("bash");
    // A relative entry in PATH must not find a `bash` that a project holds.
    command.env_clear().env("PATH", "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin");
    command.current_dir("/");
    Some(command)
}

/// The command that opens `file` in the user's editor. As in git, `editor` is shell text, so it may hold flags.
pub fn editor_command(editor: &str, file: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file);
    command
}

/// This process's environment.
pub fn variables() -> BTreeMap<OsString, OsString> {
    std::env::vars_os().collect()
}

/// Whether this process's effective user is root.
pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}
