//! `history.jsonl`: what the user typed, an entry a line. Several PaiCLIs append to it at once.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::i18n::tr;
use crate::workspace::{open_private, open_regular, write_private};

pub const FILE_NAME: &str = "history.jsonl";
const VERSION: u32 = 1;
/// A longer entry is remembered only until PaiCLI exits.
const MAX_ENTRY_BYTES: usize = 32 << 10;
/// Only the end of the file is read. At twice this size, the file is cut down to that end.
const KEPT_BYTES: u64 = 512 << 10;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    #[serde(default)]
    text: String,
}

/// Reads the latest entries, oldest first and each text once. Damaged lines are skipped.
pub fn load(path: &Path) -> io::Result<Vec<String>> {
    let bytes = match read_end(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes?,
    };
    let mut texts = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let lines = String::from_utf8_lossy(&bytes);
    for entry in
        lines.lines().rev().filter_map(|line| serde_json::from_str::<Entry>(line.trim_start_matches('\u{feff}')).ok())
    {
        if entry.version > VERSION {
            return Err(io::Error::other(tr!("a newer PaiCLI wrote it. Upgrade, or move the file away")));
        }
        if !entry.text.is_empty() && seen.insert(entry.text.clone()) {
            texts.push(entry.text);
        }
    }
    texts.reverse();
    Ok(texts)
}

/// Adds an entry unless it is too long, and trims the file once that has grown large. It blocks.
pub fn append(path: &Path, text: &str) -> io::Result<()> {
    if text.len() > MAX_ENTRY_BYTES {
        return Ok(());
    }
    let line = serde_json::to_string(&Entry { version: VERSION, text: text.into() })? + "\n";
    let mut file = open_private(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    file.write_all(format!("{}{line}", if last == [b'\n'] { "" } else { "\n" }).as_bytes())?;
    if file.metadata()?.len() > 2 * KEPT_BYTES {
        // Windows may not replace a file that is open.
        drop(file);
        write_private(path, &read_end(path)?)?;
    }
    Ok(())
}

/// Whole lines only.
fn read_end(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = open_regular(path)?;
    let mut bytes = Vec::new();
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    let partial = match memchr::memchr(b'\n', &bytes) {
        Some(end) if start > 0 => end + 1,
        _ => 0,
    };
    Ok(bytes.split_off(partial))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_costs_only_itself_and_the_file_stays_small() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        std::fs::write(&path, "{\"version\":1,\"text\":\"whole\"}\r\n{\"version\":1,\"te").unwrap();
        append(&path, "next").unwrap();
        assert_eq!(load(&path).unwrap(), ["whole", "next"]);

        for at in 0..60 {
            append(&path, &format!("{at}{}", "x".repeat(30_000))).unwrap();
        }
        assert!(path.metadata().unwrap().len() <= 2 * KEPT_BYTES);
        assert!(load(&path).unwrap().last().unwrap().starts_with("59"));
    }
}
