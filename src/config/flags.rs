//! The flags that set up the engine.

use std::path::{Path, PathBuf};

use super::answer_schema::AnswerSchema;
use super::claude::rules::{RuleError, RuleOrigin, parse_rule, split_rules};
use super::permission::Stance;
use super::sections::providers::Effort;
use super::sections::safety::Safety;
use super::server_files::GivenServers;
use super::{ConfigError, Environment};
use crate::i18n::{message, tr};
use crate::protocol::{ApprovalMode, Mode, SandboxMode};
use crate::text::input_method::number_up_to;

const MAX_ATTEMPTS: u32 = 20;

// The command-line flags that override the settings for one run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// How a task is worked on [default: react]
    #[arg(long, global = true, ignore_case = true)]
    pub mode: Option<Mode>,
    /// What runs without asking [default: ask]
    #[arg(long, global = true, ignore_case = true)]
    pub approval: Option<ApprovalMode>,
    /// Whether commands are confined [default: auto]
    #[arg(long, global = true, ignore_case = true)]
    pub sandbox: Option<SandboxMode>,
    /// Paths that change only with your approval; repeatable
    #[arg(long, global = true, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// A built-in provider, or one from config.json
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// The model's id
    #[arg(short, long, global = true, value_name = "ID")]
    pub model: Option<String>,
    /// How hard the model thinks, where it has such a setting
    #[arg(long, global = true, ignore_case = true, value_name = "LEVEL")]
    pub effort: Option<Effort>,
    /// The workspace [default: the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// A further folder, with the workspace's rights, guards and undo; repeatable
    #[arg(long, global = true, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,
    /// End a turn after this many model requests [default: no limit]
    #[arg(long, global = true, value_name = "N", value_parser = number_up_to(u32::MAX))]
    pub max_steps: Option<u32>,
    /// Leading words of commands that run without asking; repeatable
    #[arg(long, global = true, value_name = "RULE", value_parser = not_blank)]
    pub allow: Vec<String>,
    /// Leading words of commands that never run; repeatable
    #[arg(long, global = true, value_name = "RULE", value_parser = not_blank)]
    pub deny: Vec<String>,
    /// What runs without asking, in Claude Code's spelling, such as 'Bash(npm test:*)'
    #[arg(long = "allowedTools", alias = "allowed-tools", global = true, value_name = "RULES", num_args = 1..)]
    pub allowed_tools: Vec<String>,
    /// What never runs, in Claude Code's spelling
    #[arg(long = "disallowedTools", alias = "disallowed-tools", global = true, value_name = "RULES", num_args = 1..)]
    pub disallowed_tools: Vec<String>,
    /// Text for the end of the system prompt
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub append_system_prompt: Option<String>,
    /// More MCP servers for this run, from a file like mcp.json; repeatable
    #[arg(long, global = true, value_name = "FILE", value_parser = GivenServers::read)]
    pub mcp_config: Vec<GivenServers>,
    /// The answer is JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE", value_parser = AnswerSchema::read)]
    pub output_schema: Option<AnswerSchema>,
    /// A turn is done only when this command exits with 0
    #[arg(long, global = true, value_name = "COMMAND", value_parser = not_blank)]
    pub until: Option<String>,
    /// With --until: after a failed attempt, roll back and start again, N attempts in all [default: 1]
    #[arg(long, global = true, value_name = "N", value_parser = number_up_to(MAX_ATTEMPTS))]
    pub attempts: Option<u32>,
}

impl Flags {
    /// Puts the rules of the command line in force.
    pub(super) fn add_rules(
        &self,
        safety: &mut Safety,
        workspace: &Path,
        environment: &Environment,
        warnings: &mut Vec<String>,
    ) -> Result<(), ConfigError> {
        let lists = [
            (Stance::Allow, "--allowedTools", &self.allowed_tools, &self.allow),
            (Stance::Deny, "--disallowedTools", &self.disallowed_tools, &self.deny),
        ];
        for (stance, flag, translated, own) in lists {
            let (also_translated, own): (Vec<_>, Vec<_>) = own.iter().cloned().partition(|rule| names_a_tool(rule));
            if stance == Stance::Allow { &mut safety.allow } else { &mut safety.deny }.extend(own);
            let origin = RuleOrigin::in_workspace(flag, workspace, environment.user_home());
            for rule in translated.iter().chain(&also_translated).flat_map(|list| split_rules(list)) {
                let shown = crate::text::one_line(&rule, 100);
                match parse_rule(stance, &rule, &origin) {
                    Ok(permission) => safety.add(permission),
                    // A script for Claude Code may well name a tool that only Claude Code has.
                    Err(why @ (RuleError::UnknownTool | RuleError::NeverConsulted)) => {
                        warnings.push(tr!("The rule %{shown} of %{flag} is ignored: %{why}.", shown, flag, why));
                    }
                    Err(why) => {
                        return Err(ConfigError::Invalid(message!(
                            "The rule %{shown} can't be used: %{why}.",
                            shown,
                            why
                        )));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether a value of `--allow` or `--deny` is in Claude Code's spelling, and so can't be the start of a command.
fn names_a_tool(rule: &str) -> bool {
    let is_tool = |name: &str| name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphabetic);
    rule.starts_with("mcp__") || rule.split_once('(').is_some_and(|(name, _)| is_tool(name))
}

/// A variable that is not set in a script must not pass for a rule or a check.
fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err(tr!("it is empty. Give a command, or leave the flag out"));
    }
    Ok(text.trim().into())
}
