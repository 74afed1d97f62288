//! The blocking work of one turn's snapshots.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::call::{OpenCall, Opening};
use super::jobs::{JobEvidence, JobSample, JobSource};
use super::{CallChanges, activity};
use crate::i18n::{Message, count, message};
use crate::protocol::{Client, Level, TaskId};
use crate::snapshot::change::{Change, RelPath, State, UnsavedReason};
use crate::snapshot::error::{At, Result};
use crate::snapshot::git::{GitChange, GitFolder, GitStep, GitWatch, Position};
use crate::snapshot::scan::{Cache, Moment, Scanner};
use crate::snapshot::store::{Call, Gap, Line, Lock, Turn, TurnKey, TurnRecord};
use crate::snapshot::{Shared, diffs, prune};
use crate::text::one_line;

/// Takes one turn's snapshots, and writes their differences to the turn's record. Its methods may block.
pub struct Recorder {
    pub shared: Arc<Shared>,
    pub client: Client,
    key: TurnKey,
    jobs: JobSource,
    /// Or why the turn can't be recorded.
    file: std::result::Result<TurnRecord, Message>,
    tidied: Once,
    progress: Mutex<Progress>,
}

struct Progress {
    turn: Turn,
    /// What file tools have written. It is saved around later commands too, also if it is ignored.
    edited: BTreeSet<RelPath>,
    warned_of: BTreeSet<RelPath>,
    moment: Moment,
    /// The workspace before the latest command.
    last_tree: Option<Arc<Cache>>,
}

/// An open call, and the lock that keeps a prune from its blobs.
pub struct PendingCall {
    call: OpenCall,
    /// The same call in each added folder.
    in_added: Vec<OpenCall>,
    command: Option<CommandStart>,
    _lock: Lock,
}

impl PendingCall {
    /// From now on the call may run, so its files stay until its changes are recorded. Returns those files.
    pub fn begin(&mut self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for call in self.in_added.iter_mut().chain([&mut self.call]) {
            call.has_begun = true;
            files.push(call.path().into());
        }
        files
    }
}

/// What is known before a command, beside its snapshot. A crash loses it.
struct CommandStart {
    text: String,
    jobs: JobSample,
    git: Option<GitWatch>,
    /// The other repositories that added folders are in.
    added_git: Vec<(GitFolder, Position)>,
}

impl Recorder {
    /// Creates the turn's record. If that fails, `failure` says why.
    pub fn start(shared: Arc<Shared>, key: TurnKey, prompt: &str, jobs: JobSource, client: Client) -> Self {
        let file = shared.store.start_turn(&key, prompt).map_err(Message::of);
        if file.is_ok() {
            shared.store.note_workspace(shared.config.root());
        }
        let progress = Mutex::new(Progress {
            turn: Turn::new(key.clone()),
            edited: BTreeSet::new(),
            warned_of: BTreeSet::new(),
            moment: Moment::TurnStart,
            last_tree: None,
        });
        Self { shared, client, key, jobs, file, tidied: Once::new(), progress }
    }

    /// Why the turn can't be recorded, if it can't.
    pub fn failure(&self) -> Option<&Message> {
        self.file.as_ref().err()
    }

    /// Takes the store's shared lock. Every use of the store in a turn begins here, so a prune that is due comes first.
    pub fn share(&self) -> Result<Lock> {
        self.tidied.call_once(|| prune::if_due(&self.shared.config, &self.shared.store));
        self.shared.store.share()
    }

    /// The other hard links to a file that a scan can see. A write to the file changes them too.
    pub fn other_names(&self, path: &RelPath) -> Result<Vec<RelPath>> {
        let Shared { config, store, scanner, .. } = &*self.shared;
        let disk = self.shared.disk();
        let Some(file) = disk.linked_file(path) else { return Ok(Vec::new()) };
        let _lock = self.share()?;
        let cache = scanner.lock().scan(config, store, self.next_moment())?;
        let mut names = cache.tree.files_with_inode(&RelPath::default(), file.inode);
        names.retain(|name| name != path && disk.linked_file(name) == Some(file));
        Ok(names)
    }

    fn next_moment(&self) -> Moment {
        if self.claim_first_scan() { Moment::TurnStart } else { Moment::MidTurn }
    }

