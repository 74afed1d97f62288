//! A child process and all that it starts, which end together, at the latest when PaiCLI does.
//!
//! After a kill, `watchdog` reaches only the process group itself, and not the processes that have left it.

mod watchdog;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::platform::{self, Member, Program, Streams};

/// How long processes have between TERM and KILL.
const PATIENCE: Duration = Duration::from_millis(500);
/// Inherited by every descendant, so that one that leaves the session can still be found.
const MARK: &str = "PAICLI_GROUP";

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
        let id = format!("{:016x}", fastrand::u64(..));
        program.environment.insert(MARK.into(), (&id).into());
        platform::keep_exit_statuses();
        let mut child = watchdog::watch(|report| platform::start(&program, streams, report))?;
        let leader = Pid::from_raw(child.id().cast_signed());
        let (sender, status) = watch::channel(None);
        tokio::task::spawn_blocking(move || sender.send(child.wait().ok()));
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

    /// Gives the same as `members`, for a caller that does not own the group.
    pub fn member_finder(&self) -> Box<dyn Fn() -> Vec<Member> + Send + Sync> {
        let leader = self.leader;
        let mark = self.mark.clone();
        Box::new(move || platform::members(leader, &mark))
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
