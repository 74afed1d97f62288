//! What a model is sent, before any vendor's spelling is applied.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{AssistantMessage, CallId};

/// An image for the model: its media type, and its bytes in base64.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    pub base64: String,
}

/// A model's request to use a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    /// JSON text, kept as the model wrote it so that a replay has the same bytes.
    pub arguments: String,
}

impl ToolCall {
    /// A hash of the name and the arguments, whatever their order and spacing.
    pub fn fingerprint(&self) -> u64 {
        let mut arguments: serde_json::Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        arguments.sort_all_objects();
        let mut hasher = DefaultHasher::new();
        (&self.name, arguments).hash(&mut hasher);
        hasher.finish()
    }
}

/// A tool as a model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

/// One message of a model request.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    System(String),
    User { text: String, images: Vec<Image> },
    Assistant(AssistantMessage),
    Tool { call_id: CallId, text: String, images: Vec<Image> },
}

impl Message {
    /// A user message with no images.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }
}

/// One of the nine parts of the system prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub name: String,
    pub text: String,
}
