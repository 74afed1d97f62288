//! The search services: which one is set, and how each is asked.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::config::{BaseUrl, Config};
use crate::i18n::{Message, message};
use crate::text::{head, one_line};

pub const RESULTS: usize = 8;
const MAX_ZHIPU_QUERY_CHARS: usize = 70;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Searxng,
    Tavily,
    Serpapi,
    Zhipu,
}

/// In order of preference: a service set up for searching comes before a model's key.
const KINDS: [(Kind, &str, &str); 4] = [
    (Kind::Searxng, "searxng", "SEARXNG_URL"),
    (Kind::Tavily, "tavily", "TAVILY_API_KEY"),
    (Kind::Serpapi, "serpapi", "SERPAPI_KEY"),
    (Kind::Zhipu, "zhipu", "GLM_API_KEY"),
];

/// A web search service that is set up, with its address and key.
#[derive(Clone)]
pub struct SearchService {
    kind: Kind,
    pub name: &'static str,
    /// The variable that sets it up.
    variable: &'static str,
    url: Url,
    key: String,
}

/// A search service's response. The services differ only in their names for things.
#[derive(Deserialize)]
pub struct Results {
    #[serde(alias = "search_result", alias = "organic_results")]
    pub results: Option<Vec<Hit>>,
    pub error: Option<serde_json::Value>,
    /// SearXNG's engines that failed, each with its reason.
    #[serde(default)]
    pub unresponsive_engines: serde_json::Value,
}

impl Results {
    /// SerpAPI reports a search with no hits as an error.
    pub fn has_real_error(&self) -> bool {
        self.error.as_ref().is_some_and(|error| !error.to_string().contains("any results"))
    }
}

/// One result of a web search.
#[derive(Deserialize)]
pub struct Hit {
    pub title: Option<String>,
    #[serde(alias = "link")]
    pub url: Option<String>,
    #[serde(alias = "snippet")]
    pub content: Option<String>,
    #[serde(alias = "publish_date", alias = "publishedDate", alias = "published_date")]
    pub date: Option<String>,
}

impl SearchService {
    /// The service that the settings name, or else the first that is set up. `None` if no service is set. The error
    /// says what is wrong with the one that was asked for.
    pub fn choose(config: &Config) -> Result<Option<Self>, Message> {
        let Some(wanted) = config.var("SEARCH_PROVIDER").or(config.settings.web.search_provider.as_deref()) else {
            return KINDS.into_iter().find_map(|kind| Self::set_up(kind, config).transpose()).transpose();
        };
        let wanted = wanted.trim().to_lowercase().replace("glm", "zhipu");
        let kind = KINDS.into_iter().find(|(_, name, _)| *name == wanted).ok_or_else(|| {
            message!(
                "the search provider \"%{wanted}\" is none of zhipu, searxng, tavily and serpapi",
                wanted = one_line(&wanted, 40)
            )
        })?;
        Self::set_up(kind, config)?
            .map(Some)
            .ok_or_else(|| message!("%{wanted} needs %{variable}", wanted, variable = kind.2))
    }

    fn set_up(
        (kind, name, variable): (Kind, &'static str, &'static str),
        config: &Config,
    ) -> Result<Option<Self>, Message> {
        let value = config.var(variable).map(String::from);
        let found = match kind {
            Kind::Searxng => value.map(|url| (url, String::new())),
            Kind::Tavily => value.map(|key| ("https://api.tavily.com".into(), key)),
            Kind::Serpapi => value.map(|key| ("https://serpapi.com".into(), key)),
            Kind::Zhipu => glm_access(config),
        };
        let Some((base, key)) = found else { return Ok(None) };
        let base = config.settings.web.search_url.as_deref().unwrap_or(&base).trim().trim_end_matches('/');
        let path = if kind == Kind::Zhipu { "/web_search" } else { "/search" };
        let scheme = if base.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}{path}", base.trim_end_matches(path)))
            .map_err(|error| message!("the address of %{name} is not a URL (%{error})", name, error))?;
        Ok(Some(Self { kind, name, variable, url, key }))
    }

    /// Builds the search request in this service's own format, with its key.
    pub fn request(&self, client: &reqwest::Client, query: &str) -> reqwest::RequestBuilder {
        let (get, post) = (client.get(self.url.clone()), client.post(self.url.clone()));
        match self.kind {
            Kind::Searxng => get.query(&[("q", query), ("format", "json")]),
            Kind::Serpapi => get.query(&[("engine", "google"), ("q", query), ("api_key", &self.key)]),
            Kind::Tavily => post.bearer_auth(&self.key).json(&json!({"query": query, "max_results": RESULTS})),
            Kind::Zhipu => post.bearer_auth(&self.key).json(&json!({
                "search_query": head(query, MAX_ZHIPU_QUERY_CHARS),
                "search_engine": "search_std",
                "search_intent": false,
                "count": RESULTS,
            })),
        }
    }

    /// Whether its address is plainly private, so that a request to it should use no proxy.
    pub fn is_local(&self) -> bool {
        super::address::is_plainly_private(&self.url)
    }

    /// What the user should know before the first search, if searches cost money.
    pub fn cost_warning(&self) -> Option<Message> {
        let cost = match self.kind {
            Kind::Searxng => return None,
            Kind::Zhipu => {
                message!("is paid: each search is billed to your GLM account's balance, and no coding plan covers it")
            }
            Kind::Tavily | Kind::Serpapi => {
                message!("is paid beyond a free allowance: each search uses up your account's credits")
            }
        };
        Some(message!("Web search through %{name} %{cost}.", name = self.name, cost))
    }

    /// What the user can do about a refusal.
    pub fn advice(&self) -> Message {
        match self.kind {
            Kind::Searxng => message!("Its settings.yml must list json under search.formats."),
            _ => message!("The user should check %{variable} and its quota.", variable = self.variable),
        }
    }
}

/// Search lives beside chat, so the key goes only where it already does. The coding plan has no search of its own.
fn glm_access(config: &Config) -> Option<(String, String)> {
    let connection = config.connection_to(config.vendors.find("glm")?, None).ok()?;
    // The Messages address has no search, so the endpoint's chat address stands in for it.
    let chat_address = connection.endpoint().and_then(|endpoint| BaseUrl::parse(&endpoint.url).ok());
    let url = chat_address.unwrap_or(connection.base_url.value).join("web_search");
    Some((url.as_str().replace("/api/coding/", "/api/"), connection.key?.value))
}
