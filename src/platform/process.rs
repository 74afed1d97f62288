//! What a child process starts with, and what is known of it while it runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use super::PrivateNetwork;

/// A program, and all that it starts with.
#[derive(Clone)]
pub struct Program {
    /// A path, or a name to look for in the `PATH` of `environment`.
    pub name: OsString,
    pub arguments: Vec<OsString>,
    pub environment: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
    /// `None` runs it outside the sandbox.
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no sandbox"))]
    pub limits: Option<Limits>,
}

/// Standard input, output and error.
pub type Streams = [Stdio; 3];

/// What the sandbox holds a program to. Paths are resolved.
#[derive(Clone)]
#[cfg_attr(windows, expect(dead_code, reason = "Windows has no sandbox"))]
pub struct Limits {
    pub(super) writable: Vec<PathBuf>,
    /// Closed even inside a writable folder, where the system can do that.
    #[cfg(any(not(target_os = "linux"), test))]
    pub(super) closed: PathBuf,
    pub(super) network: bool,
    /// What a program without `network` has instead.
    pub(super) private_network: Option<Arc<PrivateNetwork>>,
}

impl Limits {
    /// Allows writes only under `writable`. Only macOS can keep `_closed` read-only inside such a folder.
    pub fn new(writable: Vec<PathBuf>, _closed: &Path, network: bool) -> Self {
        Self {
            writable,
            #[cfg(any(not(target_os = "linux"), test))]
            closed: _closed.into(),
            network,
            private_network: None,
        }
    }

    /// Runs the program in this private network, if there is one.
    pub fn within(mut self, private_network: Option<Arc<PrivateNetwork>>) -> Self {
        self.private_network = private_network;
        self
    }
}

/// The number by which the system knows a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId(pub(super) u32);

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A live process that a child has started.
#[derive(Clone, Debug)]
pub struct Member {
    pub pid: ProcessId,
    #[cfg(unix)]
    pub(super) group: ProcessId,
    pub name: String,
}

/// Counters that stand still while a process neither writes nor runs other programs.
#[derive(Clone, Copy, PartialEq)]
pub struct WorkCounts {
    pub write_calls: u64,
    /// Written to files on a disk, and not to pipes or sockets.
    pub file_bytes: u64,
    pub child_faults: u64,
}
