//! A text file opened for a change, and saved in the form that it had.

use std::fs::TryLockError;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{line_numbers, placeholders};
use crate::i18n::{Message, message};
use crate::ledger::{SeenFile, SeenPart};
use crate::platform::FolderLock;
use crate::protocol::{FileDiff, LineKind};
use crate::text::{self, Charset, MASK};
use crate::tools::{CallContext, FileEdit, Output, Target, ToolError};
use crate::workspace::{content_hash, file_hash, read_limited, write_user_file};

pub const MAX_EDIT_BYTES: u64 = 16 << 20;

/// Another program may hold a folder's lock for good, so an edit goes ahead after this long.
const FOLDER_LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const FOLDER_LOCK_RETRY: Duration = Duration::from_millis(2);

/// Locks the folder that holds `file`. It blocks, and gives `None` if the lock can't be had in time. Held from a file's
/// read to its write. The workspace's own lock does not reach a PaiCLI that was started in another folder or with
/// another `PAICLI_HOME`. This one does, and leaves no file behind.
pub fn lock_folder_of(file: &Path) -> Option<FolderLock> {
    let deadline = Instant::now() + FOLDER_LOCK_TIMEOUT;
    loop {
        match FolderLock::try_take(file.parent()?) {
            Ok(lock) => return Some(lock),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {}
            Err(_) => return None,
        }
        std::thread::sleep(FOLDER_LOCK_RETRY);
    }
}

/// Notes that the model knows these bytes as the file's content, or a `part` of them.
pub fn remember(shown: &str, bytes: &[u8], part: Option<SeenPart>, cx: &CallContext) -> SeenFile {
    let hash = content_hash(bytes);
    let seen = SeenFile { path: shown.into(), hash: hash.clone(), part };
    let mut in_reply = cx.seen_in_reply.lock();
    let earlier = in_reply.remove(shown).or_else(|| cx.conversation.seen(shown));
    in_reply.insert(shown.into(), seen.clone().joined_with(earlier.as_ref()));
    cx.files.remember(hash, bytes);
    seen
}

/// A file's text as read for an edit, with the encoding and the hash that saving it safely needs.
pub struct TextFile<'a> {
    target: &'a Target,
    cx: &'a CallContext,
    charset: Charset,
    /// `None` if there is no file yet.
    hash: Option<String>,
    pub text: String,
}

