//! Valid syntax that a grammar does not know, rewritten into syntax that it does.

use regex::{Captures, Regex};

use crate::code::language::Language;

/// A pattern, and what takes the place of its group.
type Rewrite = (&'static str, &'static str);

const EXPORTED_KEYWORD: Rewrite =
    (r"\bas (void|null|try|catch|finally|case|if|do|for|let|in|function|delete|enum|new|true|false)\s*[,}]", "x");

const JAVASCRIPT: &[Rewrite] = &[
    EXPORTED_KEYWORD,
    // A keyword as the name of an attribute in JSX, as Vue and Solid write it.
    (r#"\s(class|for|default|in)=["'{]"#, "x"),
];

const TYPESCRIPT: &[Rewrite] = &[
    EXPORTED_KEYWORD,
    // The variance of a type parameter.
    (r"\b(in\s+out|out)\s+[A-Z_]", ""),
    (r"[<,]\s*(in)\s+[A-Z_]", ""),
    // A generic call signature, where no semicolon ends the line before.
    (r"(?m)^\s*(<\w.*?>)\(", ""),
    (r"(?m)^\s*(<\r?\n[^;/]*?\n\s*>)\(", ""),
    (r"(?m)^\s*(global) \{", ""),
    (r"export (default function ?)[(<]", "function f"),
    (r"export (type) \*", ""),
    (r#"\b(import\(["'][^"'\n]*["']\))"#, "M"),
];

const RUST: &[Rewrite] = &[
    (r"\b(str|try|u8|u16|u32|u64|f32|f64|bool|char)!", "m"),
    (r"[\[(](\$|~[~ ]*)[\])]", ""),
    (r"(?m)^\s*(\(\)): ", "T"),
    (r"[<,] ?(-)\d", ""),
    (r"\b(safe) (?:fn|static) ", ""),
    (r"&(raw)\b", "r"),
    (r"(?m)^\s*(#\[\w+\([^\[\]\n]*\)\])", ""),
];

const CPP: &[Rewrite] =
    &[(r"= (\{\})\s*[,)]", "0"), (r"\benum (: [\w: ]+)\{", ""), (r"\b(unsigned|signed|long|short)\(", "f")];

/// Rewrites valid syntax that the grammar lacks. Every line and byte offset stays as it is. `None` if there is nothing
/// to rewrite.
pub fn bridged(language: Language, text: &str) -> Option<String> {
    let rewrites = match language {
        Language::TypeScript | Language::Tsx => TYPESCRIPT,
        Language::JavaScript => JAVASCRIPT,
        Language::Rust => RUST,
        Language::Cpp => CPP,
        _ => return None,
    };
    let rewritten = rewrites.iter().try_fold(text.to_string(), |text, (pattern, stand_in)| {
        Some(overwrite(&text, &Regex::new(pattern).ok()?, stand_in))
    });
    rewritten.filter(|rewritten| rewritten != text)
}

/// Writes `stand_in`, and then spaces, over the group of each match. Line ends stay.
pub fn overwrite(text: &str, pattern: &Regex, stand_in: &str) -> String {
    let rewrite = |found: &Captures| {
        let Some(group) = found.get(1) else { return found[0].to_string() };
        let (before, rest) = found[0].split_at(group.start() - found.get_match().start());
        let blanks = group.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        let middle: String = stand_in.chars().chain(blanks.skip(stand_in.len())).collect();
        format!("{before}{middle}{}", rest.split_at(group.len()).1)
    };
    pattern.replace_all(text, rewrite).into_owned()
}
