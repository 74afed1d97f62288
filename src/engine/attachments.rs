//! The files that a message names with `@path`.

use super::mentions::{self, Mentions};
use super::turn::TurnError;
use crate::i18n::{Message, tr};
use crate::ledger::{Body, Topic};
use crate::policy::{Access, Verdict};
use crate::prompt::template;
use crate::protocol::{ApprovalMode, Image, Level};
use crate::text::input_method::AT_SIGNS;
use crate::tools::{CallContext, ToolError, blocking, files, image};

const MAX_ATTACHMENTS: usize = 20;
const MAX_MISSING_NAMED: usize = 5;

/// What a message's mentions add to it: a note for each text file or folder, and the images.
#[derive(Default)]
pub struct Attached {
    pub notes: Vec<Body>,
    pub images: Vec<Image>,
}

/// Reads the files that `text` mentions. An image that the model can't take fails the turn; any other trouble is only
/// shown.
pub async fn collect(text: &str, cx: CallContext) -> Result<Attached, TurnError> {
    if !text.contains(AT_SIGNS) {
        return Ok(Attached::default());
    }
    let text = text.to_string();
    blocking(move || attach(&text, &cx)).await.map_err(|error| TurnError::Other(Message::of(error)))
}

/// Scales images that come as bytes. One that the model can't take fails the turn.
pub async fn fit_images(images: Vec<Vec<u8>>, cx: CallContext) -> Result<Vec<Image>, TurnError> {
    if images.is_empty() {
        return Ok(Vec::new());
    }
    let fit = move || images.iter().map(|bytes| image::from_bytes(bytes, &cx.capabilities)).collect();
    blocking(fit).await.map_err(|error| TurnError::Other(Message::of(error)))
}

fn attach(text: &str, cx: &CallContext) -> Result<Attached, ToolError> {
    let mut attached = Attached::default();
    let Mentions { mut targets, missing } = mentions::find(text, cx);
    for path in missing.iter().take(MAX_MISSING_NAMED) {
        let path = crate::text::one_line(path, 200);
        let warning = if path.starts_with("http://") || path.starts_with("https://") {
            tr!("@%{path} is not attached: only files can be. Download it, and name the file.", path)
        } else {
            tr!("@%{path} is not attached: there is no such file.", path)
        };
        cx.client.notice(Level::Warning, warning);
    }
    if let Some(first) = targets.drain(MAX_ATTACHMENTS.min(targets.len())..).next() {
        let limit = tr!("a message attaches at most %{limit} files", limit = MAX_ATTACHMENTS);
        cx.client.notice(
            Level::Warning,
            tr!("@%{shown} and those after it are not attached: %{limit}.", shown = first.shown, limit),
        );
    }
    for target in targets {
        if image::is_image(&target.path) {
            attached.images.push(image::load(&target.path, &cx.capabilities)?);
            continue;
        }
        let content = match cx.policy.judge(&Access::Read(target.path.clone()), ApprovalMode::Ask) {
            Verdict::Allow(_) if target.path.is_dir() => files::listing(&target, cx),
            Verdict::Allow(_) => files::read_page(&target, 1, None, cx).map(|output| output.text),
            _ => Err(ToolError::new(tr!("it is outside the workspace, or holds secrets."))),
        };
        match content {
            Ok(content) => {
                let values = [("path", target.shown.as_str()), ("content", &content)];
                let text = cx.prompts.render(template!("notes/attachment"), &values);
                attached.notes.push(Body::Note { topic: Topic::Attachment, subject: Some(target.shown), text });
            }
            Err(error) => cx
                .client
                .notice(Level::Warning, tr!("@%{shown} is not attached: %{error}", shown = target.shown, error)),
        }
    }
    Ok(attached)
}
