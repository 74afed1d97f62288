//! A rule on commands, paths, hosts or tools that is finer than the lists of `safety`.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::platform::{SYSTEM, reached_from, with_slashes};
use crate::protocol::ToolKind;
use crate::workspace::resolve_links;

/// What a rule says about the calls that it matches. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    Allow,
    Ask,
    Deny,
}

impl Stance {
    /// The English word for the stance, as settings files spell it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// One rule, with what a message needs to name it.
#[derive(Clone, Debug)]
pub struct Permission {
    pub stance: Stance,
    pub subject: Subject,
    /// The rule as its author wrote it.
    pub written: String,
    /// The file or flag that gives it.
    pub source: String,
}

/// The calls that a rule matches.
#[derive(Clone, Debug)]
pub enum Subject {
    Command(Wildcard),
    Read(PathPattern),
    Write(PathPattern),
    /// Fetches from a host.
    Host(Wildcard),
    /// An MCP tool or the web search.
    External(Wildcard),
    /// A skill or an agent file, by its name.
    Named(ToolKind, Wildcard),
}

/// Text in which `*` stands for any text. A last ` *` may also stand for nothing, so `ls *` matches `ls`.
#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard(pub String);

impl Wildcard {
    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &str) -> bool {
        fits(&self.0, text) || self.0.strip_suffix(" *").is_some_and(|bare| fits(bare, text))
    }

    /// The leading words, if the pattern is only those and a last ` *`.
    pub fn leading_words(&self) -> Option<&str> {
        self.0.strip_suffix(" *").filter(|words| !words.contains(['*', '|', ';', '&', '>', '<']))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let Some(mut rest) = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else { return false };
    for piece in middle.split('*') {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}

/// A glob below a folder. What is inside a match matches too.
#[derive(Clone, Debug)]
pub struct PathPattern {
    /// The leading parts that have no wildcard, with their symlinks followed.
    pub base: PathBuf,
    /// `None` stands for all of `base`.
    pub glob: Option<GlobMatcher>,
}

impl PathPattern {
    /// Compiles `pattern` relative to `folder`. It reads the disk, to follow the symlinks in the leading parts.
    pub fn new(folder: &Path, pattern: &str) -> Result<Self, globset::Error> {
        let mut base = folder.to_path_buf();
        let pattern = with_slashes(pattern);
        let mut parts = pattern.split('/').filter(|part| !["", "."].contains(part)).peekable();
        while let Some(part) = parts.next_if(|part| !part.contains(['*', '?', '[', '{', '\\'])) {
            base.push(part);
            if SYSTEM.is_windows && part.ends_with(':') {
                base.push("/");
            }
        }
        // On Windows this reads `/c/work` as the drive C.
        let base = if base.has_root() { reached_from(folder, &base) } else { base };
        let rest = parts.collect::<Vec<_>>().join("/");
        let base = resolve_links(&base).unwrap_or(base);
        if ["", "*", "**", "**/*"].contains(&rest.as_str()) {
            return Ok(Self { base, glob: None });
        }
        let glob =
            GlobBuilder::new(&rest).literal_separator(true).case_insensitive(SYSTEM.ignores_letter_case).build()?;
        Ok(Self { base, glob: Some(glob.compile_matcher()) })
    }

    /// Whether the pattern matches `path` or a folder that holds it. `path` must be resolved.
    pub fn matches(&self, path: &Path) -> bool {
        let Ok(inner) = path.strip_prefix(&self.base) else { return false };
        self.glob.as_ref().is_none_or(|glob| inner.ancestors().any(|part| glob.is_match(part)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_text_and_a_space_before_it_ends_a_word() {
        let cases = [
            ("ls *", "ls", true),
            ("ls *", "ls -la", true),
            ("ls *", "lsof", false),
            ("ls*", "lsof", true),
            ("git * main", "git push origin main", true),
            ("git * main", "git main", false),
            ("* --help *", "npm --help", true),
            ("a*b*b", "ab", false),
            ("make", "make install", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(Wildcard(pattern.into()).matches(text), expected, "{pattern} on {text}");
        }
    }
}
