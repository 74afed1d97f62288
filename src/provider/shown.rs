//! What the user sees of a reply: nothing twice across attempts, and never the key.

use crate::text::Secrets;

/// Filters the text or the reasoning of a reply for display: it masks the key, and skips what a retry repeats.
pub struct Shown<'a> {
    key: &'a Secrets,
    /// The end of what came, kept back since the key may start there.
    held: String,
    /// The latest version of the reply, as far as it was shown.
    text: String,
    /// How much of `text` this attempt has repeated.
    repeated: usize,
}

impl<'a> Shown<'a> {
    pub fn new(key: &'a Secrets) -> Self {
        Self { key, held: String::new(), text: String::new(), repeated: 0 }
    }

    /// Begins a new attempt. What it repeats of the earlier one is not shown again.
    pub fn start_again(&mut self) {
        self.held.clear();
        self.repeated = 0;
    }

    /// The part of `piece` to show now.
    pub fn push(&mut self, piece: &str) -> String {
        let text = self.key.mask_piece(&mut self.held, piece);
        self.unseen(&text)
    }

    /// Returns the text that was held back in case the key started there.
    pub fn finish(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        self.unseen(&held)
    }

    /// A retry that goes another way is shown from the start of the line where it does.
    fn unseen(&mut self, piece: &str) -> String {
        let (_, expected) = self.text.split_at(self.repeated);
        let same = piece.chars().zip(expected.chars()).take_while(|(new, old)| new == old);
        let (same, new) = piece.split_at(same.map(|(new, _)| new.len_utf8()).sum());
        self.repeated += same.len();
        if new.is_empty() {
            return String::new();
        }
        let mut shown = String::new();
        if self.repeated < self.text.len() {
            self.text.truncate(self.repeated);
            shown = format!("\n\n{}", self.text.rsplit('\n').next().unwrap_or_default());
        }
        self.text.push_str(new);
        self.repeated = self.text.len();
        shown + new
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::MASK;

    fn screen(key: Option<&str>, attempts: &[&[&str]]) -> String {
        let key = Secrets::new(key.map(String::from));
        let mut shown = Shown::new(&key);
        let mut screen = String::new();
        for pieces in attempts {
            shown.start_again();
            screen.extend(pieces.iter().map(|piece| shown.push(piece)));
        }
        screen + &shown.finish()
    }

    #[test]
    fn a_retry_shows_only_what_is_new() {
        assert_eq!(screen(None, &[&["写入", "完"], &["写"], &["写", "入完成", "了"]]), "写入完成了");
        assert_eq!(screen(None, &[&["one\ntwo cat"], &["one\ntwo d", "ogs"]]), "one\ntwo cat\n\ntwo dogs");
    }

    #[test]
    fn a_key_in_pieces_is_masked() {
        let pieces = ["it is s", "k-1234", "5678, yes"];
        assert_eq!(screen(Some("sk-12345678"), &[&pieces]), format!("it is {MASK}, yes"));
    }
}
