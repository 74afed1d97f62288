//! OpenAI's chat completions, which nearly every server speaks.

mod calls;
mod chunk;
mod decode;
mod messages;
mod switches;
#[cfg(test)]
mod tests;

use reqwest::Url;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::cache::Json;
use super::{Decoder, Encoded, Outgoing, Wire};
use crate::config::BaseUrl;
use crate::protocol::Api;

/// In a seal: OpenRouter's list of signed or encrypted reasoning.
const DETAILS: &str = "reasoning_details";
/// In a seal: what Gemini adds to a call, with its thought signature.
const EXTRA_CONTENT: &str = "extra_content";

/// The `Wire` for OpenAI's chat completions.
pub struct Chat;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(flatten)]
    switches: Map<String, Value>,
    messages: Vec<Json<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
}

impl Wire for Chat {
    fn url(&self, base: &BaseUrl) -> Url {
        base.join("chat/completions")
    }

    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value {
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
    }

    fn encode(&self, outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded> {
        let body = Body {
            model: outgoing.model,
            stream: true,
            switches: switches::switches(outgoing),
            messages: messages::encode(outgoing)?,
            tools: outgoing.tools,
        };
        Ok(Encoded { api: Api::Chat, headers: Vec::new(), body: serde_json::to_vec(&body)?.into() })
    }

    fn decoder<'a>(&self, vendor: &'a str) -> Box<dyn Decoder + 'a> {
        Box::new(decode::ChatDecoder::new(vendor))
    }
}
