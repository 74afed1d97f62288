//! `web_search`.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::services::{Hit, RESULTS, Results, SearchService};
use super::{client, read_body, unreachable};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Level, ToolKind, ToolSpec};
use crate::text::{decode, one_line};
use crate::tools::untrusted;
use crate::tools::{Call, CallContext, Output, Tool, ToolError, parse_arguments, spec_of};

const MAX_QUERY_CHARS: usize = 400;

#[derive(Deserialize, JsonSchema)]
struct Args {
    query: String,
}

/// The tool that searches the web through the configured service.
pub struct WebSearch {
    service: SearchService,
    has_told_cost: AtomicBool,
}

impl WebSearch {
    pub fn new(service: SearchService) -> Self {
        Self { service, has_told_cost: false.into() }
    }
}

struct Search {
    service: SearchService,
    query: String,
}

impl Tool for WebSearch {
    fn kind(&self) -> ToolKind {
        ToolKind::Web
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/web_search"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let query = parse_arguments::<Args>(arguments)?.query.trim().to_string();
        if !(1..=MAX_QUERY_CHARS).contains(&query.chars().count()) {
            return Err(ToolError::new(message!(
                "The query must have 1 to %{limit} characters.",
                limit = MAX_QUERY_CHARS
            )));
        }
        // This comes before the approval, so that the user knows what they allow.
        if let Some(warning) = self.service.cost_warning()
            && !self.has_told_cost.swap(true, Ordering::Relaxed)
        {
            cx.client.notice(Level::Warning, warning);
        }
        Ok(Box::new(Search { service: self.service.clone(), query }))
    }
}

#[async_trait]
impl Call for Search {
    fn summary(&self) -> Message {
        self.query.clone().into()
    }

    fn access(&self) -> Access {
        Access::External { rule: "web_search".into(), is_host: false, may_write: false }
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let hits = cx.cancel.run_until_cancelled(self.hits(cx)).await.transpose()?;
        Ok(match hits {
            None => Output::default(),
            Some(hits) if hits.is_empty() => {
                Output::text(message!("No results. Try fewer or other words.").to_string())
            }
            Some(hits) => {
                let entries: Vec<_> =
                    hits.iter().take(RESULTS).zip(1..).map(|(hit, number)| entry(number, hit)).collect();
                Output::text(untrusted::mark(&cx.prompts, self.service.name, &entries.join("\n\n")))
            }
        })
    }
}

impl Search {
    async fn hits(&self, cx: &CallContext) -> Result<Vec<Hit>, ToolError> {
        let service = &self.service;
        let name = self.service.name;
        let client = if service.is_local() { client().no_proxy() } else { client() };
        let exchange = async {
            let client = client.timeout(cx.config.settings.web.fetch_time()).build()?;
            let response = service.request(&client, &self.query).send().await?;
            Ok((response.status(), read_body(response).await?.0))
        };
        let (status, body) = exchange.await.map_err(|error| unreachable(name, error))?;
        match serde_json::from_slice::<Results>(&body) {
            Ok(found) if status.is_success() && (found.results.is_some() || !found.has_real_error()) => {
                let hits = found.results.unwrap_or_default();
                let failed = found.unresponsive_engines;
                if hits.is_empty() && failed.as_array().is_some_and(|engines| !engines.is_empty()) {
                    let said = untrusted::mark(&cx.prompts, name, &one_line(&failed.to_string(), 300));
                    let cause = message!("its search engines did not answer, so other words won't help");
                    return Err(ToolError::new(message!(
                        "%{name} could not search: %{cause}. Try again later.\n%{said}",
                        name,
                        cause,
                        said
                    )));
                }
                Ok(hits)
            }
            _ => {
                let said = one_line(&cx.secrets.mask(&decode(&body)), 300);
                let said = untrusted::mark(&cx.prompts, name, &said);
                Err(ToolError::new(message!(
                    "%{name} gave no results (HTTP %{status}). %{advice}\n%{said}",
                    name,
                    status,
                    advice = service.advice(),
                    said
                )))
            }
        }
    }
}

fn entry(number: usize, hit: &Hit) -> String {
    let fields = [(&hit.title, 200), (&hit.url, 1000), (&hit.date, 40), (&hit.content, 600)];
    let lines = fields.into_iter().filter_map(|(field, columns)| Some(one_line(field.as_ref()?, columns)));
    format!("{number}. {}", lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
