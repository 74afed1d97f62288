//! `delegate`: a sub-agent, of whose work only the answer comes back. It only reads, unless its agent file says more.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::project::Project;
use super::react::Stop;
use super::roles;
use super::session::Session;
use super::turn::Turn;
use crate::i18n::{Message, message};
use crate::ledger::Body;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Actor, Outcome, Role, ToolKind, ToolSpec};
use crate::skills::{AgentFile, Skills};
use crate::text::one_line;
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, parse_arguments, spec_of};

const MAX_PARALLEL_SUBAGENTS: u32 = 4;
/// The agents' descriptions share this much of the tool's.
const MAX_LIST_COLUMNS: usize = 6000;
const MAX_LISTED_AGENTS: usize = 100;
/// What models that know Claude Code call the plain sub-agent.
const PLAIN_NAMES: [&str; 5] = ["", "general-purpose", "explore", "plan", "default"];

#[derive(Deserialize, JsonSchema)]
struct Args {
    task: String,
    agent: Option<String>,
}

/// The `delegate` tool. Its clones share one limit on how many sub-agents run at once.
#[derive(Clone)]
pub struct Delegate {
    /// `None` if the tool is only being listed.
    turn: Option<(Arc<Session>, Arc<Turn>)>,
    places: Arc<Semaphore>,
    skills: Skills,
}

struct DelegatedTask {
    tool: Delegate,
    task: String,
    file: Option<Arc<AgentFile>>,
    workspace: PathBuf,
}

impl Delegate {
    /// The tool for a turn, whose sub-agents work within that turn.
    pub fn new(session: &Arc<Session>, turn: &Arc<Turn>) -> Self {
        Self { turn: Some((session.clone(), turn.clone())), ..Self::idle(&session.project) }
    }

    /// The tool outside any turn. It can be listed, but runs no sub-agent.
    pub fn idle(project: &Project) -> Self {
        let places = Arc::new(Semaphore::new(MAX_PARALLEL_SUBAGENTS as usize));
        Self { turn: None, places, skills: project.skills.clone() }
    }

    fn find(&self, name: &str, cx: &CallContext) -> Result<Option<Arc<AgentFile>>, ToolError> {
        let name = name.trim().to_lowercase();
        if let Some(denial) = cx.policy.denial_of(ToolKind::Delegate, &name) {
            return Err(ToolError::new(denial));
        }
        let (mut agents, _) = self.skills.agents();
        if let Some(at) = agents.iter().position(|agent| agent.name == name) {
            return Ok(Some(agents.swap_remove(at).into()));
        }
        if PLAIN_NAMES.contains(&name.as_str()) {
            return Ok(None);
        }
        let names: Vec<_> = agents.iter().map(|agent| agent.name.as_str()).collect();
        let name = one_line(&name, 60);
        Err(ToolError::new(if names.is_empty() {
            message!("There is no agent \"%{name}\". Leave `agent` out.", name)
        } else {
            message!(
                "There is no agent \"%{name}\". Leave `agent` out, or give one of: %{names}.",
                name,
                names = Message::list(names)
            )
        }))
    }

    async fn ask(&self, task: String, file: Option<Arc<AgentFile>>, cx: &CallContext) -> Result<String, Stop> {
        let (session, turn) = self.turn.as_ref().ok_or(Stop::Interrupted)?;
        let built_in = session.controls.built_in_tools(&session.project);
        // One that may write works alone, so that no other reads or edits a file under its hands.
        let may_write = file.as_ref().is_some_and(|file| roles::may_write(file, built_in));
        let _places = self.places.acquire_many(if may_write { MAX_PARALLEL_SUBAGENTS } else { 1 }).await;
        let actor = Actor { role: Role::Delegate, task: Some(cx.call_id.as_str().into()) };
        let model = match roles::model_named_in_file(session, file.as_ref().and_then(|file| file.model.as_deref())) {
            Ok(Some(model)) => Ok(model),
            Ok(None) => roles::model(session, Role::Delegate),
            Err(error) => Err(error),
        };
        let model = model.map_err(|error| Stop::Error(error.into()))?;
        let mut agent = roles::agent(session, turn, actor, model, built_in);
        if let Some(file) = file {
            agent = roles::agent_of_file(agent, file);
            // A planner can't write, and so neither can an agent that works for it.
            agent.read_only |= cx.read_only;
        }
        agent.conversation.record(Body::Brief { text: task })?;
        agent.run().await
    }
}

impl Tool for Delegate {
    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        let mut spec = spec_of::<Args>(template!("tools/delegate"), prompts);
        let (mut agents, _) = self.skills.agents();
        agents.truncate(MAX_LISTED_AGENTS);
        if !agents.is_empty() {
            let columns = (MAX_LIST_COLUMNS / agents.len()).min(400);
            let line = |agent: &AgentFile| format!("- {}: {}", agent.name, one_line(&agent.description, columns));
            let list = agents.iter().map(line).collect::<Vec<_>>().join("\n");
            spec.description +=
                &format!("\n{}", prompts.render(template!("tools/delegate_agents"), &[("agents", &list)]));
        }
        spec
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { task, agent } = parse_arguments(arguments)?;
        if task.trim().is_empty() {
            return Err(ToolError::new(message!("The task is empty. Say what to find out.")));
        }
        let file = self.find(&agent.unwrap_or_default(), cx)?;
        Ok(Box::new(DelegatedTask { tool: self.clone(), task, file, workspace: cx.workspace.root().into() }))
    }
}

#[async_trait]
impl Call for DelegatedTask {
    fn summary(&self) -> Message {
        self.file.as_ref().map_or_else(|| self.task.clone(), |file| format!("{}: {}", file.name, self.task)).into()
    }

    /// It may read any file, so it waits for the writes before it. Each call of the sub-agent is judged by itself.
    fn access(&self) -> Access {
        Access::Read(self.workspace.clone())
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        match self.tool.ask(self.task, self.file, cx).await {
            Ok(answer) => Ok(Output::text(answer)),
            Err(Stop::Interrupted) => Ok(Output::with_outcome(Outcome::Interrupted, "")),
            Err(Stop::Limit(why)) => Err(ToolError::new(message!("The sub-agent found no answer. %{why}", why))),
            Err(Stop::Error(error)) => Err(ToolError::new(message!("The sub-agent failed: %{error}", error))),
        }
    }
}
