//! The user's part of an OAuth login: a browser that comes back by itself, or an address that they paste.

use std::io::BufRead;
use std::process::Stdio;
use std::time::Duration;

use tokio::sync::mpsc;
use url::Url;

use crate::commands::{CommandError, Context};
use crate::config::Config;
use crate::i18n::tr;
use crate::mcp::oauth::{Login, LoginError};
use crate::platform::SYSTEM;
use crate::protocol::{Answer, EventKind, Level, Question};
use crate::text::Secrets;

const MAX_LOGIN_MINUTES: u64 = 10;

/// Sends the user to the login page, and saves the tokens once they are back.
pub async fn complete(login: Login, name: &str, cx: &Context<'_>) -> Result<(), CommandError> {
    let config = &cx.project.config;
    let secrets = &cx.project.secrets;
    cx.client.notice(Level::Info, tr!("Open this page to log in to %{name}:\n%{page}", name, page = login.page));
    // The interface wraps a long address, which then can't be selected in one piece.
    if !open_browser(&login.page, config) && cx.session.is_some() && cx.client.is_interactive() {
        cx.client.emit(EventKind::Copy { text: login.page.to_string() });
        let hint = tr!(
            "The address was sent to the terminal's clipboard. In a shell, `paicli mcp login %{name}` prints it on \
             one line.",
            name
        );
        cx.client.notice(Level::Info, hint);
    }
    let address = tokio::select! {
        address = login.wait_for_browser() => address.map_err(|error| failure(name, &error, secrets))?,
        pasted = wait_for_paste(&login, cx) => {
            pasted.ok_or_else(|| CommandError::new(tr!("The login was cancelled.")))?
        }
        () = tokio::time::sleep(Duration::from_mins(MAX_LOGIN_MINUTES)) => {
            let minutes = MAX_LOGIN_MINUTES;
            let problem = tr!("The login was not finished in %{minutes} minutes. Start it again.", minutes);
            return Err(CommandError::new(problem));
        }
    };
    login.finish(&address).await.map_err(|error| failure(name, &error, secrets))
}

/// The error for a failed login to the server `name`, with secrets masked.
pub fn failure(name: &str, error: &LoginError, secrets: &Secrets) -> CommandError {
    CommandError::new(secrets.mask(&tr!("Can't log in to %{name}. %{error}", name, error)))
}

/// `None` if the user cancels. Where nobody can type, it never returns, and only the browser can end the wait.
async fn wait_for_paste(login: &Login, cx: &Context<'_>) -> Option<Url> {
    let prompt = tr!("Waiting for the browser. If it is on another machine, paste the address that it ends at");
    let check = |text: &str| login.read_pasted(text).inspect_err(|error| cx.client.notice(Level::Warning, error)).ok();
    if cx.session.is_none() {
        cx.client.notice(Level::Info, format!("{prompt}:"));
        let mut lines = input_lines();
        while let Some(line) = lines.recv().await {
            if let Some(address) = check(&line) {
                return Some(address);
            }
        }
    } else if cx.client.is_interactive() {
        loop {
            let question = Question::Text { prompt: prompt.into(), options: Vec::new(), hidden: false };
            let Answer::Text(text) = cx.client.ask(question).await else { return None };
            if let Some(address) = check(&text) {
                return Some(address);
            }
        }
    }
    std::future::pending().await
}

/// The lines of standard input that are not empty.
fn input_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    // A thread of its own, since the runtime would wait for a blocked task when the browser answers first.
    std::thread::spawn(move || {
        for line in std::io::stdin().lock().lines().map_while(Result::ok) {
            if !line.trim().is_empty() && sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    lines
}

/// Returns whether a browser was started. The address is on the screen too, so it is no error if none was.
fn open_browser(page: &Url, config: &Config) -> bool {
    let variable = |name| config.environment.get(name);
    let has_screen = SYSTEM.always_has_screen || variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some();
    let (opener, arguments) = match variable("BROWSER") {
        Some(browser) => (browser, &[][..]),
        None if has_screen && variable("SSH_CONNECTION").is_none() => SYSTEM.address_opener,
        None => return false,
    };
    let Some(program) = config.find_program(opener) else { return false };
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).arg(page.as_str()).env_clear().envs(config.child_environment());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok()
}
