//! `search_code`.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::code::{CodeIndex, Hit, Place, Search, searchable_text};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::text::head;
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, blocking, parse_arguments, spec_of};

const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 30;
/// The best hit is shown at more length, which often saves a read.
const FIRST_HIT_LINES: usize = 30;
const OTHER_HIT_LINES: usize = 8;
const COMMENT_LINES: usize = 3;
const LINE_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Args {
    query: String,
    top_k: Option<usize>,
}

/// The tool that finds code in the search index, from a question in words.
pub struct SearchCode(pub Arc<CodeIndex>);

struct Question {
    index: Arc<CodeIndex>,
    args: Args,
    access: Access,
}

impl Tool for SearchCode {
    fn kind(&self) -> ToolKind {
        ToolKind::Search
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/search_code"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        Ok(Box::new(Question {
            index: self.0.clone(),
            args: parse_arguments(arguments)?,
            access: Access::Read(cx.workspace.root().into()),
        }))
    }
}

#[async_trait]
impl Call for Question {
    fn summary(&self) -> Message {
        self.args.query.clone().into()
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    /// Nearly all of a slow search is the building of the index, which has no limit.
    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let top = self.args.top_k.filter(|top| *top > 0).unwrap_or(DEFAULT_HITS).min(MAX_HITS);
        let search =
            Search { question: self.args.query.clone(), top, client: cx.client.clone(), cancel: cx.cancel.clone() };
        let cx = cx.clone();
        blocking(move || {
            let found = self.index.search(&search, &cx.policy).map_err(ToolError::new)?;
            let mut text = render(&found.hits, &cx);
            if !found.left_out.is_empty() {
                let folders = found.left_out.join(", ");
                text += &format!("\n{}", message!("[Too large to index: %{folders}. Use grep_code there.]", folders));
            }
            Ok(Output::text(text))
        })
        .await
    }
}

/// Every hit is named. Its lines are shown while there is room.
fn render(hits: &[Hit], cx: &CallContext) -> String {
    let Some(Hit { path, place, .. }) = hits.first() else {
        return message!("No matches. Try other words, such as those that the code would use, or grep_code.")
            .to_string();
    };
    let title = |Hit { path, place, .. }: &Hit| format!("{path}:{}-{} {}", place.line, place.end_line, place.symbol);
    let mut room = super::room(cx).saturating_sub(hits.iter().map(|hit| title(hit).chars().count() + 2).sum());
    let mut text = String::new();
    for (at, hit) in hits.iter().enumerate() {
        let source = searchable_text(&cx.workspace.root().join(&hit.path)).unwrap_or_default();
        let lines = excerpt(&source, &hit.place, if at == 0 { FIRST_HIT_LINES } else { OTHER_HIT_LINES }, cx);
        let left = room.checked_sub(lines.chars().count());
        room = left.unwrap_or(room);
        text += &format!("{}\n{}\n", title(hit).trim_end(), if left.is_some() { &lines } else { "" });
    }
    let limit = place.end_line + 1 - place.line;
    let closing = message!(
        "[Best first. To see a whole hit: read_file %{path} with offset=%{line}, limit=%{limit}.]",
        path,
        line = place.line,
        limit
    );
    format!("{text}{closing}")
}

fn excerpt(source: &str, place: &Place, max_lines: usize, cx: &CallContext) -> String {
    let fits = place.end_line - place.line < max_lines;
    let first = if fits { place.line } else { place.name_line.saturating_sub(COMMENT_LINES).max(place.line) };
    let last = place.end_line.min(first + max_lines - 1);
    let numbered = (1..=last).zip(source.lines()).skip(first - 1).map(|(number, line)| {
        let line = cx.secrets.mask(line);
        let shown = head(&line, LINE_CHARS);
        format!("{number}\t{shown}{}\n", if shown.len() < line.len() { "…" } else { "" })
    });
    numbered.chain((last < place.end_line).then(|| "…\n".into())).collect()
}