    /// Takes the first snapshot for a file tool: the file, its other hard links and its missing folders.
    pub fn open_edit(&self, file: &Path, other_names: Vec<RelPath>) -> Result<PendingCall> {
        let _lock = self.share()?;
        let store = &self.shared.store;
        let path = self.inside(file).ok_or(std::io::Error::other(message!("it is outside the workspace"))).at(file)?;
        let mut opening = Opening::now(store, false);
        let disk = self.shared.disk();
        let missing = path.parents().into_iter().filter(|parent| disk.changed_at(parent).is_none());
        opening.paths = missing.map(|parent| (parent, State::Absent)).collect();
        let state = disk.look(&path)?;
        opening.paths.extend(other_names.into_iter().chain([path]).map(|name| (name, state)));
        if let Some(position) = disk.git().and_then(|git| git.position()) {
            self.record_git(opening.started, GitChange::none_at(position))?;
        }
        Ok(PendingCall {
            call: OpenCall::create(store, &self.key, opening, None)?,
            in_added: Vec::new(),
            command: None,
            _lock,
        })
    }

    /// Takes the first snapshot for a command. Without a scan, only the files that tools have edited are watched.
    pub fn open_command(&self, text: String, with_scan: bool) -> Result<PendingCall> {
        let Shared { config, store, scanner, .. } = &*self.shared;
        let _lock = self.share()?;
        let mut scanner = with_scan.then(|| scanner.lock());
        let mut opening = Opening::now(store, true);
        let jobs = JobSample::take(&self.jobs);
        let moment = self.next_moment();
        let tree = scanner.as_mut().map(|scanner| scanner.scan(config, store, moment)).transpose()?;
        if let Some(tree) = &tree {
            self.shared.job_history.lock().command_begins(store, &jobs, tree);
        }
        let in_added = if with_scan { self.open_in_added(moment)? } else { Vec::new() };
        drop(scanner);
        let is_covered = |path: &RelPath| {
            tree.as_ref().is_some_and(|cache| cache.tree.covers(path)) || in_added.iter().any(|call| call.covers(path))
        };
        self.progress.lock().last_tree.clone_from(&tree);
        let uncovered: Vec<_> = self.progress.lock().edited.iter().filter(|path| !is_covered(path)).cloned().collect();
        let disk = self.shared.disk();
        for path in uncovered {
            opening.paths.push((path.clone(), disk.look(&path)?));
        }
        let git = GitWatch::begin(config.root());
        if let Some(git) = &git {
            self.record_git(opening.started, GitChange::none_at(git.position.clone()))?;
        }
        let command = Some(CommandStart { text, jobs, git, added_git: self.added_repositories() });
        Ok(PendingCall { call: OpenCall::create(store, &self.key, opening, tree)?, in_added, command, _lock })
    }

    fn added_repositories(&self) -> Vec<(GitFolder, Position)> {
        let workspace = &self.shared.workspace;
        let found = workspace.added_folders().into_iter().filter_map(|folder| GitFolder::find(&folder));
        let others = found.filter(|git| !workspace.root().starts_with(&git.top));
        others.filter_map(|git| git.position().map(|position| (git, position))).collect()
    }

    fn open_in_added(&self, moment: Moment) -> Result<Vec<OpenCall>> {
        let Shared { workspace, store, .. } = &*self.shared;
        let mut calls = Vec::new();
        for folder in workspace.added_folders().into_iter().filter(|folder| folder.is_dir()) {
            let opening = Opening { added: self.inside(&folder), ..Opening::now(store, true) };
            calls.push(OpenCall::create(store, &self.key, opening, Some(self.scan_added(&folder, moment)?))?);
        }
        Ok(calls)
    }

    fn scan_added(&self, folder: &Path, moment: Moment) -> Result<Arc<Cache>> {
        let Shared { config, store, added_scanners, .. } = &*self.shared;
        let mut scanners = added_scanners.lock();
        let scanner = scanners.entry(folder.into()).or_insert_with(|| Scanner::of_added(folder.into()));
        let tree = scanner.scan(config, store, moment)?;
        scanner.save(store).map(|()| tree)
    }

