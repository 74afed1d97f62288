//! A whole conversation for a reader, from its ledger, whatever was compacted or undone.

use std::collections::{HashMap, VecDeque};

use serde::Serialize;

use super::CommandError;
use crate::audit;
use crate::config::Config;
use crate::engine::files_changed;
use crate::i18n::{for_user, tr, translate_stored};
use crate::ledger::{self, Body, Entry, Listing, MemoryRecord, Tally, TurnWork};
use crate::protocol::{Status, shown_name};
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

/// Every entry of a conversation, also the undone ones, each with its audit record if it has one. It blocks.
pub fn joined(config: &Config, listing: &Listing) -> Result<Vec<Joined>, CommandError> {
    let records = audit::latest(config, usize::MAX, |record| record.session_id == listing.id);
    // Some servers use one call id again and again, so each id has a queue.
    let mut unjoined: HashMap<_, VecDeque<_>> = HashMap::new();
    for record in records.map_err(CommandError::new)? {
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

/// A whole conversation as a Markdown document. It blocks.
pub fn markdown(config: &Config, listing: &Listing) -> Result<String, CommandError> {
    let title = tr!(
        "# %{title}\n\nConversation `%{id}` in `%{folder}`",
        title = listing.title(),
        id = listing.id,
        folder = listing.workspace()?
    );
    let mut work = TurnWork::default();
    let sections = joined(config, listing)?.into_iter().filter_map(|joined| {
        work.follow(&joined.entry.body);
        section(joined, &work)
    });
    Ok([title].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n") + "\n")
}

fn section(Joined { entry, undone, audit }: Joined, work: &TurnWork) -> Option<String> {
    let who = |name: &str| format!("**{}{name}**", entry.actor.tag());
    Some(match entry.body {
        Body::TurnStarted { mode, .. } => {
            let undone = if undone { tr!(" · undone") } else { "" };
            tr!(
                "## Turn %{turn} · %{mode} · %{time}%{undone}",
                turn = entry.turn,
                mode,
                time = entry.time.strftime("%Y-%m-%d %H:%M UTC"),
                undone
            )
        }
        Body::User { text, .. } => format!("{}\n\n{text}", who(tr!("User"))),
        Body::Brief { text } => format!("{}\n\n{}", who(tr!("Brief")), fenced("", &text)),
        Body::Note { text, .. } => format!("{}\n\n{}", who(tr!("Note")), fenced("", &text)),
        Body::Assistant(reply) => {
            let thought: String = reply.reasoning().trim().lines().map(|line| format!("> {line}\n")).collect();
            let calls = reply.calls().map(|call| {
                tr!(
                    "Calls %{name}:\n\n%{arguments}",
                    name = one_line(&call.name, 80),
                    arguments = fenced("json", &call.arguments)
                )
            });
            let parts = [who(tr!("Assistant")), thought, reply.text().into()].into_iter().chain(calls);
            parts
                .map(|part| part.trim_end().to_string())
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n")
        }
        Body::ToolResult(result) => {
            let mut facts = tr!(
                "%{outcome} · %{duration_ms} ms",
                outcome = shown_name(&result.outcome),
                duration_ms = result.duration_ms
            );
            if let Some(record) = audit {
                facts += tr!(
                    " · audit: %{outcome}, approver %{approver}. %{reason}",
                    outcome = shown_name(&record.outcome),
                    approver = shown_name(&record.approver),
                    reason = one_line(&translate_stored(&record.reason), 200)
                )
                .trim_end();
            }
            let text = fenced("", &result.report().shown());
            let diff = result.diff.map(|diff| format!("\n\n{}", fenced("diff", &for_user(diff)))).unwrap_or_default();
            format!("{} {} · {facts}\n\n{text}{diff}", who(&one_line(&result.name, 80)), result.summary)
        }
        Body::TurnEnded { status: Status::Completed, changed_files, .. } => {
            tr!("*Completed. %{files_changed}*", files_changed = files_changed(&changed_files))
        }
        Body::TurnEnded { status, result, .. } => {
            tr!("*Ended as %{status}:* %{result}", status = shown_name(&status), result = work.shown_ending(&result))
        }
        Body::Memory { record: MemoryRecord::Summarised { summary, .. } } => {
            format!("{}\n\n{}", who(tr!("Compacted to")), fenced("", &summary))
        }
        Body::Memory { record } => {
            format!("{}\n\n{}", who(tr!("Memory")), fenced("json", &serde_json::to_string(&record).ok()?))
        }
        Body::FolderAdded { path } => tr!("*The folder %{path} was added.*", path = path.display()),
        Body::Forked { from } => tr!("*Forked from %{from}.*", from),
        Body::Plan { record } => {
            format!("{}\n\n{}", who(tr!("Plan")), fenced("json", &serde_json::to_string(&record).ok()?))
        }
        Body::System { .. }
        | Body::LayerChanged { .. }
        | Body::Usage { .. }
        | Body::Undo { .. }
        | Body::Redo { .. } => return None,
    })
}

/// A code block without the white space at the end of `text`.
fn fenced(language: &str, text: &str) -> String {
    crate::text::fenced(language, text.trim_end())
}
