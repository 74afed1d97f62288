//! Files that hold what was too long for a result, and how long they are kept.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::Config;
use crate::workspace::open_private;

const LARGEST_SPILL: usize = 16 << 20;
const SPILLS: Retention = Retention { age: Duration::from_hours(7 * 24), bytes: 512 << 20 };

/// This workspace's spill files, which its file tools may read.
pub fn folder(config: &Config) -> PathBuf {
    config.home.join("spill").join(config.workspace.key())
}

pub fn prune(home: &Path) {
    SPILLS.prune(&home.join("spill"));
}

pub struct Spill {
    path: PathBuf,
    file: File,
    room: usize,
    cut: bool,
}

impl Spill {
    pub fn create(config: &Config) -> io::Result<Self> {
        let path = folder(config).join(format!("{:012x}.txt", fastrand::u64(..1 << 48)));
        Ok(Self { file: open_private(&path)?, path, room: LARGEST_SPILL, cut: false })
    }

    /// `text` must be masked already. What does not fit is dropped.
    pub fn append(&mut self, text: &str) {
        if self.cut {
            return;
        }
        let (kept, dropped) = text.split_at(text.floor_char_boundary(self.room));
        self.room -= kept.len();
        self.cut = self.file.write_all(kept.as_bytes()).is_err() || !dropped.is_empty();
        // Only big files can pass the quota within one run.
        if let Some(all) = self.path.ancestors().nth(2).filter(|_| self.cut) {
            SPILLS.prune(all);
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line that tells the model where the rest is.
    pub fn pointer(&self) -> String {
        let extent = match self.cut {
            true => format!("first {} MiB of the", (LARGEST_SPILL - self.room).div_ceil(1 << 20)),
            false => "whole".into(),
        };
        format!("[For the {extent} output, use read_file or grep_code on {} ]", self.path.display())
    }
}

pub struct Retention {
    pub age: Duration,
    pub bytes: u64,
}

impl Retention {
    /// Removes the files that are too old, and the oldest of the rest until they fit.
    pub fn prune(&self, folder: &Path) {
        let mut files = Vec::new();
        list_files(folder, &mut files);
        files.sort_by_key(|(_, metadata)| Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (path, metadata) in files {
            total += metadata.len();
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            if age > self.age || total > self.bytes {
                // Another PaiCLI may have been first.
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn list_files(folder: &Path, files: &mut Vec<(PathBuf, fs::Metadata)>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => list_files(&entry.path(), files),
            Ok(metadata) => files.push((entry.path(), metadata)),
            Err(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn old_files_go_and_the_newest_fill_the_quota() {
        let folder = tempfile::tempdir().unwrap();
        let make = |name: &str, hours: u64| {
            let path = folder.path().join("shop").join(name);
            let mut file = open_private(&path).unwrap();
            file.write_all(b"0123456789").unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
            path
        };
        let files = [make("new", 0), make("recent", 1), make("older", 2), make("stale", 30)];
        Retention { age: Duration::from_hours(24), bytes: 100 }.prune(folder.path());
        assert_eq!(files.each_ref().map(|file| file.exists()), [true, true, true, false]);
        Retention { age: Duration::from_hours(24), bytes: 25 }.prune(folder.path());
        assert_eq!(files.each_ref().map(|file| file.exists()), [true, true, false, false]);
    }
}
