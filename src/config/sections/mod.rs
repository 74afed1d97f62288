//! The shape of `config.json`, a file for each section.
//!
//! A section's `HARMLESS` lists its keys that an untrusted project may set. The types have plain comments, since a doc
//! comment would go into their schema.

pub mod code;
pub mod extensions;
pub mod limits;
pub mod memory;
pub mod providers;
pub mod safety;
pub mod snapshots;
pub mod team;
pub mod ui;

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{ApprovalMode, Mode, SandboxMode};

// The typed content of `config.json`, apart from its providers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub approval: Option<ApprovalMode>,
    pub sandbox: Option<SandboxMode>,
    pub mode: Option<Mode>,
    /// Whether the user's own `~/.claude` may run hooks and loosen guards. Only the user's file can say so.
    pub claude: Option<bool>,
    /// Each file's are read by themselves, into `Config::hooks`, since a project's add to the user's.
    #[serde(rename = "hooks")]
    _hooks: Option<serde_json::Value>,
    /// Each is `PROVIDER` or `PROVIDER/MODEL`. They are tried in order when the model in use is out of quota or down.
    pub fallback: Vec<String>,
    pub limits: limits::Limits,
    pub safety: safety::Safety,
    pub snapshots: snapshots::Snapshots,
    pub memory: memory::Memory,
    pub ui: ui::Ui,
    pub team: team::Team,
    pub web: extensions::Web,
    pub mcp: extensions::Mcp,
    pub code: code::Code,
}

/// What a project may set before it is trusted: dotted keys that send nothing anywhere, run nothing
/// and loosen no guard. A list is added to the user's own.
pub fn harmless_keys() -> impl Iterator<Item = &'static str> {
    let sections = [
        &["mode"],
        limits::HARMLESS,
        safety::HARMLESS,
        snapshots::HARMLESS,
        memory::HARMLESS,
        ui::HARMLESS,
        team::HARMLESS,
        extensions::HARMLESS,
        code::HARMLESS,
    ];
    sections.into_iter().flatten().copied()
}

/// The duration of a setting in seconds, or `default` seconds if it is not set.
pub fn seconds(setting: Option<NonZeroU32>, default: u32) -> Duration {
    Duration::from_secs(setting.map_or(default, NonZeroU32::get).into())
}
