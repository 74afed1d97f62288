//! An entry of `providers`. The built-in vendors have the same shape.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::i18n::tr;
use crate::protocol::{Api, Profile};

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
    /// Its variables are often set for other programs, so they select it only if nothing else selects a provider.
    pub last_resort: bool,
    /// Its `/models` tells each model's window, vision and price.
    pub describes_models: bool,
    /// What the holder of its plan has to know before using it here.
    pub plan_terms: Option<String>,
    /// These two are only checked here. They are read from the file, so that a message can name it.
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    /// For each id, or start of ids followed by `*`, the `Traits` that differ from the vendor's.
    pub models: Map<String, Value>,
}

// One address of a vendor, such as that of a region or of a subscription plan.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    pub url: String,
    /// One with the word `plan` in it marks a subscription.
    pub label: String,
    /// The wire that is spoken at `url`.
    pub api: Option<Api>,
    /// Where the same account is reached over Messages, if that is not `url`.
    pub messages_url: Option<String>,
    /// The default model here, if it is not the vendor's.
    pub model: Option<String>,
    /// A key from this variable belongs here.
    pub key_variable: Option<String>,
    /// A key that starts like this belongs here.
    pub key_prefix: Option<String>,
}

impl Endpoint {
    /// Whether requests here are covered by a subscription, and not billed one by one.
    pub fn is_plan(&self) -> bool {
        self.label.to_lowercase().contains("plan")
    }
}

/// What a model can do and how its requests are spelled. The defaults suit an unknown server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Traits {
    /// Without it, the address decides.
    pub api: Option<Api>,
    /// For the name of a wire, the traits that differ on it.
    pub apis: Map<String, Value>,
    /// Without it, the wire decides.
    pub key_header: Option<KeyHeader>,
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
    /// Its signatures cover all that came before them. Without it, any model that signs is taken to be such a one.
    pub binds_thinking: Option<bool>,
    /// It refuses a call that comes back without a thought signature.
    pub signs_calls: bool,
    /// It takes only schemas in which every value has one type.
    pub strict_schemas: bool,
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

// The field of a chat completions request that carries the limit on the reply's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenLimitField {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

/// The header that carries the key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum KeyHeader {
    Authorization,
    XApiKey,
    Both,
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Without it, cached input costs as much as other input.
    pub cached: Option<f64>,
    /// Without it, input that is written to the cache costs as much as other input.
    pub cache_write: Option<f64>,
    #[serde(default)]
    pub currency: Currency,
}

// The currency of a price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Currency {
    #[default]
    #[serde(alias = "usd")]
    Usd,
    #[serde(alias = "cny")]
    Cny,
}

// The field by which a vendor's requests turn thinking on or off.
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

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Traits {
    /// Whether thinking is asked for, if the settings say.
    pub fn wants_thinking(&self) -> Option<bool> {
        self.thinking.map(|on| on || self.always_thinks)
    }

    /// Why no effort can be sent, as the rest of a sentence about the model.
    pub fn why_no_effort(&self) -> Option<&'static str> {
        if self.efforts.is_empty() {
            return Some(tr!("has no effort setting"));
        }
        (self.wants_thinking() == Some(false)).then_some(tr!("runs with thinking off"))
    }

    /// The wanted effort, or else the next higher that the model takes, or else its highest.
    pub fn accepted_effort(&self) -> Option<Effort> {
        if self.why_no_effort().is_some() {
            return None;
        }
        let wanted = self.effort?;
        let accepted = self.efforts.iter().copied();
        accepted.clone().filter(|effort| *effort >= wanted).min().or(accepted.max())
    }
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
