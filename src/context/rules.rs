//! Pinned rules, and the check that a rule quotes the user.

use std::fmt;

use super::excerpt::GAP;

use crate::i18n::{Message, message};
use crate::ledger::{Constraint, LedgerError};
use crate::prompt::{Prompts, template};
use crate::protocol::PinnedRule;
use crate::text::is_han;

/// The longest constraint, whether it is quoted or added.
pub const MAX_CONSTRAINT_CHARS: usize = 1000;
/// What the constraints from `/rules add` may take together. No compaction drops them.
pub const MAX_ADDED_TOKENS: u64 = 2000;

/// Why a rule can't be pinned, or a constraint can't be added.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    NotSaid,
    TooShort,
    Lifted,
    BadSize,
    Ledger(#[from] LedgerError),
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::NotSaid => message!(
                "The quote is not in any message of the user's. Copy their exact words; pin nothing that they did \
                 not say."
            ),
            Self::TooShort => message!("The quote is too short to be a rule. Copy the user's whole sentence."),
            Self::Lifted => {
                message!("The user has lifted this rule. It can be pinned again only if they say it again.")
            }
            Self::BadSize => message!(
                "A rule has 1 to %{limit} characters, and the added ones take %{tokens} tokens at most. \
         Shorten it, remove another, or put it in PAI.md.",
                limit = MAX_CONSTRAINT_CHARS,
                tokens = MAX_ADDED_TOKENS
            ),
            Self::Ledger(inner) => Message::of(inner),
        };
        message.fmt(f)
    }
}

/// The pinned rules of a conversation, and those that the user has lifted.
#[derive(Default)]
pub struct Rules {
    pub in_force: Vec<PinnedRule>,
    /// Quotes, each with the ledger entry that lifted it.
    lifted: Vec<(String, u64)>,
}

impl Rules {
    pub fn pin(&mut self, rule: &PinnedRule) {
        self.in_force.push(rule.clone());
    }

    /// Ends a rule. `seq` is the ledger entry that lifts it: only later words of the user's can pin it again.
    pub fn lift(&mut self, rule: &PinnedRule, seq: u64) {
        self.in_force.retain(|kept| kept != rule);
        self.lifted.retain(|(quote, _)| *quote != rule.quote);
        self.lifted.push((rule.quote.clone(), seq));
    }

    /// The quotes of the rules that were lifted and not pinned again.
    pub fn lifted_quotes(&self) -> Vec<String> {
        let quotes = self.lifted.iter().map(|(quote, _)| quote);
        quotes.filter(|quote| self.in_force.iter().all(|rule| rule.quote != **quote)).cloned().collect()
    }

    /// The user's own spelling of `quote`, from the latest of their `words` that has it. Each comes with its entry.
    pub fn find_quote(&self, quote: &str, words: &[(u64, &str)]) -> Result<String, RuleError> {
        let quote = quote.trim_matches(|c: char| c.is_whitespace() || "\"“”「」".contains(c));
        if is_too_short(quote) {
            return Err(RuleError::TooShort);
        }
        let (seq, said) = words
            .iter()
            .rev()
            .find_map(|(seq, text)| Some((*seq, text.split(GAP).find_map(|piece| spelled_in(piece, quote))?)))
            .ok_or(RuleError::NotSaid)?;
        let was_lifted =
            |(lifted, at): &(String, u64)| *at > seq && (lifted.contains(said) || said.contains(lifted.as_str()));
        if self.lifted.iter().any(was_lifted) { Err(RuleError::Lifted) } else { Ok(said.into()) }
    }
}

/// Whether a quote is so short that nearly any message would have it.
pub fn is_too_short(quote: &str) -> bool {
    quote.chars().filter(|c| c.is_alphanumeric()).map(|c| if is_han(c) { 2 } else { 1 }).sum::<usize>() < 4
}

/// Removes all white space from `text`.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The part of `text` that is `quote` but for spaces, which models add and drop around Han characters.
pub fn spelled_in<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let squeezed = squeeze(text);
    let quote = squeeze(quote);
    let skipped = squeezed.split_once(&quote)?.0.chars().count();
    let mut found = text.char_indices().filter(|(_, c)| !c.is_whitespace()).skip(skipped).take(quote.chars().count());
    let first = found.next()?;
    let (last, c) = found.last().unwrap_or(first);
    text.get(first.0..last + c.len_utf8())
}

/// The quote and what it forbids, on one line.
pub fn describe_rule(rule: &PinnedRule) -> Message {
    let quote = &rule.quote;
    let paths = Message::list(&rule.protect_paths);
    let commands = Message::list(&rule.deny_commands);
    if rule.deny_commands.is_empty() {
        message!("\"%{quote}\" protects %{paths}", quote, paths)
    } else if rule.protect_paths.is_empty() {
        message!("\"%{quote}\" denies %{commands}", quote, commands)
    } else {
        message!("\"%{quote}\" protects %{paths}; denies %{commands}", quote, paths, commands)
    }
}

/// What the model is told of `rules`, if there are any.
pub fn rules_note(rules: &[PinnedRule], prompts: &Prompts) -> Option<String> {
    let lines: Vec<_> = rules.iter().map(describe_rule).collect();
    (!lines.is_empty())
        .then(|| prompts.render(template!("memory/rules"), &[("rules", Message::join(&lines, "\n").english())]))
}

/// What the model is told of `constraints` that are in none of its messages, if there are any.
pub fn constraints_note<'a>(
    constraints: impl IntoIterator<Item = &'a Constraint>,
    prompts: &Prompts,
) -> Option<String> {
    let lines: Vec<_> = constraints.into_iter().map(|constraint| format!("- {}", constraint.text)).collect();
    (!lines.is_empty()).then(|| prompts.render(template!("memory/standing"), &[("rules", &lines.join("\n"))]))
}
