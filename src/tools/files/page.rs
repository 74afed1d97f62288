//! One page of a text of any size, in bounded memory.

use std::fmt::Write;
use std::io::{self, Read};

use tokio_util::sync::CancellationToken;

use crate::text::Charset;

/// Where a line is cut, unless it is read by itself.
const MAX_LINE_CHARS: usize = 2000;

/// A run of a file's lines with their numbers, as `read_file` shows them.
pub struct Page {
    first: usize,
    max_lines: usize,
    max_chars: usize,
    /// Where a line is cut.
    pub line_limit: usize,
    pub text: String,
    /// The numbers of the lines that were cut.
    pub cut_lines: Vec<usize>,
    /// The last line that the page holds, or 0.
    pub last: usize,
    /// How many lines were read; all of them, unless the page is `full`.
    pub lines: usize,
    /// More lines follow.
    pub full: bool,
    chars: usize,
    line: String,
    line_chars: usize,
}

impl Page {
    /// An empty page that starts at line `first`, counted from 1. Its first line is exempt from the size limit.
    pub fn new(first: usize, max_lines: usize, max_chars: usize) -> Self {
        let line_limit = if max_lines == 1 { max_chars.max(MAX_LINE_CHARS) } else { MAX_LINE_CHARS };
        Self {
            first,
            max_lines,
            max_chars,
            line_limit,
            cut_lines: Vec::new(),
            text: String::new(),
            last: 0,
            lines: 0,
            full: false,
            chars: 0,
            line: String::new(),
            line_chars: 0,
        }
    }

    /// Reads `source` from the file's start until the page is full or the text ends. It blocks.
    pub fn fill(&mut self, mut source: impl Read, charset: Charset, cancel: &CancellationToken) -> io::Result<()> {
        let mut decoder = charset.encoding.new_decoder_with_bom_removal();
        let mut bytes = vec![0; 1 << 15];
        let mut text = String::with_capacity(bytes.len() * 4);
        while !self.full {
            if cancel.is_cancelled() {
                return Err(io::Error::other("the read was stopped"));
            }
            let length = source.read(&mut bytes)?;
            text.clear();
            // The buffer has room for the widest decoding, so all input is taken.
            let _ = decoder.decode_to_string(&bytes[..length], &mut text, length == 0);
            for piece in text.split_inclusive('\n') {
                self.push(piece);
            }
            if length == 0 {
                if self.line_chars > 0 {
                    self.end_line();
                }
                break;
            }
        }
        Ok(())
    }

    /// The runs of lines that the page holds uncut, each as its first and last line.
    pub fn uncut_ranges(&self) -> Vec<(usize, usize)> {
        let mut ranges = Vec::new();
        let mut start = self.first;
        for end in self.cut_lines.iter().copied().chain([self.last + 1]) {
            if start < end {
                ranges.push((start, end - 1));
            }
            start = end + 1;
        }
        ranges
    }

    fn push(&mut self, piece: &str) {
        let content = piece.strip_suffix('\n').unwrap_or(piece);
        if self.lines + 1 >= self.first {
            self.line.extend(content.chars().take(self.line_limit.saturating_sub(self.line_chars)));
        }
        self.line_chars += content.chars().count();
        if piece.ends_with('\n') {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let chars = std::mem::take(&mut self.line_chars);
        self.lines += 1;
        if self.full || self.lines < self.first {
            return;
        }
        self.chars += chars.min(self.line_limit) + 6;
        self.full = self.last > 0 && (self.lines - self.first >= self.max_lines || self.chars > self.max_chars);
        if !self.full {
            self.last = self.lines;
            let _ = write!(self.text, "{}\t{}", self.lines, line.strip_suffix('\r').unwrap_or(&line));
            if chars > self.line_limit {
                self.cut_lines.push(self.lines);
                let _ = write!(self.text, " [… the line has {} more characters]", chars - self.line_limit);
            }
            self.text.push('\n');
        }
    }
}
