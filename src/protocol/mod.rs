//! The types that every layer shares, and the two queues between the engine and its clients.

mod actor;
mod client;
mod diff;
mod event;
mod ids;
mod message;
mod modes;
mod op;
mod plan;
mod question;
mod reply;
mod report;
mod rule;
mod tool_kind;
mod usage;
mod work;

pub use actor::*;
pub use client::*;
pub use diff::*;
pub use event::*;
pub use ids::*;
pub use message::*;
pub use modes::*;
pub use op::*;
pub use plan::*;
pub use question::*;
pub use reply::*;
pub use report::*;
pub use rule::*;
pub use tool_kind::*;
pub use usage::*;
pub use work::*;

/// The word that JSON uses for a plain enum's value, such as `timed_out`.
pub fn wire_name(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
}

/// The same word in the user's language. Its translation is in `locales/data.zh.toml`.
pub fn shown_name(value: &impl serde::Serialize) -> String {
    crate::i18n::translate(&wire_name(value)).into()
}
