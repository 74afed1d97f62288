//! What a file system says of a file, in the same terms on every system.

use serde::{Deserialize, Serialize};

/// In nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
const MILLISECOND: i64 = 1_000_000;

/// What the file system says of a file without reading it. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub kind: Kind,
    /// All twelve permission bits. On Windows they only tell whether a file is read-only.
    pub mode: u32,
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
    /// Unlike `modified`, no program can set this back.
    pub changed: i64,
}

/// The type of an entry in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// A pipe, a socket or a device. On Windows also a link or a junction, which not every user may make again.
    Special,
}

impl Stat {
    /// Whether a write after `time` is sure to give another stat. File times come from a coarse
    /// clock, so two writes in one of its ticks look like one.
    pub fn is_settled_at(&self, time: i64) -> bool {
        let has_whole_times = self.changed % (10 * MILLISECOND) == 0;
        self.changed < time - if has_whole_times { 2 * SECOND } else { 30 * MILLISECOND }
    }

    /// What stays the same when a file is renamed or only its mode changes.
    pub fn identity(&self) -> (u64, u64, i64) {
        (self.inode, self.size, self.modified)
    }
}

/// What all the names of one file have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// Who else may hold a lock at the same time.
#[derive(Clone, Copy, PartialEq)]
pub enum LockKind {
    Exclusive,
    Shared,
}
