//! The engine's events as `session/update` notifications.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use acp::SessionUpdate;
use agent_client_protocol_schema::v1 as acp;

use super::rpc::Peer;
use super::{content, prompt};
use crate::i18n::tr;
use crate::protocol::{
    Actor, CallId, CallInfo, Event, EventKind, Level, Outcome, Role, Spend, State, Status, ToolReport, TurnSummary,
};
use crate::text::{fenced, last_line, tail};

const MAX_LIVE_OUTPUT_CHARS: usize = 4000;
/// An update replaces a call's whole content, so live output is sent at most this often.
const LIVE_OUTPUT_INTERVAL: Duration = Duration::from_millis(200);

/// A call that the client has been told of, and that has no result yet.
struct OpenCall {
    announced: acp::ToolCall,
    output: String,
    output_sent: Option<Instant>,
}

/// Sends one session's `session/update` notifications, and remembers what the client has been told.
pub struct Updates {
    pub session_id: acp::SessionId,
    pub workspace: PathBuf,
    peer: Arc<Peer>,
    context_window: u64,
    calls: HashMap<(Actor, CallId), OpenCall>,
    /// A model may use an id twice, and a client needs each to be unique in the session.
    used_call_ids: HashSet<String>,
    /// The text of the latest reply, as far as it has been sent.
    reply: String,
    /// The client's current message ends in text, so what is said next needs a blank line before it.
    needs_break: bool,
}

impl Updates {
    pub fn new(peer: Arc<Peer>, state: &State) -> Self {
        Self {
            session_id: state.session_id.to_string().into(),
            workspace: state.workspace.to_string_lossy().into_owned().into(),
            peer,
            context_window: state.context_window,
            calls: HashMap::new(),
            used_call_ids: HashSet::new(),
            reply: String::new(),
            needs_break: false,
        }
    }

    /// Sends one `session/update` notification for this session.
    pub fn send(&self, update: SessionUpdate) {
        self.peer.notify("session/update", &acp::SessionNotification::new(self.session_id.clone(), update));
    }

