//! Finding a repository, and reading its refs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::change::{Position, Stash};
use crate::platform::RealPath;
use crate::workspace::read_limited;

pub const BRANCHES: &str = "refs/heads/";
const MAX_REF_BYTES: u64 = 4096;
/// For `packed-refs` and a reflog.
pub const MAX_LIST_BYTES: u64 = 256 << 20;
const MAX_LOOSE_REFS: usize = 10_000;

/// Where one working tree's git data is.
pub struct GitFolder {
    /// The top of the working tree.
    pub top: PathBuf,
    /// Holds `HEAD` and the index.
    pub own: PathBuf,
    /// Holds the refs and objects, which linked worktrees share.
    pub common: PathBuf,
}

impl GitFolder {
    /// The repository that `folder` is in.
    pub fn find(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let mut own = top.join(".git");
        if !own.is_dir() {
            own = top.join(line_of(&own)?.strip_prefix("gitdir: ")?);
        }
        let common = line_of(&own.join("commondir")).map_or_else(|| own.clone(), |common| own.join(common));
        Some(Self { top: top.into(), own, common })
    }

    pub fn index_file(&self) -> PathBuf {
        self.own.join("index")
    }

    /// Whether the refs are in a reftable, which is not read: `HEAD` then names no real branch.
    pub fn has_reftable(&self) -> bool {
        self.common.join("reftable").is_dir()
    }

    /// Where `HEAD` and the stash point now. `None` if `HEAD` can't be understood.
    pub fn position(&self) -> Option<Position> {
        let head = line_of(&self.own.join("HEAD"))?;
        let stash = self.read_ref("refs/stash").map(|commit| {
            let log = read_limited(&self.common.join("logs/refs/stash"), MAX_LIST_BYTES).unwrap_or_default();
            Stash { commit, entries: memchr::memchr_iter(b'\n', &log).count() }
        });
        Some(match branch_in(&head) {
            Some(branch) => Position { commit: self.tip_of(branch), branch: Some(branch.into()), stash },
            None => Position { branch: None, commit: Some(commit_id(&head)?), stash },
        })
    }

    /// The id of a branch's commit, or `None` if there is no such branch.
    pub fn tip_of(&self, branch: &str) -> Option<String> {
        self.read_ref(&format!("{BRANCHES}{branch}"))
    }

    fn read_ref(&self, name: &str) -> Option<String> {
        match line_of(&self.common.join(name)) {
            Some(line) => commit_id(&line),
            None => self.packed_refs(name).remove(""),
        }
    }

    /// The commits of the refs whose names start with `prefix`, by the rest of the name.
    pub fn refs(&self, prefix: &str) -> BTreeMap<String, String> {
        let mut refs = self.packed_refs(prefix);
        for (name, file) in self.loose_refs(prefix) {
            if let Some(commit) = line_of(&file).as_deref().and_then(commit_id) {
                refs.insert(name, commit);
            }
        }
        refs
    }

    /// The files of the loose refs under `prefix`, each with the rest of its name.
    pub fn loose_refs(&self, prefix: &str) -> Vec<(String, PathBuf)> {
        let mut refs = Vec::new();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let entries = self.common.join(prefix).join(&folder).read_dir().into_iter().flatten().flatten();
            for entry in entries.take(MAX_LOOSE_REFS.saturating_sub(refs.len())) {
                let Ok(name) = entry.file_name().into_string() else { continue };
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(format!("{folder}{name}/"));
                } else if !name.ends_with(".lock") {
                    refs.push((format!("{folder}{name}"), entry.path()));
                }
            }
        }
        refs
    }

    fn packed_refs(&self, prefix: &str) -> BTreeMap<String, String> {
        let bytes = read_limited(&self.common.join("packed-refs"), MAX_LIST_BYTES).unwrap_or_default();
        let parse = |line: &str| {
            let (commit, name) = line.split_once(' ')?;
            Some((name.strip_prefix(prefix)?.to_string(), commit_id(commit)?))
        };
        String::from_utf8_lossy(&bytes).lines().filter_map(parse).collect()
    }

    /// The branches that other worktrees are on. What happens to those is someone else's work.
    pub fn branches_in_use_elsewhere(&self) -> BTreeSet<String> {
        let own = self.own.real_path().ok();
        let linked = self.common.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut branches = BTreeSet::new();
        for folder in linked.map(|entry| entry.path()).chain([self.common.clone()]) {
            if folder.real_path().ok() != own
                && let Some(head) = line_of(&folder.join("HEAD"))
            {
                branches.extend(branch_in(&head).map(String::from));
            }
        }
        branches
    }

    /// The name of the operation that git is in the middle of, if any.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.into_iter().find(|(file, _)| self.own.join(file).exists()).map(|(_, name)| name)
    }
}

/// Whether a name is safe to use as a path below the folder of branches.
pub fn is_branch_name(name: &str) -> bool {
    name.split('/').all(|part| !part.is_empty() && !part.starts_with('.')) && !name.contains(char::is_control)
}

fn branch_in(head: &str) -> Option<&str> {
    head.strip_prefix("ref: ")?.strip_prefix(BRANCHES).filter(|name| is_branch_name(name))
}

fn commit_id(text: &str) -> Option<String> {
    (matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| text.into())
}

fn line_of(file: &Path) -> Option<String> {
    let text = String::from_utf8(read_limited(file, MAX_REF_BYTES).ok()?).ok()?;
    Some(text.trim_end_matches(['\r', '\n']).into())
}
