//! `ask_user`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Answer, Outcome, Question, ToolKind, ToolSpec};
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, parse_arguments, spec_of};

const MAX_OPTIONS: usize = 9;
const MAX_QUESTION_CHARS: usize = 4000;

#[derive(Deserialize, JsonSchema)]
struct Args {
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

/// The tool that asks the user a question, perhaps with options, and waits for the answer.
pub struct AskUser;

impl Tool for AskUser {
    fn kind(&self) -> ToolKind {
        ToolKind::Ask
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/ask_user"), prompts)
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let mut args: Args = parse_arguments(arguments)?;
        args.options.retain(|option| !option.trim().is_empty());
        if args.question.trim().is_empty() {
            return Err(ToolError::new(message!("The question is empty. Say what you need to know.")));
        }
        let length: usize = args.options.iter().chain([&args.question]).map(|text| text.chars().count()).sum();
        if args.options.len() > MAX_OPTIONS || length > MAX_QUESTION_CHARS {
            return Err(ToolError::new(message!(
                "Ask more briefly: at most %{limit} options, and %{characters} characters in all.",
                limit = MAX_OPTIONS,
                characters = MAX_QUESTION_CHARS
            )));
        }
        Ok(Box::new(args))
    }
}

#[async_trait]
impl Call for Args {
    fn summary(&self) -> Message {
        self.question.clone().into()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let asking = cx.client.ask(Question::Text { prompt: self.question, options: self.options, hidden: false });
        Ok(match cx.cancel.run_until_cancelled(asking).await {
            Some(Answer::Text(answer)) if !answer.trim().is_empty() => {
                Output::text(message!("The user answered: %{answer}", answer).to_string())
            }
            Some(_) => {
                let text = cx.prompts.render(template!("plan/unanswered"), &[]);
                Output::with_outcome(Outcome::Refused, text)
            }
            None => Output::with_outcome(Outcome::Interrupted, ""),
        })
    }
}
