//! A server's process, and all that it starts.

use std::collections::VecDeque;
use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::launch::Program;
use crate::config::Config;
use crate::platform::{self, Receiver, Sender};
use crate::process::ProcessGroup;
use crate::text::{decode, printable};

const KEPT_STDERR: usize = 16 << 10;
/// How long a server has to leave by itself after its input closes.
const GRACE: Duration = Duration::from_millis(300);

/// The end of what a server has written to stderr, over all its restarts.
#[derive(Clone, Default)]
pub struct Stderr(Arc<Mutex<VecDeque<u8>>>);

impl Stderr {
    /// The kept output, decoded and safe to print. Secrets in it are not masked.
    pub fn text(&self) -> String {
        printable(decode(self.0.lock().make_contiguous()).trim())
    }

    async fn drain(self, mut pipe: Receiver) {
        let mut buffer = vec![0; 4096];
        while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
            let mut kept = self.0.lock();
            kept.extend(&buffer[..read]);
            let excess = kept.len().saturating_sub(KEPT_STDERR);
            kept.drain(..excess);
        }
    }
}

/// The running process of a server. Dropping it kills the server's whole group.
pub struct Process {
    group: ProcessGroup,
    draining: JoinHandle<()>,
}

impl Process {
    /// Starts the program. Returns it with the server's output and input.
    pub fn spawn(program: &Program, config: &Config, stderr: &Stderr) -> io::Result<(Self, Receiver, Sender)> {
        let own_variables = program.env.iter().map(|(name, value)| (name.into(), value.into()));
        let program = platform::Program {
            name: (&program.command).into(),
            arguments: program.args.iter().map(Into::into).collect(),
            environment: config.child_environment().into_iter().chain(own_variables).collect(),
            folder: program.cwd.clone(),
            limits: None,
        };
        let (its_input, input) = io::pipe()?;
        let (output, its_output) = io::pipe()?;
        let (errors, its_errors) = io::pipe()?;
        let group = ProcessGroup::spawn(program, [its_input.into(), its_output.into(), its_errors.into()])?;
        let draining = tokio::spawn(stderr.clone().drain(platform::receiver(errors)?));
        Ok((Self { group, draining }, platform::receiver(output)?, platform::sender(input)?))
    }

    /// Waits until the process has exited.
    pub async fn exited(&self) {
        self.group.exited().await;
    }

    /// Ends the process and its group. Call it after closing the server's input. Returns its exit status if it left by
    /// itself.
    pub async fn end(self) -> Option<ExitStatus> {
        let status = timeout(GRACE, self.group.exited()).await.ok().flatten();
        self.group.end().await;
        let _ = timeout(GRACE, async { tokio::join!(self.group.exited(), self.draining) }).await;
        status
    }
}
