//! Commands for approval, rules and the audit log.

mod rules;

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;

use super::{CommandError, Context, Effect};
use crate::audit::{self, Record};
use crate::engine::Session;
use crate::i18n::{tr, translate_stored};
use crate::policy::{Ask, Policy, Verdict};
use crate::protocol::{ApprovalMode, Op, Report, shown_name};
use crate::text::input_method::whole_number;
use crate::text::one_line;

// The commands `policy`, `rules` and `audit`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Ask what the guards would say to a command
    #[command(subcommand)]
    Policy(PolicyCommand),
    /// List the rules in force, or add or remove one
    Rules(rules::Args),
    /// Show the latest writes, commands, web and MCP calls, and who allowed them
    Audit {
        /// How many records
        #[arg(default_value_t = 20, value_name = "N", value_parser = whole_number::<usize>)]
        count: usize,
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum PolicyCommand {
    /// Print allow, ask or deny, and the reason. Nothing is run
    Check {
        /// A bash command, in quotes
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
}

impl Command {
    /// Runs the command. `policy check` always judges as in the approval mode `ask`.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Policy(PolicyCommand::Check { command }) => Ok(check(&command.join(" "), &cx.controls.policy)),
            Self::Rules(args) => args.run(cx),
            Self::Audit { count, json } => {
                let records = audit::latest(&cx.project.config, count, |_| true).map_err(CommandError::new)?;
                let header = [tr!("Time"), tr!("Tool"), tr!("Call"), tr!("Outcome"), tr!("Approver"), tr!("Reason")];
                let table =
                    || Report::table(&header, records.iter().map(audit_row).collect(), tr!("The audit log is empty."));
                Ok(if json { Report::json(&records) } else { table() })
            }
        }
    }
}

fn check(command: &str, policy: &Policy) -> Report {
    // Scripts match the first line, so it is never translated.
    Report::text(match policy.judge(&policy.command_in_root(command), ApprovalMode::Ask) {
        Verdict::Allow(grounds) => format!("allow\n{grounds:#}"),
        Verdict::Ask(Ask { reason, always: None, .. }) => format!("ask\n{reason:#}"),
        Verdict::Ask(Ask { reason, always: Some(rule), .. }) => {
            format!("ask\n{reason:#}\n{}", tr!("\"Always\" would save: %{rule}", rule))
        }
        Verdict::Deny(reason) => format!("deny\n{reason:#}"),
    })
}

fn audit_row(record: &Record) -> Vec<String> {
    let time = record.timestamp.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%m-%d %H:%M:%S").to_string();
    let call = one_line(if record.summary.is_empty() { &record.args } else { &record.summary }, 48);
    let reason = one_line(&translate_stored(&record.reason), 48);
    vec![time, one_line(&record.tool, 40), call, shown_name(&record.outcome), shown_name(&record.approver), reason]
}

// The slash commands `/approval` and `/add-dir`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Show or set what runs without asking: read-only, ask, edits, sandboxed or auto
    #[command(alias = "hitl")]
    Approval {
        #[arg(value_parser = approval_mode, value_name = "MODE")]
        approval_mode: Option<ApprovalMode>,
    },
    /// Give a further folder the workspace's rights, guards and undo
    AddDir { folder: Vec<String> },
}

/// `on` and `off` are what `/hitl` takes in the other PaiCLIs.
fn approval_mode(written: &str) -> Result<ApprovalMode, String> {
    match written.to_lowercase().as_str() {
        "on" => Ok(ApprovalMode::Ask),
        "off" => Ok(ApprovalMode::Auto),
        name => ApprovalMode::from_str(name, true)
            .map_err(|_| tr!("the modes are read-only, ask, edits, sandboxed and auto").into()),
    }
}

impl Slash {
    /// Runs the command. With no argument, each shows its current value.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let workspace = &session.project.workspace;
        match self {
            Self::Approval { approval_mode } => {
                Ok(Effect::Request(Op::SetApproval(approval_mode.unwrap_or_else(|| session.controls.policy.mode()))))
            }
            Self::AddDir { folder: words } if !words.is_empty() => {
                // It takes one folder, so a name with spaces needs no quotes.
                let folder = workspace.add_folder(Path::new(&words.join(" "))).map_err(CommandError::new)?;
                if session.ledger().tally().turn > 0 {
                    session.record_folders()?;
                }
                Ok(Effect::Report(Report::text(tr!(
                    "%{folder} is part of the workspace now.",
                    folder = folder.display()
                ))))
            }
            Self::AddDir { .. } => {
                let rows = workspace.added_folders().into_iter().map(|folder| vec![folder.display().to_string()]);
                let none = tr!("No folder has been added. /add-dir FOLDER adds one.");
                Ok(Effect::Report(Report::table(&[tr!("Added folder")], rows.collect(), none)))
            }
        }
    }
}

/// Sets what runs without asking, and says what that means.
pub fn set_approval(session: &Session, mode: ApprovalMode) -> Report {
    session.controls.policy.set_mode(mode);
    let meaning = match mode {
        ApprovalMode::ReadOnly => tr!("Reads run, and all else is refused."),
        ApprovalMode::Ask => tr!("Reads run. Edits, other commands, MCP and web calls ask."),
        ApprovalMode::Edits => tr!("Reads and file edits run. Other commands, MCP and web calls ask."),
        ApprovalMode::Sandboxed => &match session.controls.policy.why_not_sandboxed() {
            Some(why) => tr!("%{why} So this mode acts as edits: commands ask.", why),
            None => tr!("Edits and commands run, with no outside network. What can't be undone asks.").into(),
        },
        ApprovalMode::Auto => tr!("Everything runs without asking. The guards and your rules still apply."),
    };
    let sandbox = session.project.sandbox.describe(session.controls.policy.isolates_commands());
    Report::text(tr!("Approval: %{mode}. %{meaning}\nSandbox: %{sandbox}.", mode, meaning, sandbox))
}
