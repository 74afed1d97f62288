//! Scoring chunks against a query: BM25 of the chunk and of its file, and matches in names and paths.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Hit;
use super::chunks::Shape;
use super::index::{ChunkRow, Damaged, FileRow, Index, Posting};
use super::paths::Role;
use super::query::{Concept, Name, Query};

/// BM25's usual constants: how soon repeats stop counting, and how much length counts against a text.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// Chunks differ in length far more than files do, and the shortest are seldom the answer.
const CHUNK_B: f32 = 0.5;

// What a match is worth in each place, beside 1 for a chunk's text.
const IN_SUMMARY: f32 = 0.4;
const IN_NAME: f32 = 0.5;
/// Shared among the words of a name, so that a name with nothing else in it wins.
const FILLS_NAME: f32 = 0.5;
const IS_NAME: f32 = 4.0;
const IN_OWNER: f32 = 0.4;
const IN_FILE: f32 = 1.0;
const IN_FILE_NAME: f32 = 1.0;
/// Shared among the words of a file's name, and weighed by how rare the word is among file names. A project's main
/// words are in all of its files, but name only a few.
const FILLS_FILE_NAME: f32 = 0.5;
const IN_FOLDER: f32 = 0.5;

// When the question is only a name, what has that name gains this many times the best score.
const LEAD_OF_TYPE: f32 = 3.0;
const LEAD_OF_MEMBER: f32 = 3.0;
const LEAD_OF_CODE_FILE: f32 = 2.0;
const LEAD_OF_OTHER: f32 = 1.0;

/// A larger file is more often where the work is done. Its length counts to this power, within `LENGTH_RANGE`.
const LENGTH_POWER: f32 = 0.05;
const LENGTH_RANGE: f32 = 8.0;
/// For the rest of the repository, and for added folders.
const OUTSIDE_WORKSPACE: f32 = 0.7;

/// Each further hit in a file is worth this much of the one before.
const SAME_FILE: f32 = 0.7;

/// The best `top` chunks for the question `text`, the best first.
pub fn rank(index: &Index, text: &str, top: usize) -> Result<Vec<Hit>, Damaged> {
    // A damaged term is taken as known, so that looking it up reports the damage.
    let query = Query::new(text, |term| !index.postings(term).is_ok_and(|postings| postings.is_empty()));
    let mut ranker = Ranker::new(index, &query);
    for concept in &query.concepts {
        ranker.add(concept)?;
    }
    ranker.best(top)
}

struct File<'a> {
    row: &'a FileRow,
    first_chunk: usize,
    score: f32,
    /// A word of the question is in its name.
    is_in_name: bool,
}

struct Ranker<'a> {
    index: &'a Index,
    query: &'a Query,
    files: Vec<File<'a>>,
    chunks: Vec<ChunkRow>,
    /// For each chunk. `None` if its file has changed since.
    file_of: Vec<Option<u32>>,
    scores: Vec<f32>,
    live_files: f32,
    live_chunks: f32,
    live_terms: f32,
}

impl<'a> Ranker<'a> {
    fn new(index: &'a Index, query: &'a Query) -> Self {
        let chunks = index.chunks();
        let mut files = Vec::new();
        let mut file_of = Vec::with_capacity(chunks.len());
        let mut live_files = 0_u64;
        let mut live_chunks = 0_u64;
        let mut live_terms = 0_u64;
        for (row, is_live) in index.files() {
            let first_chunk = file_of.len();
            let at = files.len() as u32;
            file_of.resize(first_chunk + row.chunks as usize, is_live.then_some(at));
            files.push(File { row, first_chunk, score: 0.0, is_in_name: false });
            if is_live && row.chunks > 0 {
                live_files += 1;
                live_chunks += u64::from(row.chunks);
                live_terms += u64::from(row.terms);
            }
        }
        let [live_files, live_chunks, live_terms] = [live_files, live_chunks, live_terms].map(|n| n.max(1) as f32);
        Self {
            index,
            query,
            files,
            scores: vec![0.0; chunks.len()],
            chunks,
            file_of,
            live_files,
            live_chunks,
            live_terms,
        }
    }

    fn file_of(&self, posting: &Posting) -> Option<usize> {
        Some((*self.file_of.get(posting.chunk as usize)?)? as usize)
    }

