//! Settings as JSON trees, before they get their types.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A JSON object of settings.
pub type Tree = Map<String, Value>;

/// A value of the wrong type.
#[derive(Debug)]
pub struct Mismatch {
    pub path: Vec<String>,
    pub cause: String,
}

/// Lays `over` on `base`: objects merge, and anything else replaces.
pub fn merge(base: &mut Tree, over: &Tree) {
    for (key, value) in over {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge(base, over),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// Removes the nulls from the tree and from the objects and lists in it, so that they count as absent.
pub fn drop_nulls(tree: &mut Tree) {
    tree.retain(|_, value| !value.is_null());
    for value in tree.values_mut() {
        match value {
            Value::Object(inner) => drop_nulls(inner),
            Value::Array(items) => {
                items.retain(|item| !item.is_null());
                for fields in items.iter_mut().filter_map(Value::as_object_mut) {
                    drop_nulls(fields);
                }
            }
            _ => {}
        }
    }
}

/// The value at a path of keys, if there is one.
pub fn get<'a>(tree: &'a Tree, path: &[&str]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(tree.get(*first)?, |value, key| value.get(key))
}

/// Sets the value at a path of keys. Whatever is in the way and is no object is replaced by one.
pub fn set(tree: &mut Tree, path: &[&str], value: Value) {
    match path {
        [] => {}
        [last] => drop(tree.insert(last.to_string(), value)),
        [first, rest @ ..] => {
            let slot = tree.entry(*first).or_insert(Value::Null);
            let mut inner = slot.as_object_mut().map(std::mem::take).unwrap_or_default();
            set(&mut inner, rest, value);
            *slot = inner.into();
        }
    }
}

/// Every value that is no object, with the keys that lead to it.
pub fn leaves(tree: &Tree) -> Vec<(Vec<&str>, &Value)> {
    let mut found = Vec::new();
    for (key, value) in tree {
        match value {
            Value::Object(inner) => {
                found.extend(leaves(inner).into_iter().map(|(path, leaf)| ([&[key.as_str()], &*path].concat(), leaf)));
            }
            leaf => found.push((vec![key.as_str()], leaf)),
        }
    }
    found
}

/// Deserializes `value`. The error names the keys that lead to what does not fit.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Mismatch> {
    serde_path_to_error::deserialize(value).map_err(|error| Mismatch {
        path: error.path().iter().map(ToString::to_string).collect(),
        cause: error.into_inner().to_string(),
    })
}
