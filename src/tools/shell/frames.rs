//! Progress bars, which draw one line again and again after a carriage return.

/// A line that is longer is passed on in pieces, and so no longer redrawn.
const MAX_LINE_BYTES: usize = 8192;

/// Keeps only the last frame of each line, as a terminal would show it.
#[derive(Default)]
pub struct LastFrames {
    /// The line so far. It is held back, since a further frame may replace it.
    line: String,
    after_return: bool,
}

impl LastFrames {
    /// Returns the lines that `text` finishes.
    pub fn push(&mut self, text: &str) -> String {
        let mut finished = String::new();
        for piece in text.split_inclusive(['\r', '\n']) {
            let content = piece.trim_end_matches(['\r', '\n']);
            if !content.is_empty() && std::mem::take(&mut self.after_return) {
                self.line.clear();
            }
            self.line.push_str(content);
            if piece.ends_with('\n') {
                self.line.push_str(if self.after_return { "\r\n" } else { "\n" });
            }
            if piece.ends_with('\n') || self.line.len() > MAX_LINE_BYTES {
                finished.push_str(&self.line);
                self.line.clear();
            }
            self.after_return = piece.ends_with('\r');
        }
        finished
    }

    /// Takes the line that has not ended yet.
    pub fn take_unfinished(&mut self) -> String {
        std::mem::take(&mut self.line)
    }

    pub fn is_empty(&self) -> bool {
        self.line.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_frame_counts_wherever_the_output_is_cut() {
        let output = "\r1%\r2%\nerror: 坏\r\n\r\n3%\r4%\r";
        for (at, _) in output.char_indices() {
            let mut frames = LastFrames::default();
            let (first, second) = output.split_at(at);
            assert_eq!(
                frames.push(first) + &frames.push(second) + &frames.take_unfinished(),
                "2%\nerror: 坏\r\n\r\n4%"
            );
        }
    }
}