    /// Each chunk and file gains the score of whichever of the concept's terms suits it best.
    fn add(&mut self, concept: &Concept) -> Result<(), Damaged> {
        let mut in_chunks = Vec::new();
        let mut in_files = Vec::new();
        // A stand-in counts as no rarer than the word that was asked for.
        let mut ceiling = (f32::MAX, f32::MAX, f32::MAX);
        for (at, (term, weight)) in concept.iter().enumerate() {
            let mut postings = self.index.postings(term)?;
            postings.retain(|posting| self.file_of(posting).is_some());
            let by_file: Vec<_> = postings.chunk_by(|a, b| self.file_of(a) == self.file_of(b)).collect();
            let in_chunk = rarity(postings.len(), self.live_chunks).min(ceiling.0);
            let in_file = rarity(by_file.len(), self.live_files).min(ceiling.1);
            let named_files = postings.iter().filter(|posting| posting.is_in(Posting::FILE_NAME)).count();
            let in_file_name = rarity(named_files, self.live_files).min(ceiling.2);
            if at == 0 && !postings.is_empty() {
                ceiling = (in_chunk, in_file, in_file_name);
            }
            let is_identifier = self.query.identifiers.contains(term);
            let score = |posting: &Posting| weight * in_chunk * self.chunk_match(*posting, is_identifier);
            in_chunks.extend(postings.iter().map(|posting| (posting.chunk as usize, score(posting))));
            for postings in by_file {
                let file = self.file_of(&postings[0]).ok_or(Damaged)?;
                let row = self.files[file].row;
                let mut score = in_file * self.file_match(row, postings);
                if postings[0].is_in(Posting::FILE_NAME) {
                    score += in_file_name * FILLS_FILE_NAME / f32::from(row.name_words);
                    self.files[file].is_in_name = true;
                }
                in_files.push((file, weight * score));
            }
        }
        for (chunk, score) in best_of_each(in_chunks) {
            self.scores[chunk] += score;
        }
        for (file, score) in best_of_each(in_files) {
            self.files[file].score += score;
        }
        Ok(())
    }

    fn chunk_match(&self, posting: Posting, is_identifier: bool) -> f32 {
        let chunk = self.chunks[posting.chunk as usize];
        let length = f32::from(chunk.terms) * self.live_chunks / self.live_terms;
        let bonuses = [
            (Posting::SUMMARY, IN_SUMMARY),
            (Posting::NAME, IN_NAME + FILLS_NAME / f32::from(chunk.name_words)),
            (Posting::WHOLE_NAME, if is_identifier { IS_NAME } else { 0.0 }),
            (Posting::OWNER, IN_OWNER),
            // Just enough to be a hit, for a file that only its name matches.
            (Posting::FILE_NAME | Posting::FOLDER, f32::EPSILON),
        ];
        saturate(posting.count.into(), length, CHUNK_B) + earned(posting, &bonuses)
    }

    fn file_match(&self, file: &FileRow, postings: &[Posting]) -> f32 {
        let count = postings.iter().map(|posting| f32::from(posting.count)).sum();
        IN_FILE * saturate(count, self.length_of(file), B)
            + earned(postings[0], &[(Posting::FILE_NAME, IN_FILE_NAME), (Posting::FOLDER, IN_FOLDER)])
    }

    /// As a multiple of the average.
    fn length_of(&self, file: &FileRow) -> f32 {
        file.terms as f32 * self.live_files / self.live_terms
    }

    /// Source comes before tests unless the question says otherwise, and the workspace before other folders.
    fn role_weight(&self, file: &FileRow, shape: Shape) -> f32 {
        let role = file.role;
        let is_test = role == Role::Test || shape == Shape::Test;
        let by_role = match role {
            _ if is_test && self.query.wants_tests => 1.1,
            _ if is_test => 0.35,
            Role::Prose if self.query.wants_prose => 1.2,
            Role::Prose => 0.8,
            Role::Copied => 0.6,
            Role::Data => 0.3,
            Role::Source | Role::Test => 1.0,
        };
        let is_outside = file.path.starts_with("../") || Path::new(&file.path).is_absolute();
        if is_outside { by_role * OUTSIDE_WORKSPACE } else { by_role }
    }

    /// A class stands for all its methods, so it comes before a function. Both come before the lines between them.
    fn prior(&self, file: &FileRow, shape: Shape) -> f32 {
        let by_shape = match shape {
            Shape::Class => 1.15,
            Shape::Function | Shape::Type | Shape::Test => 1.0,
            Shape::Value => 0.85,
            Shape::Paragraph => 0.75,
        };
        let by_length = self.length_of(file).clamp(1.0 / LENGTH_RANGE, LENGTH_RANGE).powf(LENGTH_POWER);
        self.role_weight(file, shape) * by_shape * by_length
    }

