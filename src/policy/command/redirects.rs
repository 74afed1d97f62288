//! Redirections: what they write, what they read, and the words that the grammar hides in them.

use tree_sitter::Node;

use super::findings::Doubt;
use super::surroundings::is_stream;
use super::tree::{self, children, field, text};
use super::walk::{Printed, Walker};
use super::{Certainty, Word, destructive};

impl Walker<'_> {
    /// Adds to `words` the arguments that follow the redirection, and sets `input` if it gives any.
    pub fn redirect(&mut self, node: Node, source: &str, words: &mut Vec<Word>, input: &mut Printed) {
        let parts = children(node);
        // `{name}>file` assigns to the variable.
        if source.get(..node.start_byte()).is_some_and(|before| before.ends_with('}')) {
            self.unreadable();
        }
        match node.kind() {
            "file_redirect" if tree::gaps_are_blank(node, source) => self.file_redirect(node, source, words, input),
            "herestring_redirect" => {
                let text: Vec<_> =
                    parts.into_iter().filter(|part| part.is_named() && part.kind() != "file_descriptor").collect();
                *input = self.words(&text, source, false).pop().map(|word| word.at_best(Certainty::Unknown));
            }
            "heredoc_redirect" => {
                words.extend(self.words(&field(node, "argument"), source, true));
                for inner in field(node, "redirect") {
                    self.redirect(inner, source, words, input);
                }
                let body = parts.into_iter().find(|part| part.kind() == "heredoc_body");
                *input = body.map(|body| Word::unknown(text(body, source)));
                if tree::plain_here_document(node, source).is_none() {
                    self.unreadable();
                    if let Some(body) = body {
                        drop(self.substitutions(body, source));
                    }
                }
            }
            _ => self.unreadable(),
        }
    }

    fn file_redirect(&mut self, node: Node, source: &str, words: &mut Vec<Word>, input: &mut Printed) {
        let operator = children(node).into_iter().find(|part| !part.is_named()).map_or("", |part| part.kind());
        let mut named = self.words(&field(node, "destination"), source, true).into_iter();
        let target = if operator.ends_with('-') { None } else { named.next() };
        words.extend(named);
        let Some(target) = target else { return };
        let is_descriptor = operator.ends_with('&') && target.is_literal() && target.text.parse::<u8>().is_ok();
        if operator.starts_with('<') {
            *input = None;
            self.call(&[], &[Word::literal("cat"), target], None);
        } else if !is_descriptor && !is_stream(&target) {
            self.mark_destructive(destructive::overwritten(&target.text, &self.around));
            self.note_written_file(&target);
            self.place(vec![Word::literal(if operator.ends_with(">>") { ">>" } else { ">" }), target.clone()]);
            self.doubt(Doubt::Writes(target.text));
        }
    }

    /// Judges the commands that follow a here-document on its first line. The grammar keeps the rest of the line inside
    /// a here-document's node.
    pub fn after_here_documents(&mut self, redirects: &[Node], source: &str, mut flowing: Printed) -> Printed {
        for redirect in redirects.iter().filter(|redirect| redirect.kind() == "heredoc_redirect") {
            let pipelines = children(*redirect).into_iter().filter(|part| part.kind() == "pipeline");
            for rest in pipelines.chain(field(*redirect, "right")) {
                flowing = self.conditionally(|walker| walker.statement(rest, source, &[], flowing));
            }
        }
        flowing
    }
}
