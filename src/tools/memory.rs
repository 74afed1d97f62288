//! The tools that save facts and pin rules.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, CallContext, Drafts, Output, Tool, ToolError, parse_arguments, spec_of};
use crate::context::describe_rule;
use crate::i18n::{Message, message, tr};
use crate::ledger::{Body, MemoryRecord};
use crate::memory::{Draft, Fact, Memory, Scope, Source, instability, is_backed};
use crate::policy::{Access, Policy, Reason};
use crate::prompt::{Prompts, template};
use crate::protocol::{ApprovalMode, Level, PinnedRule, Preview, ToolKind, ToolSpec};
use crate::text::one_line;
use crate::workspace::Workspace;

/// How many paths and commands one rule may have, and how long each may be.
const MAX_PATTERNS: usize = 50;
const MAX_PATTERN_CHARS: usize = 500;
const MAX_QUOTE_CHARS: usize = 1000;

/// `save_memory` and `pin_rule`, in the order in which a request lists them.
pub fn tools(memory: &Arc<Memory>) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(SaveMemory(memory.clone())), Arc::new(PinRule)]
}

/// The file that a fact may rest on. `memory verify` sends it to the model, so the guards must allow that.
pub fn evidence(written: &str, workspace: &Workspace, policy: &Policy) -> Result<PathBuf, ToolError> {
    let is_readable = |path: &PathBuf| policy.judge(&Access::Read(path.clone()), ApprovalMode::Ask).is_allowed();
    let path = workspace.without_stray_spaces(written).or_else(|| workspace.resolve(written).ok());
    path.filter(|path| workspace.contains(path) && is_readable(path)).ok_or_else(|| {
        let written = one_line(written, 200);
        ToolError::new(message!(
            "A fact can't rest on %{written}: it is outside the workspace, or holds secrets.",
            written
        ))
    })
}

#[derive(Deserialize, JsonSchema)]
struct SaveArgs {
    fact: String,
    /// global: true in every project
    scope: Option<Scope>,
    source: Option<Source>,
    /// that the fact rests on
    #[serde(default)]
    files: Vec<String>,
    replace_id: Option<String>,
}

struct SaveMemory(Arc<Memory>);

struct Save {
    memory: Arc<Memory>,
    draft: Draft,
    replaced: Option<Fact>,
    has_read_external: bool,
}

