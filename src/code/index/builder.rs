//! Making a segment from files, and from what is still true in older segments.

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;

use super::Part;
use super::scan::Scanned;
use super::segment::{Block, ChunkRow, Damaged, FileRow, Head, Posting, Segment, TERMS_IN_BLOCK, Writer, checksum};
use crate::code::Walk;
use crate::code::chunks::{Chunk, Place, chunks};
use crate::code::language::MAX_SOURCE_BYTES;
use crate::code::paths::{Role, folders_and_name};
use crate::text::Charset;
use crate::text::words::terms;
use crate::workspace::read_limited;

/// With lines this long on average, a large file is minified or encoded.
const MINIFIED_LINE_BYTES: usize = 2000;
const MAX_REMEMBERED_WORDS: usize = 100_000;

type TermId = usize;

/// Collects files and their terms for one new segment.
#[derive(Default)]
pub struct Builder {
    head: Head,
    writer: Writer,
    ids: HashMap<String, TermId>,
    postings: Vec<Vec<Posting>>,
}

impl Builder {
    fn id(&mut self, term: String) -> TermId {
        *self.ids.entry(term).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() - 1
        })
    }

    /// Copies the files of `part` that have not changed, without reading them again.
    pub fn absorb(&mut self, part: &Part) -> Result<(), Damaged> {
        let Part { segment, live } = part;
        let mut new_ids = Vec::with_capacity(segment.head.chunks.len());
        let mut rows = segment.head.chunks.iter();
        for (file, is_live) in segment.head.files.iter().zip(live) {
            for row in rows.by_ref().take(file.chunks as usize) {
                new_ids.push(is_live.then_some(self.head.chunks.len() as u32));
                self.head.chunks.extend(is_live.then_some(row));
            }
            if *is_live {
                self.head.files.push(FileRow { places: self.writer.put(&segment.places(file)?), ..file.clone() });
            }
        }
        for (_, block) in &segment.head.blocks {
            for (term, span) in segment.block(*block)? {
                let moved = |old: Posting| Some(Posting { chunk: (*new_ids.get(old.chunk as usize)?)?, ..old });
                let id = self.id(term);
                self.postings[id].extend(segment.postings_at(span)?.into_iter().filter_map(moved));
            }
        }
        Ok(())
    }

    fn add(&mut self, file: &Scanned, places: &[&Place], counted: Vec<(ChunkRow, Vec<(TermId, Posting)>)>) {
        let is_in_name = |(_, posting): &&(TermId, Posting)| posting.is_in(Posting::FILE_NAME);
        let name_terms = counted.first().map_or(0, |(_, postings)| postings.iter().filter(is_in_name).count());
        self.head.files.push(FileRow {
            path: file.path.clone(),
            stamp: file.is_settled.then_some(file.stamp),
            role: Role::of(file.inner_path()),
            name_words: name_words(name_terms),
            chunks: counted.len() as u32,
            terms: counted.iter().map(|(row, _)| u32::from(row.terms)).sum(),
            places: self.writer.put(&places),
        });
        for (row, postings) in counted {
            let chunk = self.head.chunks.len() as u32;
            self.head.chunks.push(row);
            for (id, posting) in postings {
                self.postings[id].push(Posting { chunk, ..posting });
            }
        }
    }

    /// Builds the segment, and saves it at `path`. The segment can be searched even if saving failed.
    pub fn finish(self, path: &Path) -> (Segment, std::io::Result<()>) {
        let Self { mut head, mut writer, ids, mut postings } = self;
        let mut terms: Vec<_> = ids.into_iter().filter(|(_, id)| !postings[*id].is_empty()).collect();
        terms.sort_unstable();
        for group in terms.chunks(TERMS_IN_BLOCK) {
            let put =
                |(term, id): &(String, TermId)| (term.clone(), writer.put_postings(std::mem::take(&mut postings[*id])));
            let block: Block = group.iter().map(put).collect();
            head.blocks.push((group[0].0.clone(), writer.put(&block)));
        }
        writer.finish(head, path)
    }
}

/// Reads files into a shared `Builder`. Each thread needs its own.
pub struct Reader<'a> {
    builder: &'a Mutex<Builder>,
    /// Code repeats its words, and splitting and stemming them costs more than parsing does.
    known_words: HashMap<String, Vec<TermId>>,
}

