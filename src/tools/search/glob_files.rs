//! `glob_files`.

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::Glob;
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::text::one_line;
use crate::tools::{Call, CallContext, Output, Target, TimeLimit, Tool, ToolError, blocking, parse_arguments, spec_of};

const MAX_FILES: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Args {
    pattern: String,
    /// Folder to search
    path: Option<String>,
}

/// The tool that lists the files whose paths match a glob.
pub struct GlobFiles;

struct Listing {
    written: String,
    glob: Glob,
    start: Target,
}

impl Tool for GlobFiles {
    fn kind(&self) -> ToolKind {
        ToolKind::Search
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/glob_files"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { pattern, path } = parse_arguments(arguments)?;
        let start = cx.target(&path.unwrap_or_default())?;
        Ok(Box::new(Listing { glob: Glob::new(&pattern, cx.workspace.root(), &start.path)?, written: pattern, start }))
    }
}

#[async_trait]
impl Call for Listing {
    fn summary(&self) -> Message {
        super::summary(&self.written, &self.start)
    }

    fn access(&self) -> Access {
        Access::Read(self.start.path.clone())
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::Search
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            super::check_start(&self.start, &cx)?;
            Ok(Output::text(format!("{}{}", self.start.correction, self.list(&cx))))
        })
        .await
    }
}

impl Listing {
    fn list(&self, cx: &CallContext) -> String {
        let found = Mutex::new(Vec::new());
        super::walk(cx).files(&self.start.path, || {
            |file| {
                if self.glob.matches(file.path()) {
                    found.lock().push(cx.workspace.display(file.path()));
                }
            }
        });
        let mut paths = found.into_inner();
        if paths.is_empty() {
            let pattern = one_line(self.summary().english(), 200);
            let nothing = message!("No files match %{pattern}. Try a wider pattern, or list_dir.", pattern);
            return format!("{nothing}\n{}{}", super::left_out(), super::wider_hint(&self.start, cx));
        }
        // When the list is cut, the files nearest the top say most about a project.
        paths.sort_by_cached_key(|path| (path.matches('/').count(), path.clone()));
        let total = paths.len();
        let mut used = 0;
        let fitting = paths.iter().take(MAX_FILES).take_while(|path| {
            used += path.chars().count() + 1;
            used <= super::room(cx)
        });
        paths.truncate(fitting.count().max(1));
        paths.sort();
        let closing = match paths.len() {
            shown if shown < total => {
                message!("[Results cut: %{shown} of %{total} files. Narrow the pattern or path.]", shown, total)
            }
            _ => message!("[Next: read_file one of these, or grep_code in them.]"),
        };
        format!("{}\n{closing}", paths.join("\n"))
    }
}
