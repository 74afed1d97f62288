//! Writing a conversation down as a turn case.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::masking::{mask, mask_bytes};
use super::recording::{self, Call, RecordedTurn};
use super::{labels, start_files};
use crate::commands::CommandError;
use crate::config::{Flags, Loaded};
use crate::engine::Project;
use crate::eval::case::{CALL, Files, REFUSED, content, sections};
use crate::eval::suite::MAX_CASE_BYTES;
use crate::i18n::{count, tr};
use crate::ledger::{self, Listing};
use crate::protocol::{Mode, Report, SessionId, Status, ToolKind, wire_name};
use crate::text::one_line;
use crate::workspace::write_user_file;

/// So large that a replay never compacts, since summaries are not recorded.
const WINDOW: u32 = 100_000_000;

/// A case's text as it grows, and the files as they stand at that point.
struct Draft<'a> {
    project: &'a Project,
    text: String,
    files: Files,
}

/// Writes a conversation, up to turn `last` (by default the latest), as a new case file in `folder`.
pub fn promote(here: &Project, listing: &Listing, last: Option<u32>, folder: &Path) -> Result<Report, CommandError> {
    let id = &listing.id;
    let workspace = listing.workspace()?;
    if !Path::new(&workspace).is_dir() {
        return Err(CommandError::new(tr!(
            "Conversation %{id} worked in %{workspace}, which is gone. Put it back first.",
            id,
            workspace
        )));
    }
    let flags = Flags { cwd: Some(workspace.into()), ..Flags::default() };
    let project = Project::open(Arc::default(), Loaded::read(flags, here.config.environment.clone())?)?;
    let turns = recording::turns(ledger::read(&listing.path)?.collect::<Result<Vec<_>, _>>()?.into_iter(), last);
    let Some(bad) = turns.last().filter(|turn| last.is_none_or(|last| last == turn.number)) else {
        return Err(CommandError::new(tr!(
            "Conversation %{id} has no such turn. `paicli sessions show %{id}` shows it.",
            id
        )));
    };
    let label = labels::label_of(&here.config, id)?.map_or("unlabelled".into(), |label| wire_name(&label));
    let path = folder.join(format!("{label}-{id}-turn{}.case", bad.number));
    if path.symlink_metadata().is_ok() {
        return Err(CommandError::new(tr!(
            "%{path} exists already. Delete it, or give --to another folder.",
            path = path.display()
        )));
    }
    let commands = turns
        .iter()
        .flat_map(RecordedTurn::calls)
        .filter(|made| made.kind == ToolKind::Execute && !made.refused)
        .count();
    let text = format!(
        "A bad case ({label}), recorded from turn {} of conversation {id}.\n\
         Edit the \"expect\" sections at the end to say what should have happened.\n\n{}",
        bad.number,
        case_text(&project, id, &turns, commands > 0)?
    );
    if text.len() as u64 > MAX_CASE_BYTES {
        let limit = MAX_CASE_BYTES >> 20;
        return Err(CommandError::new(tr!(
            "The case would be over the limit of %{limit} MiB. Try an earlier --turn.",
            limit
        )));
    }
    write_user_file(&path, text.as_bytes()).map_err(|error| {
        CommandError::new(tr!("Can't write %{path}: %{error}. Give --to another folder.", path = path.display(), error))
    })?;
    let shown = here.workspace.display(&path);
    Ok(Report::text(tr!(
        "Wrote %{shown}, with %{turns} and %{commands} that a replay runs again.\n\
         Read it before you run or share it, and edit its expectations to what should have happened.",
        shown,
        turns = count(turns.len(), "turn"),
        commands = count(commands, "command")
    )))
}

