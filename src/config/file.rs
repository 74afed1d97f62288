//! One `config.json`: reading it as people save it, and changing it without loss.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sections::providers::{Traits, Vendor};
use super::tree::{self, Mismatch, Tree};
use super::{ConfigError, Settings, comments, spelling, vendors};
use crate::i18n::{Message, message, tr};
use crate::text::one_line;
use crate::workspace::{open_private, read_user_text, write_private};

pub const MAX_SETTINGS_FILE_BYTES: u64 = 1 << 20;

/// One parsed `config.json`. It has no nulls, has providers under their own names, and fits the settings' types.
#[derive(Clone, Debug, Default)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub tree: Tree,
}

impl SettingsFile {
    /// Reads and checks the file, and warns of likely typos. An absent or blank file holds nothing.
    pub fn read(path: PathBuf, warnings: &mut Vec<String>) -> Result<Self, ConfigError> {
        let (text, mut tree) = parse(&path)?;
        tree::drop_nulls(&mut tree);
        for (written, meant) in spelling::respell(&mut tree) {
            let place = tr!(
                "%{path}, line %{line}",
                path = path.display(),
                line = line_of(&text, std::slice::from_ref(&written))
            );
            warnings.push(tr!(
                "%{place}: \"%{written}\" is no setting, and is skipped. Did you mean \"%{meant}\"?",
                place,
                written,
                meant
            ));
        }
        let broken = |Mismatch { path: keys, cause }| {
            // A mistyped key may be a secret, and serde quotes what it found.
            let is_secret = keys.last().is_some_and(|key| names_a_key(key));
            let cause = if is_secret {
                message!("expected text in quotes")
            } else {
                Message::looked_up(&one_line(&cause, 300))
            };
            let cause = message!(
                "line %{line}, at %{keys}: %{cause}",
                line = line_of(&text, &keys),
                keys = one_line(&keys.join("."), 200),
                cause
            );
            ConfigError::File { file: path.clone(), cause }
        };
        check_providers(&tree).map_err(broken)?;
        tree::typed::<Settings>(&tree.clone().into()).map_err(broken)?;
        normalise_providers(&mut tree);
        Ok(Self { path, tree })
    }

    /// The trimmed text at a path of keys, or `None` if it is absent, blank or not text.
    pub fn text(&self, path: &[&str]) -> Option<&str> {
        tree::get(&self.tree, path)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// The values of all settings whose names mark them as secret, without any `Bearer` prefix.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let leaves = tree::leaves(&self.tree).into_iter();
        let secret = leaves.filter(|(path, _)| path.last().is_some_and(|key| names_a_key(key)));
        secret.filter_map(|(_, value)| Some(value.as_str()?.trim().trim_start_matches("Bearer ").to_string()))
    }
}

/// Whether the name of a setting or variable suggests that its value is a secret.
pub fn names_a_key(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "password", "authorization"].iter().any(|ending| name.ends_with(ending))
}

