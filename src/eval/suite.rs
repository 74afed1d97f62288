//! `eval`: finding the cases of a folder, and running them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::outcome::{self, CaseResult, Kind};
use super::runs::SavedRun;
use super::turn::Live;
use super::{search, stored, turn};
use crate::commands::{CommandError, Context};
use crate::config::Config;
use crate::i18n::{Message, message, tr};
use crate::platform::{SignalKind, SignalStream, slashed};
use crate::protocol::{Block, EventKind, Exit, Report};
use crate::text::Secrets;
use crate::text::input_method::number_up_to;
use crate::workspace::read_user_text;

pub const MAX_CASE_BYTES: u64 = 16 << 20;
const RECORDED_JOBS: u8 = 4;

// The arguments of `paicli eval`.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// A folder of cases, or one case's file
    #[arg(default_value = "golden")]
    dir: PathBuf,
    /// Give the live cases' tasks to the configured model, and save the run
    #[arg(long)]
    live: bool,
    /// Run only the files whose name, folders included, holds this text; repeatable
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// The saved run to compare with, by id or file [default: the latest with a case in common]
    #[arg(long, value_name = "RUN", requires = "live")]
    compare: Option<String>,
    /// Run every case N times, and report the spread
    #[arg(long, value_name = "N", requires = "live", value_parser = number_up_to(100_u32))]
    repeat: Option<u32>,
    /// How many cases run at a time [default: 4, or 1 with --live]
    #[arg(long, value_name = "N", value_parser = number_up_to(32_u8))]
    jobs: Option<u8>,
    /// The time that one case has
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = number_up_to(u32::MAX))]
    timeout: u32,
    /// Print one JSON array, with a row for each case
    #[arg(long)]
    json: bool,
}

/// What every case of a run shares.
pub struct Setup {
    pub config: Arc<Config>,
    pub secrets: Secrets,
    pub live: Option<Live>,
    pub time_limit: Duration,
    pub stop: CancellationToken,
}

/// A file of cases.
#[derive(Clone)]
pub struct Source {
    /// Its path in the folder, without the ending.
    pub name: String,
    pub path: PathBuf,
    kind: Kind,
}

impl Source {
    fn at(path: &Path, folder: &Path) -> Option<Self> {
        let kind = match path.extension()?.to_str()?.to_lowercase().as_str() {
            "case" => Kind::Turn,
            "search" => Kind::Search,
            _ => return None,
        };
        let inner = path
            .strip_prefix(folder)
            .ok()
            .filter(|inner| *inner != Path::new(""))
            .or(path.file_name().map(Path::new))?;
        path.is_file().then(|| Self { name: slashed(&inner.with_extension("")).into(), path: path.into(), kind })
    }

    /// Reads the file, which may have at most `MAX_CASE_BYTES`.
    pub fn text(&self) -> Result<String, Message> {
        let text = read_user_text(&self.path, MAX_CASE_BYTES)
            .map_err(|error| message!("it can't be read: %{error}", error))?;
        text.ok_or_else(|| message!("its file is gone"))
    }
}

/// Runs the chosen cases and reports on them. On Ctrl-C or SIGTERM it stops them and exits the process.
pub async fn run(options: Options, cx: &Context<'_>) -> Result<Report, CommandError> {
    let config = cx.project.config.clone();
    let sources = find(&options, &config)?;
    let time_limit = Duration::from_secs(options.timeout.into());
    let setup =
        Setup { config, secrets: cx.project.secrets.clone(), live: None, time_limit, stop: CancellationToken::new() };
    let stop = setup.stop.clone();
    let mut running = std::pin::pin!(async {
        if options.live {
            return run_live(&options, sources, setup, cx).await;
        }
        let rows: Vec<_> = rows(sources, setup, options.jobs.unwrap_or(RECORDED_JOBS)).collect().await;
        Ok((outcome::blocks(&rows, false), rows))
    });
    let (blocks, rows) = tokio::select! {
        ended = &mut running => ended?,
        () = told_to_stop() => {
            // The cases end their commands and remove their folders first.
            stop.cancel();
            let _ = running.await;
            std::process::exit(Exit::Interrupted as i32)
        }
    };
    let blocks = if options.json { Report::json(&rows).blocks } else { blocks };
    Ok(Report { blocks, failed: rows.iter().any(|row| !row.passed) })
}

async fn told_to_stop() {
    let (Ok(mut interrupt), Ok(mut terminate)) =
        (SignalStream::listen(SignalKind::Interrupt), SignalStream::listen(SignalKind::Terminate))
    else {
        return std::future::pending().await;
    };
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
}

