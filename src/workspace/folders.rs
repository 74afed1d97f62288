//! The folders beyond the start folder: its repository, and those that the user has added.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::i18n::message;
use crate::platform::{RealPath, locate};

const MAX_ADDED_FOLDERS: usize = 32;

/// Why a folder can't be added.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    Missing { folder: PathBuf, source: io::Error },
    TooWide(PathBuf),
    TooMany,
}

impl fmt::Display for FolderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Missing { folder, source } => message!(
                "Can't add %{folder}: %{source}. Name a folder that exists.",
                folder = folder.display(),
                source
            ),
            Self::TooWide(folder) => message!(
                "Can't add %{folder}: it holds all your files, which undo can't cover. Name a folder inside it.",
                folder = folder.display()
            ),
            Self::TooMany => message!(
                "At most %{limit} folders can be added. Add a folder that holds several of them.",
                limit = MAX_ADDED_FOLDERS
            ),
        };
        message.fmt(f)
    }
}

impl Workspace {
    /// Looks for the repository around the start folder. One at the home folder or above it does not count.
    pub fn in_repository(mut self, user_home: Option<PathBuf>) -> Self {
        self.user_home = user_home.and_then(|home| home.real_path().ok());
        let mut above = self.root.ancestors().take_while(|folder| !self.is_too_wide(folder));
        self.top = above.find(|folder| folder.join(".git").exists()).unwrap_or(&self.root).into();
        self
    }

    /// The root of the repository, or the start folder if there is none. All of it may be read.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Each folder from `top` down to the start folder.
    pub fn top_down(&self) -> Vec<&Path> {
        let mut folders: Vec<_> = self.root.ancestors().take_while(|folder| folder.starts_with(&self.top)).collect();
        folders.reverse();
        folders
    }

    /// Whether a folder is the root folder, or the home folder, or holds that.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.user_home.as_ref().is_some_and(|home| home.starts_with(folder))
    }

    /// The resolved path of a folder that exists. It may start with `~`, or be relative to the start folder.
    pub fn find_folder(&self, written: &Path) -> Result<PathBuf, FolderError> {
        let missing = |source| FolderError::Missing { folder: written.into(), source };
        let folder = match (written.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => match written.to_str() {
                // The user may name any share, and may write a path as Git Bash does.
                Some(text) => locate(&self.root, text).unwrap_or_else(|_| self.root.join(written)),
                None => self.root.join(written),
            },
        };
        let folder = folder.real_path().map_err(missing)?;
        if !folder.is_dir() {
            return Err(missing(io::ErrorKind::NotADirectory.into()));
        }
        Ok(folder)
    }

    /// Gives a folder the rights of the start folder, and returns its resolved path.
    pub fn add_folder(&self, written: &Path) -> Result<PathBuf, FolderError> {
        let folder = self.find_folder(written)?;
        if self.folder_of(&folder).is_some() {
            return Ok(folder);
        }
        if self.is_too_wide(&folder) {
            return Err(FolderError::TooWide(folder));
        }
        let mut added = self.added.write();
        added.retain(|inner| !inner.starts_with(&folder));
        if added.len() >= MAX_ADDED_FOLDERS {
            return Err(FolderError::TooMany);
        }
        added.push(folder.clone());
        Ok(folder)
    }

    /// The folders that the user has added. None lies inside another, but one may hold the start folder.
    pub fn added_folders(&self) -> Vec<PathBuf> {
        self.added.read().clone()
    }

    /// The start folder or the added one that holds a resolved path.
    pub fn folder_of(&self, path: &Path) -> Option<PathBuf> {
        if self.contains(path) {
            return Some(self.root.clone());
        }
        self.added.read().iter().find(|folder| path.starts_with(folder)).cloned()
    }

    /// Whether a resolved path is in the repository or an added folder.
    pub fn is_in_project(&self, path: &Path) -> bool {
        path.starts_with(&self.top) || self.folder_of(path).is_some()
    }

    /// The folders that the user could add so that `path` may be written, the narrowest first.
    pub fn folders_to_offer(&self, path: &Path) -> Vec<PathBuf> {
        let Some(nearest) = path.ancestors().find(|ancestor| ancestor.is_dir()) else { return Vec::new() };
        let mut offered = vec![nearest];
        if path.starts_with(&self.top) {
            // In a monorepo, the whole neighbouring package is what the work needs.
            let beside = nearest.ancestors().take_while(|folder| !self.root.starts_with(folder)).last();
            offered = vec![beside.unwrap_or(nearest), &self.top];
        } else {
            let mut above = nearest.ancestors().take_while(|folder| !self.is_too_wide(folder));
            offered.extend(above.find(|folder| folder.join(".git").exists()));
        }
        offered.dedup();
        offered.into_iter().filter(|folder| !self.is_too_wide(folder)).map(PathBuf::from).collect()
    }

    /// The way from the start folder to a path elsewhere in the repository, such as `../send/a.ts`.
    pub(super) fn climbing_to(&self, path: &Path) -> Option<PathBuf> {
        if !path.starts_with(&self.top) {
            return None;
        }
        let (steps, shared) = self.root.ancestors().enumerate().find(|(_, folder)| path.starts_with(folder))?;
        Some(std::iter::repeat_n("..".as_ref(), steps).chain(path.strip_prefix(shared).ok()?).collect())
    }
}
