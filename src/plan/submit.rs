//! The tools with which a role ends its work: `submit_plan`, `submit_review` and `fail_task`.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::i18n::{Message, count, message};
use crate::plan::graph;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Plan, Task, ToolKind, ToolSpec};
use crate::tools::{Call, CallContext, Output, Tool, ToolError, parse_arguments, spec_of};

// A reviewer's verdict on a task. A doc comment would go into the tool's schema.
#[derive(Deserialize, JsonSchema)]
pub struct Review {
    pub approved: bool,
    /// What must change
    #[serde(default)]
    pub feedback: String,
}

#[derive(Deserialize, JsonSchema)]
struct Failure {
    reason: String,
}

/// Reads the arguments into what is handed in, and a few words about it.
type Reader<T> = Box<dyn Fn(&str) -> Result<(T, Message), ToolError> + Send + Sync>;

/// A tool whose call submits a value and ends the role's loop.
pub struct SubmitTool<T> {
    describe: fn(&Prompts) -> ToolSpec,
    read: Reader<T>,
    submissions: Submissions<T>,
}

/// The values that a `SubmitTool` has received.
pub struct Submissions<T>(Arc<Mutex<Vec<T>>>);

struct Delivery<T> {
    value: T,
    summary: Message,
    submissions: Submissions<T>,
}

impl<T> Submissions<T> {
    /// Removes and returns the values so far, the oldest first.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock())
    }

    fn share(&self) -> Self {
        Self(self.0.clone())
    }
}

fn submit_tool<T>(describe: fn(&Prompts) -> ToolSpec, read: Reader<T>) -> (SubmitTool<T>, Submissions<T>) {
    let submissions = Submissions(Arc::default());
    (SubmitTool { describe, read, submissions: submissions.share() }, submissions)
}

/// The planner's `submit_plan` tool, and where its valid plans arrive. A new plan keeps the `finished` tasks.
pub fn submit_plan(finished: Vec<Task>) -> (SubmitTool<Plan>, Submissions<Plan>) {
    let read = move |arguments: &str| {
        let plan = graph::complete(parse_arguments(arguments)?, &finished).map_err(|flaw| {
            ToolError::new(message!("The plan can't be run: %{flaw}. Fix it and submit it again.", flaw))
        })?;
        let summary = count(plan.tasks.len() - finished.len(), "task");
        Ok((plan, summary))
    };
    submit_tool(|prompts| spec_of::<Plan>(template!("tools/submit_plan"), prompts), Box::new(read))
}

/// The reviewer's `submit_review` tool, and where its verdicts arrive.
pub fn submit_review() -> (SubmitTool<Review>, Submissions<Review>) {
    let read = |arguments: &str| {
        let review: Review = parse_arguments(arguments)?;
        // Other tools take "true" in quotes for true, but a pass must leave no doubt.
        if review.approved
            && !serde_json::from_str(arguments).is_ok_and(|sent: serde_json::Value| sent["approved"] == true)
        {
            return Err(ToolError::new(message!("approved must be true or false, without quotes. Call again.")));
        }
        let summary = if review.approved { message!("approved") } else { message!("not approved") };
        Ok((review, summary))
    };
    submit_tool(|prompts| spec_of::<Review>(template!("tools/submit_review"), prompts), Box::new(read))
}

/// The `fail_task` tool, with which a worker gives up, and where its reasons arrive.
pub fn fail_task() -> (SubmitTool<String>, Submissions<String>) {
    let read = |arguments: &str| parse_arguments(arguments).map(|Failure { reason }| (reason.clone(), reason.into()));
    submit_tool(|prompts| spec_of::<Failure>(template!("tools/fail_task"), prompts), Box::new(read))
}

impl<T: Send + Sync + 'static> Tool for SubmitTool<T> {
    fn kind(&self) -> ToolKind {
        ToolKind::Other
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        (self.describe)(prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(self.spec(prompts))
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let (value, summary) = (self.read)(arguments)?;
        Ok(Box::new(Delivery { value, summary, submissions: self.submissions.share() }))
    }
}

#[async_trait]
impl<T: Send + Sync> Call for Delivery<T> {
    fn summary(&self) -> Message {
        self.summary.clone()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, _cx: &CallContext) -> Result<Output, ToolError> {
        self.submissions.0.lock().push(self.value);
        Ok(Output { ends_loop: true, ..Output::text(message!("Received.").to_string()) })
    }
}
