//! `write_file`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::line_ends::{usual_end, with_ends_of};
use super::text_file::{TextFile, lock_folder_of};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Preview, ToolKind, ToolSpec};
use crate::tools::{
    Call, CallContext, Drafts, Output, Target, Tool, ToolError, blocking, parse_arguments, spec_of, with_arguments,
};

#[derive(Deserialize, JsonSchema)]
struct Args {
    path: String,
    content: String,
    /// Add content at the end instead
    #[serde(default)]
    append: bool,
}

/// The tool that creates a file, replaces one that the model has read, or appends to one.
pub struct WriteFile;

struct Write {
    target: Target,
    content: String,
    append: bool,
}

impl Tool for WriteFile {
    fn kind(&self) -> ToolKind {
        ToolKind::Edit
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/write_file"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(with_arguments(self.spec(prompts), &["path", "content"], &[]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { path, content, append } = parse_arguments(arguments)?;
        if path.ends_with('/') {
            return Err(ToolError::new(message!(
                "The path names a folder. Name a file; its folders are made as needed."
            )));
        }
        Ok(Box::new(Write { target: cx.target(&path)?, content, append }))
    }
}

impl Write {
    /// The file's new text. The model never sees line ends, so the old file's stay unless it wrote CRLF itself.
    fn new_text(&self, old: &str) -> String {
        let replaced = if self.append { "" } else { old };
        let content = match usual_end(old) {
            Some(usual) if !self.content.contains("\r\n") => with_ends_of(replaced, &self.content, usual),
            _ => self.content.clone(),
        };
        if !self.append {
            return content;
        }
        // Nor does it see that a last line has no end, and whole lines must not be glued to that one.
        let needs_break =
            !old.is_empty() && !old.ends_with('\n') && content.ends_with('\n') && !content.starts_with(['\r', '\n']);
        [old, if needs_break { usual_end(old).unwrap_or("\n") } else { "" }, &content].concat()
    }
}

#[async_trait]
impl Call for Write {
    fn summary(&self) -> Message {
        self.target.shown.clone().into()
    }

    fn access(&self) -> Access {
        Access::Write(self.target.path.clone())
    }

    fn preview(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<Preview, ToolError> {
        let file = TextFile::open(&self.target, cx)?;
        if !drafts.waits && !self.append {
            file.check_seen()?;
        }
        let before = drafts.texts.get(&self.target.path).unwrap_or(&file.text);
        let after = self.new_text(before);
        file.check_meant(before, &after)?;
        file.encode(&after)?;
        let diff = file.diff(before, &after);
        drafts.texts.insert(self.target.path.clone(), after);
        Ok(Preview::Diff(diff))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            let _writing = lock_folder_of(&self.target.path);
            let file = TextFile::open(&self.target, &cx)?;
            if !self.append {
                file.check_seen()?;
            }
            let new = self.new_text(&file.text);
            file.check_meant(&file.text, &new)?;
            file.save(new, "")
        })
        .await
    }
}
