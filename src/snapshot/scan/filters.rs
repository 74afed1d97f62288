//! Which files git may have converted to other bytes of the same size, so that its blob is not the file.
//! Every doubt counts as a yes: such a file is merely read and hashed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use git2::Repository;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::workspace::read_user_text;

const MAX_FILE_BYTES: u64 = 1 << 20;
const CONVERSIONS: [&str; 2] = ["filter=", "working-tree-encoding="];

/// The patterns of the files that git's attributes may convert.
pub struct Filters(Vec<Gitignore>);

impl Filters {
    /// Reads the attribute files that apply to the `tracked` paths. `None` if any file at all may be converted.
    pub fn find<'a>(top: &Path, git_folder: &Path, tracked: impl Iterator<Item = &'a Path>) -> Option<Self> {
        let repository = Repository::open(git_folder).ok()?;
        let config = repository.config().ok()?;
        // A filter may have run under an attribute that has since gone. LFS gives itself away by the size.
        let mut drivers = config.entries(Some(r"^filter\.")).ok()?;
        while let Some(driver) = drivers.next() {
            if !driver.ok()?.name_bytes().starts_with(b"filter.lfs.") {
                return None;
            }
        }
        let user_wide = config.get_path("core.attributesFile").ok().or_else(|| {
            let settings = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
            Some(settings.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/attributes"))
        });
        let general = [repository.commondir().join("info/attributes"), "/etc/gitattributes".into()];
        let general = general.into_iter().chain(user_wide).map(|file| (top.to_path_buf(), file));

        let mut parents: Vec<_> = tracked.filter_map(Path::parent).collect();
        parents.dedup_by_key(|parent| parent.as_os_str());
        let folders: BTreeSet<_> = parents.into_iter().flat_map(Path::ancestors).collect();
        let local = folders.into_iter().map(|folder| (top.join(folder), top.join(folder).join(".gitattributes")));

        let mut matchers = Vec::new();
        for (folder, file) in general.chain(local) {
            if let Some(text) = read_user_text(&file, MAX_FILE_BYTES).ok()? {
                matchers.push(converted_by(&folder, &text)?);
            }
        }
        matchers.retain(|matcher| !matcher.is_empty());
        Some(Self(matchers))
    }

    /// Whether git may have converted the file at this absolute path.
    pub fn may_apply_to(&self, path: &Path) -> bool {
        self.0.iter().any(|matcher| path.starts_with(matcher.path()) && matcher.matched(path, false).is_ignore())
    }
}

/// `None` for a macro or a quoted pattern, which could match anything.
fn converted_by(folder: &Path, attributes: &str) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(true).ok()?;
    for line in attributes.lines().filter(|line| CONVERSIONS.iter().any(|name| line.contains(name))) {
        let pattern =
            line.split_whitespace().next().filter(|word| !word.starts_with('"') && !word.starts_with("[attr]"));
        builder.add_line(None, pattern?).ok()?;
    }
    builder.build().ok()
}
