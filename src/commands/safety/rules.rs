//! `/rules`: the pinned, the saved and the written ones in one list.

use serde::Serialize;

use crate::commands::{CommandError, Context};
use crate::context::describe_rule;
use crate::policy::{Rule, StoreError};
use crate::protocol::{Block, PinnedRule, Report};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<RulesAction>,
    /// Print one JSON array
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum RulesAction {
    /// List the rules
    List,
    /// Remove the rule with this number
    #[command(aliases = ["rm", "delete", "lift"])]
    Remove { number: usize },
}

#[derive(Serialize)]
struct RuleSummary {
    number: usize,
    kind: &'static str,
    rule: String,
    from: String,
    #[serde(skip)]
    origin: Origin,
}

enum Origin {
    Pinned(PinnedRule),
    Saved(Rule),
    Given,
}

impl From<StoreError> for CommandError {
    fn from(error: StoreError) -> Self {
        Self::new(error.to_string())
    }
}

impl Args {
    pub fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let rows = rows(cx)?;
        match self.action {
            Some(RulesAction::Remove { number }) => {
                let missing = || CommandError::Usage(format!("There is no rule {number}. /rules lists them."));
                remove(rows.iter().find(|row| row.number == number).ok_or_else(missing)?, cx)
            }
            _ if self.json => Ok(Report::json(&rows)),
            _ => {
                let can_remove = rows.iter().any(|row| !matches!(row.origin, Origin::Given));
                let cells =
                    rows.into_iter().map(|row| vec![row.number.to_string(), row.kind.into(), row.rule, row.from]);
                let mut report =
                    Report::table(&["#", "Kind", "Rule", "From"], cells.collect(), "No rules are in force.");
                report.blocks.extend(can_remove.then(|| Block::Text("/rules remove N removes one.".into())));
                Ok(report)
            }
        }
    }
}

fn rows(cx: &Context<'_>) -> Result<Vec<RuleSummary>, CommandError> {
    let mut rows = Vec::new();
    let mut add = |kind, rule, from: &str, origin| {
        rows.push(RuleSummary { number: rows.len() + 1, kind, rule, from: from.into(), origin })
    };
    for rule in cx.session.iter().flat_map(|session| session.main.pinned_rules()) {
        add("pinned", describe_rule(&rule), "this conversation", Origin::Pinned(rule));
    }
    for rule in cx.controls.policy.saved.list()? {
        add("allow", rule.to_string(), "always", Origin::Saved(rule));
    }
    let (flags, safety) = (&cx.project.config.flags, &cx.project.config.settings.safety);
    let given = [
        ("allow", &safety.allow, "safety.allow"),
        ("allow", &safety.allow_external, "safety.allowExternal"),
        ("deny", &safety.deny, "safety.deny"),
        ("deny", &safety.deny_external, "safety.denyExternal"),
        ("protect", &safety.protect, "safety.protect"),
        ("protect", &flags.protect, "--protect"),
    ];
    for (kind, rules, from) in given {
        for rule in rules.iter().filter(|rule| kind != "deny" || !safety.is_translated_denial(rule)) {
            add(kind, rule.clone(), from, Origin::Given);
        }
    }
    for rule in &safety.permissions {
        add(rule.stance.label(), rule.written.clone(), &rule.source, Origin::Given);
    }
    Ok(rows)
}

fn remove(row: &RuleSummary, cx: &Context<'_>) -> Result<Report, CommandError> {
    match (&row.origin, cx.session) {
        (Origin::Saved(rule), _) => cx.controls.policy.saved.remove(rule)?,
        (Origin::Pinned(rule), Some(session)) => {
            session.main.lift_rule(rule)?;
            cx.controls.policy.set_pinned(session.main.pinned_rules());
        }
        _ => {
            let RuleSummary { number, from, .. } = row;
            return Err(CommandError::new(format!(
                "Rule {number} comes from {from}. Take it out there, and start again."
            )));
        }
    }
    Ok(Report::text(format!("Removed: {}", row.rule)))
}
