//! What the project's own git repository knows: which files it tracks, and blobs that it can lend.
//!
//! Nothing here writes to it. A blob is lent as a hard link, so it outlives the project's `.git`.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use git2::{Index, IndexEntry, IndexTime, ObjectType, Odb, OdbLookupFlags};

use super::filters::Filters;
use crate::platform::slashed_bytes;
use crate::snapshot::files::{self, Kind, SECOND, Stat};
use crate::snapshot::git::{self, GitFolder};
use crate::snapshot::store::{Area, BlobId, Store, in_folder, open_objects};

/// The flags of an entry that is in conflict, or that git was told not to look at.
const STAGE_OR_ASSUMED_VALID: u16 = 0xb000;
const REGULAR_FILE: u32 = 0o100000;
const FILE_TYPE: u32 = 0o170000;

/// The index and the objects of the project's own git repository.
pub struct GitIndex {
    top: PathBuf,
    git_folder: PathBuf,
    objects: PathBuf,
    /// Sorted by path. Empty if libgit2 can't read the index, and nothing is lent then.
    entries: Vec<IndexEntry>,
    /// The sorted paths of an index that libgit2 can't read. `None` if we can't either.
    other_paths: Option<Vec<Vec<u8>>>,
    index_written: i64,
    lender: OnceLock<Option<ObjectSource>>,
}

struct ObjectSource {
    filters: Filters,
    /// The store's objects, once for each thread, because libgit2 lets one thread at a time into each.
    objects: Vec<OnceLock<Option<Odb<'static>>>>,
    can_link: AtomicBool,
}

impl GitIndex {
    /// Reads the repository's index. `None` if it has no index. All files are then saved by their bytes.
    pub fn open(git: &GitFolder) -> Option<Self> {
        let index_file = git.index_file();
        let index_written = Stat::of(&index_file).ok().filter(|stat| stat.kind == Kind::File)?.modified;
        let (mut entries, other_paths) = match Index::open(&index_file) {
            Ok(index) => (index.iter().collect(), Some(Vec::new())),
            Err(_) => (Vec::new(), git::Index::read(git).map(git::Index::into_paths)),
        };
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Some(Self {
            top: git.top.clone(),
            git_folder: git.own.clone(),
            objects: git.common.join("objects"),
            entries,
            other_paths,
            index_written,
            lender: OnceLock::new(),
        })
    }

    /// Whether git tracks this file, or anything in this folder. With a damaged index, any file may be tracked.
    pub fn tracks(&self, path: &Path, is_folder: bool) -> bool {
        let Some(name) = self.name_of(path) else { return false };
        let Some(others) = &self.other_paths else { return !is_folder };
        let wanted = if is_folder { [&*name, b"/"].concat() } else { name.to_vec() };
        let entry = self.entries.get(self.entries.partition_point(|entry| entry.path < wanted));
        let at = others.partition_point(|other| *other < wanted);
        let mut next = entry.map(|entry| &entry.path).into_iter().chain(others.get(at));
        // A sparse index has one entry for a whole folder, which sorts just before what it holds.
        let sparse_folder = at.checked_sub(1).and_then(|before| others.get(before));
        next.any(|next| *next == wanted || (is_folder && next.starts_with(&wanted)))
            || sparse_folder.is_some_and(|folder| folder.ends_with(b"/") && wanted.starts_with(folder))
    }

    /// The blob that holds exactly this file's bytes, now linked into the store, if that is certain.
    pub fn lend(&self, path: &Path, stat: &Stat, store: &Store) -> Option<BlobId> {
        let entry = self.entry(&self.name_of(path)?).filter(|entry| self.is_clean(entry, stat))?;
        let lender = self.lender.get_or_init(|| self.start_lending(store)).as_ref()?;
        if !lender.can_link.load(Ordering::Relaxed) || lender.filters.may_apply_to(path) {
            return None;
        }
        let slot = lender.objects.get(rayon::current_thread_index().unwrap_or(0))?;
        let objects = slot.get_or_init(|| open_objects(store).ok()).as_ref()?;
        let id = BlobId::of(entry.id)?;
        if !objects.exists_ext(entry.id, OdbLookupFlags::NO_REFRESH) {
            let linked = link(&id.loose_file(&self.objects), &id.loose_file(&store.area(Area::Objects)));
            if linked.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotFound) {
                lender.can_link.store(false, Ordering::Relaxed);
            }
            linked.ok()?;
        }
        // Converting line ends or `$Id$` always changes the size, and so do most filters.
        (objects.read_header(entry.id).ok()? == (stat.size as usize, ObjectType::Blob)).then_some(id)
    }

    fn name_of<'a>(&self, path: &'a Path) -> Option<Cow<'a, [u8]>> {
        Some(slashed_bytes(path.strip_prefix(&self.top).ok()?))
    }

    fn entry(&self, name: &[u8]) -> Option<&IndexEntry> {
        self.entries.binary_search_by(|entry| entry.path.as_slice().cmp(name)).ok().map(|at| &self.entries[at])
    }

    /// A file as new as the index could have changed again within the same tick of the clock.
    fn is_clean(&self, entry: &IndexEntry, stat: &Stat) -> bool {
        let time = |time: IndexTime| i64::from(time.seconds()) * SECOND + i64::from(time.nanoseconds());
        entry.flags & STAGE_OR_ASSUMED_VALID == 0
            && entry.flags_extended == 0
            && (entry.mode & FILE_TYPE, stat.kind) == (REGULAR_FILE, Kind::File)
            && (entry.ino, u64::from(entry.file_size)) == (stat.inode as u32, stat.size)
            && (time(entry.mtime), time(entry.ctime)) == (stat.modified, stat.changed)
            && stat.changed.max(stat.modified) < self.index_written
    }

    fn start_lending(&self, store: &Store) -> Option<ObjectSource> {
        let tracked = self.entries.iter().map(|entry| files::path_of(&entry.path));
        let filters = Filters::find(&self.top, &self.git_folder, tracked)?;
        let packs = self.objects.join("pack");
        for name in
            files::names_in(&packs, usize::MAX).unwrap_or_default().iter().filter(|name| name.ends_with(b".idx"))
        {
            // Git finds a pack by its index, so that goes last.
            for name in [files::path_of(name).with_extension("pack"), files::path_of(name).into()] {
                link(&packs.join(&name), &store.area(Area::Packs).join(&name)).ok()?;
            }
        }
        let objects = (0..rayon::current_num_threads()).map(|_| OnceLock::new()).collect();
        Some(ObjectSource { filters, objects, can_link: true.into() })
    }
}

/// A link to a symlink would not outlive what that points to.
fn link(original: &Path, copy: &Path) -> std::io::Result<()> {
    if Stat::of(original)?.kind != Kind::File {
        return Err(ErrorKind::Unsupported.into());
    }
    match in_folder(copy, || fs::hard_link(original, copy)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    }
}