    /// Sends the updates that an event stands for. An event that the protocol has no place for is dropped.
    pub fn show(&mut self, Event { kind, actor }: Event) {
        let speaks_to_user = matches!(actor.role, Role::Main | Role::Planner);
        match kind {
            EventKind::Replay { events } => {
                for event in events {
                    self.replay(event);
                }
            }
            EventKind::TurnStarted { .. } => self.needs_break = false,
            EventKind::RequestStarted if speaks_to_user => self.reply.clear(),
            EventKind::TextDelta { text } if speaks_to_user && !text.is_empty() => {
                let gap = if self.reply.is_empty() && self.needs_break { "\n\n" } else { "" };
                self.send(SessionUpdate::AgentMessageChunk(chunk(format!("{gap}{text}"))));
                self.reply += &text;
                self.needs_break = true;
            }
            EventKind::ReasoningDelta { text } if speaks_to_user => {
                self.send(SessionUpdate::AgentThoughtChunk(chunk(text)))
            }
            EventKind::ToolRequested(info) => self.announce(&actor, &info),
            EventKind::ToolStarted(info) => {
                self.announce(&actor, &info);
                let id = self.call(&actor, &info.call_id, &info.name).tool_call_id;
                self.update_call(id, acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress));
            }
            EventKind::ToolOutput { call_id, text } => self.live_output(actor, call_id, &text),
            EventKind::ToolFinished(report) => self.finish(actor, report),
            EventKind::PlanProgress { tasks } => self.send(SessionUpdate::Plan(content::plan(&tasks))),
            EventKind::Usage { total, context_tokens } if actor.is_main() => self.usage(&total, context_tokens, None),
            EventKind::Commands { mut commands } => {
                commands.retain(|command| prompt::is_available(&command.name));
                let commands =
                    commands.into_iter().map(|command| acp::AvailableCommand::new(command.name, command.about));
                self.send(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
                    commands.collect(),
                )));
            }
            EventKind::Notice { level: Level::Info, text } => self.paragraph(&text),
            EventKind::Notice { level: Level::Warning, text } => self.paragraph(&tr!("**Warning:** %{text}", text)),
            EventKind::Notice { level: Level::Error, text } => self.paragraph(&tr!("**Error:** %{text}", text)),
            EventKind::Retrying { attempt, attempts, reason, .. } => {
                self.paragraph(&tr!("Trying again (%{attempt} of %{attempts}): %{reason}", attempt, attempts, reason));
            }
            EventKind::Report(report) => self.paragraph(&content::markdown(&report.blocks)),
            EventKind::TurnEnded(summary) => self.end_turn(&summary),
            _ => {}
        }
    }

    fn replay(&mut self, event: Event) {
        match event.kind {
            EventKind::TurnStarted { prompt: text, .. } | EventKind::Steered { text, .. } => {
                self.send(SessionUpdate::UserMessageChunk(chunk(text)));
                self.needs_break = false;
            }
            EventKind::TextDelta { .. } => {
                self.reply.clear();
                self.show(event);
            }
            _ => self.show(event),
        }
    }

    /// Says something of PaiCLI's own, set apart from the model's text.
    pub fn paragraph(&mut self, text: &str) {
        let gap = if self.needs_break { "\n\n" } else { "" };
        self.send(SessionUpdate::AgentMessageChunk(chunk(format!("{gap}{}\n\n", text.trim_end()))));
        self.needs_break = false;
    }

    /// Reports the context's size and the total cost. With no `context_window`, the last known one is sent. The
    /// protocol has room for one currency, so a mixed or unknown cost is left out.
    pub fn usage(&mut self, total: &Spend, context_tokens: u64, context_window: Option<u64>) {
        self.context_window = context_window.unwrap_or(self.context_window);
        let cost = match (total.unpriced, total.usd > 0.0, total.cny > 0.0) {
            (false, true, false) => Some(acp::Cost::new(total.usd, "USD")),
            (false, false, true) => Some(acp::Cost::new(total.cny, "CNY")),
            _ => None,
        };
        self.send(SessionUpdate::UsageUpdate(acp::UsageUpdate::new(context_tokens, self.context_window).cost(cost)));
    }

    /// A failure is not shown here, since it is the error that answers the prompt.
    fn end_turn(&mut self, summary: &TurnSummary) {
        let is_shown = std::mem::take(&mut self.reply).trim_end().ends_with(summary.result.trim());
        if !is_shown && matches!(summary.status, Status::Completed | Status::Limit) {
            self.paragraph(&summary.result);
        }
        if summary.evidence.is_doubtful()
            && let Some(line) = last_line(summary)
        {
            self.paragraph(&line);
        }
        self.needs_break = false;
    }

    /// Reserves a call id that is unique in this session: `wanted`, with a suffix if that is taken.
    pub fn unused_call_id(&mut self, wanted: &str) -> acp::ToolCallId {
        let mut id = wanted.to_string();
        while !self.used_call_ids.insert(id.clone()) {
            id = format!("{id}-{}", self.used_call_ids.len());
        }
        id.into()
    }

    /// A call as the client knows it. One that it has not heard of is announced first.
    pub fn call(&mut self, actor: &Actor, call_id: &CallId, name: &str) -> acp::ToolCall {
        self.announce(actor, &CallInfo { call_id: call_id.clone(), name: name.into(), ..CallInfo::default() });
        self.calls[&(actor.clone(), call_id.clone())].announced.clone()
    }

    /// Changes some fields of a call that the client already knows.
    pub fn update_call(&self, id: acp::ToolCallId, fields: acp::ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields)));
    }

    fn announce(&mut self, actor: &Actor, info: &CallInfo) {
        let key = (actor.clone(), info.call_id.clone());
        if self.calls.contains_key(&key) {
            return;
        }
        let announced = acp::ToolCall::new(self.unused_call_id(&info.call_id), content::title(actor, info))
            .kind(content::kind(info.kind))
            .locations(content::locations(info, None, &self.workspace));
        self.send(SessionUpdate::ToolCall(announced.clone()));
        self.calls.insert(key, OpenCall { announced, output: String::new(), output_sent: None });
        self.needs_break = false;
    }

    fn live_output(&mut self, actor: Actor, call_id: CallId, text: &str) {
        let Some(call) = self.calls.get_mut(&(actor, call_id)) else { return };
        call.output = tail(&format!("{}{text}", call.output), MAX_LIVE_OUTPUT_CHARS).into();
        if call.output_sent.is_none_or(|sent| sent.elapsed() >= LIVE_OUTPUT_INTERVAL) {
            call.output_sent = Some(Instant::now());
            let id = call.announced.tool_call_id.clone();
            let fields = acp::ToolCallUpdateFields::new().content(vec![fenced("", &call.output).into()]);
            self.update_call(id, fields);
        }
    }

    fn finish(&mut self, actor: Actor, report: ToolReport) {
        self.announce(&actor, &report.call);
        let is_main = actor.is_main();
        let Some(call) = self.calls.remove(&(actor, report.call.call_id.clone())) else { return };
        let shown = match &report.diff {
            Some(diff) => content::diff(diff, &self.workspace),
            None => vec![fenced("", &report.shown()).into()],
        };
        let is_ok = report.outcome == Outcome::Ok;
        let fields = acp::ToolCallUpdateFields::new()
            .status(if is_ok { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed })
            .content(shown)
            .locations(content::locations(&report.call, report.diff.as_ref(), &self.workspace));
        self.update_call(call.announced.tool_call_id, fields);
        if is_main && let Some(todos) = &report.todos {
            self.send(SessionUpdate::Plan(content::checklist(todos)));
        }
    }
}

fn chunk(text: String) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into())
}
