//! Short-term memory: the part of the ledger that the model sees.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ledger::{Body, Entry};
use crate::prompt::system_text;
use crate::protocol::{Layer, Message};

#[derive(Default)]
pub struct View {
    system: Option<Arc<Message>>,
    history: Vec<Arc<Message>>,
    pub layers: Option<Vec<Layer>>,
    pub seen: HashMap<String, String>,
    pub tokens: u64,
    pub user_words: Vec<String>,
}

impl View {
    /// The one place where entries become messages.
    pub fn apply(&mut self, entry: Entry) {
        let note = |text: &str| Message::user(format!("<paicli-note>\n{text}\n</paicli-note>"));
        let message = match entry.body {
            Body::System { layers } => {
                self.system = Some(Arc::new(Message::System(system_text(&layers))));
                self.layers = Some(layers);
                return;
            }
            Body::LayerChanged { layer, note: text } => {
                if let Some(old) = self.layers.iter_mut().flatten().find(|old| old.name == layer.name) {
                    *old = layer;
                }
                note(&text)
            }
            Body::User { text, images } => {
                self.user_words.push(text.clone());
                Message::User { text, images }
            }
            Body::Brief { text } => Message::user(text),
            Body::Note { text, .. } => note(&text),
            Body::Assistant { text, reasoning, calls } => Message::Assistant { text, reasoning, calls },
            Body::ToolResult(result) => {
                self.seen.extend(result.seen.map(|file| (file.path, file.hash)));
                Message::Tool { call_id: result.call_id, text: result.text, images: result.images }
            }
            Body::Usage { spend, side: false, .. } => {
                self.tokens = spend.usage.input_tokens.saturating_add(spend.usage.output_tokens);
                return;
            }
            _ => return,
        };
        self.history.push(Arc::new(message));
    }

    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.system.iter().chain(&self.history).cloned().collect()
    }
}
