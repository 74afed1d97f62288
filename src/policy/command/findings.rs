//! What the judge can find in a command, and how each finding is worded.

use std::fmt;
use std::path::PathBuf;

use crate::i18n::message;
use crate::text::one_line;

/// Why a part of a command is not proven harmless.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// A program or a construct of the shell that is not in the table of readers.
    Unknown(String),
    ActingArgument {
        program: String,
        argument: String,
    },
    UnknownValue(String),
    Writes(String),
    ReadsSecret(String),
    ReadsOutside(String),
    ShowsEnvironment,
    UsesSecretVariable,
    SetsVariable,
    /// A variable such as `PATH`, which programs read.
    SetsEnvironment(String),
    ChangesVariableInLoop,
    RunsText(String),
    UnreadableScript(String),
    UnreadableSyntax,
    UnreadableWord,
    UnknownFolder,
    TooManyFolders,
    TooManyRounds,
    HugeBraces,
    DefinesFunction,
    Arithmetic,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Unknown(name) => message!("`%{name}` is not known to only read", name = one_line(name, 60)),
            Self::ActingArgument { program, argument } => message!(
                "with `%{argument}`, %{program} may do more than read",
                argument = one_line(argument, 60),
                program
            ),
            Self::UnknownValue(text) => {
                message!("what `%{text}` stands for is known only when it runs", text = one_line(text, 60))
            }
            Self::Writes(path) => message!("it writes to %{path}", path = one_line(path, 80)),
            Self::ReadsSecret(path) => message!("%{shown} holds secrets", shown = one_line(path, 80)),
            Self::ReadsOutside(path) => message!("%{path} is outside the workspace", path = one_line(path, 80)),
            Self::ShowsEnvironment => message!("the environment may hold secrets"),
            Self::UsesSecretVariable => message!("it uses a variable that may hold a secret"),
            Self::SetsVariable => message!("it sets a variable"),
            Self::SetsEnvironment(name) => {
                message!("it sets %{name}, which can change what a program does", name = one_line(name, 40))
            }
            Self::ChangesVariableInLoop => message!("it changes a variable in a loop"),
            Self::RunsText(program) => message!("`%{program}` runs text as a command", program),
            Self::UnreadableScript(program) => {
                message!("what %{program} is given to run can't be read with certainty", program)
            }
            Self::UnreadableSyntax => message!("its syntax can't be read with certainty"),
            Self::UnreadableWord => message!("it has a word that can't be read with certainty"),
            Self::UnknownFolder => message!("it changes to a folder that is known only when it runs"),
            Self::TooManyFolders => message!("it changes folders too often to follow"),
            Self::TooManyRounds => message!("it loops too often to follow"),
            Self::HugeBraces => message!("its braces expand to more words than fit in memory"),
            Self::DefinesFunction => message!("it defines a function"),
            Self::Arithmetic => message!("it does arithmetic"),
        };
        message.fmt(f)
    }
}

/// What a destructive command would do. No mode runs one.
#[derive(Clone, Debug, PartialEq)]
pub enum Destruction {
    Wipes(PathBuf),
    ChangesAccess(PathBuf),
    OverwritesDevice(PathBuf),
    FormatsDevice,
    ShutsDown,
    EndsAllProcesses,
    ForkBomb,
}

impl fmt::Display for Destruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Wipes(folder) => message!("it would wipe %{folder}", folder = folder.display()),
            Self::ChangesAccess(folder) => message!("it would change who can use %{folder}", folder = folder.display()),
            Self::OverwritesDevice(path) => message!("it would overwrite the device %{path}", path = path.display()),
            Self::FormatsDevice => message!("it would format a device"),
            Self::ShutsDown => message!("it would shut the machine down"),
            Self::EndsAllProcesses => message!("it would end every process"),
            Self::ForkBomb => message!("it is a fork bomb"),
        };
        message.fmt(f)
    }
}

/// What a command visibly does that neither the sandbox stops nor undo takes back.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    NamesSettings(String),
    NamesSecret(String),
    Git { subcommand: String, effect: GitEffect },
    DestroysUnsaved(String),
}

/// What a git command does that undo can't take back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GitEffect {
    RemovesStash,
    RemovesIgnoredFiles,
    RemovesWorktree,
    ChangesSettings,
    ChangesRemote,
    ChangesName,
    MovesBranch,
    RewritesHistory,
    DiscardsHistory,
    MayDiscardHistory,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::NamesSettings(path) => {
                message!("%{shown} can make git or an agent run a program", shown = one_line(path, 80))
            }
            Self::NamesSecret(path) => message!("%{shown} holds secrets", shown = one_line(path, 80)),
            Self::Git { subcommand, effect } => {
                message!("`git %{subcommand}` %{what}, which undo can't take back", subcommand, what = effect)
            }
            Self::DestroysUnsaved(name) => message!(
                "undo has no copy of all of %{name}, which is ignored, too large or git's own",
                name = one_line(name, 80)
            ),
        };
        message.fmt(f)
    }
}

impl fmt::Display for GitEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::RemovesStash => message!("removes a stash"),
            Self::RemovesIgnoredFiles => message!("removes ignored files"),
            Self::RemovesWorktree => message!("removes a worktree"),
            Self::ChangesSettings => message!("changes git's settings"),
            Self::ChangesRemote => message!("changes another repository"),
            Self::ChangesName => message!("removes or moves a name in git history"),
            Self::MovesBranch => message!("moves a branch"),
            Self::RewritesHistory => message!("rewrites git history"),
            Self::DiscardsHistory => message!("discards git history"),
            Self::MayDiscardHistory => message!("can discard git history"),
        };
        message.fmt(f)
    }
}
