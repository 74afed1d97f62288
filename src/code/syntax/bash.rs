//! A second opinion on a script, since the grammar fails on much that bash takes.

use std::io::Write;
use std::process::{Command, Stdio};

/// `bash -n` only parses. False if there is no bash to ask.
pub fn accepts(script: &str) -> bool {
    let mut command = Command::new("bash");
    command.args(["--norc", "-n", "-O", "extglob"]).current_dir("/");
    // A relative entry in PATH must not find a `bash` that a project holds.
    command.env_clear().env("PATH", "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin");
    let Ok(mut bash) = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
        return false;
    };
    let sent = bash.stdin.take().is_some_and(|mut input| input.write_all(script.as_bytes()).is_ok());
    bash.wait().is_ok_and(|status| status.success()) && sent
}
