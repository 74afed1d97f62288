//! The `limits` settings: how long tools may take, and how much of their output the model sees.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::seconds;

pub const HARMLESS: &[&str] = &[
    "limits.commandSeconds",
    "limits.batchSeconds",
    "limits.searchSeconds",
    "limits.outputChars",
    "limits.idleSeconds",
];

// The limits on the time and output of tools.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    command_seconds: Option<NonZeroU32>,
    batch_seconds: Option<NonZeroU32>,
    search_seconds: Option<NonZeroU32>,
    output_chars: Option<NonZeroU32>,
    idle_seconds: Option<NonZeroU32>,
}

impl Limits {
    /// The time limit for a command, unless the model asks for more.
    pub fn command(&self) -> Duration {
        seconds(self.command_seconds, 60)
    }

    /// The time limit for all calls of one reply.
    pub fn batch(&self) -> Duration {
        seconds(self.batch_seconds, 90)
    }

    /// The time limit for a search of files.
    pub fn search(&self) -> Duration {
        seconds(self.search_seconds, 8)
    }

    /// How long the user has been away when a hook is told that PaiCLI waits.
    pub fn idle(&self) -> Duration {
        seconds(self.idle_seconds, 60)
    }

    /// How many characters of a tool's output the model sees.
    pub fn output_chars(&self) -> usize {
        self.output_chars.map_or(12_000, NonZeroU32::get) as usize
    }
}
