//! `/rules`: the pinned ones, the constraints on record, the saved and the written ones in one list.

use serde::Serialize;

use crate::commands::{CommandError, Context};
use crate::context::{RuleError, describe_rule};
use crate::i18n::{for_user, tr};
use crate::ledger::Constraint;
use crate::policy::{Rule, StoreError};
use crate::protocol::{Block, PinnedRule, Report};
use crate::text::input_method::whole_number;

// The arguments of `rules`.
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
    /// Have the model keep a constraint for the rest of this conversation
    Add {
        /// The constraint, in your own words
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "RULE")]
        text: Vec<String>,
    },
    /// Remove the rule with this number
    #[command(aliases = ["rm", "delete", "drop", "lift"])]
    Remove {
        #[arg(value_parser = whole_number::<usize>)]
        number: usize,
    },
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
    Constraint(Constraint),
    Saved(Rule),
    Given,
}

impl From<StoreError> for CommandError {
    fn from(error: StoreError) -> Self {
        Self::new(error)
    }
}

impl Args {
    /// Lists the rules, adds a constraint, or removes the rule that has the given number in the list.
    pub fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let rows = rows(cx)?;
        match self.action {
            Some(RulesAction::Add { text }) => add_constraint(text.join(" ").trim(), cx),
            Some(RulesAction::Remove { number }) => {
                let missing = || CommandError::Usage(tr!("There is no rule %{number}. /rules lists them.", number));
                remove(rows.iter().find(|row| row.number == number).ok_or_else(missing)?, cx)
            }
            _ if self.json => Ok(Report::json(&rows)),
            _ => {
                let can_remove = rows.iter().any(|row| !matches!(row.origin, Origin::Given));
                let cells = rows
                    .into_iter()
                    .map(|row| vec![row.number.to_string(), kind_in_words(row.kind).into(), row.rule, row.from]);
                let mut report = Report::table(
                    &["#", tr!("Kind"), tr!("Rule"), tr!("From")],
                    cells.collect(),
                    tr!("No rules are in force."),
                );
                report.blocks.extend(can_remove.then(|| Block::Text(tr!("/rules remove N removes one.").into())));
                Ok(report)
            }
        }
    }
}

fn kind_in_words(kind: &str) -> &str {
    match kind {
        "pinned" => tr!("pinned"),
        "constraint" => tr!("constraint"),
        "allow" => tr!("allow"),
        "ask" => tr!("ask"),
        "deny" => tr!("deny"),
        "protect" => tr!("protect"),
        other => other,
    }
}

fn add_constraint(text: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    let Some(session) = cx.session else {
        let advice = tr!("A constraint belongs to a conversation. Use /rules add in one, or put it in PAI.md for all.");
        return Err(CommandError::Usage(advice.into()));
    };
    match session.main.add_constraint(text) {
        Ok(()) => Ok(Report::text(tr!("Added: %{text}", text))),
        Err(RuleError::Ledger(error)) => Err(error.into()),
        Err(error) => Err(CommandError::Usage(for_user(&error))),
    }
}

fn rows(cx: &Context<'_>) -> Result<Vec<RuleSummary>, CommandError> {
    let mut rows = Vec::new();
    let mut add = |kind, rule, from: &str, origin| {
        rows.push(RuleSummary { number: rows.len() + 1, kind, rule, from: from.into(), origin })
    };
    for rule in cx.session.iter().flat_map(|session| session.main.pinned_rules()) {
        add("pinned", for_user(describe_rule(&rule)), tr!("this conversation"), Origin::Pinned(rule));
    }
    for constraint in cx.session.iter().flat_map(|session| session.main.constraints()) {
        let from = if constraint.is_added { "/rules add" } else { tr!("your message") };
        add("constraint", constraint.text.clone(), from, Origin::Constraint(constraint));
    }
    for rule in cx.controls.policy.saved.list()? {
        add("allow", for_user(&rule), tr!("always"), Origin::Saved(rule));
    }
    let flags = &cx.project.config.flags;
    let safety = &cx.project.config.settings.safety;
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
        (Origin::Constraint(constraint), Some(session)) => session.main.remove_constraint(constraint.clone())?,
        (Origin::Pinned(rule), Some(session)) => {
            session.main.lift_rule(rule)?;
            cx.controls.policy.set_pinned(session.main.pinned_rules());
        }
        _ => {
            let RuleSummary { number, from, .. } = row;
            return Err(CommandError::new(tr!(
                "Rule %{number} comes from %{from}. Take it out there, and start again.",
                number,
                from
            )));
        }
    }
    Ok(Report::text(tr!("Removed: %{rule}", rule = row.rule)))
}
