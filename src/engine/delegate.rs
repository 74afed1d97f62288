//! `delegate`: a read-only sub-agent, of whose work only the answer comes back.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::react::Stop;
use super::roles;
use super::session::Session;
use super::turn::Turn;
use crate::ledger::Body;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Actor, Outcome, Role, ToolKind, ToolSpec};
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, parse_arguments, spec_of};

const MAX_PARALLEL_SUBAGENTS: usize = 4;

#[derive(Deserialize, JsonSchema)]
struct Args {
    task: String,
}

#[derive(Clone)]
pub struct Delegate {
    /// `None` if the tool is only being listed.
    turn: Option<(Arc<Session>, Arc<Turn>)>,
    places: Arc<Semaphore>,
}

struct DelegatedTask {
    tool: Delegate,
    task: String,
    workspace: PathBuf,
}

impl Delegate {
    pub fn new(session: &Arc<Session>, turn: &Arc<Turn>) -> Self {
        Self { turn: Some((session.clone(), turn.clone())), ..Self::idle() }
    }

    pub fn idle() -> Self {
        Self { turn: None, places: Arc::new(Semaphore::new(MAX_PARALLEL_SUBAGENTS)) }
    }

    async fn ask(&self, task: String, call_id: &str) -> Result<String, Stop> {
        let _place = self.places.acquire().await;
        let actor = Actor { role: Role::Delegate, task: Some(call_id.into()) };
        let (session, turn) = self.turn.as_ref().ok_or(Stop::Interrupted)?;
        let model = roles::model(session, Role::Delegate).map_err(|error| Stop::Error(error.into()))?;
        let agent = roles::agent(session, turn, actor, model, session.controls.built_in_tools(&session.project));
        agent.conversation.record(Body::Brief { text: task })?;
        agent.run().await
    }
}

impl Tool for Delegate {
    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/delegate"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { task } = parse_arguments(arguments)?;
        if task.trim().is_empty() {
            return Err(ToolError::new("The task is empty. Say what to find out."));
        }
        Ok(Box::new(DelegatedTask { tool: self.clone(), task, workspace: cx.workspace().root().into() }))
    }
}

#[async_trait]
impl Call for DelegatedTask {
    fn summary(&self) -> String {
        self.task.clone()
    }

    /// It may read any file, so it waits for the writes before it.
    fn access(&self) -> Access {
        Access::Read(self.workspace.clone())
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        match self.tool.ask(self.task, &cx.call_id).await {
            Ok(answer) => Ok(Output::text(answer)),
            Err(Stop::Interrupted) => Ok(Output::with_outcome(Outcome::Interrupted, "")),
            Err(Stop::Limit(why)) => Err(ToolError::new(format!("The sub-agent found no answer. {why}"))),
            Err(Stop::Error(error)) => Err(ToolError::new(format!("The sub-agent failed: {error}"))),
        }
    }
}
