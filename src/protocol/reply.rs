//! What a model has said: ordered parts, each with what its vendor needs back.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ToolCall;

/// The wire protocol that a server speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    /// OpenAI's chat completions.
    #[default]
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
}

/// One reply, as the ledger and the context keep it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredMessage")]
pub struct AssistantMessage {
    /// It is absent if no server wrote the reply, and in version 1 of the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Author>,
    pub parts: Vec<Part>,
}

/// The model that wrote a reply. Only that model gets the reply's reasoning and seals back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub provider: String,
    pub model: String,
    pub api: Api,
}

/// One piece of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<Seal>,
}

/// What a part says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Text {
        text: String,
    },
    /// A leading `<think>` block keeps its tags, so that it can go back byte for byte.
    Reasoning {
        text: String,
    },
    Call(ToolCall),
}

/// What a vendor needs back with a part, such as a signature, encrypted reasoning or a phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// Only the author's wire knows what these mean.
    pub fields: Map<String, Value>,
    /// A fingerprint for each mask in the part, so that its author can get back the bytes that it signed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked: Vec<String>,
}

/// A reply in any version of the ledger. Version 1 has the three flat fields and no parts.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredMessage {
    author: Option<Author>,
    parts: Option<Vec<Part>>,
    reasoning: String,
    text: String,
    calls: Vec<ToolCall>,
}

impl From<StoredMessage> for AssistantMessage {
    fn from(stored: StoredMessage) -> Self {
        match stored.parts {
            Some(parts) => Self { author: stored.author, parts },
            None => Self::new(stored.reasoning, stored.text, stored.calls),
        }
    }
}

impl AssistantMessage {
    /// A reply with no author, in the usual order. Empty texts make no part.
    pub fn new(reasoning: String, text: String, calls: Vec<ToolCall>) -> Self {
        let mut parts = Vec::new();
        if !reasoning.is_empty() {
            parts.push(Content::Reasoning { text: reasoning }.into());
        }
        if !text.is_empty() {
            parts.push(Content::Text { text }.into());
        }
        parts.extend(calls.into_iter().map(|call| Content::Call(call).into()));
        Self { author: None, parts }
    }

    /// A reply of nothing but `text`.
    pub fn saying(text: impl Into<String>) -> Self {
        Self::new(String::new(), text.into(), Vec::new())
    }

    /// All its text, as the user has seen it.
    pub fn text(&self) -> Cow<'_, str> {
        let mut joined = Cow::Borrowed("");
        for (at, part) in self.parts.iter().enumerate() {
            let Content::Text { text } = &part.content else { continue };
            if joined.is_empty() {
                joined = Cow::Borrowed(text);
            } else if !text.is_empty() {
                joined.to_mut().extend([self.gap_before(at), text]);
            }
        }
        joined
    }

    /// What stands between earlier text and the text part at `at`. Neighbours with no seal are one passage.
    pub fn gap_before(&self, at: usize) -> &'static str {
        match self.parts.get(..at).and_then(<[Part]>::last) {
            Some(Part { content: Content::Text { .. }, seal: None }) => "",
            _ => "\n\n",
        }
    }

    /// Its first text part. Most replies have no other.
    pub fn first_text(&self) -> &str {
        let texts = self.parts.iter().find(|part| matches!(part.content, Content::Text { .. }));
        texts.map_or("", Part::body)
    }

    /// All its readable reasoning.
    pub fn reasoning(&self) -> Cow<'_, str> {
        let reasoning = self.parts.iter().filter(|part| matches!(part.content, Content::Reasoning { .. }));
        let texts: Vec<_> = reasoning.map(Part::body).filter(|text| !text.is_empty()).collect();
        match *texts {
            [only] => only.into(),
            _ => texts.join("\n\n").into(),
        }
    }

    /// Its tool calls, in order.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match &part.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut ToolCall> {
        self.parts.iter_mut().filter_map(|part| match &mut part.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, seal: None }
    }
}

impl Part {
    /// One field of its seal.
    pub fn sealed(&self, field: &str) -> Option<&Value> {
        self.seal.as_ref()?.fields.get(field)
    }

    /// Sets one field of its seal.
    pub fn seal_with(&mut self, field: &str, value: Value) {
        self.seal.get_or_insert_default().fields.insert(field.into(), value);
    }

    /// Its text, or the arguments of its call.
    pub fn body(&self) -> &str {
        match &self.content {
            Content::Text { text } | Content::Reasoning { text } => text,
            Content::Call(call) => &call.arguments,
        }
    }

    /// Its text, or the arguments of its call, for changing.
    pub fn body_mut(&mut self) -> &mut String {
        match &mut self.content {
            Content::Text { text } | Content::Reasoning { text } => text,
            Content::Call(call) => &mut call.arguments,
        }
    }

    /// Visits the body and every string of the seal's fields, always in the same order.
    pub fn visit_strings(&mut self, visit: &mut dyn FnMut(&mut String)) {
        visit(self.body_mut());
        if let Some(seal) = &mut self.seal {
            for value in seal.fields.values_mut() {
                visit_strings(value, visit);
            }
        }
    }
}

fn visit_strings(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                visit_strings(item, visit);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                visit_strings(field, visit);
            }
        }
        _ => {}
    }
}
