//! `web_search`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::services::{Hit, RESULTS, Results, SearchService};
use super::{client, read_body, unreachable};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::text::{decode, one_line};
use crate::tools::untrusted;
use crate::tools::{Call, CallContext, Output, Tool, ToolError, parse_arguments, spec_of};

const MAX_QUERY_CHARS: usize = 400;

#[derive(Deserialize, JsonSchema)]
struct Args {
    query: String,
}

pub struct WebSearch(pub SearchService);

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

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let query = parse_arguments::<Args>(arguments)?.query.trim().to_string();
        if !(1..=MAX_QUERY_CHARS).contains(&query.chars().count()) {
            return Err(ToolError::new(format!("The query must have 1 to {MAX_QUERY_CHARS} characters.")));
        }
        Ok(Box::new(Search { service: self.0.clone(), query }))
    }
}

#[async_trait]
impl Call for Search {
    fn summary(&self) -> String {
        self.query.clone()
    }

    fn access(&self) -> Access {
        Access::External { rule: "web_search".into(), may_write: false }
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let hits = cx.cancel.run_until_cancelled(self.hits(cx)).await.transpose()?;
        Ok(match hits {
            None => Output::default(),
            Some(hits) if hits.is_empty() => Output::text("No results. Try fewer or other words."),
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
        let (service, name) = (&self.service, self.service.name);
        let client = if service.is_local() { client().no_proxy() } else { client() };
        let exchange = async {
            let client = client.timeout(cx.config.settings.web.fetch_time()).build()?;
            let response = service.request(&client, &self.query).send().await?;
            Ok((response.status(), read_body(response).await?.0))
        };
        let (status, body) = exchange.await.map_err(|error| unreachable(name, error))?;
        match serde_json::from_slice(&body) {
            Ok(Results { results, error }) if status.is_success() && (results.is_some() || error.is_none()) => {
                Ok(results.unwrap_or_default())
            }
            _ => {
                let said = one_line(&cx.config.secrets.mask(&decode(&body)), 300);
                let said = untrusted::mark(&cx.prompts, name, &said);
                Err(ToolError::new(format!("{name} gave no results (HTTP {status}). {}\n{said}", service.advice())))
            }
        }
    }
}

fn entry(number: usize, hit: &Hit) -> String {
    let fields = [(&hit.title, 200), (&hit.url, 1000), (&hit.date, 40), (&hit.content, 600)];
    let lines = fields.into_iter().filter_map(|(field, columns)| Some(one_line(field.as_ref()?, columns)));
    format!("{number}. {}", lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
