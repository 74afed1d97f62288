//! Requests to one provider, with its key and headers.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};

use super::error::{Cause, Failure};
use crate::config::sections::providers::KeyHeader;
use crate::config::{BaseUrl, ConfigError, Connection};
use crate::i18n::{Message, message};
use crate::protocol::Api;
use crate::text::one_line;

/// Every compatible server knows this version, and it still takes a temperature.
const MESSAGES_VERSION: &str = "2023-06-01";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Builds HTTP requests to one provider, with its key and headers.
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
type BuiltClient = Result<Client, Message>;

impl Http {
    /// Prepares the headers of `connection`. It fails if one of them is not valid in HTTP.
    pub fn new(connection: &Connection, clients: &HttpClients) -> Result<Self, ConfigError> {
        let usual_header = if connection.api == Api::Messages { KeyHeader::Both } else { KeyHeader::Authorization };
        let key_header = connection.traits.key_header.unwrap_or(usual_header);
        let mut named = Vec::new();
        if let Some(key) = &connection.key {
            if key_header != KeyHeader::XApiKey {
                named.push((AUTHORIZATION.to_string(), format!("Bearer {}", key.value)));
            }
            if key_header != KeyHeader::Authorization {
                named.push(("x-api-key".into(), key.value.clone()));
            }
        }
        named.extend(connection.traits.headers.clone());
        let mut headers = HeaderMap::new();
        for (name, value) in &named {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim()))
            else {
                let name = one_line(name, 60);
                let setting = connection.setting("headers");
                return Err(ConfigError::Invalid(message!(
                    "\"%{name}\" in %{setting} is no valid HTTP header. Fix it.",
                    name,
                    setting
                )));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let mut base = connection.base_url.value.clone();
        if connection.api == Api::Messages {
            base = base.with_version();
            headers.entry("anthropic-version").or_insert(HeaderValue::from_static(MESSAGES_VERSION));
        }
        Ok(Self { base, headers, clients: clients.clone() })
    }

    /// A request with a JSON body. Each of the wire's `lists` is added to a header of the user's with the same name.
    pub fn post(&self, url: Url, lists: &[(&'static str, &'static str)]) -> Result<RequestBuilder, Failure> {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in lists {
            let own = self.headers.get(*name).and_then(|own| own.to_str().ok());
            let joined = own.and_then(|own| HeaderValue::try_from(format!("{own},{value}")).ok());
            headers.insert(*name, joined.unwrap_or(HeaderValue::from_static(value)));
        }
        Ok(self.request(Method::POST, url)?.headers(headers))
    }

    /// Leaves an open connection in the client's pool. The request has no key, and its answer does not matter.
    pub async fn open_connection(self) {
        if let Ok(client) = client(&self.clients, &self.base) {
            let _ = client.head(self.base.join("models")).timeout(CONNECT_TIMEOUT).send().await;
        }
    }

    /// Starts a request that carries the key and headers. It fails only if the HTTP client can't be built.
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
    let secure = base.is_secure();
    let loopback = base.is_loopback();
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
