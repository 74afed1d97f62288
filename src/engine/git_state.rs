//! Noticing that git's own data has changed, which a rollback of the files would not take back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use git2::Repository;

use crate::workspace::read_limited;

const MAX_GIT_FILE_BYTES: u64 = 256 << 20;

/// A number that changes with the branch, the refs and what is staged in the repository of `root`. It blocks.
pub fn fingerprint(root: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    let repository = Repository::discover(root).ok();
    let folder = match &repository {
        Some(repository) => Some(repository.path().to_path_buf()),
        None => root.ancestors().map(|folder| folder.join(".git")).find(|folder| folder.exists()),
    };
    let mut files = vec!["HEAD", "logs/HEAD", "logs/refs/stash"];
    // The bytes of the index also change when `git status` refreshes it, so they count only if it can't be read.
    if repository.is_none_or(|repository| hash_refs_and_index(&repository, &mut hasher).is_err()) {
        files.extend(["index", "packed-refs"]);
    }
    if let Some(folder) = folder {
        for file in files {
            read_limited(&folder.join(file), MAX_GIT_FILE_BYTES).ok().hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn hash_refs_and_index(repository: &Repository, hasher: &mut DefaultHasher) -> Result<(), git2::Error> {
    let mut refs = Vec::new();
    for reference in repository.references()? {
        let reference = reference?;
        // A fetch, such as an editor's in the background, changes nothing of the user's.
        if !reference.is_remote() {
            refs.push((reference.name_bytes().to_vec(), reference.target()));
        }
    }
    refs.sort();
    refs.hash(hasher);
    for entry in repository.index()?.iter() {
        (entry.path, entry.id, entry.mode).hash(hasher);
    }
    Ok(())
}
