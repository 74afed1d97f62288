//! What the user has given for one server. Only the user can read the file, and its secrets are masked.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};

use super::file::Entry;
use crate::config::Config;
use crate::i18n::{Message, message};
use crate::text::Secrets;
use crate::workspace::{content_hash, open_private, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
const LOCK_RETRY: Duration = Duration::from_millis(50);

/// The content of a `CredentialFile`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    version: u32,
    /// The client's id and the tokens of an OAuth login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<StoredCredentials>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<String>,
    /// The answers for `${input:ID}`.
    pub inputs: BTreeMap<String, Answered>,
}

/// The user's answer for one `${input:ID}`.
#[derive(Serialize, Deserialize)]
pub struct Answered {
    pub value: String,
    pub is_secret: bool,
}

/// The private file that holds one server's login or input answers.
#[derive(Clone)]
pub struct CredentialFile {
    path: PathBuf,
    secrets: Secrets,
}

impl CredentialFile {
    /// The file for a server's login. Tokens belong to an address, so a server of the same name elsewhere never gets
    /// them.
    pub fn of_address(url: &url::Url, config: &Config, secrets: &Secrets) -> Self {
        Self::named(url.as_str(), config, secrets)
    }

    /// The file for a server's inputs. Answers belong to an entry, and are asked for again if it is pointed elsewhere.
    pub fn of_entry(entry: &Entry, config: &Config, secrets: &Secrets) -> Self {
        Self::named(&format!("{}\n{}\n{}", entry.file.display(), entry.name, entry.target().1), config, secrets)
    }

    fn named(key: &str, config: &Config, secrets: &Secrets) -> Self {
        let path = config.home.join("mcp-logins").join(format!("{}.json", content_hash(key.as_bytes())));
        Self { path, secrets: secrets.clone() }
    }

    /// Reads the file, and adds its secrets to those that are masked. An absent file holds nothing.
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

    /// Waits until no other PaiCLI is changing the tokens, and keeps the others waiting while the result lives.
    pub async fn lock(&self) -> io::Result<File> {
        let lock = open_private(&self.path.with_extension("lock"))?;
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            tokio::time::sleep(LOCK_RETRY).await;
        }
        Ok(lock)
    }

    /// Reads the file, applies `edit` and writes it back. It takes no lock.
    pub fn change(&self, edit: impl FnOnce(&mut Saved)) -> io::Result<()> {
        let mut saved = self.read()?;
        edit(&mut saved);
        saved.version = VERSION;
        self.mask(&saved);
        write_private(&self.path, &serde_json::to_vec_pretty(&saved)?)
    }

    /// Whether a login is saved.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Deletes the file. Returns whether there was one.
    pub fn remove(&self) -> io::Result<bool> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    fn mask(&self, saved: &Saved) {
        let answers = saved.inputs.values().filter(|answer| answer.is_secret).map(|answer| answer.value.as_str());
        let response =
            serde_json::to_value(saved.oauth.as_ref().map(|oauth| &oauth.token_response)).unwrap_or_default();
        let tokens = ["access_token", "refresh_token", "id_token"].into_iter().filter_map(|key| response[key].as_str());
        self.secrets.add(answers.chain(tokens).chain(saved.client_secret.as_deref()).map(String::from));
    }
}

#[async_trait]
impl CredentialStore for CredentialFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(store_error)?.oauth)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.change(|saved| saved.oauth = Some(credentials)).map_err(store_error)
    }

    /// rmcp also asks for this when discovery fails for a moment. Tokens that it won't use do no harm, so they stay.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }

    /// A refresh token may be good for one use only, so two PaiCLIs take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.lock().await.map_err(store_error)?)))
    }
}

fn store_error(error: io::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
