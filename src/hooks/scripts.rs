//! Holding back a hook whose script has changed while PaiCLI ran, since a command of the model's may have done that.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::hook::Hook;
use crate::config::{Approvals, Config};
use crate::i18n::{Message, message, tr};
use crate::platform::RealPath;
use crate::protocol::{Block, Choice, Client, Level};
use crate::text::{Secrets, head_and_tail, one_line};
use crate::workspace::{Workspace, content_hash, read_limited, read_user_text, resolve_links};

/// A larger file is a program, and is known by its size and time.
const MAX_HASHED_BYTES: u64 = 4 << 20;
const MAX_SHOWN_CHARS: usize = 6000;

/// The scripts that the hooks name, as the user last agreed to them.
pub struct Scripts {
    config: Arc<Config>,
    workspace: Workspace,
    secrets: Secrets,
    /// Fingerprints by path.
    approved: Mutex<BTreeMap<String, String>>,
    /// The versions that the user said no to, or could not be asked about. It is held during a question.
    declined: tokio::sync::Mutex<HashSet<(String, String)>>,
}

impl Scripts {
    pub(super) fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets) -> Self {
        Self { config, workspace, secrets, approved: Mutex::default(), declined: Default::default() }
    }

    /// Notes the scripts as they are, before any command runs. What an earlier run left changed stays held.
    pub fn open(&self) {
        let mut approved = self.approved.lock();
        let paths: Vec<_> = self.config.hooks.iter().flat_map(|hook| &hook.scripts).collect();
        if paths.is_empty() || !approved.is_empty() {
            return;
        }
        approved.extend(paths.into_iter().map(|path| (key(path), fingerprint(path))));
        self.save(|stored| {
            for (path, now) in approved.iter_mut() {
                *now = stored.entry(path.clone()).or_insert_with(|| now.clone()).clone();
            }
        });
    }

    /// Forgets the unchanged scripts, so that the user may edit them freely until the next start.
    pub(super) fn close(&self) {
        let approved = self.approved.lock();
        if approved.is_empty() {
            return;
        }
        self.save(|stored| {
            for (path, known) in approved.iter() {
                if fingerprint(Path::new(path)) == *known {
                    stored.remove(path);
                } else {
                    stored.insert(path.clone(), known.clone());
                }
            }
        });
    }

    /// The user has approved an edit of `path`. That covers the script, if it was as approved `before`.
    pub fn accept_edit(&self, path: &Path, before: Option<&str>) {
        let before = before.map(|text| content_hash(text.as_bytes())).unwrap_or_default();
        for script in self.config.hooks.iter().flat_map(|hook| &hook.scripts) {
            let was_approved = self.approved.lock().get(&key(script)) == Some(&before);
            if was_approved && resolve_links(script).is_ok_and(|real| real == path) {
                self.accept(script, fingerprint(script));
            }
        }
    }

    /// Approves every script as it is now.
    pub fn accept_all(&self) {
        for script in self.config.hooks.iter().flat_map(|hook| &hook.scripts) {
            if let Some(known) = self.approved.lock().get_mut(&key(script)) {
                *known = fingerprint(script);
            }
        }
        self.save(|stored| stored.clone_from(&self.approved.lock()));
    }

    /// Whether one of the hook's scripts is not as it was approved.
    pub fn is_held(&self, hook: &Hook) -> bool {
        let mut known = Approvals::read(&self.config).unwrap_or_default().scripts;
        known.extend(self.approved.lock().clone());
        hook.scripts.iter().any(|script| known.get(&key(script)).is_some_and(|known| *known != fingerprint(script)))
    }

    /// Asks once about each new version of a script. The error says why the hook is held.
    pub(super) async fn approve(&self, hook: &Hook, client: &Client) -> Result<(), Message> {
        let mut declined = self.declined.lock().await;
        for script in &hook.scripts {
            let now = fingerprint(script);
            if self.approved.lock().get(&key(script)) == Some(&now) {
                continue;
            }
            let shown = one_line(&self.workspace.display(script), 200);
            let why = message!(
                "The %{event} hook is held, since its script %{shown} has changed. \
                 The user can put the script back, or look it over and run `paicli trust`.",
                event = hook.event,
                shown
            );
            let version = (key(script), now.clone());
            if declined.contains(&version) {
                return Err(why);
            }
            if !self.ask(script, &shown, client).await {
                declined.insert(version);
                client.notice(Level::Warning, &why);
                return Err(why);
            }
            self.accept(script, now);
        }
        Ok(())
    }

    async fn ask(&self, script: &Path, shown: &str, client: &Client) -> bool {
        let text = read_user_text(script, MAX_HASHED_BYTES)
            .ok()
            .flatten()
            .unwrap_or_else(|| tr!("(It can't be read.)").into());
        let detail = vec![
            Block::Text(
                tr!("A hook runs it outside the sandbox, and a command may have made the change. It now reads:").into(),
            ),
            Block::Text(head_and_tail(&self.secrets.mask(&text), MAX_SHOWN_CHARS)),
        ];
        let choices =
            vec![Choice::keyed('n', tr!("No, hold the hook")), Choice::keyed('y', tr!("Yes, run it as it is now"))];
        client.choose(tr!("%{shown} has changed. Run it?", shown), detail, choices).await == Some(1)
    }

    fn accept(&self, script: &Path, version: String) {
        self.approved.lock().insert(key(script), version.clone());
        self.save(|stored| drop(stored.insert(key(script), version)));
    }

    fn save(&self, edit: impl FnOnce(&mut BTreeMap<String, String>)) {
        if let Err(error) = Approvals::change(&self.config, |approvals| edit(&mut approvals.scripts)) {
            tracing::warn!("the hooks' scripts are watched for this run only: {error}");
        }
    }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// Empty if there is no such file.
fn fingerprint(path: &Path) -> String {
    let Ok(real) = path.real_path() else { return String::new() };
    match read_limited(&real, MAX_HASHED_BYTES) {
        Ok(bytes) => content_hash(&bytes),
        Err(_) => format!("{:?}", real.metadata().ok().map(|file| (file.len(), file.modified().ok()))),
    }
}
