//! Confining what a command can write to, with what the operating system has built in.

mod folders;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use folders::Folders;

use crate::config::Config;
use crate::platform::{Limits, SYSTEM, why_no_sandbox};
use crate::protocol::SandboxMode;

/// What programs print when the sandbox stops them, in lower case.
const DENIALS: &[&str] = &["permission denied", "not permitted", "eacces", "eperm", "权限不够", "不允许的操作"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    None,
    Workspace,
    /// For a command that was judged to only read: the workspace is closed to it too.
    Reading,
}

pub struct Sandbox {
    config: Arc<Config>,
    /// Found once, before any command can plant a link to somewhere else.
    folders: OnceLock<Folders>,
    warned: AtomicBool,
}

/// Why no command may run, if a sandbox is required and there is none.
pub fn refusal(config: &Config) -> Option<String> {
    let cause = (config.sandbox() == SandboxMode::Required).then(why_no_sandbox)??;
    Some(format!("a sandbox is required, and there is none: {cause}. The user can start with --sandbox auto."))
}

impl Sandbox {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, folders: OnceLock::new(), warned: false.into() }
    }

    fn is_on(&self) -> bool {
        self.config.sandbox() != SandboxMode::Off && why_no_sandbox().is_none()
    }

    fn has_network(&self) -> bool {
        self.config.settings.safety.network != Some(false)
    }

    fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| Folders::find(&self.config))
    }

    /// One line on the state of the sandbox.
    pub fn describe(&self) -> String {
        match why_no_sandbox() {
            _ if self.config.sandbox() == SandboxMode::Off => "off".into(),
            Some(cause) => format!("none: {cause}"),
            None => format!("{}, network {}", SYSTEM.sandbox_name, if self.has_network() { "on" } else { "off" }),
        }
    }

    /// Where the sandbox does less than the user would think.
    pub fn weakness(&self) -> Option<String> {
        if self.config.sandbox() == SandboxMode::Off {
            return (!self.has_network()).then(|| "The sandbox is off, so commands can use the network.".into());
        }
        if let Some(cause) = why_no_sandbox() {
            return Some(format!("Commands are not sandboxed: {cause}."));
        }
        let around =
            self.folders().writable(Confinement::Workspace).find(|folder| self.config.home.starts_with(folder));
        if SYSTEM.closes_inner_folders {
            return None;
        }
        let around = around?.display();
        Some(format!("The sandbox can't protect PAICLI_HOME: it lies in {around}, which commands may write to."))
    }

    /// The weakness, the first time that it is asked for.
    pub fn warning(&self) -> Option<String> {
        if self.warned.swap(true, Ordering::Relaxed) { None } else { self.weakness() }
    }

    /// For a run whose `PAICLI_HOME` is thrown away afterwards.
    pub fn hush_about_home(&self) {
        self.warned.fetch_or(self.is_on(), Ordering::Relaxed);
    }

    /// What `script` is held to. `None` if it runs outside the sandbox.
    pub fn limits(&self, script: &str, confinement: Confinement) -> io::Result<Option<Limits>> {
        match refusal(&self.config) {
            Some(why) if confinement != Confinement::None => return Err(io::Error::other(why)),
            _ if confinement == Confinement::None || !self.is_on() => return Ok(None),
            _ if confinement == Confinement::Workspace => self.folders().make_caches_for(script),
            _ => {}
        }
        let writable = self.folders().writable(confinement).filter(|path| is_real(path)).map(PathBuf::from);
        Ok(Some(Limits::new(writable.collect(), &self.config.home, self.has_network())))
    }

    /// Whether the sandbox may be why a command printed this.
    pub fn may_have_denied(&self, output: &str, failed: bool) -> bool {
        let output = output.to_lowercase();
        self.is_on() && (DENIALS.iter().any(|denial| output.contains(denial)) || (failed && !self.has_network()))
    }

    /// One sentence for the system prompt.
    pub fn in_words(&self) -> String {
        if !self.is_on() {
            return "Commands are not sandboxed.".into();
        }
        let network = if self.has_network() { "can use the network" } else { "have no network" };
        format!(
            "Commands are sandboxed: they write only to the workspace, the temp folder and build caches, and {network}."
        )
    }

    /// For the model.
    pub fn limits_in_words(&self) -> String {
        let network = if self.has_network() { "" } else { ", and has no network" };
        format!("writes only to the workspace, {} and build caches{network}", self.folders().temp.display())
    }
}

/// It exists, and no symlink has come into its path since it was resolved.
fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}
