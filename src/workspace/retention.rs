//! Keeping a folder of our own files within an age and a size.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How old a folder's files may get, and how many bytes they may take together.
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
    use std::io::Write;
    use std::time::SystemTime;

    use super::*;
    use crate::workspace::open_private;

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
