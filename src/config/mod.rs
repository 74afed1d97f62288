//! Flags, the environment and settings files, resolved once.

mod environment;
mod flags;
pub mod sections;

use std::path::PathBuf;

pub use environment::Environment;
pub use flags::Flags;
pub use sections::Settings;

use crate::protocol::{ApprovalMode, Mode};
use crate::text::Secrets;
use crate::workspace::{Workspace, read_user_text};

const LARGEST_SETTINGS_FILE: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("Can't work in {folder}: {source}. Give --cwd an existing folder.")]
    Workspace { folder: PathBuf, source: std::io::Error },
    #[error("{file} can't be used: {cause}. Mend the file, or move it away.")]
    File { file: PathBuf, cause: String },
    #[error("{0}")]
    Invalid(String),
}

pub struct Config {
    /// `PAICLI_HOME`, absolute.
    pub home: PathBuf,
    pub workspace: Workspace,
    pub flags: Flags,
    pub environment: Environment,
    pub settings: Settings,
    pub secrets: Secrets,
    /// Whether the project's own commands, servers and prompts count.
    pub trusted: bool,
}

impl Config {
    pub fn load(flags: Flags, environment: Environment) -> Result<Self, ConfigError> {
        let folder = flags.cwd.clone().unwrap_or_else(|| ".".into());
        let workspace = Workspace::open(&folder).map_err(|source| ConfigError::Workspace { folder, source })?;
        let home = environment.paicli_home()?;
        let file = home.join("config.json");
        let broken = |cause: String| ConfigError::File { file: file.clone(), cause };
        let settings = match read_user_text(&file, LARGEST_SETTINGS_FILE).map_err(|error| broken(error.to_string()))? {
            Some(text) => serde_json::from_str(&text).map_err(|error| broken(error.to_string()))?,
            None => Settings::default(),
        };
        let secrets = Secrets::new(environment.get("PAICLI_API_KEY").map(str::to_string));
        Ok(Self { home, workspace, flags, environment, settings, secrets, trusted: false })
    }

    /// A variable from the environment or, where it counts, the project's `.env`.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.environment.get(name)
    }

    /// The environment for a child process: ours, without the provider keys.
    pub fn child_environment(&self) -> Vec<(std::ffi::OsString, std::ffi::OsString)> {
        self.environment
            .iter()
            .filter(|(name, _)| *name != "PAICLI_API_KEY")
            .map(|(a, b)| (a.clone(), b.clone()))
            .collect()
    }

    pub fn approval(&self) -> ApprovalMode {
        self.flags.approval.or(self.settings.approval).unwrap_or_default()
    }

    pub fn mode(&self) -> Mode {
        self.flags.mode.or(self.settings.mode).unwrap_or_default()
    }
}
