//! A change to one file, ready to be drawn.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::i18n::{Message, message};

/// The changes to one file. `Display` writes them in the unified format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// Relative to the workspace.
    pub path: String,
    pub hunks: Vec<Hunk>,
    /// What the lines can't show, such as "new file", "binary" or "mode 644 → 755".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<Message>,
    /// The lines added and removed in all, if `hunks` holds only the start of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<(usize, usize)>,
}

/// A run of changed lines with their context. The lines have no line ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    /// Line numbers, from 1.
    pub old_start: usize,
    pub new_start: usize,
    pub lines: Vec<(LineKind, String)>,
}

/// Whether a line of a diff is unchanged, removed or added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Context,
    Removed,
    Added,
}

impl LineKind {
    /// The character that starts such a line in a unified diff.
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

impl Hunk {
    fn count(&self, kind: LineKind) -> usize {
        self.lines.iter().filter(|line| line.0 == kind).count()
    }
}

impl FileDiff {
    /// Marks this as the diff of a file that a call makes.
    pub fn of_new_file(self) -> Self {
        Self { remark: Some(message!("new file")), ..self }
    }

    /// A ledger holds this fact only as the remark, so a stored diff is asked the same way.
    pub fn is_of_new_file(&self) -> bool {
        self.remark == Some(message!("new file"))
    }

    /// How many lines are of this kind. Added and removed lines count also if they were cut from `hunks`.
    pub fn count(&self, kind: LineKind) -> usize {
        match (self.totals, kind) {
            (Some((added, _)), LineKind::Added) => added,
            (Some((_, removed)), LineKind::Removed) => removed,
            _ => self.hunks.iter().map(|hunk| hunk.count(kind)).sum(),
        }
    }
}

/// The unified format.
impl fmt::Display for FileDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(remark) = &self.remark {
            write!(f, "# {}: ", self.path)?;
            remark.fmt(f)?;
            writeln!(f)?;
        }
        writeln!(f, "--- a/{0}\n+++ b/{0}", self.path)?;
        for hunk in &self.hunks {
            let range = |start: usize, changed| match hunk.count(LineKind::Context) + hunk.count(changed) {
                0 => format!("{},0", start.saturating_sub(1)),
                lines => format!("{start},{lines}"),
            };
            let (old, new) = (range(hunk.old_start, LineKind::Removed), range(hunk.new_start, LineKind::Added));
            writeln!(f, "@@ -{old} +{new} @@")?;
            for (kind, text) in &hunk.lines {
                writeln!(f, "{}{text}", kind.sign())?;
            }
        }
        Ok(())
    }
}

/// A file that a turn changed, with its line counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}
