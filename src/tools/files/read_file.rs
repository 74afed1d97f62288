//! `read_file`.

use std::io::Read;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::page::Page;
use super::text_file::{MAX_EDIT_BYTES, remember};
use crate::i18n::{Message, count, message};
use crate::ledger::SeenPart;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::text::Charset;
use crate::tools::{
    Call, CallContext, Output, Target, Tool, ToolError, blocking, image, parse_arguments, spec_of, with_arguments,
};
use crate::workspace::open_regular;

const DEFAULT_LINES: usize = 2000;
/// How much of a file too large to edit is looked at for its encoding.
const SAMPLE_BYTES: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
struct Args {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

/// The tool that reads numbered lines of a text file, or attaches an image.
pub struct ReadFile;

struct Reading {
    target: Target,
    first: usize,
    lines: Option<usize>,
}

impl Tool for ReadFile {
    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/read_file"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(with_arguments(self.spec(prompts), &["path"], &[]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { path, offset, limit } = parse_arguments(arguments)?;
        let first = offset.unwrap_or(1).max(1);
        let lines = limit.filter(|lines| *lines > 0);
        Ok(Box::new(Reading { target: cx.target(&path)?, first, lines }))
    }
}

#[async_trait]
impl Call for Reading {
    fn summary(&self) -> Message {
        let summary = match self.first {
            1 => self.target.shown.clone(),
            first => format!("{}:{first}", self.target.shown),
        };
        summary.into()
    }

    fn access(&self) -> Access {
        Access::Read(self.target.path.clone())
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || read_page(&self.target, self.first, self.lines, &cx)).await
    }
}

/// Reads `lines` lines from line `first`, counted from 1, and notes them as seen by the model. An image is attached
/// instead. It blocks.
pub fn read_page(target: &Target, first: usize, lines: Option<usize>, cx: &CallContext) -> Result<Output, ToolError> {
    let Target { path, shown, correction } = target;
    let unreadable = |error| cx.unreadable(path, &error);
    let file = open_regular(path).map_err(unreadable)?;
    if image::is_image(path) {
        let images = vec![image::load(path, &cx.capabilities)?];
        return Ok(Output {
            images,
            ..Output::text(format!("{correction}{}", message!("The image %{shown} is attached.", shown)))
        });
    }
    let size = file.metadata().map_err(unreadable)?.len();
    let is_whole = size <= MAX_EDIT_BYTES;
    let mut start = Vec::new();
    (&file).take(if is_whole { MAX_EDIT_BYTES } else { SAMPLE_BYTES }).read_to_end(&mut start).map_err(unreadable)?;
    let charset = Charset::detect(&start).ok_or_else(|| {
        ToolError::new(message!(
            "%{shown} is a binary file of %{size} bytes. Inspect it with a command such as `file` or `xxd`.",
            shown,
            size
        ))
    })?;

    let max_chars = (cx.output_chars() * 4).min(cx.capabilities.context_window as usize);
    let mut page = Page::new(first, lines.unwrap_or(DEFAULT_LINES), max_chars);
    page.fill(start.as_slice().chain(file), charset, &cx.cancel).map_err(unreadable)?;
    if page.last == 0 && first > 1 {
        return Err(ToolError::new(message!(
            "%{shown} has only %{lines}. Use a smaller offset.",
            shown,
            lines = count(page.lines, "line")
        )));
    }
    let empty = message!("(The file is empty.)");
    let mut text = format!("{correction}{}", if page.last == 0 { empty.english() } else { &page.text });
    if let Some(line) = page.cut_lines.first() {
        text += &format!("{}\n", how_to_read_on(*line, lines == Some(1), page.line_limit, shown));
    }
    let whole = (is_whole && page.full).then(|| charset.decode(&start));
    let total_lines = whole.as_ref().map_or(page.lines, |whole| whole.lines().count());
    if page.full {
        let last = page.last;
        let closing = if is_whole {
            message!(
                "[Lines %{first}-%{last} of %{number}. For more, call again with offset=%{next}.]",
                first,
                last,
                number = total_lines,
                next = last + 1
            )
        } else {
            message!(
                "[Lines %{first}-%{last} of %{number} bytes. For more, call again with offset=%{next}.]",
                first,
                last,
                number = size,
                next = last + 1
            )
        };
        text += closing.english();
        if let Some(outline) = match whole {
            Some(whole) if first == 1 && lines.is_none() => crate::code::outline(path, &whole),
            _ => None,
        } {
            text += &format!("\nOutline:\n{}", crate::text::head(&outline, max_chars / 4));
        }
    }
    let is_part = first > 1 || page.full || !page.cut_lines.is_empty();
    let part = is_part.then(|| SeenPart { ranges: page.uncut_ranges(), total_lines });
    let seen = is_whole.then(|| remember(shown, &start, part, cx));
    Ok(Output { seen, bounded: true, ..Output::text(text) })
}

fn how_to_read_on(line: usize, was_read_alone: bool, shown_chars: usize, path: &str) -> Message {
    if !was_read_alone {
        return message!(
            "[Line %{line} is cut. To read the rest of a cut line, ask for it alone: offset=%{line}, limit=1.]",
            line
        );
    }
    let path = shlex::try_quote(path).unwrap_or_default();
    let next = shown_chars + 1;
    let command = format!("sed -n {line}p {path} | cut -c {next}-{}", next + 8000);
    message!("[For the rest, use execute_command, as in: %{command}]", command)
}
