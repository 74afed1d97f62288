//! `todo`: the model's checklist for a task of many steps.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, CallContext, Output, Tool, ToolError, parse_arguments, spec_of};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Todo, ToolKind, ToolSpec};

const MAX_ITEMS: usize = 50;
const MAX_ITEM_CHARS: usize = 300;

#[derive(Deserialize, JsonSchema)]
struct Args {
    items: Vec<Todo>,
}

/// Replaces the checklist. The list lives in the call's result, so a resume and an undo find it in the ledger.
pub struct TodoList;

impl Tool for TodoList {
    fn kind(&self) -> ToolKind {
        ToolKind::Todo
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/todo"), prompts)
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let mut args: Args = parse_arguments(arguments)?;
        for item in &mut args.items {
            item.text = item.text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        let fits = |item: &Todo| (1..=MAX_ITEM_CHARS).contains(&item.text.chars().count());
        if args.items.len() > MAX_ITEMS || !args.items.iter().all(fits) {
            return Err(ToolError::new(message!(
                "The list was not changed. It takes at most %{limit} items, each of 1 to %{characters} characters.",
                limit = MAX_ITEMS,
                characters = MAX_ITEM_CHARS
            )));
        }
        Ok(Box::new(args))
    }
}

#[async_trait]
impl Call for Args {
    fn summary(&self) -> Message {
        message!("%{done} of %{number} done", done = Todo::count_done(&self.items), number = self.items.len())
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, _cx: &CallContext) -> Result<Output, ToolError> {
        let text = message!("The list is saved: %{summary}.", summary = self.summary()).to_string();
        Ok(Output { todos: Some(self.items), ..Output::text(text) })
    }
}
