//! Whether one line and its Enter, which came in one burst, were pasted.
//!
//! The bytes don't tell: a script, a slow link and a bare paste all send the same. The terminal does. One that
//! brackets its pastes has not pasted this.

use std::process::Stdio;
use std::time::Duration;

use crate::config::Environment;
use crate::config::sections::ui::Ui;

const BRACKETING_TERMS: [&str; 9] =
    ["xterm", "tmux", "rxvt", "kitty", "alacritty", "foot", "ghostty", "wezterm", "256color"];
const TMUX_TIME: Duration = Duration::from_millis(500);

/// Whether `burst` should be taken as pasted, and not as typed. Inside tmux it may ask tmux, for up to `TMUX_TIME`.
pub async fn was_pasted(burst: &str, environment: &Environment, settings: &Ui) -> bool {
    let in_tmux = environment.get("TMUX").is_some();
    let is_known = |term: &str| BRACKETING_TERMS.iter().any(|name| term.contains(name));
    let brackets = settings.bracketed_paste.unwrap_or(in_tmux || environment.get("TERM").is_none_or(is_known));
    !brackets || (in_tmux && tokio::time::timeout(TMUX_TIME, is_tmux_buffer(burst)).await == Ok(true))
}

/// Many people bind a key to `paste-buffer` without `-p`, and then tmux sends no brackets.
async fn is_tmux_buffer(burst: &str) -> bool {
    let text = burst.replace('\r', "\n");
    let buffers = tmux(&["list-buffers", "-F", "#{buffer_size} #{buffer_name}"]).await;
    for name in buffers.lines().filter_map(|line| line.strip_prefix(&format!("{} ", text.len()))) {
        if tmux(&["show-buffer", "-b", name]).await == text {
            return true;
        }
    }
    false
}

async fn tmux(arguments: &[&str]) -> String {
    let mut command = tokio::process::Command::new("tmux");
    let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
    output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
}
