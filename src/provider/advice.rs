//! A failure in the user's terms: who failed, in their own words, and which setting to change.

use super::error::{Cause, Failure, ProviderError};
use super::reset::local_time;
use crate::config::{CUSTOM, Connection, Origin};
use crate::protocol::wire_name;
use crate::text::one_line;

/// How much of a server's words is shown.
const WORDS_COLUMNS: usize = 600;
const HOW_TO_RESUME: &str = "The conversation is kept: send a message, or run `paicli -c`, to resume.";

pub fn shorten(words: &str) -> String {
    one_line(words, WORDS_COLUMNS)
}

/// The failure's words must be free of keys.
pub fn explain(failure: &Failure, connection: &Connection, model_id: &str) -> ProviderError {
    let Connection { base_url: address, model, .. } = connection;
    let resets_at = failure.available_at();
    let who = match connection.vendor.name.as_str() {
        CUSTOM => format!("The custom provider at {}", address.value),
        _ => format!("{} ({})", connection.vendor.title, connection.vendor.name),
    };
    let check_address = format!("Check the base URL {}, from {}.", address.value, address_source(connection));
    let setting = |field| format!("{} in config.json", connection.setting(field));
    let wait_longer = |field| format!("To wait longer, raise {}. {HOW_TO_RESUME}", setting(field));
    let chosen_model = format!("\"{}\"", one_line(model_id, 100));
    let (what, fix) = match failure.cause {
        Cause::Network => {
            let other = if connection.is_local() { "Is the server running?" } else { "Check HTTPS_PROXY too." };
            ("has no working connection", format!("{check_address} {other} {HOW_TO_RESUME}"))
        }
        Cause::Certificate => (
            "can't be verified",
            format!("{check_address} Add its certificate authority to the system's, or name it in SSL_CERT_FILE."),
        ),
        Cause::Busy => ("is busy or failing", format!("Wait, or switch with /model. {HOW_TO_RESUME}")),
        Cause::Key if connection.key.is_none() => {
            ("wants a key", format!("Set {}, or {}.", variable(connection, "API_KEY"), setting("apiKey")))
        }
        Cause::Key => {
            ("refused the key", format!("Check the key, from {}.{}", key_source(connection), elsewhere(connection)))
        }
        Cause::Quota => {
            let reset = resets_at.map_or("It did not say when the quota resets".into(), |time| {
                format!("The quota resets at {}", local_time(time))
            });
            let ways = "Wait, switch with /model, or list other models under `fallback` in config.json.";
            ("has no quota left", format!("{reset}. {ways} {HOW_TO_RESUME}"))
        }
        Cause::Balance => (
            "has no balance left for this key",
            format!(
                "Top up the account, or switch with /model. The key is from {}.{}",
                key_source(connection),
                elsewhere(connection)
            ),
        ),
        Cause::Moderation => (
            "blocked this by its content rules",
            "Reword it, take the turn back with /undo, or switch with /model.".into(),
        ),
        Cause::UnknownModel => (
            "does not know the model",
            format!(
                "The model {chosen_model} is from {}. Pick another with /model, or set {}.",
                model.origin,
                variable(connection, "MODEL")
            ),
        ),
        Cause::WrongAddress => {
            let wire = wire_name(&connection.api);
            let advice =
                format!("Most end in /v1. The wire in use is {wire}; PAICLI_API or {} names another.", setting("api"));
            ("has no chat endpoint there", format!("{check_address} {advice}"))
        }
        Cause::NoTools => (
            "can't call tools",
            format!(
                "Turn them on at the server, or switch with /model. To only chat, set {} to false.",
                setting("tools")
            ),
        ),
        Cause::Overflow(_) => (
            "can't take so long a conversation",
            "Use /compact or /clear. If the context window is smaller than assumed, set PAICLI_CONTEXT_WINDOW.".into(),
        ),
        Cause::Rejected => (
            "rejected the request",
            format!(
                "Check the model {chosen_model}, from {}, and any settings under providers.{} in config.json.",
                model.origin, connection.vendor.name
            ),
        ),
        Cause::Malformed => ("sent a malformed reply", format!("{check_address} {HOW_TO_RESUME}")),
        Cause::Empty => (
            "sent an empty reply",
            "Some servers do that when the context window is full: try /compact, or set PAICLI_CONTEXT_WINDOW.".into(),
        ),
        Cause::NoFirstByte => ("timed out", wait_longer("firstByteSeconds")),
        Cause::Stalled => ("timed out", wait_longer("idleSeconds")),
    };
    let words = shorten(&failure.words);
    let message = format!("{who} {what}: {}.\n{fix}", words.trim_end_matches(['.', '。']));
    ProviderError { message, cause: failure.cause, resets_at }
}

fn variable(connection: &Connection, suffix: &str) -> String {
    connection.vendor.variables(suffix).into_iter().next().unwrap_or_else(|| format!("PAICLI_{suffix}"))
}

fn key_source(connection: &Connection) -> String {
    connection.key.as_ref().map_or("nowhere, as none is set".into(), |key| key.origin.to_string())
}

fn address_source(connection: &Connection) -> String {
    match &connection.base_url.origin {
        Origin::BuiltIn => format!("{} ({} changes it)", Origin::BuiltIn, variable(connection, "BASE_URL")),
        origin => origin.to_string(),
    }
}

/// A plan's or a region's key works only at its own endpoint.
fn elsewhere(connection: &Connection) -> String {
    let label = |label: &str| if label.is_empty() { String::new() } else { format!(" ({label})") };
    let others: Vec<_> = connection.other_endpoints().map(|other| other.url.clone() + &label(&other.label)).collect();
    if others.is_empty() || connection.vendor.local {
        return String::new();
    }
    format!(
        " It was sent to {}, but may belong to {}. `paicli doctor` finds out, and {} picks one.",
        connection.base_url.value,
        others.join(" or "),
        variable(connection, "BASE_URL")
    )
}
