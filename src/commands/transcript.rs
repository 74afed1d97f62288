//! A whole conversation for a reader, from its ledger, whatever was compacted or undone.

use std::collections::{HashMap, VecDeque};

use serde::Serialize;

use super::CommandError;
use crate::audit;
use crate::config::Config;
use crate::engine::files_changed;
use crate::ledger::{self, Body, Entry, Listing, MemoryRecord, Tally};
use crate::protocol::{Status, wire_name};
use crate::text::one_line;

/// A ledger entry, with the audit record of the call that it answers.
#[derive(Serialize)]
pub struct Joined {
    #[serde(flatten)]
    entry: Entry,
    undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit: Option<audit::Record>,
}

pub fn joined(config: &Config, listing: &Listing) -> Result<Vec<Joined>, CommandError> {
    let records = audit::latest(config, usize::MAX, |record| record.session_id == listing.id);
    // Some servers use one call id again and again, so each id has a queue.
    let mut unjoined: HashMap<_, VecDeque<_>> = HashMap::new();
    for record in records.map_err(|error| CommandError::new(error.to_string()))? {
        unjoined.entry((record.call_id.clone(), record.tool.clone())).or_default().push_back(record);
    }
    let mut tally = Tally::default();
    let entries = ledger::read(&listing.path)?.collect::<Result<Vec<_>, _>>()?;
    for entry in &entries {
        tally.count(entry);
    }
    let join = |entry: Entry| {
        let audit = match &entry.body {
            Body::ToolResult(result) => {
                unjoined.get_mut(&(result.call_id.clone(), result.name.clone())).and_then(VecDeque::pop_front)
            }
            _ => None,
        };
        Joined { undone: tally.undone.contains(&entry.turn), entry, audit }
    };
    Ok(entries.into_iter().map(join).collect())
}

pub fn markdown(config: &Config, listing: &Listing) -> Result<String, CommandError> {
    let title = format!("# {}\n\nConversation `{}` in `{}`", listing.title(), listing.id, listing.workspace()?);
    let sections = joined(config, listing)?.into_iter().filter_map(section);
    Ok([title].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n") + "\n")
}

fn section(Joined { entry, undone, audit }: Joined) -> Option<String> {
    let who = |name: &str| format!("**{}{name}**", entry.actor.tag());
    Some(match entry.body {
        Body::TurnStarted { mode, .. } => {
            let undone = if undone { " · undone" } else { "" };
            format!("## Turn {} · {mode} · {}{undone}", entry.turn, entry.time.strftime("%Y-%m-%d %H:%M UTC"))
        }
        Body::User { text, .. } => format!("{}\n\n{text}", who("User")),
        Body::Brief { text } => format!("{}\n\n{}", who("Brief"), fenced("", &text)),
        Body::Note { text, .. } => format!("{}\n\n{}", who("Note"), fenced("", &text)),
        Body::Assistant(reply) => {
            let thought: String = reply.reasoning().trim().lines().map(|line| format!("> {line}\n")).collect();
            let calls = reply
                .calls()
                .map(|call| format!("Calls {}:\n\n{}", one_line(&call.name, 80), fenced("json", &call.arguments)));
            let parts = [who("Assistant"), thought, reply.text().into()].into_iter().chain(calls);
            parts
                .map(|part| part.trim_end().to_string())
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n")
        }
        Body::ToolResult(result) => {
            let mut facts = format!("{} · {} ms", wire_name(&result.outcome), result.duration_ms);
            if let Some(record) = audit {
                let (outcome, approver) = (wire_name(&record.outcome), wire_name(&record.approver));
                facts +=
                    format!(" · audit: {outcome}, approver {approver}. {}", one_line(&record.reason, 200)).trim_end();
            }
            let diff = result.diff.map(|diff| format!("\n\n{}", fenced("diff", &diff.to_string()))).unwrap_or_default();
            format!(
                "{} {} · {facts}\n\n{}{diff}",
                who(&one_line(&result.name, 80)),
                result.summary,
                fenced("", &result.text)
            )
        }
        Body::TurnEnded { status: Status::Completed, changed_files, .. } => {
            format!("*Completed. {}*", files_changed(&changed_files))
        }
        Body::TurnEnded { status, result, .. } => format!("*Ended as {}:* {result}", wire_name(&status)),
        Body::Memory { record: MemoryRecord::Summarised { summary, .. } } => {
            format!("{}\n\n{}", who("Compacted to"), fenced("", &summary))
        }
        Body::Memory { record } => {
            format!("{}\n\n{}", who("Memory"), fenced("json", &serde_json::to_string(&record).ok()?))
        }
        Body::FolderAdded { path } => format!("*The folder {} was added.*", path.display()),
        Body::Forked { from } => format!("*Forked from {from}.*"),
        Body::Plan { record } => {
            format!("{}\n\n{}", who("Plan"), fenced("json", &serde_json::to_string(&record).ok()?))
        }
        Body::System { .. }
        | Body::LayerChanged { .. }
        | Body::Usage { .. }
        | Body::Undo { .. }
        | Body::Redo { .. } => return None,
    })
}

/// The fence is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
