//! One server, and the task that keeps it connected.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::catalog::Catalog;
use super::connection::{ConnectFailure, Connection, McpError};
use super::file::{Entry, Scope};
use super::handshake::HandshakeStyle;
use super::launch::Launch;
use super::process::{Process, Stderr};
use super::{MAX_CONNECT_WAIT, Shared};
use crate::i18n::{Message, message, tr};
use crate::text::one_line;

/// The waits before each restart, in milliseconds. After the last, only a call or the user starts it.
const BACKOFF: [u64; 6] = [500, 1000, 2000, 4000, 8000, 16_000];
/// A server that stayed up this long begins its backoff afresh.
const STEADY: Duration = Duration::from_secs(60);
/// The pause after reading changed lists, so that a chatty server can't keep us busy.
const REFRESH_PAUSE: Duration = Duration::from_millis(100);

/// Whether a server can be used now, and if not, why.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// Its first try is not over.
    Connecting,
    Ready,
    Failed(Message),
    Disabled,
    Untrusted,
}

impl State {
    /// One word for the state, without the reason of a failure.
    pub fn label(&self) -> Message {
        match self {
            Self::Connecting => message!("connecting"),
            Self::Ready => message!("ready"),
            Self::Failed(_) => message!("failed"),
            Self::Disabled => message!("disabled"),
            Self::Untrusted => message!("untrusted"),
        }
    }
}

struct Status {
    state: State,
    connection: Option<Arc<Connection>>,
    /// Kept while the server is down, so that a restart costs no cache.
    catalog: Arc<Catalog>,
    /// How many tries have failed before they got a connection.
    failed_starts: u32,
}

/// One configured MCP server. A background task keeps it connected, and restarts it after a failure.
pub struct Server {
    pub entry: Entry,
    shared: Arc<Shared>,
    status: watch::Sender<Status>,
    stderr: Stderr,
    /// A call wants the server now.
    wanted: Notify,
    stopping: CancellationToken,
    ended: CancellationToken,
}

/// What has to be closed after a try, however far it got.
#[derive(Default)]
struct Live {
    process: Option<Process>,
    connection: Option<Arc<Connection>>,
}

