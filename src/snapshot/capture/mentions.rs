//! Which files a command speaks of, in its own text and in the scripts that it runs.

use std::collections::BTreeSet;
use std::path::Path;

use crate::snapshot::change::RelPath;
use crate::workspace::read_limited;

const MAX_SCRIPTS: usize = 8;
const MAX_SCRIPT_BYTES: u64 = 128 * 1024;
const INTERPRETERS: &[&str] = &["bash", "bun", "deno", "node", "perl", "php", "python", "ruby", "sh", "source", "zsh"];

/// How plainly a path is spoken of.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Mention {
    None,
    /// By a folder above it, or by the start of its name.
    Vague,
    Named,
}

/// The file names that appear in some commands and their scripts.
#[derive(Default)]
pub struct Mentions {
    names: BTreeSet<String>,
    stems: BTreeSet<String>,
    /// The names that follow a `>`.
    redirections: BTreeSet<String>,
}

impl Mentions {
    /// Adds the names in a command and in the scripts that it runs. Relative paths of scripts start at `folder`.
    pub fn add_command(&mut self, command: &str, folder: &Path) {
        let scripts = scripts_in(command);
        self.add_text(command, &scripts);
        for script in scripts.iter().take(MAX_SCRIPTS) {
            if let Ok(bytes) = read_limited(&folder.join(script), MAX_SCRIPT_BYTES) {
                self.add_text(&String::from_utf8_lossy(&bytes), &[]);
            }
        }
    }

    fn add_text(&mut self, text: &str, without: &[&str]) {
        for name in words(text).filter(|word| !without.contains(word)).flat_map(|word| word.split('/')) {
            self.names.insert(name.into());
            self.stems.insert(stem(name).into());
        }
        for after_sign in text.split('>').skip(1).filter(|rest| !rest.starts_with('&')) {
            let target = words(after_sign).next().filter(|target| !target.starts_with("/dev/"));
            self.redirections.extend(target.and_then(|target| target.rsplit('/').next()).map(String::from));
        }
        self.stems.remove("");
    }

    /// How plainly the commands name this path.
    pub fn of(&self, path: &RelPath) -> Mention {
        if self.names.contains(&*path.name()) {
            return Mention::Named;
        }
        let names_folder = path.parents().iter().skip(1).any(|folder| self.names.contains(&*folder.name()));
        if names_folder || self.stems.contains(stem(&path.name())) { Mention::Vague } else { Mention::None }
    }

    /// Whether this word appears, by itself or as a part of a path.
    pub fn has_word(&self, word: &str) -> bool {
        self.names.contains(word)
    }

    /// Whether a `>` writes to a file of this name, in any folder.
    pub fn redirects_to(&self, path: &RelPath) -> bool {
        self.redirections.contains(&*path.name())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)).filter(|word| !word.is_empty())
}

/// `out` for `out-7.txt`, and for the `out-` of `out-$i.txt`.
fn stem(name: &str) -> &str {
    name.split(|c: char| c.is_ascii_digit() || c == '.').next().unwrap_or_default().trim_end_matches(['-', '_'])
}

/// The words that are run, by themselves or by an interpreter.
fn scripts_in(command: &str) -> Vec<&str> {
    let mut scripts = Vec::new();
    for part in command.split([';', '&', '|', '(', '\n']) {
        let mut follows_interpreter = false;
        for (at, word) in words(part).filter(|word| !word.starts_with('-')).enumerate() {
            let program = word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| !c.is_alphabetic());
            let is_interpreter = INTERPRETERS.contains(&program);
            if !is_interpreter && (follows_interpreter || (at == 0 && word.contains('/'))) {
                scripts.push(word);
            }
            follows_interpreter = is_interpreter;
        }
    }
    scripts
}
