//! What a role learns of the main conversation before it starts.

use std::collections::VecDeque;

use crate::engine::Agent;
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::text::head_and_tail;

/// How many of the earlier messages are considered at all.
const MAX_EARLIER_MESSAGES: usize = 400;
const MAX_EARLIER_MESSAGE_CHARS: usize = 6000;

/// What a role is told before it starts: the earlier conversation in short, and the request that the plan is for.
#[derive(Clone, Default)]
pub struct Background {
    earlier: VecDeque<EarlierMessage>,
    /// The user's words that the plan is for, and what came with them.
    request: Vec<Body>,
}

#[derive(Clone)]
struct EarlierMessage {
    is_vital: bool,
    line: String,
}

impl Background {
    /// Reads it from the ledger. The request is what the user has said from `first_turn` on.
    pub fn read(main: &Agent, first_turn: u32) -> Result<Self, LedgerError> {
        let mut background = Self::default();
        for entry in main.session.ledger().live_entries()? {
            let entry = entry?;
            if !entry.actor.is_main() {
                continue;
            }
            let is_earlier = entry.turn < first_turn;
            match entry.body {
                Body::User { text, .. } if is_earlier => background.remember(true, "User", &text),
                Body::TurnEnded { result, .. } if is_earlier => background.remember(false, "PaiCLI", &result),
                Body::Note { topic: Topic::UserCommand, text, .. } => background.remember(false, "Note", &text),
                // Each fact is recalled only once in a conversation, and a lifted rule must follow its words.
                Body::Note { topic: Topic::Recall, text, .. } if is_earlier => background.remember(true, "Note", &text),
                Body::Note { topic: Topic::Rule, text, .. } => background.remember(true, "Note", &text),
                body @ (Body::User { .. }
                | Body::Note { topic: Topic::Attachment | Topic::Recall | Topic::Skill, .. })
                    if !is_earlier =>
                {
                    background.request.push(body)
                }
                _ => {}
            }
        }
        Ok(background)
    }

    fn remember(&mut self, is_vital: bool, speaker: &str, text: &str) {
        if self.earlier.len() == MAX_EARLIER_MESSAGES {
            self.earlier.pop_front();
        }
        self.earlier.push_back(EarlierMessage {
            is_vital,
            line: format!("{speaker}: {}", head_and_tail(text, MAX_EARLIER_MESSAGE_CHARS)),
        });
    }

    /// Adds more of the user's words to the request, for the roles that start later.
    pub fn add(&mut self, words: Body) {
        self.request.push(words);
    }

    /// Appends the earlier conversation, cut to a quarter of the window, and then the request to `agent`'s context.
    pub async fn tell(&self, agent: &Agent) -> Result<(), LedgerError> {
        let earlier = self.digest(agent.share(4).await);
        if !earlier.is_empty() {
            let text = agent.render(template!("plan/earlier"), &[("conversation", &earlier)]);
            agent.conversation.record(Body::note(Topic::Plan, text))?;
        }
        for body in &self.request {
            agent.conversation.record(body.clone())?;
        }
        Ok(())
    }

    /// The latest messages that fit. Those that may hold rules have first claim.
    fn digest(&self, mut room: usize) -> String {
        let longest = room / 3;
        let mut kept = vec![None; self.earlier.len()];
        for is_vital in [true, false] {
            for (at, said) in self.earlier.iter().enumerate().rev().filter(|(_, said)| said.is_vital == is_vital) {
                let line = head_and_tail(&said.line, longest);
                if let Some(left) = room.checked_sub(line.chars().count()) {
                    (room, kept[at]) = (left, Some(line));
                }
            }
        }
        kept.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_rule_outlasts_newer_answers() {
        let mut background = Background::default();
        background.remember(true, "User", "never touch vendor/");
        for number in 0..50 {
            background.remember(false, "PaiCLI", &format!("answer {number} {}", "x".repeat(50)));
        }
        let digest = background.digest(300);
        assert!(digest.starts_with("User: never touch vendor/") && digest.contains("answer 49"), "{digest}");
        assert!(!digest.contains("answer 40"), "{digest}");
    }
}
