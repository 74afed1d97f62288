//! A child process and all that it starts, which end together and never outlive PaiCLI.

mod members;
mod watchdog;

use std::io;
use std::time::Duration;

pub use members::Member;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, setsid};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

/// How long processes have between TERM and KILL.
const PATIENCE: Duration = Duration::from_millis(500);
/// Inherited by every descendant, so that one that leaves the session can still be found.
const MARK: &str = "PAICLI_GROUP";

/// Dropping it kills what is left of the group.
pub struct ProcessGroup {
    leader: Pid,
    /// The group's line in its members' environments.
    mark: String,
}

impl ProcessGroup {
    /// Starts `command` in a session of its own, so it has no terminal. Use a `command` only once.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let id = format!("{:016x}", fastrand::u64(..));
        command.env(MARK, &id);
        // SAFETY: `setsid` is async-signal-safe, and its error allocates nothing.
        unsafe { command.pre_exec(|| setsid().map(drop).map_err(io::Error::from)) };
        let child = watchdog::spawn_watched(command)?;
        let leader = child.id().and_then(|id| i32::try_from(id).ok()).ok_or(io::ErrorKind::NotFound)?;
        Ok((child, Self { leader: Pid::from_raw(leader), mark: format!("{MARK}={id}") }))
    }

    /// A quick test that overlooks the processes that have left the group.
    pub fn seems_alive(&self) -> bool {
        killpg(self.leader, None).is_ok()
    }

    /// The processes that still run.
    pub fn members(&self) -> Vec<Member> {
        members::find(self.leader, &self.mark)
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
        watchdog::forget(self.leader.as_raw().unsigned_abs());
    }
}
