//! Long-term memory: facts kept between conversations. Every method here may block on the disk.

mod backing;
mod extract;
mod fact;
mod file;
mod index;
mod recall;
mod screen;
mod undo;
mod verify;
mod wording;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use backing::is_backed;
pub use extract::extract;
use fact::{FACT_TYPE, Files};
pub use fact::{Fact, Scope, Source, Status};
use file::{MemoryFile, Stamp};
use index::Index;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use screen::instability;
pub use verify::{Checked, Finding, MayRead, check_all};
use wording::Wording;

use crate::config::Config;
use crate::i18n::{Message, message};
use crate::ledger::{FactChange, LedgerError};
use crate::platform::RealPath;
use crate::protocol::FactId;
use crate::text::{MASK, Secrets, one_line};
use crate::workspace::{Workspace, content_hash, read_limited};

const MAX_FACT_CHARS: usize = 2000;
const MAX_FILES: usize = 10;
const MAX_EVIDENCE_BYTES: u64 = 8 << 20;

/// Why a fact can't be read, saved or changed.
#[derive(Debug, thiserror::Error)]
pub enum FactError {
    Io { path: PathBuf, source: std::io::Error },
    Locked(PathBuf),
    NotFound(String),
    Empty,
    TooLarge,
    Secret,
    LikelySecret,
    NotApproved(FactId),
    Ledger(#[from] LedgerError),
    Evidence { path: String, source: std::io::Error },
    Crashed(#[from] tokio::task::JoinError),
}

impl fmt::Display for FactError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Io { path, source } => message!(
                "Can't use the memory file %{path}: %{source}. Check its size and permissions, and the disk's free \
                 space.",
                path = path.display(),
                source
            ),
            Self::Locked(path) => message!(
                "Another program has held %{path} for 30 seconds. Close the other PaiCLI, and try again.",
                path = path.display()
            ),
            Self::NotFound(id) => {
                message!("No fact here has the id \"%{id}\". `paicli memory list` shows the ids.", id)
            }
            Self::Empty => message!("The fact is empty. Say what to remember."),
            Self::TooLarge => message!(
                "A fact has at most %{limit} characters and %{files} files. Shorten it, or put it in PAI.md.",
                limit = MAX_FACT_CHARS,
                files = MAX_FILES
            ),
            Self::Secret => message!(
                "This holds a secret from the settings or the environment, so it is not saved. Save where it is kept \
                 instead."
            ),
            Self::LikelySecret => message!(
                "This looks like a secret, so it is not saved. Save where the secret is kept instead. \
         If it is none, the user can save it with `/save --force` or `paicli memory add --force`."
            ),
            Self::NotApproved(id) => {
                message!("%{id} is the user's own fact now, so replacing it needs their approval. Call again.", id)
            }
            Self::Ledger(inner) => Message::of(inner),
            Self::Evidence { path, source } => {
                message!("The fact can't rest on %{path}: %{source}. Name a file in the workspace.", path, source)
            }
            Self::Crashed(error) => {
                message!("PaiCLI hit a bug of its own in the memory file's code: %{error}", error)
            }
        };
        message.fmt(f)
    }
}

/// A fact to be saved.
#[derive(Clone, Debug)]
pub struct Draft {
    pub content: String,
    /// By default the project, or the scope of the fact that it replaces.
    pub scope: Option<Scope>,
    pub source: Source,
    /// Resolved.
    pub files: Vec<PathBuf>,
    pub replace_id: Option<String>,
    /// The user has agreed that it replaces a fact of theirs.
    pub may_replace_users: bool,
    /// The user says that it is no secret, whatever it looks like.
    pub is_forced: bool,
    /// Drawn from old messages, so it may be older than what is stored.
    pub extracted: bool,
}

impl Draft {
    /// A draft with the default scope, that rests on no files and replaces no fact.
    pub fn new(content: &str, source: Source) -> Self {
        Self {
            content: content.trim().into(),
            scope: None,
            source,
            files: Vec::new(),
            replace_id: None,
            may_replace_users: false,
            is_forced: false,
            extracted: false,
        }
    }
}

/// The result of saving a fact. It displays as the report of what was saved.
pub struct Saved {
    pub fact: Fact,
    pub was_known: bool,
    /// What an undo would reverse.
    pub changes: Vec<FactChange>,
    replaced: Option<Fact>,
    /// The latest other fact that differs only in a number or a negation.
    older: Option<Fact>,
}