impl<'a> Reader<'a> {
    pub fn new(builder: &'a Mutex<Builder>) -> Self {
        Self { builder, known_words: HashMap::new() }
    }

    /// Adds a file's chunks to the builder. A file with no text gets a row too, so that it is not opened again until it
    /// changes.
    pub fn read(&mut self, walk: Walk, file: &Scanned) {
        let path = walk.config.root().join(&file.path);
        let text =
            if walk.policy.holds_secrets(&path) { String::new() } else { searchable_text(&path).unwrap_or_default() };
        let chunks = chunks(&file.path, &text);
        let count = |(at, chunk)| self.count(chunk, if at == 0 { file.inner_path() } else { "" });
        let counted = chunks.iter().enumerate().map(count).collect();
        let places: Vec<_> = chunks.iter().map(|chunk| &chunk.place).collect();
        self.builder.lock().add(file, &places, counted);
        if self.known_words.len() > MAX_REMEMBERED_WORDS {
            self.known_words.clear();
        }
    }

    fn count(&mut self, chunk: &Chunk, path: &str) -> (ChunkRow, Vec<(TermId, Posting)>) {
        let mut seen = Vec::new();
        self.note(&chunk.name, 0, Posting::NAME, &mut seen);
        // A name such as `Use` or `With` is a stop word anywhere else.
        if seen.is_empty() && !chunk.name.is_empty() {
            let id = self.builder.lock().id(chunk.name.to_lowercase());
            seen.push((id, Posting { chunk: 0, count: 0, fields: Posting::NAME }));
        }
        let name_words = name_words(seen.len());
        if let Some((_, whole)) = seen.last_mut() {
            whole.fields |= Posting::WHOLE_NAME;
        }
        let (folders, file_name) = folders_and_name(path);
        self.note(&chunk.owner, 0, Posting::OWNER, &mut seen);

        // As one identifier, `date-picker.vue` is found by `DatePicker`.
        self.note(&file_name.replace(['-', '.'], "_"), 0, Posting::FILE_NAME, &mut seen);

        self.note(folders, 0, Posting::FOLDER, &mut seen);
        let uncounted = seen.len();
        for line in &chunk.summary {
            self.note(line, 1, Posting::SUMMARY, &mut seen);
        }
        for line in &chunk.body {
            self.note(line, 1, 0, &mut seen);
        }
        let terms = (seen.len() - uncounted).try_into().unwrap_or(u16::MAX);
        seen.sort_unstable_by_key(|(id, _)| *id);
        seen.dedup_by(|(id, again), (kept_id, kept)| {
            if id == kept_id {
                kept.count = kept.count.saturating_add(again.count);
                kept.fields |= again.fields;
            }
            id == kept_id
        });
        (ChunkRow { terms, name_words, spelling: spelling(&chunk.name), shape: chunk.shape }, seen)
    }

    fn note(&mut self, text: &str, count: u16, fields: u8, seen: &mut Vec<(TermId, Posting)>) {
        let mut push = |ids: &[TermId]| seen.extend(ids.iter().map(|id| (*id, Posting { chunk: 0, count, fields })));
        for word in words(text) {
            if let Some(ids) = self.known_words.get(word) {
                push(ids);
                continue;
            }
            let terms = terms(word);
            let mut builder = self.builder.lock();
            let ids: Vec<_> = terms.into_iter().map(|term| builder.id(term)).collect();
            push(&ids);
            self.known_words.insert(word.into(), ids);
        }
    }
}

/// How many words a name has that gave this many terms. An identifier's terms are its parts and then itself.
fn name_words(terms: usize) -> u8 {
    terms.saturating_sub(1).clamp(1, u8::MAX.into()) as u8
}

/// A short hash that tells `Request` from `request` and `requests`.
pub fn spelling(name: &str) -> u16 {
    checksum(name.trim_end_matches(['?', '!']).as_bytes()) as u16
}

/// Identifiers, words and unbroken runs of Chinese.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A file's decoded text, or `None` if it is unreadable, too large, binary or minified.
pub fn searchable_text(path: &Path) -> Option<String> {
    let bytes = read_limited(path, MAX_SOURCE_BYTES as u64).ok()?;
    let lines = memchr::memchr_iter(b'\n', &bytes).count();
    if bytes.len() > (lines + 10) * MINIFIED_LINE_BYTES {
        return None;
    }
    Some(Charset::detect(&bytes)?.decode(&bytes).into_owned())
}
