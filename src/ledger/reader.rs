//! Reading a ledger line by line, past any damage.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{Entry, Header, LedgerError, VERSION, catalog, failed};
use crate::workspace::open_regular;

/// Longer lines are damage: no entry comes near this.
const LONGEST_LINE: u64 = 256 << 20;

/// The good entries of any ledger, also one that another process is writing.
pub fn read(path: &Path) -> Result<impl Iterator<Item = Entry> + use<>, LedgerError> {
    header(path)?;
    Ok(lines(path)?.filter_map(|line| parse(&line)))
}

/// A damaged header is made up from the file's name, so that the entries below it still load.
pub fn header(path: &Path) -> Result<Header, LedgerError> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let line = lines(path)?.next().unwrap_or_default();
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

/// Each line with its newline; the last may have none.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Vec<u8>> + use<>, LedgerError> {
    let mut reader = BufReader::new(open_regular(path).map_err(failed(path))?);
    Ok(std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok()?;
        (length > 0).then_some(line)
    }))
}

/// After a power cut, a good line can follow a run of NULs.
pub fn parse(line: &[u8]) -> Option<Entry> {
    let start = line.iter().position(|byte| *byte != 0)?;
    serde_json::from_slice(&line[start..]).ok()
}
