//! Tool schemas in a subset that servers take: no references, and types on branches and never beside them.

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

/// References can multiply, so a schema stops being expanded after this many parts.
const MAX_PARTS: usize = 2000;
const MAX_SCHEMA_DEPTH: usize = 32;
const DROPPED: &[&str] = &[
    "$schema",
    "$id",
    "$comment",
    "$anchor",
    "$defs",
    "definitions",
    "$dynamicRef",
    "not",
    "if",
    "then",
    "else",
    "prefixItems",
    "patternProperties",
    "propertyNames",
    "dependentSchemas",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contains",
];

/// Rewrites a tool's schema into the subset that servers accept. With `is_strict`, a value that may be anything gets
/// its likeliest type, and none may be null.
pub fn portable(root: &Value, is_strict: bool) -> Value {
    let mut schema = Rewriter { root, is_strict, following: Vec::new(), parts: 0 }.rewrite(root, 0);
    // The arguments are one object, so alternatives become its optional properties.
    let mut properties = Schema::new();
    let branches = schema.shift_remove("anyOf").unwrap_or_default();
    let nested = branches.as_array().into_iter().flatten().map(|branch| &branch["properties"]);
    for own in nested.chain(schema.get("properties")).filter_map(Value::as_object) {
        properties.extend(own.clone());
    }
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    schema.into()
}

struct Rewriter<'a> {
    root: &'a Value,
    is_strict: bool,
    /// The references being inlined, to notice a circle.
    following: Vec<String>,
    parts: usize,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &Value, depth: usize) -> Schema {
        let open = self.following.len();
        let mut schema = self.flatten(schema, depth);
        schema.retain(|key, _| !DROPPED.contains(&key.as_str()));
        let rewritten = match take_branches(&mut schema) {
            Some(branches) => self.alternatives(schema, &branches, depth),
            None => self.single(schema, depth),
        };
        self.following.truncate(open);
        rewritten
    }

    /// Folds in what `$ref` and `allOf` point to.
    fn flatten(&mut self, schema: &Value, depth: usize) -> Schema {
        self.parts += 1;
        let mut own = schema.as_object().cloned().unwrap_or_default();
        if self.parts > MAX_PARTS || depth > MAX_SCHEMA_DEPTH {
            own.retain(|key, value| key == "description" || (key == "type" && value.is_string()));
            own.entry("type").or_insert("object".into());
            return own;
        }
        if let Some(Value::String(reference)) = own.shift_remove("$ref") {
            let is_circular = reference == "#" || self.following.contains(&reference);
            let target = if is_circular {
                None
            } else {
                reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer))
            };
            self.following.push(reference);
            inherit(&mut own, self.flatten(target.unwrap_or(&json!({"type": "object"})), depth + 1));
        }
        if let Some(Value::Array(parts)) = own.shift_remove("allOf") {
            for part in &parts {
                inherit(&mut own, self.flatten(part, depth + 1));
            }
        }
        own
    }

    fn alternatives(&mut self, mut shared: Schema, branches: &[Value], depth: usize) -> Schema {
        let mut outer: Schema =
            ["description", "default"].iter().filter_map(|key| shared.shift_remove_entry(*key)).collect();
        let mut rewritten = Vec::new();
        let mut is_nullable = false;
        for branch in branches {
            if branch["type"] == "null" {
                is_nullable = !self.is_strict;
                continue;
            }
            let mut branch = branch.as_object().cloned().unwrap_or_default();
            inherit(&mut branch, shared.clone());
            rewritten.push(self.rewrite(&branch.into(), depth + 1));
            if self.parts > MAX_PARTS {
                break;
            }
        }
        if is_nullable {
            rewritten.push(Schema::from_iter([("type".into(), "null".into())]));
        }
        match rewritten.len() {
            0 => inherit(&mut outer, self.single(shared, depth)),
            1 => inherit(&mut outer, rewritten.remove(0)),
            _ => drop(outer.insert("anyOf".into(), rewritten.into())),
        }
        outer
    }

    fn single(&mut self, mut schema: Schema, depth: usize) -> Schema {
        if let Some(constant) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([constant]));
        }
        if self.is_strict && !schema.get("type").is_some_and(Value::is_string) {
            schema.insert("type".into(), likely_type(&schema).into());
        }
        if self.is_strict
            && let Some(Value::Array(values)) = schema.get_mut("enum")
        {
            values.retain(|value| !value.is_null());
        }
        if schema.get("type").is_some_and(|kind| kind == "array") {
            schema.entry("items").or_insert(json!({}));
        }
        for (key, value) in &mut schema {
            match (key.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    for property in properties.values_mut() {
                        *property = self.rewrite(property, depth + 1).into();
                    }
                }
                ("additionalProperties", value) if value.as_object().is_none_or(Map::is_empty) => {
                    *value = (*value != false).into();
                }
                ("items" | "additionalProperties", value) => {
                    *value = self.rewrite(value.get(0).unwrap_or(value), depth + 1).into();
                }
                _ => {}
            }
        }
        schema
    }
}

