//! The `ANTHROPIC_*` variables, with which many people have set up Claude Code for one vendor or another.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use serde_json::Value;

use crate::config::sections::providers::{KeyHeader, Traits, Vendor};
use crate::config::{BaseUrl, Config, ConfigError, Connection, Origin, Sourced, read_object};

/// The preset that reads these variables.
pub const VENDOR: &str = "anthropic";
pub const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const API_KEY: &str = "ANTHROPIC_API_KEY";
pub const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// For each name that Claude Code takes in place of a model's id: the variable that gives the id, and ours.
const MODEL_ALIASES: [(&str, &str, &str); 3] = [
    ("sonnet", "ANTHROPIC_DEFAULT_SONNET_MODEL", "claude-sonnet-5-5"),
    ("opus", "ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-opus-5-5"),
    ("haiku", "ANTHROPIC_DEFAULT_HAIKU_MODEL", "claude-haiku-5-5"),
];
/// Claude Code's mark for a window of a million tokens. No server knows it.
const LONG_WINDOW_MARK: &str = "[1m]";

/// The variables that stand in for `ANTHROPIC_{suffix}`.
pub fn further_variables(suffix: &str) -> &'static [&'static str] {
    match suffix {
        "API_KEY" => &[AUTH_TOKEN],
        "MODEL" => &["ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL"],
        _ => &[],
    }
}

/// Whether the value was read from one of these variables.
pub fn is_origin(origin: &Origin) -> bool {
    origin.variable().is_some_and(|name| name.starts_with("ANTHROPIC_"))
}

impl Config {
    /// The other built-in vendor whose Messages address `ANTHROPIC_BASE_URL` is.
    pub(in crate::config) fn vendor_behind_anthropic_variables(&self) -> Option<&Vendor> {
        let address = BaseUrl::parse(self.var(BASE_URL)?).ok()?;
        let mut others = self.vendors.iter().filter(|vendor| vendor.name != VENDOR && !vendor.local);
        others.find(|vendor| vendor.endpoints.iter().any(|endpoint| address.is_messages_url_of(endpoint)))
    }

    /// Turns a model's name as Claude Code takes it into an id. Returns the window, if the name states one.
    pub(in crate::config) fn resolve_claude_model(&self, model: &mut String) -> Option<NonZeroU64> {
        let mut is_long = strip_long_window_mark(model);
        if let Some((_, variable, id)) = MODEL_ALIASES.iter().find(|(alias, ..)| model.eq_ignore_ascii_case(alias)) {
            *model = self.var(variable).unwrap_or(id).into();
            is_long |= strip_long_window_mark(model);
        }
        if is_long { NonZeroU64::new(1_000_000) } else { None }
    }

    /// Sends the key and the further headers as Claude Code does with the same variables.
    pub(in crate::config) fn add_claude_headers(
        &self,
        traits: &mut Traits,
        key: Option<&Sourced<String>>,
        address: &Origin,
    ) {
        let key_variable = key.and_then(|key| key.origin.variable());
        match key_variable {
            Some(AUTH_TOKEN) => traits.key_header = Some(KeyHeader::Authorization),
            Some(API_KEY) => traits.key_header = Some(KeyHeader::XApiKey),
            _ => {}
        }
        let is_their_key = matches!(key_variable, Some(AUTH_TOKEN | API_KEY));
        if is_origin(address) || (is_their_key && *address == Origin::BuiltIn) {
            let lines = self.var(CUSTOM_HEADERS).unwrap_or_default().lines();
            for (name, value) in lines.filter_map(|line| line.split_once(':')) {
                traits.headers.entry(name.trim().into()).or_insert(value.trim().into());
            }
        }
    }

    /// What `env` in Claude Code's settings connects to, with that file's path. It is only for offering to the user.
    pub fn claude_code_connection(&self) -> Option<(PathBuf, Result<Connection, ConfigError>)> {
        let path = self.environment.user_home()?.join(".claude/settings.json");
        let settings = read_object(&path).ok()?;
        let found: BTreeMap<&String, &str> = (settings.get("env").and_then(Value::as_object)?.iter())
            .filter(|(name, _)| name.starts_with("ANTHROPIC_"))
            .filter_map(|(name, value)| Some((name, value.as_str()?)))
            .collect();
        let mut environment = self.environment.clone();
        for (name, value) in found {
            environment.set(name, value);
        }
        match Self::load(self.flags.clone(), environment).and_then(|config| config.connection()) {
            Err(ConfigError::NoModel(_)) => None,
            result => Some((path, result)),
        }
    }
}

fn strip_long_window_mark(model: &mut String) -> bool {
    let is_marked = model.to_ascii_lowercase().ends_with(LONG_WINDOW_MARK);
    if is_marked {
        model.truncate(model.len() - LONG_WINDOW_MARK.len());
    }
    is_marked
}
