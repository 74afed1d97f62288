//! `edit_file`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::matching::{self, Replaced};
use super::text_file::{TextFile, lock_folder_of};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{FileDiff, Preview, ToolKind, ToolSpec};
use crate::tools::{
    Call, CallContext, Drafts, Output, Target, Tool, ToolError, blocking, parse_arguments, spec_of, with_arguments,
};

const MAX_EDITS: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Args {
    path: String,
    old_text: Option<String>,
    new_text: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// Instead of old_text and new_text: several changes, applied in order, all or none
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize, JsonSchema)]
struct Replacement {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

/// The tool that replaces text in an existing file. A call's replacements apply all together or not at all.
pub struct EditFile;

struct Edit {
    target: Target,
    replacements: Vec<Replacement>,
}

impl Tool for EditFile {
    fn kind(&self) -> ToolKind {
        ToolKind::Edit
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/edit_file"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(with_arguments(self.spec(prompts), &["path", "old_text", "new_text"], &[]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let args: Args = parse_arguments(arguments)?;
        let target = cx.target(&args.path)?;
        let replacements = args.into_replacements()?;
        if replacements.len() > MAX_EDITS {
            return Err(ToolError::new(message!(
                "One call takes at most %{limit} edits. Send them in several.",
                limit = MAX_EDITS
            )));
        }
        if replacements.iter().any(|edit| edit.old_text.is_empty()) {
            return Err(ToolError::new(message!(
                "old_text is empty. Give the text to replace. To create a file use write_file, and to add to its end \
                 use write_file with \"append\": true."
            )));
        }
        if replacements.iter().all(|edit| edit.old_text == edit.new_text) {
            return Err(ToolError::new(message!("old_text and new_text are the same, so there is nothing to change.")));
        }
        Ok(Box::new(Edit { target, replacements }))
    }
}

impl Args {
    fn into_replacements(self) -> Result<Vec<Replacement>, ToolError> {
        let Self { old_text, new_text, replace_all, mut edits, .. } = self;
        if edits.is_empty() {
            let missing = |name| {
                ToolError::new(message!(
                    "Bad arguments: missing field `%{name}`. Give old_text and new_text, or edits.",
                    name
                ))
            };
            let old_text = old_text.ok_or_else(|| missing("old_text"))?;
            edits.push(Replacement {
                old_text,
                new_text: new_text.ok_or_else(|| missing("new_text"))?,
                replace_all: None,
            });
        } else if [old_text, new_text].iter().flatten().any(|text| !text.is_empty()) {
            return Err(ToolError::new(message!(
                "Nothing was changed. Give either old_text and new_text, or edits, not both."
            )));
        }
        for edit in &mut edits {
            edit.replace_all.get_or_insert(replace_all);
        }
        Ok(edits)
    }
}

impl Edit {
    /// The text after all the replacements. `before` is `None` if there is no such file.
    fn apply(&self, file: &TextFile, before: Option<&str>, cx: &CallContext) -> Result<Replaced, ToolError> {
        let before = before.ok_or_else(|| cx.unreadable(&self.target.path, &std::io::ErrorKind::NotFound.into()))?;
        let mut all = Replaced { text: before.into(), places: 0, loose: false };
        for (number, edit) in (1..).zip(&self.replacements) {
            let replaced = matching::replace(&all.text, &edit.old_text, &edit.new_text, edit.replace_all == Some(true));
            let Replaced { text, places, loose } = replaced.map_err(|miss| {
                let shown = &self.target.shown;
                let count = self.replacements.len();
                ToolError::new(match count {
                    1 => message!("%{shown} was not changed: %{miss}", shown, miss),
                    _ => message!(
                        "%{shown} was not changed, since edit %{number} of %{count} failed. Send them all again. In \
                         it, %{miss}",
                        shown,
                        number,
                        count,
                        miss
                    ),
                })
            })?;
            all = Replaced { text, places: all.places + places, loose: all.loose || loose };
        }
        file.check_meant(before, &all.text)?;
        Ok(all)
    }

    fn whole_diff(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<FileDiff, ToolError> {
        let file = TextFile::open(&self.target, cx)?;
        let before = drafts.texts.get(&self.target.path).or(file.exists().then_some(&file.text)).map(String::as_str);
        let after = self.apply(&file, before, cx)?.text;
        file.encode(&after)?;
        let diff = file.diff(before.unwrap_or_default(), &after);
        drafts.texts.insert(self.target.path.clone(), after);
        Ok(diff)
    }

    /// The replacements by themselves, for a file that an earlier call has yet to change.
    fn diff_out_of_context(&self) -> FileDiff {
        let path = &self.target.shown;
        let hunks =
            self.replacements.iter().flat_map(|edit| crate::text::diff(path, &edit.old_text, &edit.new_text).hunks);
        FileDiff {
            path: path.clone(),
            hunks: hunks.collect(),
            remark: Some(message!("applied after the calls before it")),
            totals: None,
        }
    }
}

#[async_trait]
impl Call for Edit {
    fn summary(&self) -> Message {
        self.target.shown.clone().into()
    }

    fn access(&self) -> Access {
        Access::Write(self.target.path.clone())
    }

    fn preview(&self, cx: &CallContext, drafts: &mut Drafts) -> Result<Preview, ToolError> {
        Ok(Preview::Diff(match self.whole_diff(cx, drafts) {
            Err(_) if drafts.waits => self.diff_out_of_context(),
            result => result?,
        }))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            let _writing = lock_folder_of(&self.target.path);
            let file = TextFile::open(&self.target, &cx)?;
            let Replaced { text, places, loose } = self.apply(&file, file.exists().then_some(&file.text), &cx)?;
            let detail = match (loose, places) {
                (true, _) => message!("; old_text differed in whitespace, so the file's own indentation was used"),
                (false, 1) => Message::default(),
                (false, places) => message!(" in %{number} places", number = places),
            };
            file.save(text, detail.english())
        })
        .await
    }
}
