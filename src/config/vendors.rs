//! The built-in vendors, with what the settings files add and override.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

use super::claude;
use super::file::SettingsFile;
use super::sections::providers::{Traits, Vendor};
use super::tree::{self, Tree};
use crate::protocol::{Api, wire_name};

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

/// Whether a built-in vendor reads variables that start like this, and those are not often another program's.
pub fn is_built_in_prefix(prefix: &str) -> bool {
    let presets = PRESETS.values().filter(|preset| preset["lastResort"] != true);
    presets.filter_map(|preset| preset["variablePrefixes"].as_array()).flatten().any(|known| known == prefix)
}

/// The table of vendors: the presets, with the settings files laid over them.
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
        for providers in &overrides {
            tree::merge(&mut merged, providers);
        }
        merged.entry(CUSTOM).or_insert(Tree::new().into());
        let vendor = |(name, entry): (String, Value)| {
            let mut vendor: Vendor = serde_json::from_value(entry).ok()?;
            if vendor.title.is_empty() {
                vendor.title.clone_from(&name);
            }
            // Whoever names a vendor's variables has set them for PaiCLI.
            vendor.last_resort &= !overrides.iter().any(|own| tree::get(own, &[&name, "variablePrefixes"]).is_some());
            Some(Vendor { name, ..vendor })
        };
        Self { all: merged.into_iter().filter_map(vendor).collect(), overrides }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Vendor> {
        self.all.iter()
    }

    /// The vendor with this name or alias, in any letter case.
    pub fn find(&self, name: &str) -> Option<&Vendor> {
        let name = canonical(name);
        let has_alias = |vendor: &&Vendor| vendor.aliases.iter().any(|alias| alias.trim().to_lowercase() == name);
        self.iter().find(|vendor| vendor.name == name).or_else(|| self.iter().find(has_alias))
    }

    /// The traits of a model on one wire. Later wins: the preset, the preset's model, then each file's provider and its
    /// model.
    pub fn traits(&self, vendor: &str, model: &str, api: Api) -> Traits {
        let is_gateway = !PRESETS.contains_key(vendor) || vendor == "openrouter";
        let start = if is_gateway { facts_behind_gateway(model, api) } else { Tree::new() };
        layered(start, [&*PRESETS].into_iter().chain(&self.overrides), vendor, model, Some(api))
    }

    /// Only the traits that the settings files set. Without `api`, what they set for a single wire is left out.
    pub fn own_traits(&self, vendor: &str, model: &str, api: Option<Api>) -> Traits {
        layered(Tree::new(), self.overrides.iter(), vendor, model, api)
    }

    /// Whether a file lists this vendor's endpoints in place of the preset's.
    pub fn has_own_endpoints(&self, vendor: &str) -> bool {
        self.overrides.iter().any(|own| tree::get(own, &[vendor, "endpoints"]).is_some())
    }
}

impl Vendor {
    /// The names of its variables, such as `KIMI_API_KEY` and `MOONSHOT_API_KEY` for the suffix `API_KEY`.
    pub fn variables(&self, suffix: &str) -> Vec<String> {
        let mut names: Vec<_> = self.variable_prefixes.iter().map(|prefix| format!("{prefix}_{suffix}")).collect();
        if self.name == claude::variables::VENDOR && self.last_resort {
            names.extend(claude::variables::further_variables(suffix).iter().map(ToString::to_string));
        }
        names
    }

    /// The words that find it in a list, in any interface language.
    pub fn keywords(&self) -> String {
        let kind = match self.name.as_str() {
            CUSTOM => "自定义 其他 兼容 中转",
            _ if self.local => "local 本地模型 本地服务 本机 离线",
            _ => "",
        };
        format!("{} {} {kind}", self.name, self.aliases.join(" "))
    }

    /// Whether it is a built-in hosted vendor. A local one, or one that the user has added, may work without a key.
    pub fn needs_key(&self) -> bool {
        !self.local && PRESETS.contains_key(&self.name)
    }
}

fn layered<'a>(
    mut merged: Tree,
    sources: impl Iterator<Item = &'a Tree>,
    vendor: &str,
    model: &str,
    api: Option<Api>,
) -> Traits {
    let api = api.as_ref().map(wire_name).unwrap_or_default();
    for entry in sources.filter_map(|providers| providers.get(vendor)) {
        let of_model = model_entry(entry, model).unwrap_or(&Value::Null);
        let layers = [entry, &entry["apis"][&api], of_model, &of_model["apis"][&api]];
        for layer in layers.into_iter().filter_map(Value::as_object) {
            if layer.contains_key("price") {
                merged.shift_remove("price");
            }
            tree::merge(&mut merged, layer);
        }
    }
    serde_json::from_value(merged.into()).unwrap_or_default()
}

fn model_entry<'a>(vendor: &'a Value, model: &str) -> Option<&'a Value> {
    let entries = || vendor["models"].as_object().into_iter().flatten();
    let by_start = || entries().find(|(id, _)| id.strip_suffix('*').is_some_and(|start| model.starts_with(start)));
    entries().find(|(id, _)| id.eq_ignore_ascii_case(model)).or_else(by_start).map(|(_, entry)| entry)
}

/// What stays true of a known model on someone else's server. Its price and switches do not.
fn facts_behind_gateway(model: &str, api: Api) -> Tree {
    let model = model.rsplit('/').next().unwrap_or(model);
    let Some(known) = PRESETS.values().find_map(|vendor| Some([vendor, model_entry(vendor, model)?])) else {
        // Only the server knows whether this model has efforts, so it is sent the one that the user asks for.
        return Tree::from_iter([("efforts".into(), ["low", "medium", "high", "xhigh", "max"].as_slice().into())]);
    };
    let mut travelling = vec!["contextWindow", "images", "reasoning", "echoReasoning", "efforts", "strictSchemas"];
    if api == Api::Messages {
        travelling.extend(["thinking", "thinkingSwitch", "alwaysThinks", "bindsThinking", "maxOutputTokens"]);
    }
    let fields = known.into_iter().filter_map(Value::as_object).flatten();
    fields
        .filter(|(key, _)| travelling.contains(&key.as_str()))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_fits_the_types() {
        assert_eq!(PRESETS.len(), 17);
        for (name, preset) in PRESETS.iter() {
            let vendor: Vendor = tree::typed(preset).unwrap();
            for on_wire in tree::typed::<Traits>(preset).unwrap().apis.values() {
                tree::typed::<Traits>(on_wire).unwrap();
            }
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
