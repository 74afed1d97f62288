//! The tools that save facts and pin rules.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, CallContext, Drafts, Output, Tool, ToolError, parse_arguments, spec_of};
use crate::context::describe_rule;
use crate::memory::{Draft, Memory, Scope, Source, instability};
use crate::policy::{Access, Policy, Verdict};
use crate::prompt::{Prompts, template};
use crate::protocol::{ApprovalMode, Level, PinnedRule, Preview, ToolKind, ToolSpec};
use crate::text::one_line;
use crate::workspace::Workspace;

/// How many paths and commands one rule may have, and how long each may be.
const MAX_PATTERNS: usize = 50;
const MAX_PATTERN_CHARS: usize = 500;
const MAX_QUOTE_CHARS: usize = 1000;

pub fn tools(memory: &Arc<Memory>) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(SaveMemory(memory.clone())), Arc::new(PinRule)]
}

/// The file that a fact may rest on. `memory verify` sends it to the model, so the guards must allow that.
pub fn evidence(written: &str, workspace: &Workspace, policy: &Policy) -> Result<PathBuf, ToolError> {
    let is_readable = |path: &PathBuf| policy.judge(&Access::Read(path.clone()), ApprovalMode::Ask) == Verdict::Allow;
    let path = workspace.without_stray_spaces(written).or_else(|| workspace.resolve(written).ok());
    path.filter(|path| workspace.contains(path) && is_readable(path)).ok_or_else(|| {
        let written = one_line(written, 200);
        ToolError::new(format!("A fact can't rest on {written}: it is outside the workspace, or holds secrets."))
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
    needs_consent: bool,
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
            return Err(ToolError::new("This role only reads. Put the fact in your answer instead."));
        }
        if let Some(flaw) = instability(&args.fact).filter(|_| args.source != Some(Source::User)) {
            return Err(ToolError::new(format!("Not saved: it sounds {flaw}. Save only what is certain and lasting.")));
        }
        let source = args.source.unwrap_or(if args.files.is_empty() { Source::User } else { Source::Code });
        let draft = Draft {
            scope: args.scope,
            files: args
                .files
                .iter()
                .map(|file| evidence(file, cx.workspace(), &cx.policy))
                .collect::<Result<_, _>>()?,
            replace_id: args.replace_id.filter(|id| !id.trim().is_empty()),
            ..Draft::new(&args.fact, source)
        };
        Ok(Box::new(Save {
            memory: self.0.clone(),
            draft,
            needs_consent: cx.turn.read_external.load(Ordering::Relaxed),
        }))
    }
}

#[async_trait]
impl Call for Save {
    fn summary(&self) -> String {
        self.draft.content.clone()
    }

    fn access(&self) -> Access {
        match self.needs_consent {
            true => Access::Consent("it saves a memory after web or MCP content was read".into()),
            false => Access::Free,
        }
    }

    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        let reach = if self.draft.scope == Some(Scope::Global) { " in every project" } else { "" };
        let replacing = self.draft.replace_id.as_ref().map(|id| format!(", in place of {id}")).unwrap_or_default();
        Ok(Preview::Text(format!("Remember{reach}{replacing}: {}", self.draft.content)))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let saved = self.memory.clone().with_facts(&cx.client, move |facts| facts.save(&self.draft)).await;
        let saved = saved.map_err(|error| ToolError::new(error.to_string()))?.to_string();
        cx.client.notice(Level::Info, saved.clone());
        Ok(Output::text(saved))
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
            return Err(ToolError::new("Give protect_paths or deny_commands, with no empty item."));
        }
        if patterns.iter().any(|pattern| pattern.trim() == quote.trim()) {
            return Err(ToolError::new(
                "Nothing was pinned: the quote is only a name, and forbids nothing. If the user forbade something, \
                 quote that sentence. Otherwise do the task, with read_file, edit_file or execute_command.",
            ));
        }
        let is_long = |text: &str, most: usize| text.chars().count() > most;
        if patterns.len() > MAX_PATTERNS
            || patterns.iter().any(|pattern| is_long(pattern, MAX_PATTERN_CHARS))
            || is_long(&quote, MAX_QUOTE_CHARS)
        {
            return Err(ToolError::new(format!(
                "A rule has a quote of at most {MAX_QUOTE_CHARS} characters, and at most {MAX_PATTERNS} paths and \
                 commands of {MAX_PATTERN_CHARS} characters. Quote one sentence, and use globs."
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
    let glob = cx.workspace().display(written.trim().trim_start_matches("./").as_ref());
    let glob = if glob == "." || glob.is_empty() { "**".into() } else { glob };
    if glob.starts_with(['/', '!']) || glob.split('/').any(|part| part == "..") {
        return Err(ToolError::new(format!(
            "\"{glob}\" can't be used. Name what must not change, relative to the workspace."
        )));
    }
    globset::Glob::new(&glob).map_err(|error| ToolError::new(format!("{error}. Call again with a valid glob.")))?;
    Ok(glob)
}

#[async_trait]
impl Call for Pin {
    fn summary(&self) -> String {
        self.0.quote.clone()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let main = cx.conversation.main_context();
        let rule = main.pin_rule(self.0).map_err(|error| ToolError::new(error.to_string()))?;
        cx.policy.set_pinned(main.pinned_rules());
        let pinned = format!("Pinned: {}.", describe_rule(&rule));
        cx.client.notice(Level::Info, format!("{pinned} /rules lifts it."));
        Ok(Output::text(format!("{pinned} Only the user can lift it.")))
    }
}
