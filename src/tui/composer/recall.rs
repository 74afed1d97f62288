//! Earlier input, by Up and Down and by Ctrl-R.

use super::Editor;

/// The input history, and the user's place in it.
#[derive(Default)]
pub struct Recall {
    /// Oldest first.
    entries: Vec<String>,
    /// The entry on show, and the draft that it stands in for.
    visit: Option<(usize, Editor)>,
}

/// A Ctrl-R search that is under way.
pub struct Search {
    pub query: Editor,
    /// How many newer matches to pass over.
    pub skipped: usize,
}

impl Recall {
    /// Adds the entries from earlier runs, before those of this one.
    pub fn load(&mut self, earlier: Vec<String>) {
        if let Some((at, _)) = &mut self.visit {
            *at += earlier.len();
        }
        self.entries.splice(..0, earlier);
    }

    /// Makes `text` the newest entry, and drops any older copy of it.
    pub fn add(&mut self, text: &str) {
        self.visit = None;
        self.entries.retain(|entry| entry != text);
        self.entries.push(text.into());
    }

    /// Puts the previous entry in `editor`, if there is one. The draft is kept for `newer`.
    pub fn older(&mut self, editor: &mut Editor) {
        let Some(at) = self.visit.as_ref().map_or(self.entries.len(), |(at, _)| *at).checked_sub(1) else { return };
        let shown = std::mem::replace(editor, editor_of(&self.entries[at]));
        self.visit = Some((at, self.visit.take().map_or(shown, |(_, draft)| draft)));
    }

    /// Puts the next entry in `editor`, or the draft again after the newest.
    pub fn newer(&mut self, editor: &mut Editor) {
        let Some((at, draft)) = self.visit.take() else { return };
        match self.entries.get(at + 1) {
            Some(entry) => (*editor, self.visit) = (editor_of(entry), Some((at + 1, draft))),
            None => *editor = draft,
        }
    }

    /// The entries that hold `query` in any letter case, the newest first.
    pub fn matches(&self, query: &str) -> impl Iterator<Item = &String> {
        let query = query.to_lowercase();
        self.entries.iter().rev().filter(move |entry| entry.to_lowercase().contains(&query))
    }
}

fn editor_of(entry: &str) -> Editor {
    let mut editor = Editor::default();
    editor.paste(entry);
    editor
}
