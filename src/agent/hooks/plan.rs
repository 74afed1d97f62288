//! Tells of a plan that was cut short, and brings what the user types during a plan to every role
//! at work, and to those that start later.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Hook;
use crate::agent::{Agent, Session, TurnError, roles};
use crate::ledger::Body;
use crate::memory::Conversation;
use crate::protocol::{EventKind, Role};

#[derive(Default)]
struct Relay(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    /// This turn's messages.
    messages: Vec<Body>,
    /// How many of them each context has.
    told: Vec<(Weak<Conversation>, usize)>,
}

pub fn hook() -> Box<dyn Hook> {
    Box::new(Relay::default())
}

#[async_trait]
impl Hook for Relay {
    async fn session_opened(&self, session: &Arc<Session>) -> Result<(), TurnError> {
        Ok(roles::announce_unfinished(session)?)
    }

    async fn turn_starting(&self, _agent: &Agent, _text: &str) -> Result<(), TurnError> {
        *self.0.lock() = Heard::default();
        Ok(())
    }

    async fn before_request(&self, agent: &Agent) -> Result<(), TurnError> {
        let (session, mut heard) = (&agent.session, self.0.lock());
        let typed = match agent.conversation.actor().role {
            Role::Main | Role::Delegate => return Ok(()),
            // A reviewer can't act on a message, so it leaves the queue to a role that can.
            Role::Reviewer => Vec::new(),
            Role::Planner | Role::Worker => session.steering.take_all(),
        };
        for (id, text) in typed {
            session.client.emit(EventKind::Steered { id, text: text.clone() });
            let message = Body::User { text, images: Vec::new() };
            session.main.record(message.clone())?;
            heard.messages.push(message);
        }
        let context = Arc::downgrade(&agent.conversation);
        let known = heard.told.extract_if(.., |(other, _)| other.ptr_eq(&context)).next().map_or(0, |(_, known)| known);
        heard.messages.iter().skip(known).try_for_each(|message| agent.conversation.record(message.clone()))?;
        let known = heard.messages.len();
        heard.told.push((context, known));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent::{Engine, Launch};
    use crate::protocol::{Answer, Decision, Message, Mode, Op, PlanDecision, Question, Submission, ToolCall};
    use crate::provider::{Reply, Request, Scripted};

    const REMARK: &str = "use tabs";

    /// Plans `a → b`. Only `a` writes, and each worker reports how often it was told the remark.
    fn play(request: Request) -> Result<Reply, String> {
        let call = |name: &str, arguments: serde_json::Value| {
            let calls = vec![ToolCall { id: name.into(), name: name.into(), arguments: arguments.to_string() }];
            Ok(Reply { calls, ..Reply::default() })
        };
        let told = |words: &str| {
            let holds =
                |message: &&Arc<Message>| matches!(&***message, Message::User { text, .. } if text.contains(words));
            request.messages.iter().filter(holds).count()
        };
        if request.tools.iter().any(|tool| tool.name == "submit_plan") {
            let tasks =
                json!([{"id": "a", "description": "one"}, {"id": "b", "description": "two", "dependencies": ["a"]}]);
            call("submit_plan", json!({"summary": "", "tasks": tasks}))
        } else if told("Your task is a") > 0
            && !request.messages.iter().any(|sent| matches!(**sent, Message::Tool { .. }))
        {
            call("write_file", json!({"path": "a.txt", "content": "a"}))
        } else {
            Ok(Reply { text: format!("told {}", told(REMARK)), ..Reply::default() })
        }
    }

    #[tokio::test]
    async fn a_message_reaches_the_running_task_later_tasks_and_the_main_context_once() {
        let (work, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut launch =
            Launch { interactive: true, provider: Some(Arc::new(Scripted::new(play))), ..Launch::default() };
        launch.flags.cwd = Some(work.path().into());
        ["HOME", "PAICLI_HOME"].iter().for_each(|name| launch.environment.set(name, home.path()));
        let mut engine = Engine::start(launch);
        engine.send(Op::Submit(Submission { mode: Some(Mode::Plan), ..Submission::new("go") }));
        let mut results = Vec::new();
        while results.len() < 2 {
            match engine.events.recv().await.unwrap().kind {
                EventKind::Question { id, question: Question::Plan { .. } } => {
                    engine.send(Op::Answer { id, answer: Answer::Plan(PlanDecision::Run) });
                }
                EventKind::Question { id, .. } => {
                    engine.send(Op::Steer { id: 1, text: REMARK.into() });
                    engine.send(Op::Answer { id, answer: Answer::Decisions(vec![Decision::Once]) });
                }
                EventKind::TurnEnded(summary) => {
                    results.push(summary.result);
                    engine.send(Op::Submit(Submission::new("and?")));
                }
                _ => {}
            }
        }
        assert_eq!(results[0].matches("told 1").count(), 2, "{}", results[0]);
        assert_eq!(results[1], "told 1");
    }
}
