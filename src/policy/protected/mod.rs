//! The paths that change only with the user's explicit approval.

mod files;

use std::fmt;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

pub use files::{ProtectedFiles, Restoration};
use globset::{GlobBuilder, GlobMatcher};

use crate::config::{Config, ConfigError};
use crate::i18n::{Message, message};
use crate::platform::{SYSTEM, slashed, with_slashes};
use crate::protocol::PinnedRule;
use crate::text::one_line;
use crate::workspace::{Workspace, resolve_links};

/// The patterns of the protected paths, each with the flag, setting or pinned rule that it comes from.
pub struct Protected {
    /// The innermost folder that holds the repository and all added folders. Other paths here are relative to it.
    root: PathBuf,
    /// The start folder, and then the added ones.
    folders: Vec<PathBuf>,
    /// PaiCLI's own data, which the workspace may hold.
    data: PathBuf,
    patterns: Vec<Pattern>,
}

struct Pattern {
    /// The leading parts that have no wildcard, relative to the root.
    base: PathBuf,
    /// `None` stands for `base` itself.
    glob: Option<GlobMatcher>,
    /// How many parts a match has, if that is fixed.
    depth: Option<usize>,
    source: Protector,
}

/// What makes a path protected.
#[derive(Clone, Debug, PartialEq)]
pub enum Protector {
    /// A flag or a setting, by its name.
    Setting {
        name: &'static str,
        pattern: String,
    },
    PinnedRule {
        quote: String,
    },
}

impl fmt::Display for Protector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { name, pattern } => write!(f, "{name} {pattern}"),
            Self::PinnedRule { quote } => message!("the user's rule \"%{quote}\"", quote = one_line(quote, 200)).fmt(f),
        }
    }
}

fn given(config: &Config) -> impl Iterator<Item = (&String, &'static str)> {
    let flags = config.flags.protect.iter().map(|pattern| (pattern, "--protect"));
    flags.chain(config.settings.safety.protect.iter().map(|pattern| (pattern, "safety.protect")))
}

/// Fails if a pattern of the flags or the settings can't be used. A pattern that protects nothing must not pass for one
/// that does.
pub fn check_patterns(config: &Config, workspace: &Workspace) -> Result<(), ConfigError> {
    given(config).try_for_each(|(pattern, source)| {
        if elsewhere_in_project(pattern, workspace).is_some() {
            return Ok(());
        }
        let cause = match relative(pattern, config) {
            Some(relative) => matcher(&relative).err().map(|error| Message::of(error.kind())),
            None => Some(message!("it is empty, or outside the workspace")),
        };
        let advice = message!("Give a glob in the workspace, such as migrations/** or *.lock.");
        cause.map_or(Ok(()), |cause| {
            Err(ConfigError::Invalid(message!(
                "%{source} \"%{pattern}\" can't be used: %{cause}. %{advice}",
                source,
                pattern,
                cause,
                advice
            )))
        })
    })
}

/// A pattern such as `../send/gen/**` as a folder of the project outside the workspace, and a glob in that.
fn elsewhere_in_project(written: &str, workspace: &Workspace) -> Option<(PathBuf, String)> {
    let written = written.trim();
    let path =
        if is_full_path(written) || written.starts_with('.') { workspace.resolve(written).ok()? } else { return None };
    if workspace.contains(&path) || !workspace.is_in_project(&path) {
        return None;
    }
    let folder = workspace.folder_of(&path).unwrap_or_else(|| workspace.top().into());
    let glob = with_slashes(path.strip_prefix(&folder).ok()?.to_str()?).into();
    Some((folder, glob))
}

fn is_full_path(written: &str) -> bool {
    written.starts_with(['/', '~']) || Path::new(written).is_absolute()
}

/// Whether this is an absolute path in the workspace. As in `.gitignore`, `/src` alone is not.
fn is_in_root(written: &str, config: &Config) -> bool {
    let written = written.trim();
    is_full_path(written) && config.user_folder(written).is_some_and(|path| path.starts_with(config.root()))
}

fn folders_of(workspace: &Workspace) -> Vec<PathBuf> {
    [vec![workspace.root().into()], workspace.added_folders()].concat()
}

/// As in `.gitignore`, a name with no slash before its end matches at any depth.
fn relative(written: &str, config: &Config) -> Option<String> {
    let written = with_slashes(written);
    let written = Some(written.trim()).filter(|written| !written.is_empty())?;
    let root = config.root();
    let absolute = is_full_path(written).then(|| config.user_folder(written)).flatten();
    let inner = absolute.as_ref().and_then(|path| path.strip_prefix(root).ok()?.to_str()).map(with_slashes);
    let parts: Vec<_> =
        inner.as_deref().unwrap_or(written).split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_elsewhere =
        inner.is_none() && absolute.as_ref().is_some_and(|path| path.exists() && !root.join(parts.join("/")).exists());
    if is_elsewhere || parts.contains(&"..") {
        return None;
    }
    let is_anchored = written.trim_end_matches('/').contains('/') || parts.is_empty();
    Some(format!("{}{}", if is_anchored { "" } else { "**/" }, parts.join("/")))
}

