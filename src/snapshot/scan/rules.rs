//! The `.gitignore` files that hold in a folder. Git's config and its exclude files play no part.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::workspace::read_user_text;

pub const IGNORE_FILE: &str = ".gitignore";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_COMPILED_PATTERNS: usize = 2000;

/// A cache of compiled ignore patterns. Compiling patterns takes longer than a whole scan of a small tree, so they are
/// kept, by fingerprint.
#[derive(Default)]
pub struct Compiled(Mutex<HashMap<u64, Arc<Gitignore>>>);

/// One file's patterns, over those of the folders above.
pub struct Rules {
    outer: Option<Arc<Rules>>,
    folder: PathBuf,
    text: String,
    /// Changes when any rule that holds here does.
    pub fingerprint: u64,
    matcher: OnceLock<Arc<Gitignore>>,
}

impl Rules {
    fn new(outer: Option<Arc<Self>>, folder: &Path, text: String) -> Arc<Self> {
        let mut hasher = DefaultHasher::new();
        (outer.as_ref().map(|outer| outer.fingerprint), folder, &text).hash(&mut hasher);
        Arc::new(Self { outer, folder: folder.into(), text, fingerprint: hasher.finish(), matcher: OnceLock::new() })
    }

    /// The user's own patterns, and the files from the top of the repository down to the workspace.
    pub fn for_workspace(root: &Path, repository: &Path, excluded: &[String]) -> Arc<Self> {
        let mut folders: Vec<_> = root.ancestors().take_while(|folder| folder.starts_with(repository)).collect();
        folders.reverse();
        folders.into_iter().fold(Self::new(None, root, excluded.join("\n")), |outer, folder| {
            Self::new(Some(outer), folder, Some(read(folder)).filter(|text| !hides_all(text)).unwrap_or_default())
        })
    }

    /// These rules, with those of the `.gitignore` in `folder` over them.
    pub fn with_file_in(self: &Arc<Self>, folder: &Path) -> Arc<Self> {
        Self::new(Some(self.clone()), folder, read(folder))
    }

    /// Whether the rules ignore a path. The innermost file with a matching pattern decides.
    pub fn ignores(&self, path: &Path, is_folder: bool, compiled: &Compiled) -> bool {
        let chain = std::iter::successors(Some(self), |rules| rules.outer.as_deref());
        let mut verdicts =
            chain.filter(|rules| !rules.text.is_empty()).map(|rules| rules.matcher(compiled).matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn matcher(&self, compiled: &Compiled) -> &Gitignore {
        self.matcher.get_or_init(|| {
            if let Some(known) = compiled.0.lock().get(&self.fingerprint) {
                return known.clone();
            }
            let matcher = Arc::new(compile(&self.folder, self.text.lines()));
            let mut all = compiled.0.lock();
            if all.len() >= MAX_COMPILED_PATTERNS {
                all.clear();
            }
            all.insert(self.fingerprint, matcher.clone());
            matcher
        })
    }
}

/// A pattern that makes no sense ignores nothing.
fn compile<'a>(folder: &Path, patterns: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        let _ = builder.add_line(None, pattern);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn read(folder: &Path) -> String {
    let text = read_user_text(&folder.join(IGNORE_FILE), MAX_FILE_BYTES).ok().flatten().unwrap_or_default();
    with_plain_braces(&text)
}

/// The `ignore` crate reads `{a,b}` as a choice. To git, braces are characters like any other.
fn with_plain_braces(patterns: &str) -> String {
    let mut plain = String::with_capacity(patterns.len());
    let mut is_escaped = false;
    for c in patterns.chars() {
        if matches!(c, '{' | '}') && !is_escaped {
            plain.push('\\');
        }
        is_escaped = c == '\\' && !is_escaped;
        plain.push(c);
    }
    plain
}

/// Such a file keeps git quiet, as in a repository of dotfiles. It does not say that nothing here matters.
fn hides_all(text: &str) -> bool {
    let mut patterns = text.lines().map(str::trim);
    patterns.clone().any(|pattern| ["*", "/*", "**", "/**"].contains(&pattern))
        && patterns.all(|pattern| !pattern.starts_with('!') || pattern.ends_with(IGNORE_FILE))
}
