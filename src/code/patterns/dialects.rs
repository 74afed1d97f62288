//! How Kotlin, C#, PHP and Ruby write their comments, strings and declarations.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::code::definitions::Kind;

const SLASH_COMMENT: &str = r"//.*|/\*(?s:.*?)(?:\*/|\z)";
const TRIPLE_QUOTED: &str = r#""""(?s:.*?)(?:"{3,}|\z)"#;
/// It ends with its line, so that a quote which was misread spoils no more than that.
const DOUBLE_QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"?"#;
const CHARACTER: &str = r"'(?:[^'\\\n]|\\.[0-9a-fA-F]{0,4})'";

/// A language whose definitions are found by regular expressions, since it has no grammar here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    CSharp,
    Kotlin,
    Php,
    Ruby,
}

/// The regular expressions that read one dialect.
pub struct Patterns {
    /// All that is not code: a `comment`, the start of a heredoc with its `label`, or else a string.
    pub not_code: Regex,
    /// Each matches the start of a trimmed line, and has a `name` and perhaps an `owner`. The first match counts.
    pub declarations: Vec<(Kind, Regex)>,
    /// How a line starts that annotates the declaration below it.
    pub annotation: Option<&'static str>,
}

impl Dialect {
    /// The dialect of a file, by its extension or, with none, by its `#!` line or its name.
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        let Some(extension) = path.extension() else {
            let program = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
            if program.contains("ruby") || path.ends_with("Rakefile") {
                return Some(Self::Ruby);
            }
            return program.contains("php").then_some(Self::Php);
        };
        match extension.to_str()?.to_ascii_lowercase().as_str() {
            "cs" => Some(Self::CSharp),
            "kt" | "kts" => Some(Self::Kotlin),
            "php" => Some(Self::Php),
            "rb" | "rake" => Some(Self::Ruby),
            _ => None,
        }
    }

    /// Its patterns, compiled on first use. `None` if one does not compile.
    pub fn patterns(self) -> Option<&'static Patterns> {
        static CSHARP: LazyLock<Option<Patterns>> = LazyLock::new(csharp);
        static KOTLIN: LazyLock<Option<Patterns>> = LazyLock::new(kotlin);
        static PHP: LazyLock<Option<Patterns>> = LazyLock::new(php);
        static RUBY: LazyLock<Option<Patterns>> = LazyLock::new(ruby);
        match self {
            Self::CSharp => CSHARP.as_ref(),
            Self::Kotlin => KOTLIN.as_ref(),
            Self::Php => PHP.as_ref(),
            Self::Ruby => RUBY.as_ref(),
        }
    }
}

fn csharp() -> Option<Patterns> {
    let verbatim = r#"@\$?"(?:[^"]|"")*"?"#;
    let type_name = r"(?:\([^=]*?\)|[\w.:]+(?:<[^=]*?>)?)[?*\[\],]*";
    Some(Patterns {
        not_code: not_code(
            &format!(r"{SLASH_COMMENT}|^[ \t]*#.*"),
            &format!("{verbatim}|{TRIPLE_QUOTED}|{DOUBLE_QUOTED}|{CHARACTER}"),
        )?,
        declarations: declarations(
            r"(?:\[.*?\]\s*)*(?:[a-z]+\s+)*",
            &[
                (Kind::Type, r"(?:class|struct|interface|enum|record)\s+(?<name>\w+)"),
                (Kind::Function, &format!(r"(?:{type_name}\s+)?(?:[\w<>]+\.)*(?<name>\w+)\s*(?:<[^()=]*>)?\s*\(")),
                (Kind::Value, &format!(r"const\s+{type_name}\s+(?<name>\w+)")),
                (Kind::Value, &format!(r"{type_name}\s+(?<name>[A-Z]\w*)\s*(?:\{{|=>|$)")),
            ],
        )?,
        annotation: Some("["),
    })
}

