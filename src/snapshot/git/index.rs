//! Reading git's index, as gitformat-index(5) describes it. libgit2 can't read a split, sparse or SHA-256 one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use super::GitFolder;
use crate::workspace::read_limited;

pub const MAX_INDEX_BYTES: u64 = 512 << 20;
/// The lengths of a SHA-1 id and a SHA-256 id. An index does not say which it has, but fits only one.
const ID_LENGTHS: [usize; 2] = [20, 32];
const MAX_PATH_BYTES: usize = 4096;
const HAS_EXTENDED_FLAGS: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const ASSUME_VALID: u16 = 0x8000;
const NAME_LENGTH: u16 = 0x0fff;

/// What is staged, without the stat data, which git rewrites whenever it likes.
#[derive(Debug, Default, PartialEq)]
pub struct Index(BTreeMap<(Vec<u8>, u16), Staged>);

/// One version of a path.
#[derive(Debug, PartialEq)]
pub struct Staged {
    pub mode: u32,
    pub id: Vec<u8>,
    flags: (u16, u16),
}

struct Entry {
    path: Vec<u8>,
    stage: u16,
    staged: Staged,
}

impl Index {
    /// The index as it is now. A missing one is empty, and a damaged one is `None`.
    pub fn read(git: &GitFolder) -> Option<Self> {
        match read_limited(&git.index_file(), MAX_INDEX_BYTES) {
            Ok(bytes) => Self::parse(&bytes, git),
            Err(error) => (error.kind() == ErrorKind::NotFound).then(Self::default),
        }
    }

    /// Parses the bytes of an index, or gives `None` if they are damaged. The shared part of a split index is looked
    /// for in `git`.
    pub fn parse(bytes: &[u8], git: &GitFolder) -> Option<Self> {
        let entries = ID_LENGTHS.into_iter().find_map(|id_length| match parse_file(bytes, id_length)? {
            (entries, None) => Some(entries),
            (entries, Some(link)) => join_with_shared(entries, link, id_length, git),
        })?;
        Some(Self(entries.into_iter().map(|entry| ((entry.path, entry.stage), entry.staged)).collect()))
    }

    /// The staged paths, sorted. A folder that a sparse index holds as one entry ends with a slash.
    pub fn into_paths(self) -> Vec<Vec<u8>> {
        self.0.into_keys().map(|(path, _)| path).collect()
    }

    /// What is staged for a path. `None` also for a path that is in conflict.
    pub fn get(&self, path: &[u8]) -> Option<&Staged> {
        self.0.get(&(path.to_vec(), 0))
    }

    /// The paths that are staged differently in the two, or in only one.
    pub fn paths_that_differ<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a [u8]> {
        let keys = self.0.keys().chain(other.0.keys());
        keys.filter(|key| self.0.get(key) != other.0.get(key)).map(|(path, _)| path.as_slice()).collect()
    }
}

/// Returns the entries, and the `link` extension of a split index.
fn parse_file(bytes: &[u8], id_length: usize) -> Option<(Vec<Entry>, Option<&[u8]>)> {
    let mut reader = Reader(bytes.strip_prefix(b"DIRC")?);
    let version = reader.u32().filter(|version| (2..=4).contains(version))?;
    let mut entries: Vec<Entry> = Vec::new();
    for _ in 0..reader.u32()? {
        let previous = entries.last().map_or(&[][..], |entry| &entry.path);
        entries.push(reader.entry(version, id_length, previous)?);
    }
    let mut link = None;
    while reader.0.len() != id_length {
        let name = reader.take(4)?;
        let length = reader.u32()?;
        let data = reader.take(length as usize)?;
        if name == b"link" {
            link = Some(data);
        }
    }
    Some((entries, link))
}

