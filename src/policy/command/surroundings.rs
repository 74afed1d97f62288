//! Where a part of a command runs, and so which files its words name.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use super::Word;
use super::findings::Doubt;
use crate::platform::{SYSTEM, reached_from};
use crate::policy::paths::PathGuard;
use crate::text::is_secret_name;
use crate::workspace::resolve_links;

/// How many folder entries one wildcard may be compared with, and how many it may match.
const MAX_ENTRIES: usize = 50_000;
const MAX_MATCHES: usize = 2000;
const STREAMS: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// Where a part of a command runs, which decides the files that its words name.
#[derive(Clone)]
pub struct Surroundings<'a> {
    pub guard: &'a PathGuard,
    /// Each folder that may be the current one, since a `cd` can fail or be skipped.
    pub folders: Vec<PathBuf>,
}

/// Whether the word is `/dev/null` or the path of a standard stream.
pub fn is_stream(word: &Word) -> bool {
    word.is_literal() && STREAMS.contains(&word.text.as_str())
}

/// The path with `.` and `..` taken out, with no regard for symlinks.
pub fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

impl Surroundings<'_> {
    /// Every place that `written` may reach, as it is spelled and with its symlinks followed.
    pub fn places(&self, written: &str) -> Vec<PathBuf> {
        let joined = self.folders.iter().map(|folder| reached_from(folder, written));
        let mut places: Vec<_> =
            joined.flat_map(|path| [Some(normalised(&path)), resolve_links(&path).ok()]).flatten().collect();
        places.sort();
        places.dedup();
        places
    }

    /// The surroundings after a `cd` to `folder`.
    pub fn within(&self, folder: &str) -> Self {
        Self { guard: self.guard, folders: self.places(folder) }
    }

    /// Why a program that reads `written` needs approval.
    pub fn objection(&self, written: &str) -> Option<Doubt> {
        if STREAMS.contains(&written) {
            return None;
        }
        let mut paths = self.folders.iter().filter_map(|folder| resolve_links(&reached_from(folder, written)).ok());
        if self.is_secret(written) {
            return Some(Doubt::ReadsSecret(written.into()));
        }
        paths.any(|path| !self.guard.may_read(&path)).then(|| Doubt::ReadsOutside(written.into()))
    }

    /// Whether `written` names a file of secrets, also as the end of `HEAD:.env` or `--include=.env`.
    pub fn is_secret(&self, written: &str) -> bool {
        let mut paths = self.folders.iter().filter_map(|folder| resolve_links(&reached_from(folder, written)).ok());
        let name = written.trim_end_matches('*').rsplit(['/', ':', '=']).next().unwrap_or_default();
        let is_folder = || self.folders.iter().all(|folder| reached_from(folder, written).is_dir());
        (is_secret_name(name) && !is_folder()) || paths.any(|path| self.guard.holds_secrets(&path))
    }

    /// All that a wildcard could match, and perhaps more. `None` if that is too much to look at.
    pub fn matches(&self, pattern: &str) -> Option<Vec<String>> {
        // Git Bash reads these as a folder's end and as another machine, which the walk below does not.
        if SYSTEM.is_windows && (pattern.contains('\\') || pattern.starts_with("//")) {
            return None;
        }
        let mut found = vec![if pattern.starts_with('/') { PathBuf::from("/") } else { PathBuf::new() }];
        let mut budget = MAX_ENTRIES;
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            if !part.contains(['*', '?', '[']) {
                for path in found.iter_mut() {
                    path.push(part);
                    if SYSTEM.is_windows && part.ends_with(':') {
                        path.push("/");
                    }
                }
                continue;
            }
            let matcher = GlobBuilder::new(&widened(part)).backslash_escape(false).build().ok()?.compile_matcher();
            let mut next = Vec::new();
            for (path, folder) in found.iter().flat_map(|path| self.folders.iter().map(move |folder| (path, folder))) {
                let entries = reached_from(folder, path)
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name());
                // Before version 5.2, bash lets `.*` match `..` too.
                for name in entries.chain(["..".into()]) {
                    budget = budget.checked_sub(1)?;
                    let is_hidden = name.as_encoded_bytes().starts_with(b".") && !part.starts_with('.');
                    next.extend((!is_hidden && matcher.is_match(&name)).then(|| path.join(name)));
                }
            }
            found = Some(next).filter(|next| next.len() <= MAX_MATCHES)?;
        }
        found.into_iter().map(|path| path.into_os_string().into_string().ok()).collect()
    }
}

/// The pattern with `*` in place of all that bash and the matcher could read differently.
fn widened(part: &str) -> String {
    let without_sets = match (part.split_once('['), part.rsplit_once(']')) {
        (Some((before, _)), Some((_, after))) => format!("{before}*{after}"),
        _ => part.into(),
    };
    let mut chars: Vec<_> = without_sets.chars().map(|c| if "?[]{}\\".contains(c) { '*' } else { c }).collect();
    chars.dedup_by(|a, b| *a == '*' && *b == '*');
    chars.into_iter().collect()
}
