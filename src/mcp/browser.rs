//! The entry for Chrome DevTools' MCP server, made to fit this machine.

use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::config::Config;
use crate::i18n::{message, tr};
use crate::platform::SYSTEM;

pub const SERVER: &str = "chrome-devtools";
const PACKAGE: &str = "chrome-devtools-mcp";

const BROWSERS: [&str; 10] = [
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "chrome",
    "microsoft-edge",
    "brave-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];

/// Nothing is reported to anyone, and the tools for profiling stay out of the prompt.
const ALWAYS: [&str; 5] = [
    "--no-usage-statistics",
    "--no-performance-crux",
    "--no-category-performance",
    "--no-category-emulation",
    "--no-category-memory",
];

/// Which browser the server controls.
pub enum Profile {
    /// A browser of its own, whose profile is thrown away.
    Clean { browser: Option<String>, headless: bool },
    /// The user's running Chrome, found by itself or at this debugging address.
    Attached(Option<String>),
}

/// What keeps the browser server from being set up.
#[derive(Debug, thiserror::Error)]
pub enum BrowserError {
    BadAddress,
    NotAProgram(String),
    NoBrowser,
    NoNpx,
    OldNode { major: u32, minor: u32 },
}

impl fmt::Display for BrowserError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = message!("Install Node.js 20.19, 22.12 or newer, with npm.");
        let message = match self {
            Self::BadAddress => message!("Give the debugging port, such as 9222, or its http:// or ws:// address."),
            Self::NotAProgram(named) => message!(
                "The browser %{named} is not a program that can be run. Check --browser, CHROME_PATH and \
                 mcp.chromePath.",
                named
            ),
            Self::NoBrowser => message!(
                "No Chrome or Chromium is on PATH. Install one (on Debian, `apt install chromium`), \
                 or give its path with --browser PATH."
            ),
            Self::NoNpx => message!("The browser server needs npx, which is not on PATH. %{advice}", advice),
            Self::OldNode { major, minor } => {
                message!("The browser server can't run on Node.js %{major}.%{minor}. %{advice}", major, minor, advice)
            }
        };
        message.fmt(f)
    }
}

/// The entry and a sentence about it, or all that is missing.
pub async fn entry(profile: Profile, config: &Config) -> Result<(Value, String), Vec<BrowserError>> {
    let ((command, mut args), (options, about)) = match (runner(config).await, options(profile, config)) {
        (Ok(runner), Ok(options)) => (runner, options),
        (runner, options) => return Err(runner.err().into_iter().chain(options.err()).collect()),
    };
    args.extend(options.into_iter().chain(ALWAYS.map(String::from)));
    // Without this it reads and saves files in the temporary folder only.
    args.push("--workspace=${PROJECT_DIR}".into());
    // It would otherwise take settings from a file of the project, trusted or not.
    let env = json!({"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1", "CHROME_DEVTOOLS_MCP_NO_CONFIG_DISCOVERY": "1"});
    // Started outside the project, npx can't take a package of that name, or a registry, from it.
    Ok((json!({"command": command, "args": args, "env": env, "cwd": config.home.to_string_lossy()}), about))
}

fn options(profile: Profile, config: &Config) -> Result<(Vec<String>, String), BrowserError> {
    match profile {
        Profile::Attached(None) => {
            let about = tr!("It attaches to your own Chrome (144 or newer), with your logins. \
                Allow that at chrome://inspect/#remote-debugging.");
            Ok((vec!["--autoConnect".into()], about.into()))
        }
        Profile::Attached(Some(address)) => {
            let url =
                address.parse::<u16>().map_or_else(|_| address.clone(), |port| format!("http://127.0.0.1:{port}"));
            let flag = match url::Url::parse(&url).as_ref().map(url::Url::scheme) {
                Ok("http" | "https") => "--browserUrl",
                Ok("ws" | "wss") => "--wsEndpoint",
                _ => return Err(BrowserError::BadAddress),
            };
            let about = tr!("It attaches to the Chrome at %{url}, which must run with --remote-debugging-port.", url);
            Ok((vec![format!("{flag}={url}")], about))
        }
        Profile::Clean { browser, headless } => {
            let browser = find_browser(browser.as_deref(), config)?.display().to_string();
            let has_screen =
                SYSTEM.always_has_screen || config.var("DISPLAY").or(config.var("WAYLAND_DISPLAY")).is_some();
            let headless = headless || !has_screen;
            let mut options = vec!["--isolated".into(), format!("--executablePath={browser}")];
            options.extend(headless.then(|| "--headless".into()));
            // Chrome refuses to run as root with its sandbox.
            options.extend(crate::platform::is_root().then(|| "--chromeArg=--no-sandbox".into()));
            Ok((
                options,
                tr!(
                    "It uses %{browser} with a clean profile%{window}.",
                    browser,
                    window = if headless { tr!(" and no window") } else { "" }
                ),
            ))
        }
    }
}

fn find_browser(given: Option<&str>, config: &Config) -> Result<PathBuf, BrowserError> {
    match given.or(config.var("CHROME_PATH")).or(config.settings.mcp.chrome_path.as_deref()) {
        Some(named) => config.find_program(named.trim()).ok_or_else(|| BrowserError::NotAProgram(named.into())),
        None => BROWSERS.iter().find_map(|name| config.find_program(name)).ok_or(BrowserError::NoBrowser),
    }
}

/// An installed copy of the server starts faster than npx, and works offline.
async fn runner(config: &Config) -> Result<(&'static str, Vec<String>), BrowserError> {
    let runner = match (config.find_program(PACKAGE), config.find_program("npx")) {
        (Some(_), _) => (PACKAGE, Vec::new()),
        (None, Some(_)) => ("npx", vec!["-y".into(), format!("{PACKAGE}@1")]),
        (None, None) => return Err(BrowserError::NoNpx),
    };
    match node_version(config).await {
        Some((major, minor)) if !matches!((major, minor), (20, 19..) | (22, 12..) | (23.., _)) => {
            Err(BrowserError::OldNode { major, minor })
        }
        _ => Ok(runner),
    }
}

async fn node_version(config: &Config) -> Option<(u32, u32)> {
    let mut node = tokio::process::Command::new(config.find_program("node")?);
    node.arg("--version").env_clear().envs(config.child_environment()).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_secs(5), node.output()).await.ok()?.ok()?;
    let version = String::from_utf8(output.stdout).ok()?;
    let mut numbers = version.trim().trim_start_matches('v').split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}
