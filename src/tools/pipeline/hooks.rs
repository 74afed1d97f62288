//! The user's hooks within a turn, where they have a snapshot and the protected paths like any command.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Slot, background_hooks, execute};
use crate::audit::Approver;
use crate::code::checks;
use crate::config::claude::tools::rewritten;
use crate::config::hook::{HookAnswer, Occasion};
use crate::config::permission::Stance;
use crate::hooks::{Batch, Caller};
use crate::i18n::{Message, message};
use crate::policy::{Access, Grounds, Reason, Verdict};
use crate::prompt::template;
use crate::protocol::{ApprovalMode, Outcome, ToolCall};
use crate::text::one_line;
use crate::tools::{Call, CallContext, Output, Requested, TimeLimit, ToolError, ToolSet};

const MAX_NAMED_FILES: usize = 20;

/// Runs the hooks of an event. What they did to files is added to the answer's context.
pub async fn fire(occasion: Occasion<'_>, cx: &CallContext) -> HookAnswer {
    fire_for(occasion, None, cx).await.0
}

fn caller(cx: &CallContext) -> Caller<'_> {
    Caller { ledger: cx.conversation.ledger(), policy: &cx.policy, client: &cx.client }
}

async fn fire_for(occasion: Occasion<'_>, access: Option<&Access>, cx: &CallContext) -> (HookAnswer, Vec<PathBuf>) {
    let Some(Some(mut batch)) = cx.cancel.run_until_cancelled(cx.hooks.prepare(occasion, access, caller(cx))).await
    else {
        return Default::default();
    };
    if let Some(background) = batch.split_off_background() {
        background_hooks::start(background, cx).await;
    }
    if batch.is_empty() {
        return Default::default();
    }
    let _progress = cx.client.progress(batch.describe());
    let answer = Arc::new(Mutex::new(HookAnswer::default()));
    let call = Box::new(HookRun { batch, answer: answer.clone() });
    let (output, changes, _) = execute::run(call, true, &[], None, cx, &execute::BatchClock::new(&[], cx)).await;
    let mut answer = std::mem::take(&mut *answer.lock());
    answer.context.extend(describe_effects(&changes.files, &output, cx));
    (answer, changes.files)
}

/// What the model should know of the files that hooks changed, and of those that were put back, which `output` names.
pub(super) fn describe_effects(changed: &[PathBuf], output: &Output, cx: &CallContext) -> Vec<String> {
    let mut notes = Vec::new();
    let mut names: Vec<_> = changed.iter().map(|path| one_line(&cx.workspace.display(path), 200)).collect();
    // Many hooks keep logs, which are of no use to the model.
    let is_log = |name: &str| name.starts_with(".claude/") || name.starts_with("logs/") || name.ends_with(".log");
    names.retain(|name| !checks::is_cache(name) && !is_log(name));
    names.dedup();
    if !names.is_empty() {
        let files = Message::first_of(names, MAX_NAMED_FILES).to_string();
        notes.push(cx.prompts.render(template!("notes/hook_changed"), &[("files", &files)]));
    }
    if output.outcome != Outcome::Interrupted && !output.text.trim().is_empty() {
        notes.push(output.text.trim().into());
    }
    notes
}

struct HookRun {
    batch: Batch,
    answer: Arc<Mutex<HookAnswer>>,
}

#[async_trait]
impl Call for HookRun {
    fn summary(&self) -> Message {
        self.batch.describe().into()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    /// Each hook has a limit of its own.
    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let answer = self.batch.run(&cx.cancel).await;
        *self.answer.lock() = answer;
        Ok(Output::default())
    }
}

/// The texts as one remark for the model. Empty if there are none.
pub fn remark(texts: &[String], cx: &CallContext) -> String {
    if texts.is_empty() {
        return String::new();
    }
    cx.prompts.render(template!("notes/hook"), &[("text", &cx.secrets.mask(&texts.join("\n")))])
}

