//! Paths outside the folders that may be read or written.

use std::path::{Path, PathBuf};

use super::Policy;
use super::judge::{Ruling, ask, deny};
use crate::i18n::{Message, message};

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

    pub(super) fn on_outside_read(&self, path: &Path) -> Ruling {
        if self.paths.is_ours(path) || self.looks_invented(path) {
            return self.refuse_outside(path, message!("If the task needs it, tell the user."));
        }
        let reason = if self.paths.is_secret(path) {
            message!("%{path} is outside the workspace, and holds secrets", path = path.display())
        } else {
            message!("%{path} is outside the workspace", path = path.display())
        };
        ask(reason, Vec::new())
    }

    pub(super) fn on_outside_write(&self, path: &Path) -> Ruling {
        let advice = match self.folders_to_offer(path).first() {
            Some(folder) => {
                let folder = self.workspace.display(folder);
                message!("If the task needs it, tell the user, who can allow it with --add-dir %{folder}.", folder)
            }
            None => message!("If the task needs it, tell the user."),
        };
        self.refuse_outside(path, advice)
    }

    /// Small models invent absolute paths, and copy one again if it is quoted. So this gives only the right one.
    fn refuse_outside(&self, path: &Path, advice: Message) -> Ruling {
        let workspace = &self.workspace;
        let refusal = message!("that path is outside the workspace, %{root}.", root = workspace.root().display());
        if !self.looks_invented(path) {
            return deny(message!("%{refusal} %{advice}", refusal, advice));
        }
        match workspace.probably_meant(path) {
            Some(meant) => deny(message!(
                "%{refusal} You probably mean \"%{meant}\". Call again with \"path\": \"%{meant}\".",
                refusal,
                meant
            )),
            None => deny(message!(
                "%{refusal} Give a path relative to the workspace. Only the user can add a folder, with --add-dir.",
                refusal
            )),
        }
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