    /// Why the turn's commands can't all be undone, if they can't.
    pub fn gap(&self) -> Option<Message> {
        let progress = self.progress.lock();
        let mut lacks_room = false;
        if let Some(cache) = &progress.last_tree {
            cache.tree.walk(&mut |entry| lacks_room |= entry.state() == State::Unsaved(UnsavedReason::NoRoom));
        }
        let no_room = lacks_room.then(|| message!("The snapshots have used up snapshots.quotaMb."));
        progress.turn.gaps.first().map(Message::of).or(no_room)
    }

    /// Takes the second snapshot, and records the difference.
    pub fn close(&self, pending: PendingCall, task: Option<TaskId>) -> CallChanges {
        let Shared { config, store, scanner, .. } = &*self.shared;
        // Held until the changes are recorded, so that parallel commands record in the order that they scan.
        let mut scanner = pending.call.tree.is_some().then(|| scanner.lock());
        let tree = scanner.as_mut().map(|scanner| scanner.scan(config, store, Moment::MidTurn)).transpose();
        let recorded = tree.and_then(|tree| self.record(&pending, tree.as_ref(), task.clone()));
        drop(scanner);
        let changes = recorded.unwrap_or_else(|error| {
            self.add_gap(Gap::Failed(Message::of(error)));
            pending.call.written_file(&self.shared.disk()).map(|path| self.note_lost(path, task)).unwrap_or_default()
        });
        for call in pending.in_added.into_iter().chain([pending.call]) {
            call.close();
        }
        self.warn_of_unsaved(&changes);
        let files = changes.iter().filter(|change| change.is_to_a_file()).map(|change| self.absolute(&change.path));
        let mut found = CallChanges { files: files.collect(), ..CallChanges::default() };
        if pending.command.is_some() {
            found.shown = diffs::of_command(&self.shared, &changes);
        }
        found
    }

    /// Does nothing if the turn's record already says as much.
    fn record_git(&self, at: Timestamp, change: GitChange) -> Result<()> {
        let mut progress = self.progress.lock();
        let last = progress.turn.git.last().map(|last| &last.change.after);
        if !change.is_restorable() && last == Some(&change.after) {
            return Ok(());
        }
        let line = Line::Git(GitStep { at, change });
        let written = self.file.as_ref().map_or(Ok(()), |file| file.append(&line));
        progress.turn.add(line);
        written
    }

    /// Marks the changes that background jobs may have made while the command ran.
    fn set_jobs_apart(&self, command: &CommandStart, tree: Option<&Arc<Cache>>, changes: &mut [Change]) {
        let root = self.shared.config.root();
        let jobs = JobSample::take(&self.jobs);
        let mut history = self.shared.job_history.lock();
        JobEvidence::gather(root, &command.text, &command.jobs, &jobs, &history).set_apart(root, changes);
        if let Some(tree) = tree {
            history.command_ends(&self.shared.store, &jobs, tree);
        }
    }

    fn record(&self, pending: &PendingCall, tree: Option<&Arc<Cache>>, task: Option<TaskId>) -> Result<Vec<Change>> {
        let store = &self.shared.store;
        let disk = self.shared.disk();
        let call = &pending.call;
        let mut seen = call.differences(&disk, tree.map(Arc::as_ref))?;
        for other in &pending.in_added {
            let Some(folder) = &other.opening.added else { continue };
            let now = self.scan_added(folder.as_path(), Moment::MidTurn)?;
            let mut changes = other.differences(&disk, Some(&now))?;
            changes.retain(|change| call.opening.paths.iter().all(|(path, _)| *path != change.path));
            seen.extend(changes);
        }
        if let Some(command) = &pending.command {
            self.set_jobs_apart(command, tree, &mut seen);
            if let Some(change) = command.git.as_ref().and_then(|git| git.end(&disk.blobs)) {
                self.record_git(call.opening.started, change)?;
            }
            // Undo can't take this back, and must say so.
            let moved = command.added_git.iter().filter(|(git, before)| git.position().as_ref() != Some(before));
            let paths = moved.filter_map(|(git, _)| self.inside(&git.top.join(".git")));
            seen.extend(paths.map(|path| Change::unsaved(path, UnsavedReason::Git)));
        }
        let mut progress = self.progress.lock();
        // The clock may be set back, but the order of calls must hold.
        let ended = progress.turn.calls().last().map(|last| last.at).unwrap_or_default().max(Timestamp::now());
        let mut all = Vec::new();
        for part in call.own_work(store, &disk, seen, ended)? {
            all.extend(part.changes.iter().cloned());
            let line = Line::Call(Call { task: task.clone(), ..part });
            let written = self.file.as_ref().map_or(Ok(()), |file| file.append(&line));
            progress.turn.add(line);
            written?;
        }
        if !call.opening.is_command {
            progress.edited.extend(all.iter().map(|change| change.path.clone()));
        }
        activity::announce(store, &all).map(|()| all)
    }

