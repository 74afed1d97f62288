//! The fields of a request that each vendor spells its own way.

use serde_json::{Map, Value, json};

use crate::config::merge;
use crate::config::sections::providers::{Effort, ThinkingSwitch, TokenLimitField, Traits};

pub fn switches(traits: &Traits, token_limit: Option<u64>) -> Map<String, Value> {
    let mut fields = Map::new();
    let mut add = |more: Value| more.as_object().into_iter().for_each(|more| merge(&mut fields, more));
    if traits.stream_usage != Some(false) {
        add(json!({"stream_options": {"include_usage": true}}));
    }
    if let Some(limit) = token_limit {
        add(match traits.token_limit_field {
            TokenLimitField::MaxTokens => json!({"max_tokens": limit}),
            TokenLimitField::MaxCompletionTokens => json!({"max_completion_tokens": limit}),
        });
    }
    let thinking = traits.thinking.map(|on| on || traits.always_thinks);
    if let Some(on) = thinking {
        add(thinking_field(traits.thinking_switch, on));
    }
    if let Some(effort) = accepted_effort(traits).filter(|_| thinking != Some(false)) {
        add(match traits.thinking_switch {
            ThinkingSwitch::ReasoningObject => json!({"reasoning": {"effort": effort}}),
            _ => json!({"reasoning_effort": effort}),
        });
    }
    merge(&mut fields, &traits.extra_body);
    fields.retain(|key, _| !["model", "messages", "tools", "stream"].contains(&key.as_str()));
    fields
}

fn thinking_field(switch: ThinkingSwitch, on: bool) -> Value {
    match switch {
        ThinkingSwitch::Toggle | ThinkingSwitch::Adaptive if !on => json!({"thinking": {"type": "disabled"}}),
        ThinkingSwitch::Toggle => json!({"thinking": {"type": "enabled"}}),
        ThinkingSwitch::Adaptive => json!({"thinking": {"type": "adaptive"}}),
        ThinkingSwitch::EnableThinking => json!({"enable_thinking": on}),
        ThinkingSwitch::TemplateArgument => json!({"chat_template_kwargs": {"enable_thinking": on}}),
        ThinkingSwitch::ReasoningObject => json!({"reasoning": {"enabled": on}}),
        ThinkingSwitch::Effort if !on => json!({"reasoning_effort": "none"}),
        ThinkingSwitch::Effort | ThinkingSwitch::None => Value::Null,
    }
}

/// The wanted effort, or else the next higher that the model takes, or else its highest.
fn accepted_effort(traits: &Traits) -> Option<Effort> {
    let (wanted, accepted) = (traits.effort?, traits.efforts.iter().copied());
    accepted.clone().filter(|effort| *effort >= wanted).min().or(accepted.max())
}
