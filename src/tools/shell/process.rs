//! One running command, looked after by a task of its own so that a flood of output delays no timer.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::platform::{self, Member, Program, Receiver, exit_code};
use crate::process::ProcessGroup;

/// How long output may still come after the shell has gone.
const DRAIN: Duration = Duration::from_millis(100);
const LEFTOVER_CHECK: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 64 * 1024;

/// How far a command has got. It has ended, with its shell's exit code, only when all its processes have.
#[derive(Clone, Debug)]
pub enum State {
    Running,
    /// The shell has exited with this code, and left these behind.
    Lingering(i32, Vec<Member>),
    Ended(i32),
}

/// A command that has been started, with its output. Cancelling `stop` ends all its processes.
pub struct Process {
    pub command: String,
    pub capture: Mutex<Capture>,
    pub stop: CancellationToken,
    /// Lists its processes that still run.
    pub members: Box<dyn Fn() -> Vec<Member> + Send + Sync>,
    state: watch::Sender<State>,
}

impl Process {
    /// Spawns `program` with no input, and a task that reads its output. `command` is the text to show for it.
    pub fn start(program: Program, command: &str, capture: Capture) -> io::Result<Arc<Self>> {
        // One pipe for both streams keeps their lines in the order in which they were written.
        let (reader, writer) = io::pipe()?;
        let pipe = platform::receiver(reader)?;
        let streams = [Stdio::null(), writer.try_clone()?.into(), writer.into()];
        let group = ProcessGroup::spawn(program, streams)?;
        let stop = CancellationToken::new();
        let state = watch::Sender::new(State::Running);
        let process = Arc::new(Self {
            command: command.into(),
            capture: capture.into(),
            stop,
            members: group.member_finder(),
            state,
        });
        tokio::spawn(supervise(group, OutputReader { pipe, is_open: true, process: process.clone() }));
        Ok(process)
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn has_ended(&self) -> bool {
        matches!(*self.state.borrow(), State::Ended(_))
    }

    /// Waits until the shell has exited. Processes that it started may still run.
    pub async fn shell_exited(&self) {
        // The sender is ours, so the wait can't fail.
        let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Running)).await;
    }

    /// Waits until the shell and all that it started have ended, and the output is captured.
    pub async fn ended(&self) {
        let _ = self.state.subscribe().wait_for(|state| matches!(state, State::Ended(_))).await;
    }
}

async fn supervise(group: ProcessGroup, mut reader: OutputReader) {
    let process = reader.process.clone();
    let exit = async {
        match process.stop.run_until_cancelled(group.exited()).await {
            Some(status) => status,
            None => tokio::join!(group.exited(), group.end()).0,
        }
    };
    let code = reader.during(exit).await.map_or(-1, exit_code);
    reader.drain().await;
    let left = if reader.is_open || group.seems_alive() { group.members() } else { Vec::new() };
    if !left.is_empty() {
        if !process.stop.is_cancelled() {
            process.state.send_replace(State::Lingering(code, left));
        }
        reader.during(wait_for_leftovers(&group, &process.stop)).await;
        reader.drain().await;
    }
    drop(group);
    process.capture.lock().close();
    process.state.send_replace(State::Ended(code));
}

async fn wait_for_leftovers(group: &ProcessGroup, stop: &CancellationToken) {
    while stop.run_until_cancelled(sleep(LEFTOVER_CHECK)).await.is_some() {
        if group.members().is_empty() {
            return;
        }
    }
    group.end().await;
}

struct OutputReader {
    pipe: Receiver,
    is_open: bool,
    process: Arc<Process>,
}

impl OutputReader {
    async fn until_closed(&mut self) {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        while self.is_open {
            bytes.clear();
            self.is_open = self.pipe.read_buf(&mut bytes).await.is_ok_and(|length| length > 0);
            if self.is_open {
                self.process.capture.lock().push(&bytes);
                tokio::task::yield_now().await;
            }
        }
    }

    async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            result = &mut work => result,
            () = self.until_closed() => work.await,
        }
    }

    async fn drain(&mut self) {
        if timeout(DRAIN, self.until_closed()).await.is_err() {
            // On a busy machine the time can pass with the shell's last words still in the pipe.
            let mut bytes = vec![0; READ_BYTES];
            if let length @ 1.. = platform::read_rest(&mut self.pipe, &mut bytes).await {
                self.process.capture.lock().push(&bytes[..length]);
            }
        }
    }
}
