//! What a server sends, as text and images.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::i18n::message;
use crate::mcp::{Connection, McpError};
use crate::protocol::Image;
use crate::provider::Capabilities;
use crate::text::{Charset, one_line};
use crate::tools::image;

const MAX_IMAGES: usize = 8;

/// An MCP server's answer, in the form that a model can be sent.
#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
}

impl Content {
    /// Converts a server's blocks. It blocks. Whatever can't be shown is named instead. With no `viewer`, that is every
    /// image.
    pub fn of(blocks: Vec<ContentBlock>, viewer: Option<&Capabilities>) -> Self {
        let mut content = Self::default();
        let lines: Vec<_> = blocks.into_iter().map(|block| content.take(block, viewer)).collect();
        Self { text: lines.join("\n"), ..content }
    }

    fn take(&mut self, block: ContentBlock, viewer: Option<&Capabilities>) -> String {
        match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) => self.take_image(&image.data, viewer),
            ContentBlock::Audio(audio) => message!("[audio left out: %{kind}]", kind = audio.mime_type).to_string(),
            ContentBlock::ResourceLink(link) => resource_line(&link.uri, Some(&link.name), link.description.as_deref()),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
                ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                    format!("[{uri}]\n{}", self.take_blob(&blob, &mime_type.unwrap_or_default(), viewer))
                }
                _ => message!("[a resource of an unknown kind]").to_string(),
            },
            _ => message!("[content of an unknown kind]").to_string(),
        }
    }

    fn take_blob(&mut self, base64: &str, mime: &str, viewer: Option<&Capabilities>) -> String {
        if mime.starts_with("image/") && !mime.contains("svg") {
            return self.take_image(base64, viewer);
        }
        let bytes = decode(base64).unwrap_or_default();
        let charset = if bytes.is_empty() { None } else { Charset::detect(&bytes) };
        match charset {
            Some(charset) => charset.decode(&bytes).into_owned(),
            None => {
                message!("[%{number} bytes of binary data left out: %{mime}]", number = bytes.len(), mime).to_string()
            }
        }
    }

    fn take_image(&mut self, base64: &str, viewer: Option<&Capabilities>) -> String {
        let Some(viewer) = viewer else { return message!("[image left out]").to_string() };
        if self.images.len() == MAX_IMAGES {
            return message!("[image left out: a result has at most %{number}]", number = MAX_IMAGES).to_string();
        }
        let Some(bytes) = decode(base64) else {
            return message!("[image left out: it is not valid base64]").to_string();
        };
        match image::from_bytes(&bytes, viewer) {
            Ok(image) => {
                self.images.push(image);
                "[image]".into()
            }
            Err(error) => message!("[image left out: %{error}]", error).to_string(),
        }
    }
}

/// Line breaks and missing padding are both common.
fn decode(base64: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(base64.replace(['\r', '\n', ' ', '='], "")).ok()
}

/// The blocks of a tool's result. Structured content is added unless the text says the same, which it usually does.
pub fn of_result(result: CallToolResult) -> Vec<ContentBlock> {
    let mut blocks = result.content;
    let repeats = |structured: &Value, text: &str| {
        let only_field =
            structured.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        let parsed = serde_json::from_str::<Value>(text).ok();
        [Some(structured), only_field]
            .into_iter()
            .flatten()
            .any(|value| value == text || Some(value) == parsed.as_ref())
    };
    if let Some(structured) = result.structured_content.filter(|structured| !structured.is_null())
        && !blocks.iter().filter_map(ContentBlock::as_text).any(|text| repeats(&structured, &text.text))
        && !blocks.iter().filter_map(ContentBlock::as_image).any(|image| structured.to_string().contains(&image.data))
    {
        blocks.push(ContentBlock::text(structured.to_string()));
    }
    blocks
}

/// Reads the server's resource at `uri`.
pub async fn resource(connection: &Connection, uri: &str) -> Result<Vec<ContentBlock>, McpError> {
    Ok(connection.read(uri).await?.into_iter().map(ContentBlock::resource).collect())
}

/// Lists the server's resources for the model, one on each line.
pub async fn resource_list(connection: &Connection) -> Result<String, McpError> {
    let resources = connection.resources().await?;
    let lines =
        resources.iter().map(|found| resource_line(&found.uri, found.name.as_deref(), found.description.as_deref()));
    Ok(if resources.is_empty() {
        message!("It has no resources.").to_string()
    } else {
        lines.collect::<Vec<_>>().join("\n")
    })
}

fn resource_line(uri: &str, name: Option<&str>, description: Option<&str>) -> String {
    let about = name.into_iter().chain(description).collect::<Vec<_>>().join(": ");
    format!("{uri}  {}", one_line(&about, 200))
}
