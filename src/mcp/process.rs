//! A server's process, and all that it starts.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::launch::Program;
use crate::config::Config;
use crate::policy::ProcessGroup;
use crate::text::{decode, printable};

const KEPT_STDERR: usize = 16 << 10;
/// How long a server has to leave by itself after its input closes.
const GRACE: Duration = Duration::from_millis(300);

/// The end of what a server has written to stderr, over all its restarts.
#[derive(Clone, Default)]
pub struct Stderr(Arc<Mutex<VecDeque<u8>>>);

impl Stderr {
    pub fn text(&self) -> String {
        printable(decode(self.0.lock().make_contiguous()).trim())
    }

    async fn drain(self, mut pipe: ChildStderr) {
        let mut buffer = vec![0; 4096];
        while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
            let mut kept = self.0.lock();
            kept.extend(&buffer[..read]);
            let excess = kept.len().saturating_sub(KEPT_STDERR);
            kept.drain(..excess);
        }
    }
}

/// Dropping it kills the server's whole group.
pub struct Process {
    server: Child,
    group: ProcessGroup,
    draining: JoinHandle<()>,
}

impl Process {
    pub fn spawn(program: &Program, config: &Config, stderr: &Stderr) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = Command::new(&program.command);
        command.args(&program.args).env_clear().envs(config.child_environment()).envs(program.env.iter().cloned());
        command.current_dir(&program.cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut server, group) = ProcessGroup::spawn(&mut command)?;
        let (Some(output), Some(input), Some(errors)) =
            (server.stdout.take(), server.stdin.take(), server.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        Ok((Self { server, group, draining: tokio::spawn(stderr.clone().drain(errors)) }, output, input))
    }

    pub async fn exited(&mut self) {
        let _ = self.server.wait().await;
    }

    /// Call it after closing the server's input. Returns its exit status if it left by itself.
    pub async fn end(mut self) -> Option<ExitStatus> {
        let status = timeout(GRACE, self.server.wait()).await.ok().and_then(Result::ok);
        self.group.end().await;
        let _ = timeout(GRACE, async { tokio::join!(self.server.wait(), self.draining) }).await;
        status
    }
}
