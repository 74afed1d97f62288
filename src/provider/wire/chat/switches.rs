//! The fields of a request that each vendor spells its own way.

use serde_json::{Map, Value, json};

use crate::config::merge;
use crate::config::sections::providers::{ThinkingSwitch, TokenLimitField};
use crate::provider::wire::{Optional, Outgoing};

/// The request's fields for usage, the token limit, thinking and effort, with the user's extra fields over them.
pub fn switches(outgoing: &Outgoing<'_>) -> Map<String, Value> {
    let traits = outgoing.traits;
    let mut fields = Map::new();
    let mut add = |more: Value| {
        if let Some(more) = more.as_object() {
            merge(&mut fields, more);
        }
    };
    if traits.stream_usage != Some(false) && outgoing.may_send(Optional::StreamUsage) {
        add(json!({"stream_options": {"include_usage": true}}));
    }
    if let Some(limit) = outgoing.token_limit {
        add(match traits.token_limit_field {
            TokenLimitField::MaxTokens => json!({"max_tokens": limit}),
            TokenLimitField::MaxCompletionTokens => json!({"max_completion_tokens": limit}),
        });
    }
    if let Some(on) = traits.wants_thinking() {
        add(thinking_field(traits.thinking_switch, on));
    }
    if let Some(effort) = outgoing.effort() {
        add(match traits.thinking_switch {
            ThinkingSwitch::ReasoningObject => json!({"reasoning": {"effort": effort}}),
            _ => json!({"reasoning_effort": effort}),
        });
    }
    outgoing.with_extra_body(fields, &["messages"])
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
