//! One hook's process: its input, its output and its limits.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::config::claude::exchange::WORKSPACE_VARIABLE;
use crate::config::hook::Hook;
use crate::i18n::{Message, message};
use crate::platform::{self, Program, Receiver, Sender};
use crate::process::ProcessGroup;
use crate::text::decode;

/// For each of the two streams.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const LEFTOVER_CHECK: Duration = Duration::from_millis(500);

/// How a hook's process ended.
pub enum Ending {
    Exited {
        code: i32,
        stdout: String,
        stderr: String,
    },
    /// Why, in words that can follow "it".
    Stopped(Message),
}

/// Runs one hook with `input` on its standard input, until it exits, passes a limit or is cancelled.
pub async fn run(hook: &Hook, input: &str, config: &Config, cancel: &CancellationToken) -> Ending {
    let (group, mut stdin, mut stdout, mut stderr) = match start(hook, config) {
        Ok(started) => started,
        Err(error) => return Ending::Stopped(message!("it can't be started: %{error}.", error)),
    };
    let feed = async move {
        // A hook need not read its input.
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        std::future::pending().await
    };
    let flooded =
        || Err(message!("it wrote more than %{number} MiB, and was stopped.", number = MAX_OUTPUT_BYTES >> 20));
    let exit = tokio::select! {
        status = group.exited() => Ok(status),
        () = feed => Ok(None),
        () = stdout.until_flooded() => flooded(),
        () = stderr.until_flooded() => flooded(),
        () = sleep(hook.limit) => {
            Err(message!("it timed out after %{seconds} s, and was stopped.", seconds = hook.limit.as_secs_f64()))
        }
        () = cancel.cancelled() => Err(message!("it was interrupted.")),
    };
    let status = match exit {
        Ok(status) => status,
        Err(why) => {
            group.end().await;
            return Ending::Stopped(why);
        }
    };
    let code = status.map_or(-1, platform::exit_code);
    let ending = Ending::Exited { code, stdout: stdout.take_text().await, stderr: stderr.take_text().await };
    // What it leaves running, such as a sound, may finish. It ends with PaiCLI at the latest.
    if group.seems_alive() {
        tokio::spawn(async move {
            let outlast = async {
                while !group.members().is_empty() {
                    sleep(LEFTOVER_CHECK).await;
                }
            };
            tokio::select! {
                () = outlast => {}
                () = stdout.until_flooded() => {}
                () = stderr.until_flooded() => {}
            }
        });
    }
    ending
}

fn start(hook: &Hook, config: &Config) -> io::Result<(ProcessGroup, Sender, Stream, Stream)> {
    let root = config.root();
    let own_variables = [WORKSPACE_VARIABLE, "PWD"].map(|name| (name.into(), root.into()));
    let environment = config.child_environment().into_iter().chain(own_variables).collect();
    let program = match &hook.arguments {
        Some(arguments) => {
            let arguments = arguments.iter().map(OsString::from).collect();
            Program { name: (&hook.command).into(), arguments, environment, folder: root.into(), limits: None }
        }
        // Many hooks were written on systems whose `sh` is bash.
        None => Program::bash(&hook.command, environment, root)?,
    };
    let ((its_input, input), (output, its_output), (errors, its_errors)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let group = ProcessGroup::spawn(program, [its_input.into(), its_output.into(), its_errors.into()])?;
    Ok((group, platform::sender(input)?, Stream::new(output)?, Stream::new(errors)?))
}

struct Stream {
    pipe: Receiver,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: io::PipeReader) -> io::Result<Self> {
        Ok(Self { pipe: platform::receiver(pipe)?, bytes: Vec::new() })
    }

    async fn until_flooded(&mut self) {
        while self.bytes.len() <= MAX_OUTPUT_BYTES {
            self.bytes.reserve(8192);
            if !matches!(self.pipe.read_buf(&mut self.bytes).await, Ok(1..)) {
                std::future::pending::<()>().await;
            }
        }
    }

    /// Also takes what is still in the pipe, without waiting for a child that holds it open.
    async fn take_text(&mut self) -> String {
        let mut buffer = [0; 8192];
        while self.bytes.len() <= MAX_OUTPUT_BYTES
            && let length @ 1.. = platform::read_rest(&mut self.pipe, &mut buffer).await
        {
            self.bytes.extend(&buffer[..length]);
        }
        decode(&std::mem::take(&mut self.bytes)).to_string()
    }
}
