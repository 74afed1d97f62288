//! Reading a ledger line by line, past any damage.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::{Entry, Header, LedgerError, VERSION, catalog, failed};
use crate::workspace::open_regular;

/// Longer lines are damage: no entry comes near this.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// The good entries of any ledger, also one that another process is writing.
pub fn read(path: &Path) -> Result<impl Iterator<Item = Result<Entry, LedgerError>> + use<>, LedgerError> {
    header(path)?;
    Ok(lines(path)?.filter_map(|line| line.map(|line| parse(&line)).transpose()))
}

/// Reads a ledger's header, and fails if its version is too new. A damaged header is made up from the file's name, so
/// that the entries below it still load.
pub fn header(path: &Path) -> Result<Header, LedgerError> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let line = lines(path)?.next().transpose()?.unwrap_or_default();
    if let Ok(Versioned { version }) = serde_json::from_slice(&line)
        && version > VERSION
    {
        return Err(LedgerError::TooNew { path: path.into(), version });
    }
    let id = catalog::id_of(path);
    Ok(match serde_json::from_slice(&line) {
        Ok(header) => Header { id, ..header },
        Err(_) => Header { version: VERSION, id, workspace: String::new(), created: jiff::Timestamp::UNIX_EPOCH },
    })
}

/// Each line with its newline; the last may have none. A failed read is the last item, and never passes for the end.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<Vec<u8>, LedgerError>> + use<>, LedgerError> {
    let file = open_regular(path).map_err(failed(path))?;
    let path = path.to_path_buf();
    Ok(lines_of(file).map(move |line| line.map_err(failed(&path))))
}

fn lines_of(source: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = Some(BufReader::new(source));
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match reader.as_mut()?.take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(_) => Some(Ok(line)),
            Err(error) => {
                reader = None;
                Some(Err(error))
            }
        }
    })
}

/// The entry on a line, or `None` if it holds none. Leading NULs are skipped, since a power cut can leave them.
pub fn parse(line: &[u8]) -> Option<Entry> {
    let start = line.iter().position(|byte| *byte != 0)?;
    serde_json::from_slice(&line[start..]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(windows, ignore = "a folder can't be opened as a file there")]
    fn a_read_that_fails_in_mid_file_is_an_error_and_not_the_end() {
        let folder = std::fs::File::open(std::env::temp_dir()).unwrap();
        let lines: Vec<_> = lines_of(b"one\n".chain(folder)).map(|line| line.is_ok()).collect();
        assert_eq!(lines, [true, false]);
    }
}
