//! Copies of the protected files, taken before a command and put back after it.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Protected;
use crate::config::Config;
use crate::i18n::message;
use crate::platform::{self, SECOND, Stat};
use crate::process::spill;
use crate::text::Secrets;
use crate::workspace::{Workspace, create_private_dir, open_regular, read_limited, write_private};

const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 1 << 30;
/// A file that changed this recently can change again and keep its times.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);
/// How many of the versions that a restoration displaces are kept for the user, and of what size.
const MAX_DISPLACED_FILES: usize = 50;
const MAX_DISPLACED_BYTES: u64 = 4 << 20;

/// Copies of the protected files. Paths are relative to the root of `Protected`.
pub struct ProtectedFiles {
    config: Arc<Config>,
    workspace: Workspace,
    secrets: Secrets,
    saved: BTreeMap<PathBuf, Saved>,
}

struct Saved {
    metadata: Metadata,
    stat: Stat,
    content: Content,
}

enum Content {
    /// A range of a file that has no name, so that no command can reach it and no crash leaves it.
    Copy {
        store: Arc<File>,
        start: u64,
        is_settled: bool,
    },
    Link(PathBuf),
    Folder,
    /// Past the limit, unreadable or special: a change is seen, but can't be taken back.
    Watched,
}

/// What `ProtectedFiles::restore` put back, and what it could not.
#[derive(Default)]
pub struct Restoration {
    pub put_back: Vec<PathBuf>,
    /// With the cause.
    pub failed: Vec<(PathBuf, io::Error)>,
    /// The folder with the versions that were displaced. One may be the user's own edit.
    pub displaced: Option<PathBuf>,
}

impl ProtectedFiles {
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets) -> Self {
        Self { config, workspace, secrets, saved: BTreeMap::new() }
    }

    /// Copies the protected files, and blocks meanwhile. One that has not changed since the last time is not copied
    /// again.
    pub fn save(&mut self, protected: &Protected) -> io::Result<()> {
        let entries = protected.entries(MAX_ENTRIES);
        if entries.len() >= MAX_ENTRIES {
            return Err(io::Error::other(message!("there are more than %{limit}", limit = MAX_ENTRIES)));
        }
        let mut earlier = std::mem::take(&mut self.saved);
        let mut store = None;
        let mut room = MAX_BYTES;
        for (path, metadata) in entries {
            let full = protected.root.join(&path);
            let stat = Stat::from_metadata(&full, &metadata);
            let content = match earlier.remove(&path) {
                _ if metadata.is_dir() => Content::Folder,
                _ if metadata.is_symlink() => Content::Link(full.read_link()?),
                _ if !metadata.is_file() || stat.size > room => Content::Watched,
                Some(saved) if saved.is_surely(&stat) && !matches!(saved.content, Content::Watched) => saved.content,
                _ => self.copy(&full, &stat, &mut store)?,
            };
            room -= if let Content::Copy { .. } = content { stat.size } else { 0 };
            self.saved.insert(path, Saved { metadata, stat, content });
        }
        Ok(())
    }

    fn copy(&self, path: &Path, stat: &Stat, store: &mut Option<Arc<File>>) -> io::Result<Content> {
        let Ok(file) = open_regular(path) else { return Ok(Content::Watched) };
        let store = match store {
            Some(store) => store,
            None => {
                create_private_dir(&self.config.home)?;
                store.insert(tempfile::tempfile_in(&self.config.home)?.into())
            }
        };
        let start = (&**store).seek(SeekFrom::End(0))?;
        if io::copy(&mut file.take(stat.size), &mut &**store)? < stat.size {
            return Ok(Content::Watched);
        }
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs((stat.changed / SECOND).unsigned_abs());
        let is_settled = changed.elapsed().is_ok_and(|age| age > CLOCK_GRAIN);
        Ok(Content::Copy { store: store.clone(), start, is_settled })
    }

    /// Blocking. Makes the protected paths what they were at `save`.
    pub fn restore(&self, protected: &Protected) -> Restoration {
        let root = &protected.root;
        let now: BTreeMap<_, _> = protected.entries(usize::MAX).into_iter().collect();
        let mut done = Restoration::default();
        for (path, metadata) in now.iter().rev().filter(|(path, _)| !self.saved.contains_key(*path)) {
            self.keep_displaced(root, path, &mut done);
            done.note(
                path,
                if metadata.is_dir() {
                    fs::remove_dir(root.join(path))
                } else {
                    platform::remove_file(&root.join(path))
                },
            );
        }
        for (path, saved) in &self.saved {
            let present = now.get(path);
            if present.is_some_and(|metadata| saved.is_same(&root.join(path), metadata)) {
                continue;
            }
            if present.is_some() {
                self.keep_displaced(root, path, &mut done);
            }
            done.note(path, make_folders_for(root, path).and_then(|()| saved.put_at(&root.join(path))));
        }
        for path in done.put_back.iter_mut().chain(done.failed.iter_mut().map(|(path, _)| path)) {
            *path = self.workspace.display(&root.join(&path)).into();
        }
        done.put_back.sort();
        done
    }

    fn keep_displaced(&self, root: &Path, path: &Path, done: &mut Restoration) {
        let full = root.join(path);
        if done.put_back.len() >= MAX_DISPLACED_FILES || full.is_symlink() {
            return;
        }
        let Ok(bytes) = read_limited(&full, MAX_DISPLACED_BYTES) else { return };
        let masked = str::from_utf8(&bytes).map(|text| self.secrets.mask(text));
        let fresh = || spill::folder(&self.config).join(format!("displaced-{:08x}", fastrand::u32(..)));
        let copy = done.displaced.get_or_insert_with(fresh).join(path);
        if let Err(error) = write_private(&copy, masked.as_ref().map_or(&bytes, |text| text.as_bytes())) {
            tracing::warn!("can't keep {}: {error}", copy.display());
        }
    }
}

