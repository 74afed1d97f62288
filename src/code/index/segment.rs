//! One file of the index. It is read in parts: the head when it is opened, the rest as a query needs it.
//!
//! The layout is any number of postcard values, then the `Head`, then a trailer that says where the head is.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::code::chunks::{Place, Shape};
use crate::code::paths::Role;

/// Raise it whenever the layout, the chunks or the terms change. Any other version is rebuilt.
const VERSION: u64 = 2;
/// Four numbers of eight bytes: the head's span and the version.
const TRAILER_BYTES: u64 = 32;
pub const TERMS_IN_BLOCK: usize = 128;

/// The file is not what was written. As the index is only a cache, the cure is to build it again.
#[derive(Debug)]
pub struct Damaged;

/// Where one stored value lies in a segment, in bytes, with its checksum.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Span {
    start: u64,
    length: u64,
    checksum: u64,
}

/// The part of a segment that is read when it is opened: its files, its chunks and the list of its blocks.
#[derive(Default, Deserialize, Serialize)]
pub struct Head {
    pub files: Vec<FileRow>,
    /// Those of each file in turn.
    pub chunks: Vec<ChunkRow>,
    /// The first term of each `Block`, in order.
    pub blocks: Vec<(String, Span)>,
}

/// Terms in order, each with the place of its postings.
pub type Block = Vec<(String, Span)>;

/// What a segment stores about one file.
#[derive(Clone, Deserialize, Serialize)]
pub struct FileRow {
    pub path: String,
    /// `None` if the file was so new that it could change again unnoticed.
    pub stamp: Option<u64>,
    pub role: Role,
    /// How many words its name has.
    pub name_words: u8,
    pub chunks: u32,
    pub terms: u32,
    /// A `Place` for each of its chunks.
    pub places: Span,
}

/// What ranking needs to know about one chunk.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct ChunkRow {
    pub terms: u16,
    /// How many words its name has.
    pub name_words: u8,
    /// A hash of its name as it is written, since terms have no case and no endings.
    pub spelling: u16,
    pub shape: Shape,
}

/// A term in a chunk.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Posting {
    /// On disk, the step from the posting before.
    pub chunk: u32,
    pub count: u16,
    pub fields: u8,
}

impl Posting {
    pub const NAME: u8 = 1;
    pub const OWNER: u8 = 2;
    pub const SUMMARY: u8 = 4;
    /// This and the next are set on a file's first chunk only.
    pub const FILE_NAME: u8 = 8;
    pub const FOLDER: u8 = 16;
    /// The term is the whole name.
    pub const WHOLE_NAME: u8 = 32;

    /// Whether the term is in any of the fields whose bits are set in `field`.
    pub fn is_in(self, field: u8) -> bool {
        self.fields & field != 0
    }
}

/// One file of the index, which covers some of the indexed files.
pub struct Segment {
    pub head: Head,
    store: Store,
}

enum Store {
    Disk { file: File, length: u64 },
    Memory(Vec<u8>),
}

impl Store {
    fn bytes(&self, start: u64, length: u64) -> Option<Vec<u8>> {
        let end = start.checked_add(length)?;
        match self {
            Self::Memory(bytes) => bytes.get(start as usize..end as usize).map(<[u8]>::to_vec),
            Self::Disk { file, length: available } => {
                let mut bytes = (end <= *available).then(|| vec![0; length as usize])?;
                crate::platform::read_exact_at(file, &mut bytes, start).ok().map(|()| bytes)
            }
        }
    }

    fn read<T: DeserializeOwned>(&self, span: Span) -> Result<T, Damaged> {
        let bytes = self.bytes(span.start, span.length).filter(|bytes| checksum(bytes) == span.checksum);
        postcard::from_bytes(&bytes.ok_or(Damaged)?).map_err(|_| Damaged)
    }
}

impl Segment {
    /// Opens a segment and reads its head. Returns `None` if there is none that this version can use.
    pub fn open(path: &Path) -> Option<Self> {
        let file = crate::workspace::open_regular(path).ok()?;
        let size = file.metadata().ok()?.len();
        let store = Store::Disk { file, length: size };
        let trailer = store.bytes(size.checked_sub(TRAILER_BYTES)?, TRAILER_BYTES)?;
        let numbers: Vec<_> = trailer.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)).collect();
        let [start, length, checksum, VERSION] = numbers[..] else { return None };
        Some(Self { head: store.read(Span { start, length, checksum }).ok()?, store })
    }

    /// Reads the place of each chunk of `file`.
    pub fn places(&self, file: &FileRow) -> Result<Vec<Place>, Damaged> {
        self.store.read(file.places)
    }

    /// Reads the block of terms at `span`.
    pub fn block(&self, span: Span) -> Result<Block, Damaged> {
        self.store.read(span)
    }

    /// Reads the postings at `span`, and turns their stored steps into chunk numbers.
    pub fn postings_at(&self, span: Span) -> Result<Vec<Posting>, Damaged> {
        let mut postings: Vec<Posting> = self.store.read(span)?;
        let mut chunk: u32 = 0;
        for posting in &mut postings {
            chunk =
                chunk.checked_add(posting.chunk).filter(|at| (*at as usize) < self.head.chunks.len()).ok_or(Damaged)?;
            posting.chunk = chunk;
        }
        Ok(postings)
    }

    /// Reads the postings of `term`. There are none if the segment does not have it.
    pub fn postings(&self, term: &str) -> Result<Vec<Posting>, Damaged> {
        let blocks = &self.head.blocks;
        let Some(at) = blocks.partition_point(|(first, _)| first.as_str() <= term).checked_sub(1) else {
            return Ok(Vec::new());
        };
        let found = self.block(blocks[at].1)?.into_iter().find(|(known, _)| known == term);
        found.map_or(Ok(Vec::new()), |(_, span)| self.postings_at(span))
    }
}

/// Builds the bytes of a segment in memory.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
}

impl Writer {
    /// Appends a value, and returns where it lies.
    pub fn put(&mut self, value: &impl Serialize) -> Span {
        // Lists and numbers always serialize. If one did not, reading it would find the segment damaged.
        let bytes = postcard::to_stdvec(value).unwrap_or_default();
        let span = Span { start: self.bytes.len() as u64, length: bytes.len() as u64, checksum: checksum(&bytes) };
        self.bytes.extend(bytes);
        span
    }

    /// Appends the postings of one term, which must be in the order of their chunks.
    pub fn put_postings(&mut self, mut postings: Vec<Posting>) -> Span {
        let mut before = 0;
        for posting in postings.iter_mut() {
            posting.chunk -= std::mem::replace(&mut before, posting.chunk);
        }
        self.put(&postings)
    }

    /// Appends the head, and saves the segment at `path`. The segment can be searched even if it could not be saved.
    pub fn finish(mut self, head: Head, path: &Path) -> (Segment, std::io::Result<()>) {
        let span = self.put(&head);
        self.bytes.extend([span.start, span.length, span.checksum, VERSION].into_iter().flat_map(u64::to_le_bytes));
        let saved = crate::workspace::write_private(path, &self.bytes);
        (Segment { head, store: Store::Memory(self.bytes) }, saved)
    }
}

/// A fast hash that is not cryptographic. It may differ between Rust releases.
pub fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
