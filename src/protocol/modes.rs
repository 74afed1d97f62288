//! The switches that a user sets, and how a turn can end.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::i18n::tr;

/// Gives a switch its command-line spelling for display, and a lenient reader for settings.
macro_rules! switch {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.to_possible_value().unwrap_or_default().get_name())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = String::deserialize(from)?;
                Self::from_str(text.trim(), true).map_err(|_| {
                    let known: Vec<_> = Self::value_variants().iter().map(Self::to_string).collect();
                    serde::de::Error::custom(tr!("\"%{text}\" is not one of %{known}", text, known = known.join(", ")))
                })
            }
        }
    };
}

// How a task is worked on: by one agent, by a plan, or by a plan with a reviewer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    React,
    Plan,
    Team,
}
switch!(Mode);

/// Ordered from the strictest to the loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalMode {
    ReadOnly,
    #[default]
    Ask,
    Edits,
    Sandboxed,
    Auto,
}
switch!(ApprovalMode);

// Whether commands are confined: where the system can do it, always, or never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}
switch!(SandboxMode);

/// How much prompt and how many tools a model is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    #[default]
    Full,
    /// For small models, which stop calling tools when they are given much to read.
    Lean,
}
switch!(Profile);

impl Profile {
    /// The default for a model with a window of this many tokens.
    pub fn for_window(tokens: u64) -> Self {
        if tokens <= 32_768 { Self::Lean } else { Self::Full }
    }
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Failed,
    Interrupted,
    Limit,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    Error,
    Refused,
    TimedOut,
    Interrupted,
}

/// The process's exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Interrupted = 130,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Success,
            Status::Failed | Status::Limit => Self::Failure,
            Status::Interrupted => Self::Interrupted,
        }
    }
}
