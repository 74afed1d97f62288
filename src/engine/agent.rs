//! One role at work in a turn, and what its requests and calls are made from.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::overview;
use super::project::{Project, PromptChoice};
use super::session::Session;
use super::turn::Turn;
use crate::context::Conversation;
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::{Template, template};
use crate::protocol::{ApprovalMode, CallId, Client};
use crate::provider::Provider;
use crate::skills::AgentFile;
use crate::tools::{CallContext, Tool, ToolSet};

/// A context with its model, its prompt and its tools. `run` is the loop.
#[derive(Clone)]
pub struct Agent {
    pub session: Arc<Session>,
    pub turn: Arc<Turn>,
    pub conversation: Arc<Conversation>,
    /// Marks its events as this role's.
    pub client: Client,
    pub provider: Arc<dyn Provider>,
    pub mode_layer: Template,
    pub tools: ToolSet,
    /// It can't write, and is offered no MCP tools.
    pub read_only: bool,
    /// How many entries of `Turn::steering` its context has.
    pub steering_seen: Arc<AtomicUsize>,
    /// How often a hook has sent it back to work.
    pub continuations: Arc<AtomicU32>,
    /// The agent file that gives its prompt and limits its tools.
    pub agent_file: Option<Arc<AgentFile>>,
}

impl Agent {
    pub fn project(&self) -> &Project {
        &self.session.project
    }

    /// The same agent with one more tool.
    pub fn with_tool(&self, tool: impl Tool + 'static) -> Self {
        let more = ToolSet::new([Arc::new(tool) as Arc<dyn Tool>], &self.project().prompts);
        Self { tools: self.tools.clone().followed_by(more), ..self.clone() }
    }

    /// Every tool that the next request offers.
    pub async fn offered_tools(&self) -> ToolSet {
        let capabilities = self.provider.capabilities().await;
        if !capabilities.tools {
            return ToolSet::default();
        }
        let only_reads =
            self.read_only || self.agent_file.as_ref().is_some_and(|file| !super::roles::may_write(file, &self.tools));
        let remote = if only_reads { ToolSet::default() } else { self.session.controls.mcp_tools.on_offer() };
        let tools = self.tools.clone().for_profile(capabilities.profile, &self.project().prompts).followed_by(remote);
        match &self.agent_file {
            Some(file) => tools.filtered_by_name(|name| file.may_use(name)),
            None => tools,
        }
    }

    /// Renders a template with the project's overrides, and fills in its `values`.
    pub fn render(&self, text: Template, values: &[(&str, &str)]) -> String {
        self.project().prompts.render(text, values)
    }

    /// Appends text of ours to the context.
    pub fn note(&self, topic: Topic, text: Template, values: &[(&str, &str)]) -> Result<(), LedgerError> {
        self.conversation.record(Body::note(topic, self.render(text, values)))
    }

    /// Appends what the role is asked to do.
    pub fn brief(&self, text: Template, values: &[(&str, &str)]) -> Result<(), LedgerError> {
        self.conversation.record(Body::Brief { text: self.render(text, values) })
    }

    /// The model's window, or the smaller one that an overflow showed.
    pub async fn window(&self) -> u64 {
        self.conversation.window(&*self.provider).await
    }

    /// A budget in characters: one `part`th of the window, were each character a token. A window counts as at most
    /// 200,000 tokens.
    pub async fn share(&self, part: u64) -> usize {
        (self.window().await.min(200_000) / part) as usize
    }

    /// Renders the system prompt if there is none. Otherwise appends each layer that has changed,
    /// since rewriting the prompt would cost the whole cache.
    pub async fn sync_layers(&self) -> Result<(), LedgerError> {
        let project = self.project();
        let known = self.conversation.layers();
        let profile = self.provider.capabilities().await.profile;
        let describe = || overview::describe(project, profile);
        let overview = match known {
            Some(_) => self.conversation.overview(),
            // The roles of a turn share one, so that they share the prompt cache too.
            None if !self.conversation.has_begun() => self.turn.overview.get_or_init(describe).await.clone(),
            None => describe().await,
        };
        let policy = &self.session.controls.policy;
        let approval = if self.read_only { ApprovalMode::ReadOnly } else { policy.in_effect(policy.mode()) };
        let window = self.window().await;
        let mut layers =
            project.layers(&PromptChoice { role: self.mode_layer, approval, window, profile, overview: &overview });
        if let Some(file) = &self.agent_file
            && let Some(mode) = layers.iter_mut().find(|layer| layer.name == "mode")
        {
            mode.text += &format!("\n{}", file.prompt);
        }
        let Some(known) = known else { return self.conversation.record(Body::System { layers, overview }) };
        for mut layer in layers {
            layer.text = project.secrets.mask(&layer.text).into_owned();
            if !known.contains(&layer) {
                let text = if layer.text.is_empty() { &format!("({}: none)", layer.name) } else { &layer.text };
                let note = self.render(template!("notes/layer_changed"), &[("text", text)]);
                self.conversation.record(Body::LayerChanged { layer, note })?;
            }
        }
        Ok(())
    }

    /// What the calls of one reply can reach.
    pub async fn call_context(&self) -> CallContext {
        let project = self.project();
        CallContext {
            config: project.config.clone(),
            workspace: project.workspace.clone(),
            secrets: project.secrets.clone(),
            prompts: project.prompts.clone(),
            policy: self.session.controls.policy.clone(),
            files: project.files.clone(),
            hooks: project.hooks.clone(),
            turn: self.turn.state.clone(),
            conversation: self.conversation.clone(),
            client: self.client.clone(),
            capabilities: self.provider.capabilities().await,
            read_only: self.read_only,
            call_id: CallId::default(),
            cancel: self.turn.cancel.clone(),
            seen_in_reply: Arc::default(),
        }
    }
}