    /// Adds a path to the turn's list of files, when its snapshot has failed.
    pub fn note_lost(&self, path: RelPath, task: Option<TaskId>) -> Vec<Change> {
        let changes = vec![Change::unsaved(path, UnsavedReason::Lost)];
        self.progress.lock().turn.add(Line::Call(Call { at: Timestamp::now(), task, changes: changes.clone() }));
        changes
    }

    /// Records the gap, and shows it unless it has been shown.
    pub fn add_gap(&self, gap: Gap) {
        let mut progress = self.progress.lock();
        if progress.turn.gaps.contains(&gap) {
            return;
        }
        match gap {
            Gap::Uncovered(_) => self.shared.tell_once(&gap, &self.client),
            Gap::Failed(_) => self.client.notice(Level::Warning, &gap),
        }
        let line = Line::Gap(gap);
        if let Ok(file) = &self.file {
            file.append_or_spoil(&line);
        }
        progress.turn.add(line);
    }

    /// Whether the turn has given up scans, so that only the files that tools edit are saved.
    pub fn has_stopped_scanning(&self) -> bool {
        self.progress.lock().turn.gaps.iter().any(|gap| matches!(gap, Gap::Uncovered(_)))
    }

    /// True once in a turn, for the caller whose scan is its first.
    pub fn claim_first_scan(&self) -> bool {
        std::mem::replace(&mut self.progress.lock().moment, Moment::MidTurn) == Moment::TurnStart
    }

    /// Whether the turn's first scan has been claimed.
    pub fn has_scanned(&self) -> bool {
        self.progress.lock().moment == Moment::MidTurn
    }

    /// The changes so far of one task, or of all.
    pub fn changes(&self, task: Option<&TaskId>) -> Vec<Change> {
        let progress = self.progress.lock();
        let calls = progress.turn.calls().iter().filter(|call| task.is_none() || call.task.as_ref() == task);
        calls.flat_map(|call| call.changes.iter().cloned()).collect()
    }

    /// Unlocks the turn's record, which tells other processes that the turn has ended.
    pub fn end(&self) {
        if let Ok(file) = &self.file {
            file.release();
        }
    }

    fn warn_of_unsaved(&self, changes: &[Change]) {
        let mut progress = self.progress.lock();
        let unsaved = changes.iter().filter_map(|change| Some((&change.path, change.why_unsaved()?)));
        let mut news = unsaved.filter(|(path, why)| {
            matches!(why, UnsavedReason::TooLarge | UnsavedReason::NoRoom | UnsavedReason::Unreadable)
                && progress.warned_of.insert((*path).clone())
        });
        if let Some((path, why)) = news.next() {
            let more = Some(news.count()).filter(|more| *more > 0).map(|more| count(more, "more file"));
            let more = more.map(|more| message!(" The same goes for %{more}.", more)).unwrap_or_default();
            let path = one_line(&path.shown(&self.shared.workspace), 200);
            self.client.notice(Level::Warning, message!("Undo can't restore %{path}: %{why}.%{more}", path, why, more));
        }
    }

    /// The name that snapshots use for a resolved path. It stays absolute if it is outside the workspace.
    pub fn inside(&self, file: &Path) -> Option<RelPath> {
        RelPath::of(file, self.shared.config.root())
    }

    fn absolute(&self, path: &RelPath) -> PathBuf {
        path.under(self.shared.config.root())
    }
}
