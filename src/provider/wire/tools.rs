//! The list of tools, under names that every vendor takes.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::schema::portable;
use crate::config::sections::providers::Traits;
use crate::protocol::{Api, ToolSpec};
use crate::workspace::content_hash;

const MAX_NAME_BYTES: usize = 64;
const HASH_DIGITS: usize = 8;

/// The name under which a tool is sent to a vendor. A name that had to change ends in a hash of the real one, so that
/// no two become the same.
pub fn wire_name<'a>(name: &'a str, traits: &Traits) -> Cow<'a, str> {
    let longest = traits.longest_tool_name.map_or(MAX_NAME_BYTES, |longest| longest.get() as usize);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && name.len() <= longest && name.chars().all(is_allowed) {
        return name.into();
    }
    let letters =
        (!starts_well).then_some('t').into_iter().chain(name.chars().map(|c| if is_allowed(c) { c } else { '_' }));
    let start: String = letters.take(longest.saturating_sub(HASH_DIGITS + 1).max(1)).collect();
    format!("{start}_{}", crate::text::head(&content_hash(name.as_bytes()), HASH_DIGITS)).into()
}

/// The JSON of a list of tools. It is kept, since most requests repeat the list.
pub struct ToolList {
    pub specs: Vec<ToolSpec>,
    pub json: Box<RawValue>,
}

impl ToolList {
    /// Encodes the tools for `api`. Those past the model's limit on the number of tools are left out.
    pub fn new(specs: &[ToolSpec], traits: &Traits, api: Api) -> serde_json::Result<Self> {
        let entry = |spec: &ToolSpec| {
            let parameters = portable(&spec.parameters, traits.strict_schemas);
            super::of(api).tool(&wire_name(&spec.name, traits), &spec.description, parameters)
        };
        let most = traits.most_tools.map_or(usize::MAX, |most| most.get() as usize);
        Ok(Self { specs: specs.to_vec(), json: to_raw_value(&specs.iter().take(most).map(entry).collect::<Value>())? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_a_valid_one_of_its_own() {
        let valid = regex::Regex::new("^[A-Za-z][A-Za-z0-9_-]{0,63}$").unwrap();
        let long = "x".repeat(128);
        let names = ["read_file", "a.b", "a b", "a_b", "1st", "查询", "搜索", "", &long, &format!("{long}y")];
        let sent: std::collections::HashSet<_> = names.iter().map(|name| wire_name(name, &Traits::default())).collect();
        assert_eq!(sent.len(), names.len());
        assert!(sent.contains("read_file") && sent.iter().all(|name| valid.is_match(name)), "{sent:?}");
    }
}
