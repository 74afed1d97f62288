//! Everything that a request to one model needs, and where each part was read.

use std::fmt;
use std::path::PathBuf;

use url::{Host, Url};

use super::sections::providers::{Endpoint, Traits, Vendor};
use crate::i18n::{Message, message, tr, translate};
use crate::protocol::Api;

/// All that a request to one model needs: its vendor, address, key, wire and traits.
#[derive(Clone)]
pub struct Connection {
    pub vendor: Vendor,
    pub base_url: Sourced<BaseUrl>,
    pub key: Option<Sourced<String>>,
    /// Empty for a local server that is to be asked.
    pub model: Sourced<String>,
    pub api: Api,
    pub traits: Traits,
    /// Only what the user has set. It outranks what a server tells, and PaiCLI never adjusts it.
    pub own_traits: Traits,
}

/// A value together with where it was read, so that a message can name the place.
#[derive(Clone, Debug, PartialEq)]
pub struct Sourced<T> {
    pub value: T,
    pub origin: Origin,
}

/// Where the value of a setting came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    BuiltIn,
    /// Typed just now, in the set-up or after `/model`.
    Typed,
    Flag(&'static str),
    Variable(String),
    DotEnv(String),
    File {
        key: String,
        path: PathBuf,
    },
}

impl Origin {
    /// The variable's name, if the value came from the environment or from `.env`.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Variable(name) | Self::DotEnv(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => message!("the built-in preset").fmt(f),
            Self::Typed => message!("what you typed").fmt(f),
            Self::Flag(flag) => f.write_str(flag),
            Self::Variable(name) => message!("%{name} in the environment", name).fmt(f),
            Self::DotEnv(name) => message!("%{name} in the project's .env", name).fmt(f),
            Self::File { key, path } => message!("%{key} in %{path}", key, path = path.display()).fmt(f),
        }
    }
}

impl Connection {
    /// The vendor's own endpoint that this is, if it is one.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.vendor.endpoints.iter().find(|endpoint| self.base_url.value.belongs_to(endpoint))
    }

    /// The vendor's endpoints other than the one in use.
    pub fn other_endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.vendor.endpoints.iter().filter(|endpoint| !self.base_url.value.belongs_to(endpoint))
    }

    /// How its requests are paid for, if the vendor has both a plan and an address that bills each request.
    pub fn billing(&self) -> Option<&str> {
        let endpoint = self.endpoint()?;
        if endpoint.is_plan() {
            return Some(translate(&endpoint.label));
        }
        self.vendor.endpoints.iter().any(Endpoint::is_plan).then_some(tr!("pay as you go"))
    }

    /// What the vendor's terms say about using the plan here, if this is a plan's address.
    pub fn plan_terms(&self) -> Option<&str> {
        if self.endpoint()?.is_plan() { self.vendor.plan_terms.as_deref().map(translate) } else { None }
    }

    /// Whether the server is the user's own. Such a server may be slow, and can be asked about itself.
    pub fn is_local(&self) -> bool {
        self.vendor.local || (!self.vendor.needs_key() && self.base_url.value.is_nearby())
    }

    /// The key in `config.json` for a field of this provider.
    pub fn setting(&self, field: &str) -> String {
        format!("providers.{}.{field}", self.vendor.name)
    }
}