/// The first entries of a split index replace those of the shared one that a bitmap marks, and the rest are added.
fn join_with_shared(own: Vec<Entry>, link: &[u8], id_length: usize, git: &GitFolder) -> Option<Vec<Entry>> {
    let mut reader = Reader(link);
    let id = reader.take(id_length)?;
    if id.iter().all(|byte| *byte == 0) {
        return Some(own);
    }
    let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let bytes = read_limited(&git.own.join(format!("sharedindex.{hex}")), MAX_INDEX_BYTES).ok()?;
    let (shared, _) = parse_file(&bytes, id_length)?;
    let deleted = reader.bitmap(shared.len())?;
    let replaced = reader.bitmap(shared.len())?;
    let mut own = own.into_iter();
    let mut entries = Vec::new();
    for (at, mut entry) in shared.into_iter().enumerate() {
        if replaced.get(at) == Some(&true) {
            entry = Entry { path: entry.path, ..own.next()? };
        }
        if deleted.get(at) != Some(&true) {
            entries.push(entry);
        }
    }
    entries.extend(own);
    Some(entries)
}

/// The bytes that are yet to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn u16(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.take(2)?.try_into().ok()?))
    }

    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.take(4)?.try_into().ok()?))
    }

    /// Seven bits to a byte, with one added for each further byte.
    fn varint(&mut self) -> Option<usize> {
        let mut value = 0usize;
        loop {
            let byte = *self.take(1)?.first()?;
            value |= usize::from(byte & 0x7f);
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(0x80)?;
        }
    }

    fn entry(&mut self, version: u32, id_length: usize, previous: &[u8]) -> Option<Entry> {
        let length_at_start = self.0.len();
        let _times_and_inode = self.take(24)?;
        let mode = self.u32()?;
        let _owner_and_size = self.take(12)?;
        let id = self.take(id_length)?.to_vec();
        let flags = self.u16()?;
        let extended_flags = if flags & HAS_EXTENDED_FLAGS == 0 { 0 } else { self.u16()? };
        let kept = if version == 4 { previous.len().checked_sub(self.varint()?)? } else { 0 };
        let path = [previous.get(..kept)?, self.take(memchr::memchr(0, self.0)?)?].concat();
        let padding = if version == 4 { 1 } else { 8 - (length_at_start - self.0.len()) % 8 };
        self.take(padding)?;
        if path.len() > MAX_PATH_BYTES || path.len().min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        Some(Entry {
            path,
            stage: flags & STAGE,
            staged: Staged { mode, id, flags: (flags & ASSUME_VALID, extended_flags) },
        })
    }

    /// The first `wanted` bits or so of an EWAH bitmap: runs of equal bits, each followed by plain words.
    fn bitmap(&mut self, wanted: usize) -> Option<Vec<bool>> {
        let _bit_count = self.u32()?;
        let word_count = self.u32()? as usize;
        let (words, _) = self.take(word_count.checked_mul(8)?)?.as_chunks::<8>();
        let _last_run = self.u32()?;
        let mut words = words.iter().map(|word| u64::from_be_bytes(*word));
        let mut bits = Vec::new();
        while bits.len() < wanted
            && let Some(marker) = words.next()
        {
            let run_bits = ((marker >> 1) & 0xffff_ffff) * 64;
            bits.extend(std::iter::repeat_n(marker & 1 == 1, run_bits.min(wanted as u64) as usize));
            for word in words.by_ref().take((marker >> 33) as usize) {
                bits.extend((0..64).map(|bit| word >> bit & 1 == 1));
            }
        }
        Some(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_gives_the_same_entries_and_damage_never_panics() {
        let folder = tempfile::tempdir().unwrap();
        let repository = git2::Repository::init(folder.path()).unwrap();
        let git = GitFolder::find(folder.path()).unwrap();
        let mut index = repository.index().unwrap();
        let names = ["a", "long-name-one", "long-name-two", "报表"];
        for name in names {
            std::fs::write(folder.path().join(name), name).unwrap();
            index.add_path(name.as_ref()).unwrap();
        }
        let mut random = fastrand::Rng::with_seed(1);
        for version in [2, 3, 4] {
            index.set_version(version).and_then(|()| index.write()).unwrap();
            let read = Index::read(&git).unwrap();
            assert_eq!(read.get(b"a").unwrap().id, repository.blob(b"a").unwrap().as_bytes());
            assert_eq!(read.into_paths(), names.map(str::as_bytes));
            let bytes = std::fs::read(git.index_file()).unwrap();
            for length in 0..bytes.len() {
                assert_eq!(Index::parse(&bytes[..length], &git), None);
                let mut damaged = bytes.clone();
                damaged[length] = random.u8(..);
                Index::parse(&damaged, &git);
            }
        }
    }
}
