//! The JSON of the messages that earlier requests held. Requests only grow, so each has to encode only what is new.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::protocol::Message;

/// One item of a request, such as a message or a block, as JSON text.
pub type Json = Arc<RawValue>;

/// Encodes one item of a request.
pub fn to_json(item: &impl Serialize) -> serde_json::Result<Json> {
    to_raw_value(item).map(Json::from)
}

/// The items that each message was encoded to. A message never changes inside its `Arc`, so its address is the key.
#[derive(Default)]
pub struct MessageCache(RefCell<HashMap<usize, Cached>>);

struct Cached {
    /// Keeps another message from getting the same address.
    message: Weak<Message>,
    items: Vec<Json>,
}

impl MessageCache {
    /// Appends the items of `message` to `list`. Only the first time are they made, by `encode`.
    pub fn append<T: Serialize>(
        &self,
        list: &mut Vec<Json>,
        message: &Arc<Message>,
        encode: impl FnOnce() -> Vec<T>,
    ) -> serde_json::Result<()> {
        let address = Arc::as_ptr(message).addr();
        let mut cache = self.0.borrow_mut();
        if let Some(cached) = cache.get(&address) {
            list.extend_from_slice(&cached.items);
            return Ok(());
        }
        let items = encode().iter().map(to_json).collect::<Result<Vec<_>, _>>()?;
        list.extend_from_slice(&items);
        cache.insert(address, Cached { message: Arc::downgrade(message), items });
        Ok(())
    }

    /// Forgets the messages that no context holds any more.
    pub fn prune(&mut self) {
        self.0.get_mut().retain(|_, cached| cached.message.strong_count() > 0);
    }
}
