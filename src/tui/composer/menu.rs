//! What the `/` and `@` menus offer for the word at the caret.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

use crate::commands::chinese_names;
use crate::protocol::CommandInfo;
use crate::text::input_method::{AT_SIGNS, SLASHES, to_half_width};

const MAX_FILES_OFFERED: usize = 50;

/// The word being completed, without its sign.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Command(String),
    File(String),
}

/// One entry of a completion menu.
pub struct Offer {
    pub label: String,
    pub about: String,
    /// What replaces the word and its sign.
    pub completion: String,
}

impl Word {
    /// The `/command` or `@file` that `text` ends with, if any. A command must be the whole text.
    pub fn ending(text: &str) -> Option<Self> {
        if let Some(name) =
            text.strip_prefix(SLASHES).filter(|name| !name.contains(|c: char| c.is_whitespace() || c == '/'))
        {
            return Some(Self::Command(name.into()));
        }
        let (before, path) = text.rsplit(char::is_whitespace).next()?.rsplit_once(AT_SIGNS)?;
        // An address is no mention, but Chinese puts no space before one.
        (!before.ends_with(|c: char| c.is_ascii_alphanumeric())).then(|| Self::File(path.into()))
    }

    /// What has been typed after the sign.
    pub fn typed(&self) -> &str {
        let (Self::Command(typed) | Self::File(typed)) = self;
        typed
    }

    /// How many bytes at the end of `text` are this word and its sign, which may be a wide one.
    pub fn length_in(&self, text: &str) -> usize {
        let sign = text.strip_suffix(self.typed()).and_then(|before| before.chars().next_back());
        sign.map_or(0, char::len_utf8) + self.typed().len()
    }

    /// The commands or files that match the word, the best first.
    pub fn offers(&self, commands: &[CommandInfo], files: &[String]) -> Vec<Offer> {
        match self {
            Self::Command(typed) => {
                let typed = to_half_width(typed).to_lowercase();
                let mut found: Vec<_> =
                    commands.iter().filter_map(|command| Some((command, name_starting(command, &typed)?))).collect();
                found.sort_by_key(|(command, name)| (*name != typed, *name != command.name));
                found.into_iter().map(|(command, name)| command_offer(command, name)).collect()
            }
            Self::File(typed) => {
                let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
                let mut found = pattern.match_list(files, &mut Matcher::new(Config::DEFAULT.match_paths()));
                found.sort_by_key(|(path, score)| (*path != typed, std::cmp::Reverse(*score), path.len()));
                found.into_iter().take(MAX_FILES_OFFERED).map(|(path, _)| file_offer(path)).collect()
            }
        }
    }
}

/// The command's own name or a Chinese one, if it starts with `typed`.
fn name_starting<'a>(command: &'a CommandInfo, typed: &str) -> Option<&'a str> {
    let mut names = [command.name.as_str()].into_iter().chain(chinese_names(&command.name).iter().copied());
    names.find(|name| name.starts_with(typed))
}

fn command_offer(command: &CommandInfo, found_by: &str) -> Offer {
    let CommandInfo { name, about } = command;
    let about = if found_by == name { about.clone() } else { format!("{found_by} · {about}") };
    Offer { label: format!("/{name}"), about, completion: format!("/{name} ") }
}

fn file_offer(path: &str) -> Offer {
    let completion = if path.contains(char::is_whitespace) { format!("@\"{path}\" ") } else { format!("@{path} ") };
    Offer { label: path.into(), about: String::new(), completion }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_and_mentions_open_a_menu() {
        assert_eq!(Word::ending("/un"), Some(Word::Command("un".into())));
        assert_eq!(Word::ending("看看@src/ma"), Some(Word::File("src/ma".into())));
        for text in ["/etc/hosts", "/undo 2", "me@example.com", "@a.rs and"] {
            assert_eq!(Word::ending(text), None, "{text}");
        }
    }
}