impl<'a> TextFile<'a> {
    /// Reads the file. One that does not exist opens as empty; a read-only or binary one is refused.
    pub fn open(target: &'a Target, cx: &'a CallContext) -> Result<Self, ToolError> {
        let Target { path, shown, .. } = target;
        let bytes = match read_limited(path, MAX_EDIT_BYTES) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { target, cx, charset: Charset::default(), hash: None, text: String::new() });
            }
            Err(error) => return Err(cx.unreadable(path, &error)),
        };
        let refuse = |why: Message| {
            ToolError::new(message!("%{shown} %{why}, so it was not changed. Tell the user.", shown, why))
        };
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(refuse(message!("is read-only")));
        }
        let charset = Charset::detect(&bytes).ok_or_else(|| refuse(message!("is a binary file")))?;
        let text = charset.decode(&bytes).into_owned();
        if charset.encode(&text).as_ref() != Ok(&bytes) {
            return Err(refuse(message!(
                "has bytes that are not valid %{name}, which saving would damage",
                name = charset.encoding.name()
            )));
        }
        Ok(Self { target, cx, charset, hash: Some(content_hash(&bytes)), text })
    }

    /// Whether the file existed when it was opened.
    pub fn exists(&self) -> bool {
        self.hash.is_some()
    }

    /// Fails unless the model has seen the whole file as it is now.
    pub fn check_seen(&self) -> Result<(), ToolError> {
        let shown = &self.target.shown;
        let in_reply = self.cx.seen_in_reply.lock().get(shown).cloned();
        match in_reply.or_else(|| self.cx.conversation.seen(shown)) {
            _ if !self.exists() => Ok(()),
            Some(seen) if Some(&seen.hash) == self.hash.as_ref() => match seen.first_unseen_line() {
                None => Ok(()),
                Some(line) => Err(ToolError::new(message!(
                    "%{shown} was not replaced: you have not seen all of it, so text from line %{line} on would be \
                     lost. Change it with edit_file, or read the rest first.",
                    shown,
                    line
                ))),
            },
            None => Err(ToolError::new(message!(
                "%{shown} exists and you have not read it. Change it with edit_file, or call read_file first.",
                shown
            ))),
            Some(seen) => {
                let old = self.cx.files.text_with_hash(&seen.hash);
                let change = old.map(|old| text::diff(shown, &old, &self.text).to_string());
                Err(ToolError::new(message!(
                    "%{shown} has changed since you read it, so nothing was written. Read it again, and keep that \
                     change.\n%{change}",
                    shown,
                    change = change.unwrap_or_default()
                )))
            }
        }
    }

    /// Fails if going from `before` to `new` would save something that the model did not mean as the file's text.
    pub fn check_meant(&self, before: &str, new: &str) -> Result<(), ToolError> {
        let Target { path, shown, .. } = self.target;
        if let Some(line) = placeholders::find(path, before, new) {
            return Err(ToolError::new(message!(
                "%{shown} was not changed: the line `%{line}` stands for left-out text, and would be saved in its \
                 place. Write the text in full, or use edit_file on only the lines that change.",
                shown,
                line = text::one_line(line, 200)
            )));
        }

        if let Some(line) = line_numbers::find_pasted(path, before, new, || self.cx.files.recent_texts()) {
            return Err(ToolError::new(message!(
                "%{shown} was not changed: `%{line}` starts with a line number from read_file, which is no part of the \
             file. Send the text again without the numbers and the tab after them.",
                shown,
                line = text::one_line(line, 200)
            )));
        }
        Ok(())
    }

    /// The bytes that would be saved for `new`, or why it can't be saved.
    pub fn encode(&self, new: &str) -> Result<Vec<u8>, ToolError> {
        let shown = &self.target.shown;
        if new.len() as u64 > MAX_EDIT_BYTES {
            return Err(ToolError::new(message!(
                "%{shown} would pass the limit of %{number} MiB.",
                shown,
                number = MAX_EDIT_BYTES >> 20
            )));
        }
        if new.matches(MASK).count() > self.text.matches(MASK).count() {
            return Err(ToolError::new(message!(
                "%{mask} stands for a secret, and writing it would destroy the real value. Use edit_file on other \
                 lines.",
                mask = MASK
            )));
        }
        self.charset.encode(new).map_err(|unfit| {
            let encoding = self.charset.encoding.name();
            ToolError::new(message!(
                "%{shown} is saved as %{encoding}, which can't hold \"%{unfit}\". Use an escape or other words.",
                shown,
                encoding,
                unfit
            ))
        })
    }

    /// The diff between two texts of this file, with a remark if the file is new.
    pub fn diff(&self, before: &str, after: &str) -> FileDiff {
        let diff = text::diff(&self.target.shown, before, after);
        if self.exists() || !before.is_empty() { diff } else { diff.of_new_file() }
    }

    /// Writes `new`, unless the file has changed since it was opened. `detail` is added to the result's first line.
    pub fn save(self, new: String, detail: &str) -> Result<Output, ToolError> {
        let Target { path, shown, correction } = self.target;
        let bytes = self.encode(&new)?;
        if self.exists() && new == self.text {
            return Ok(Output::text(format!("{correction}{}", message!("%{shown} already has this content.", shown))));
        }
        // An edit to a file that the model has not seen whole must not license replacing it.
        let knows_whole = self.check_seen().is_ok();
        if file_hash(path).ok() != self.hash {
            return Err(ToolError::new(message!(
                "Another program has just changed %{shown}, so nothing was written. Call again.",
                shown
            )));
        }
        write_user_file(path, &bytes).map_err(|error| {
            ToolError::new(message!("Can't write %{shown}: %{error}. The file is unchanged.", shown, error))
        })?;
        let diff = self.diff(&self.text, &new);
        let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
        // In words: a small model takes `(+1 -1)` for a sign to try again.
        let done = match crate::i18n::count(added, "line") {
            added if self.exists() => message!(
                "Changed %{shown}: %{added} added, %{number} removed%{detail}.",
                shown,
                added,
                number = removed,
                detail
            ),
            added => message!("Created %{shown} with %{added}.", shown, added),
        };
        Ok(Output {
            diff: Some(text::shortened(diff)),
            seen: knows_whole.then(|| remember(shown, &bytes, None, self.cx)),
            edit: Some(FileEdit { path: path.clone(), before: self.exists().then_some(self.text), after: new }),
            ..Output::text(format!("{correction}{done}"))
        })
    }
}
