//! From the arguments of `undo` to what it takes back.

use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};

use super::{CommandError, Context, former_path_hint, last_turns, no_turns, number_of_turns, session_id};
use crate::i18n::{count, tr};
use crate::snapshot::{Extent, Parts, RelPath, Selection, Turn};
use crate::text::one_line;
use crate::workspace::{Workspace, resolve_links};

const MAX_NAMED_PATHS: usize = 3;

// The arguments of `undo` that say what to take back.
#[derive(Debug, Default, clap::Args)]
pub struct UndoArgs {
    /// How many turns; 1 by default
    #[arg(value_name = "N", value_parser = number_of_turns)]
    turns: Option<NonZeroUsize>,
    /// Take back the files of the Nth last turn, and keep the later turns
    #[arg(long, value_name = "N", value_parser = number_of_turns, conflicts_with = "turns")]
    only: Option<NonZeroUsize>,
    /// Take back only this file or folder; can be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also take back what was done to git's index, branch and commits
    #[arg(long, conflicts_with = "paths")]
    git: bool,
    /// Restore the files, and keep the conversation
    #[arg(long)]
    files_only: bool,
    /// Rewind the conversation, and keep the files
    #[arg(long, conflicts_with_all = ["files_only", "only", "paths", "git"])]
    conversation_only: bool,
}

/// A selection, with its turns as they were read.
#[derive(Clone)]
pub struct Chosen {
    /// The newest first.
    pub turns: Vec<Turn>,
    /// `None` while the user has not said.
    pub parts: Option<Parts>,
    pub extent: Extent,
    pub with_git: bool,
}

impl UndoArgs {
    /// A plain `undo N`.
    pub fn last(turns: usize) -> Self {
        Self { turns: NonZeroUsize::new(turns), ..Self::default() }
    }

    /// Reads the turns that the arguments name. It fails if there are too few, or a path is outside the project.
    pub async fn choose(&self, cx: &Context<'_>) -> Result<Chosen, CommandError> {
        let wanted = self.only.or(self.turns).map_or(1, NonZeroUsize::get);
        // A plain undo names `--git`. Whoever follows that advice means the same turns, and not the ones before.
        if self.git && self.only.is_none() {
            let session = session_id(cx);
            let turns =
                cx.project.snapshots.run(move |snapshots| snapshots.turns_left_in_git(session.as_ref())).await?;
            if !turns.is_empty() {
                return Ok(Chosen { turns, parts: Some(Parts::Files), extent: Extent::Git, with_git: true });
            }
        }
        let turns = last_turns(cx, wanted).await?;
        if turns.is_empty() {
            return Err(CommandError::new(no_turns(cx, "undo")));
        }
        if turns.len() < wanted {
            let known = count(turns.len(), "turn");
            return Err(CommandError::new(tr!(
                "Only %{known} can be undone, so nothing was changed. `snapshots` lists them.%{hint}",
                known,
                hint = former_path_hint(cx)
            )));
        }
        let mut chosen = Chosen { turns, parts: None, extent: Extent::Whole, with_git: self.git };
        if self.files_only {
            chosen.parts = Some(Parts::Files);
        } else if self.conversation_only {
            chosen.parts = Some(Parts::Conversation);
        }
        if self.only.is_some() {
            chosen = chosen.oldest_alone();
        }
        if !self.paths.is_empty() {
            let workspace = &cx.project.workspace;
            let paths = self.paths.iter().map(|path| inside(workspace, &chosen.turns, path));
            let paths = paths.collect::<Result<_, _>>()?;
            chosen = chosen.at_paths(paths);
        }
        Ok(chosen)
    }
}

impl Chosen {
    /// The same choice in the form that the snapshot store takes. Unless the user chose a part, it covers both.
    pub fn selection(&self) -> Selection {
        Selection {
            turns: self.turns.iter().map(|turn| turn.key.clone()).collect(),
            parts: self.parts.unwrap_or(Parts::Both),
            extent: self.extent.clone(),
            with_git: self.with_git,
        }
    }

    /// Narrows the choice to the files of its oldest turn, so that the later turns stay.
    pub fn oldest_alone(mut self) -> Self {
        let turns = Vec::from_iter(self.turns.pop());
        Self { turns, parts: Some(Parts::Files), extent: Extent::OneTurn, ..self }
    }

    /// Narrows the choice to the files at or below `paths`, without the conversation or git.
    pub fn at_paths(self, paths: Vec<RelPath>) -> Self {
        Self { parts: Some(Parts::Files), extent: Extent::Paths(paths), with_git: false, ..self }
    }

    /// The choice in words that can follow "undo".
    pub fn name(&self) -> String {
        let prompt = self.turns.last().map(|oldest| one_line(&oldest.prompt, 60)).unwrap_or_default();
        let turns = match (self.turns.len(), prompt.is_empty()) {
            (number, true) => count(number, "turn").translated().into(),
            (1, false) => tr!("the turn \"%{prompt}\"", prompt),
            (number, false) => tr!("%{number} turns, starting with \"%{prompt}\"", number, prompt),
        };
        match (&self.extent, self.parts) {
            (Extent::Whole, Some(Parts::Files)) => tr!("%{turns} (files only)", turns),
            (Extent::Whole, Some(Parts::Conversation)) => tr!("%{turns} (conversation only)", turns),
            (Extent::Whole, _) => turns,
            (Extent::OneTurn, _) => tr!("%{turns} (its files only; later turns stay)", turns),
            (Extent::Git, _) => tr!("git's part of %{turns}", turns),
            (Extent::Paths(paths), _) if paths.len() > MAX_NAMED_PATHS => {
                tr!("the changes to %{number} paths in %{turns}", number = paths.len(), turns)
            }
            (Extent::Paths(paths), _) => {
                let names: Vec<_> = paths.iter().map(|path| one_line(&path.to_string(), 100)).collect();
                tr!("the changes to %{names} in %{turns}", names = names.join(", "), turns)
            }
        }
    }
}

/// The path need not exist, and a symlink that it ends in is meant itself.
fn inside(workspace: &Workspace, turns: &[Turn], typed: &Path) -> Result<RelPath, CommandError> {
    let root = workspace.root();
    let mut path = PathBuf::new();
    for part in root.join(typed).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    if !path.starts_with(root)
        && let Some((folder, name)) = path.parent().zip(path.file_name())
        && let Ok(folder) = resolve_links(folder)
    {
        path = folder.join(name);
    }
    // The turns may have had a folder that is not added now.
    let mut changes = turns.iter().flat_map(Turn::changes);
    let is_known = workspace.is_in_project(&path) || changes.any(|change| change.path.as_path().starts_with(&path));
    if is_known && let Some(path) = RelPath::of(&path, root) {
        return Ok(path);
    }
    let typed = one_line(&typed.to_string_lossy(), 200);
    Err(CommandError::new(tr!(
        "%{typed} is outside the workspace, where undo changes nothing. Give a path inside.",
        typed
    )))
}
