//! The JSON of the messages that earlier requests held. Requests only grow, so each has to encode only what is new.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

/// One item of a request, such as a message or a block, as JSON text. Most are borrowed from the cache.
pub type Json<'a> = Cow<'a, RawValue>;

/// Encodes one item of a request.
pub fn to_json<'a>(item: &impl Serialize) -> serde_json::Result<Json<'a>> {
    to_raw_value(item).map(Cow::Owned)
}

/// The items that one message was encoded to.
#[derive(Default)]
pub struct CachedJson(OnceCell<Vec<Box<RawValue>>>);

impl CachedJson {
    /// Returns the items. Only the first time are they made, by `encode`.
    pub fn get_or_encode<T: Serialize>(
        &self,
        encode: impl FnOnce() -> Vec<T>,
    ) -> serde_json::Result<impl Iterator<Item = Json<'_>>> {
        let items = match self.0.get() {
            Some(items) => items,
            None => {
                let items = encode().iter().map(to_raw_value).collect::<Result<_, _>>()?;
                self.0.get_or_init(|| items)
            }
        };
        Ok(items.iter().map(|item| Cow::Borrowed(&**item)))
    }
}
