//! Turning the path that a model wrote into the file that it reaches.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Workspace;
use crate::i18n::message;
use crate::platform::{locate, true_spelling, with_slashes};

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
/// How many entries a search for a misplaced file looks at.
const GUESS_BUDGET: usize = 20_000;

impl Workspace {
    /// The absolute path that `written` reaches, whether or not anything is there.
    pub fn resolve(&self, written: &str) -> io::Result<PathBuf> {
        if written.len() > MAX_PATH_BYTES || written.contains('\0') {
            return Err(io::Error::other(message!(
                "a path has at most %{limit} bytes and no NUL",
                limit = MAX_PATH_BYTES
            )));
        }
        if let Some(rest) = with_slashes(written).strip_prefix("~/")
            && let Some(home) = std::env::home_dir()
        {
            return resolve_links(&locate(&home, rest)?);
        }
        // An added folder may be on a network share that the start folder is not on.
        let from_added =
            |error| self.added_folders().iter().find_map(|folder| locate(folder, written).ok()).ok_or(error);
        resolve_links(&locate(&self.root, written).or_else(from_added)?)
    }

    /// Gives the one existing path that differs from an absent `written` only in what a model can't see or keep: the
    /// kind of a space, a space between Han and Latin characters, a curly apostrophe, or how an accent is composed.
    pub fn without_stray_spaces(&self, written: &str) -> Option<PathBuf> {
        let is_plain = written.is_ascii() && !written.contains([' ', '\'']);
        if is_plain || locate(&self.root, written).ok()?.symlink_metadata().is_ok() {
            return None;
        }
        let mut found = self.root.clone();
        for part in Path::new(written).components() {
            if found.join(part).symlink_metadata().is_ok() {
                found.push(part);
                continue;
            }
            let wanted = squeeze(part.as_os_str().to_str()?);
            let entries = found.read_dir().ok()?.flatten();
            let mut alike = entries.filter(|entry| squeeze(&entry.file_name().to_string_lossy()) == wanted);
            let (Some(only), None) = (alike.next(), alike.next()) else { return None };
            found = only.path();
        }
        resolve_links(&found).ok()
    }

    /// The existing path in the workspace that the absent `path` probably meant: the one that ends like it, or else
    /// the only one of its name.
    pub fn probably_meant(&self, path: &Path) -> Option<String> {
        let parts: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let mut endings = (0..parts.len().saturating_sub(1)).map(|at| self.root.join(PathBuf::from_iter(&parts[at..])));
        let found =
            endings.find(|candidate| candidate.exists()).or_else(|| self.only_entry_named(path.file_name()?))?;
        let is_inside = resolve_links(&found).is_ok_and(|real| self.contains(&real));
        is_inside.then(|| self.display(&found))
    }

    fn only_entry_named(&self, name: &OsStr) -> Option<PathBuf> {
        let walk = ignore::WalkBuilder::new(&self.root)
            .require_git(false)
            .hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let entries = walk.flatten().skip(1).take(GUESS_BUDGET);
        let mut named = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
        match (named.next(), named.next()) {
            (Some(only), None) => Some(only.into_path()),
            _ => None,
        }
    }
}

/// Gives look-alike characters one spelling, and drops each space that has a non-ASCII neighbour.
fn squeeze(name: &str) -> String {
    let plain = |c: char| match c {
        '‘' | '’' => '\'',
        c if c.is_whitespace() => ' ',
        c => c,
    };
    let chars: Vec<char> = name.nfc().map(plain).collect();
    let is_wide = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| !c.is_ascii());
    let is_stray = |at: usize| chars[at] == ' ' && (is_wide(at.checked_sub(1)) || is_wide(Some(at + 1)));
    (0..chars.len()).filter(|at| !is_stray(*at)).map(|at| chars[at]).collect()
}

/// Like `canonicalize` for an absolute path, but it follows dangling links and allows missing parts.
pub fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, &mut 0)?;
    Ok(true_spelling(resolved))
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(part),
            Component::Normal(name) => {
                resolved.push(name);
                if let Ok(target) = resolved.read_link() {
                    *links += 1;
                    if *links > MAX_LINKS {
                        return Err(io::Error::other(message!("its symlinks form a loop")));
                    }
                    resolved.pop();
                    follow(resolved, &target, links)?;
                }
            }
        }
    }
    Ok(())
}
