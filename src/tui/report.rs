//! The blocks of a report, and the table of keys that `/help` adds.

use super::markdown;
use super::view::wrap::{self, Break};
use super::view::{Row, diff, style, table};
use crate::protocol::Block;

const KEYS: [(&str, &str); 17] = [
    ("Enter", "Send; during a turn, queue for the model"),
    ("Ctrl-J", "New line (also Alt-Enter, or \\ then Enter)"),
    ("@", "Attach a file"),
    ("!", "Run a command yourself"),
    ("Tab", "Complete, or open a folded paste"),
    ("Up", "Earlier input, or take back a queued message"),
    ("Ctrl-R", "Search earlier input"),
    ("Ctrl-G", "Write in $EDITOR"),
    ("Esc", "Stop the turn"),
    ("Esc Esc", "Roll back to an earlier turn"),
    ("Shift-Tab", "Next approval mode"),
    ("Ctrl-B", "Send the running command to the background"),
    ("Ctrl-V", "Attach the clipboard's image"),
    ("Ctrl-O", "Full output of tools"),
    ("Ctrl-T", "Show or hide reasoning"),
    ("Ctrl-C", "Stop, or clear the draft; twice to leave"),
    ("Ctrl-D", "Leave"),
];

pub fn keys() -> Block {
    let rows = KEYS.iter().map(|(key, does)| vec![key.to_string(), does.to_string()]).collect();
    Block::Table { header: vec!["Key".into(), "Does".into()], rows }
}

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
