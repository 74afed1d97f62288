//! One entry of short-term memory.

use std::sync::Arc;

use jiff::Timestamp;

use crate::ledger::Topic;
use crate::protocol::Message;
use crate::text::estimate_tokens;

/// What a chat template adds around a message.
const FRAME_TOKENS: u64 = 4;
const IMAGE_TOKENS: u64 = 1000;
const NOTE_TAG: &str = "paicli-note";

/// What an item of the context is, which decides how compaction treats it.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `quoted`: only its constraints are left.
    User {
        quoted: bool,
    },
    Brief,
    Note {
        topic: Topic,
        subject: Option<String>,
    },
    LayerNote,
    Reply,
    /// `recorded` is false while a stand-in waits for the real result.
    Result {
        recorded: bool,
    },
    Summary,
}

/// One message of a context, with its place in the ledger and its size.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its entry in the ledger.
    pub seq: u64,
    /// The same, but a result has its reply's. Compaction cuts between exchanges, so the two never part.
    pub exchange: u64,
    pub turn: u32,
    pub time: Timestamp,
    pub kind: Kind,
    /// An estimate, not yet corrected.
    pub tokens: u64,
    pub message: Arc<Message>,
}

impl Item {
    /// A name for reports, made of its author and its entry, such as `user-12`.
    pub fn id(&self) -> String {
        let author = match self.kind {
            Kind::Reply | Kind::Summary => "assistant",
            Kind::Result { .. } => "tool",
            _ => "user",
        };
        format!("{author}-{}", self.seq)
    }

    /// Whether the user wrote it. Notes and briefs are sent in the user's role, but don't count.
    pub fn is_users(&self) -> bool {
        matches!(self.kind, Kind::User { .. })
    }

    pub fn is_result(&self) -> bool {
        matches!(self.kind, Kind::Result { .. })
    }

    /// The subject of a note on this topic.
    pub fn subject(&self, wanted: Topic) -> Option<&str> {
        match &self.kind {
            Kind::Note { topic, subject } if *topic == wanted => subject.as_deref(),
            _ => None,
        }
    }

    /// The message's text. Of a reply, it is only the first text part.
    pub fn text(&self) -> &str {
        match &*self.message {
            Message::System(text) | Message::User { text, .. } | Message::Tool { text, .. } => text,
            Message::Assistant(reply) => reply.first_text(),
        }
    }

    /// Replaces the text of a user message or a tool result. Images go with the old text. A reply is never changed,
    /// since vendors check what comes back.
    pub fn shorten(&mut self, text: &str) {
        let message = match &*self.message {
            Message::User { .. } => Message::user(text),
            Message::Tool { call_id, .. } => {
                Message::Tool { call_id: call_id.clone(), text: text.into(), images: Vec::new() }
            }
            Message::System(_) | Message::Assistant { .. } => return,
        };
        self.tokens = message_tokens(&message);
        self.message = Arc::new(message);
    }
}

/// Estimates the tokens of a message, with its images, reasoning and calls.
pub fn message_tokens(message: &Message) -> u64 {
    FRAME_TOKENS
        + match message {
            Message::System(text) => estimate_tokens(text),
            Message::User { text, images } | Message::Tool { text, images, .. } => {
                estimate_tokens(text) + IMAGE_TOKENS * images.len() as u64
            }
            Message::Assistant(reply) => {
                let calls = reply.calls().map(|call| estimate_tokens(&call.name) + estimate_tokens(&call.arguments));
                estimate_tokens(&reply.text())
                    + estimate_tokens(&reply.reasoning())
                    + calls.map(|size| size + FRAME_TOKENS).sum::<u64>()
            }
        }
}

/// Wraps PaiCLI's own text in the note tag. Such a tag inside it can only come from a file or a tool, and is escaped.
pub fn note(text: &str) -> Message {
    let mut pieces = text.split('<');
    let mut inner = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace()).get(..NOTE_TAG.len());
        inner.push_str(if name.is_some_and(|name| name.eq_ignore_ascii_case(NOTE_TAG)) { "&lt;" } else { "<" });
        inner.push_str(piece);
    }
    Message::user(format!("<{NOTE_TAG}>\n{inner}\n</{NOTE_TAG}>"))
}