fn find(options: &Options, config: &Config) -> Result<Vec<Source>, CommandError> {
    let folder = config.root().join(&options.dir);
    let walk =
        ignore::WalkBuilder::new(&folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    let mut sources = Vec::new();
    for entry in walk {
        let unreadable = |error| {
            CommandError::Usage(tr!(
                "Can't read the cases: %{error}. Name their folder, as in `paicli eval DIR`.",
                error
            ))
        };
        sources.extend(Source::at(entry.map_err(unreadable)?.path(), &folder));
    }
    if sources.is_empty() {
        let folder = folder.display();
        return Err(CommandError::Usage(tr!(
            "%{folder} has no .case or .search files. `paicli badcase promote` makes one.",
            folder
        )));
    }
    sources.retain(|source| options.filter.is_empty() || options.filter.iter().any(|text| source.name.contains(text)));
    if sources.is_empty() {
        return Err(CommandError::Usage(
            tr!("No case's name holds the text of --filter. `paicli eval` shows the names.").into(),
        ));
    }
    Ok(sources)
}

/// In the order of `sources`. After an interruption, no more come.
fn rows(sources: Vec<Source>, setup: Setup, jobs: u8) -> impl Stream<Item = CaseResult> {
    let secrets = setup.secrets.clone();
    let stop = setup.stop.clone();
    let setup = Arc::new(setup);
    let start = move |source: Source| {
        let setup = setup.clone();
        let crashed = CaseResult::new(&source.name, source.kind);
        let running = tokio::spawn(async move {
            match source.kind {
                _ if setup.stop.is_cancelled() => Vec::new(),
                Kind::Turn => turn::run(&source, &setup).await.into_iter().collect(),
                Kind::Search if setup.live.is_some() => Vec::new(),
                Kind::Search => search::run(&source, &setup).await,
            }
        });
        async {
            running.await.unwrap_or_else(|error| vec![crashed.judged(Err(message!("it crashed: %{error}", error)))])
        }
    };
    let mask = move |row: CaseResult| CaseResult {
        reason: row.reason.as_ref().map(|reason| reason.map(|text| secrets.mask(text).into())),
        ..row
    };
    let rows = stream::iter(sources).map(start).buffered(jobs.into()).flat_map(stream::iter).map(mask);
    rows.filter(move |_| std::future::ready(!stop.is_cancelled()))
}

/// The run is saved after each case, so that an interruption loses nothing that was paid for.
async fn run_live(
    options: &Options,
    sources: Vec<Source>,
    setup: Setup,
    cx: &Context<'_>,
) -> Result<(Vec<Block>, Vec<CaseResult>), CommandError> {
    let config = &cx.project.config;
    let provider = cx.controls.models.current()?;
    let chosen = options.compare.as_ref().map(|name| SavedRun::named(config, name)).transpose()?;
    let mut run = SavedRun::new(provider.as_ref());
    let rounds = options.repeat.unwrap_or(1);
    for number in 1..=rounds {
        let round = (rounds > 1).then_some(number);
        let mut folder = run.ledgers(config);
        folder.extend(round.map(|round| format!("round-{round}")));
        let live = Some(Live { provider: provider.clone(), folder });
        let setup = Setup {
            live,
            config: setup.config.clone(),
            secrets: setup.secrets.clone(),
            stop: setup.stop.clone(),
            ..setup
        };
        let mut rows = std::pin::pin!(rows(sources.clone(), setup, options.jobs.unwrap_or(1)));
        while let Some(row) = rows.next().await {
            cx.client.emit(EventKind::Progress { text: format!("{} {}", outcome::verdict(row.passed), row.name) });
            run.cases.push(CaseResult { round, ..row });
            stored::write(&run.file(config), &run)?;
        }
    }
    if run.cases.is_empty() && config.flags.attempts.is_some() && config.flags.until.is_none() {
        return Err(CommandError::Usage(
            tr!(
                "--attempts needs a visible test. Give --until, or put \"until: COMMAND\" in a live case's \"=== set\"."
            )
            .into(),
        ));
    }
    if run.cases.is_empty() {
        return Err(CommandError::Usage(
            tr!("None of these cases is live. Put \"live: yes\" in a case's \"=== set\".").into(),
        ));
    }
    let earlier = chosen.or_else(|| run.before(config));
    for row in &mut run.cases {
        row.passed_before = earlier.as_ref().and_then(|earlier| Some(earlier.row(row)?.passed));
    }
    let saved = Block::Text(tr!(
        "\nSaved as %{file}, with the conversations in the folder beside it.",
        file = run.file(config).display()
    ));
    Ok(([outcome::blocks(&run.cases, true), run.summary(earlier.as_ref()), vec![saved]].concat(), run.cases))
}
