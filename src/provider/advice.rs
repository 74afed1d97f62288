//! A failure in the user's terms: who failed, in their own words, and which setting to change.

use super::error::{Cause, Failure, ProviderError};
use super::reset::local_time;
use crate::config::sections::providers::Endpoint;
use crate::config::{CUSTOM, Connection, Origin};
use crate::i18n::{Message, message, translate};
use crate::protocol::wire_name;
use crate::text::one_line;

/// How much of a server's words is shown.
const WORDS_COLUMNS: usize = 600;

/// Cuts a server's error text to one line that is short enough to show.
pub fn shorten(words: &str) -> String {
    one_line(words, WORDS_COLUMNS)
}

/// What the failed request was for.
#[derive(Clone, Copy)]
pub enum Occasion {
    Conversation,
    ConnectionCheck,
}

/// Turns a failure into an error that tells the user what to do. The failure's words must be free of keys.
pub fn explain(failure: &Failure, connection: &Connection, model_id: &str, occasion: Occasion) -> ProviderError {
    let Connection { base_url: address, model, .. } = connection;
    let resets_at = failure.available_at();
    let how_to_resume = match occasion {
        Occasion::Conversation => message!("The conversation is kept: send a message, or run `paicli -c`, to resume."),
        Occasion::ConnectionCheck => message!("Then try again."),
    };
    let who = match connection.vendor.name.as_str() {
        CUSTOM => message!("The custom provider at %{address}", address = address.value),
        _ => format!("{} ({})", connection.vendor.title, connection.vendor.name).into(),
    };
    let check_address = message!(
        "Check the base URL %{address}, from %{origin}.",
        address = address.value,
        origin = address_source(connection)
    );
    let setting = |field| message!("%{setting} in config.json", setting = connection.setting(field));
    let wait_longer =
        |field| message!("To wait longer, raise %{setting}. %{how_to_resume}", setting = setting(field), how_to_resume);
    let chosen_model = format!("\"{}\"", one_line(model_id, 100));
    let (what, fix) = match failure.cause {
        Cause::Network => {
            let other = if connection.is_local() {
                message!("Is the server running?")
            } else {
                message!("Check HTTPS_PROXY too.")
            };
            (
                message!("%{who} has no working connection", who),
                Message::sentences([check_address, other, how_to_resume]),
            )
        }
        Cause::Certificate => (
            message!("%{who} can't be verified", who),
            message!(
                "%{check_address} Add its certificate authority to the system's, or name it in SSL_CERT_FILE.",
                check_address
            ),
        ),
        Cause::Busy => (
            message!("%{who} is busy or failing", who),
            message!("Wait, or switch with /model. %{how_to_resume}", how_to_resume),
        ),
        Cause::Key if connection.key.is_none() => (
            message!("%{who} wants a key", who),
            message!(
                "Set %{variable}, or %{setting}.",
                variable = variable(connection, "API_KEY"),
                setting = setting("apiKey")
            ),
        ),
        Cause::Key => (
            message!("%{who} refused the key", who),
            message!(
                "Check the key, from %{origin}.%{elsewhere}",
                origin = key_source(connection),
                elsewhere = elsewhere(connection)
            ),
        ),
        Cause::Quota => {
            let reset = resets_at.map_or(message!("It did not say when the quota resets."), |time| {
                message!("The quota resets at %{time}.", time = local_time(time))
            });
            let ways = message!("Wait, switch with /model, or list other models under `fallback` in config.json.");
            (message!("%{who} has no quota left", who), Message::sentences([reset, ways, how_to_resume]))
        }
        Cause::Balance => (
            message!("%{who} has no balance left for this key", who),
            message!(
                "Top up the account, or switch with /model. The key is from %{origin}.%{elsewhere}",
                origin = key_source(connection),
                elsewhere = elsewhere(connection)
            ),
        ),
        Cause::Moderation => (
            message!("%{who} blocked this by its content rules", who),
            message!("Reword it, take the turn back with /undo, or switch with /model."),
        ),
        Cause::UnknownModel => (
            message!("%{who} does not know the model", who),
            message!(
                "The model %{chosen_model} is from %{origin}. Pick another with /model, or set %{variable}.",
                chosen_model,
                origin = model.origin,
                variable = variable(connection, "MODEL")
            ),
        ),
        Cause::WrongAddress => {
            let wire = wire_name(&connection.api);
            let advice = message!(
                "Most end in /v1. The protocol in use is %{wire}; PAICLI_API or %{setting} names another.",
                wire,
                setting = setting("api")
            );
            (message!("%{who} has no chat endpoint there", who), Message::sentences([check_address, advice]))
        }
        Cause::NoTools => (
            message!("%{who} can't call tools", who),
            message!(
                "Turn them on at the server, or switch with /model. To only chat, set %{setting} to false.",
                setting = setting("tools")
            ),
        ),
        Cause::Overflow(_) => (
            message!("%{who} can't take so long a conversation", who),
            message!(
                "Use /compact or /clear. If the context window is smaller than assumed, set PAICLI_CONTEXT_WINDOW."
            ),
        ),
        Cause::Rejected => (
            message!("%{who} rejected the request", who),
            message!(
                "Check the model %{chosen_model}, from %{origin}, and any settings under providers.%{name} in \
                 config.json.",
                chosen_model,
                origin = model.origin,
                name = connection.vendor.name
            ),
        ),
        Cause::Malformed => {
            (message!("%{who} sent a malformed reply", who), Message::sentences([check_address, how_to_resume]))
        }
        Cause::Empty => (
            message!("%{who} sent an empty reply", who),
            message!(
                "Some servers do that when the context window is full: try /compact, or set PAICLI_CONTEXT_WINDOW."
            ),
        ),
        Cause::NoFirstByte => (message!("%{who} timed out", who), wait_longer("firstByteSeconds")),
        Cause::Stalled => (message!("%{who} timed out", who), wait_longer("idleSeconds")),
    };
    let words = failure.words.map(|words| shorten(words).trim_end_matches(['.', '。']).into());
    let message = message!("%{what}: %{words}.\n%{fix}", what, words, fix);
    ProviderError { message, cause: failure.cause, resets_at }
}

fn variable(connection: &Connection, suffix: &str) -> String {
    connection.vendor.variables(suffix).into_iter().next().unwrap_or_else(|| format!("PAICLI_{suffix}"))
}

fn key_source(connection: &Connection) -> Message {
    connection.key.as_ref().map_or(message!("nowhere, as none is set"), |key| Message::of(&key.origin))
}

fn address_source(connection: &Connection) -> Message {
    match &connection.base_url.origin {
        Origin::BuiltIn => message!(
            "%{builtin} (%{variable} changes it)",
            builtin = Origin::BuiltIn,
            variable = variable(connection, "BASE_URL")
        ),
        origin => Message::of(origin),
    }
}

/// A plan's or a region's key works only at its own endpoint.
fn elsewhere(connection: &Connection) -> Message {
    let name = |other: &Endpoint| match other.label.as_str() {
        "" => other.url.as_str().into(),
        label => message!(
            "%{address} (%{label})",
            address = other.url,
            label = Message::from_both(label.into(), || translate(label).into())
        ),
    };
    let others: Vec<_> = connection.other_endpoints().map(name).collect();
    if others.is_empty() || connection.vendor.local {
        return Message::default();
    }
    message!(
        " It was sent to %{address}, but may belong to %{others}. `paicli doctor` finds out, and %{variable} picks \
         one.",
        address = connection.base_url.value,
        others = Message::join(others, message!(" or ")),
        variable = variable(connection, "BASE_URL")
    )
}
