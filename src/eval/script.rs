//! Plays a case's recorded replies, and the user who answers the engine's questions.

use std::collections::{HashSet, VecDeque};

use super::case::{Case, Recorded};
use crate::i18n::message;
use crate::prompt::template;
use crate::protocol::{Answer, Approval, CallId, Decision, Message, PlanDecision, Question, Role, ToolCall};
use crate::provider::{Reply, Request};

/// Stands in for both the model and the user while a recorded case runs.
#[derive(Default)]
pub struct Script {
    /// What is left of the current step's replies.
    pub replies: Vec<Recorded>,
    side_replies: Vec<Recorded>,
    answers: VecDeque<String>,
    calls_made: usize,
    /// The ids of the calls that the user says yes to.
    allowed: HashSet<CallId>,
    plan_is_refused: bool,
    /// The text of the last request that offered tools.
    pub sent: String,
}

impl Script {
    /// Takes the case's side replies and answers. The caller sets `replies` before each step.
    pub fn new(case: &Case) -> Self {
        Self { side_replies: case.side_replies.clone(), answers: case.answers.clone().into(), ..Self::default() }
    }

    /// The recorded reply to a model request. Fails if there is none, or if the case makes this request fail. Parallel
    /// roles ask in any order, so each takes the next reply that is its own.
    pub fn reply(&mut self, request: Request) -> Result<Reply, String> {
        let text = text_of(request);
        let recorded = match role_of(request) {
            None => self.side_replies.iter().find(|reply| text.contains(&reply.key)).cloned(),
            Some(role) => {
                let next = self.replies.iter().position(|reply| reply.role == role && text.contains(&cue(reply)));
                self.sent = text;
                next.map(|at| self.replies.remove(at))
            }
        };
        let recorded =
            recorded.ok_or_else(|| message!("The case has no recorded reply for this request.").to_string())?;
        if recorded.fails {
            return Err(recorded.text);
        }
        if recorded.role == Role::Planner {
            self.plan_is_refused = recorded.calls.iter().any(|call| call.refused && call.name == "submit_plan");
        }
        let calls = recorded.calls.into_iter().map(|call| {
            self.calls_made += 1;
            let id = CallId::from(format!("call_{}", self.calls_made));
            self.allowed.extend((!call.refused).then(|| id.clone()));
            ToolCall { id, name: call.name, arguments: call.arguments }
        });
        Ok(Reply { cut_off: recorded.cut_off, ..Reply::new(recorded.text, calls.collect()) })
    }

    /// What the recorded user answers. A question that the case has no answer for is dismissed.
    pub fn answer(&mut self, question: &Question) -> Answer {
        match question {
            Question::Approval { calls } => {
                let decide = |call: &Approval| {
                    let is_allowed = self.allowed.contains(&call.call_id) && !call.leaves_sandbox;
                    if is_allowed { Decision::Once } else { Decision::No { reason: None } }
                };
                Answer::Decisions(calls.iter().map(decide).collect())
            }
            Question::Plan { .. } if !self.plan_is_refused => Answer::Plan(PlanDecision::Run),
            Question::Plan { .. } if self.replies.iter().any(|reply| reply.role == Role::Planner) => {
                Answer::Plan(PlanDecision::Revise(self.answers.pop_front().unwrap_or_default()))
            }
            Question::Text { .. } => self.answers.pop_front().map_or(Answer::Dismissed, Answer::Text),
            Question::Plan { .. } | Question::Choice { .. } => Answer::Dismissed,
        }
    }
}

/// `None` for a side request.
fn role_of(request: Request) -> Option<Role> {
    let own_tools = [
        ("submit_plan", Role::Planner),
        ("submit_review", Role::Reviewer),
        ("fail_task", Role::Worker),
        ("write_file", Role::Main),
    ];
    let own = own_tools.into_iter().find(|(name, _)| request.tools.iter().any(|tool| tool.name == *name));
    (!request.tools.is_empty()).then(|| own.map_or(Role::Delegate, |(_, role)| role))
}

/// Words that only the requests for this reply hold. For a task, that is the first line of its brief.
fn cue(reply: &Recorded) -> String {
    let brief = match reply.role {
        Role::Worker if !reply.key.is_empty() => template!("plan/task"),
        Role::Reviewer if !reply.key.is_empty() => template!("plan/review"),
        _ => return reply.key.clone(),
    };
    brief.built_in.lines().next().unwrap_or_default().replace("{{id}}", &reply.key)
}

fn text_of(request: Request) -> String {
    let texts = request.messages.iter().map(|message| match &**message {
        Message::System(text) | Message::User { text, .. } | Message::Tool { text, .. } => text.into(),
        Message::Assistant(reply) => reply.text(),
    });
    texts.collect::<Vec<_>>().join("\n")
}
