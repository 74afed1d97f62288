//! One pass over the workspace, in parallel. It reads only files whose stat has changed, and lists
//! only folders whose stat has.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use rayon::prelude::*;

use super::project::GitIndex;
use super::rules::{Compiled, IGNORE_FILE, Rules};
use super::tree::{Content, Coverage, Entry, Folder, find};
use crate::config::Config;
use crate::snapshot::change::UnsavedReason;
use crate::snapshot::error::{At, Result, SnapshotError, found};
use crate::snapshot::files::{self, Kind, OpenFolder, OpenedFolders, Stat};
use crate::snapshot::git::GitFolder;
use crate::snapshot::store::{Blobs, Store};

const MAX_FOLDER_DEPTH: usize = 128;
/// An ignored folder is looked into, to tell the user what changed there, only while that is cheap.
const IGNORED_LEVELS: usize = 2;
const IGNORED_ENTRIES: usize = 64;
/// Reading the project's index pays only once this many files have turned out to be new.
const NEW_FILES_BEFORE_LENDING: usize = 200;

/// What a walk does with the verdicts of the last one.
#[derive(Clone, Copy)]
pub struct RescanOptions {
    /// What was saved stays saved, though the rules have come to ignore it.
    pub keeps_saved: bool,
    /// Git may have begun or ceased to track an ignored file.
    pub index_changed: bool,
    /// Closed folders stay as the last walk saw them, since this one may not live to close them again.
    pub is_ahead: bool,
}

/// One parallel pass over a folder, which saves the files that have changed.
pub struct Walk<'a> {
    config: &'a Config,
    store: &'a Store,
    compiled: &'a Compiled,
    repository: Option<&'a GitFolder>,
    options: RescanOptions,
    started: i64,
    blobs: Blobs<'a>,
    project: OnceLock<Option<GitIndex>>,
    entries_seen: AtomicUsize,
    new_files: AtomicUsize,
}

/// The folder whose entries are being visited.
struct Place {
    path: PathBuf,
    cover: Coverage,
    rules: Arc<Rules>,
    /// The entries of the last walk were judged by the same rules.
    has_same_rules: bool,
    depth: usize,
    ignored_depth: usize,
}

enum Visit {
    Same,
    New(Box<Entry>),
    Gone,
}

impl<'a> Walk<'a> {
    pub fn new(
        config: &'a Config,
        store: &'a Store,
        compiled: &'a Compiled,
        repository: Option<&'a GitFolder>,
        options: RescanOptions,
    ) -> Self {
        let settings = &config.settings.snapshots;
        Self {
            config,
            store,
            compiled,
            repository,
            options,
            started: files::nanoseconds(Timestamp::now()),
            blobs: Blobs::new(store, settings.max_file_bytes(), Some(settings.quota_bytes())),
            project: OnceLock::new(),
            entries_seen: 0.into(),
            new_files: 0.into(),
        }
    }

    /// Builds the tree of `root`, and reuses what has not changed since `old`.
    pub fn run(self, root: &Path, old: Option<&Entry>) -> Result<Entry> {
        if old.is_none() {
            self.new_files.store(NEW_FILES_BEFORE_LENDING, Ordering::Relaxed);
        }

        let stat = Stat::of(root).at(root)?;
        let excluded = &self.config.settings.snapshots.exclude;
        let rules = Rules::for_workspace(root, self.repository.map_or(root, |git| &git.top), excluded);
        let place = Place {
            path: root.into(),
            cover: Coverage::Covered,
            rules,
            has_same_rules: false,
            depth: 0,
            ignored_depth: 0,
        };
        match self.read_folder(place, &stat, old)? {
            Content::Unsaved(_) => Err(ErrorKind::PermissionDenied).at(root),
            content => Ok(self.entry(b"", stat, Coverage::Covered, content)),
        }
    }

    fn entry(&self, name: &[u8], stat: Stat, cover: Coverage, content: Content) -> Entry {
        Entry { name: name.into(), stat, is_settled: stat.is_settled_at(self.started), cover, content }
    }

