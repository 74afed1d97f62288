//! A shell word as the program receives it: quotes removed, braces and known variables expanded.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::CharIndices;

use super::findings::Doubt;

/// How many words one word's braces may turn into.
const MAX_ALTERNATIVES: usize = 64;
const MAX_RANGE_WORDS: u128 = 100_000;
/// A variable that doubles itself would otherwise fill the memory.
const MAX_VALUE_BYTES: usize = 4096;
/// Variables that are named like this may hold a password.
const SECRET_VARIABLES: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

/// How well a word's text is known before the command runs, ordered from the best known to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    Literal,
    /// The names of files in the workspace, as `find` gives them to `-exec`.
    Found,
    /// Such names after they were cut at spaces, so that one could pass for an option.
    Listed,
    /// Known only when it runs. The text is the best guess.
    Unknown,
}

/// One word of a command after expansion, with how well its text is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub text: String,
    pub certainty: Certainty,
    /// It has wildcards that the shell will expand.
    pub is_glob: bool,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A word whose value is known only when the command runs.
    pub fn unknown(guess: impl Into<String>) -> Self {
        Self { certainty: Certainty::Unknown, ..Self::literal(guess) }
    }

    /// Whether its text is known for certain. It may still have wildcards.
    pub fn is_literal(&self) -> bool {
        self.certainty == Certainty::Literal
    }

    /// The program gets exactly this text.
    pub fn is_plain(&self) -> bool {
        self.is_literal() && !self.is_glob
    }

    /// Whether ranges such as `{1..999999999}` would make bash build very many words of it.
    pub fn has_huge_range(&self) -> bool {
        let size = |braced: &str| {
            let mut ends = braced.split_once('}')?.0.split("..");
            let (first, last) = (ends.next()?, ends.next()?);
            Some(match (first.parse::<i128>(), last.parse::<i128>()) {
                (Ok(first), Ok(last)) => first.abs_diff(last).saturating_add(1),
                _ => 26,
            })
        };
        !self.is_literal()
            && self.text.split('{').skip(1).filter_map(size).fold(1, u128::saturating_mul) > MAX_RANGE_WORDS
    }

    /// The same word, with its certainty lowered to `certainty` if it was better.
    pub fn at_best(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }
}

/// Whether a variable's name suggests that it holds a key or a password.
pub fn names_a_secret_variable(name: &str) -> bool {
    SECRET_VARIABLES.iter().any(|part| name.to_uppercase().contains(part))
}

/// What a word's expansions stand for.
pub struct Scope<'a> {
    pub variables: &'a HashMap<String, Word>,
    /// Command and process substitutions, by their offset in the word: where each ends, and its output.
    pub substitutions: &'a HashMap<usize, (usize, Word)>,
    /// The value of an assignment is not split at spaces.
    pub splits: bool,
}

#[derive(Default)]
pub struct Expansion {
    pub words: Vec<Word>,
    /// Why the word proves nothing, whatever program gets it.
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Bare(char),
    Quoted(char),
    /// From an unquoted variable: a wildcard or a separator, but never a brace.
    Expanded(char),
    /// Makes a word even of nothing, as `""` does, and says how well it is known.
    Mark(Certainty),
    /// The word stands for a wildcard's matches.
    Glob,
}

struct Lexer<'a> {
    source: &'a str,
    chars: Peekable<CharIndices<'a>>,
    scope: &'a Scope<'a>,
    pieces: Vec<Piece>,
    doubt: Option<Doubt>,
}

/// Expands the text of one shell word into the words that the program gets. Wildcards stay as they are.
pub fn expand(source: &str, scope: &Scope) -> Expansion {
    let mut lexer = Lexer { source, chars: source.char_indices().peekable(), scope, pieces: Vec::new(), doubt: None };
    lexer.read();
    let mut alternatives = vec![lexer.pieces];
    let mut words = Vec::new();
    let mut budget = if scope.splits { 2 * MAX_ALTERNATIVES } else { 0 };
    while let Some(pieces) = alternatives.pop() {
        match split_braces(&pieces) {
            Some(split) if split.len() <= budget && pieces.len() <= MAX_VALUE_BYTES => {
                budget -= split.len();
                alternatives.extend(split.into_iter().rev());
            }
            Some(_) => words.push(Word::unknown(source)),
            None => words.extend(assemble(&pieces, scope)),
        }
    }
    Expansion { words, doubt: lexer.doubt }
}