impl Server {
    /// Returns at once. `previous` is stopped, and has ended before this one starts.
    pub(super) fn start(entry: Entry, previous: Option<Arc<Self>>, shared: Arc<Shared>) -> Arc<Self> {
        let launch = match entry.launch(&shared.config, &shared.secrets) {
            _ if entry.disabled => Err(State::Disabled),
            _ if entry.scope == Scope::Project && !shared.config.trusted => Err(State::Untrusted),
            launch => launch.map_err(State::Failed),
        };
        let name = one_line(&entry.name, 60);
        let file = entry.file.display();
        match &launch {
            Err(State::Untrusted) => {
                shared.warn(&tr!("The project's MCP server %{name} starts only after `paicli trust`.", name));
            }
            Err(State::Failed(reason)) => {
                shared.warn(&tr!("MCP server %{name} can't start: %{reason}. Fix %{file}.", name, reason, file))
            }
            _ => {}
        }
        if let Some(previous) = &previous {
            previous.stop();
        }
        let status = Status {
            state: launch.as_ref().err().cloned().unwrap_or(State::Connecting),
            connection: None,
            catalog: match &previous {
                Some(old) if launch.is_ok() => old.catalog(),
                _ => Default::default(),
            },
            failed_starts: 0,
        };
        let server = Arc::new(Self {
            entry,
            shared,
            status: watch::Sender::new(status),
            stderr: Stderr::default(),
            wanted: Notify::new(),
            stopping: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        let kept = server.clone();
        tokio::spawn(async move {
            let _ending = kept.ended.clone().drop_guard();
            if let Some(previous) = previous {
                previous.ended().await;
            }
            if let Ok(launch) = launch {
                kept.supervise(&launch).await;
            }
        });
        server
    }

    pub fn state(&self) -> State {
        self.status.borrow().state.clone()
    }

    /// What the server last offered. It is kept while the server is down.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.status.borrow().catalog.clone()
    }

    /// The protocol version that was agreed, or `None` while there is no connection.
    pub fn protocol(&self) -> Option<String> {
        Some(self.status.borrow().connection.as_ref()?.version()?.to_string())
    }

    /// The end of what the server has written to stderr, with secrets masked.
    pub fn stderr(&self) -> String {
        self.shared.secrets.mask(&self.stderr.text()).into_owned()
    }

    pub(super) fn stop(&self) {
        self.stopping.cancel();
    }

    pub(super) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Waits until its first try is over, but not for long.
    pub async fn settle(&self) {
        let _ = timeout(MAX_CONNECT_WAIT, self.status.subscribe().wait_for(|status| status.state != State::Connecting))
            .await;
    }

    /// The live connection, after a limited wait for it. A server that is down is started at once, whatever its
    /// backoff.
    pub async fn connection(&self) -> Result<Arc<Connection>, McpError> {
        let usable = |status: &Status| status.connection.clone().filter(|connection| !connection.closed.is_cancelled());
        let mut status = self.status.subscribe();
        let failed_starts = status.borrow().failed_starts;
        if usable(&status.borrow()).is_none() {
            self.wanted.notify_one();
            let tried = status.wait_for(|status| usable(status).is_some() || status.failed_starts > failed_starts);
            let _ = self.ended.run_until_cancelled(timeout(MAX_CONNECT_WAIT, tried)).await;
        }
        let status = status.borrow();
        usable(&status).ok_or_else(|| match &status.state {
            State::Failed(reason) => McpError::Lost(reason.clone()),
            State::Disabled | State::Untrusted => {
                McpError::Lost(message!("it is %{label}", label = status.state.label()))
            }
            State::Connecting | State::Ready => McpError::Lost(message!("it is still starting")),
        })
    }

    async fn supervise(&self, launch: &Launch) {
        let mut style = HandshakeStyle::Either;
        let mut failures = 0;
        loop {
            let mut live = Live::default();
            let began = Instant::now();
            let failure = self.stopping.run_until_cancelled(self.connect_and_serve(launch, style, &mut live)).await;
            let was_ready = self.state() == State::Ready;
            if let Some(connection) = live.connection {
                connection.close().await;
            }
            let exit = match live.process {
                Some(process) => process.end().await,
                None => None,
            };
            let Some(ConnectFailure { mut reason, next }) = failure else { return };
            if let Some(other) = next.filter(|next| style == HandshakeStyle::Either && *next != style) {
                style = other;
                continue;
            }
            style = if was_ready { style } else { HandshakeStyle::Either };
            if let Some(exit) = exit.filter(|exit| !exit.success()) {
                let last_words = self.stderr().lines().last().map(|line| format!(": {}", one_line(line, 200)));
                reason =
                    message!("it ended with %{exit}%{last_words}", exit, last_words = last_words.unwrap_or_default());
            }
            failures = if was_ready && began.elapsed() > STEADY { 0 } else { failures };
            let wait = match BACKOFF.get(failures) {
                Some(wait) if next.is_some() => Some(Duration::from_millis(*wait)),
                _ => None,
            };
            self.report_failure(reason, was_ready, failures == 0, wait.is_some());
            failures += 1;
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => return,
                () = self.wanted.notified() => {}
                () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    /// Only the first failure and the last are worth a notice.
    fn report_failure(&self, reason: Message, was_ready: bool, is_first: bool, will_retry: bool) {
        if is_first || !will_retry {
            let name = one_line(&self.entry.name, 60);
            let news = if was_ready {
                tr!("MCP server %{name} stopped: %{reason}.", name, reason)
            } else {
                tr!("MCP server %{name} can't start: %{reason}.", name, reason)
            };
            let advice = if will_retry {
                tr!("Trying again; see /mcp show %{name}.", name)
            } else {
                tr!("Fix that, then run /mcp restart %{name}.", name)
            };
            self.shared.warn(Message::sentences([news, advice]).translated());
        }
        self.status.send_modify(|status| {
            (status.state, status.connection) = (State::Failed(reason), None);
            status.failed_starts += u32::from(!was_ready);
        });
    }

    /// Returns only when the connection has failed.
    async fn connect_and_serve(&self, launch: &Launch, style: HandshakeStyle, live: &mut Live) -> ConnectFailure {
        let failed = |reason| ConnectFailure { reason, next: Some(style) };
        let limit = self.shared.config.settings.mcp.start_time();
        let connecting = async {
            let opened = Connection::open(
                launch,
                style,
                &self.shared.config,
                &self.shared.secrets,
                &self.stderr,
                &mut live.process,
            )
            .await?;
            let connection = live.connection.insert(Arc::new(opened)).clone();
            self.read_lists(&connection).await.map_err(|error| failed(Message::of(error)))?;
            Ok(connection)
        };
        let connection = match timeout(limit, connecting).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(failure)) => return failure,
            Err(_) => {
                return failed(message!(
                    "it gave no answer in %{limit} s (the setting mcp.startSeconds)",
                    limit = limit.as_secs()
                ));
            }
        };
        let refreshing = async {
            loop {
                connection.lists_changed().await;
                if let Ok(Err(error)) = timeout(limit, self.read_lists(&connection)).await {
                    tracing::warn!(server = self.entry.name, "keeping its old lists: {error}");
                }
                sleep(REFRESH_PAUSE).await;
            }
        };
        let exited = async {
            match &mut live.process {
                Some(process) => process.exited().await,
                None => std::future::pending().await,
            }
            // Its last answer may still be in the pipe.
            sleep(REFRESH_PAUSE).await;
        };
        tokio::select! {
            () = connection.closed.cancelled() => {}
            () = exited => {}
            () = connection.listen() => {}
            () = refreshing => {}
        }
        failed(message!("the connection closed"))
    }

    async fn read_lists(&self, connection: &Arc<Connection>) -> Result<(), McpError> {
        let catalog = Catalog::read(&self.entry.name, connection).await?;
        if !catalog.skipped.is_empty() && catalog.skipped != self.catalog().skipped {
            let name = one_line(&self.entry.name, 60);
            let skipped = one_line(&catalog.skipped.join("; "), 500);
            self.shared.warn(&tr!("MCP server %{name}: skipped %{skipped}.", name, skipped));
        }
        self.status.send_modify(|status| {
            (status.state, status.connection, status.catalog) =
                (State::Ready, Some(connection.clone()), catalog.into());
        });
        self.shared.changed.send_replace(());
        Ok(())
    }
}