impl Tool for SaveMemory {
    fn kind(&self) -> ToolKind {
        ToolKind::Memory
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<SaveArgs>(template!("tools/save_memory"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let args: SaveArgs = parse_arguments(arguments)?;
        if cx.read_only {
            return Err(ToolError::new(message!("This role only reads. Put the fact in your answer instead.")));
        }
        let source = earned_source(&args, cx);
        if let Some(flaw) = instability(&args.fact)
            && source != Source::User
        {
            return Err(ToolError::new(flaw));
        }
        let replaced = match args.replace_id.as_deref().map(str::trim) {
            None | Some("") => None,
            Some(id) => Some(self.0.fact(id).map_err(ToolError::new)?),
        };
        let draft = Draft {
            scope: args.scope,
            files: args.files.iter().map(|file| evidence(file, &cx.workspace, &cx.policy)).collect::<Result<_, _>>()?,
            replace_id: replaced.as_ref().map(|old| old.id.to_string()),
            // Such a call runs only once the user has approved it.
            may_replace_users: replaced.as_ref().is_some_and(|old| old.source == Source::User),
            ..Draft::new(&args.fact, source)
        };
        Ok(Box::new(Save {
            memory: self.0.clone(),
            draft,
            replaced,
            has_read_external: cx.conversation.has_read_external(),
        }))
    }
}

/// The model's word is not enough to make a fact the user's.
fn earned_source(args: &SaveArgs, cx: &CallContext) -> Source {
    let unbacked = if args.files.is_empty() { Source::Inferred } else { Source::Code };
    match args.source {
        Some(source @ (Source::Code | Source::Inferred)) => source,
        None if unbacked == Source::Code => unbacked,
        _ if is_backed(&args.fact, &cx.conversation.main_context().users_words()) => Source::User,
        _ => unbacked,
    }
}

#[async_trait]
impl Call for Save {
    fn summary(&self) -> Message {
        self.draft.content.clone().into()
    }

    fn access(&self) -> Access {
        let mut reasons = Vec::new();
        if self.draft.may_replace_users {
            reasons.push(Reason::ReplacesUsersFact);
        }
        if self.has_read_external {
            reasons.push(Reason::SavesAfterExternalContent);
        }
        Access::Memory { asks_because: Reason::all_of(reasons) }
    }

    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        let fact = &self.draft.content;
        let mut text = if self.draft.scope == Some(Scope::Global) {
            tr!("Remember in every project: %{fact}", fact)
        } else {
            tr!("Remember: %{fact}", fact)
        };
        if let Some(old) = &self.replaced {
            text += &tr!("\nIn place of %{id}: %{content}", id = old.id, content = old.content);
        }
        Ok(Preview::Text(text))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let saved = self.memory.clone().with_facts(&cx.client, move |facts| facts.save(&self.draft)).await;
        let saved = saved.map_err(ToolError::new)?;
        let text = saved.to_string();
        cx.client.notice(Level::Info, &saved);
        if !saved.changes.is_empty() {
            let record = MemoryRecord::FactsChanged { changes: saved.changes };
            cx.conversation.record(Body::Memory { record }).map_err(ToolError::new)?;
        }
        Ok(Output::text(text))
    }
}

#[derive(Deserialize, JsonSchema)]
struct PinArgs {
    /// the ban, in the user's exact words
    quote: String,
    /// globs that must not change
    #[serde(default)]
    protect_paths: Vec<String>,
    /// leading words, such as "git push"
    #[serde(default)]
    deny_commands: Vec<String>,
}

struct PinRule;

struct Pin(PinnedRule);

impl Tool for PinRule {
    fn kind(&self) -> ToolKind {
        ToolKind::Rule
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<PinArgs>(template!("tools/pin_rule"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let PinArgs { quote, protect_paths, deny_commands } = parse_arguments(arguments)?;
        let patterns: Vec<_> = protect_paths.iter().chain(&deny_commands).collect();
        if patterns.is_empty() || patterns.iter().any(|pattern| pattern.trim().is_empty()) {
            return Err(ToolError::new(message!("Give protect_paths or deny_commands, with no empty item.")));
        }
        if patterns.iter().any(|pattern| pattern.trim() == quote.trim()) {
            return Err(ToolError::new(message!(
                "Nothing was pinned: the quote is only a name, and forbids nothing. If the user forbade something, \
                 quote that sentence. Otherwise do the task, with read_file, edit_file or execute_command."
            )));
        }
        let is_long = |text: &str, most: usize| text.chars().count() > most;
        if patterns.len() > MAX_PATTERNS
            || patterns.iter().any(|pattern| is_long(pattern, MAX_PATTERN_CHARS))
            || is_long(&quote, MAX_QUOTE_CHARS)
        {
            return Err(ToolError::new(message!(
                "A rule has a quote of at most %{limit} characters, and at most %{patterns} paths and \
                 commands of %{length} characters. Quote one sentence, and use globs.",
                limit = MAX_QUOTE_CHARS,
                patterns = MAX_PATTERNS,
                length = MAX_PATTERN_CHARS
            )));
        }
        Ok(Box::new(Pin(PinnedRule {
            quote,
            protect_paths: protect_paths.iter().map(|glob| relative_glob(glob, cx)).collect::<Result<_, _>>()?,
            deny_commands: deny_commands.iter().map(|command| command.trim().into()).collect(),
        })))
    }
}

fn relative_glob(written: &str, cx: &CallContext) -> Result<String, ToolError> {
    let glob = cx.workspace.display(written.trim().trim_start_matches("./").as_ref());
    let glob = if glob == "." || glob.is_empty() { "**".into() } else { glob };
    if glob.starts_with(['/', '!']) || glob.split('/').any(|part| part == "..") {
        return Err(ToolError::new(message!(
            "\"%{glob}\" can't be used. Name what must not change, relative to the workspace.",
            glob
        )));
    }
    globset::Glob::new(&glob)
        .map_err(|error| ToolError::new(message!("%{error}. Call again with a valid glob.", error)))?;
    Ok(glob)
}

#[async_trait]
impl Call for Pin {
    fn summary(&self) -> Message {
        self.0.quote.clone().into()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let main = cx.conversation.main_context();
        let rule = main.pin_rule(self.0).map_err(ToolError::new)?;
        cx.policy.set_pinned(main.pinned_rules());
        let rule = describe_rule(&rule);
        cx.client.notice(Level::Info, tr!("Pinned: %{rule}. /rules lifts it.", rule));
        Ok(Output::text(message!("Pinned: %{rule}. Only the user can lift it.", rule).to_string()))
    }
}