impl std::fmt::Display for Saved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { fact, was_known, replaced, older, .. } = self;
        let (id, content) = (&fact.id, &fact.content);
        let scope = Message::looked_up(fact.scope_name());
        let saved = if *was_known {
            message!("Already remembered (%{id}, %{scope}): %{content}", id, scope, content)
        } else {
            message!("Remembered (%{id}, %{scope}): %{content}", id, scope, content)
        };
        saved.fmt(f)?;
        if let Some(old) = replaced {
            let id = &old.id;
            let content = one_line(&old.content, 200);
            message!(
                "\nIt replaces %{id}: %{content}\nThat is archived; `memory restore %{id}` brings it back.",
                id,
                content
            )
            .fmt(f)?;
        }
        if let Some(old) = older {
            message!(
                "\nIt differs from %{id} of %{date}, which stays: %{content}",
                id = old.id,
                date = old.date(),
                content = one_line(&old.content, 200)
            )
            .fmt(f)?;
        }
        Ok(())
    }
}

/// The store of long-term facts, as one workspace sees it. Its methods block on the disk.
pub struct Facts {
    config: Arc<Config>,
    workspace: Workspace,
    secrets: Secrets,
    file: MemoryFile,
    loaded: Mutex<Option<Loaded>>,
}

/// The facts that can be recalled here, as the file last had them.
struct Loaded {
    stamp: Option<Stamp>,
    facts: Vec<Fact>,
    index: Index,
}