impl Lexer<'_> {
    fn read(&mut self) {
        let mut in_quotes = false;
        while let Some((at, c)) = self.chars.next() {
            if let Some((end, output)) = self.scope.substitutions.get(&at) {
                self.skip_to(*end);
                self.push_value(output, in_quotes);
                continue;
            }
            match c {
                '"' => {
                    in_quotes = !in_quotes;
                    self.pieces.push(Piece::Mark(Certainty::Literal));
                }
                '\\' => match self.chars.next_if(|(_, next)| !in_quotes || "$`\"\\\n".contains(*next)) {
                    Some((_, '\n')) => {}
                    escaped => self.pieces.push(Piece::Quoted(escaped.map_or(c, |(_, next)| next))),
                },
                '$' => self.dollar(at, in_quotes),
                '`' => self.unreadable(),
                _ if in_quotes => self.pieces.push(Piece::Quoted(c)),
                '\'' => self.single_quotes(false),
                ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => self.unreadable(),
                _ => self.pieces.push(Piece::Bare(c)),
            }
        }
        if in_quotes {
            self.unreadable();
        }
    }

    fn unreadable(&mut self) {
        self.doubt = Some(Doubt::UnreadableWord);
        self.pieces.push(Piece::Mark(Certainty::Unknown));
    }

    fn skip_to(&mut self, end: usize) {
        while self.chars.next_if(|(at, _)| *at < end).is_some() {}
    }

    fn take_while(&mut self, limit: usize, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.chars.next_if(|(_, c)| wanted(*c))).take(limit).map(|(_, c)| c).collect()
    }

    fn single_quotes(&mut self, with_escapes: bool) {
        self.pieces.push(Piece::Mark(Certainty::Literal));
        while let Some((_, c)) = self.chars.next() {
            let c = match c {
                '\'' => return,
                '\\' if with_escapes => self.escape(),
                _ => c,
            };
            self.pieces.push(Piece::Quoted(c));
        }
        self.unreadable();
    }

    /// After a backslash in `$'…'`.
    fn escape(&mut self) -> char {
        let octal = self.take_while(3, |c| c.is_digit(8));
        let hex =
            |lexer: &mut Self, limit| u32::from_str_radix(&lexer.take_while(limit, |c| c.is_ascii_hexdigit()), 16);
        let code = u32::from_str_radix(&octal, 8).ok().or_else(|| match self.chars.next()?.1 {
            'n' => Some(10),
            'r' => Some(13),
            't' => Some(9),
            'x' => hex(self, 2).ok(),
            'u' => hex(self, 4).ok(),
            c @ ('\\' | '\'' | '"') => Some(c.into()),
            _ => None,
        });
        code.filter(|code| (1..128).contains(code)).and_then(char::from_u32).unwrap_or_else(|| {
            self.unreadable();
            char::REPLACEMENT_CHARACTER
        })
    }

    fn dollar(&mut self, at: usize, in_quotes: bool) {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, rest) = match self.chars.peek().map(|(_, next)| *next) {
            Some('\'') if !in_quotes => {
                self.chars.next();
                return self.single_quotes(true);
            }
            Some('"') if !in_quotes => return self.unreadable(),
            Some('(' | '[' | '\\') => return self.unreadable(),
            Some('{') => {
                self.chars.next();
                let inside = (self.take_while(usize::MAX, is_name), self.take_while(usize::MAX, |c| c != '}'));
                self.chars.next();
                inside
            }
            Some(c) if c.is_ascii_digit() || "@*#?$!-".contains(c) => (self.take_while(1, |_| true), String::new()),
            Some(c) if is_name(c) => (self.take_while(usize::MAX, is_name), String::new()),
            _ => return self.pieces.push(Piece::Quoted('$')),
        };
        // The other operators assign, or evaluate text that can hold a command.
        let is_plain = [":-", ":?", "%", "#"].iter().any(|operator| rest.starts_with(operator))
            && !rest.contains(|c| "$`'\"\\(){[<>".contains(c));
        if !rest.is_empty() && !is_plain {
            self.unreadable();
        }
        let end = self.chars.peek().map_or(self.source.len(), |(end, _)| *end);
        let value = match self.scope.variables.get(&name) {
            Some(value) if rest.is_empty() => value.clone(),
            Some(value) if rest.starts_with(':') => value.clone().at_best(Certainty::Unknown),
            _ => {
                if names_a_secret_variable(&name) {
                    self.doubt = Some(Doubt::UsesSecretVariable);
                }
                let written = self.source.get(at..end).unwrap_or_default();
                Word::unknown(rest.strip_prefix(":-").filter(|fallback| !fallback.is_empty()).unwrap_or(written))
            }
        };
        self.push_value(&value, in_quotes);
    }

    fn push_value(&mut self, value: &Word, in_quotes: bool) {
        if self.pieces.len() > MAX_VALUE_BYTES || value.text.len() > MAX_VALUE_BYTES {
            return self.pieces.push(Piece::Mark(Certainty::Unknown));
        }
        let stands_for_names = value.is_glob || value.certainty == Certainty::Found;
        let certainty =
            if stands_for_names && !in_quotes { value.certainty.max(Certainty::Listed) } else { value.certainty };
        let mark = (certainty != Certainty::Literal).then_some(Piece::Mark(certainty));
        self.pieces.extend(mark);
        self.pieces.extend(value.is_glob.then_some(Piece::Glob));
        for c in value.text.chars() {
            self.pieces.push(if in_quotes { Piece::Quoted(c) } else { Piece::Expanded(c) });
            if c.is_ascii_whitespace() {
                self.pieces.extend(mark);
            }
        }
    }
}

