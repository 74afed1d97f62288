//! OpenAI's Responses, without state on the server: each request carries the whole conversation.

mod decode;
mod encode;

use reqwest::Url;
use serde_json::{Value, json};

use super::draft::TypedDecoder;
use super::{Decoder, Encoded, Outgoing, Wire};
use crate::config::BaseUrl;

/// In a seal: whether a message is commentary or the final answer.
const PHASE: &str = "phase";
/// In a seal: a whole reasoning item.
const ITEM: &str = "item";

/// The `Wire` for OpenAI's Responses.
pub struct Responses;

impl Wire for Responses {
    fn url(&self, base: &BaseUrl) -> Url {
        base.join("responses")
    }

    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value {
        // Strict is the default, and would make every optional argument required.
        json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
    }

    fn encode(&self, outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded> {
        encode::encode(outgoing)
    }

    fn decoder<'a>(&self, vendor: &'a str) -> Box<dyn Decoder + 'a> {
        Box::new(TypedDecoder::new(decode::Items::default(), vendor))
    }
}
