//! The `hooks` of a settings file, as our own.

use std::fmt;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::rules::{RuleOrigin, parse_rule};
use super::scripts;
use crate::config::hook::{Hook, HookEvent};
use crate::config::permission::Stance;
use crate::i18n::{Message, for_user, message, tr};
use crate::text::one_line;

const MAX_HOOKS_IN_A_FILE: usize = 200;
/// The question that asks for trust shows a command whole.
const MAX_COMMAND_BYTES: usize = 6000;
const MAX_SECONDS: f64 = 3600.0;

/// A file's hooks, and a line for each that can't run here.
#[derive(Clone, Debug, Default)]
pub struct HookList {
    pub hooks: Vec<Hook>,
    pub unsupported: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: String,
    args: Option<Vec<String>>,
    timeout: Option<f64>,
    #[serde(rename = "async")]
    in_background: bool,
    shell: Option<String>,
    #[serde(rename = "if")]
    condition: Option<String>,
}

impl HookList {
    /// Translates the value of a `hooks` key. A hook that can't run here is listed in `unsupported`.
    pub fn read(events: &Value, origin: &RuleOrigin) -> Self {
        let mut list = Self::default();
        let Some(events) = events.as_object() else {
            list.unsupported.push(tr!("hooks (it must be an object of lists, by event)").into());
            return list;
        };
        for (name, groups) in events {
            let shown = one_line(name, 60);
            let Ok(event) = HookEvent::deserialize(Value::from(name.as_str())) else {
                list.unsupported.push(tr!("%{shown} hooks (PaiCLI has no such event)", shown));
                continue;
            };
            for group in as_list(groups) {
                // A hook that stands where its group should is taken for a group of one.
                for written in as_list(group.get("hooks").unwrap_or(group)) {
                    if list.hooks.len() + list.unsupported.len() >= MAX_HOOKS_IN_A_FILE {
                        list.unsupported.push(tr!("all hooks past the first %{limit}", limit = MAX_HOOKS_IN_A_FILE));
                        return list;
                    }
                    match read_hook(event, &group["matcher"], written, origin) {
                        Ok(hook) => list.hooks.push(hook),
                        Err(cause) => list.unsupported.push(tr!(
                            "a %{shown} hook (%{cause})",
                            shown,
                            cause = one_line(&for_user(cause), 200)
                        )),
                    }
                }
            }
        }
        list
    }
}

/// Why a hook is left out.
#[derive(Debug, thiserror::Error)]
enum UnusableHook {
    Malformed(serde_path_to_error::Error<serde_json::Error>),
    OtherType(String),
    OtherShell(String),
    CommandSize,
    MatcherIsNoText,
    BadMatcher(String),
    BadCondition(Message),
}

impl fmt::Display for UnusableHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Malformed(error) => Message::of(error),
            Self::OtherType(kind) => message!("its type is %{kind}, and only command is run", kind),
            Self::OtherShell(shell) => message!("its shell is %{shell}", shell),
            Self::CommandSize => message!("its command must have 1 to %{limit} bytes", limit = MAX_COMMAND_BYTES),
            Self::MatcherIsNoText => message!("its matcher is not text"),
            Self::BadMatcher(matcher) => {
                message!("its matcher %{matcher} is no regular expression that we read", matcher)
            }
            Self::BadCondition(error) => message!("its `if`: %{error}", error),
        };
        message.fmt(f)
    }
}

fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn read_hook(event: HookEvent, matcher: &Value, written: &Value, origin: &RuleOrigin) -> Result<Hook, UnusableHook> {
    let written: Written = serde_path_to_error::deserialize(written).map_err(UnusableHook::Malformed)?;
    if let Some(kind) = written.kind.filter(|kind| kind != "command") {
        return Err(UnusableHook::OtherType(kind));
    }
    if let Some(shell) = written.shell.filter(|shell| !["bash", "sh"].contains(&shell.as_str())) {
        return Err(UnusableHook::OtherShell(shell));
    }
    let bytes = written.command.len() + written.args.iter().flatten().map(|word| word.len() + 1).sum::<usize>();
    if written.command.trim().is_empty() || bytes > MAX_COMMAND_BYTES {
        return Err(UnusableHook::CommandSize);
    }
    let matcher = match matcher {
        Value::Null => "",
        other => other.as_str().ok_or(UnusableHook::MatcherIsNoText)?.trim(),
    };
    let condition = written.condition.map(|rule| parse_rule(Stance::Deny, &rule, origin));
    let usual_seconds = match event {
        HookEvent::UserPromptSubmit => 30.0,
        HookEvent::SessionEnd => 1.5,
        _ => 600.0,
    };
    let seconds = written.timeout.filter(|seconds| *seconds > 0.0).unwrap_or(usual_seconds).min(MAX_SECONDS);
    let root = origin.workspace.to_string_lossy();
    let fill = |text: &String| text.replace("${CLAUDE_PROJECT_DIR}", &root);
    let arguments: Option<Vec<_>> = written.args.map(|words| words.iter().map(fill).collect());
    let command = if arguments.is_some() { fill(&written.command) } else { written.command };
    Ok(Hook {
        event,
        matcher: matcher.into(),
        pattern: pattern(matcher)?,
        condition: condition.transpose().map_err(|error| UnusableHook::BadCondition(Message::of(error)))?,
        scripts: scripts::named_by(&command, arguments.as_deref(), origin),
        command,
        arguments,
        limit: Duration::from_secs_f64(seconds),
        in_background: written.in_background,
        source: origin.source.clone(),
    })
}

/// Plain names match exactly. Anything else is a regular expression, which may match a part of the name.
fn pattern(matcher: &str) -> Result<Option<Regex>, UnusableHook> {
    if ["", "*"].contains(&matcher) {
        return Ok(None);
    }
    let is_plain = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
    let names = || matcher.split(['|', ',']).map(str::trim).collect::<Vec<_>>().join("|");
    let expression = if is_plain { format!("^(?:{})$", names()) } else { matcher.into() };
    Regex::new(&expression).map(Some).map_err(|_| UnusableHook::BadMatcher(matcher.into()))
}
