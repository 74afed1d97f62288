//! What the user has given for one server. Only the user can read the file, and its secrets are masked.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::Entry;
use crate::config::Config;
use crate::i18n::{Message, message};
use crate::text::Secrets;
use crate::workspace::{content_hash, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    version: u32,
    /// The answers for `${input:ID}`.
    pub inputs: BTreeMap<String, Answered>,
}

#[derive(Serialize, Deserialize)]
pub struct Answered {
    pub value: String,
    pub is_secret: bool,
}

#[derive(Clone)]
pub struct CredentialFile {
    path: PathBuf,
    secrets: Secrets,
}

impl CredentialFile {
    /// Answers belong to an entry, and are asked for again if it is pointed elsewhere.
    pub fn of_entry(entry: &Entry, config: &Config) -> Self {
        Self::named(&format!("{}\n{}\n{}", entry.file.display(), entry.name, entry.target().1), config)
    }

    fn named(key: &str, config: &Config) -> Self {
        let path = config.home.join("mcp-logins").join(format!("{}.json", content_hash(key.as_bytes())));
        Self { path, secrets: config.secrets.clone() }
    }

    pub fn read(&self) -> io::Result<Saved> {
        let unusable = |cause: Message| {
            io::Error::other(message!(
                "%{path} %{cause}; `paicli mcp logout` removes it",
                path = self.path.display(),
                cause
            ))
        };
        let Some(text) = read_user_text(&self.path, MAX_FILE_BYTES)? else { return Ok(Saved::default()) };
        let saved: Saved = serde_json::from_str(&text).map_err(|_| unusable(message!("is damaged")))?;
        if saved.version > VERSION {
            return Err(unusable(message!("is from a newer PaiCLI")));
        }
        self.mask(&saved);
        Ok(saved)
    }

    pub fn change(&self, edit: impl FnOnce(&mut Saved)) -> io::Result<()> {
        let mut saved = self.read()?;
        edit(&mut saved);
        saved.version = VERSION;
        self.mask(&saved);
        write_private(&self.path, &serde_json::to_vec_pretty(&saved)?)
    }

    /// Returns whether there was a file.
    pub fn remove(&self) -> io::Result<bool> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    fn mask(&self, saved: &Saved) {
        let answers = saved.inputs.values().filter(|answer| answer.is_secret).map(|answer| answer.value.as_str());
        self.secrets.add(answers.map(String::from));
    }
}
