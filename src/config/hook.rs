//! A program of the user's that runs at an event, what it is told, and what it can answer.

use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::permission::{Permission, Stance};
use crate::protocol::{Actor, ApprovalMode, SessionId, ToolCall};

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    UserPromptSubmit,
    Stop,
    SubagentStop,
    SessionStart,
    SessionEnd,
    PreCompact,
    Notification,
}

impl std::fmt::Display for HookEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

/// One hook of a settings file.
#[derive(Clone, Debug)]
pub struct Hook {
    pub event: HookEvent,
    /// As it was written.
    pub matcher: String,
    /// `None` matches everything.
    pub pattern: Option<Regex>,
    /// It runs only for the calls that this rule matches.
    pub condition: Option<Permission>,
    pub command: String,
    /// With these, `command` is a program and no shell reads it.
    pub arguments: Option<Vec<String>>,
    pub limit: Duration,
    /// Nothing waits for it, so it can decide nothing.
    pub in_background: bool,
    /// The scripts that its command names, as absolute paths.
    pub scripts: Vec<PathBuf>,
    /// The file that gives it.
    pub source: String,
}

impl Hook {
    /// The command with its arguments.
    pub fn command_line(&self) -> String {
        let words = [&self.command].into_iter().chain(self.arguments.iter().flatten());
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

/// Why a conversation begins or ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transition {
    /// PaiCLI starts or exits.
    Process,
    Resume,
    Clear,
    Compaction,
}

/// An event with its particulars.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    BeforeCall(&'a ToolCall),
    BeforeApproval(&'a ToolCall),
    AfterCall {
        call: &'a ToolCall,
        result: &'a str,
        failed: bool,
    },
    Prompt(&'a str),
    /// A role has its answer. `again` says that a hook has sent it back to work before.
    Answered {
        actor: &'a Actor,
        agent_name: Option<&'a str>,
        answer: &'a str,
        again: bool,
    },
    Opened(Transition),
    Closed(Transition),
    /// `focus` is `None` unless the user asked for it.
    BeforeCompaction {
        focus: Option<&'a str>,
    },
    WaitsForApproval {
        tool: &'a str,
    },
    WaitsForInput,
}

impl Occasion<'_> {
    /// The event whose hooks run on this occasion.
    pub fn event(&self) -> HookEvent {
        match self {
            Self::BeforeCall(_) => HookEvent::PreToolUse,
            Self::BeforeApproval(_) => HookEvent::PermissionRequest,
            Self::AfterCall { failed: false, .. } => HookEvent::PostToolUse,
            Self::AfterCall { failed: true, .. } => HookEvent::PostToolUseFailure,
            Self::Prompt(_) => HookEvent::UserPromptSubmit,
            Self::Answered { actor, .. } if actor.is_main() => HookEvent::Stop,
            Self::Answered { .. } => HookEvent::SubagentStop,
            Self::Opened(_) => HookEvent::SessionStart,
            Self::Closed(_) => HookEvent::SessionEnd,
            Self::BeforeCompaction { .. } => HookEvent::PreCompact,
            Self::WaitsForApproval { .. } | Self::WaitsForInput => HookEvent::Notification,
        }
    }
}

/// What every hook is told of the conversation.
#[derive(Clone)]
pub struct HookContext {
    pub session_id: SessionId,
    pub ledger: PathBuf,
    pub approval: ApprovalMode,
}

/// What one hook said, or all of an event's together.
#[derive(Clone, Debug, Default)]
pub struct HookAnswer {
    /// The reasons against going on: with the call, the prompt, the stop or the compaction.
    pub objections: Vec<String>,
    /// Allow or ask, for a call, with the reason.
    pub stance: Option<(Stance, String)>,
    /// The call's new arguments, in the spelling that the hook was given.
    pub new_input: Option<serde_json::Map<String, serde_json::Value>>,
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub messages: Vec<String>,
    /// The work is to end, for this reason.
    pub halt: Option<String>,
}

impl HookAnswer {
    /// Adds another hook's answer. The stricter stance wins.
    pub fn join(&mut self, other: Self) {
        self.objections.extend(other.objections);
        self.stance = self.stance.take().max(other.stance);
        self.new_input = other.new_input.or(self.new_input.take());
        self.context.extend(other.context);
        self.messages.extend(other.messages);
        self.halt = self.halt.take().or(other.halt);
    }

    /// All reasons against going on, if there are any.
    pub fn refusal(&self) -> Option<String> {
        let reasons: Vec<_> = self.objections.iter().chain(&self.halt).map(String::as_str).collect();
        (!reasons.is_empty()).then(|| reasons.join("\n"))
    }
}