impl Facts {
    /// Opens no file yet. All of a process's `Facts` values must share one `writer` lock.
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets, writer: Arc<Mutex<()>>) -> Self {
        Self { file: MemoryFile::new(&config.home, writer), config, workspace, secrets, loaded: Mutex::default() }
    }

    /// Whether the memory file exists.
    pub fn has_file(&self) -> bool {
        self.file.stamp().is_some()
    }

    /// What the user should be told about the file. Each is given once.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.file.warnings.lock())
    }

    /// Builds the whole index ahead of the first message.
    pub fn warm_up(&self) -> Result<(), FactError> {
        self.with_loaded(|_, index| index.index_han())
    }

    /// What is visible here and not archived, or with `all`, every fact.
    pub fn list(&self, all: bool) -> Result<Vec<Fact>, FactError> {
        let mut facts = self.file.read()?;
        let mut is_visible = self.visibility();
        facts.retain(
            |fact| if all { !fact.content.is_empty() } else { fact.status != Status::Archived && is_visible(fact) },
        );
        Ok(facts)
    }

    /// The fact with this id, if it is visible here and not archived.
    pub fn get(&self, id: &str) -> Result<Fact, FactError> {
        let mut facts = self.list(false)?;
        Ok(facts.swap_remove(position(&facts, id, |_| true)?))
    }

    /// Saves a draft, or confirms a fact that says the same. It destroys nothing: a fact that it replaces is archived.
    pub fn save(&self, draft: &Draft) -> Result<Saved, FactError> {
        self.screen(draft)?;
        self.file.update(|facts| {
            let mut is_visible = self.visibility();
            let replaced_at = match &draft.replace_id {
                Some(id) => Some(position(facts, id, |fact| fact.status != Status::Archived && is_visible(fact))?),
                None => None,
            };
            let replaced = replaced_at.map(|at| facts[at].clone());
            if let Some(old) = &replaced
                && old.source == Source::User
                && !draft.may_replace_users
            {
                return Err(FactError::NotApproved(old.id.clone()));
            }
            let project = match (draft.scope.or(replaced.as_ref().map(Fact::scope)), &replaced) {
                (Some(Scope::Global), _) => None,
                (_, Some(Fact { project: Some(project), .. })) => Some(project.as_path()),
                _ => Some(self.config.root()),
            };
            let files = self.hash_files(draft, replaced.as_ref(), project)?;
            let wording = Wording::of(&draft.content);
            let peers = facts.iter().enumerate().filter(|(_, fact)| fact.kind == FACT_TYPE && is_visible(fact));
            let peers: Vec<_> = peers.map(|(at, fact)| (at, fact, Wording::of(&fact.content))).collect();
            let revised = peers.iter().filter(|(at, fact, other)| {
                fact.status == Status::Active && Some(*at) != replaced_at && wording.revises(other)
            });
            let older = revised.map(|(_, fact, _)| *fact).max_by_key(|fact| fact.saved).cloned();
            let known = peers.iter().find(|(_, fact, other)| {
                // The model can't revive what the user once said and then gave up, as if it were theirs again.
                let is_given_up = fact.is_replaced && fact.source == Source::User && draft.source != Source::User;
                fact.project.as_deref() == project && wording.duplicates(other) && (draft.extracted || !is_given_up)
            });
            let known = known.map(|(at, ..)| *at);
            let before = known.map(|at| facts[at].clone());
            match known {
                Some(at) => confirm(&mut facts[at], draft, &files, older.as_ref()),
                None => facts.push(Fact::new(&unused_id(facts), &draft.content, project, draft.source, &files)),
            }
            let fact = facts[known.unwrap_or(facts.len() - 1)].clone();
            let mut changes = Vec::from_iter(change(before.as_ref(), &fact));
            let replaced = replaced.filter(|old| old.id != fact.id);
            if let (Some(at), Some(old)) = (replaced_at, &replaced) {
                facts[at].archive_in_favour_of(&fact.id);
                changes.extend(change(Some(old), &facts[at]));
            }
            archive_faded(facts, is_visible);
            Ok(Saved { fact, was_known: known.is_some(), changes, replaced, older })
        })
    }

    /// Removes a fact from the file, whatever its project or status, and returns it.
    pub fn delete(&self, id: &str) -> Result<Fact, FactError> {
        self.file.update(|facts| Ok(facts.remove(position(facts, id, |_| true)?)))
    }

    /// Archives the facts that have these ids and are visible here, and returns them.
    pub fn archive(&self, ids: &HashSet<FactId>) -> Result<Vec<Fact>, FactError> {
        self.file.update(|facts| {
            let mut is_visible = self.visibility();
            let mut archived = Vec::new();
            for fact in facts {
                if ids.contains(&fact.id) && fact.status != Status::Archived && is_visible(fact) {
                    fact.set_status(Status::Archived);
                    archived.push(fact.clone());
                }
            }
            Ok(archived)
        })
    }

    /// Makes a fact that was archived or marked for update hold again, as the newest.
    pub fn restore(&self, id: &str) -> Result<Fact, FactError> {
        self.file.update(|facts| {
            let at = position(facts, id, |_| true)?;
            if facts[at].status != Status::Active {
                facts[at].set_status(Status::Active);
                facts[at].redate();
            }
            Ok(facts[at].clone())
        })
    }

    /// Archives the facts here that have decayed, and returns them.
    pub fn prune(&self) -> Result<Vec<Fact>, FactError> {
        self.file.update(|facts| Ok(archive_faded(facts, self.visibility())))
    }

    /// Notes a use of these facts now, so that their decay starts again.
    pub fn mark_used(&self, ids: &[FactId]) -> Result<(), FactError> {
        self.file.update(|facts| {
            for fact in facts.iter_mut().filter(|fact| ids.contains(&fact.id)) {
                fact.mark_used();
            }
            Ok(())
        })
    }

    fn screen(&self, Draft { content, files, is_forced, .. }: &Draft) -> Result<(), FactError> {
        if content.chars().count() > MAX_FACT_CHARS || files.len() > MAX_FILES {
            Err(FactError::TooLarge)
        } else if !content.contains(char::is_alphanumeric) {
            Err(FactError::Empty)
        } else if self.secrets.mask(content).contains(MASK) {
            Err(FactError::Secret)
        } else if !is_forced && screen::looks_secret(content) {
            Err(FactError::LikelySecret)
        } else {
            Ok(())
        }
    }

    /// A correction that names no files rests on those of the fact that it replaces.
    fn hash_files(&self, draft: &Draft, replaced: Option<&Fact>, project: Option<&Path>) -> Result<Files, FactError> {
        let mut paths = draft.files.clone();
        if let Some(old) = replaced
            && paths.is_empty()
        {
            paths.extend(old.files.keys().map(|file| old.path_of(file)).filter(|path| path.is_file()));
        }
        let hash = |path: PathBuf| {
            let name = project.and_then(|project| path.strip_prefix(project).ok()).unwrap_or(&path);
            match read_limited(&path, MAX_EVIDENCE_BYTES) {
                Ok(bytes) => Ok((crate::platform::slashed(name).into(), content_hash(&bytes))),
                Err(source) => Err(FactError::Evidence { path: self.workspace.display(&path), source }),
            }
        };
        paths.into_iter().map(hash).collect()
    }

    /// A global fact is visible everywhere, and a project's in its folder and below.
    fn visibility(&self) -> impl FnMut(&Fact) -> bool {
        let root = self.config.root();
        let mut projects = HashMap::<PathBuf, bool>::new();
        let holds_root = move |project: &PathBuf| {
            project.is_absolute() && project.real_path().is_ok_and(|project| root.starts_with(project))
        };
        move |fact| {
            let in_sight = |project: &PathBuf| *projects.entry(project.clone()).or_insert_with_key(holds_root);
            !fact.content.trim().is_empty() && fact.project.as_ref().is_none_or(in_sight)
        }
    }

    /// The file is read again only if it has changed, and indexed again only if its texts have.
    fn with_loaded<T>(&self, work: impl FnOnce(&[Fact], &mut Index) -> T) -> Result<T, FactError> {
        let mut slot = self.loaded.lock();
        let stamp = self.file.stamp();
        let loaded = match slot.take() {
            Some(loaded) if loaded.stamp == stamp => loaded,
            earlier => {
                let mut facts = self.list(false)?;
                facts.retain(|fact| fact.status == Status::Active);
                let contents = || facts.iter().map(|fact| &fact.content);
                let index = earlier.map(|earlier| earlier.index).filter(|index| index.is_of(contents()));
                let index = index.unwrap_or_else(|| Index::new(contents().cloned().collect(), false));
                Loaded { stamp, facts, index }
            }
        };
        let Loaded { facts, index, .. } = slot.insert(loaded);
        Ok(work(facts, index))
    }
}

