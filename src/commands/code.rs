//! Searching code.

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{CommandError, Context};
use crate::code::{Found, Hit, Search, SearchError};
use crate::i18n::{for_user, tr};
use crate::protocol::{Level, Report};
use crate::text::input_method::number_up_to;

// The `search` command.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find code by what it does, in Chinese or English
    Search {
        /// A question in plain words, or a symbol
        #[arg(required = true)]
        query: Vec<String>,
        /// How many results to show
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = number_up_to(1000_u16))]
        top: u16,
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
}

#[derive(Serialize)]
struct SearchResult {
    path: String,
    line: usize,
    end_line: usize,
    symbol: String,
    score: f64,
}

impl Command {
    /// Searches the code index, and lists the hits. Dropping the future cancels the search.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Search { query, top, json } = self;
        let cancel = CancellationToken::new();
        let _stop_when_dropped = cancel.clone().drop_guard();
        let search = Search { question: query.join(" "), top: top.into(), client: cx.client.clone(), cancel };
        let index = cx.project.code.clone();
        let policy = cx.controls.policy.clone();
        let hits = match tokio::task::spawn_blocking(move || index.search(&search, &policy)).await {
            Ok(Ok(Found { hits, left_out })) => {
                for folder in left_out {
                    let text = tr!("%{folder} is too large to index as well, so it was not searched.", folder);
                    cx.client.notice(Level::Warning, text);
                }
                hits
            }
            Ok(Err(error @ SearchError::NoWords)) => return Err(CommandError::Usage(for_user(error))),
            Ok(Err(error)) => return Err(CommandError::new(error)),
            Err(error) => return Err(CommandError::new(tr!("The search crashed: %{error}", error))),
        };
        let row = |Hit { path, place, score }| SearchResult {
            path,
            line: place.line,
            end_line: place.end_line,
            symbol: cx.project.secrets.mask(&place.symbol).into_owned(),
            score: (f64::from(score) * 1000.0).round() / 1000.0,
        };
        let rows: Vec<_> = hits.into_iter().map(row).collect();
        if json {
            return Ok(Report::json(&rows));
        }
        let cells = |SearchResult { path, line, end_line, symbol, score }| {
            vec![format!("{path}:{line}-{end_line}"), symbol, format!("{score:.1}")]
        };
        let when_empty = tr!("Nothing matches. Try other words, such as those that the code would use.");
        Ok(Report::table(
            &[tr!("Place"), tr!("Symbol"), tr!("Score")],
            rows.into_iter().map(cells).collect(),
            when_empty,
        ))
    }
}
