//! `web_fetch` and `web_search`.

mod address;
mod download;
mod fetch;
mod html;
mod search;
mod services;

use std::sync::Arc;

use super::Tool;
use crate::config::Config;
use crate::i18n::message;
use fetch::WebFetch;
use search::WebSearch;
pub use services::SearchService;

/// `web_fetch`, and `web_search` if a search service is set.
pub fn tools(config: &Config) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> = vec![Arc::new(WebFetch::default())];
    if let Ok(Some(service)) = SearchService::choose(config) {
        tools.push(Arc::new(WebSearch::new(service)));
    }
    tools
}

use crate::tools::ToolError;

const MAX_BODY_BYTES: usize = 5 << 20;

/// Redirects are never followed blindly: they could carry a key away, or lead to a private address.
fn client() -> reqwest::ClientBuilder {
    let agent = concat!("Mozilla/5.0 (compatible; PaiCLI/", env!("CARGO_PKG_VERSION"), ")");
    reqwest::Client::builder().user_agent(agent).redirect(reqwest::redirect::Policy::none())
}

/// At most `MAX_BODY_BYTES` bytes, counted after decompression, and whether there were more.
async fn read_body(mut response: reqwest::Response) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            body.truncate(MAX_BODY_BYTES);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// The URL is left out, since a search service's holds its key.
fn unreachable(host: &str, error: reqwest::Error) -> ToolError {
    if error.is_timeout() {
        return timed_out(host);
    }
    ToolError::new(message!(
        "Can't reach %{host}: %{cause}.",
        host,
        cause = crate::text::root_cause(&error.without_url())
    ))
}

fn timed_out(host: &str) -> ToolError {
    ToolError::new(message!(
        "%{host} timed out. Try another source; the setting web.fetchSeconds allows more time.",
        host
    ))
}
