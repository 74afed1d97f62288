//! An entry of `providers`. The built-in vendors have the same shape.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::Profile;

/// Who a vendor is and where it answers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Vendor {
    #[serde(skip)]
    pub name: String,
    pub title: String,
    pub aliases: Vec<String>,
    /// Each names the variables `PREFIX_API_KEY`, `PREFIX_MODEL` and `PREFIX_BASE_URL`.
    pub variable_prefixes: Vec<String>,
    /// The first is the default.
    pub endpoints: Vec<Endpoint>,
    /// It needs no key, and is asked for its model and window.
    pub local: bool,
    /// These two are only checked here. They are read from the file, so that a message can name it.
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    /// For each id, or start of ids followed by `*`, the `Traits` that differ from the vendor's.
    pub models: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    pub url: String,
    pub label: String,
    /// The default model here, if it is not the vendor's.
    pub model: Option<String>,
    /// A key from this variable belongs here.
    pub key_variable: Option<String>,
    /// A key that starts like this belongs here.
    pub key_prefix: Option<String>,
}

/// What a model can do and how its requests are spelled. The defaults suit an unknown server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Traits {
    pub context_window: Option<NonZeroU64>,
    /// The longest reply that is asked for. Without it, the server decides.
    pub max_output_tokens: Option<NonZeroU64>,
    pub token_limit_field: TokenLimitField,
    /// Without it, the window decides.
    pub profile: Option<Profile>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub reasoning: bool,
    pub price: Option<Price>,
    /// Without it, the vendor decides.
    pub thinking: Option<bool>,
    pub thinking_switch: ThinkingSwitch,
    /// It refuses a request that turns thinking off.
    pub always_thinks: bool,
    pub effort: Option<Effort>,
    /// The efforts that it accepts.
    pub efforts: Vec<Effort>,
    pub echo_reasoning: Echo,
    pub stream_usage: Option<bool>,
    pub longest_tool_name: Option<NonZeroU32>,
    pub most_tools: Option<NonZeroU32>,
    pub image_side: Option<NonZeroU32>,
    pub image_bytes: Option<NonZeroU32>,
    pub first_byte_seconds: Option<NonZeroU32>,
    pub idle_seconds: Option<NonZeroU32>,
    pub headers: BTreeMap<String, String>,
    /// Fields added to each request.
    pub extra_body: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenLimitField {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Without it, cached input costs as much as other input.
    pub cached: Option<f64>,
    #[serde(default)]
    pub currency: Currency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Currency {
    #[default]
    #[serde(alias = "usd")]
    Usd,
    #[serde(alias = "cny")]
    Cny,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ThinkingSwitch {
    #[default]
    None,
    /// `thinking.type` is `enabled` or `disabled`.
    Toggle,
    /// `thinking.type` is `adaptive` or `disabled`.
    Adaptive,
    /// `enable_thinking`.
    EnableThinking,
    /// `chat_template_kwargs.enable_thinking`.
    TemplateArgument,
    /// A `reasoning_effort` of `none` turns it off.
    Effort,
    /// `reasoning.enabled` and `reasoning.effort`.
    ReasoningObject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Effort {
    Low,
    Medium,
    High,
    Max,
}

/// How a reply's reasoning goes back to the server in later requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Echo {
    /// As `reasoning_content`, where there was any.
    #[default]
    ReasoningContent,
    /// As `reasoning_content` on every reply, even an empty one.
    Always,
    /// As `reasoning`, where there was any.
    Reasoning,
    /// As `reasoning_content` on every reply, with a space for none.
    NeverEmpty,
    /// As the `reasoning_details` that came with a call, or else as `reasoning`.
    Details,
    Never,
}
