//! Trees on disk: a base that is written seldom, and a small patch from it.
//!
//! A prune removes every base. That is how other processes learn that the blobs of the tree which
//! they hold may be gone.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tree::{Entry, Patch};
use crate::snapshot::error::{At, Result};
use crate::snapshot::files::Stat;
use crate::snapshot::store::{Area, Store, remove};
use crate::workspace::content_hash;

const LATEST: &str = "latest";
/// Raised when `Entry` changes. A cache of another version is built again.
const VERSION: u32 = 1;
/// A patch is written before every command, so it must stay small.
const MAX_PATCH_BYTES: usize = 48 * 1024;

/// The tree of one scan, stored as a base and a patch.
#[derive(Clone)]
pub struct Cache {
    base_id: u64,
    base: Entry,
    pub tree: Entry,
    /// The project's index when the tree's ignored entries were last judged.
    pub index: Option<Stat>,
    /// The tree as a patch, which is enough to load it again.
    pub stored: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    base_id: u64,
    index: Option<Stat>,
    patch: Patch,
}

impl Cache {
    /// Writes the tree as a new base, and as the latest of its folder. That is the workspace if `added` is `None`.
    pub fn create(store: &Store, added: Option<&Path>, tree: Entry, index: Option<Stat>) -> Result<Self> {
        let base_id = fastrand::u64(..);
        let file = base_file(store, base_id);
        let bytes = postcard::to_stdvec(&tree).map_err(io::Error::other).at(&file)?;
        store.write(&file, &bytes)?;
        store.count_bytes(bytes.len() as u64);
        let mut cache = Self { base_id, base: tree.clone(), tree, index, stored: Vec::new() };
        cache.stored = cache.encode(store)?;
        cache.save_as_latest(store, added)?;
        Ok(cache)
    }

    /// The cache for a newer tree. It writes a new base only if the patch has grown too large.
    pub fn updated(&self, store: &Store, added: Option<&Path>, tree: Entry, index: Option<Stat>) -> Result<Self> {
        let mut cache = Self { base_id: self.base_id, base: self.base.clone(), tree, index, stored: Vec::new() };
        cache.stored = cache.encode(store)?;
        if cache.stored.len() > MAX_PATCH_BYTES { Self::create(store, added, cache.tree, index) } else { Ok(cache) }
    }

    /// Rebuilds a cache from its `stored` bytes. `None` if they or their base are damaged, gone or of another version.
    pub fn load(store: &Store, stored: Vec<u8>) -> Option<Self> {
        let Stored { version, base_id, index, patch } = postcard::from_bytes(&stored).ok()?;
        if version != VERSION {
            return None;
        }
        let base_bytes = fs::read(base_file(store, base_id)).ok()?;
        let base: Entry = postcard::from_bytes(&base_bytes).ok()?;
        Some(Self { base_id, tree: patch.apply(Some(&base))?, base, index, stored })
    }

    /// The last saved cache of an added folder, or of the workspace if `added` is `None`.
    pub fn latest(store: &Store, added: Option<&Path>) -> Option<Self> {
        Self::load(store, fs::read(latest_file(store, added)).ok()?)
    }

    /// Makes this the cache that `latest` returns.
    pub fn save_as_latest(&self, store: &Store, added: Option<&Path>) -> Result<()> {
        store.write(&latest_file(store, added), &self.stored)
    }

    /// Whether its base still exists. If not, a prune may have removed its blobs too.
    pub fn is_valid(&self, store: &Store) -> bool {
        base_file(store, self.base_id).exists()
    }

    /// Removes every stored tree, which makes the caches of all processes invalid.
    pub fn remove_all(store: &Store) -> Result<()> {
        store.names(Area::Trees)?.iter().try_for_each(|name| remove(&store.area(Area::Trees).join(name)))
    }

    fn encode(&self, store: &Store) -> Result<Vec<u8>> {
        let patch = Patch::between(Some(&self.base), Some(&self.tree));
        let stored = Stored { version: VERSION, base_id: self.base_id, index: self.index, patch };
        postcard::to_stdvec(&stored).map_err(io::Error::other).at(&store.area(Area::Trees))
    }
}

fn latest_file(store: &Store, added: Option<&Path>) -> PathBuf {
    let suffix = added.map(|folder| format!("-{}", content_hash(folder.as_os_str().as_encoded_bytes())));
    store.area(Area::Trees).join(format!("{LATEST}{}", suffix.unwrap_or_default()))
}

fn base_file(store: &Store, id: u64) -> PathBuf {
    store.area(Area::Trees).join(format!("{id:016x}.base"))
}
