//! Handing out a long text a page at a time.

use crate::i18n::{count, message};
use crate::text::head;
use crate::tools::ToolError;

/// One page of a long text, and its place among the pages.
pub struct Page<'a> {
    pub text: &'a str,
    number: usize,
    total: usize,
}

impl<'a> Page<'a> {
    /// Page `number` of `text`, by default the first. Fails if there is no such page. Pages count from 1, have at most
    /// `chars` characters, and end at a line's end where they can.
    pub fn of(text: &'a str, number: Option<usize>, chars: usize) -> Result<Self, ToolError> {
        let pages = split(text, chars);
        let number = number.unwrap_or(1).max(1);
        let total = pages.len();
        let text = pages.get(number - 1).ok_or_else(|| {
            ToolError::new(message!(
                "There is no page %{number}: it has %{pages}.",
                number,
                pages = count(total, "page")
            ))
        })?;
        Ok(Self { text, number, total })
    }

    /// A last line that says how to go on, or nothing for a text of one page.
    pub fn footer(&self) -> String {
        match (self.number, self.total) {
            (_, 1) => String::new(),
            (number, total) if number == total => {
                format!("\n{}", message!("[Page %{number} of %{total}.]", number, total))
            }
            (number, total) => format!(
                "\n{}",
                message!(
                    "[Page %{number} of %{total}. For more, call again with page=%{next}.]",
                    number,
                    total,
                    next = number + 1
                )
            ),
        }
    }
}

fn split(mut text: &str, chars: usize) -> Vec<&str> {
    let mut pages = Vec::new();
    loop {
        let most = head(text, chars.max(1));
        if most.len() == text.len() {
            pages.push(text);
            return pages;
        }
        let end = most.rfind('\n').filter(|at| *at >= most.len() / 2).map_or(most.len(), |at| at + 1);
        let (page, rest) = text.split_at(end);
        pages.push(page);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_fit_and_add_up_to_the_text() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let text: String = (0..random.usize(..200)).map(|_| ['a', '页', '\n', '😀'][random.usize(..4)]).collect();
            let chars = random.usize(1..40);
            let pages = split(&text, chars);
            assert_eq!(pages.concat(), text);
            assert!(pages.iter().all(|page| page.chars().count() <= chars));
        }
    }
}
