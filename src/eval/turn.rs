//! Running one turn case, with its recorded replies or with a real model.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::case::{self, Case, FileState, Files, Step};
use super::driver::{Driver, Seen};
use super::judge;
use super::outcome::{CaseResult, Kind};
use super::scratch::{Scratch, copy_files};
use super::script::Script;
use super::suite::{Setup, Source};
use crate::config::Config;
use crate::dispatch::Launch;
use crate::i18n::{Message, count, message};
use crate::ledger;
use crate::protocol::{Answer, ApprovalMode, Op, Status, Submission, wire_name};
use crate::provider::{Provider, Scripted};
use crate::text::{Secrets, one_line};
use crate::workspace::write_private;

const LIVE_STEPS: u32 = 30;

/// A real model, and where its conversations are kept.
pub struct Live {
    pub provider: Arc<dyn Provider>,
    pub folder: PathBuf,
}

fn scratch_error(error: io::Error) -> Message {
    message!("its scratch folder failed: %{error}", error)
}

/// Runs and judges one `.case` file. Returns `None` if this is a live run and the case is not for one.
pub async fn run(source: &Source, setup: &Setup) -> Option<CaseResult> {
    let mut row = CaseResult::new(&source.name, Kind::Turn);
    let needs_visible_test = setup.config.flags.attempts.is_some() && setup.config.flags.until.is_none();
    let verdict = match open(source, &setup.config) {
        Ok((case, _)) if setup.live.is_some() && !case.live => return None,
        // Without a visible test there is one attempt, and counting it would blur what the attempts gain.
        Ok((case, _)) if setup.live.is_some() && needs_visible_test && case.flags.until.is_none() => return None,
        Ok((case, scratch)) => attempt(&case, &scratch, setup, &mut row).await,
        Err(why) => Err(why),
    };
    Some(row.judged(verdict))
}

fn open(source: &Source, config: &Config) -> Result<(Case, Scratch), Message> {
    let scratch = Scratch::new(config).map_err(scratch_error)?;
    let text = source.text()?.replace(case::WORKSPACE, &scratch.workspace.root().to_string_lossy());
    Ok((case::parse(&text)?, scratch))
}

async fn attempt(case: &Case, scratch: &Scratch, setup: &Setup, row: &mut CaseResult) -> Result<(), Message> {
    if case.live && passes_untouched(case, &setup.config).await? {
        return Err(message!("a live case must fail on its start files, and this one passes"));
    }
    if setup.live.is_some() {
        check_visible_test(case, &setup.config)?;
    }
    let mut given = Files::new();
    for file in case.steps.iter().map_while(Step::file) {
        give(file, scratch, &mut given)?;
    }
    let script = Arc::new(Mutex::new(Script::new(case)));
    let launch = match &setup.live {
        Some(live) => live_launch(case, scratch, live, &setup.config).map_err(scratch_error)?,
        None => recorded_launch(case, scratch, script.clone()),
    };
    let mut driver = Driver::start(launch, setup.time_limit, &setup.stop);
    let played = play(case, scratch, given, &mut driver, setup.live.is_none().then_some(&script)).await;
    let seen = driver.close().await;
    (row.steps, row.spend) = (seen.steps, seen.spend);
    if let Some(live) = &setup.live {
        row.ledger = keep_ledger(scratch, &live.folder.join(format!("{}.jsonl", row.name)), &setup.secrets);
        let judged = judge::workspace(&case.expected, &played?, scratch).await;
        return judged
            .and_then(|()| judge::phrases(&case.expected, &seen, None))
            .map_err(|why| with_ending(why, &seen));
    }
    let given = played?;
    judge::status(&case.expected, &seen)?;
    judge::phrases(&case.expected, &seen, Some(&script.lock().sent))?;
    judge::workspace(&case.expected, &given, scratch).await
}

/// The model sees the command of `--until` and its output, so that must not be what judges the case.
fn check_visible_test(case: &Case, config: &Config) -> Result<(), Message> {
    let visible = config.flags.until.as_ref().or(case.flags.until.as_ref());
    match (visible, &case.expected.check) {
        (Some(visible), Some(hidden)) if visible.contains(hidden.trim()) => {
            Err(message!("its hidden check is the command of --until. Give the case a check that goes beyond that"))
        }
        _ => Ok(()),
    }
}