/// A fact that is saved again holds again, and is newer than any that revised it. A guess or an
/// extraction can't overrule a check or a later value.
fn confirm(fact: &mut Fact, draft: &Draft, files: &Files, revised_by: Option<&Fact>) {
    if draft.extracted && fact.is_replaced {
        return;
    }
    let is_firm = !draft.extracted && draft.source != Source::Inferred;
    if draft.source == Source::User && fact.source != Source::User {
        fact.set_source(Source::User);
    }
    if is_firm && !files.is_empty() {
        fact.set_files(files);
    }
    if fact.status == Status::Archived || (fact.status == Status::NeedsUpdate && is_firm) {
        fact.set_status(Status::Active);
    }
    if is_firm && revised_by.is_some_and(|other| other.saved >= fact.saved) {
        fact.redate();
    }
    if fact.source != Source::User {
        fact.mark_used();
    }
}

fn position(facts: &[Fact], id: &str, mut may: impl FnMut(&Fact) -> bool) -> Result<usize, FactError> {
    let at = facts.iter().position(|fact| !fact.id.is_empty() && fact.id.as_str() == id.trim() && may(fact));
    at.ok_or_else(|| FactError::NotFound(one_line(id, 80)))
}

/// `None` if the fact was only used again.
fn change(before: Option<&Fact>, after: &Fact) -> Option<FactChange> {
    let is_same = |old: &Fact| (old.status, old.source, &old.files) == (after.status, after.source, &after.files);
    let row = |fact: &Fact| fact.json.get().to_string();
    (!before.is_some_and(is_same)).then(|| FactChange { before: before.map(row), after: row(after) })
}

fn archive_faded(facts: &mut [Fact], mut is_visible: impl FnMut(&Fact) -> bool) -> Vec<Fact> {
    let now = Timestamp::now();
    let archive = |fact: &mut Fact| {
        fact.set_status(Status::Archived);
        fact.clone()
    };
    facts.iter_mut().filter(|fact| fact.has_faded(now) && is_visible(fact)).map(archive).collect()
}

fn unused_id(facts: &[Fact]) -> FactId {
    loop {
        let id = FactId::from(format!("fact-{:08x}", fastrand::u32(..)));
        if facts.iter().all(|fact| fact.id != id) {
            return id;
        }
    }
}
