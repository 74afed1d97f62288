//! Connections to MCP servers.

pub mod browser;
mod callback;
mod catalog;
mod connection;
mod credentials;
pub mod file;
mod handshake;
mod inputs;
mod launch;
pub mod oauth;
mod process;
mod schema;
mod server;
mod sse;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use catalog::{RemoteAction, RemoteTool};
pub use connection::{Connection, McpError};
use file::{Entry, Listed, Scope};
use futures_util::future::join_all;
use parking_lot::Mutex;
pub use server::{Server, State};
use tokio::sync::watch;

use crate::config::Config;
use crate::protocol::{Client, Level};
use crate::text::Secrets;

/// How long anything waits for a server that is still connecting. With our own start, under 8 s.
const MAX_CONNECT_WAIT: Duration = Duration::from_millis(7800);

/// The MCP servers of one project, which all its front ends share.
pub struct Mcp {
    shared: Arc<Shared>,
    /// Read once, because trust was judged on the files as they were at the start.
    project: OnceLock<Listed>,
    servers: Mutex<BTreeMap<String, Arc<Server>>>,
    /// Servers that were switched on or off for this run alone.
    switched: Mutex<HashMap<String, bool>>,
}

/// What each server's task has of the whole.
struct Shared {
    config: Arc<Config>,
    secrets: Secrets,
    /// The front ends that use the servers, and hear of their trouble.
    clients: Mutex<Vec<Client>>,
    changed: watch::Sender<()>,
}

impl Shared {
    fn warn(&self, text: &str) {
        for client in self.clients.lock().iter() {
            client.notice(Level::Warning, self.secrets.mask(text));
        }
    }
}

impl Mcp {
    /// Starts no server yet: the first `join` does.
    pub fn new(config: Arc<Config>, secrets: Secrets) -> Self {
        Self {
            shared: Arc::new(Shared { config, secrets, clients: Mutex::default(), changed: watch::Sender::new(()) }),
            project: OnceLock::new(),
            servers: Mutex::default(),
            switched: Mutex::default(),
        }
    }

    /// Tells `client` of any trouble from now on. The first to join makes the servers connect, in the background.
    pub fn join(&self, client: &Client) {
        let mut clients = self.shared.clients.lock();
        let is_first = clients.is_empty();
        clients.retain(|known| !known.is_same_front_end(client));
        clients.push(client.clone());
        drop(clients);
        if is_first {
            for problem in self.reload(None) {
                self.shared.warn(&problem);
            }
        }
    }

    /// Stops telling `client` of trouble. The last to leave stops the servers.
    pub async fn leave(&self, client: &Client) {
        self.shared.clients.lock().retain(|known| !known.is_same_front_end(client));
        if self.shared.clients.lock().is_empty() {
            self.shutdown().await;
        }
    }

    /// Starts, stops and replaces servers until they match the files, and replaces `restart` even if
    /// it matches. Returns what is wrong with the files.
    pub fn reload(&self, restart: Option<&str>) -> Vec<String> {
        let Listed { entries, problems } = self.listed();
        let mut servers = self.servers.lock();
        let mut old = std::mem::take(&mut *servers);
        for entry in entries {
            let server = match old.remove(&entry.name) {
                Some(same) if same.entry == entry && restart != Some(&entry.name) => same,
                previous => Server::start(entry, previous, self.shared.clone()),
            };
            servers.insert(server.entry.name.clone(), server);
        }
        for removed in old.values() {
            removed.stop();
        }
        self.shared.changed.send_replace(());
        problems
    }

    /// The servers that are configured, from all scopes. A project's server replaces the user's of the same name, once
    /// the project is trusted.
    pub fn listed(&self) -> Listed {
        let config = &self.shared.config;
        let project = self.project.get_or_init(|| Listed::read(config, Scope::Project)).clone();
        let user = Listed::read(config, Scope::User);
        let stored = if config.trusted { project.followed_by(user) } else { user.followed_by(project) };
        let mut listed = Listed::read(config, Scope::Run).followed_by(stored);
        let switched = self.switched.lock();
        for Entry { name, disabled, .. } in &mut listed.entries {
            *disabled = switched.get(name).map_or(*disabled, |on| !on);
        }
        listed
    }

    /// Turns a server on or off without changing its file. It takes effect at the next `reload`.
    pub fn switch_for_this_run(&self, name: &str, on: bool) {
        self.switched.lock().insert(name.into(), on);
    }

    /// All servers, in order of name, whatever their state.
    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.servers.lock().values().cloned().collect()
    }

    pub fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.servers.lock().get(name).cloned()
    }

    /// Fires when a server comes or goes, or changes its lists.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changed.subscribe()
    }

    /// Waits until every server has connected or failed, but not for long. Returns those that have not.
    pub async fn settle(&self) -> Vec<String> {
        join_all(self.servers().iter().map(|server| server.settle())).await;
        self.connecting()
    }

    /// The names of the servers whose first try to connect is not over.
    pub fn connecting(&self) -> Vec<String> {
        let servers = self.servers().into_iter().filter(|server| server.state() == State::Connecting);
        servers.map(|server| server.entry.name.clone()).collect()
    }

    /// Stops all servers, and waits until they have ended.
    pub async fn shutdown(&self) {
        let servers = std::mem::take(&mut *self.servers.lock());
        for server in servers.values() {
            server.stop();
        }
        join_all(servers.values().map(|server| server.ended())).await;
    }
}