fn case_text(
    project: &Project,
    id: &SessionId,
    turns: &[RecordedTurn],
    runs_commands: bool,
) -> Result<String, CommandError> {
    let unreadable = |error| CommandError::new(tr!("The conversation's files can't be read: %{error}", error));
    let changes = turns.iter().map(|turn| project.snapshots.turn_files(id, turn.number));
    let changes: Vec<_> = changes.collect::<Result<_, _>>().map_err(unreadable)?;
    let paths = start_files::choose(project, turns, changes.iter().flatten().map(|file| file.path.clone()));
    let mut draft = Draft { project, text: String::new(), files: Files::new() };
    let mut changed = BTreeSet::new();
    let mut given = Files::new();
    for (turn, changes) in turns.iter().zip(changes) {
        for path in &paths {
            let before = project.snapshots.file_before(id, turn.number, Path::new(path)).map_err(unreadable)?;
            if draft.set(path, before) {
                draft.file("", path);
                given.remove(path);
                given.extend(draft.files.get(path).map(|bytes| (path.clone(), bytes.clone())));
            }
        }
        draft.turn(turn);
        for file in changes {
            if let Some(path) = paths.get(&*file.path.to_string_lossy()) {
                draft.set(path, file.after);
                changed.insert(path);
            }
        }
    }
    if let Some(turn) = turns.last() {
        draft.ending(turn, changed.is_empty());
    }
    for path in changed.iter() {
        draft.file("expect ", path);
    }

    let live = if draft.files == given { "no" } else { "yes" };
    let others = if runs_commands { "any" } else { "unchanged" };
    let settings = format!("live: {live}\nattended: yes\napproval: ask\nwindow: {WINDOW}\nother-files: {others}");
    let mut text = String::new();
    sections::append(&mut text, "set", &[], &settings);
    Ok(text + &draft.text)
}

impl Draft<'_> {
    fn add(&mut self, heading: &str, marks: &[&str], body: &str) {
        sections::append(&mut self.text, mask(heading, self.project).trim(), marks, &mask(body, self.project));
    }

    /// Returns whether that is a change.
    fn set(&mut self, path: &str, bytes: Option<Vec<u8>>) -> bool {
        match bytes.map(|bytes| mask_bytes(&bytes, self.project)) {
            Some(bytes) => self.files.insert(path.into(), bytes.clone()) != Some(bytes),
            None => self.files.remove(path).is_some(),
        }
    }

    fn file(&mut self, prefix: &str, path: &str) {
        let Some(bytes) = self.files.get(path) else { return self.add(&format!("{prefix}no file {path}"), &[], "") };
        let (body, mut marks) = content::from_bytes(bytes);
        let today = self.project.config.root().join(path);
        let today = today.metadata().map(|metadata| crate::platform::Stat::from_metadata(&today, &metadata));
        if prefix.is_empty() && today.is_ok_and(|file| file.mode & 0o100 != 0) {
            marks.push(content::EXECUTABLE);
        }
        self.add(&format!("{prefix}file {path}"), &marks, &body);
    }

    fn turn(&mut self, turn: &RecordedTurn) {
        let mode = (turn.mode != Mode::React).then(|| turn.mode.to_string());
        self.add("user", &Vec::from_iter(mode.as_deref()), &turn.words.join("\n\n"));
        for reply in &turn.replies {
            let text =
                reply.text.lines().map(|line| format!("{}{line}", if line.starts_with(CALL) { " " } else { "" }));
            let lines: Vec<_> = text.chain(reply.calls.iter().map(|made| self.call_line(made))).collect();
            let marks = Vec::from_iter(reply.cut_off.then_some("cut-off"));
            self.add(&format!("reply {}", turn.speaker(reply)), &marks, &lines.join("\n"));
            for answer in reply.calls.iter().filter_map(|made| made.answer.as_ref()) {
                self.add("answer", &[], answer);
            }
        }
    }

    /// What a call wrote to a secret file is left out.
    fn call_line(&self, made: &Call) -> String {
        let workspace = &self.project.workspace;
        let is_secret =
            |path: &String| workspace.resolve(path).is_ok_and(|path| self.project.base_policy.holds_secrets(&path));
        let arguments = match made.argument("path").filter(is_secret) {
            Some(path) => serde_json::json!({"path": path}),
            None => serde_json::from_str(&made.call.arguments).unwrap_or_default(),
        };
        let name = one_line(&made.call.name, 100).replace(' ', "_");
        format!("{CALL} {}{name} {arguments}", if made.refused { format!("{REFUSED} ") } else { String::new() })
    }

    /// A replay can't be interrupted or run out of steps as the turn did, so those endings are not expected.
    fn ending(&mut self, turn: &RecordedTurn, changed_nothing: bool) {
        let status = turn.status.filter(|status| matches!(status, Status::Completed | Status::Failed));
        self.text.push('\n');
        self.add(&format!("expect status {}", status.map_or("any".into(), |status| wire_name(&status))), &[], "");
        if changed_nothing && status == Some(Status::Completed) && turn.mode == Mode::React {
            let first_line = turn.result.lines().find(|line| !line.trim().is_empty() && !line.contains("not:"));
            self.add("expect answer", &[], first_line.unwrap_or_default());
        }
    }
}
