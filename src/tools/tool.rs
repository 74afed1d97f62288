//! What a tool is.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::CallContext;
use crate::i18n::{Message, for_user, message};
use crate::ledger::SeenFile;
use crate::policy::Access;
use crate::prompt::{Prompts, Template};
use crate::protocol::{CommandRun, FileDiff, Image, Outcome, Preview, Todo, ToolKind, ToolSpec};

/// Something that a model can call.
pub trait Tool: Send + Sync {
    fn kind(&self) -> ToolKind;

    /// Its name, description and arguments, as a request lists them.
    fn spec(&self, prompts: &Prompts) -> ToolSpec;
    /// What a small model is shown of the tool. With `None` it is held back, but can still be called by its name.
    fn lean_spec(&self, _prompts: &Prompts) -> Option<ToolSpec> {
        None
    }

    /// Reads the arguments and resolves paths. It changes nothing, and runs before the guards.
    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError>;
}

/// A call with good arguments, not yet approved.
#[async_trait]
pub trait Call: Send + Sync {
    /// A few words for the tool's line, such as its path or command.
    fn summary(&self) -> Message;

    fn access(&self) -> Access;

    /// What the user is asked to approve. An error ends the call without a question.
    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        Ok(Preview::Text(for_user(self.summary())))
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::Batch
    }

    /// When `cx.cancel` fires, the call has a moment to return what it has; then it is dropped.
    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError>;
}

/// How long a call may run. `Batch`, `Search` and `Own` all count against the time that a reply's calls share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeLimit {
    Batch,
    Search,
    Own(Duration),
    /// A limit from the setting of this name, which no other limit cuts short.
    Setting(Duration, &'static str),
    /// For waiting on the user, a sub-agent or an index.
    None,
}

/// The files as the earlier calls of a reply will leave them, so that a later preview is true.
#[derive(Default)]
pub struct Drafts {
    pub texts: HashMap<PathBuf, String>,
    /// The call being previewed waits for an earlier one, so what it finds now may yet change.
    pub waits: bool,
}

/// What a call returns: the text for the model, and what the pipeline and the front end need to know.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// In English. Our own lines are `message!`s, so that a front end can show them in the user's language.
    pub text: String,
    pub outcome: Outcome,
    pub images: Vec<Image>,
    pub diff: Option<FileDiff>,
    pub edit: Option<FileEdit>,
    pub seen: Option<SeenFile>,
    pub spill: Option<PathBuf>,
    pub command: Option<CommandRun>,
    pub todos: Option<Vec<Todo>>,
    /// A path of the repository, outside the workspace, to which the sandbox stopped a write.
    pub denied: Option<PathBuf>,
    /// The tool has already fitted the text to its own limit.
    pub bounded: bool,
    /// The same result again is no sign of a loop, as when a running job is polled.
    pub waiting: bool,
    /// The role's work ends with this reply, as after `submit_plan`.
    pub ends_loop: bool,
}

/// A file's whole text before and after a file tool changed it.
#[derive(Clone, Debug)]
pub struct FileEdit {
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

impl Output {
    /// A successful result with only this text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A result that is one message of ours.
    pub fn with_outcome(outcome: Outcome, text: impl Display) -> Self {
        Self::default().headed(text, outcome)
    }

    /// Puts a line of ours above the text.
    pub fn headed(self, heading: impl Display, outcome: Outcome) -> Self {
        Self { outcome, text: format!("{heading}\n{}", self.text).trim_end().into(), ..self }
    }
}

/// What went wrong and what might work, in words for the model.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ToolError(Message);

impl ToolError {
    /// A `Message` keeps its translation for the user; any other text is taken as it is.
    pub fn new(message: impl Display) -> Self {
        Self(Message::of(message))
    }
}

impl From<ToolError> for Output {
    fn from(error: ToolError) -> Self {
        Self::with_outcome(Outcome::Error, message!("Error: %{error}", error))
    }
}

/// The spec of a tool whose description is `prompts/tools/NAME.md` and whose arguments are `A`.
pub fn spec_of<A: JsonSchema>(description: Template, prompts: &Prompts) -> ToolSpec {
    let name = description.name.trim_start_matches("tools/").into();
    ToolSpec { name, description: prompts.render(description, &[]), parameters: schema_of::<A>() }
}

/// The spec with only these arguments, for the lean profile.
pub fn with_arguments(mut spec: ToolSpec, required: &[&str], optional: &[&str]) -> ToolSpec {
    let kept = required
        .iter()
        .chain(optional)
        .map(|name| (name.to_string(), json!({"type": spec.parameters["properties"][name]["type"]})));
    spec.parameters = json!({"type": "object", "properties": Map::from_iter(kept), "required": required});
    spec
}

fn schema_of<A: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    trim_schema(&mut schema);
    schema.as_object_mut().map(|root| root.shift_remove("description"));
    schema
}

/// Keeps only the keywords that every vendor accepts. Being optional is said by `required`, not by null.
fn trim_schema(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields
        .retain(|name, _| ["type", "description", "properties", "required", "items", "enum"].contains(&name.as_str()));
    for (name, value) in fields {
        match (name.as_str(), value) {
            ("type", value) if value.is_array() => *value = value[0].take(),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("properties", Value::Object(properties)) => {
                for property in properties.values_mut() {
                    trim_schema(property);
                }
            }
            ("items", items) => trim_schema(items),
            _ => {}
        }
    }
}

/// Parses a call's JSON arguments, and tolerates nulls and quoted values. The error shows the model the schema.
pub fn parse_arguments<A: DeserializeOwned + JsonSchema>(arguments: &str) -> Result<A, ToolError> {
    let explain = |cause: Message| {
        let cause = cause.map(|cause| crate::text::one_line(cause, 300));
        ToolError::new(message!(
            "Bad arguments: %{cause}. Call again with an object that fits %{schema}",
            cause,
            schema = schema_of::<A>()
        ))
    };
    let mut value: Value =
        serde_json::from_str(arguments).map_err(|error| explain(message!("not JSON: %{error}", error)))?;
    let Some(fields) = value.as_object_mut() else { return Err(explain(message!("not an object"))) };
    fields.retain(|_, field| !field.is_null());
    A::deserialize(&value).or_else(|_| {
        unquote(&mut value, &schema_of::<A>());
        serde_path_to_error::deserialize(&value).map_err(|error| explain(Message::of(error)))
    })
}

/// Parses each string argument for which `schema` wants another type. Models often send a number, a boolean or a list
/// inside a string.
pub fn unquote(arguments: &mut Value, schema: &Value) {
    for (name, field) in arguments.as_object_mut().into_iter().flatten() {
        let wants_other = schema["properties"][name]["type"].as_str().is_some_and(|kind| kind != "string");
        match field.as_str() {
            Some("True") if wants_other => *field = true.into(),
            Some("False") if wants_other => *field = false.into(),
            Some(text) if wants_other => *field = serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            _ => {}
        }
    }
}

/// Runs file or CPU work off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| ToolError::new(message!("The tool crashed: %{error}", error)))?
}
