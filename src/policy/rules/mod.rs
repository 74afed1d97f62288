//! The user's rules on commands, hosts and MCP tools.

mod ban;
mod store;

use std::fmt;

pub use ban::{Ban, Match};
use serde::{Deserialize, Serialize};
pub use store::{RuleStore, StoreError};

use super::Reach;
use super::command::{Concern, Word, is_interpreter, is_runner, listed};
use crate::i18n::message;

/// Their arguments are only what to work on.
const PLAIN_TOOLS: &str =
    "pytest mypy ruff black flake8 pylint tsc eslint prettier jest vitest rustfmt gofmt ctest mkdir touch";
/// Their arguments decide how much harm they do.
const RISKY_TOOLS: &str = "rm rmdir mv cp ln dd tee chmod chown chgrp truncate shred install rsync scp tar unzip patch \
                           curl wget nc kill pkill killall crontab vi vim nano emacs ed gdb sqlite3 psql mysql";
const RISKY_SUBCOMMANDS: &str = "push reset clean checkout restore config rebase branch tag stash rm delete exec \
                                 publish remote submodule bisect difftool mergetool filter-branch x dlx eval";
/// The word after them says what is done.
const SUBCOMMAND_GROUPS: &str = "run run-script compose pip mod tool pr issue repo";
/// Their value says in which package of a monorepo the job runs.
const PACKAGE_OPTIONS: &str = "--filter -F -C --dir --prefix --workspace -w --cwd";
/// So that the prompt can show a rule whole.
const MAX_OFFER_BYTES: usize = 200;

/// A rule that allows a command, a host or an MCP tool without approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Rule {
    /// Whole words. If it is `open`, any others may follow.
    Command {
        words: Vec<String>,
        open: bool,
    },
    External {
        name: String,
    },
    /// In the mode `sandboxed`, what `command` covers may use the network, or run outside the sandbox.
    Reach {
        reach: Reach,
        command: Box<Rule>,
    },
}

/// Whether a pattern of the settings, where `*` is any text, names this host or tool.
pub fn names(pattern: &str, name: &str) -> bool {
    let glob = globset::GlobBuilder::new(pattern.trim()).case_insensitive(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

/// The words of a rule as people write it, with or without `…` or `*` for the rest.
fn leading_words(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    let text = ["…", " ...", ":*", "*"].iter().find_map(|rest| text.strip_suffix(rest)).unwrap_or(text);
    // A rule typed with a full-width or no-break space would otherwise never match.
    let text = text.replace(char::is_whitespace, " ");
    let words = shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
    (!words.is_empty()).then_some(words)
}

impl Rule {
    /// Reads a command rule from the settings, which any further words may follow. `None` if it has no words.
    pub fn written(text: &str) -> Option<Self> {
        Some(Self::Command { words: leading_words(text)?, open: true })
    }

    /// Whether this is a command rule that allows the part of a command that `concern` is about.
    pub fn covers(&self, concern: &Concern) -> bool {
        let Self::Command { words, open } = self else { return false };
        let is_long_enough = words.len() == concern.words.len() || (*open && words.len() >= concern.spelled);
        is_long_enough
            && (1..=concern.words.len()).contains(&words.len())
            && words.iter().zip(&concern.words).all(|(wanted, word)| word.is_literal() && word.text == *wanted)
    }

    /// Whether this rule gives that part of a command the `wanted` reach.
    pub fn grants(&self, wanted: Reach, concern: &Concern) -> bool {
        matches!(self, Self::Reach { reach, command } if *reach == wanted && command.covers(concern))
    }

    /// The rule that "always" offers: wide enough for the next run of the same job, and no wider.
    pub fn narrowest_for(concern: &Concern) -> Option<Self> {
        let settings = concern.words.iter().take_while(|word| word.text.contains('=')).count();
        let texts: Vec<_> = concern.words.iter().skip(settings).map(|word| word.text.as_str()).collect();
        let naming = naming_words(&texts, concern.spelled.saturating_sub(settings))?;
        let words = concern.words.get(..naming.map_or(concern.words.len(), |naming| settings + naming))?;
        let is_bare = words.last().is_some_and(|last| is_interpreter(&last.text) && last.text != ".");
        let rule =
            Self::Command { words: words.iter().map(|word| word.text.clone()).collect(), open: naming.is_some() };
        (words.iter().all(Word::is_literal) && !is_bare && rule.to_string().len() <= MAX_OFFER_BYTES).then_some(rule)
    }
}

/// How many words name the job: `Some(None)` if only the exact command will do, `None` if not even that.
fn naming_words(words: &[&str], spelled: usize) -> Option<Option<usize>> {
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    let (program, arguments) = words.split_first()?;
    let name = &*crate::platform::program_name(program);
    Some(match arguments {
        _ if spelled > 1 => (is_runner(name) && spelled <= words.len()).then_some(spelled),
        [option, _, rest @ ..] if is_runner(name) && listed(PACKAGE_OPTIONS, option) => {
            naming_words(&[&[*program], rest].concat(), spelled)?.map(|naming| naming + 2)
        }
        [option, rest @ ..]
            if is_runner(name) && (listed("-r --recursive", option) || option.starts_with("--filter=")) =>
        {
            naming_words(&[&[*program], rest].concat(), spelled)?.map(|naming| naming + 1)
        }
        ["-m", module, ..] if is_interpreter(name) && !listed("pip timeit pdb code runpy", module) => Some(3),
        ["run", script, ..] if is_interpreter(name) && !script.starts_with('-') => Some(3),
        [script, ..] if is_interpreter(name) && !script.starts_with(['-', '/']) && !listed("run eval x", script) => {
            Some(2)
        }
        _ if is_interpreter(name) => return None,
        _ if listed(RISKY_TOOLS, name) => None,
        _ if listed(PLAIN_TOOLS, name) => Some(1),
        [subcommand, ..]
            if listed(RISKY_SUBCOMMANDS, subcommand) || (*subcommand == "run" && listed("docker podman", name)) =>
        {
            None
        }
        [group, next, ..] if listed(SUBCOMMAND_GROUPS, group) && is_name(next) => Some(3),
        [group, ..] if listed(SUBCOMMAND_GROUPS, group) && is_runner(name) => None,
        [subcommand, ..] if is_name(subcommand) => Some(2),
        _ => program.starts_with("./").then_some(1),
    })
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::External { name } => f.write_str(name),
            Self::Reach { reach: Reach::Unsandboxed, command } => {
                message!("%{command} (outside the sandbox)", command).fmt(f)
            }
            Self::Reach { command, .. } => message!("%{command} (with the network)", command).fmt(f),
            Self::Command { words, open } => {
                let needs_quotes =
                    |word: &str| word.is_empty() || word.contains(|c: char| c.is_whitespace() || ",;|&…".contains(c));
                let quoted =
                    words.iter().map(|word| if needs_quotes(word) { format!("{word:?}") } else { word.clone() });
                write!(f, "{}{}", quoted.collect::<Vec<_>>().join(" "), if *open { " …" } else { "" })
            }
        }
    }
}
