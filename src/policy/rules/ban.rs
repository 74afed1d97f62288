//! A command that the user has denied, found however it is wrapped.

use std::fmt;

use crate::i18n::message;
use crate::policy::command::{Analysis, Certainty, Word};
use crate::protocol::PinnedRule;
use crate::text::one_line;

/// A command that the user has denied, given by its leading words.
#[derive(Clone, Debug, PartialEq)]
pub struct Ban {
    words: Vec<String>,
    /// The pinned rule that it belongs to, unless it comes from the settings.
    pub rule: Option<PinnedRule>,
}

/// How sure it is that a command breaks a ban.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// A word that decides it is known only when the command runs.
    Possible,
    Certain,
}

impl Ban {
    /// Reads a rule as the user wrote it. `None` if it has no words.
    pub fn new(text: &str, rule: Option<&PinnedRule>) -> Option<Self> {
        Some(Self { words: super::leading_words(text)?, rule: rule.cloned() })
    }

    /// How surely a command breaks this ban, or `None` if it does not.
    pub fn broken_by(&self, command: &str, analysis: &Analysis) -> Option<Match> {
        if analysis.hides_code && self.is_spelled_in(command) {
            return Some(Match::Certain);
        }
        analysis.invocations.iter().filter_map(|words| self.matches(words)).max()
    }

    /// For code in another language, such as `subprocess.run(["git", "push"])`.
    fn is_spelled_in(&self, text: &str) -> bool {
        let tokens = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).filter(|token| !token.is_empty());
        tokens.collect::<Vec<_>>().windows(self.words.len()).any(|run| run == self.words)
    }

    fn matches(&self, words: &[Word]) -> Option<Match> {
        let ((program, arguments), (banned, rest)) = (words.split_first()?, self.words.split_first()?);
        let name = |path: &str| crate::platform::program_name(path).to_lowercase();
        let mut found = match name(&program.text) == name(banned) {
            true => Match::Certain,
            false if arguments.is_empty() && is_unknown(program) => return Some(Match::Possible),
            false => is_unknown(program).then_some(Match::Possible)?,
        };
        let (options, operands): (Vec<_>, Vec<_>) = rest.iter().partition(|word| word.starts_with('-'));
        for option in options {
            let unless_hidden = || arguments.iter().any(is_unknown).then_some(Match::Possible);
            found = found.min(has_option(arguments, option).then_some(Match::Certain).or_else(unless_hidden)?);
        }
        // An alias made on the spot can stand for any subcommand.
        let has_alias = arguments.iter().any(|word| word.text.starts_with("alias."));
        Some(found.min(leads_with(arguments, &operands).or(has_alias.then_some(Match::Possible))?))
    }
}

fn is_unknown(word: &Word) -> bool {
    word.certainty == Certainty::Unknown || (word.is_glob && word.text != "[")
}

/// The letters of `-rf` may also be given apart.
fn has_option(arguments: &[Word], option: &str) -> bool {
    let clusters =
        || arguments.iter().filter_map(|word| word.text.strip_prefix('-')).filter(|rest| !rest.starts_with('-'));
    arguments.iter().any(|word| word.text.split('=').next() == Some(option))
        || (!option.starts_with("--")
            && option.chars().skip(1).all(|letter| clusters().any(|cluster| cluster.contains(letter))))
}

/// Whether the first operands are `wanted`. Options may come between, each perhaps with a value.
fn leads_with(arguments: &[Word], wanted: &[&String]) -> Option<Match> {
    let mut wanted = wanted.iter().peekable();
    let mut may_be_value = false;
    let mut passed_unknown = false;
    for word in arguments {
        let Some(next) = wanted.peek() else { break };
        let is_option = word.text.starts_with(['-', '+']);
        if word.text == ***next {
            wanted.next();
        } else if !is_option && !may_be_value {
            return (is_unknown(word) || passed_unknown).then_some(Match::Possible);
        } else {
            passed_unknown |= is_unknown(word) && !is_option && arguments.last() == Some(word);
        }
        may_be_value = is_option && !word.text.contains('=');
    }
    if wanted.peek().is_none() { Some(Match::Certain) } else { passed_unknown.then_some(Match::Possible) }
}

impl fmt::Display for Ban {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.words.join(" ");
        let message = match &self.rule {
            Some(rule) => message!(
                "`%{words}` is denied by the user's rule \"%{quote}\"",
                words,
                quote = one_line(&rule.quote, 200)
            ),
            None => message!("`%{words}` is denied by the user's settings", words),
        };
        message.fmt(f)
    }
}
