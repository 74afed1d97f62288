//! Requests to the model beside the conversation: summaries, extraction and checks. They offer no tools.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Conversation;
use crate::i18n::for_user;
use crate::ledger::Body;
use crate::prompt::{Prompts, Template};
use crate::protocol::{Client, Message};
use crate::provider::{Provider, Request};
use crate::text::Secrets;

/// How many side requests are under way at once.
pub const PARALLEL_REQUESTS: usize = 8;

/// Sends model requests outside the loop, with secrets masked, and records their cost.
pub struct SideRequests<'a> {
    pub provider: &'a dyn Provider,
    pub prompts: &'a Prompts,
    pub secrets: &'a Secrets,
    pub client: &'a Client,
    /// Where the cost is recorded.
    conversation: Option<&'a Conversation>,
    failure: Mutex<Option<String>>,
}

impl<'a> SideRequests<'a> {
    /// Without a `conversation`, the cost of the requests is not recorded.
    pub fn new(
        provider: &'a dyn Provider,
        prompts: &'a Prompts,
        secrets: &'a Secrets,
        client: &'a Client,
        conversation: Option<&'a Conversation>,
    ) -> Self {
        Self { provider, prompts, secrets, client, conversation, failure: Mutex::default() }
    }

    /// The model's answer, if it gave one. After a failure, nothing more is sent.
    pub async fn ask(&self, task: Template, values: &[(&str, &str)], material: &str) -> Option<String> {
        if self.failure().is_some() {
            return None;
        }
        let messages = [Message::System(self.prompts.render(task, values)), Message::user(self.secrets.mask(material))]
            .map(Arc::new);
        let answered = self.provider.complete(Request { messages: &messages, tools: &[] }).await;
        let reply = answered.inspect_err(|error| *self.failure.lock() = Some(for_user(error))).ok()?;
        let spend = self.provider.price(reply.usage.unwrap_or_default());
        let usage = Body::Usage { model: self.provider.model().into(), spend, side: true };
        if let Some(Err(error)) = self.conversation.map(|conversation| conversation.record(usage)) {
            tracing::warn!("the cost of a side request is not recorded: {error}");
        }
        Some(reply.text().trim().to_string()).filter(|text| text.contains(char::is_alphanumeric))
    }

    /// Why a request failed, if one did.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }
}

/// The items of a list as models write one: lines with bullets or numbers, or a JSON array of strings.
pub fn listed(answer: &str) -> Vec<String> {
    let array = answer.find('[').zip(answer.rfind(']')).and_then(|(start, end)| answer.get(start..=end));
    let lines = array.and_then(|array| serde_json::from_str::<Vec<String>>(array).ok());
    let bare = |line: &str| {
        let line = line.trim().trim_start_matches(['-', '*', '•', '>']);
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let line = [". ", ") ", "、"].iter().find_map(|mark| after_number.strip_prefix(mark)).unwrap_or(line);
        line.trim_matches(|c: char| c.is_whitespace() || "\"“”「」".contains(c)).to_string()
    };
    let lines = lines.unwrap_or_else(|| answer.lines().map(String::from).collect());
    lines.iter().map(|line| bare(line)).filter(|line| line.chars().count() > 1).collect()
}
