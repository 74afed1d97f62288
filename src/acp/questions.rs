//! The engine's questions as requests for permission, the one kind of question that every client can show.

use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
use agent_client_protocol_schema::v1 as acp;

use super::content;
use super::updates::Updates;
use crate::i18n::tr;
use crate::protocol::{Actor, Answer, Approval, Decision, Plan, PlanDecision, Preview, Question};
use crate::text::{fenced, one_line};

const MAX_CHOICES: usize = 40;

/// The options of one request, each with the answer that it stands for.
#[derive(Default)]
pub struct Form {
    options: Vec<(acp::PermissionOption, Answer)>,
    /// The tool call that was made up to carry a question which is about no call.
    carrier: Option<acp::ToolCallId>,
}

impl Form {
    fn offer(&mut self, id: impl ToString, label: &str, kind: acp::PermissionOptionKind, answer: Answer) {
        self.options.push((acp::PermissionOption::new(id.to_string(), one_line(label, 200), kind), answer));
    }

    /// The answer that the chosen option stands for. An option that was not offered dismisses the question.
    pub fn answer(&self, chosen: &acp::PermissionOptionId) -> Answer {
        let found = self.options.iter().find(|(option, _)| option.option_id == *chosen);
        found.map_or(Answer::Dismissed, |(_, answer)| answer.clone())
    }

    /// Ends the call that carried the question, if there is one.
    pub fn close(self, updates: &Updates, is_answered: bool) {
        if let Some(id) = self.carrier {
            let status = if is_answered { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
            updates.update_call(id, acp::ToolCallUpdateFields::new().status(status));
        }
    }
}

/// Turns a question into a permission request, with the form that reads its answer. Returns `None` if the question
/// needs typed text, which the protocol has no way to ask for.
pub fn form(question: Question, actor: &Actor, updates: &mut Updates) -> Option<(Form, acp::RequestPermissionRequest)> {
    let mut form = Form::default();
    let (title, detail) = match question {
        // The engine asks again about the calls that the answer leaves open.
        Question::Approval { calls } => {
            let call = approval(calls.into_iter().next()?, actor, &mut form, updates);
            return Some(request(form, call, updates));
        }
        Question::Text { prompt, options, .. } if options.is_empty() => {
            updates.paragraph(&prompt);
            return None;
        }
        Question::Text { prompt, options, .. } => {
            for (at, option) in options.iter().enumerate() {
                form.offer(at, option, AllowOnce, Answer::Text(option.clone()));
            }
            (prompt.clone(), prompt)
        }
        Question::Choice { title, detail, choices } => {
            for (at, choice) in choices.iter().enumerate().take(MAX_CHOICES) {
                let kind = if choice.key == Some('n') { RejectOnce } else { AllowOnce };
                let label =
                    if choice.hint.is_empty() { &choice.label } else { &format!("{} ({})", choice.label, choice.hint) };
                form.offer(at, label, kind, Answer::Choice(at));
            }
            (title, content::markdown(&detail))
        }
        Question::Plan { plan } => {
            form.offer("run", tr!("Run the plan"), AllowOnce, Answer::Plan(PlanDecision::Run));
            (tr!("Run this plan?").into(), describe_plan(&plan))
        }
    };
    if form.options.iter().all(|(option, _)| option.kind != RejectOnce) {
        form.offer("cancel", tr!("Cancel"), RejectOnce, Answer::Dismissed);
    }
    let id = updates.unused_call_id("question");
    let call = acp::ToolCall::new(id.clone(), one_line(&title, 200)).content(vec![detail.into()]);
    updates.send(acp::SessionUpdate::ToolCall(call.clone()));
    form.carrier = Some(id);
    Some(request(form, call.into(), updates))
}

fn request(form: Form, call: acp::ToolCallUpdate, updates: &Updates) -> (Form, acp::RequestPermissionRequest) {
    let options = form.options.iter().map(|(option, _)| option.clone()).collect();
    (form, acp::RequestPermissionRequest::new(updates.session_id.clone(), call, options))
}

fn approval(call: Approval, actor: &Actor, form: &mut Form, updates: &mut Updates) -> acp::ToolCallUpdate {
    let decide = |decision| Answer::Decisions(vec![decision]);
    form.offer("allow", tr!("Allow"), AllowOnce, decide(Decision::Once));
    if let Some(rule) = &call.always {
        form.offer("always", &tr!("Always: %{rule}", rule), AllowAlways, decide(Decision::Always));
    }
    form.offer("reject", tr!("Reject"), RejectOnce, decide(Decision::No { reason: None }));
    let mut shown = match &call.preview {
        Preview::Diff(diff) => content::diff(diff, &updates.workspace),
        Preview::Command(text) | Preview::Text(text) => vec![fenced("", text).into()],
    };
    shown.push(tr!("This needs your approval: %{reason}.", reason = call.reason).into());
    let announced = updates.call(actor, &call.call_id, &call.tool);
    announced.content(shown).into()
}

fn describe_plan(plan: &Plan) -> String {
    let mut text = format!("{}\n", plan.summary);
    for task in &plan.tasks {
        text += &format!("\n- {}: {}", task.id, task.description);
        if !task.dependencies.is_empty() {
            text += &tr!(" (after %{dependencies})", dependencies = task.dependencies.join(", "));
        }
    }
    text
}
