//! Why a call is allowed, has to ask, or is denied. Each reason is worded here, for the user and the model alike.

use std::fmt;
use std::path::PathBuf;

use super::command::{Destruction, Doubt, Loss};
use super::protected::Protector;
use super::rules::{Ban, Rule};
use crate::config::hook::HookEvent;
use crate::config::permission::Permission;
use crate::i18n::{Message, message};
use crate::process::sandbox::MissingSandbox;
use crate::protocol::ApprovalMode;
use crate::text::{MASK, one_line};

/// Why a call may run with no question.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Grounds {
    #[default]
    TouchesNothing,
    OnlyReads,
    KeepsUsersFacts,
    Mode(ApprovalMode),
    Rules(Vec<Rule>),
    Permission(PermissionName),
    Hook,
}

impl Grounds {
    /// Whether the call is allowed only by something that the user has set up.
    pub fn is_users_rule(&self) -> bool {
        matches!(self, Self::Rules(_) | Self::Permission(_) | Self::Hook)
    }
}

impl fmt::Display for Grounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::TouchesNothing => message!("it touches nothing"),
            Self::OnlyReads => message!("it only reads"),
            Self::KeepsUsersFacts => message!("it changes no fact of the user's"),
            Self::Mode(mode) => message!("the approval mode is %{mode}", mode),
            Self::Rules(rules) => message!("your rules allow it: %{rules}", rules = Message::list(rules)),
            Self::Permission(PermissionName { written, source }) => {
                message!("the rule %{written} in %{source} allows it", written, source)
            }
            Self::Hook => message!("a hook allows it"),
        };
        message.fmt(f)
    }
}

/// Why a call needs the user's approval. Paths are as the user is shown them.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    ChangesFile,
    Secret(String),
    Outside {
        path: PathBuf,
        is_secret: bool,
    },
    InsideGit(String),
    ProjectSettings(String),
    /// A file in a `.claude` folder.
    ClaudeSettings(String),
    HookScript {
        event: HookEvent,
        script: String,
    },
    Protected {
        path: String,
        by: Protector,
    },
    Permission(PermissionName),
    /// A hook asks, with its own words.
    Hook(String),
    External,
    PrivateHost(String),
    ReplacesUsersFact,
    SavesAfterExternalContent,
    Unsandboxed,
    Network,
    TooComplex,
    Banned(Ban),
    MayBeBanned(Ban),
    Doubt(Doubt),
    Loss(Loss),
    Several(Vec<Reason>),
}

impl Reason {
    /// The reasons as one, or `None` if there are none.
    pub fn all_of(mut reasons: Vec<Self>) -> Option<Self> {
        if reasons.len() > 1 { Some(Self::Several(reasons)) } else { reasons.pop() }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::ChangesFile => message!("it changes a file"),
            Self::Secret(shown) => message!("%{shown} holds secrets", shown),
            Self::Outside { path, is_secret: true } => {
                message!("%{path} is outside the workspace, and holds secrets", path = path.display())
            }
            Self::Outside { path, .. } => message!("%{path} is outside the workspace", path = path.display()),
            Self::InsideGit(path) => message!("%{path} is inside .git, where a file can make git run a program", path),
            Self::ProjectSettings(path) => message!("%{path} is part of PaiCLI's project settings", path),
            Self::ClaudeSettings(path) => {
                message!("%{path} is part of the set-up that gives hooks and permissions", path)
            }
            Self::HookScript { event, script } => {
                message!("a %{event} hook runs %{script}, outside the sandbox", event, script)
            }
            Self::Protected { path, by } => message!("%{shown} is protected by %{source}", shown = path, source = by),
            Self::Permission(PermissionName { written, source }) => {
                message!("the rule %{written} in %{source} asks for it", written, source)
            }
            Self::Hook(words) => message!("a hook asks for it: %{reason}", reason = one_line(words, 300)),
            Self::External => message!("it reaches outside PaiCLI"),
            Self::PrivateHost(host) => {
                message!("%{host} is a private address, and not in the setting web.allowPrivate", host)
            }
            Self::ReplacesUsersFact => message!("it replaces a fact that you stated"),
            Self::SavesAfterExternalContent => message!("it saves a memory after web or MCP content was read"),
            Self::Unsandboxed => message!("it would run outside the sandbox"),
            Self::Network => message!("it would use the network"),
            Self::TooComplex => message!("it is too long or too deeply nested to judge"),
            Self::Banned(ban) => Message::of(ban),
            Self::MayBeBanned(ban) => message!("part of it is known only when it runs, and %{ban}", ban),
            Self::Doubt(doubt) => Message::of(doubt),
            Self::Loss(loss) => Message::of(loss),
            Self::Several(reasons) => Message::clauses(reasons),
        };
        message.fmt(f)
    }
}

