//! A child process and all that it starts, which end together, at the latest when PaiCLI does.
//!
//! After a kill, `watchdog` reaches only the process group itself, and not the processes that have left it.

mod watchdog;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{AccessFlags, Pid, access};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::platform::{self, Member, Program, Streams};

/// How long processes have between TERM and KILL.
const PATIENCE: Duration = Duration::from_millis(500);
/// Inherited by every descendant, so that one that leaves the session can still be found.
const MARK: &str = "PAICLI_GROUP";
const USUAL_PATH: &str = "/bin:/usr/bin";

/// Dropping it kills what is left, unless all of that has left the process group. `end` finds those too.
pub struct ProcessGroup {
    leader: Pid,
    /// The group's line in its members' environments.
    mark: String,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl ProcessGroup {
    /// Starts `program` in a session of its own, so it has no terminal.
    pub fn spawn(mut program: Program, streams: Streams) -> io::Result<Self> {
        let (file, id) = (locate(&program)?, format!("{:016x}", fastrand::u64(..)));
        program.environment.insert(MARK.into(), (&id).into());
        platform::keep_exit_statuses();
        let leader = watchdog::watch(|report| platform::start(&file, &program, streams, report))?;
        let (sender, status) = watch::channel(None);
        tokio::task::spawn_blocking(move || sender.send(wait_for(leader)));
        Ok(Self { leader, mark: format!("{MARK}={id}"), status })
    }

    /// Waits for the program itself, and not for what it has started. `None` if the system does not tell.
    pub async fn exited(&self) -> Option<ExitStatus> {
        *self.status.clone().wait_for(Option::is_some).await.ok()?
    }

    /// A quick test that overlooks the processes that have left the group.
    pub fn seems_alive(&self) -> bool {
        killpg(self.leader, None).is_ok()
    }

    /// The processes that still run.
    pub fn members(&self) -> Vec<Member> {
        platform::members(self.leader, &self.mark)
    }

    /// Asks every process to end, and kills those that don't.
    pub async fn end(&self) {
        self.signal(Signal::SIGTERM);
        let deadline = Instant::now() + PATIENCE;
        while !self.members().is_empty() && Instant::now() < deadline {
            sleep(Duration::from_millis(15)).await;
        }
        self.signal(Signal::SIGKILL);
    }

    fn signal(&self, signal: Signal) {
        // Each may have ended by itself already.
        let _ = killpg(self.leader, signal);
        for member in self.members().iter().filter(|member| member.group != self.leader) {
            let _ = kill(member.pid, signal);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.seems_alive() {
            self.signal(Signal::SIGKILL);
        }
        watchdog::forget(self.leader);
    }
}

/// The file that a shell would run, in the program's own folder and environment.
fn locate(program: &Program) -> io::Result<PathBuf> {
    if program.name.as_encoded_bytes().contains(&b'/') {
        return Ok(program.folder.join(&program.name));
    }
    let path = program.environment.get(OsStr::new("PATH")).map_or(OsStr::new(USUAL_PATH), |path| path);
    let mut files = std::env::split_paths(path).map(|folder| program.folder.join(folder).join(&program.name));
    files.find(|file| access(file, AccessFlags::X_OK).is_ok() && file.is_file()).ok_or(Errno::ENOENT.into())
}

fn wait_for(child: Pid) -> Option<ExitStatus> {
    let mut status = 0;
    // SAFETY: the pointer is to a live number.
    while let Err(error) = Errno::result(unsafe { libc::waitpid(child.as_raw(), &mut status, 0) }) {
        if error != Errno::EINTR {
            return None;
        }
    }
    Some(ExitStatus::from_raw(status))
}