fn kotlin() -> Option<Patterns> {
    let generics = r"(?:<[^(]*?>\s*)?";
    let receiver = r"(?:\w+\.)*?(?:(?<owner>\w+)(?:<[^(]*>)?\??\.)?";
    Some(Patterns {
        not_code: not_code(SLASH_COMMENT, &format!("{TRIPLE_QUOTED}|{DOUBLE_QUOTED}|{CHARACTER}"))?,
        declarations: declarations(
            r"(?:@[\w.:]+(?:\(.*?\))?\s+|[a-z]+\s+)*",
            &[
                (Kind::Type, r"(?:class|interface|object|typealias)\s+(?<name>\w+|`[^`]+`)"),
                (Kind::Function, &format!(r"fun\s+{generics}{receiver}(?<name>\w+|`[^`]+`)\s*\(")),
                (Kind::Value, &format!(r"va[lr]\s+{generics}{receiver}(?<name>\w+)\s*(?:[:=]|by\s|get\(|$)")),
            ],
        )?,
        annotation: Some("@"),
    })
}

fn php() -> Option<Patterns> {
    // What lies outside `<?php` and `?>` is a page's text.
    let page = r"(?:\A|\?>)(?s:.*?)(?:<\?(?:php|=)?|\z)";
    let strings = r#"<<<[ \t]*["']?(?<label>\w+)["']?|"(?s:[^"\\]|\\.)*"?|'(?s:[^'\\]|\\.)*'?"#;
    Some(Patterns {
        not_code: not_code(&format!(r"{page}|{SLASH_COMMENT}|#(?:[^\[\n].*|$)"), strings)?,
        declarations: declarations(
            r"(?:#\[.*?\]\s*)*(?:[a-z]+\s+)*",
            &[
                (Kind::Type, r"(?:class|interface|trait|enum)\s+(?<name>\w+)"),
                (Kind::Function, r"function\s+&?(?<name>\w+)\s*\("),
                (Kind::Value, r"const\s+(?:\S+\s+)?(?<name>\w+)\s*="),
            ],
        )?,
        annotation: Some("#["),
    })
}

fn ruby() -> Option<Patterns> {
    let heredoc = r#"<<[~-]?["']?(?<label>[A-Z][A-Z_0-9]+)\b["']?"#;
    Some(Patterns {
        not_code: not_code(
            r"#.*|^=begin(?s:.*?)(?:^=end|\z)",
            &format!(r"{heredoc}|{DOUBLE_QUOTED}|'(?:[^'\\\n]|\\.)*'"),
        )?,
        declarations: declarations(
            "",
            &[
                (Kind::Type, r"class\s+(?:::)?(?:(?<owner>\w+)::)*(?<name>\w+)"),
                (Kind::Scope, r"module\s+(?:::)?(?:(?<owner>\w+)::)*(?<name>\w+)"),
                (Kind::Function, r"(?:\w+\s+)?def\s+(?:\w+\.)?(?<name>\w+[?!=]?|[^\w\s(]+)"),
                (Kind::Type, r"(?<name>[A-Z]\w*)\s*=\s*(?:Struct\.new|Class\.new|Data\.define)"),
                (Kind::Value, r"(?<name>[A-Z]\w*)\s*=(?:[^=~>]|$)"),
            ],
        )?,
        annotation: None,
    })
}

fn not_code(comments: &str, strings: &str) -> Option<Regex> {
    Regex::new(&format!("(?m)(?<comment>{comments})|{strings}").replace(r"\b", r"(?-u:\b)")).ok()
}

/// `modifiers` may stand before each.
fn declarations(modifiers: &str, forms: &[(Kind, &str)]) -> Option<Vec<(Kind, Regex)>> {
    // Unicode's own class of word characters makes a pattern many times larger and slower to compile.
    let pattern = |form| format!("^{modifiers}{form}").replace(r"\w", r"[0-9A-Za-z_\x{80}-\x{10FFFF}]");
    forms.iter().map(|(kind, form)| Some((*kind, Regex::new(&pattern(form)).ok()?))).collect()
}
