//! Having the model quote the constraints in the user's messages, and checking each quote.

use futures_util::{StreamExt, stream};

use crate::context::excerpt::{GAP, sentence_with};
use crate::context::rules::{MAX_CONSTRAINT_CHARS, is_too_short, spelled_in, squeeze};
use crate::context::side::{PARALLEL_REQUESTS, SideRequests, listed};
use crate::context::view::{Constraints, Item};
use crate::ledger::Constraint;
use crate::prompt::template;
use crate::text::fit::chars_within;
use crate::text::{estimate_tokens, head, one_line};

const MAX_REQUESTS: usize = 16;
/// A message that fills more requests than this is a log or a dump, and is not read.
const MAX_REQUESTS_FOR_MESSAGE: u64 = 4;
const MAX_QUOTES_IN_ANSWER: usize = 500;
const WITHDRAWAL_MARK: &str = "WITHDRAWN";

/// What the model found, as far as the user really wrote it.
#[derive(Clone, Default)]
pub struct Quotes {
    /// The messages for which every answer was usable.
    pub read: Vec<u64>,
    pub constraints: Vec<Constraint>,
    /// Constraints on record, each with the later words that take it back.
    pub withdrawn: Vec<(Constraint, String)>,
}

/// The material of one request.
#[derive(Default)]
struct Batch<'a> {
    messages: Vec<&'a Item>,
    text: String,
    tokens: u64,
}

/// Searches those of `messages` that have not been read yet, with at most `request_tokens` in a request.
pub async fn find(side: &SideRequests<'_>, messages: &[Item], record: &Constraints, request_tokens: u64) -> Quotes {
    let (known, preface) = preface(side, record, request_tokens / 2);
    let is_readable = |item: &&Item| item.tokens <= request_tokens * MAX_REQUESTS_FOR_MESSAGE;
    let unread: Vec<_> = messages.iter().filter(|item| !record.was_read(item.seq)).filter(is_readable).collect();
    let batches = batches(&unread, request_tokens.saturating_sub(estimate_tokens(&preface)).max(100));
    let (asked, left_over) = batches.split_at(batches.len().min(MAX_REQUESTS));
    let materials: Vec<_> = asked.iter().map(|batch| format!("{preface}{}", batch.text.trim_end())).collect();
    let requests: Vec<_> = materials.iter().map(|text| side.ask(template!("memory/constraints"), &[], text)).collect();
    let answers: Vec<_> = stream::iter(requests).buffered(PARALLEL_REQUESTS).collect().await;

    let mut quotes = Quotes { read: unread.iter().map(|item| item.seq).collect(), ..Quotes::default() };
    let mut missed: Vec<_> = left_over.iter().collect();
    for ((batch, material), answer) in asked.iter().zip(&materials).zip(answers) {
        // A model that echoes its input would put every line on record.
        let answer = answer.filter(|answer| estimate_tokens(answer) <= (estimate_tokens(material) * 3 / 2).max(100));
        if !answer.is_some_and(|answer| quotes.take(&answer, batch, &known)) {
            missed.push(batch);
        }
    }
    quotes.read.retain(|seq| missed.iter().flat_map(|batch| &batch.messages).all(|item| item.seq != *seq));
    quotes
}

/// The latest constraints on record that fit in `tokens`, and the text that numbers them for the model.
fn preface<'a>(side: &SideRequests<'_>, record: &'a Constraints, mut tokens: u64) -> (Vec<&'a Constraint>, String) {
    let mut known = Vec::new();
    for constraint in record.in_force.iter().rev() {
        let Some(left) = tokens.checked_sub(Constraints::tokens_of(constraint)) else { break };
        tokens = left;
        known.push(constraint);
    }
    if known.is_empty() {
        return (known, String::new());
    }
    known.reverse();
    let line = |(number, constraint): (usize, &&Constraint)| format!("{number}. {}", one_line(&constraint.text, 2000));
    let lines: Vec<_> = (1..).zip(&known).map(line).collect();
    (known, side.prompts.render(template!("memory/withdrawals"), &[("constraints", &lines.join("\n"))]) + "\n\n")
}

/// Packs the messages in order. One that is too long for a request goes in pieces, cut between lines if it has any.
fn batches<'a>(messages: &[&'a Item], tokens: u64) -> Vec<Batch<'a>> {
    let mut batches: Vec<Batch> = Vec::new();
    for message in messages {
        let mut rest = message.text();
        while !rest.is_empty() {
            let mut piece = head(rest, chars_within(rest, tokens).max(1));
            if piece.len() < rest.len()
                && let Some((lines, _)) = piece.rsplit_once('\n')
                && lines.len() > piece.len() / 2
            {
                piece = lines;
            }
            rest = rest.split_at(piece.len()).1;
            let size = estimate_tokens(piece) + 1;
            let mut batch = batches.pop_if(|last| last.tokens + size <= tokens).unwrap_or_default();
            batch.messages.push(message);
            batch.text.extend([piece, "\n\n"]);
            batch.tokens += size;
            batches.push(batch);
        }
    }
    batches
}

impl Quotes {
    /// Keeps the lines of `answer` that are the user's words. Returns whether the answer was usable.
    fn take(&mut self, answer: &str, batch: &Batch, known: &[&Constraint]) -> bool {
        let squeezed: Vec<_> = batch.messages.iter().map(|message| squeeze(message.text())).collect();
        let said = |quote: &str| {
            if is_too_short(quote) || quote.contains(GAP) || quote.chars().count() > MAX_CONSTRAINT_CHARS {
                return None;
            }
            let wanted = squeeze(quote);
            let message = batch.messages[squeezed.iter().rposition(|text| text.contains(&wanted))?];
            let sentence = sentence_with(message.text(), spelled_in(message.text(), quote)?)?;
            Some(Constraint { entry: message.seq, text: sentence.into(), is_added: false })
        };
        if answer.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("none") {
            return true;
        }
        let mut is_usable = false;
        for line in listed(answer).iter().take(MAX_QUOTES_IN_ANSWER) {
            if let Some((number, words)) = withdrawal_in(line) {
                if let (Some(constraint), Some(later)) = (known.get(number.wrapping_sub(1)), said(words))
                    && later.entry > constraint.entry
                    && later.text != constraint.text
                {
                    self.withdrawn.push(((*constraint).clone(), later.text));
                    is_usable = true;
                }
            } else if let Some(constraint) = said(line) {
                self.constraints.push(constraint);
                is_usable = true;
            } else {
                is_usable |= line == "NONE" || known.iter().any(|constraint| constraint.text == *line);
            }
        }
        is_usable
    }
}

/// The number and the words of a line such as `WITHDRAWN 3: commit it now`.
fn withdrawal_in(line: &str) -> Option<(usize, &str)> {
    let (number, words) = line.strip_prefix(WITHDRAWAL_MARK)?.split_once([':', '：'])?;
    let words = words.trim_matches(|c: char| c.is_whitespace() || "\"“”「」".contains(c));
    Some((number.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?, words))
}
