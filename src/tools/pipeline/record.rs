//! Bounding a call's output, and its line in the audit log.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::approve::Clearance;
use crate::audit::{self, Approver, Record};
use crate::code::checks;
use crate::i18n::{Message, message};
use crate::ledger::{Effect, ToolResult};
use crate::policy::Access;
use crate::process::spill::Spill;
use crate::protocol::{CommandRun, Level, Outcome, ToolCall, ToolKind};
use crate::text::{head_and_tail, one_line};
use crate::tools::{CallContext, Output};

/// How many of the files that a command changed its result names.
const MAX_NAMED_FILES: usize = 20;

/// What a call that `changed` these files, and perhaps ran a command, means for the turn's checks.
pub fn effect(changed: &[PathBuf], command: Option<&CommandRun>, cx: &CallContext) -> Option<Effect> {
    let paths = changed.iter().map(|path| cx.workspace.display(path));
    let paths: Vec<_> = paths.filter(|path| command.is_none() || !checks::is_cache(path)).collect();
    let changed_source = paths.iter().any(|path| checks::is_source(path));
    let programs = command.map(|run| cx.policy.programs_of(&run.command)).unwrap_or_default();
    let effect = Effect {
        changed_files: !paths.is_empty(),
        changed_source,
        is_check: checks::is_check(&programs, changed_source),
    };
    (effect != Effect::default()).then_some(effect)
}

/// Tells the model which files a command changed, which saves it a `git status`.
pub fn name_changed_files(output: &mut Output, changed: &[PathBuf], cx: &CallContext) {
    let mut present = BTreeSet::new();
    let mut deleted = BTreeSet::new();
    for path in changed {
        let shown = one_line(&cx.workspace.display(path), 200);
        if checks::is_cache(&shown) {
            continue;
        }
        if path.symlink_metadata().is_ok() {
            present.insert(shown);
        } else {
            deleted.insert(shown);
        }
    }
    let listed = |names| cx.secrets.mask(&Message::first_of(names, MAX_NAMED_FILES).to_string()).into_owned();
    if !present.is_empty() {
        output.text += &format!("\n{}", message!("[Files changed: %{paths}]", paths = listed(present)));
    }
    if !deleted.is_empty() {
        output.text += &format!("\n{}", message!("[Files deleted: %{paths}]", paths = listed(deleted)));
    }
}

/// Masks the output, and moves what is past the limit to a spill file.
pub fn bound(output: &mut Output, cx: &CallContext) {
    let config = &cx.config;
    if let Cow::Owned(masked) = cx.secrets.mask(&output.text) {
        output.text = masked;
    }
    if output.bounded || output.text.chars().count() <= cx.output_chars() {
        return;
    }
    let mut text = head_and_tail(&output.text, cx.output_chars());
    match Spill::create(config) {
        Ok(mut spill) => {
            spill.append(&output.text);
            text = format!("{}\n{}", text.trim_end(), spill.pointer());
            output.spill = Some(spill.path().into());
        }
        Err(error) => tracing::warn!("no spill file: {error}"),
    }
    output.text = text;
}

/// Adds the call to the audit log, unless it only reads files or needs no access. A failure is only a warning.
pub fn audit(call: &ToolCall, access: Option<&Access>, clearance: Clearance, result: &ToolResult, cx: &CallContext) {
    let is_audited = match access {
        Some(access) => !matches!(access, Access::Free | Access::Read(_)),
        None => matches!(result.kind(), ToolKind::Edit | ToolKind::Execute | ToolKind::Web | ToolKind::Mcp),
    };
    if !is_audited {
        return;
    }
    let Clearance { approver, reason } = clearance;
    let failure = || one_line(result.text.lines().next().unwrap_or_default(), 300);
    let (outcome, reason) = match result.outcome {
        Outcome::Ok => (audit::Outcome::Allow, reason),
        Outcome::Refused if approver == Approver::None => (audit::Outcome::Deny, failure()),
        Outcome::Refused => (audit::Outcome::Deny, reason),
        Outcome::Error | Outcome::TimedOut | Outcome::Interrupted => (audit::Outcome::Error, failure()),
    };
    let record = Record {
        version: audit::VERSION,
        timestamp: Timestamp::now(),
        tool: one_line(&call.name, 200),
        args: call.arguments.clone(),
        outcome,
        reason,
        approver,
        duration_ms: result.duration_ms,
        session_id: cx.conversation.ledger().id().clone(),
        call_id: call.id.clone(),
        summary: result.summary.clone(),
    };
    if let Err(error) = audit::append(&cx.config, &cx.secrets, record) {
        cx.client.notice(Level::Warning, error);
    }
}
