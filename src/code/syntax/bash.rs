//! A second opinion on a script, since the grammar fails on much that bash takes.

use std::io::Write;
use std::process::Stdio;

use tree_sitter::Node;

use super::{MAX_PROBLEMS, Problem};
use crate::code::language::{descend, text_of};
use crate::i18n::message;

/// Out of place, the grammar takes these for commands.
const KEYWORDS: [&str; 7] = ["then", "elif", "else", "fi", "do", "done", "esac"];

/// The grammar's `problems` and any stray keywords, unless bash itself has no complaint.
pub fn confirmed(mut problems: Vec<Problem>, root: Node, text: &str) -> Vec<Problem> {
    descend(root, |node, _| {
        let word = text_of(node, text);
        if node.kind() == "command_name" && KEYWORDS.contains(&word) && problems.len() < MAX_PROBLEMS {
            problems.push(Problem::at(text, node.start_byte(), message!("`%{word}` is out of place", word)));
        }
        true
    });
    if problems.is_empty() || accepts(text) { Vec::new() } else { problems }
}

/// `bash -n` only parses. False if there is no bash to ask.
fn accepts(script: &str) -> bool {
    let Some(mut command) = crate::platform::bare_bash() else { return false };
    command.args(["--norc", "-n", "-O", "extglob"]);
    let Ok(mut bash) = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
        return false;
    };
    let sent = bash.stdin.take().is_some_and(|mut input| input.write_all(script.as_bytes()).is_ok());
    bash.wait().is_ok_and(|status| status.success()) && sent
}
