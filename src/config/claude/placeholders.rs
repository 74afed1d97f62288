//! The placeholders and inline commands in the body of a skill or a command file.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::protocol::SessionId;
use crate::text::shell_words;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\?\$(?:ARGUMENTS\[([0-9]+)\]|([0-9]+)|\{([A-Z_]+)\}|([A-Za-z_][A-Za-z0-9_]*))")
        .expect("a valid pattern")
});
static INLINE_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^```![ \t]*\n((?s:.*?))\n```|(^|[ \t(])!`([^`\n]+)`").expect("a valid pattern"));

/// What the placeholders stand for.
pub struct Values<'a> {
    /// What the user typed after the name. `None` where a model loads the skill, which leaves those placeholders.
    pub arguments: Option<&'a str>,
    /// Names for the first arguments.
    pub argument_names: &'a [String],
    pub skill_folder: Option<&'a Path>,
    pub workspace: &'a Path,
    pub session_id: &'a SessionId,
}

/// A piece of a body, with its placeholders filled.
#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// It stands for its output.
    Command(String),
}

impl Values<'_> {
    /// Splits a body into text and inline commands. Commands are found before anything is filled in, so no argument can
    /// become one.
    pub fn pieces(&self, body: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut done = 0;
        for found in INLINE_COMMAND.captures_iter(body) {
            let whole = found.get_match();
            let start = found.get(2).map_or(whole.start(), |space| space.end());
            pieces.push(Piece::Text(self.fill(body.get(done..start).unwrap_or_default())));
            pieces
                .push(Piece::Command(self.fill(found.get(1).or(found.get(3)).map_or("", |command| command.as_str()))));
            done = whole.end();
        }
        pieces.push(Piece::Text(self.fill(body.get(done..).unwrap_or_default())));
        pieces
    }

    /// Fills the placeholders in one pass, so that a value is never searched again. What has no value stays as written.
    pub fn fill(&self, text: &str) -> String {
        let words = shell_words(self.arguments.unwrap_or_default(), &['#']);
        let replace = |found: &Captures| {
            let value = match (found.get(1).or(found.get(2)), found.get(3).or(found.get(4))) {
                (Some(index), _) => index.as_str().parse().ok().and_then(|at: usize| words.get(at).cloned()),
                (_, Some(name)) => self.named(name.as_str(), &words),
                _ => None,
            };
            match (value, found[0].strip_prefix('\\')) {
                (Some(_), Some(escaped)) => escaped.to_string(),
                (Some(value), None) => value,
                (None, _) => found[0].to_string(),
            }
        };
        PLACEHOLDER.replace_all(text, replace).into_owned()
    }

    fn named(&self, name: &str, words: &[String]) -> Option<String> {
        match name {
            "ARGUMENTS" => self.arguments.map(String::from),
            "CLAUDE_SKILL_DIR" => self.skill_folder.map(|folder| folder.to_string_lossy().into()),
            "CLAUDE_PROJECT_DIR" => Some(self.workspace.to_string_lossy().into()),
            "CLAUDE_SESSION_ID" => Some(self.session_id.to_string()),
            _ => {
                let at = self.argument_names.iter().position(|known| known == name)?;
                self.arguments.map(|_| words.get(at).cloned().unwrap_or_default())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_placeholder_is_filled_once_and_other_dollars_stay() {
        let values = Values {
            arguments: Some("'$1 b' c"),
            argument_names: &["first".into()],
            skill_folder: Some(Path::new("/s")),
            workspace: Path::new("/w"),
            session_id: &"id".into(),
        };
        let text = r"$0|$1|$ARGUMENTS[1]|$first|$ARGUMENTS|${CLAUDE_SKILL_DIR}/x|$100 $HOME \$1";
        assert_eq!(values.fill(text), "$1 b|c|c|$1 b|'$1 b' c|/s/x|$100 $HOME $1");
        let pieces = values.pieces("Use `a!` or `b`: !`ls $1`\n```!\npwd\n```");
        let commands: Vec<_> = pieces.iter().filter(|piece| matches!(piece, Piece::Command(_))).collect();
        assert_eq!(commands, [&Piece::Command("ls c".into()), &Piece::Command("pwd".into())]);
        assert_eq!(pieces[0], Piece::Text("Use `a!` or `b`: ".into()));
    }
}
