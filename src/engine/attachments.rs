//! The files that a message names with `@path`.

use super::turn::TurnError;
use crate::i18n::{Message, tr};
use crate::ledger::{Body, Topic};
use crate::policy::{Access, Verdict};
use crate::prompt::template;
use crate::protocol::{ApprovalMode, Image, Level};
use crate::tools::{CallContext, Target, ToolError, blocking, files, image};

const MAX_ATTACHMENTS: usize = 20;
/// A paste full of decorators or addresses is not searched to its end.
const MAX_MENTIONS: usize = 200;

#[derive(Default)]
pub struct Attached {
    pub notes: Vec<Body>,
    pub images: Vec<Image>,
}

/// An image that the model can't take fails the turn; any other trouble is only shown.
pub async fn collect(text: &str, cx: CallContext) -> Result<Attached, TurnError> {
    if !text.contains('@') {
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
    let mut targets = mentions(text, cx);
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
            Verdict::Allow if target.path.is_dir() => files::listing(&target, cx),
            Verdict::Allow => files::read_page(&target, 1, None, cx).map(|output| output.text),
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

fn mentions(text: &str, cx: &CallContext) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    for (at, _) in text.match_indices('@').take(MAX_MENTIONS) {
        let (before, mention) = text.split_at(at);
        if before.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        let mut candidates =
            spellings(mention.trim_start_matches('@')).into_iter().filter_map(|path| cx.target(path).ok());
        if let Some(target) = candidates.find(|target| target.path.exists())
            && targets.iter().all(|known| known.path != target.path)
        {
            targets.push(target);
        }
    }
    targets
}

/// The paths that the start of `text` may be, the longest first. Chinese puts no space after one.
fn spellings(text: &str) -> Vec<&str> {
    if let Some((quoted, _)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return vec![quoted];
    }
    let word = crate::text::head(text, 300).split(char::is_whitespace).next().unwrap_or_default();
    let ends_path = |(at, c): &(usize, char)| {
        let (path, rest) = word.split_at(*at);
        let closes_sentence = rest.chars().all(|c| ".,;:!?)'\"`".contains(c));
        !path.ends_with('/') && (!c.is_ascii() || closes_sentence || ",;:)".contains(*c))
    };
    let shorter = word.char_indices().rev().filter(ends_path).map(|(at, _)| word.split_at(at).0);
    [word].into_iter().chain(shorter).filter(|path| path.chars().any(char::is_alphanumeric)).collect()
}
