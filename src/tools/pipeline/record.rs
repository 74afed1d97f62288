//! Bounding a call's output, and its line in the audit log.

use std::borrow::Cow;

use jiff::Timestamp;

use super::approve::Clearance;
use crate::ledger::ToolResult;
use crate::policy::Access;
use crate::policy::audit::{self, Approver, Record};
use crate::policy::spill::Spill;
use crate::protocol::{Level, Outcome, ToolCall};
use crate::text::{head_and_tail, one_line};
use crate::tools::{CallContext, Output};

/// The tools that are audited even when their arguments can't be read, by the start of their names.
const ACTING_TOOLS: &[&str] = &["write_file", "edit_file", "execute_command", "web_", "mcp__"];

/// Masks the output, and moves what is past the limit to a spill file.
pub fn bound(output: &mut Output, cx: &CallContext) {
    let config = &cx.services.config;
    if let Cow::Owned(masked) = config.secrets.mask(&output.text) {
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

pub fn audit(call: &ToolCall, access: Option<&Access>, clearance: Clearance, result: &ToolResult, cx: &CallContext) {
    let is_audited = match access {
        Some(access) => !matches!(access, Access::Free | Access::Read(_)),
        None => ACTING_TOOLS.iter().any(|name| call.name.starts_with(name)),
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
        session_id: cx.conversation.ledger().id().into(),
        call_id: call.id.clone(),
        summary: result.summary.clone(),
    };
    if let Err(error) = audit::append(&cx.services.config, record) {
        cx.client.notice(Level::Warning, error.to_string());
    }
}
