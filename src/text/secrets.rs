//! Hiding known keys in what is stored or shown, and the names of files that hold others.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;
use sha2::{Digest, Sha256};

pub const MASK: &str = "[secret masked]";

/// Shorter values, such as a local server's `none`, would mask ordinary words.
const MIN_SECRET_BYTES: usize = 8;

/// A value of letters alone is a secret only from this length on. `lm-studio` and `localhost` are ordinary text.
const MIN_WORDY_SECRET_BYTES: usize = 12;
/// The words of the dummy keys that servers with no login tell their users to send.
const DUMMY_WORDS: &[&str] = &[
    "sk",
    "no",
    "not",
    "none",
    "key",
    "api",
    "needed",
    "required",
    "used",
    "unused",
    "dummy",
    "placeholder",
    "empty",
    "your",
    "here",
    "local",
    "any",
    "string",
    "lm",
    "studio",
    "lmstudio",
    "ollama",
    "llama",
    "cpp",
    "vllm",
    "xxx",
];
const SECRET_NAMES: &[&str] = &[".envrc", ".netrc", ".pgpass", ".pypirc", ".git-credentials", ".htpasswd"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".gnupg", ".aws", ".kube"];
const KEY_NAMES: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const KEY_ENDINGS: &[&str] = &["pem", "key", "p12", "pfx", "jks", "keystore", "ppk"];
/// `.env.example` and the like hold no real values.
const SAMPLE_ENDINGS: &[&str] = &["example", "sample", "template", "dist", "defaults", "pub"];

/// The keys to mask in text. Clones share their keys, so one that a login adds later is masked everywhere.
#[derive(Clone, Default)]
pub struct Secrets {
    /// The longest first, so that a key that holds another is masked whole.
    values: Arc<RwLock<Arc<[String]>>>,
}

impl Secrets {
    /// Starts with those of `values` that `add` would take.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self::default();
        secrets.add(values);

        secrets
    }

    /// Masks these values too from now on. One that is too short, or a known dummy key, is ignored.
    pub fn add(&self, values: impl IntoIterator<Item = String>) {
        let mut known = self.values.write();
        let values = values.into_iter().map(|value| value.trim().to_string());
        let mut all: Vec<_> = values.filter(|value| can_be_secret(value)).chain(known.iter().cloned()).collect();
        all.sort_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
        all.dedup();
        *known = all.into();
    }

    fn values(&self) -> Arc<[String]> {
        self.values.read().clone()
    }

    /// Replaces each known key in `text` by `MASK`. The result is borrowed if there was nothing to hide.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for value in self.values().iter() {
            if memchr::memmem::find(text.as_bytes(), value.as_bytes()).is_some() {
                text = Cow::Owned(text.replace(value, MASK));
            }
        }
        text
    }

    /// Masks `text`, and adds a fingerprint for each mask in the result. A mask that was there before gets an empty
    /// one.
    pub fn mask_reversibly(&self, text: &str, fingerprints: &mut Vec<String>) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut rest = text;
        let values = self.values();
        loop {
            let sought = values.iter().map(String::as_str).chain([MASK]);
            let first = sought.filter_map(|value| Some((rest.find(value)?, value))).min_by_key(|(at, _)| *at);
            let Some((at, value)) = first else { return masked + rest };
            masked.extend([rest.split_at(at).0, MASK]);
            fingerprints.push(if value == MASK { String::new() } else { fingerprint(value) });
            rest = rest.split_at(at + value.len()).1;
        }
    }

    /// Reverses `mask_reversibly`. Returns `None` if one of the keys is no longer known.
    pub fn unmask<'a>(&self, text: &str, fingerprints: &mut impl Iterator<Item = &'a String>) -> Option<String> {
        let mut pieces = text.split(MASK);
        let mut whole = pieces.next()?.to_string();
        for piece in pieces {
            let wanted = fingerprints.next()?;
            if wanted.is_empty() {
                whole.push_str(MASK);
            } else {
                whole.push_str(self.values().iter().find(|value| fingerprint(value) == *wanted)?);
            }
            whole.push_str(piece);
        }
        Some(whole)
    }

    /// Masks the next `piece` of a stream. An ending that may be the start of a key waits in `held`.
    pub fn mask_piece(&self, held: &mut String, piece: &str) -> String {
        held.push_str(piece);
        let mut ready = self.mask(held).into_owned();
        let values = self.values();
        let starts = values.iter().flat_map(|value| value.char_indices().map(|(at, _)| value.split_at(at).0));
        let waiting = starts.filter(|start| ready.ends_with(start)).map(str::len).max().unwrap_or(0);
        *held = ready.split_off(ready.len() - waiting);
        ready
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.values().len())
    }
}