/// Sets values in the file as it is now, and keeps all else. A broken file is left alone.
pub fn save(path: &Path, changes: &[(&[&str], Value)]) -> Result<(), ConfigError> {
    let unwritable = |source| ConfigError::Save { file: path.into(), source };
    let lock = open_private(&path.with_extension("json.lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    let mut tree = read_object(path)?;
    for (keys, value) in changes {
        let mut keys = keys.to_vec();
        // The user's own spelling of a provider stays, so that it does not get two entries.
        let spelled = match *keys {
            ["providers", name, ..] => tree
                .get("providers")
                .and_then(Value::as_object)
                .and_then(|providers| providers.keys().rfind(|written| vendors::canonical(written) == name).cloned()),
            _ => None,
        };
        if let Some(spelled) = &spelled {
            keys[1] = spelled;
        }
        tree::set(&mut tree, &keys, value.clone());
    }
    write_private(path, with_comments_of(path, &tree)?.as_bytes()).map_err(unwritable)
}

/// The text to save so that the file holds `tree`, with the comments and the layout that it has now.
pub fn with_comments_of(path: &Path, tree: &Tree) -> Result<String, ConfigError> {
    Ok(comments::rewritten(&parse(path)?.0, tree))
}

/// A JSON file of settings. An absent or blank one holds nothing.
pub fn read_object(path: &Path) -> Result<Tree, ConfigError> {
    Ok(parse(path)?.1)
}

fn parse(path: &Path) -> Result<(String, Tree), ConfigError> {
    let broken = |cause: Message| ConfigError::File { file: path.into(), cause };
    let text = read_user_text(path, MAX_SETTINGS_FILE_BYTES).map_err(|error| broken(Message::of(error)))?;
    let text = text.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok((text, Tree::new()));
    }
    match comments::parse(&text) {
        Ok(Value::Object(tree)) => Ok((text, tree)),
        Ok(_) => Err(broken(message!("line 1 must open an object with {"))),
        Err(error) => Err(broken(Message::of(error))),
    }
}

fn check_providers(tree: &Tree) -> Result<(), Mismatch> {
    fn check<T: serde::de::DeserializeOwned>(value: &Value, at: &[&str]) -> Result<T, Mismatch> {
        tree::typed(value).map_err(|Mismatch { path, cause }| Mismatch {
            path: at.iter().map(ToString::to_string).chain(path).collect(),
            cause,
        })
    }
    fn check_traits(value: &Value, at: &[&str]) -> Result<(), Mismatch> {
        for (api, on_wire) in &check::<Traits>(value, at)?.apis {
            check::<Traits>(on_wire, &[at, &["apis", api]].concat())?;
        }
        Ok(())
    }
    if let Some(name) = tree.get("defaultProvider") {
        check::<String>(name, &["defaultProvider"])?;
    }
    if let Some(llm) = tree.get("llm") {
        check::<Tree>(llm, &["llm"])?;
    }
    let Some(providers) = tree.get("providers") else { return Ok(()) };
    for (name, entry) in &check::<Tree>(providers, &["providers"])? {
        check::<Tree>(entry, &["providers", name])?;
        check_traits(entry, &["providers", name])?;
        for (id, model) in &check::<Vendor>(entry, &["providers", name])?.models {
            check_traits(model, &["providers", name, "models", id])?;
        }
    }
    Ok(())
}

/// Files each provider under its own name, and turns the Python port's `llm` into such an entry
/// where it names one.
fn normalise_providers(tree: &mut Tree) {
    let mut providers = Tree::new();
    if let Some(Value::Object(mut llm)) = tree.shift_remove("llm") {
        drop_blanks(&mut llm);
        llm.retain(|field, _| spelling::LLM_FIELDS.contains(&field.as_str()));
        match llm.shift_remove("provider") {
            Some(Value::String(name)) => {
                providers.insert(vendors::canonical(&name), llm.into());
                tree.entry("defaultProvider").or_insert(name.into());
            }
            _ => drop(tree.insert("llm".into(), llm.into())),
        }
    }
    if let Some(Value::Object(written)) = tree.shift_remove("providers") {
        for (name, mut entry) in written {
            if let Some(fields) = entry.as_object_mut() {
                drop_blanks(fields);
            }
            tree::merge(&mut providers, &Tree::from_iter([(vendors::canonical(&name), entry)]));
        }
    }
    if !providers.is_empty() {
        tree.insert("providers".into(), providers.into());
    }
}

/// Blank text counts as absent.
fn drop_blanks(entry: &mut Tree) {
    entry.retain(|_, value| value.as_str().is_none_or(|text| !text.trim().is_empty()));
}

/// The line of the last of `keys`, each being looked for after the one before.
fn line_of(text: &str, keys: &[String]) -> usize {
    let rest =
        keys.iter().fold(text, |rest, key| rest.split_once(&format!("\"{key}\"")).map_or(rest, |(_, rest)| rest));
    text.matches('\n').count() - rest.matches('\n').count() + 1
}
