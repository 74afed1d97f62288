//! The keys of `config.json` in any letter case, with or without `_` and `-`.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Settings;
use super::sections::providers::{Traits, Vendor};
use super::tree::{self, Tree};
use crate::i18n::tr;

/// What is read of the Python port's `llm`.
pub const LLM_FIELDS: [&str; 4] = ["provider", "model", "apiKey", "baseUrl"];
const MAX_TYPOS: usize = 10;

static LAYOUT: LazyLock<Value> = LazyLock::new(|| {
    let mut entry = keys_of::<Vendor>();
    let traits = keys_of::<Traits>();
    entry.extend(traits.clone());
    entry.insert("models".into(), json!({"additionalProperties": {"properties": traits}}));
    let mut keys = keys_of::<Settings>();
    keys.insert("providers".into(), json!({"additionalProperties": {"properties": entry}}));
    keys.insert("defaultProvider".into(), Value::Null);
    keys.insert("llm".into(), json!({"properties": Tree::from_iter(LLM_FIELDS.map(|key| (key.into(), Value::Null)))}));
    json!({"properties": keys})
});

fn keys_of<T: JsonSchema>() -> Tree {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    schema["properties"].as_object_mut().map(std::mem::take).unwrap_or_default()
}

/// Gives each known key its own spelling. Returns the unknown keys that look like typos, each with
/// the key probably meant. Others may be another PaiCLI's, and pass in silence.
pub fn respell(tree: &mut Tree) -> Vec<(String, String)> {
    let mut typos = Vec::new();
    if !tree.is_empty() {
        respell_object(tree, &LAYOUT, &mut typos);
    }
    typos
}

/// A guard that is misnamed or misplaced guards nothing, so guards are looked for more widely than other keys.
fn probably_meant(key: &str, schema: &Value) -> Option<String> {
    if !(4..40).contains(&key.len()) {
        return None;
    }
    let keys =
        |schema: &Value| Vec::from_iter(schema["properties"].as_object().into_iter().flat_map(Tree::keys).cloned());
    if let Some(near) = keys(schema).into_iter().find(|known| strsim::osa_distance(known, key) == 1) {
        return Some(near);
    }
    let safety = &LAYOUT["properties"]["safety"];
    if !std::ptr::eq(schema, safety) && !std::ptr::eq(schema, &*LAYOUT) {
        return None;
    }
    let key = key.to_lowercase().replace("denied", "deny");
    let guard =
        keys(safety).into_iter().filter(|guard| key.starts_with(&guard.to_lowercase())).max_by_key(String::len)?;
    Some(format!("safety.{guard}"))
}

/// A warning for a glob that is written with the backslashes of Windows, and so matches no folder.
pub fn slashes(glob: &str) -> Option<String> {
    let has_separator = glob.split('\\').skip(1).any(|part| part.starts_with(char::is_alphanumeric));
    let meant = glob.replace('\\', "/");
    has_separator.then(|| {
        tr!("The protected path \"%{glob}\" has a backslash, and guards nothing. Write \"%{meant}\".", glob, meant)
    })
}

fn respell_object(tree: &mut Tree, schema: &Value, typos: &mut Vec<(String, String)>) {
    let known = || schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key);
    let mut exact = Tree::new();
    for (written, mut value) in std::mem::take(tree) {
        let plain = written.trim().replace(['_', '-'], "");
        let key = known().find(|key| key.eq_ignore_ascii_case(&plain));
        let inner = key.map_or(&schema["additionalProperties"], |key| &schema["properties"][key]);
        match &mut value {
            Value::Object(object) if inner.is_object() => respell_object(object, inner, typos),
            Value::Array(items) if inner["items"].is_object() => {
                for item in items.iter_mut().filter_map(Value::as_object_mut) {
                    respell_object(item, &inner["items"], typos);
                }
            }
            _ => {}
        }
        match key {
            Some(key) if *key == written => drop(exact.insert(written, value)),
            Some(key) => tree::merge(tree, &Tree::from_iter([(key.clone(), value)])),
            None => {
                if typos.len() < MAX_TYPOS
                    && let Some(meant) = probably_meant(&plain, schema)
                {
                    typos.push((written.clone(), meant));
                }
                tree.insert(written, value);
            }
        }
    }
    tree::merge(tree, &exact);
}
