//! Checking a tool's schema, since one that a vendor rejects fails every request.

use std::fmt;

use serde_json::{Value, json};

use crate::i18n::message;
use crate::text::one_line;

const MAX_SCHEMA_BYTES: usize = 64 << 10;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Why a server's tool is left out.
#[derive(Debug, thiserror::Error)]
pub enum UnusableTool {
    NoName,
    SchemaIsNoObject,
    SchemaOfOtherType,
    SchemaTooLarge,
    BadKeyword { keyword: String, value: String },
}

impl fmt::Display for UnusableTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::NoName => message!("it has no name"),
            Self::SchemaIsNoObject => message!("its inputSchema is not an object"),
            Self::SchemaOfOtherType => message!("its inputSchema is not of type object"),
            Self::SchemaTooLarge => {
                message!("its schema is over the limit of %{number} KiB", number = MAX_SCHEMA_BYTES >> 10)
            }
            Self::BadKeyword { keyword, value } => {
                message!("its schema has a bad %{what}: %{value}", what = keyword, value)
            }
        };
        message.fmt(f)
    }
}

/// Repairs what is merely sloppy. The error says what is beyond that.
pub fn checked(written: &Value) -> Result<Value, UnusableTool> {
    let mut schema = if written.is_null() { json!({}) } else { written.clone() };
    let root = schema.as_object_mut().ok_or(UnusableTool::SchemaIsNoObject)?;
    if *root.entry("type").or_insert("object".into()) != "object" {
        return Err(UnusableTool::SchemaOfOtherType);
    }
    root.shift_remove("$schema");
    root.retain(|_, value| !value.is_null());
    root.entry("properties").or_insert(json!({}));
    fix(&mut schema, written)?;
    flatten_root(&mut schema, written);
    if schema.to_string().len() > MAX_SCHEMA_BYTES {
        return Err(UnusableTool::SchemaTooLarge);
    }
    Ok(schema)
}

/// Vendors refuse a choice of shapes at the top, so it becomes one object with all their properties.
/// The server still checks what it gets.
fn flatten_root(schema: &mut Value, written: &Value) {
    let Some(root) = schema.as_object_mut() else { return };
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| root.shift_remove(keyword));
    let mut shapes: Vec<_> = choices.flat_map(|choice| choice.as_array().cloned().unwrap_or_default()).collect();
    shapes.extend(root.shift_remove("$ref").map(|target| json!({"$ref": target})));
    root.retain(|keyword, _| keyword != "not" && keyword != "enum");
    let Some(properties) = schema["properties"].as_object_mut() else { return };
    for shape in &shapes {
        let referred = shape["$ref"].as_str().and_then(|target| written.pointer(target.strip_prefix('#')?));
        for (name, property) in referred.unwrap_or(shape)["properties"].as_object().into_iter().flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
}

fn fix(schema: &mut Value, root: &Value) -> Result<(), UnusableTool> {
    let bad = |keyword: &str, value: &Value| UnusableTool::BadKeyword {
        keyword: keyword.into(),
        value: one_line(&value.to_string(), 60),
    };
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Bool(_) => return Ok(()),
        other => return Err(bad("part", other)),
    };
    if fields.get("required").is_some_and(|required| !required.is_array()) {
        fields.shift_remove("required");
    }
    if fields.get("type").is_some_and(|kind| kind == "array") {
        fields.entry("items").or_insert(json!({}));
    }
    let is_type = |kind: &Value| kind.as_str().is_some_and(|kind| TYPES.contains(&kind));
    for (keyword, value) in fields {
        match (keyword.as_str(), value) {
            ("type", Value::Array(kinds)) if kinds.iter().all(is_type) => {}
            ("type", kind) if is_type(kind) => {}
            ("$ref", Value::String(target))
                if target.strip_prefix('#').is_some_and(|at| root.pointer(at).is_some()) => {}
            ("properties" | "$defs" | "definitions", Value::Object(parts)) => {
                for part in parts.values_mut() {
                    fix(part, root)?;
                }
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(parts)) => {
                for part in parts.iter_mut() {
                    fix(part, root)?;
                }
            }
            ("items" | "additionalProperties" | "not", part) => fix(part, root)?,
            ("type" | "$ref" | "properties" | "anyOf" | "oneOf" | "allOf", value) => return Err(bad(keyword, value)),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sloppy_schemas_are_fixed() {
        assert_eq!(checked(&Value::Null).unwrap(), json!({"type": "object", "properties": {}}));
        let sloppy = json!({"$schema": "x", "properties": {"type": {"type": "array", "required": true}}});
        let fixed = json!({"type": "object", "properties": {"type": {"type": "array", "items": {}}}});
        assert_eq!(checked(&sloppy).unwrap(), fixed);
    }

    #[test]
    fn a_choice_of_shapes_at_the_top_becomes_one_object() {
        let shape = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
        let schema =
            checked(&json!({"oneOf": [shape("id"), {"$ref": "#/$defs/b"}], "$defs": {"b": shape("url")}})).unwrap();
        assert_eq!(schema["properties"], json!({"id": {"type": "string"}, "url": {"type": "string"}}));
        assert!(schema["oneOf"].is_null());
    }

    #[test]
    fn broken_schemas_are_refused() {
        let with = |part| json!({"properties": {"a": part}, "$defs": {"b": {"type": ["string", "null"]}}});
        assert!(checked(&with(json!({"$ref": "#/$defs/b"}))).is_ok());
        let parts = [json!({"type": "strng"}), json!("string"), json!({"$ref": "#/$defs/c"}), json!({"anyOf": 1})];
        for schema in
            parts.map(with).into_iter().chain([json!("x"), json!({"type": "string"}), json!({"properties": []})])
        {
            assert!(checked(&schema).is_err(), "{schema}");
        }
    }
}
