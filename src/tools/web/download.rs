//! Following a URL to its body, with the address checked at every hop.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use super::{address, client, read_body, timed_out, unreachable};
use crate::i18n::{Message, for_user, message};
use crate::policy::{Access, Verdict};
use crate::protocol::{Answer, Approval, ApprovalMode, Decision, Preview, Question};
use crate::tools::{CallContext, ToolError};

const MAX_REDIRECTS: usize = 5;
const PROXY_VARIABLES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

/// A server's final response. `cut` says that the body was over the size limit.
pub struct Download {
    /// After any redirects.
    pub url: Url,
    pub status: reqwest::StatusCode,
    /// In lower case.
    pub content_type: String,
    pub body: Vec<u8>,
    pub cut: bool,
}

/// Fetches one URL, and asks the user before it connects to a private address that is not yet allowed.
pub struct Downloader<'a> {
    cx: &'a CallContext,
    /// The private `host:port`s that the user has said yes to in this call.
    approved: Vec<String>,
    deadline: Instant,
}

impl<'a> Downloader<'a> {
    /// Starts the time limit. `approved` is a private URL that the user has already approved for this call.
    pub fn new(cx: &'a CallContext, approved: Option<&Url>) -> Self {
        let deadline = Instant::now() + cx.config.settings.web.fetch_time();
        Self { cx, approved: approved.map(address::authority).into_iter().collect(), deadline }
    }

    /// Follows redirects and reads the body. An HTTP error status is returned in the `Download`, not as an error.
    pub async fn get(mut self, mut url: Url) -> Result<Download, ToolError> {
        for _ in 0..=MAX_REDIRECTS {
            let host = url.host_str().unwrap_or_default().to_string();
            self.refuse_if_denied(&host)?;
            let response = self.request(&url, &host).await?;
            let header = |name| Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned());
            let status = response.status();
            if let Some(location) = header(LOCATION)
                && status.is_redirection()
            {
                let next =
                    url.join(&location).map_err(|error| ToolError::new(message!("Bad redirect: %{error}.", error)))?;
                url = address::checked(next)?;
                continue;
            }
            let content_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
            let (body, cut) = read_body(response).await.map_err(|error| unreachable(&host, error))?;
            return Ok(Download { url, status, content_type, body, cut });
        }
        Err(ToolError::new(message!(
            "It redirects more than %{limit} times. It may need a browser's cookies.",
            limit = MAX_REDIRECTS
        )))
    }

    /// The pipeline has judged only the first host, and not even that if it is private.
    fn refuse_if_denied(&self, host: &str) -> Result<(), ToolError> {
        let access = Access::External { rule: host.trim_end_matches('.').into(), is_host: true, may_write: false };
        match self.cx.policy.judge(&access, ApprovalMode::Auto) {
            Verdict::Deny(reason) => {
                Err(ToolError::new(message!("Refused: it leads to %{host}, and %{reason}", host, reason)))
            }
            _ => Ok(()),
        }
    }

    /// The request goes to the very addresses that were checked, so a second lookup can't swap them.
    async fn request(&mut self, url: &Url, host: &str) -> Result<reqwest::Response, ToolError> {
        let mut client = client();
        match timeout_at(self.deadline, look_up(url)).await.map_err(|_| timed_out(host))? {
            Ok(addresses) => {
                if let Some(private) = addresses.iter().find(|found| address::is_private(found.ip())) {
                    self.permit(url, &message!("%{host} is at the private address %{ip}", host, ip = private.ip()))
                        .await?;
                    client = client.no_proxy();
                }
                client = client.resolve_to_addrs(host, &addresses);
            }
            Err(_) if PROXY_VARIABLES.iter().any(|name| self.cx.config.environment.get(name).is_some()) => {
                self.permit(url, &message!("only the proxy can look up %{host}, so it may be private", host)).await?;
            }
            Err(error) => return Err(ToolError::new(message!("Can't look up %{host}: %{error}.", host, error))),
        }
        let client = client.build().map_err(|error| unreachable(host, error))?;
        let request = client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
        let left = self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        request.timeout(left).send().await.map_err(|error| unreachable(host, error))
    }

    async fn permit(&mut self, url: &Url, reason: &Message) -> Result<(), ToolError> {
        let cx = self.cx;
        let authority = address::authority(url);
        if self.approved.contains(&authority) || address::is_allowed(url, &cx.config.settings.web.allow_private) {
            return Ok(());
        }
        let approval = Approval {
            offers_sandbox: false,
            call_id: cx.call_id.clone(),
            tool: "web_fetch".into(),
            preview: Preview::Text(url.to_string()),
            reason: for_user(reason),
            lifts_rules: false,
            leaves_sandbox: false,
            always: None,
        };
        let asked = Instant::now();
        let answer = cx.client.ask(Question::Approval { calls: vec![approval] }).await;
        self.deadline += asked.elapsed();
        if let Answer::Decisions(decisions) = &answer
            && matches!(decisions[..], [Decision::Once | Decision::Always])
        {
            self.approved.push(authority);
            return Ok(());
        }
        Err(ToolError::new(message!(
            "Refused: %{reason}. That needs the user's approval, or \"%{authority}\" in the setting web.allowPrivate.",
            reason,
            authority
        )))
    }
}

async fn look_up(url: &Url) -> std::io::Result<Vec<SocketAddr>> {
    let port = url.port_or_known_default().unwrap_or_default();
    match url.host() {
        Some(Host::Ipv4(address)) => Ok(vec![(address, port).into()]),
        Some(Host::Ipv6(address)) => Ok(vec![(address, port).into()]),
        _ => Ok(tokio::net::lookup_host((url.host_str().unwrap_or_default(), port)).await?.collect()),
    }
}
