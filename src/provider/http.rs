//! Requests to one provider, with its key and headers.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};

use super::error::{Cause, Failure};
use crate::config::{BaseUrl, ConfigError, Connection};
use crate::text::one_line;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Http {
    pub base: BaseUrl,
    headers: HeaderMap,
    clients: HttpClients,
}

/// One client for each kind of address, built on first use. Clones share them, and so their open connections.
#[derive(Clone, Default)]
pub struct HttpClients(Arc<[[OnceLock<BuiltClient>; 2]; 2]>);

/// A client, or why it could not be built.
type BuiltClient = Result<Client, String>;

impl Http {
    pub fn new(connection: &Connection, clients: &HttpClients) -> Result<Self, ConfigError> {
        let bearer = connection.key.as_ref().map(|key| format!("Bearer {}", key.value));
        let own = connection.traits.headers.iter().map(|(name, value)| (name.as_str(), value));
        let mut headers = HeaderMap::new();
        for (name, value) in bearer.iter().map(|bearer| (AUTHORIZATION.as_str(), bearer)).chain(own) {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim()))
            else {
                let (name, setting) = (one_line(name, 60), connection.setting("headers"));
                return Err(ConfigError::Invalid(format!("\"{name}\" in {setting} is no valid HTTP header. Fix it.")));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { base: connection.base_url.value.clone(), headers, clients: clients.clone() })
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        Ok(client(&self.clients, &self.base)?.request(method, url).headers(self.headers.clone()))
    }
}

/// The start of a body: all that comes before an error or the limit.
pub async fn body_up_to(mut response: Response, most_bytes: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < most_bytes
        && let Ok(Some(bytes)) = response.chunk().await
    {
        body.extend(bytes);
    }
    body
}

fn client<'a>(clients: &'a HttpClients, base: &BaseUrl) -> Result<&'a Client, Failure> {
    let (secure, loopback) = (base.is_secure(), base.is_loopback());
    let built = clients.0[usize::from(secure)][usize::from(loopback)].get_or_init(|| {
        // A redirect could carry the conversation to a host that the user never named.
        let mut builder = Client::builder()
            .user_agent(concat!("paicli/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if loopback {
            builder = builder.no_proxy();
        }
        // Loading the system's certificates takes longer than the rest of a start.
        if !secure && (loopback || !has_secure_proxy()) {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| Failure::from(error).words)
    });
    built.as_ref().map_err(|words| Cause::Certificate.with(words))
}

fn has_secure_proxy() -> bool {
    let names = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    names.into_iter().filter_map(|name| std::env::var(name).ok()).any(|proxy| proxy.starts_with("https"))
}