fn take_branches(schema: &mut Schema) -> Option<Vec<Value>> {
    if let Some(Value::Array(branches)) = schema.shift_remove("anyOf").or_else(|| schema.shift_remove("oneOf")) {
        return Some(branches);
    }
    let branches = schema.get("type")?.as_array()?.iter().map(|kind| json!({"type": kind})).collect();
    schema.shift_remove("type");
    Some(branches)
}

/// Adds what `schema` lacks. Properties and required names add up.
fn inherit(schema: &mut Schema, from: Schema) {
    for (key, value) in from {
        match (key.as_str(), schema.get_mut(&key), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                for (name, property) in more {
                    own.entry(name).or_insert(property);
                }
            }
            ("required", Some(Value::Array(own)), Value::Array(mut more)) => {
                more.retain(|name| !own.contains(name));
                own.extend(more);
            }
            (_, Some(_), _) => {}
            (_, None, value) => drop(schema.insert(key, value)),
        }
    }
}

fn likely_type(schema: &Schema) -> &'static str {
    let has = |keys: &[&str]| keys.iter().any(|key| schema.contains_key(*key));
    match schema.get("enum").and_then(|values| values.get(0)).or(schema.get("default")) {
        _ if has(&["properties", "additionalProperties", "required"]) => "object",
        _ if has(&["items"]) => "array",
        _ if has(&["minimum", "maximum"]) => "number",
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        Some(Value::Array(_)) => "array",
        Some(Value::Object(_)) => "object",
        _ => "string",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_inlined_and_every_value_is_typed() {
        let schema = json!({
            "$schema": "draft",
            "definitions": {"Node": {"properties": {"next": {"$ref": "#/definitions/Node"}}}},
            "properties": {
                "tree": {"$ref": "#/definitions/Node", "description": "a tree"},
                "id": {"type": "string", "anyOf": [{"format": "uuid"}, {"type": "integer"}, {"type": "null"}]},
                "limit": {"type": ["integer", "null"]},
                "level": {"enum": [1, 2]},
                "definitions": true,
                "tags": {"type": "array"},
            }
        });
        let expected = json!({"type": "object", "properties": {
            "tree": {"description": "a tree", "type": "object", "properties": {"next": {"type": "object"}}},
            "id": {"anyOf": [{"type": "string", "format": "uuid"}, {"type": "integer"}]},
            "limit": {"type": "integer"},
            "level": {"type": "number", "enum": [1, 2]},
            "definitions": {"type": "string"},
            "tags": {"type": "array", "items": {"type": "string"}},
        }});
        assert_eq!(portable(&schema, true), expected);
        assert_eq!(portable(&expected, true), expected);
        assert_eq!(portable(&Value::Null, true), json!({"type": "object", "properties": {}}));
    }

    #[test]
    fn only_a_strict_vendor_loses_any_values_and_nulls() {
        let schema = json!({"properties": {"value": {"description": "any"}, "limit": {"type": ["integer", "null"]}}});
        let kept =
            json!({"value": {"description": "any"}, "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}});
        assert_eq!(portable(&schema, false)["properties"], kept);
    }

    #[test]
    fn references_that_multiply_stay_small() {
        let level = |at: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", at + 1)});
            (at.to_string(), json!({"properties": {"a": next, "b": next, "c": next}}))
        };
        let schema = json!({"$defs": (0..30).map(level).collect::<Schema>(), "$ref": "#/$defs/0"});
        assert!(portable(&schema, true).to_string().len() < 100_000);
    }
}
