//! Ends our process groups when PaiCLI is killed and can't do it itself.
//!
//! A small shell is sent the list of groups at each change. Its input closes only when we are gone.

use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};

use nix::unistd::Pid;
use parking_lot::Mutex;

/// A line with a `+` adds one group, and any other replaces the list.
const SCRIPT: &str = r#"while read -r line; do
  case $line in +*) groups="$groups -${line#+}" ;; *) groups=$line ;; esac
done
[ -n "$groups" ] && kill -s TERM -- $groups
[ -n "$groups" ] && sleep 1 && kill -s KILL -- $groups"#;

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { groups: Vec::new(), shell: None });

struct Watchdog {
    groups: Vec<Pid>,
    shell: Option<Child>,
}

/// Starts a group's leader. That reports itself to the descriptor before it runs, since we could be killed at any
/// moment after that.
pub fn watch(start: impl FnOnce(Option<RawFd>) -> io::Result<Child>) -> io::Result<Child> {
    let mut watchdog = WATCHDOG.lock();
    let leader = start(watchdog.input().ok().map(|input| input.as_raw_fd()));
    if let Ok(leader) = &leader {
        watchdog.groups.push(Pid::from_raw(leader.id().cast_signed()));
    }
    watchdog.send_list();
    leader
}

/// Takes a process group that has ended off the watchdog's list.
pub fn forget(group: Pid) {
    let mut watchdog = WATCHDOG.lock();
    watchdog.groups.retain(|known| *known != group);
    watchdog.send_list();
}

impl Watchdog {
    /// Starts the shell if it is not running.
    fn input(&mut self) -> io::Result<&mut ChildStdin> {
        self.shell.take_if(|shell| !matches!(shell.try_wait(), Ok(None)));
        let shell = match self.shell.take() {
            Some(shell) => shell,
            None => start()?,
        };
        self.shell.insert(shell).stdin.as_mut().ok_or_else(|| io::ErrorKind::BrokenPipe.into())
    }

    fn send_list(&mut self) {
        let groups: Vec<_> = self.groups.iter().map(|group| format!("-{group}")).collect();
        let line = groups.join(" ") + "\n";
        if let Err(error) = self.input().and_then(|input| input.write_all(line.as_bytes())) {
            tracing::warn!("child processes may outlive a crash: {error}");
        }
    }
}

fn start() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "paicli-watchdog"]).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