impl Restoration {
    fn note(&mut self, path: &Path, result: io::Result<()>) {
        match result {
            Ok(()) => self.put_back.push(path.into()),
            Err(error) => self.failed.push((path.into(), error)),
        }
    }
}

impl Saved {
    fn is_surely(&self, now: &Stat) -> bool {
        let stamp = |stat: &Stat| (stat.inode, stat.size, stat.kind, stat.mode, stat.changed);
        stamp(&self.stat) == stamp(now) && !matches!(self.content, Content::Copy { is_settled: false, .. })
    }

    fn is_same(&self, path: &Path, now: &Metadata) -> bool {
        let now = &Stat::from_metadata(path, now);
        (now.kind, now.mode) == (self.stat.kind, self.stat.mode)
            && match &self.content {
                Content::Folder => true,
                Content::Link(target) => path.read_link().is_ok_and(|now| now == *target),
                Content::Watched => self.is_surely(now),
                Content::Copy { store, start, .. } => {
                    let is_equal = || same_bytes(self.bytes(store, *start)?, open_regular(path)?);
                    self.is_surely(now) || (now.size == self.stat.size && is_equal().unwrap_or(false))
                }
            }
    }

    fn bytes<'a>(&self, mut store: &'a File, start: u64) -> io::Result<impl Read + use<'a>> {
        store.seek(SeekFrom::Start(start))?;
        Ok(store.take(self.stat.size))
    }

    fn put_at(&self, path: &Path) -> io::Result<()> {
        let in_the_way = path.symlink_metadata().ok();
        let clear = || match &in_the_way {
            Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
            Some(_) => platform::remove_file(path),
            None => Ok(()),
        };
        let is_folder = in_the_way.as_ref().is_some_and(Metadata::is_dir);
        let mode = self.stat.mode;
        match &self.content {
            Content::Watched => Err(io::Error::other(message!(
                "no copy was kept; the limit is %{number} GiB in all",
                number = MAX_BYTES >> 30
            ))),
            Content::Link(target) => clear().and_then(|()| platform::create_link(path, target)),
            Content::Folder if is_folder => platform::set_mode(path, mode),
            Content::Folder => {
                clear().and_then(|()| fs::create_dir(path)).and_then(|()| platform::set_mode(path, mode))
            }
            Content::Copy { store, start, .. } => {
                let mut new = platform::temp_file_in(path.parent().unwrap_or(path), 0o600)?;
                io::copy(&mut self.bytes(store, *start)?, &mut new)?;
                // Only root can give a file away, and for anyone else it is theirs already.
                let _ = platform::copy_owner(new.as_file(), &self.metadata);
                platform::set_file_mode(new.as_file(), mode)?;
                if is_folder {
                    clear()?;
                }
                platform::persist(new, path)
            }
        }
    }
}

/// The command may have put a symlink in a folder's place, and we are not sandboxed.
fn make_folders_for(root: &Path, path: &Path) -> io::Result<()> {
    let mut folder = root.to_path_buf();
    for part in path.parent().into_iter().flatten() {
        folder.push(part);
        match folder.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(_) => platform::remove_file(&folder).and_then(|()| fs::create_dir(&folder))?,
            Err(_) => fs::create_dir(&folder)?,
        }
    }
    Ok(())
}

/// For two readers of the same length.
fn same_bytes(mut one: impl Read, mut other: impl Read) -> io::Result<bool> {
    let (mut ours, mut theirs) = ([0; 16 * 1024], [0; 16 * 1024]);
    loop {
        let length = one.read(&mut ours)?;
        other.read_exact(&mut theirs[..length])?;
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(length == 0);
        }
    }
}
