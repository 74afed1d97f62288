//! Changing a JSON file without losing the comments that a user wrote in it.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::tree::Tree;

/// The JSON of a text that may have `//` and `/* */` comments. Errors keep their line and column.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_reader(json_comments::StripComments::new(text.as_bytes()))
}

/// `text` with only those edits that make it hold `new`.
pub fn rewritten(text: &str, new: &Tree) -> String {
    match (parse(text), CstRootNode::parse(text, &ParseOptions::default())) {
        (Ok(Value::Object(old)), Ok(root)) => {
            update(&root.object_value_or_set(), &old, new);
            root.to_string()
        }
        _ => format!("{:#}\n", Value::Object(new.clone())),
    }
}

fn update(object: &CstObject, old: &Tree, new: &Tree) {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        while let Some(property) = object.get(key) {
            property.remove();
        }
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        // Of two properties of one name, the last counts.
        let is_named = |name: jsonc_parser::cst::ObjectPropName| name.decoded_value().is_ok_and(|name| name == *key);
        let Some(property) = object.properties().into_iter().rfind(|property| property.name().is_some_and(is_named))
        else {
            object.append(key, input(value));
            continue;
        };
        match (property.object_value(), old.get(key), value) {
            (Some(inner), Some(Value::Object(old)), Value::Object(new)) => update(&inner, old, new),
            _ => property.set_value(input(value)),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
