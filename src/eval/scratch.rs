//! A workspace and a home that last for one case.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::case::{FileState, Files};
use crate::config::{Config, ConfigError, Environment, Flags};
use crate::dispatch::Launch;
use crate::engine::Runtime;
use crate::i18n::message;
use crate::platform;
use crate::protocol::SandboxMode;
use crate::workspace::{Workspace, read_limited};

const MAX_TREE_BYTES: u64 = 64 << 20;

/// Commands need these to find their programs. No other variable, and so no key, reaches a case.
const KEPT_VARIABLES: [&str; 6] = ["PATH", "JAVA_HOME", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV"];

/// The temporary folders and the environment of one case. Dropping it removes the folders.
pub struct Scratch {
    pub workspace: Workspace,
    /// Its `PAICLI_HOME`.
    pub data: PathBuf,
    environment: Environment,
    sandbox: SandboxMode,
    _root: TempDir,
}

impl Scratch {
    /// Makes the empty folders. Only the sandbox mode and `KEPT_VARIABLES` are taken from `config`.
    pub fn new(config: &Config) -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix("paicli-eval-").tempdir()?;
        let [work, home, data, temp] = ["work", "home", "data", "tmp"].map(|name| root.path().join(name));
        for folder in [&work, &home, &temp] {
            fs::create_dir(folder)?;
        }
        let mut environment = Environment::default();
        for (name, folder) in [("HOME", &home), ("PAICLI_HOME", &data), ("TMPDIR", &temp)] {
            environment.set(name, folder);
        }
        for (name, value) in KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, config.environment.get(name)?))) {
            environment.set(name, value);
        }
        Ok(Self { workspace: Workspace::open(&work)?, data, environment, sandbox: config.sandbox(), _root: root })
    }

    /// What starts an engine in these folders. It overrides the `cwd` and `sandbox` of `flags`.
    pub fn launch(&self, flags: Flags) -> Launch {
        let flags = Flags { cwd: Some(self.workspace.root().into()), sandbox: Some(self.sandbox), ..flags };
        Launch { flags, runtime: Runtime::new(self.environment.clone()), ..Launch::default() }
    }

    /// The settings that an engine in it has.
    pub fn config(&self) -> Result<Config, ConfigError> {
        let launch = self.launch(Flags::default());
        Ok(launch.runtime.load_config(launch.flags)?.config)
    }

    /// Writes or deletes a file in the workspace. Fails if its path leads outside.
    pub fn put(&self, file: &FileState) -> io::Result<()> {
        let path = self.workspace.resolve(&format!("./{}", file.path))?;
        if !self.workspace.contains(&path) {
            return Err(io::Error::other(message!("%{path} leads out of the workspace", path = file.path)));
        }
        let Some(bytes) = &file.bytes else {
            return if path.exists() { fs::remove_file(path) } else { Ok(()) };
        };
        write(&path, bytes)?;
        if file.executable { platform::set_mode(&path, 0o755) } else { Ok(()) }
    }

    /// Reads every regular file of the workspace. Fails if together they are over `MAX_TREE_BYTES`.
    pub fn files(&self) -> io::Result<Files> {
        files_in(self.workspace.root())
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes))
}

/// Copies every regular file under `from` to the same place under `to`. File modes are not kept.
pub fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for (path, bytes) in files_in(from)? {
        write(&to.join(path), &bytes)?;
    }
    Ok(())
}

/// Every regular file, ignored and hidden ones too.
fn files_in(folder: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    let mut room = MAX_TREE_BYTES;
    for entry in ignore::WalkBuilder::new(folder).standard_filters(false).build() {
        let entry = entry.map_err(io::Error::other)?;
        if entry.file_type().is_some_and(|kind| kind.is_file()) {
            let too_large = || {
                io::Error::other(message!(
                    "its files are over the limit of %{number} MiB",
                    number = MAX_TREE_BYTES >> 20
                ))
            };
            room = room.checked_sub(entry.path().metadata()?.len()).ok_or_else(too_large)?;
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            files.insert(platform::slashed(path).into(), read_limited(entry.path(), MAX_TREE_BYTES)?);
        }
    }
    Ok(files)
}
