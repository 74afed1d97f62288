//! What a running process has been doing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::platform::{ProcessId, WorkCounts};

const MAX_OPEN_FILES: usize = 4096;
const OWNER_MAY_WRITE: u32 = 0o200;

/// A process's counters, or `None` if they can't be read. The fields are those of proc_pid_io(5) and proc_pid_stat(5).
/// They include the children that it has waited for.
pub fn work_counts(pid: ProcessId) -> Option<WorkCounts> {
    let io = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    let count = |name: &str| io.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let child_faults = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(8)?.parse().ok()?;
    Some(WorkCounts { write_calls: count("syscw: ")?, file_bytes: count("write_bytes: ")?, child_faults })
}

/// The regular files that a process has open for writing. The mode of a descriptor's link says how it was opened.
pub fn files_open_for_writing(pid: ProcessId) -> Vec<PathBuf> {
    let links = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().take(MAX_OPEN_FILES);
    let written = links.filter(|link| link.metadata().is_ok_and(|link| link.mode() & OWNER_MAY_WRITE != 0));
    written
        .filter_map(|link| link.path().read_link().ok())
        .filter(|file| file.is_absolute() && file.is_file())
        .collect()
}
