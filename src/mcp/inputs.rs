//! VS Code's `${input:ID}`: a value that the user is asked for once.

use super::credentials::{Answered, CredentialFile};
use super::file::Entry;
use crate::config::Config;
use crate::text::{Secrets, one_line};

/// One input that an entry uses.
pub struct Input {
    id: String,
    /// The question.
    pub description: String,
    pub default: Option<String>,
    pub is_secret: bool,
}

impl Entry {
    /// The inputs that it uses, as its file describes them.
    pub fn used_inputs(&self) -> Vec<Input> {
        let written = self.written.to_string();
        let mut ids: Vec<_> =
            written.split("${input:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect();
        ids.sort_unstable();
        ids.dedup();
        let describe = |id: &str| {
            let mut declared = self.inputs.as_array().into_iter().flatten();
            let declared = declared.find(|input| input["id"] == id).cloned().unwrap_or_default();
            Input {
                id: id.into(),
                description: one_line(declared["description"].as_str().unwrap_or(id), 200),
                default: declared["default"].as_str().map(String::from),
                is_secret: declared["password"] == true,
            }
        };
        ids.into_iter().map(describe).collect()
    }

    /// Removes the saved answers. Returns whether there were any.
    pub fn forget_inputs(&self, config: &Config, secrets: &Secrets) -> std::io::Result<bool> {
        CredentialFile::of_entry(self, config, secrets).remove()
    }

    /// The saved answer, or else the default.
    pub fn input_value(&self, id: &str, config: &Config, secrets: &Secrets) -> Option<String> {
        let saved =
            CredentialFile::of_entry(self, config, secrets).read().ok().and_then(|mut saved| saved.inputs.remove(id));
        saved
            .map(|answer| answer.value)
            .or_else(|| self.used_inputs().into_iter().find(|input| input.id == id)?.default)
    }
}

impl Input {
    /// Whether it has a saved answer or a default.
    pub fn has_value(&self, entry: &Entry, config: &Config, secrets: &Secrets) -> bool {
        entry.input_value(&self.id, config, secrets).is_some()
    }

    /// Saves the user's answer in the entry's credential file.
    pub fn save(&self, value: String, entry: &Entry, config: &Config, secrets: &Secrets) -> std::io::Result<()> {
        let answer = Answered { value, is_secret: self.is_secret };
        CredentialFile::of_entry(entry, config, secrets)
            .change(|saved| drop(saved.inputs.insert(self.id.clone(), answer)))
    }
}
