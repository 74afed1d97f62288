//! Turning the path that a model wrote into the file that it reaches.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::Workspace;

const MOST_LINKS: usize = 40;
const LONGEST_PATH: usize = 4096;
/// How many entries a search for a misplaced file looks at.
const GUESS_BUDGET: usize = 20_000;

impl Workspace {
    /// The absolute path that `written` reaches, whether or not anything is there.
    pub fn resolve(&self, written: &str) -> io::Result<PathBuf> {
        if written.len() > LONGEST_PATH || written.contains('\0') {
            return Err(io::Error::other(format!("a path has at most {LONGEST_PATH} bytes and no NUL")));
        }
        match (written.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => resolve_links(&home.join(rest)),
            _ => resolve_links(&self.root.join(written)),
        }
    }

    /// Some models put a space between Han and Latin characters. Gives the one existing path that
    /// differs from an absent `written` by such spaces alone.
    pub fn without_stray_spaces(&self, written: &str) -> Option<PathBuf> {
        if !written.contains(' ') || written.is_ascii() || self.root.join(written).symlink_metadata().is_ok() {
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
            found = alike.next().filter(|_| alike.next().is_none())?.path();
        }
        resolve_links(&found).ok()
    }

    /// The existing path in the workspace that a wrong `path` probably meant.
    pub fn probably_meant(&self, path: &Path) -> Option<String> {
        let parts: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let endings = (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
        let by_ending = endings.map(|ending| self.root.join(ending)).find(|candidate| candidate.exists());
        let found = by_ending.or_else(|| {
            let name = path.file_name()?;
            let walk = ignore::WalkBuilder::new(&self.root).require_git(false).build();
            let mut entries = walk.flatten().skip(1).take(GUESS_BUDGET);
            entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(ignore::DirEntry::into_path)
        })?;
        resolve_links(&found).ok().filter(|real| self.contains(real)).map(|_| self.display(&found))
    }
}

/// Drops each space that has a non-ASCII neighbour.
fn squeeze(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    let is_wide = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| !c.is_ascii());
    let is_stray = |at: usize| chars[at] == ' ' && (is_wide(at.checked_sub(1)) || is_wide(Some(at + 1)));
    (0..chars.len()).filter(|at| !is_stray(*at)).map(|at| chars[at]).collect()
}

/// Like `canonicalize` for an absolute path, but it follows dangling links and allows missing parts.
pub fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, &mut 0)?;
    Ok(resolved)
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
                    if *links > MOST_LINKS {
                        return Err(io::Error::other("its symlinks form a loop"));
                    }
                    resolved.pop();
                    follow(resolved, &target, links)?;
                }
            }
        }
    }
    Ok(())
}
