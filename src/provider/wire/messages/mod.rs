//! Anthropic's Messages, which most Chinese vendors and local servers speak too.

mod decode;
mod encode;

use reqwest::Url;
use serde_json::{Value, json};

use super::draft::TypedDecoder;
use super::{Decoder, Encoded, Outgoing, Wire};
use crate::config::BaseUrl;

/// In a seal: the signature of a thinking block. It is empty if the server signs nothing.
const SIGNATURE: &str = "signature";
/// In a seal: the content of a redacted thinking block.
const REDACTED: &str = "data";

/// The `Wire` for Anthropic's Messages.
pub struct Messages;

impl Wire for Messages {
    fn url(&self, base: &BaseUrl) -> Url {
        base.with_version().join("messages")
    }

    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value {
        json!({"name": name, "description": description, "input_schema": parameters})
    }

    fn encode(&self, outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded> {
        encode::encode(outgoing)
    }

    fn decoder<'a>(&self, vendor: &'a str) -> Box<dyn Decoder + 'a> {
        Box::new(TypedDecoder::new(decode::Blocks::default(), vendor))
    }
}
