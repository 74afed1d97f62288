//! Confining what a command can write to, with what the operating system has built in.

mod folders;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use folders::Folders;

use crate::config::Config;
use crate::i18n::{Message, message, tr};
use crate::platform::{Limits, PrivateNetwork, RealPath, SYSTEM, why_no_sandbox};
use crate::protocol::SandboxMode;
use crate::workspace::Workspace;

/// What programs print when the sandbox stops them, in lower case.
const DENIALS: &[&str] = &["permission denied", "not permitted", "eacces", "eperm", "权限不够", "不允许的操作"];

/// What programs print when they find no network, in lower case.
const NETWORK_ERRORS: &[&str] = &[
    "resolve",
    "resolution",
    "unreachable",
    "network",
    "connect",
    "eai_again",
    "enotfound",
    "getaddrinfo",
    "dns",
    "proxy",
];
const MAX_DENIED_PATHS: usize = 20;

/// How tightly the sandbox confines one command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    None,
    Workspace,
    /// For a command that was judged to only read: the workspace is closed to it too.
    Reading,
}

/// One workspace's sandbox, which works out the limits of each command.
pub struct Sandbox {
    config: Arc<Config>,
    workspace: Workspace,
    /// Found once, before any command can plant a link to somewhere else.
    folders: OnceLock<Folders>,
    /// One for all commands, so that a test can reach a server that runs as a job. `None` if the system has none.
    private_network: OnceLock<Option<Arc<PrivateNetwork>>>,
    warned: AtomicBool,
}

/// Whether the settings want a sandbox, and the system has one.
pub fn is_on(config: &Config) -> bool {
    config.sandbox() != SandboxMode::Off && why_no_sandbox().is_none()
}

/// The settings require a sandbox, and the system has none for this cause. No command may run then.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct MissingSandbox(Message);

impl fmt::Display for MissingSandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        message!(
            "a sandbox is required, and there is none: %{cause}. The user can start with --sandbox auto.",
            cause = self.0
        )
        .fmt(f)
    }
}

/// Fails if a sandbox is required and there is none.
pub fn check_required(config: &Config) -> Result<(), MissingSandbox> {
    if config.sandbox() == SandboxMode::Required
        && let Some(cause) = why_no_sandbox()
    {
        return Err(MissingSandbox(cause));
    }
    Ok(())
}

impl Sandbox {
    pub fn new(config: Arc<Config>, workspace: Workspace) -> Self {
        Self { config, workspace, folders: OnceLock::new(), private_network: OnceLock::new(), warned: false.into() }
    }

    fn is_on(&self) -> bool {
        is_on(&self.config)
    }

    fn has_network(&self) -> bool {
        self.config.settings.safety.network != Some(false)
    }

    fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| Folders::find(&self.config))
    }

    /// One line on the state of the sandbox, for commands that are `isolated` from the network or not.
    pub fn describe(&self, isolated: bool) -> String {
        match why_no_sandbox() {
            _ if self.config.sandbox() == SandboxMode::Off => tr!("off").into(),
            Some(cause) => tr!("none: %{cause}", cause),
            None if self.has_network() && !isolated => tr!("%{sandbox}, network on", sandbox = SYSTEM.sandbox_name),
            None => tr!("%{sandbox}, network off", sandbox = SYSTEM.sandbox_name),
        }
    }

    /// Where the sandbox does less than the user would think.
    pub fn weakness(&self) -> Option<Message> {
        if self.config.sandbox() == SandboxMode::Off {
            return (!self.has_network()).then(|| message!("The sandbox is off, so commands can use the network."));
        }
        if let Some(cause) = why_no_sandbox() {
            return Some(message!("Commands are not sandboxed: %{cause}.", cause));
        }
        let around =
            self.folders().writable(Confinement::Workspace).find(|folder| self.config.home.starts_with(folder));
        if SYSTEM.closes_inner_folders {
            return None;
        }
        let around = around?.display();
        Some(message!(
            "The sandbox can't protect PAICLI_HOME: it lies in %{around}, which commands may write to.",
            around
        ))
    }

    /// The weakness, the first time that it is asked for.
    pub fn warning(&self) -> Option<Message> {
        if self.warned.swap(true, Ordering::Relaxed) { None } else { self.weakness() }
    }

    /// Turns `warning` off if the sandbox is on, for a run whose `PAICLI_HOME` is thrown away afterwards.
    pub fn hush_about_home(&self) {
        self.warned.fetch_or(self.is_on(), Ordering::Relaxed);
    }

    /// What `script` is held to. `None` if it runs outside the sandbox. An `isolated` one has no outside network.
    pub fn limits(&self, script: &str, confinement: Confinement, isolated: bool) -> io::Result<Option<Limits>> {
        match check_required(&self.config) {
            Err(why) if confinement != Confinement::None => return Err(io::Error::other(why)),
            _ if confinement == Confinement::None || !self.is_on() => return Ok(None),
            _ if confinement == Confinement::Workspace => self.folders().make_caches_for(script),
            _ => {}
        }
        let mut writable: Vec<_> = self.folders().writable(confinement).map(PathBuf::from).collect();
        if confinement == Confinement::Workspace {
            writable.extend(self.workspace.added_folders());
        }
        writable.retain(|path| is_real(path));
        let limits = Limits::new(writable, &self.config.home, self.has_network() && !isolated);
        if !isolated {
            return Ok(Some(limits));
        }
        Ok(Some(limits.within(self.private_network.get_or_init(|| PrivateNetwork::create().map(Arc::new)).clone())))
    }

    /// Whether the sandbox may be why a command printed this.
    pub fn may_have_denied(&self, output: &str, failed: bool) -> bool {
        let output = output.to_lowercase();
        self.is_on() && (DENIALS.iter().any(|denial| output.contains(denial)) || (failed && !self.has_network()))
    }

    /// Whether this output of an isolated command may be due to the missing network.
    pub fn may_lack_network(output: &str) -> bool {
        let output = output.to_lowercase();
        NETWORK_ERRORS.iter().any(|error| output.contains(error))
    }

    /// The paths that the lines about a denial name, as they are written there.
    pub fn denied_paths(output: &str) -> Vec<&str> {
        let is_denial = |text: &str| DENIALS.iter().any(|denial| text.to_lowercase().contains(denial));
        let lines = output.lines().filter(|line| is_denial(line));
        let mut paths = Vec::new();
        for part in lines.flat_map(|line| line.split(|c| "'\"`‘’“”:：,()".contains(c))) {
            if is_denial(part) {
                // No mark shows where a path ends in this part.
                paths.extend(part.split_whitespace().filter(|word| word.contains('/')));
            } else {
                paths.extend(paths_with_spaces(part));
            }
        }
        paths.truncate(MAX_DENIED_PATHS);
        paths
    }

    /// One sentence for the system prompt.
    pub fn in_words(&self, isolated: bool) -> String {
        if !self.is_on() {
            return "Commands are not sandboxed.".into();
        }
        let network = if isolated {
            "have no outside network"
        } else if self.has_network() {
            "can use the network"
        } else {
            "have no network"
        };
        format!(
            "Commands are sandboxed: they write only to the workspace, the temp folder and build caches, and {network}."
        )
    }

    /// What a sandboxed command may do, as a phrase for the model.
    pub fn limits_in_words(&self) -> String {
        let temp = self.folders().temp.display();
        let limits = if self.has_network() {
            message!("writes only to the workspace, %{temp} and build caches", temp)
        } else {
            message!("writes only to the workspace, %{temp} and build caches, and has no network", temp)
        };
        limits.to_string()
    }
}

/// A path starts at the first word with a slash, and goes on to the end or to a word that plainly starts another.
fn paths_with_spaces(text: &str) -> Vec<&str> {
    let mut starts = Vec::new();
    let mut offset = 0;
    for word in text.split_inclusive(' ') {
        if word.contains('/') && (starts.is_empty() || word.starts_with(['/', '.'])) {
            starts.push(offset);
        }
        offset += word.len();
    }
    starts.push(text.len());
    starts.windows(2).filter_map(|ends| text.get(ends[0]..ends[1])).map(str::trim_end).collect()
}

/// It exists, and no symlink has come into its path since it was resolved.
fn is_real(path: &Path) -> bool {
    path.real_path().is_ok_and(|real| real == path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_path_is_found_whole() {
        let cases: [(&str, &[&str]); 5] = [
            ("run.sh: line 2: ../库 lib/src/out: Permission denied", &["../库 lib/src/out"]),
            ("cp: cannot create regular file '/我的 repo/a b': Permission denied", &["/我的 repo/a b"]),
            ("rename /a b/x ../y: permission denied", &["/a b/x", "../y"]),
            ("mkdir /repo/lib failed with EACCES", &["/repo/lib"]),
            ("wrote ../a/b", &[]),
        ];
        for (output, paths) in cases {
            assert_eq!(Sandbox::denied_paths(output), paths);
        }
    }
}
