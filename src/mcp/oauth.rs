//! Logging in to a server by OAuth. rmcp does discovery, registration, PKCE and refreshing.

use std::fmt::{self, Display};
use std::io;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
};
use url::Url;

use super::callback::{CallbackListener, query_parameter};
use super::credentials::CredentialFile;
use super::file::Entry;
use super::launch::{Launch, Remote};
use crate::config::{Config, is_loopback};
use crate::i18n::{Message, message};
use crate::text::{Secrets, one_line};

const CLIENT_NAME: &str = "PaiCLI";
const MAX_REQUEST_TIME: Duration = Duration::from_secs(30);

/// Why a login can't be made or used.
#[derive(Debug)]
pub enum LoginError {
    /// What is wrong with the server's entry.
    Entry(Message),
    NotRemote,
    HasAuthorizationHeader,
    NotOffered,
    NeedsClientId,
    Listener {
        port: u16,
        error: io::Error,
    },
    /// The login page has another scheme than `http` or `https`.
    NoWebPage,
    /// The address is not the one that this login led to.
    WrongAddress,
    /// The login page sent the browser back with this error.
    Declined(String),
    OAuth(String),
    Store(io::Error),
}

impl Display for LoginError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Entry(cause) => message!("Its entry can't be used: %{cause}.", cause),
            Self::NotRemote => message!("It runs as a command, and only a server with a url has a login."),
            Self::HasAuthorizationHeader => {
                message!("Its Authorization header would be sent instead of a login. Remove that header first.")
            }
            Self::NotOffered => message!("It offers no OAuth login. If it needs a token, put that in its headers."),
            Self::NeedsClientId => message!(
                "It registers no clients by itself. Register one with its provider, and set oauth.clientId in its \
                 entry."
            ),
            Self::Listener { port, error } => {
                message!("Can't wait for the browser on port %{port}: %{error}. Check oauth.callbackPort.", port, error)
            }
            Self::NoWebPage => message!("Its login page is not a web address."),
            Self::WrongAddress => {
                message!(
                    "That is not the address that this login led to. Copy all of it from the browser's address bar."
                )
            }
            Self::Declined(answer) => message!("The login page answered: %{answer}", answer),
            Self::OAuth(cause) => cause.as_str().into(),
            Self::Store(error) => Message::of(error),
        };
        message.fmt(f)
    }
}

impl LoginError {
    /// rmcp's text may quote the server's address, whose query may hold a key.
    fn of_oauth(error: &AuthError, server: &Url) -> Self {
        let mut text = error.to_string();
        let cause = crate::text::root_cause(error);
        if !text.contains(&cause) {
            text = format!("{text} ({cause})");
        }
        if let Some(query) = server.query() {
            text = text.replace(&format!("?{query}"), "");
        }
        Self::OAuth(one_line(&text, 500))
    }
}

/// A login that waits for the user's browser.
pub struct Login {
    /// The page for the user to open.
    pub page: Url,
    server: Url,
    session: AuthorizationSession,
    listener: CallbackListener,
    file: CredentialFile,
    client_secret: Option<String>,
}

impl Login {
    /// Finds the server's login page, and registers PaiCLI there unless the entry names a client.
    pub async fn begin(entry: &Entry, config: &Config, secrets: &Secrets) -> Result<Self, LoginError> {
        let Launch::Http(remote) = entry.launch(config, secrets).map_err(LoginError::Entry)? else {
            return Err(LoginError::NotRemote);
        };
        if remote.has_authorization_header() {
            return Err(LoginError::HasAuthorizationHeader);
        }
        let failed = |error: AuthError| LoginError::of_oauth(&error, &remote.url);
        let file = CredentialFile::of_address(&remote.url, config, secrets);
        // A damaged file is better found now than after the user has logged in.
        file.read().map_err(LoginError::Store)?;
        let port = remote.oauth.callback_port;
        let listener = CallbackListener::bind(port).await.map_err(|error| LoginError::Listener { port, error })?;

        let mut manager = new_manager(&remote, file.clone()).await.map_err(failed)?;
        let resolution = manager.resolve_metadata().await.map_err(failed)?;
        let can_register = resolution.metadata.registration_endpoint.is_some();
        manager.set_metadata(resolution.metadata);
        let mut scopes: Vec<_> = remote.oauth.scopes.split_whitespace().map(String::from).collect();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        let (client_id, client_secret) = match &remote.oauth.client_id {
            Some(id) => (id.clone(), remote.oauth.client_secret.clone()),
            None if !can_register => return Err(LoginError::NeedsClientId),
            // The session could register too, but would not tell the secret, which a later refresh needs.
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                match manager.register_client(CLIENT_NAME, listener.address(), &scopes).await {
                    Ok(client) => (client.client_id, client.client_secret),
                    Err(_) if !resolution.source.is_discovered() => return Err(LoginError::NotOffered),
                    Err(error) => return Err(failed(error)),
                }
            }
        };