/// The alternatives of the first `{a,b}`, if there is one.
fn split_braces(pieces: &[Piece]) -> Option<Vec<Vec<Piece>>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Bare('{') => open.push(vec![at]),
            Piece::Bare(',') => {
                if let Some(cuts) = open.last_mut() {
                    cuts.push(at);
                }
            }
            Piece::Bare('}') => {
                let Some(mut cuts) = open.pop().filter(|cuts| cuts.len() > 1) else { continue };
                cuts.push(at);
                let around =
                    |cut: &[usize]| [&pieces[..cuts[0]], &pieces[cut[0] + 1..cut[1]], &pieces[at + 1..]].concat();
                return Some(cuts.windows(2).take(2 * MAX_ALTERNATIVES + 1).map(around).collect());
            }
            _ => {}
        }
    }
    None
}

fn assemble(pieces: &[Piece], scope: &Scope) -> Vec<Word> {
    let separates = |piece: &Piece| scope.splits && matches!(piece, Piece::Expanded(' ' | '\t' | '\n'));
    let build = |pieces: &[Piece]| {
        let mut word = Word::default();
        let mut in_braces = false;
        for piece in pieces {
            match *piece {
                Piece::Mark(certainty) => word.certainty = word.certainty.max(certainty),
                Piece::Glob => word.is_glob = true,
                Piece::Quoted(c) => word.text.push(c),
                Piece::Bare(c) | Piece::Expanded(c) => {
                    word.is_glob |= scope.splits && "*?[".contains(c);
                    // A range such as {a..z}, or braces that bash may pair in another way.
                    if (in_braces && c == '.' && word.text.ends_with('.')) || (c == ',' && word.text.contains("{}")) {
                        word.certainty = Certainty::Unknown;
                    }
                    in_braces = c == '{' || (in_braces && c != '}');
                    word.text.push(c);
                }
            }
        }
        if pieces.first() == Some(&Piece::Bare('~')) { with_home(word, scope) } else { word }
    };
    pieces.split(separates).filter(|pieces| !pieces.is_empty()).map(build).collect()
}

fn with_home(word: Word, scope: &Scope) -> Word {
    let (user, rest) = word.text.split_at(word.text.find('/').unwrap_or(word.text.len()));
    let home = match (user, scope.variables.get("HOME")) {
        ("~", Some(home)) => home.clone(),
        ("~" | "~root", _) => Word::unknown("/root"),
        ("~+" | "~-", _) => Word::unknown("."),
        _ => Word::unknown(format!("/home/{}", user.trim_start_matches('~'))),
    };
    Word { text: home.text + rest, ..word }.at_best(home.certainty)
}
