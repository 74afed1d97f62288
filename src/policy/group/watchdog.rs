//! Ends our process groups when PaiCLI is killed and can't do it itself.
//!
//! A small shell is sent the list of groups at each change. Its input closes only when we are gone.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

const SCRIPT: &str = r#"while read -r line; do groups=$line; done
[ -n "$groups" ] && kill -s TERM -- $groups
[ -n "$groups" ] && sleep 1 && kill -s KILL -- $groups"#;

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { groups: Vec::new(), shell: None });

struct Watchdog {
    groups: Vec<i32>,
    shell: Option<Child>,
}

pub fn watch(group: i32) {
    change(|groups| groups.push(group));
}

pub fn forget(group: i32) {
    change(|groups| groups.retain(|known| *known != group));
}

fn change(edit: impl FnOnce(&mut Vec<i32>)) {
    let mut watchdog = WATCHDOG.lock();
    edit(&mut watchdog.groups);
    if let Err(error) = watchdog.send() {
        tracing::warn!("child processes may outlive a crash: {error}");
    }
}

impl Watchdog {
    fn send(&mut self) -> io::Result<()> {
        let line: Vec<_> = self.groups.iter().map(|group| format!("-{group}")).collect();
        self.shell.take_if(|shell| !matches!(shell.try_wait(), Ok(None)));
        let shell = match self.shell.take() {
            Some(shell) => shell,
            None => start()?,
        };
        let input = self.shell.insert(shell).stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all((line.join(" ") + "\n").as_bytes())
    }
}

fn start() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "paicli-watchdog"]).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
