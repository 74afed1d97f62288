//! The built-in vendors, with what the settings files add and override.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

use super::file::SettingsFile;
use super::sections::providers::{Traits, Vendor};
use super::tree::{self, Tree};

/// The provider that `PAICLI_BASE_URL` describes when it is no known vendor.
pub const CUSTOM: &str = "custom";

/// By name, in the order of the file.
static PRESETS: LazyLock<Tree> = LazyLock::new(|| {
    let file: HashMap<String, Vec<Value>> = toml::from_str(include_str!("vendors.toml")).unwrap_or_default();
    file.into_values().flatten().filter_map(|preset| Some((preset["name"].as_str()?.into(), preset))).collect()
});

/// A built-in vendor's own name for any of its spellings; otherwise the name in lower case.
pub fn canonical(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let has_alias = |preset: &Value| preset["aliases"].as_array().is_some_and(|all| all.iter().any(|one| *one == name));
    PRESETS.iter().find(|(_, preset)| has_alias(preset)).map_or(name.clone(), |(own, _)| own.clone())
}

pub fn is_built_in_prefix(prefix: &str) -> bool {
    PRESETS.values().filter_map(|preset| preset["variablePrefixes"].as_array()).flatten().any(|known| known == prefix)
}

pub struct Vendors {
    all: Vec<Vendor>,
    /// The `providers` of each file, the weakest first.
    overrides: Vec<Tree>,
}

impl Vendors {
    /// `files` come weakest first.
    pub(super) fn new(files: &[&SettingsFile]) -> Self {
        let overrides: Vec<Tree> =
            files.iter().filter_map(|file| file.tree.get("providers")?.as_object().cloned()).collect();
        let mut merged = PRESETS.clone();
        overrides.iter().for_each(|providers| tree::merge(&mut merged, providers));
        merged.entry(CUSTOM).or_insert(Tree::new().into());
        let vendor = |(name, entry): (String, Value)| {
            let mut vendor: Vendor = serde_json::from_value(entry).ok()?;
            if vendor.title.is_empty() {
                vendor.title.clone_from(&name);
            }
            Some(Vendor { name, ..vendor })
        };
        Self { all: merged.into_iter().filter_map(vendor).collect(), overrides }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Vendor> {
        self.all.iter()
    }

    pub fn find(&self, name: &str) -> Option<&Vendor> {
        let name = canonical(name);
        let has_alias = |vendor: &&Vendor| vendor.aliases.iter().any(|alias| alias.trim().to_lowercase() == name);
        self.iter().find(|vendor| vendor.name == name).or_else(|| self.iter().find(has_alias))
    }

    /// Later wins: the preset, the preset's model, then each file's provider and its model.
    pub fn traits(&self, vendor: &str, model: &str) -> Traits {
        let is_gateway = !PRESETS.contains_key(vendor) || vendor == "openrouter";
        let mut merged = if is_gateway { facts_behind_gateway(model) } else { Tree::new() };
        for providers in [&*PRESETS].into_iter().chain(&self.overrides) {
            let Some(entry) = providers.get(vendor) else { continue };
            for layer in [Some(entry), model_entry(entry, model)].into_iter().flatten().filter_map(Value::as_object) {
                if layer.contains_key("price") {
                    merged.shift_remove("price");
                }
                tree::merge(&mut merged, layer);
            }
        }
        serde_json::from_value(merged.into()).unwrap_or_default()
    }
}

impl Vendor {
    /// Such as `KIMI_API_KEY` and `MOONSHOT_API_KEY` for the suffix `API_KEY`.
    pub fn variables(&self, suffix: &str) -> Vec<String> {
        self.variable_prefixes.iter().map(|prefix| format!("{prefix}_{suffix}")).collect()
    }

    pub fn needs_key(&self) -> bool {
        !self.local && PRESETS.contains_key(&self.name)
    }
}

fn model_entry<'a>(vendor: &'a Value, model: &str) -> Option<&'a Value> {
    let entries = || vendor["models"].as_object().into_iter().flatten();
    let by_start = || entries().find(|(id, _)| id.strip_suffix('*').is_some_and(|start| model.starts_with(start)));
    entries().find(|(id, _)| id.eq_ignore_ascii_case(model)).or_else(by_start).map(|(_, entry)| entry)
}

/// What stays true of a known model on someone else's server. Its price and switches do not.
fn facts_behind_gateway(model: &str) -> Tree {
    let model = model.rsplit('/').next().unwrap_or(model);
    let known = PRESETS.values().find_map(|vendor| Some([vendor, model_entry(vendor, model)?]));
    let fields = known.into_iter().flatten().filter_map(Value::as_object).flatten();
    let travels = |key: &str| ["contextWindow", "images", "reasoning", "echoReasoning"].contains(&key);
    fields.filter(|(key, _)| travels(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_fits_the_types() {
        assert_eq!(PRESETS.len(), 14);
        for (name, preset) in PRESETS.iter() {
            let vendor: Vendor = tree::typed(preset).unwrap();
            tree::typed::<Traits>(preset).unwrap();
            for model in vendor.models.values() {
                assert!(tree::typed::<Traits>(model).unwrap().context_window.is_some(), "{name}");
            }
            let scheme = if vendor.local { "http://localhost:" } else { "https://" };
            assert!(vendor.endpoints.iter().all(|endpoint| endpoint.url.starts_with(scheme)), "{name}");
            assert!(vendor.local || vendor.model.is_some(), "{name}");
        }
    }

    #[test]
    fn names_are_read_in_any_spelling() {
        assert_eq!(["Kimi ", "Moonshot", "智谱", "MyOwn"].map(canonical), ["kimi", "kimi", "glm", "myown"]);
    }
}