/// Three bytes of a hash tell a user's few keys apart, and are too few to find a key from.
fn fingerprint(value: &str) -> String {
    Sha256::digest(value).iter().take(3).map(|byte| format!("{byte:02x}")).collect()
}

/// Masking a dummy key would hide an ordinary word in every file that the model reads.
fn can_be_secret(value: &str) -> bool {
    let is_wordy = value.chars().all(|c| c.is_ascii_lowercase() || c == '-') && !value.starts_with("sk-");
    let is_dummy = value.to_lowercase().split(['-', '_', ' ', '.']).all(|word| DUMMY_WORDS.contains(&word));
    !is_dummy && value.len() >= if is_wordy { MIN_WORDY_SECRET_BYTES } else { MIN_SECRET_BYTES }
}

/// Whether a file of this name usually holds keys or passwords.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_key = KEY_NAMES.iter().any(|key| name.starts_with(key) && (ending.is_empty() || ending == "bak"));
    let is_secret = name.starts_with(".env.") || ending == "env" || KEY_ENDINGS.contains(&ending);
    let is_login = name == ".npmrc" || name.trim_start_matches('.') == "credentials";
    (is_key || is_secret || is_login || SECRET_NAMES.contains(&name.as_str())) && !SAMPLE_ENDINGS.contains(&ending)
}

/// Whether any part of `path` is a folder that usually holds keys, such as `.ssh`.
pub fn is_in_secret_folder(path: &Path) -> bool {
    path.iter().any(|part| SECRET_FOLDERS.iter().any(|folder| part == *folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_names_are_told_from_their_harmless_neighbours() {
        for name in
            [".env", ".ENV", ".env.local", "prod.env", "id_rsa", "id_ed25519_work", "tls.key", "a.pem", ".netrc"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [".env.example", "id_rsa.pub", "env", "env.rs", "environment.ts", "key", "keys.py", "id_rsa.md"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn reversible_masking_gives_the_same_bytes_back_while_the_keys_are_known() {
        let secrets = Secrets::new(["sk-made-up-0123", "sk-made-up-01234567"].map(String::from));
        let text = format!("密钥 sk-made-up-01234567 {MASK}sk-made-up-0123");
        let mut fingerprints = Vec::new();
        let masked = secrets.mask_reversibly(&text, &mut fingerprints);
        assert_eq!(masked, secrets.mask(&text));
        assert_eq!(secrets.unmask(&masked, &mut fingerprints.iter()), Some(text));
        assert_eq!(Secrets::default().unmask(&masked, &mut fingerprints.iter()), None);
    }

    #[test]
    fn a_key_is_masked_wherever_the_stream_is_cut() {
        let secrets = Secrets::new(["sk-made-up-0123".to_string(), "none".to_string()]);
        let text = "密钥 sk-made-up-0123, none, sk-made";
        for (at, _) in text.char_indices() {
            let mut held = String::new();
            let (first, second) = text.split_at(at);
            let masked = secrets.mask_piece(&mut held, first) + &secrets.mask_piece(&mut held, second);
            assert_eq!(masked + &held, format!("密钥 {MASK}, none, sk-made"));
        }
    }
}