/// Lets the hooks refuse, rewrite or approve each call, before the guards and the user decide.
pub(super) async fn before_calls(slots: &mut [Slot], tools: &ToolSet, cx: &CallContext) {
    if cx.config.hooks.is_empty() {
        return;
    }
    let asks = |slot: &Slot| matches!(slot.verdict(), Some(Verdict::Ask(_)));
    for slot in slots.iter_mut().filter(|slot| slot.state.is_ok()) {
        let (answer, _) = fire_for(Occasion::BeforeCall(&slot.call), slot.access.as_ref(), &slot.cx).await;
        slot.follow_hooks(answer, tools, cx);
        if asks(slot) {
            let (answer, _) = fire_for(Occasion::BeforeApproval(&slot.call), slot.access.as_ref(), &slot.cx).await;
            slot.follow_hooks(answer, tools, cx);
        }
    }
    if cx.client.is_interactive()
        && let Some(tool) = slots.iter().find(|slot| asks(slot)).map(|slot| slot.call.name.clone())
        && let Some(batch) = cx.hooks.prepare(Occasion::WaitsForApproval { tool: &tool }, None, caller(cx)).await
    {
        background_hooks::start(batch, cx).await;
    }
}

impl Slot {
    fn follow_hooks(&mut self, mut answer: HookAnswer, tools: &ToolSet, cx: &CallContext) {
        if let Some(refusal) = answer.refusal() {
            self.hook_stance = Some((Stance::Deny, String::new()));
            self.refuse(Approver::Policy, message!("a hook of the user's blocked this call: %{refusal}", refusal));
            if let Err(output) = &mut self.state {
                output.ends_loop = answer.halt.is_some();
            }
        } else if let Some(input) = answer.new_input {
            let preface = std::mem::take(&mut self.preface);
            let stance = self.hook_stance.take();
            *self = Self::parse(Requested::new(&rewritten(&self.call, input), tools), tools, cx);
            self.preface.insert_str(0, &preface);
            self.hook_stance = stance;
            answer
                .context
                .push(cx.prompts.render(template!("notes/hook_rewrote"), &[("call", self.summary.english())]));
        }
        self.hook_stance = answer.stance.or(self.hook_stance.take());
        if !answer.context.is_empty() {
            self.preface += &format!("{}\n", remark(&answer.context, cx));
        }
    }

    /// Whether a hook blocks the call or wants a question, which no flag would change.
    pub(super) fn is_restricted_by_hook(&self) -> bool {
        matches!(self.hook_stance, Some((Stance::Ask | Stance::Deny, _)))
    }

    /// Applies the hooks' stance to a verdict. A hook's approval counts only as far as `auto` would go, so it gets past
    /// no rule, no guard and not `read-only`.
    pub(super) fn apply_hook_stance(&self, verdict: Verdict, access: &Access) -> Verdict {
        let policy = &self.cx.policy;
        let is_read_only = self.cx.read_only || policy.mode() == ApprovalMode::ReadOnly;
        match (&self.hook_stance, &verdict) {
            (Some((Stance::Ask, words)), Verdict::Allow(_)) => Verdict::ask(Reason::Hook(words.clone())),
            (Some((Stance::Allow, _)), Verdict::Ask(_))
                if !is_read_only && policy.judge(access, ApprovalMode::Auto).is_allowed() =>
            {
                Verdict::Allow(Grounds::Hook)
            }
            _ => verdict,
        }
    }
}

/// Runs the hooks for a call that has run, and adds what they said and changed to its result.
pub(super) async fn after_call(
    call: &ToolCall,
    access: Option<&Access>,
    output: &mut Output,
    changed: &mut Vec<PathBuf>,
    cx: &CallContext,
) {
    if cx.config.hooks.is_empty() || matches!(output.outcome, Outcome::Refused | Outcome::Interrupted) {
        return;
    }
    if let Some(edit) = &output.edit {
        cx.hooks.scripts.accept_edit(&edit.path, edit.before.as_deref());
    }
    let occasion = Occasion::AfterCall { call, result: &output.text, failed: output.outcome != Outcome::Ok };
    let (mut answer, by_hooks) = fire_for(occasion, access, cx).await;
    changed.extend(by_hooks);
    output.ends_loop |= answer.halt.is_some();
    answer.objections.append(&mut answer.context);
    if !answer.objections.is_empty() {
        output.text += &format!("\n{}", remark(&answer.objections, cx));
    }
}
