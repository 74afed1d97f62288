//! Messages typed during a turn, until the model takes them.

use parking_lot::Mutex;

#[derive(Default)]
pub struct Steering(Mutex<Vec<(u64, String)>>);

impl Steering {
    pub fn push(&self, id: u64, text: String) {
        self.0.lock().push((id, text));
    }

    pub fn take(&self, id: u64) -> Option<String> {
        self.0.lock().extract_if(.., |message| message.0 == id).next().map(|message| message.1)
    }

    pub fn take_all(&self) -> Vec<(u64, String)> {
        std::mem::take(&mut self.0.lock())
    }
}
