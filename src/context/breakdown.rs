//! What fills the window.

use jiff::Timestamp;
use serde::Serialize;

use super::compaction::threshold;
use super::view::{Item, Kind, View};
use crate::text::one_line;

/// Sizes are in tokens, corrected by the provider's counts.
pub struct ContextBreakdown {
    pub window: u64,
    pub threshold: u64,
    pub used: u64,
    pub parts: Vec<(&'static str, u64)>,
    pub entries: Vec<EntryRow>,
}

#[derive(Serialize)]
pub struct EntryRow {
    pub id: String,
    pub r#type: &'static str,
    pub time: Timestamp,
    pub tokens: u64,
    /// Its first words.
    pub text: String,
}

impl ContextBreakdown {
    pub(super) fn of(view: &View, window: u64) -> Self {
        let scaled = |tokens: u64| (tokens as f64 * view.meter.scale()).round() as u64;
        let sum = |of: fn(&Item) -> bool| view.items().iter().filter(|item| of(item)).map(|item| item.tokens).sum();
        let parts = [
            ("system prompt", view.system_tokens),
            ("tools", view.meter.tools),
            ("summary", sum(|item| item.kind == Kind::Summary)),
            ("your messages", sum(Item::is_users)),
            ("replies", sum(|item| item.kind == Kind::Reply)),
            ("tool results", sum(Item::is_result)),
            ("notes", sum(|item| matches!(item.kind, Kind::Note { .. } | Kind::LayerNote | Kind::Brief))),
        ];
        let row = |item: &Item| EntryRow {
            id: item.id(),
            r#type: match item.kind {
                Kind::Summary => "summary",
                Kind::Result { .. } => "tool_result",
                _ => "conversation",
            },
            time: item.time,
            tokens: scaled(item.tokens),
            text: one_line(item.text(), 60),
        };
        Self {
            window,
            threshold: threshold(window),
            used: view.tokens(),
            parts: parts.map(|(name, tokens)| (name, scaled(tokens))).into(),
            entries: view.items().iter().map(row).collect(),
        }
    }

    /// The largest parts, and what the user can do about them.
    pub fn advice(&self) -> String {
        let mut parts: Vec<_> = self.parts.iter().filter(|(_, tokens)| *tokens > 0).collect();
        parts.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
        let parts: Vec<_> = parts.iter().take(3).map(|(name, tokens)| format!("{name} {tokens}")).collect();
        format!(
            "The window of {} tokens holds: {}. Shorten PAI.md or prompt overrides, turn off MCP servers, \
             or choose a model with a larger window.",
            self.window,
            parts.join(", ")
        )
    }
}
