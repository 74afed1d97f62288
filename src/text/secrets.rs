//! Hiding known keys in what is stored or shown.

use std::borrow::Cow;
use std::fmt;

use parking_lot::Mutex;

pub const MASK: &str = "[secret masked]";

/// Shorter values, such as a local server's `none`, would mask ordinary words.
const SHORTEST_SECRET: usize = 8;

/// Every key that this process has been given. The log starts before the settings are read.
static SEEN: Mutex<Secrets> = Mutex::new(Secrets { values: Vec::new() });

#[derive(Clone, Default)]
pub struct Secrets {
    /// The longest first, so that a key that holds another is masked whole.
    values: Vec<String>,
}

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut secrets = Self::default();
        secrets.add(values);
        SEEN.lock().add(secrets.values.iter().cloned());
        secrets
    }

    /// All the keys of all the `Secrets` made so far.
    pub fn of_process() -> Self {
        SEEN.lock().clone()
    }

    fn add(&mut self, values: impl IntoIterator<Item = String>) {
        let values = values.into_iter().map(|value| value.trim().to_string());
        self.values.extend(values.filter(|value| value.len() >= SHORTEST_SECRET));
        self.values.sort_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
        self.values.dedup();
    }

    /// Borrowed when there was nothing to hide.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for value in &self.values {
            if memchr::memmem::find(text.as_bytes(), value.as_bytes()).is_some() {
                text = Cow::Owned(text.replace(value, MASK));
            }
        }
        text
    }

    /// Masks the next `piece` of a stream. An ending that may be the start of a key waits in `held`.
    pub fn mask_piece(&self, held: &mut String, piece: &str) -> String {
        held.push_str(piece);
        let mut ready = self.mask(held).into_owned();
        let starts = self.values.iter().flat_map(|value| value.char_indices().map(|(at, _)| value.split_at(at).0));
        let waiting = starts.filter(|start| ready.ends_with(start)).map(str::len).max().unwrap_or(0);
        *held = ready.split_off(ready.len() - waiting);
        ready
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.values.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_wherever_the_stream_is_cut() {
        let secrets = Secrets::new(["sk-made-up-0123".to_string(), "none".to_string()]);
        let text = "密钥 sk-made-up-0123, none, sk-made";
        for (at, _) in text.char_indices() {
            let (mut held, (first, second)) = (String::new(), text.split_at(at));
            let masked = secrets.mask_piece(&mut held, first) + &secrets.mask_piece(&mut held, second);
            assert_eq!(masked + &held, format!("密钥 {MASK}, none, sk-made"));
        }
    }
}
