use std::fs::File;
use std::io::{Result, Write};

/// The write-ahead log.
pub struct Wal {
    file: File,
}

impl Wal {
    /// Returns only once the record is safely on disk.
    pub fn append(&mut self, record: &[u8]) -> Result<()> {
        self.file.write_all(&[record.len() as u8, checksum(record)])?;
        self.file.write_all(record)?;
        self.file.sync_data()
    }
}

/// Recovers the records after a crash, and stops at the first torn one.
pub fn replay(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut records = Vec::new();
    while let [length, sum, rest @ ..] = bytes {
        match rest.split_at_checked(usize::from(*length)) {
            Some((record, after)) if checksum(record) == *sum => {
                records.push(record);
                bytes = after;
            }
            _ => break,
        }
    }
    records
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.rotate_left(1) ^ byte)
}
