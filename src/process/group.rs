//! A child process and all that it starts, which end together, at the latest when PaiCLI does.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::platform::{Member, ProcessTree, Program, Streams};

/// How long processes have between being asked to end and being killed.
const PATIENCE: Duration = Duration::from_millis(500);

/// A running child and all that it starts. Dropping it kills what is left, unless all of that has left the process
/// group. `end` finds those too.
pub struct ProcessGroup {
    tree: Arc<ProcessTree>,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl ProcessGroup {
    /// Starts `program` without a terminal.
    pub fn spawn(program: Program, streams: Streams) -> io::Result<Self> {
        let (tree, mut child) = ProcessTree::start(program, streams)?;
        let (sender, status) = watch::channel(None);
        tokio::task::spawn_blocking(move || sender.send(child.wait().ok()));
        Ok(Self { tree: tree.into(), status })
    }

    /// Waits for the program itself, and not for what it has started. `None` if the system does not tell.
    pub async fn exited(&self) -> Option<ExitStatus> {
        *self.status.clone().wait_for(Option::is_some).await.ok()?
    }

    /// A quick test that overlooks the processes that have left the group.
    pub fn seems_alive(&self) -> bool {
        self.tree.seems_alive()
    }

    /// The processes that still run.
    pub fn members(&self) -> Vec<Member> {
        self.tree.members()
    }

    /// Gives the same as `members`, for a caller that does not own the group.
    pub fn member_finder(&self) -> Box<dyn Fn() -> Vec<Member> + Send + Sync> {
        let tree = self.tree.clone();
        Box::new(move || tree.members())
    }

    /// Asks every process to end, and kills those that don't.
    pub async fn end(&self) {
        self.tree.ask_to_end();
        let deadline = Instant::now() + PATIENCE;
        while !self.members().is_empty() && Instant::now() < deadline {
            sleep(Duration::from_millis(15)).await;
        }
        self.tree.kill();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.seems_alive() {
            self.tree.kill();
        }
        self.tree.release();
    }
}
