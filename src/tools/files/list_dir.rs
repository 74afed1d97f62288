//! `list_dir`.

use std::io::ErrorKind;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::tools::{Call, CallContext, Output, Target, Tool, ToolError, blocking, parse_arguments, spec_of};

const MAX_ENTRIES: usize = 300;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// "." is the workspace
    #[serde(default)]
    path: String,
}

/// The tool that lists the entries of one folder.
pub struct ListDir;

struct List(Target);

impl Tool for ListDir {
    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/list_dir"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        Ok(Box::new(List(cx.target(&parse_arguments::<Args>(arguments)?.path)?)))
    }
}

#[async_trait]
impl Call for List {
    fn summary(&self) -> Message {
        self.0.shown.clone().into()
    }

    fn access(&self) -> Access {
        Access::Read(self.0.path.clone())
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || listing(&self.0, &cx).map(Output::text)).await
    }
}

/// Lists a folder for the model, with its subfolders first, each with a `/`. It blocks.
pub fn listing(target: &Target, cx: &CallContext) -> Result<String, ToolError> {
    let entries = target.path.read_dir().map_err(|error| match error.kind() {
        ErrorKind::NotADirectory => {
            ToolError::new(message!("%{shown} is a file. Use read_file.", shown = target.shown))
        }
        _ => cx.unreadable(&target.path, &error),
    })?;
    let describe = |entry: std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => format!("{name}/"),
            Ok(kind) if kind.is_symlink() => {
                format!("{name} -> {}", entry.path().read_link().unwrap_or_default().display())
            }
            _ => name,
        }
    };
    let mut names: Vec<_> = entries.flatten().map(describe).collect();
    names.sort_by(|a, b| (!a.ends_with('/'), a).cmp(&(!b.ends_with('/'), b)));
    if names.is_empty() {
        names.push(message!("(The folder is empty.)").to_string());
    } else if names.len() > MAX_ENTRIES {
        let left_out = names.drain(MAX_ENTRIES..).count();
        names.push(
            message!("[%{number} more entries. Narrow the list with glob_files.]", number = left_out).to_string(),
        );
    }
    Ok(format!("{}{}", target.correction, names.join("\n")))
}
