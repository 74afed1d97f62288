//! What a model is sent, before any vendor's spelling is applied.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    pub base64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text, kept as the model wrote it so that a replay has the same bytes.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    System(String),
    User { text: String, images: Vec<Image> },
    Assistant { text: String, reasoning: String, calls: Vec<ToolCall> },
    Tool { call_id: String, text: String, images: Vec<Image> },
}

impl Message {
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