fn matcher(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    let glob =
        GlobBuilder::new(pattern).literal_separator(true).case_insensitive(SYSTEM.ignores_letter_case).build()?;
    Ok(glob.compile_matcher())
}

impl Protected {
    /// Joins the patterns of the flags, the settings and the `pinned` rules. One that can't be used is left out.
    pub fn new(config: &Config, workspace: &Workspace, pinned: &[PinnedRule]) -> Self {
        let folders = folders_of(workspace);
        let top = workspace.top();
        let root = top.ancestors().find(|root| folders.iter().all(|folder| folder.starts_with(root))).unwrap_or(top);
        let mut protected =
            Self { root: root.into(), folders: folders.clone(), data: config.home.clone(), patterns: Vec::new() };
        let given =
            given(config).map(|(pattern, name)| (pattern, Protector::Setting { name, pattern: pattern.clone() }));
        let pinned = pinned.iter().flat_map(|rule| {
            rule.protect_paths.iter().map(|pattern| (pattern, Protector::PinnedRule { quote: rule.quote.clone() }))
        });
        for (pattern, source) in given.chain(pinned) {
            if let Some((folder, pattern)) = elsewhere_in_project(pattern, workspace) {
                protected.add(&folder, &pattern, &source);
            } else if let Some(glob) = relative(pattern, config) {
                // A pattern that names the whole workspace, or an absolute path, says nothing of other folders.
                let count = if glob.is_empty() || is_in_root(pattern, config) { 1 } else { folders.len() };
                for folder in folders.iter().take(count) {
                    protected.add(folder, &glob, &source);
                }
            }
        }
        protected
    }

    /// Whether it was made for the folders that the workspace has now.
    pub fn covers(&self, workspace: &Workspace) -> bool {
        self.folders == folders_of(workspace)
    }

    fn add(&mut self, folder: &Path, in_folder: &str, source: &Protector) {
        let prefix = globset::escape(&slashed(folder.strip_prefix(&self.root).unwrap_or(folder)));
        let pattern = format!("{prefix}/{in_folder}");
        let pattern = pattern.trim_matches('/');
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let base: PathBuf = pattern.split('/').take_while(is_literal).collect();
        let depth = (!pattern.contains("**") && !pattern.contains('{')).then(|| pattern.split('/').count());
        self.patterns.extend(matcher(pattern).ok().map(|glob| Pattern {
            base,
            glob: Some(glob),
            depth,
            source: source.clone(),
        }));
        // The text may also be a real name, such as `[id].tsx`, or that of a symlink to the real file.
        let named = folder.join(in_folder.trim_start_matches("**/").trim_end_matches("/**"));
        let real = named.symlink_metadata().and_then(|_| resolve_links(&named)).ok();
        let base = real.as_ref().and_then(|real| real.strip_prefix(&self.root).ok());
        self.patterns.extend(base.map(|base| Pattern {
            base: base.into(),
            glob: None,
            depth: None,
            source: source.clone(),
        }));
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// What protects `path`, or a folder around it.
    pub fn source_of(&self, path: &Path) -> Option<&Protector> {
        let inner = path.strip_prefix(&self.root).ok()?;
        let pattern = inner.ancestors().find_map(|part| self.patterns.iter().find(|pattern| pattern.is_match(part)))?;
        Some(&pattern.source)
    }

    /// Every protected entry that exists, relative to the root, up to `limit`. Symlinks are not followed.
    fn entries(&self, limit: usize) -> Vec<(PathBuf, Metadata)> {
        let mut found = Vec::new();
        let mut waiting = Vec::new();
        for folder in &self.folders {
            let is_inner = self.folders.iter().any(|other| other != folder && folder.starts_with(other));
            if !is_inner && let Ok(relative) = folder.strip_prefix(&self.root) {
                waiting.push((relative.to_path_buf(), self.source_of(folder).is_some()));
            }
        }
        while let Some((folder, is_inside)) = waiting.pop()
            && found.len() < limit
        {
            for entry in self.root.join(&folder).read_dir().into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                let is_match = self.patterns.iter().any(|pattern| pattern.is_match(&path));
                // A commit changes .git, whatever it protects.
                let is_named = || self.patterns.iter().any(|pattern| pattern.base.starts_with(&path));
                if (entry.file_name() == ".git" && !is_named()) || entry.path() == self.data {
                    continue;
                }
                let is_protected = is_inside || is_match;
                if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && (is_protected || self.patterns.iter().any(|pattern| pattern.may_be_in(&path)))
                {
                    waiting.push((path.clone(), is_protected));
                }
                found.extend(is_protected.then(|| entry.metadata().ok()).flatten().map(|metadata| (path, metadata)));
            }
        }
        found
    }
}

impl Pattern {
    fn is_match(&self, path: &Path) -> bool {
        self.glob.as_ref().map_or(path == self.base, |glob| glob.is_match(path))
    }

    fn may_be_in(&self, folder: &Path) -> bool {
        let is_shallow = self.depth.is_none_or(|depth| folder.iter().count() < depth);
        self.base.starts_with(folder) || (folder.starts_with(&self.base) && is_shallow)
    }
}
