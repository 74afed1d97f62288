//! Search cases: questions about the project in the folder beside their file.

use std::sync::Arc;

use serde::Deserialize;

use super::driver::Driver;
use super::outcome::{CaseResult, Kind};
use super::scratch::{Scratch, copy_files};
use super::suite::{Setup, Source};
use crate::config::Flags;
use crate::dispatch::Launch;
use crate::i18n::{Message, message};
use crate::protocol::{Answer, Op};
use crate::provider::Scripted;
use crate::text::{decode, one_line, tail};

const DEFAULT_TOP: u16 = 3;

#[derive(Default)]
struct Case {
    query: String,
    path: String,
    snippet: String,
    top: u16,
}

#[derive(Deserialize)]
struct Hit {
    path: String,
    line: usize,
    end_line: usize,
}

/// Runs each query of a `.search` file. If the file or its project can't be used, that is one failed result.
pub async fn run(source: &Source, setup: &Setup) -> Vec<CaseResult> {
    run_all(source, setup)
        .await
        .unwrap_or_else(|why| vec![CaseResult::new(&source.name, Kind::Search).judged(Err(why))])
}

async fn run_all(source: &Source, setup: &Setup) -> Result<Vec<CaseResult>, Message> {
    let cases = parse(&source.text()?)?;
    let project = source.path.with_extension("");
    let unusable =
        |error| message!("its project %{project} can't be copied: %{error}", project = project.display(), error);
    let scratch = Scratch::new(&setup.config).map_err(unusable)?;
    copy_files(&project, scratch.workspace.root()).map_err(unusable)?;
    let provider = Arc::new(Scripted::new(|_| Err("A search needs no model.".into())));
    let launch = Launch { provider: Some(provider), ..scratch.launch(Flags::default()) };
    let mut driver = Driver::start(launch, setup.time_limit, &setup.stop);
    let mut rows = Vec::new();
    for case in cases {
        let row = CaseResult::new(&format!("{}: {}", source.name, case.query), Kind::Search);
        rows.push(row.judged(ask(&case, &mut driver, &scratch).await));
    }
    driver.close().await;
    Ok(rows)
}

async fn ask(case: &Case, driver: &mut Driver, scratch: &Scratch) -> Result<(), Message> {
    let words = shlex::try_quote(&case.query).map_err(Message::of)?;
    driver.perform(Op::Command(format!("search --json --top {} -- {words}", case.top)), |_| Answer::Dismissed).await?;
    let hits = driver.seen.json.take().and_then(|json| serde_json::from_str::<Vec<Hit>>(&json).ok());
    let hits = hits
        .ok_or_else(|| message!("the search failed: %{shown}", shown = one_line(tail(&driver.seen.shown, 200), 200)))?;
    let holds_snippet = |hit: &Hit| {
        let bytes = std::fs::read(scratch.workspace.root().join(&hit.path)).unwrap_or_default();
        decode(&bytes)
            .lines()
            .take(hit.end_line)
            .skip(hit.line.saturating_sub(1))
            .any(|line| line.contains(&case.snippet))
    };
    if hits.iter().any(|hit| hit.path == case.path && holds_snippet(hit)) {
        return Ok(());
    }
    let places: Vec<_> = hits.iter().map(|hit| format!("{}:{}-{}", hit.path, hit.line, hit.end_line)).collect();
    let found = if places.is_empty() { "nothing".into() } else { places.join(", ") };
    Err(message!(
        "\"%{snippet}\" in %{path} is not in the top %{top}; found %{found}",
        snippet = case.snippet,
        path = case.path,
        top = case.top,
        found
    ))
}

/// Each `query:` starts a case.
fn parse(text: &str) -> Result<Vec<Case>, Message> {
    let mut cases: Vec<Case> = Vec::new();
    for (number, line) in
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        let (name, value) = line.split_once([':', '：']).unwrap_or((line, ""));
        let (name, value) = (name.trim().to_lowercase(), value.trim().to_string());
        match (name.as_str(), cases.last_mut()) {
            ("query", _) => cases.push(Case { query: value, top: DEFAULT_TOP, ..Case::default() }),
            ("path", Some(case)) if case.path.is_empty() => case.path = value.trim_start_matches("./").into(),
            ("snippet", Some(case)) if case.snippet.is_empty() => case.snippet = value,
            ("top", Some(case)) => {
                case.top = value.parse().map_err(|_| message!("line %{number}: top must be a number", number))?
            }
            _ => {
                return Err(message!(
                    "line %{number}: a case is query:, then one path:, one snippet: and perhaps top:",
                    number
                ));
            }
        }
    }
    match cases.iter().find(|case| [&case.query, &case.path, &case.snippet].iter().any(|text| text.is_empty())) {
        Some(case) => Err(message!(
            "the case \"%{query}\" needs a query, a path and a snippet",
            query = one_line(&case.query, 80)
        )),
        None if cases.is_empty() => Err(message!("it has no cases; start one with query:")),
        None => Ok(cases),
    }
}