        let mut request = AuthorizationRequest::new(listener.address())
            .with_initial_scope_selection()
            .with_scopes(scopes)
            .with_preregistered_client(client_id);
        if let Some(secret) = &client_secret {
            secrets.add([secret.clone()]);
            request = request.with_client_secret(secret);
        }
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(error))?;
        let page = Url::parse(session.get_authorization_url()).map_err(|_| LoginError::NoWebPage)?;
        if !matches!(page.scheme(), "http" | "https") {
            return Err(LoginError::NoWebPage);
        }
        Ok(Self { page, server: remote.url, session, listener, file, client_secret })
    }

    /// Waits until the browser comes back from this login, and returns the address that it came to.
    pub async fn wait_for_browser(&self) -> Result<Url, LoginError> {
        let waited = self.listener.wait(|address| self.led_to(address)).await;
        waited.map_err(|error| LoginError::Listener { port: self.listener.port(), error })
    }

    /// The same address, as the user has copied it from a browser on another machine.
    pub fn read_pasted(&self, text: &str) -> Result<Url, LoginError> {
        let text = text.trim().trim_matches(['"', '\'']);
        // Some address bars leave the scheme out.
        let address = if text.starts_with("http") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
        address.ok().filter(|address| self.led_to(address)).ok_or(LoginError::WrongAddress)
    }

    /// The login page's own address has the same `state`, but no answer.
    fn led_to(&self, address: &Url) -> bool {
        let has_answer = query_parameter(address, "code").or(query_parameter(address, "error")).is_some();
        has_answer && query_parameter(address, "state") == query_parameter(&self.page, "state")
    }

    /// Trades the code in the callback's `address` for tokens, and saves them.
    pub async fn finish(self, address: &Url) -> Result<(), LoginError> {
        if let Some(error) = query_parameter(address, "error") {
            let answer = query_parameter(address, "error_description").unwrap_or(error);
            return Err(LoginError::Declined(one_line(&answer, 300)));
        }
        // A refresh that is under way elsewhere would put the old login back.
        let _lock = self.file.lock().await.map_err(LoginError::Store)?;
        let exchanged = self.session.handle_callback_url(address.as_str()).await;
        exchanged.map_err(|error| LoginError::of_oauth(&error, &self.server))?;
        self.file.change(|saved| saved.client_secret = self.client_secret).map_err(LoginError::Store)
    }
}

/// What signs and refreshes the requests to a server, if the user has logged in there.
pub(super) async fn restore(
    remote: &Remote,
    config: &Config,
    secrets: &Secrets,
) -> Result<Option<AuthorizationManager>, LoginError> {
    if remote.has_authorization_header() {
        return Ok(None);
    }
    let failed = |error: AuthError| LoginError::of_oauth(&error, &remote.url);
    let file = CredentialFile::of_address(&remote.url, config, secrets);
    let saved = file.read().map_err(LoginError::Store)?;
    let Some(credentials) = saved.oauth else { return Ok(None) };
    let mut manager = new_manager(remote, file).await.map_err(failed)?;
    if !manager.initialize_from_store().await.map_err(failed)? {
        return Ok(None);
    }
    if let Some(secret) = saved.client_secret {
        let client = OAuthClientConfig::new(credentials.client_id, remote.url.as_str()).with_client_secret(secret);
        manager.configure_client(client).map_err(failed)?;
    }
    Ok(Some(manager))
}

/// Removes the tokens and the inputs that are saved for this server. Returns whether there were any.
pub async fn log_out(entry: &Entry, config: &Config, secrets: &Secrets) -> io::Result<bool> {
    let had_tokens = match entry.url(config, secrets).map(|url| CredentialFile::of_address(&url, config, secrets)) {
        Some(file) if file.exists() => {
            // A refresh that is under way elsewhere would write the tokens again.
            let _lock = file.lock().await?;
            file.remove()?
        }
        _ => false,
    };
    Ok(entry.forget_inputs(config, secrets)? || had_tokens)
}

async fn new_manager(remote: &Remote, file: CredentialFile) -> Result<AuthorizationManager, AuthError> {
    let mut manager = if remote.oauth.allow_private {
        AuthorizationManager::new_allowing_private_addresses(remote.url.clone()).await?
    } else {
        AuthorizationManager::new(remote.url.clone()).await?
    };
    // rmcp's own client would ask a proxy for a server on this machine.
    if is_loopback(&remote.url) {
        manager.with_client(super::connection::http_client(&remote.url).timeout(MAX_REQUEST_TIME).build()?)?;
    }
    manager.set_credential_store(file);
    Ok(manager)
}