/// Why a call is refused with no question. Its text also tells the model what to do instead.
#[derive(Clone, Debug, PartialEq)]
pub enum Denial {
    /// The call would have to ask for this reason, and the mode is `read-only`.
    ReadOnly(Reason),
    OwnData(String),
    /// A pattern of `safety.denyExternal` names the host or tool.
    External(String),
    Permission(PermissionName),
    Banned(Ban),
    Destructive(Destruction),
    NoSandbox(MissingSandbox),
    CwdOutside {
        root: PathBuf,
    },
    Outside {
        root: PathBuf,
        remedy: Remedy,
    },
    /// Git would rewrite files that the sandbox closes. The flag adds the repository.
    NeedsRepository {
        flag: String,
    },
    /// The call holds the text that stands for a secret.
    WritesMask,
}

/// What the model can do about a path outside the workspace.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    TellUser,
    /// The user could add a folder with this flag.
    AddFolder {
        flag: String,
    },
    /// The path looks invented, and this one was probably meant.
    UsePath(String),
    UseRelativePath,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::ReadOnly(reason) => message!("%{reason}, and only reading is allowed here (read-only).", reason),
            Self::OwnData(shown) => message!("%{shown} is PaiCLI's own data, which no tool may change.", shown),
            Self::External(pattern) => {
                message!("the user's settings deny %{pattern}. Don't try it another way.", pattern)
            }
            Self::Permission(PermissionName { written, source }) => {
                message!("the rule %{written} in %{source} denies it. Don't try it another way.", written, source)
            }
            Self::Banned(ban) => message!("%{reason}. Don't try it another way.", reason = ban),
            Self::Destructive(destruction) => message!("%{destruction}. That is refused in every mode.", destruction),
            Self::NoSandbox(missing) => Message::of(missing),
            Self::CwdOutside { root } => message!(
                "cwd is outside the workspace, %{root}. Leave it out, or name a folder inside.",
                root = root.display()
            ),
            Self::Outside { root, remedy } => Message::sentences([
                message!("that path is outside the workspace, %{root}.", root = root.display()),
                Message::of(remedy),
            ]),
            Self::NeedsRepository { flag } => Message::sentences([
                message!("git would change files all over the repository, and stop halfway at the workspace's edge."),
                Message::of(Remedy::AddFolder { flag: flag.clone() }),
            ]),
            Self::WritesMask => message!(
                "%{mask} stands for a secret, and writing it would destroy the real value. Leave that text as it is.",
                mask = MASK
            ),
        };
        message.fmt(f)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::TellUser => message!("If the task needs it, tell the user."),
            Self::AddFolder { flag } => {
                message!("If the task needs it, tell the user, who can allow it with `%{flag}`.", flag)
            }
            Self::UsePath(meant) => {
                message!("You probably mean \"%{meant}\". Call again with \"path\": \"%{meant}\".", meant)
            }
            Self::UseRelativePath => {
                message!("Give a path relative to the workspace. Only the user can add a folder, with --add-dir.")
            }
        };
        message.fmt(f)
    }
}

/// A permission rule as its author wrote it, and the file or flag that gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct PermissionName {
    pub written: String,
    pub source: String,
}

impl From<&Permission> for PermissionName {
    fn from(rule: &Permission) -> Self {
        Self { written: rule.written.clone(), source: rule.source.clone() }
    }
}