    /// Lifts what has just this name above all that only mentions it, by one hit for each file.
    fn lift_named(&self, name: &Name, candidates: &mut [Candidate]) -> Result<(), Damaged> {
        let chunks_with = |term: &str, field: u8| -> Result<HashSet<usize>, Damaged> {
            let postings = self.index.postings(term)?.into_iter().filter(|posting| posting.is_in(field));
            Ok(postings.map(|posting| posting.chunk as usize).collect())
        };
        let named = chunks_with(&name.term, Posting::WHOLE_NAME)?;
        let owned = name.owner.as_ref().map(|owner| chunks_with(owner, Posting::OWNER)).transpose()?;
        let best = candidates.iter().map(|candidate| candidate.score).fold(0.0, f32::max);
        let mut lifted = HashMap::new();
        for (at, candidate) in candidates.iter().enumerate() {
            let file = &self.files[candidate.file];
            let chunk = file.first_chunk + candidate.nth;
            let ChunkRow { shape, spelling, .. } = self.chunks[chunk];
            let mut lead = 0.0;
            if named.contains(&chunk) && spelling == name.spelling {
                lead += if matches!(shape, Shape::Class | Shape::Type) { LEAD_OF_TYPE } else { LEAD_OF_OTHER };
                if owned.as_ref().is_some_and(|owned| owned.contains(&chunk)) {
                    lead += LEAD_OF_MEMBER;
                }
            }
            if file.is_in_name && name.is_of_file(candidate.path) {
                lead += if shape == Shape::Paragraph { LEAD_OF_OTHER } else { LEAD_OF_CODE_FILE };
            }
            let score = candidate.score + lead * best * self.role_weight(file.row, shape);
            if lead > 0.0 && lifted.get(&candidate.file).is_none_or(|(_, highest)| score > *highest) {
                lifted.insert(candidate.file, (at, score));
            }
        }
        for (at, score) in lifted.into_values() {
            candidates[at].score = score;
        }
        Ok(())
    }

    fn best(&self, top: usize) -> Result<Vec<Hit>, Damaged> {
        let matched = self.scores.iter().zip(&self.file_of).enumerate().filter(|(_, (score, _))| **score > 0.0);
        let scored = matched.filter_map(|(chunk, (score, file))| {
            let at = (*file)? as usize;
            let file = &self.files[at];
            let score = (score + file.score) * self.prior(file.row, self.chunks[chunk].shape);
            Some(Candidate { score, path: &file.row.path, nth: chunk - file.first_chunk, file: at })
        });
        let mut candidates: Vec<_> = scored.collect();
        if let Some(name) = &self.query.name {
            self.lift_named(name, &mut candidates)?;
        }
        let enough = top.saturating_mul(50);
        if candidates.len() > enough {
            candidates.select_nth_unstable_by(enough, Candidate::order);
            candidates.truncate(enough);
        }
        candidates.sort_unstable_by(Candidate::order);
        let mut worth = HashMap::new();
        for candidate in &mut candidates {
            candidate.score *= *worth.entry(candidate.file).and_modify(|worth| *worth *= SAME_FILE).or_insert(1.0);
        }
        candidates.sort_unstable_by(Candidate::order);
        let hit = |it: &Candidate| {
            Ok(Hit { path: it.path.into(), place: self.index.place(it.file, it.nth)?, score: it.score })
        };
        candidates.iter().take(top).map(hit).collect()
    }
}

struct Candidate<'a> {
    score: f32,
    path: &'a str,
    /// Among the chunks of its file.
    nth: usize,
    file: usize,
}

impl Candidate<'_> {
    /// Ties go by path, so that the order in which files were indexed never shows.
    fn order(a: &Self, b: &Self) -> std::cmp::Ordering {
        b.score.total_cmp(&a.score).then_with(|| (a.path, a.nth).cmp(&(b.path, b.nth)))
    }
}

/// BM25's inverse document frequency.
pub fn rarity(having: usize, all: f32) -> f32 {
    (1.0 + (all - having as f32 + 0.5) / (having as f32 + 0.5)).ln()
}

/// BM25's term frequency. `length` is a multiple of the average.
pub fn saturate(count: f32, length: f32, b: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - b + b * length))
}

fn earned(posting: Posting, bonuses: &[(u8, f32)]) -> f32 {
    bonuses.iter().filter(|(field, _)| posting.is_in(*field)).map(|(_, bonus)| bonus).sum()
}

fn best_of_each(mut scores: Vec<(usize, f32)>) -> impl Iterator<Item = (usize, f32)> {
    scores.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    scores.dedup_by_key(|(at, _)| *at);
    scores.into_iter()
}