/// An HTTP address without the path of a wire, such as `/chat/completions`. It is shown without its password and query.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// Reads an address as people write it. Only a local or private one may lack its scheme. The error is the rest of a
    /// sentence about the address.
    pub fn parse(text: &str) -> Result<Self, Message> {
        let text = text.trim();
        let mut base = match Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") }) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Self(url),
            Ok(_) => return Err(message!("must start with https:// or http://")),
            Err(error) => return Err(message!("is no address (%{error})", error)),
        };
        if !text.contains("://") && !base.is_nearby() {
            return Err(message!("must start with https:// or http://"));
        }
        let mut path = base.0.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_string();
        for call in ["/v1/messages", "/v1/responses"] {
            if let Some(start) = path.strip_suffix(call) {
                path = format!("{start}/v1");
            }
        }
        base.0.set_path(&path);
        Ok(base)
    }

    /// Whether `other` parses to the same address.
    pub fn is(&self, other: &str) -> bool {
        Self::parse(other).is_ok_and(|other| other == *self)
    }

    /// Whether it is one of the endpoint's addresses.
    pub fn belongs_to(&self, endpoint: &Endpoint) -> bool {
        self.is(&endpoint.url) || self.is_messages_url_of(endpoint)
    }

    /// Whether it is where the endpoint speaks Messages. Such an address is written with or without `/v1`.
    pub fn is_messages_url_of(&self, endpoint: &Endpoint) -> bool {
        let url = match &endpoint.messages_url {
            Some(url) => url,
            None if endpoint.api == Some(Api::Messages) => &endpoint.url,
            None => return false,
        };
        Self::parse(url).is_ok_and(|other| other.with_version() == self.with_version())
    }

    /// The same address, ending in `/v1`.
    pub fn with_version(&self) -> Self {
        Self(self.beside("v1"))
    }

    /// Whether `other` is an address on the same host, whatever its port and path.
    pub fn has_same_host(&self, other: &str) -> bool {
        Self::parse(other).is_ok_and(|other| other.0.host() == self.0.host())
    }

    /// `path` below the base, such as `models`.
    pub fn join(&self, path: &str) -> Url {
        self.with_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')))
    }

    /// `path` beside `/v1`, where local servers keep their own calls.
    pub fn beside(&self, path: &str) -> Url {
        self.with_path(&format!("{}/{path}", self.0.path().trim_end_matches('/').trim_end_matches("/v1")))
    }

    fn with_path(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(path);
        url
    }

    /// The address with its password and query, for saving.
    pub fn in_full(&self) -> &str {
        self.0.as_str()
    }

    /// Whether the address uses HTTPS.
    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether the address is on this machine.
    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    /// On this machine or its private network.
    fn is_nearby(&self) -> bool {
        self.is_loopback()
            || match self.0.host() {
                Some(Host::Domain(name)) => [".local", ".lan", ".internal"].iter().any(|end| name.ends_with(end)),
                Some(Host::Ipv4(address)) => address.is_private(),
                Some(Host::Ipv6(address)) => address.is_unique_local(),
                None => false,
            }
    }
}

/// Whether `url` is on this machine, where no proxy could reach it. 0.0.0.0 counts, since servers print it as their
/// address.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.origin().ascii_serialization(), self.0.path().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_taken_as_people_write_it() {
        let chat = |text| BaseUrl::parse(text).map(|base| base.join("chat/completions").to_string());
        for written in ["https://a.test/v4", " https://a.test/v4/ ", "HTTPS://a.test/v4/chat/completions/"] {
            assert_eq!(chat(written).unwrap(), "https://a.test/v4/chat/completions");
        }
        assert_eq!(chat("https://a.test").unwrap(), "https://a.test/chat/completions");
        assert_eq!(chat("https://a.test/v1?version=2").unwrap(), "https://a.test/v1/chat/completions?version=2");
        assert_eq!(chat("localhost:8000/v1").unwrap(), "http://localhost:8000/v1/chat/completions");
        assert!(["a.test/v1", "ftp://a.test", "http://", "not a url"].into_iter().all(|text| chat(text).is_err()));
    }

    #[test]
    fn this_machine_is_known_by_each_of_its_addresses() {
        let is_here = |host| is_loopback(&Url::parse(&format!("http://{host}:8000/mcp")).unwrap());
        assert_eq!(["localhost", "127.0.0.1", "127.0.1.1", "0.0.0.0", "[::1]"].map(is_here), [true; 5]);
        assert_eq!(["a.test", "192.168.1.1"].map(is_here), [false; 2]);
    }

    #[test]
    fn a_base_url_is_shown_without_its_secrets() {
        assert_eq!(BaseUrl::parse("https://me:pw@a.test/v1/?key=k").unwrap().to_string(), "https://a.test/v1");
    }
}
