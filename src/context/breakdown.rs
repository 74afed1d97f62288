//! What fills the window.

use jiff::Timestamp;
use serde::Serialize;

use super::compaction::threshold;
use super::view::{Item, Kind, View};
use crate::i18n::{Message, message};
use crate::text::one_line;

/// What fills a context's window, by kind and by entry. Sizes are in tokens, corrected by the provider's counts.
pub struct ContextBreakdown {
    pub window: u64,
    pub threshold: u64,
    pub used: u64,
    pub parts: Vec<(Message, u64)>,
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
            (message!("system prompt"), view.system_tokens),
            (message!("tools"), view.meter.tools),
            (message!("summary"), sum(|item| item.kind == Kind::Summary)),
            (message!("your messages"), sum(Item::is_users)),
            (message!("replies"), sum(|item| item.kind == Kind::Reply)),
            (message!("tool results"), sum(Item::is_result)),
            (message!("notes"), sum(|item| matches!(item.kind, Kind::Note { .. } | Kind::LayerNote | Kind::Brief))),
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
    pub fn advice(&self) -> Message {
        let mut parts: Vec<_> = self.parts.iter().filter(|(_, tokens)| *tokens > 0).collect();
        parts.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
        let parts: Vec<_> =
            parts.iter().take(3).map(|(name, tokens)| message!("%{name} %{tokens}", name, tokens)).collect();
        message!(
            "The window of %{window} tokens holds: %{parts}. Shorten PAI.md or prompt overrides, turn off MCP servers, \
             or choose a model with a larger window.",
            window = self.window,
            parts = Message::list(parts)
        )
    }
}
