//! `/copy`: the last answer, or one of its code blocks, for the clipboard.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::CommandError;
use crate::engine::Session;
use crate::i18n::{count, tr};
use crate::ledger::Body;
use crate::protocol::{EventKind, Report};

/// Terminals drop a longer sequence without a word.
const MAX_COPIED_BYTES: usize = 74_000;

/// Sends the last answer to the clipboard, or only its code block number `block`, which counts from 1.
pub fn copy(block: Option<usize>, session: &Session) -> Result<Report, CommandError> {
    let mut answer = None;
    for entry in session.ledger().live_entries()? {
        let entry = entry?;
        if let Body::Assistant(reply) = entry.body
            && entry.actor.is_main()
            && !reply.text().trim().is_empty()
        {
            answer = Some(reply.text().to_string());
        }
    }
    let answer = answer.ok_or_else(|| CommandError::new(tr!("There is no answer to copy yet.")))?;
    let blocks = code_blocks(&answer);
    let no_such = || {
        CommandError::new(tr!(
            "The last answer has %{blocks}. /copy takes all of it.",
            blocks = count(blocks.len(), "code block")
        ))
    };
    let text = match block {
        Some(number) => blocks.get(number.wrapping_sub(1)).ok_or_else(no_such)?.clone(),
        None => answer,
    };
    if text.len() > MAX_COPIED_BYTES {
        return Err(CommandError::new(tr!(
            "A terminal copies at most %{limit} bytes. Use /export.",
            limit = MAX_COPIED_BYTES
        )));
    }
    let report = tr!("Sent %{lines} to the terminal's clipboard.", lines = count(text.lines().count(), "line"));
    session.client.emit(EventKind::Copy { text });
    Ok(Report::text(report))
}

fn code_blocks(markdown: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut open = None::<String>;
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(text), Some(block)) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
