//! Paths outside the folders that may be read or written.

use std::path::{Path, PathBuf};

use super::reasons::Remedy;
use super::{Access, Denial, Policy, Reach, Reason, Verdict, command};
use crate::process::sandbox;

impl Policy {
    /// The folders that the user can be offered so that `path` may be written. There are none if it may be already,
    /// or never may, or if the user has said no.
    pub fn folders_to_offer(&self, path: &Path) -> Vec<PathBuf> {
        let is_declined = self.declined_folders.lock().iter().any(|folder| path.starts_with(folder));
        if is_declined || self.paths.may_write(path) || self.paths.is_ours(path) || self.looks_invented(path) {
            return Vec::new();
        }
        self.workspace.folders_to_offer(path)
    }

    /// Notes that the user declined to add this folder, so that it is not offered again.
    pub fn decline_folder(&self, folder: PathBuf) {
        self.declined_folders.lock().push(folder);
    }

    /// The places in the repository where a command will probably write: the files that it plainly changes, and the
    /// folders in which it runs a program that may write.
    pub fn places_written_by(&self, command: &str, folder: &Path) -> Vec<PathBuf> {
        let analysis = command::analyse(command, folder, &self.paths);
        let mut places = [analysis.working_folders, analysis.written_paths].concat();
        places.extend(analysis.rewrites_repository.then(|| self.workspace.top().into()));
        places.retain(|place| place.starts_with(self.workspace.top()));
        // An outer folder comes first, since adding it settles those inside.
        places.sort();
        places
    }

    /// Whether undo sees all that a command changes in the repository, because the sandbox denies the rest.
    pub fn confines(&self, reach: Reach) -> bool {
        reach != Reach::Unsandboxed && sandbox::is_on(&self.config)
    }

    /// Whether the call has git rewrite files in parts of the repository that the sandbox closes. Git would change the
    /// files that it can, and might still report success.
    pub fn needs_whole_repository(&self, access: &Access) -> bool {
        let Access::Command { command, folder, reach } = access else { return false };
        !self.paths.may_write(self.workspace.top())
            && self.confines(*reach)
            && command::analyse(command, folder, &self.paths).rewrites_repository
    }

    pub(super) fn on_outside_read(&self, path: &Path) -> Verdict {
        if self.paths.is_ours(path) || self.looks_invented(path) {
            return self.refuse_outside(path, Remedy::TellUser);
        }
        Verdict::ask(Reason::Outside { path: path.into(), is_secret: self.paths.is_secret(path) })
    }

    pub(super) fn on_outside_write(&self, path: &Path) -> Verdict {
        let remedy = match self.folders_to_offer(path).first() {
            Some(folder) => Remedy::AddFolder { flag: self.flag_to_add(folder) },
            None => Remedy::TellUser,
        };
        self.refuse_outside(path, remedy)
    }

    /// Small models invent absolute paths, and copy one again if it is quoted. So this gives only the right one.
    fn refuse_outside(&self, path: &Path, mut remedy: Remedy) -> Verdict {
        if self.looks_invented(path) {
            remedy = self.workspace.probably_meant(path).map_or(Remedy::UseRelativePath, Remedy::UsePath);
        }
        Verdict::Deny(Denial::Outside { root: self.workspace.root().into(), remedy })
    }

    /// Whether an outside path is absent and names no real place, such as a package beside this one.
    fn looks_invented(&self, path: &Path) -> bool {
        if path.starts_with(self.workspace.top()) {
            return false;
        }
        let Some(nearest) = path.ancestors().find(|ancestor| ancestor.exists()) else { return true };
        let is_top = nearest.components().count() <= 2 || self.paths.user_home().as_deref() == Some(nearest);
        let is_above = path.parent() == Some(nearest) && self.config.root().starts_with(nearest);
        nearest != path && (is_top || is_above)
    }
}
