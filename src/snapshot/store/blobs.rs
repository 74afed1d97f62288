//! File contents, as raw git blobs.
//!
//! Git names and reads them. We write the loose files ourselves, because libgit2 writes one at a
//! time, makes them readable by all, and touches any copy that it finds, also a linked one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use git2::{ObjectType, Odb, Oid};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Area, Store};
use crate::snapshot::change::UnsavedReason;
use crate::snapshot::error::{At, Result, SnapshotError};
use crate::snapshot::files::{self, Stat};

/// Snapshots never take the last of the disk.
const KEEP_FREE: u64 = 64 << 20;
/// How much may be written before it is counted, and so how much a kill can leave uncounted.
const COUNT_EVERY: u64 = 8 << 20;

/// The SHA-1 id that git gives to a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId([u8; 20]);

impl BlobId {
    /// `None` if the id is not SHA-1.
    pub fn of(oid: Oid) -> Option<Self> {
        oid.as_bytes().try_into().ok().map(Self)
    }

    /// `None` unless `hex` is a whole id of 40 digits.
    pub fn from_hex(hex: &str) -> Option<Self> {
        if hex.len() == 40 { Self::of(Oid::from_str(hex).ok()?) } else { None }
    }

    /// Whether it names the blob of no bytes.
    pub fn is_empty(self) -> bool {
        hash(b"").is_ok_and(|empty| empty == self)
    }

    fn hex(self) -> String {
        self.0.iter().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|n| char::from_digit(n.into(), 16)).collect()
    }

    /// Where its loose file is, in any folder of git objects.
    pub fn loose_file(self, objects: &Path) -> PathBuf {
        let mut name = self.hex();
        name.insert(2, '/');
        objects.join(name)
    }
}

impl Serialize for BlobId {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        if to.is_human_readable() { self.hex().serialize(to) } else { to.serialize_bytes(&self.0) }
    }
}

impl<'de> Deserialize<'de> for BlobId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let id = if from.is_human_readable() {
            Self::from_hex(&String::deserialize(from)?)
        } else {
            <&[u8]>::deserialize(from)?.try_into().ok().map(Self)
        };
        id.ok_or_else(|| serde::de::Error::custom("not a blob id"))
    }
}

/// Opens the objects alone, and not as a repository, so that no git config is read.
pub fn open_objects(store: &Store) -> std::result::Result<Odb<'static>, git2::Error> {
    let objects = Odb::new()?;
    objects.add_disk_alternate(&store.area(Area::Objects).to_string_lossy())?;
    Ok(objects)
}

/// Reads and writes the store's blobs for one piece of work, and counts the room that they take.
pub struct Blobs<'a> {
    store: &'a Store,
    max_file_bytes: u64,
    quota: Option<u64>,
    room: OnceLock<AtomicU64>,
    uncounted: AtomicU64,
    objects: OnceLock<std::result::Result<Odb<'static>, git2::Error>>,
}

impl<'a> Blobs<'a> {
    /// `max_file_bytes` limits one file and `quota` the whole store, both in bytes.
    pub fn new(store: &'a Store, max_file_bytes: u64, quota: Option<u64>) -> Self {
        Self { store, max_file_bytes, quota, room: OnceLock::new(), uncounted: 0.into(), objects: OnceLock::new() }
    }

    /// A blob's content. It is checked against its id, so damage is an error and never wrong bytes.
    pub fn read(&self, id: BlobId) -> Result<Vec<u8>> {
        let failed = |error: &git2::Error| SnapshotError::Blob(error.message().into());
        let objects = self.objects.get_or_init(|| open_objects(self.store)).as_ref().map_err(failed)?;
        let blob = Oid::from_bytes(&id.0).and_then(|oid| objects.read(oid)).map_err(|error| failed(&error))?;
        Ok(blob.data().to_vec())
    }

    /// Saves a file or a symlink. The inner error is about that file; the outer is about the store.
    pub fn save(&self, path: &Path, stat: &Stat) -> Result<std::result::Result<BlobId, UnsavedReason>> {
        if stat.size > self.max_file_bytes {
            return Ok(Err(UnsavedReason::TooLarge));
        }
        let bytes = match files::read_content(path, stat, self.max_file_bytes + 1) {
            Ok(bytes) if bytes.len() as u64 > self.max_file_bytes => return Ok(Err(UnsavedReason::TooLarge)),
            Ok(bytes) => bytes,
            Err(_) => return Ok(Err(UnsavedReason::Unreadable)),
        };
        let id = hash(&bytes)?;
        if !self.is_loose(id) {
            if !self.take_room(stat.size) {
                return Ok(Err(UnsavedReason::NoRoom));
            }
            let stored = self.write_loose(id, &bytes)?;
            self.room().fetch_add(stat.size.saturating_sub(stored), Ordering::Relaxed);
        }
        Ok(Ok(id))
    }

    /// Saves bytes as a file of our own, whatever the limits.
    pub fn write(&self, bytes: &[u8]) -> Result<BlobId> {
        let id = hash(bytes)?;
        if !self.is_loose(id) {
            self.write_loose(id, bytes)?;
        }
        Ok(id)
    }

    /// A power cut can leave an empty file.
    fn is_loose(&self, id: BlobId) -> bool {
        Stat::of(&id.loose_file(&self.store.area(Area::Objects))).is_ok_and(|stat| stat.size > 0)
    }

    /// Whether this many more bytes fit in the quota and on the disk.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        self.room().load(Ordering::Relaxed) >= bytes
    }

    fn take_room(&self, bytes: u64) -> bool {
        self.room().fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes)).is_ok()
    }

    fn room(&self) -> &AtomicU64 {
        self.room.get_or_init(|| {
            let on_disk = files::free_bytes(self.store.folder()).saturating_sub(KEEP_FREE);
            let in_quota = self.quota.map_or(u64::MAX, |quota| quota.saturating_sub(self.store.usage().bytes));
            on_disk.min(in_quota).into()
        })
    }

    fn write_loose(&self, id: BlobId, bytes: &[u8]) -> Result<u64> {
        let file = id.loose_file(&self.store.area(Area::Objects));
        let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
        let header = format!("blob {}\0", bytes.len());
        packer.write_all(header.as_bytes()).and_then(|()| packer.write_all(bytes)).at(&file)?;
        let packed = packer.finish().at(&file)?;
        self.store.write(&file, &packed)?;
        let stored = packed.len() as u64;
        if self.uncounted.fetch_add(stored, Ordering::Relaxed) + stored > COUNT_EVERY {
            self.store.count_bytes(self.uncounted.swap(0, Ordering::Relaxed));
        }
        Ok(stored)
    }
}

impl Drop for Blobs<'_> {
    fn drop(&mut self) {
        self.store.count_bytes(*self.uncounted.get_mut());
    }
}

fn hash(bytes: &[u8]) -> Result<BlobId> {
    let oid = Oid::hash_object(ObjectType::Blob, bytes).map_err(|error| SnapshotError::Blob(error.message().into()))?;
    BlobId::of(oid).ok_or_else(|| SnapshotError::Blob("its id is not SHA-1".into()))
}
