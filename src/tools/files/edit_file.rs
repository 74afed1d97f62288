//! `edit_file`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::matching::{self, Replaced};
use super::text_file::{TextFile, WRITING};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{FileDiff, Preview, ToolSpec};
use crate::tools::{Call, CallContext, Drafts, Output, Target, Tool, ToolError, blocking, parse_arguments, spec_of};

#[derive(Deserialize, JsonSchema)]
struct Args {
    path: String,
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

pub struct EditFile;

struct Edit {
    target: Target,
    args: Args,
}

impl Tool for EditFile {
    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/edit_file"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let args: Args = parse_arguments(arguments)?;
        if args.old_text.is_empty() {
            return Err(ToolError::new(
                "old_text is empty. Give the text to replace, or create the file with write_file.",
            ));
        }
        if args.old_text == args.new_text {
            return Err(ToolError::new("old_text and new_text are the same, so there is nothing to change."));
        }
        Ok(Box::new(Edit { target: cx.target(&args.path)?, args }))
    }
}

impl Edit {
    fn apply(&self, text: Option<&str>, cx: &CallContext) -> Result<Replaced, ToolError> {
        let text = text.ok_or_else(|| cx.unreadable(&self.target.path, &std::io::ErrorKind::NotFound.into()))?;
        matching::replace(text, &self.args.old_text, &self.args.new_text, self.args.replace_all)
            .map_err(|miss| ToolError::new(format!("{} was not changed: {miss}", self.target.shown)))
    }

    fn whole_diff(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<FileDiff, ToolError> {
        let file = TextFile::open(&self.target, cx)?;
        let before = drafts.texts.get(&self.target.path).or(file.exists().then_some(&file.text)).map(String::as_str);
        let after = self.apply(before, cx)?.text;
        file.encode(&after)?;
        let diff = file.diff(before.unwrap_or_default(), &after);
        drafts.texts.insert(self.target.path.clone(), after);
        Ok(diff)
    }
}

#[async_trait]
impl Call for Edit {
    fn summary(&self) -> String {
        self.target.shown.clone()
    }

    fn access(&self) -> Access {
        Access::Write(self.target.path.clone())
    }

    fn preview(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<Preview, ToolError> {
        Ok(Preview::Diff(match self.whole_diff(cx, drafts) {
            Err(_) if drafts.waits => FileDiff {
                remark: Some("applied after the calls before it".into()),
                ..crate::text::diff(&self.target.shown, &self.args.old_text, &self.args.new_text)
            },
            result => result?,
        }))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            let _writing = WRITING.lock();
            let file = TextFile::open(&self.target, &cx)?;
            let Replaced { text, places, loose } = self.apply(file.exists().then_some(&file.text), &cx)?;
            let detail = match (loose, places) {
                (true, _) => "; old_text differed in whitespace, so the file's own indentation was used".into(),
                (false, 1) => String::new(),
                (false, places) => format!(" in {places} places"),
            };
            file.save(text, &detail)
        })
        .await
    }
}
