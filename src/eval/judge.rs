//! Whether a case came out as expected. Each function fails with the first thing that is wrong.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::case::{Expected, Files, Phrase, Place};
use super::driver::Seen;
use super::scratch::Scratch;
use crate::process::{Confinement, Sandbox};
use crate::protocol::{LineKind, Outcome, wire_name};
use crate::text::{decode, diff, one_line, tail};
use crate::tools::shell::Shell;

const CHECK_LIMIT: Duration = Duration::from_secs(60);

/// `given` is the files as the user last left them.
pub async fn workspace(expected: &Expected, given: &Files, scratch: &Scratch) -> Result<(), String> {
    let found = scratch.files().map_err(|error| format!("the workspace can't be read: {error}"))?;
    for file in &expected.files {
        same(&file.path, file.bytes.as_ref(), found.get(&file.path))?;
    }
    let is_named = |path: &&String| expected.files.iter().any(|file| file.path == **path);
    let others = given.keys().chain(found.keys()).filter(|path| !expected.others_are_free && !is_named(path));
    for path in expected.unchanged.iter().chain(others) {
        same(path, given.get(path), found.get(path))?;
    }
    match &expected.check {
        Some(script) => check(script, scratch).await,
        None => Ok(()),
    }
}

fn same(path: &str, wanted: Option<&Vec<u8>>, found: Option<&Vec<u8>>) -> Result<(), String> {
    let (wanted, found) = match (wanted, found) {
        _ if wanted == found => return Ok(()),
        (Some(wanted), Some(found)) => (wanted, found),
        (Some(_), None) => return Err(format!("{path} is missing")),
        (None, _) => return Err(format!("{path} should not exist")),
    };
    let lines: Vec<_> =
        diff(path, &decode(wanted), &decode(found)).hunks.into_iter().flat_map(|hunk| hunk.lines).collect();
    let first = |kind| lines.iter().find(|line| line.0 == kind).map(|line| one_line(&line.1, 80));
    Err(match (first(LineKind::Removed), first(LineKind::Added)) {
        (wanted, found) if wanted == found => format!("{path} differs in spaces, line ends or encoding"),
        (Some(wanted), Some(found)) => format!("{path} has \"{found}\" where \"{wanted}\" is expected"),
        (Some(wanted), None) => format!("{path} lacks the line \"{wanted}\""),
        (None, found) => format!("{path} has the extra line \"{}\"", found.unwrap_or_default()),
    })
}

/// The check runs what the model wrote, so it is confined like the model's own commands.
async fn check(script: &str, scratch: &Scratch) -> Result<(), String> {
    let config = Arc::new(scratch.config().map_err(|error| error.to_string())?);
    let shell = Shell::new(config.clone(), Arc::new(Sandbox::new(config)));
    let command = format!("set -e; trap 'echo \"at: $BASH_COMMAND\"' ERR\n{script}");
    let cancel = CancellationToken::new();
    let running = shell.run_outside_turn(&command, Confinement::Workspace, &cancel, &|_| {});
    let ended = tokio::time::timeout(CHECK_LIMIT, running).await;
    shell.shutdown().await;
    match ended {
        Ok(Ok(output)) if output.outcome == Outcome::Ok => Ok(()),
        Ok(Ok(output)) => Err(format!("the check failed: {}", one_line(tail(&output.text, 240), 300))),
        Ok(Err(error)) => Err(format!("the check could not run: {error}")),
        Err(_) => Err(format!("the check ran over its limit of {} s", CHECK_LIMIT.as_secs())),
    }
}

pub fn status(expected: &Expected, seen: &Seen) -> Result<(), String> {
    match (expected.status, &seen.last_turn) {
        (Some(wanted), Some(turn)) if wanted != turn.status => Err(format!(
            "the turn ended as {}, not {}: {}",
            wire_name(&turn.status),
            wire_name(&wanted),
            one_line(&turn.result, 200)
        )),
        _ => Ok(()),
    }
}

/// Without `sent`, as in a live run, only the answer is judged: a model may take any way there.
pub fn phrases(expected: &Expected, seen: &Seen, sent: Option<&str>) -> Result<(), String> {
    expected.phrases.iter().try_for_each(|Phrase { place, text, is_wanted }| {
        let (name, found) = match (place, sent) {
            (Place::Answer, _) => ("the answer", seen.last_turn.as_ref().map_or("", |turn| &turn.result)),
            (_, None) => return Ok(()),
            (Place::Results, _) => ("the tools' results", seen.results.as_str()),
            (Place::Shown, _) => ("what was shown", seen.shown.as_str()),
            (Place::Sent, Some(sent)) => ("the last request", sent),
        };
        match (found.contains(text), is_wanted) {
            (false, true) => {
                Err(format!("\"{text}\" is not in {name}, which ends: {}", one_line(tail(found, 200), 260)))
            }
            (true, false) => Err(format!("\"{text}\" should not be in {name}")),
            _ => Ok(()),
        }
    })
}
