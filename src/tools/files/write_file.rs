//! `write_file`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::line_ends::{usual_end, with_ends_of};
use super::text_file::{TextFile, WRITING};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Preview, ToolSpec};
use crate::tools::{Call, CallContext, Drafts, Output, Target, Tool, ToolError, blocking, parse_arguments, spec_of};

#[derive(Deserialize, JsonSchema)]
struct Args {
    path: String,
    content: String,
}

pub struct WriteFile;

struct Write {
    target: Target,
    content: String,
}

impl Tool for WriteFile {
    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/write_file"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { path, content } = parse_arguments(arguments)?;
        if path.ends_with('/') {
            return Err(ToolError::new("The path names a folder. Name a file; its folders are made as needed."));
        }
        Ok(Box::new(Write { target: cx.target(&path)?, content }))
    }
}

impl Write {
    /// The model never sees line ends, so the old file's stay unless it wrote CRLF itself.
    fn replacing(&self, old: &str) -> String {
        match usual_end(old) {
            Some(usual) if !self.content.contains("\r\n") => with_ends_of(old, &self.content, usual),
            _ => self.content.clone(),
        }
    }
}

#[async_trait]
impl Call for Write {
    fn summary(&self) -> String {
        self.target.shown.clone()
    }

    fn access(&self) -> Access {
        Access::Write(self.target.path.clone())
    }

    fn preview(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<Preview, ToolError> {
        let file = TextFile::open(&self.target, cx)?;
        if !drafts.waits {
            file.check_seen()?;
        }
        let before = drafts.texts.get(&self.target.path).unwrap_or(&file.text);
        let after = self.replacing(before);
        file.encode(&after)?;
        let diff = file.diff(before, &after);
        drafts.texts.insert(self.target.path.clone(), after);
        Ok(Preview::Diff(diff))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            let _writing = WRITING.lock();
            let file = TextFile::open(&self.target, &cx)?;
            file.check_seen()?;
            let new = self.replacing(&file.text);
            file.save(new, "")
        })
        .await
    }
}
