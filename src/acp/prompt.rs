//! A prompt's blocks as a request to the engine.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use base64::Engine;

use super::rpc::invalid_params;
use crate::commands;
use crate::engine::Project;
use crate::i18n::tr;
use crate::prompt::template;
use crate::protocol::{Op, Submission};
use crate::text::input_method::SLASHES;
use crate::text::{first_word, head_and_tail, one_line};

const MAX_ATTACHMENTS: usize = 20;
const MAX_RESOURCE_CHARS: usize = 200_000;
/// These would leave the conversation that the client knows the session by.
const UNAVAILABLE_COMMANDS: &[&str] = &["clear", "new", "resume", "fork", "exit", "quit"];

/// Whether an editor may run this slash command, which is given without its slash and in any spelling.
pub fn is_available(command: &str) -> bool {
    commands::standard_spelling(command).is_none_or(|name| !UNAVAILABLE_COMMANDS.contains(&name.as_str()))
}

/// Turns a prompt into a message or a command for the engine. It fails if the prompt is empty, has too many
/// attachments, holds content that we can't take, or is a command that an editor may not run.
pub fn op_for(blocks: Vec<acp::ContentBlock>, project: &Project) -> Result<Op, acp::Error> {
    let read = |text: &str| {
        // Only a line that starts with a slash needs the list, which is read from the disk.
        let offered = if text.trim_start().starts_with(SLASHES) { commands::list(project) } else { Vec::new() };
        commands::read_input(text, &offered)
    };
    let is_command = match blocks.first() {
        Some(acp::ContentBlock::Text(first)) => !matches!(read(&first.text), Op::Submit(_)),
        _ => false,
    };
    let mut words = Vec::new();
    let mut resources = Vec::new();
    let mut images = Vec::new();
    for block in blocks {
        match block {
            acp::ContentBlock::Text(block) => words.push(block.text),
            acp::ContentBlock::Image(image) => images.push(decode(&image.data)?),
            acp::ContentBlock::ResourceLink(link) => words.push(mention(&link.uri)),
            acp::ContentBlock::Resource(embedded) => match embedded.resource {
                // A command is only a line of text, so the file is read from the disk.
                acp::EmbeddedResourceResource::TextResourceContents(file) if is_command => {
                    words.push(mention(&file.uri))
                }
                acp::EmbeddedResourceResource::TextResourceContents(file) => {
                    let name = one_line(&file.uri, 500);
                    let values = [("path", &*name), ("content", &head_and_tail(&file.text, MAX_RESOURCE_CHARS))];
                    resources.push(project.prompts.render(template!("notes/attachment"), &values));
                    words.push(format!("[{name}]"));
                }
                acp::EmbeddedResourceResource::BlobResourceContents(blob)
                    if blob.mime_type.as_ref().is_some_and(|mime| mime.starts_with("image/")) =>
                {
                    images.push(decode(&blob.blob)?);
                }
                _ => {
                    return Err(invalid_params(tr!(
                        "A resource must be text or an image. Send a link to any other file."
                    )));
                }
            },
            _ => return Err(invalid_params(tr!("A prompt can hold text, images and resources, but no audio."))),
        }
    }
    if images.len() + resources.len() > MAX_ATTACHMENTS {
        return Err(invalid_params(tr!(
            "A prompt has at most %{limit} images and resources.",
            limit = MAX_ATTACHMENTS
        )));
    }
    let text = joined(words);
    if text.trim().is_empty() && images.is_empty() {
        return Err(invalid_params(tr!("The prompt is empty.")));
    }
    if !is_command {
        let context = (!resources.is_empty()).then(|| resources.join("\n\n"));
        return Ok(Op::Submit(Submission { context, images, ..Submission::new(text) }));
    }
    match read(&text) {
        _ if !images.is_empty() => Err(invalid_params(tr!("A command takes no image. Send the image in a message."))),
        Op::Command(line) if !is_available(first_word(&line).0) => Err(invalid_params(tr!(
            "In an editor, start, open and close conversations with the editor's own controls."
        ))),
        op => Ok(op),
    }
}

fn decode(data: &str) -> Result<Vec<u8>, acp::Error> {
    let decoded = base64::engine::general_purpose::STANDARD.decode(data.trim());
    decoded.map_err(|_| invalid_params(tr!("An image's data is not base64.")))
}

/// A file becomes an `@` mention, so that the guards judge it as they do any other.
fn mention(uri: &str) -> String {
    let path: Option<PathBuf> =
        url::Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    path.map_or_else(|| uri.into(), |path| format!("@\"{}\"", path.display()))
}

/// An editor splits a message at each mention, so the pieces are joined with no more space than they need.
fn joined(pieces: Vec<String>) -> String {
    let mut text = String::new();
    for piece in pieces {
        if !text.is_empty() && !text.ends_with(char::is_whitespace) && !piece.starts_with(char::is_whitespace) {
            text.push(' ');
        }
        text += &piece;
    }
    text
}
