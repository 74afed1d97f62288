//! `/cost`: what each turn and the whole conversation used.

use std::collections::BTreeMap;

use crate::commands::CommandError;
use crate::i18n::tr;
use crate::ledger::{Body, Ledger, Topic};
use crate::protocol::{Block, Report, Spend};

/// Earlier turns share one row.
const LISTED_TURNS: u32 = 20;

/// The table of `/cost`. Turns that were undone count too, since they were paid for.
pub fn report(ledger: &Ledger) -> Result<Report, CommandError> {
    let tally = ledger.tally();
    let last_folded = tally.turn.saturating_sub(LISTED_TURNS);
    let mut turns: BTreeMap<u32, (Vec<String>, Spend)> = BTreeMap::new();
    // The attempts at one task share the row of the first.
    let mut first_attempts = BTreeMap::new();
    for entry in ledger.entries()? {
        let mut entry = entry?;
        if let Body::Note { topic: Topic::Reminder, subject: Some(subject), .. } = &entry.body
            && subject == Topic::ATTEMPT_SUBJECT
        {
            let before = entry.turn.saturating_sub(1);
            first_attempts.insert(entry.turn, *first_attempts.get(&before).unwrap_or(&before));
        }
        entry.turn = *first_attempts.get(&entry.turn).unwrap_or(&entry.turn);
        let Body::Usage { model, spend, .. } = entry.body else { continue };
        let (models, sum) = turns.entry(entry.turn.max(last_folded)).or_default();
        sum.add(&spend);
        if !models.contains(&model) {
            models.push(model);
        }
    }
    if turns.is_empty() {
        return Ok(Report::text(tr!("This conversation has used nothing yet.")));
    }
    let label = |turn: u32| if turn == last_folded && turn > 1 { format!("1–{turn}") } else { turn.to_string() };
    let rows = turns.into_iter().map(|(turn, (models, spend))| row(label(turn), models.join(", "), &spend));
    let rows = rows.chain([row(tr!("Total").into(), String::new(), &tally.total)]).collect();
    let mut report = Report::table(
        &[tr!("Turn"), tr!("Model"), tr!("Input tokens"), tr!("Cached"), tr!("Output tokens"), tr!("Cost")],
        rows,
        "",
    );
    if tally.total.unpriced {
        let why = tr!("A cost is unknown if the server reports no usage, or the model has no `price` in config.json.");
        report.blocks.push(Block::Text(why.into()));
    }
    Ok(report)
}

fn row(turn: String, models: String, spend: &Spend) -> Vec<String> {
    let usage = spend.usage;
    let hit_rate = usage.cached_tokens.saturating_mul(100).checked_div(usage.input_tokens).unwrap_or(0);
    let cached = format!("{} ({hit_rate}%)", usage.cached_tokens);
    vec![turn, models, usage.input_tokens.to_string(), cached, usage.output_tokens.to_string(), spend.money()]
}