    fn read_folder(&self, mut place: Place, stat: &Stat, old: Option<&Entry>) -> Result<Content> {
        let is_ignored = place.cover == Coverage::Ignored;
        let unknown = Content::Unsaved(if is_ignored { UnsavedReason::Ignored } else { UnsavedReason::Unreadable });
        let unchanged = old.filter(|old| old.is_settled && old.stat == *stat && old.cover == place.cover);
        let is_too_deep = place.depth > MAX_FOLDER_DEPTH || place.ignored_depth > IGNORED_LEVELS;
        if is_too_deep || (is_ignored && unchanged.is_some_and(|old| old.folder().is_none())) {
            return Ok(unknown);
        }
        let Ok(open) = OpenFolder::open(&place.path) else { return Ok(unknown) };

        let max_files = self.config.settings.snapshots.max_files();
        let known = old.map_or(&[][..], Entry::children);
        let listed;
        let names: Vec<(&[u8], Option<&Entry>)> = if unchanged.and_then(Entry::folder).is_some() {
            known.iter().map(|entry| (&*entry.name, Some(entry))).collect()
        } else {
            let limit = if is_ignored { IGNORED_ENTRIES } else { max_files };
            listed = match files::names_in(&place.path, limit + 1) {
                Ok(names) if !is_ignored || names.len() <= limit => names,
                _ => return Ok(unknown),
            };
            listed.iter().map(|name| (&**name, find(known, name))).collect()
        };
        if self.entries_seen.fetch_add(names.len(), Ordering::Relaxed) + names.len() > max_files {
            return Err(SnapshotError::TooManyFiles(max_files));
        }

        let has_rules_file = names.binary_search_by(|(name, _)| (*name).cmp(IGNORE_FILE.as_bytes())).is_ok();
        if has_rules_file && place.cover == Coverage::Covered && place.depth > 0 {
            place.rules = place.rules.with_file_in(&place.path);
        }
        let mut hasher = DefaultHasher::new();
        (place.rules.fingerprint, place.cover).hash(&mut hasher);
        let rules = hasher.finish();
        place.has_same_rules = old.and_then(Entry::folder).is_some_and(|old| old.rules == rules);

        let visit = |(name, old): &(&[u8], Option<&Entry>)| match found(open.stat(name)) {
            Ok(Some(stat)) => self.visit(&place, name, stat, *old).map(Some),
            Ok(None) => Ok(Some(Visit::Gone)),
            Err(_) => Ok(None),
        };
        // An entry that can't be asked about is not thereby absent.
        let Some(visits) = names.par_iter().map(visit).collect::<Result<Option<Vec<_>>>>()? else { return Ok(unknown) };
        let is_same = names.len() == known.len() && visits.iter().all(|visit| matches!(visit, Visit::Same));
        if is_same
            && place.has_same_rules
            && let Some(old) = old
        {
            return Ok(old.content.clone());
        }
        let entries = visits.into_iter().zip(names).filter_map(|(visit, (_, old))| match visit {
            Visit::Same => old.cloned(),
            Visit::New(entry) => Some(*entry),
            Visit::Gone => None,
        });
        Ok(Content::Folder(Arc::new(Folder { rules, entries: entries.collect() })))
    }

    fn visit(&self, place: &Place, name: &[u8], mut stat: Stat, old: Option<&Entry>) -> Result<Visit> {
        if stat.kind != Kind::Folder && is_our_temp_file(name) {
            return Ok(Visit::Gone);
        }
        let path = || place.path.join(files::path_of(name));
        let alike = old.filter(|old| old.stat.kind == stat.kind);
        let cover = self.cover(place, name, &stat, alike);
        let content = match stat.kind {
            Kind::Folder if name == b".git" => {
                // Only that it exists is noted: git's work in it is no change to the workspace.
                stat = Stat { size: 0, modified: 0, changed: 0, ..stat };
                Content::Unsaved(UnsavedReason::Git)
            }
            _ if name == b".git" => Content::Unsaved(UnsavedReason::Git),
            Kind::Folder => {
                let path = path();
                if path == self.config.home || Some(&*path) == self.store.folder().parent() {
                    return Ok(Visit::Gone);
                }
                let mut opened = OpenedFolders::default();
                if files::hides_entries(stat.mode) && cover != Coverage::Ignored && self.may_open(alike) {
                    if self.options.is_ahead {
                        return Ok(Visit::Same);
                    }
                    opened.open(&path, &stat);
                }
                let ignored_depth = place.ignored_depth + usize::from(cover == Coverage::Ignored);
                let rules = place.rules.clone();
                let depth = place.depth + 1;
                let inside = Place { path, cover, rules, has_same_rules: false, depth, ignored_depth };
                self.read_folder(inside, &stat, alike)?
            }
            _ if cover == Coverage::Ignored => Content::Unsaved(UnsavedReason::Ignored),
            Kind::Special => Content::Unsaved(UnsavedReason::Special),
            Kind::File | Kind::Link => match alike {
                Some(old @ Entry { content: Content::Blob(_), .. }) if old.is_settled && old.stat == stat => {
                    old.content.clone()
                }
                _ => self.save(&path(), &stat, alike)?,
            },
        };
        let is_settled = stat.is_settled_at(self.started);
        Ok(match old {
            Some(old)
                if (old.stat, old.is_settled, old.cover) == (stat, is_settled, cover) && old.content == content =>
            {
                Visit::Same
            }
            _ => Visit::New(self.entry(name, stat, cover, content).into()),
        })
    }

