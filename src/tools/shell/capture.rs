//! A command's output in bounded memory: its head, its tail, and a spill file for all of it.

use std::sync::Arc;

use super::decoder::Decoder;
use super::frames::LastFrames;
use crate::config::Config;
use crate::process::spill::Spill;
use crate::text::gap_of;
use crate::text::{Secrets, head, tail};
use crate::tools::Output;

/// The most that one live update shows.
const LIVE_BYTES: usize = 8192;
const RECENT_BYTES: usize = 2000;

/// Decodes and masks one command's output, and holds it until it is read.
pub struct Capture {
    config: Arc<Config>,
    secrets: Secrets,
    /// How many characters one reading gives.
    limit: usize,
    decoder: Decoder,
    /// Text that is held back, since it may be the start of a secret.
    held: String,
    /// Drops the redraws of progress bars.
    frames: LastFrames,
    /// What the model has not been given yet.
    unread: Unread,
    /// What the user has not been shown yet.
    live: String,
    /// The end of the output, whatever has been read.
    recent: String,
    spill: Option<Spill>,
}

#[derive(Default)]
struct Unread {
    chars: usize,
    /// Set once the text has passed the limit.
    head: Option<String>,
    /// All of the text until then, and its end afterwards.
    tail: String,
}

impl Capture {
    /// `limit` is the most characters of output that one `read` gives.
    pub fn new(config: Arc<Config>, secrets: Secrets, limit: usize) -> Self {
        Self {
            config,
            secrets,
            limit,
            decoder: Decoder::default(),
            held: String::new(),
            frames: LastFrames::default(),
            unread: Unread::default(),
            live: String::new(),
            recent: String::new(),
            spill: None,
        }
    }

    /// Takes the next bytes of output, which may end in the middle of a character or a secret.
    pub fn push(&mut self, bytes: &[u8]) {
        let text = self.decoder.decode(bytes, false);
        let text = self.secrets.mask_piece(&mut self.held, &text);
        self.keep(&text);
    }

    /// No more output follows.
    pub fn close(&mut self) {
        let rest = std::mem::take(&mut self.held) + &self.decoder.decode(&[], true);
        let rest = self.secrets.mask(&rest).into_owned();
        self.keep(&rest);
    }

    fn keep(&mut self, text: &str) {
        self.live.push_str(text);
        keep_end(&mut self.live, LIVE_BYTES);
        self.recent.push_str(text);
        keep_end(&mut self.recent, RECENT_BYTES);
        let lines = self.frames.push(text);
        self.store(&lines);
    }

    fn store(&mut self, text: &str) {
        if let Some(spill) = &mut self.spill {
            spill.append(text);
        }
        let unread = &mut self.unread;
        unread.chars += text.chars().count();
        unread.tail.push_str(text);
        if unread.chars > self.limit && unread.head.is_none() {
            unread.head = Some(head(&unread.tail, self.limit / 2).into());
            if self.spill.is_none() {
                self.spill =
                    Spill::create(&self.config).inspect_err(|error| tracing::warn!("no spill file: {error}")).ok();
                if let Some(spill) = &mut self.spill {
                    spill.append(&unread.tail);
                }
            }
        }
        keep_end(&mut unread.tail, self.limit * char::MAX_LEN_UTF8);
    }

    /// The latest output that has not been shown yet.
    pub fn take_live(&mut self) -> String {
        std::mem::take(&mut self.live)
    }

    /// At most `count` of the last lines. It leaves them unread.
    pub fn last_lines(&self, count: usize) -> String {
        let lines: Vec<_> = self.recent.lines().map(|line| line.rsplit('\r').next().unwrap_or(line)).collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }

    /// Whether `read` would give any output.
    pub fn has_unread(&self) -> bool {
        self.unread.chars > 0 || !self.frames.is_empty()
    }

    /// The output since the last reading.
    pub fn read(&mut self) -> Output {
        let last_line = self.frames.take_unfinished();
        self.store(&last_line);
        let unread = std::mem::take(&mut self.unread);
        let Some(head) = unread.head else { return Output { bounded: true, ..Output::text(unread.tail) } };
        let tail = tail(&unread.tail, self.limit - self.limit / 2);
        let left_out = unread.chars - self.limit;
        let pointer = self.spill.as_ref().map(Spill::pointer).unwrap_or_default();
        let gap = gap_of(left_out);
        let text = format!("{head}\n{gap}\n{}\n{pointer}", tail.trim_end());
        Output { spill: self.spill.as_ref().map(|spill| spill.path().into()), bounded: true, ..Output::text(text) }
    }
}

fn keep_end(text: &mut String, bytes: usize) {
    text.drain(..text.floor_char_boundary(text.len().saturating_sub(bytes)));
}