/// Judges a copy in which nothing was done, since a check may leave files behind.
async fn passes_untouched(case: &Case, config: &Config) -> Result<bool, Message> {
    let copy = Scratch::new(config).map_err(scratch_error)?;
    let mut given = Files::new();
    for file in case.steps.iter().filter_map(Step::file) {
        give(file, &copy, &mut given)?;
    }
    let needs_no_answer = judge::phrases(&case.expected, &Seen::default(), None).is_ok();
    Ok(needs_no_answer && judge::workspace(&case.expected, &given, &copy).await.is_ok())
}

fn give(file: &FileState, scratch: &Scratch, given: &mut Files) -> Result<(), Message> {
    match &file.bytes {
        Some(bytes) => given.insert(file.path.clone(), bytes.clone()),
        None => given.remove(&file.path),
    };
    scratch.put(file).map_err(|error| message!("%{path} can't be set up: %{error}", path = file.path, error))
}

fn recorded_launch(case: &Case, scratch: &Scratch, script: Arc<Mutex<Script>>) -> Launch {
    let mut provider = Scripted::new(move |request| script.lock().reply(request));
    provider.context_window = case.window.unwrap_or(provider.context_window);
    Launch { provider: Some(Arc::new(provider)), interactive: case.attended, ..scratch.launch(case.flags.clone()) }
}

/// The user's prompt overrides come along, since a live run is how they are judged.
fn live_launch(case: &Case, scratch: &Scratch, live: &Live, config: &Config) -> io::Result<Launch> {
    let project = config.trusted.then(|| config.root().join(".paicli/prompts"));
    for folder in [config.home.join("prompts")].into_iter().chain(project).filter(|folder| folder.is_dir()) {
        copy_files(&folder, &scratch.data.join("prompts"))?;
    }
    let mut flags = case.flags.clone();
    flags.max_steps = config.flags.max_steps.or(flags.max_steps).or(Some(LIVE_STEPS));
    flags.mode = config.flags.mode;
    flags.until = config.flags.until.clone().or(flags.until);
    flags.attempts = config.flags.attempts;
    if case.attended {
        flags.approval = Some(ApprovalMode::Auto);
    }
    Ok(Launch { provider: Some(live.provider.clone()), ..scratch.launch(flags) })
}

/// Goes on from the start files, and returns the files as the user last left them.
async fn play(
    case: &Case,
    scratch: &Scratch,
    mut given: Files,
    driver: &mut Driver,
    script: Option<&Mutex<Script>>,
) -> Result<Files, Message> {
    for step in case.steps.iter().skip_while(|step| step.file().is_some()) {
        let (op, replies) = match step {
            Step::File(file) => {
                give(file, scratch, &mut given)?;
                continue;
            }
            Step::Task { text, mode, replies } => {
                (Op::Submit(Submission { mode: *mode, ..Submission::new(text) }), replies)
            }
            Step::Command { line, replies } => (Op::Command(line.clone()), replies),
        };
        let Some(script) = script else {
            driver.perform(op, |_| Answer::Dismissed).await?;
            continue;
        };
        script.lock().replies = replies.clone();
        driver.perform(op, |question| script.lock().answer(question)).await?;
        let left = script.lock().replies.len();
        if left > 0 {
            return Err(with_ending(message!("it ended %{steps} early", steps = count(left, "step")), &driver.seen));
        }
    }
    Ok(given)
}

/// Adds how the turn ended, if that was not with an answer.
fn with_ending(why: Message, seen: &Seen) -> Message {
    match seen.last_turn.as_ref().filter(|turn| turn.status != Status::Completed) {
        Some(turn) => message!(
            "%{why} (%{status}: %{result})",
            why,
            status = wire_name(&turn.status),
            result = Message::looked_up(&turn.result).map(|text| one_line(text, 200))
        ),
        None => why,
    }
}

fn keep_ledger(scratch: &Scratch, to: &Path, secrets: &Secrets) -> Option<PathBuf> {
    let latest = ledger::list(&scratch.config().ok()?).into_iter().next()?;
    let text = std::fs::read_to_string(latest.path).ok()?;
    write_private(to, secrets.mask(&text).as_bytes()).ok().map(|()| to.into())
}
