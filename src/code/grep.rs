//! Finding the lines of one file that match a pattern, whatever its encoding.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Encoding, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use tokio_util::sync::CancellationToken;

use crate::text::{Charset, Secrets, head, tail};

/// How many matches of one file are kept. The rest are only counted.
pub const MAX_MATCHES: usize = 100;
/// A file up to this size is read whole. A larger one is streamed, in the encoding of its start.
const WHOLE_BYTES: u64 = 16 << 20;
/// Enough of a file to see that it is binary.
const FIRST_BYTES: u64 = 64 << 10;
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_REGEX_BYTES: usize = 10 << 20;
const SHOWN_LINE_CHARS: usize = 240;

/// A compiled search pattern, which matches within one line.
#[derive(Clone)]
pub struct Pattern {
    matcher: RegexMatcher,
    /// Such a pattern has the same bytes in UTF-8 and in every legacy encoding.
    is_ascii_literal: bool,
}

impl Pattern {
    /// Compiles `text` as a regular expression or, without `is_regex`, as literal text.
    pub fn new(text: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, grep_regex::Error> {
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(!is_regex).case_insensitive(!case_sensitive).size_limit(MAX_REGEX_BYTES);
        // In this order `$` matches before CRLF too, while lines still end at LF.
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        Ok(Self { matcher: builder.build(text)?, is_ascii_literal: !is_regex && text.is_ascii() })
    }
}

/// A line that matches, or one of context around it. Its number counts from 1, and a long text is cut.
pub struct Line {
    pub number: u64,
    pub text: String,
    /// Otherwise it is context.
    pub is_match: bool,
}

/// What was found in one file. `count` includes the matches past `MAX_MATCHES`, whose lines are not kept.
#[derive(Default)]
pub struct Matches {
    pub lines: Vec<Line>,
    pub count: usize,
}

/// Searches files for one pattern, and reuses its buffers. Each thread needs its own.
pub struct Grep<'a> {
    pattern: Pattern,
    builder: SearcherBuilder,
    searcher: Searcher,
    bytes: Vec<u8>,
    secrets: &'a Secrets,
    cancel: &'a CancellationToken,
}

impl<'a> Grep<'a> {
    /// A searcher that keeps `context_lines` lines before and after each match.
    pub fn new(pattern: &Pattern, context_lines: usize, secrets: &'a Secrets, cancel: &'a CancellationToken) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.before_context(context_lines).after_context(context_lines).heap_limit(Some(MAX_LINE_BYTES));
        let bytes = Vec::with_capacity(2 * FIRST_BYTES as usize);
        Self { pattern: pattern.clone(), searcher: builder.build(), builder, bytes, secrets, cancel }
    }

    /// Searches one file. A binary file has no matches.
    pub fn file(&mut self, path: &Path) -> io::Result<Matches> {
        let Self { pattern: Pattern { matcher, is_ascii_literal }, bytes, .. } = self;
        let mut found = Collector { matches: Matches::default(), matcher, secrets: self.secrets };
        let file = File::open(path)?;
        bytes.clear();
        let has_more = (&file).take(FIRST_BYTES).read_to_end(bytes)? as u64 == FIRST_BYTES;
        let has_nul = memchr::memchr(0, bytes).is_some();
        if has_nul && (is_plainly_binary(bytes) || Charset::detect(bytes).is_none()) {
            return Ok(found.matches);
        }
        if has_more && (&file).take(WHOLE_BYTES).read_to_end(bytes)? as u64 == WHOLE_BYTES {
            let charset = Charset::detect(bytes).unwrap_or_default();
            let mut builder = self.builder.clone();
            builder.encoding(Encoding::new(charset.encoding.name()).ok()).binary_detection(BinaryDetection::quit(0));
            let reader = Cancellable { reader: bytes.as_slice().chain(file), cancel: self.cancel };
            builder.build().search_reader(&*matcher, reader, &mut found)?;
        } else if has_nul || !*is_ascii_literal || matcher.is_match(bytes).unwrap_or(true) {
            let text = match std::str::from_utf8(bytes) {
                Ok(text) if !has_nul => text.trim_start_matches('\u{feff}').into(),
                _ => crate::text::decode(bytes),
            };
            self.searcher.search_slice(&*matcher, text.as_bytes(), &mut found)?;
        }
        Ok(found.matches)
    }
}

/// Four zero bytes in a row are text in no encoding that we read. This spares most binary files a decoding.
fn is_plainly_binary(bytes: &[u8]) -> bool {
    bytes.windows(4).take(256).any(|window| window == [0; 4])
}

struct Cancellable<'a, R> {
    reader: R,
    cancel: &'a CancellationToken,
}

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() { Ok(0) } else { self.reader.read(buffer) }
    }
}

struct Collector<'a> {
    matches: Matches,
    matcher: &'a RegexMatcher,
    secrets: &'a Secrets,
}

impl Collector<'_> {
    fn keep(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) {
        if self.matches.count <= MAX_MATCHES {
            let text = self.around_match(String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']));
            self.matches.lines.push(Line { number: number.unwrap_or_default(), text, is_match });
        }
    }

    /// A long line is cut to the part with the match, after masking, since half a key is not recognised.
    fn around_match(&self, line: &str) -> String {
        if head(line, SHOWN_LINE_CHARS) == line {
            return line.into();
        }
        let line = self.secrets.mask(line);
        let at = self.matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let (before, after) = line.split_at(line.floor_char_boundary(at));
        let (lead, rest) = (tail(before, SHOWN_LINE_CHARS / 3), head(after, SHOWN_LINE_CHARS * 2 / 3));
        let mark = |kept: &str, whole: &str| if kept.len() < whole.len() { "…" } else { "" };
        format!("{}{lead}{rest}{}", mark(lead, before), mark(rest, after))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        self.matches.count += 1;
        self.keep(line.line_number(), line.bytes(), true);
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.keep(line.line_number(), line.bytes(), false);
        Ok(true)
    }
}