    /// A folder that a turn closed is looked into from then on. One that the user closed is not.
    fn may_open(&self, old: Option<&Entry>) -> bool {
        match old {
            Some(old) => old.folder().is_some() && (self.options.keeps_saved || files::hides_entries(old.stat.mode)),
            None => self.options.keeps_saved,
        }
    }

    fn cover(&self, place: &Place, name: &[u8], stat: &Stat, old: Option<&Entry>) -> Coverage {
        let RescanOptions { keeps_saved, index_changed, .. } = self.options;
        let last = old.map(|old| old.cover);
        match last {
            _ if place.cover == Coverage::Ignored => return Coverage::Ignored,
            _ if !place.has_same_rules => {}
            Some(Coverage::Kept) if !keeps_saved => {}
            Some(Coverage::Ignored | Coverage::Tracked) if index_changed => {}
            Some(cover) => return cover,
            None => {}
        }
        let path = place.path.join(files::path_of(name));
        let is_folder = stat.kind == Kind::Folder;
        let is_exempt = name == b".git" || name == IGNORE_FILE.as_bytes();
        if place.cover == Coverage::Covered && (is_exempt || !place.rules.ignores(&path, is_folder, self.compiled)) {
            Coverage::Covered
        } else if self.project().is_some_and(|project| project.tracks(&path, is_folder)) {
            Coverage::Tracked
        } else if keeps_saved && last.is_some_and(|cover| cover != Coverage::Ignored) {
            Coverage::Kept
        } else {
            Coverage::Ignored
        }
    }

    fn save(&self, path: &Path, stat: &Stat, old: Option<&Entry>) -> Result<Content> {
        let settings = &self.config.settings.snapshots;
        let may_borrow = settings.link_objects()
            && stat.size <= settings.max_file_bytes()
            && self.new_files.fetch_add(1, Ordering::Relaxed) >= NEW_FILES_BEFORE_LENDING;
        if may_borrow && let Some(blob) = self.project().and_then(|project| project.lend(path, stat, self.store)) {
            return Ok(Content::Blob(blob));
        }
        let untouched = old.filter(|old| old.stat.identity() == stat.identity()).map(|old| &old.content);
        if untouched == Some(&Content::Unsaved(UnsavedReason::NoRoom)) && !self.blobs.has_room_for(stat.size) {
            return Ok(Content::Unsaved(UnsavedReason::NoRoom));
        }
        Ok(match (self.blobs.save(path, stat)?, untouched) {
            (Ok(blob), _) => Content::Blob(blob),
            // Its mode has changed, and nothing else.
            (Err(UnsavedReason::Unreadable), Some(content @ Content::Blob(_))) => content.clone(),
            (Err(why), _) => Content::Unsaved(why),
        })
    }

    fn project(&self) -> Option<&GitIndex> {
        self.project.get_or_init(|| self.repository.and_then(GitIndex::open)).as_ref()
    }
}

/// A file tool or a restore that runs beside a command writes such a file, and then renames it.
fn is_our_temp_file(name: &[u8]) -> bool {
    name.strip_prefix(b".paicli-").is_some_and(|rest| {
        rest.starts_with(b"restore-") || (rest.len() == 6 && rest.iter().all(u8::is_ascii_alphanumeric))
    })
}
