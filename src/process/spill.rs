//! Files that hold what was too long for a result.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::Config;
use crate::i18n::message;
use crate::workspace::{Retention, open_private};

const MAX_SPILL_BYTES: usize = 16 << 20;
const SPILLS: Retention = Retention { age: Duration::from_hours(7 * 24), bytes: 512 << 20 };

/// This workspace's spill files, which its file tools may read.
pub fn folder(config: &Config) -> PathBuf {
    config.data_folder("spill")
}

/// Removes the spill files of all workspaces that are too old or over the quota.
pub fn prune(home: &Path) {
    SPILLS.prune(&home.join("spill"));
}

/// A file that takes the whole of a long output, up to `MAX_SPILL_BYTES`.
pub struct Spill {
    path: PathBuf,
    file: File,
    room: usize,
    cut: bool,
}

impl Spill {
    /// Creates an empty private file with a random name in the workspace's spill folder.
    pub fn create(config: &Config) -> io::Result<Self> {
        let path = folder(config).join(format!("{:012x}.txt", fastrand::u64(..1 << 48)));
        Ok(Self { file: open_private(&path)?, path, room: MAX_SPILL_BYTES, cut: false })
    }

    /// Adds to the end of the file. `text` must be masked already. What does not fit is dropped.
    pub fn append(&mut self, text: &str) {
        if self.cut {
            return;
        }
        let (kept, dropped) = text.split_at(text.floor_char_boundary(self.room));
        self.room -= kept.len();
        self.cut = self.file.write_all(kept.as_bytes()).is_err() || !dropped.is_empty();
        // Only big files can pass the quota within one run.
        if let Some(all) = self.path.ancestors().nth(2)
            && self.cut
        {
            SPILLS.prune(all);
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line that tells the model where the rest is.
    pub fn pointer(&self) -> String {
        let path = self.path.display();
        let mebibytes = (MAX_SPILL_BYTES - self.room).div_ceil(1 << 20);
        let pointer = if self.cut {
            message!(
                "[For the first %{number} MiB of the output, use read_file or grep_code on %{path} ]",
                number = mebibytes,
                path
            )
        } else {
            message!("[For the whole output, use read_file or grep_code on %{path} ]", path)
        };
        pointer.to_string()
    }
}
