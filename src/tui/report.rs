//! The blocks of a report, and the table of keys that `/help` adds.

use super::markdown;
use super::view::wrap::{self, Break};
use super::view::{Row, diff, style, table};
use crate::i18n::tr;
use crate::protocol::Block;

/// The table of keyboard shortcuts.
pub fn keys() -> Block {
    let keys = [
        ("Enter", tr!("Send; during a turn, queue for the model")),
        ("Ctrl-J", tr!("New line (also Alt-Enter, or \\ then Enter)")),
        ("@", tr!("Attach a file")),
        ("!", tr!("Run a command yourself")),
        ("Tab", tr!("Complete, or open a folded paste")),
        ("Up", tr!("Earlier input, or take back a queued message")),
        ("Ctrl-R", tr!("Search earlier input")),
        ("Ctrl-G", tr!("Write in $EDITOR")),
        ("Esc", tr!("Stop the turn")),
        ("Esc Esc", tr!("Roll back to an earlier turn")),
        ("Shift-Tab", tr!("Next approval mode")),
        ("Ctrl-B", tr!("Send the running command to the background")),
        ("Ctrl-V", tr!("Attach the clipboard's image")),
        ("Ctrl-O", tr!("Full output of tools")),
        ("Ctrl-T", tr!("Show or hide reasoning")),
        ("Ctrl-C", tr!("Stop, or clear the draft; twice to leave")),
        ("Ctrl-D", tr!("Leave")),
    ];

    let rows = keys.iter().map(|(key, does)| vec![key.to_string(), does.to_string()]).collect();
    Block::Table { header: vec![tr!("Key").into(), tr!("Does").into()], rows }
}

/// Lays out a report's blocks, with a blank row between them.
pub fn rows(blocks: &[Block], width: usize) -> Vec<Row> {
    let cells = |texts: &Vec<String>| texts.iter().map(|text| vec![style::plain(text)]).collect::<Vec<_>>();
    let block_rows = |block: &Block| match block {
        Block::Text(text) => wrap::words(style::plain(text.trim_end()), width),
        Block::Json(text) => wrap::wrap(&[style::plain(text)], width, Break::Anywhere),
        Block::Markdown(text) => markdown::rows(text, width),
        Block::Table { header, rows } => {
            table::rows(cells(header), &rows.iter().map(cells).collect::<Vec<_>>(), &[], width)
        }
        Block::Diff(diff) => diff::titled(diff, width),
    };
    blocks.iter().map(block_rows).collect::<Vec<_>>().join(&Row::default())
}
