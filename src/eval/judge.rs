//! Whether a case came out as expected. Each function fails with the first thing that is wrong.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::case::{Expected, Files, Phrase, Place};
use super::driver::Seen;
use super::scratch::Scratch;
use crate::i18n::{Message, OtherLines, message, translate_result};
use crate::process::{Confinement, Sandbox};
use crate::protocol::{LineKind, Outcome, wire_name};
use crate::text::{Secrets, decode, diff, one_line, tail};
use crate::tools::shell::Shell;

const CHECK_LIMIT: Duration = Duration::from_secs(60);

/// Checks the files, and then runs the case's check script. `given` is the files as the user last left them.
pub async fn workspace(expected: &Expected, given: &Files, scratch: &Scratch) -> Result<(), Message> {
    let found = scratch.files().map_err(|error| message!("the workspace can't be read: %{error}", error))?;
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

fn same(path: &str, wanted: Option<&Vec<u8>>, found: Option<&Vec<u8>>) -> Result<(), Message> {
    let (wanted, found) = match (wanted, found) {
        _ if wanted == found => return Ok(()),
        (Some(wanted), Some(found)) => (wanted, found),
        (Some(_), None) => return Err(message!("%{path} is missing", path)),
        (None, _) => return Err(message!("%{path} should not exist", path)),
    };
    let lines: Vec<_> =
        diff(path, &decode(wanted), &decode(found)).hunks.into_iter().flat_map(|hunk| hunk.lines).collect();
    let first = |kind| lines.iter().find(|line| line.0 == kind).map(|line| one_line(&line.1, 80));
    Err(match (first(LineKind::Removed), first(LineKind::Added)) {
        (wanted, found) if wanted == found => message!("%{path} differs in spaces, line ends or encoding", path),
        (Some(wanted), Some(found)) => {
            message!("%{path} has \"%{found}\" where \"%{wanted}\" is expected", path, found, wanted)
        }
        (Some(wanted), None) => message!("%{path} lacks the line \"%{wanted}\"", path, wanted),
        (None, found) => message!("%{path} has the extra line \"%{found}\"", path, found = found.unwrap_or_default()),
    })
}

/// The check runs what the model wrote, so it is confined like the model's own commands.
async fn check(script: &str, scratch: &Scratch) -> Result<(), Message> {
    let config = Arc::new(scratch.config().map_err(Message::of)?);
    let sandbox = Sandbox::new(config.clone(), config.open_workspace().map_err(Message::of)?);
    let shell = Shell::new(config.clone(), Secrets::new(config.keys()), sandbox.into());
    let command = format!("set -e; trap 'echo \"at: $BASH_COMMAND\"' ERR\n{script}");
    let cancel = CancellationToken::new();
    let running = shell.run_outside_turn(&command, Confinement::Workspace, &cancel, &|_| {});
    let ended = tokio::time::timeout(CHECK_LIMIT, running).await;
    shell.shutdown().await;
    match ended {
        Ok(Ok(output)) if output.outcome == Outcome::Ok => Ok(()),
        Ok(Ok(output)) => {
            let text =
                Message::from_both(output.text.clone(), || translate_result(&output.text, OtherLines::Foreign).into());
            Err(message!("the check failed: %{text}", text = text.map(|text| one_line(tail(text, 240), 300))))
        }
        Ok(Err(error)) => Err(message!("the check could not run: %{error}", error)),
        Err(_) => Err(message!("the check ran over its limit of %{limit} s", limit = CHECK_LIMIT.as_secs())),
    }
}

/// Checks how the last turn ended. It passes if any status will do, or if no turn ran.
pub fn status(expected: &Expected, seen: &Seen) -> Result<(), Message> {
    match (expected.status, &seen.last_turn) {
        (Some(wanted), Some(turn)) if wanted != turn.status => Err(message!(
            "the turn ended as %{status}, not %{expected}: %{result}",
            status = wire_name(&turn.status),
            expected = wire_name(&wanted),
            result = Message::looked_up(&turn.result).map(|text| one_line(text, 200))
        )),
        _ => Ok(()),
    }
}

/// Checks the phrases that must or must not appear. Without `sent`, as in a live run, only the answer is judged: a
/// model may take any way there.
pub fn phrases(expected: &Expected, seen: &Seen, sent: Option<&str>) -> Result<(), Message> {
    for Phrase { place, text, is_wanted } in &expected.phrases {
        let (name, found) = match (place, sent) {
            (Place::Answer, _) => (message!("the answer"), seen.last_turn.as_ref().map_or("", |turn| &turn.result)),
            (_, None) => continue,
            (Place::Results, _) => (message!("the tools' results"), seen.results.as_str()),
            (Place::Shown, _) => (message!("what was shown"), seen.shown.as_str()),
            (Place::Sent, Some(sent)) => (message!("the last request"), sent),
        };
        match (found.contains(text), is_wanted) {
            (false, true) => {
                return Err(message!(
                    "\"%{text}\" is not in %{name}, which ends: %{found}",
                    text,
                    name,
                    found = one_line(tail(found, 200), 260)
                ));
            }
            (true, false) => return Err(message!("\"%{text}\" should not be in %{name}", text, name)),
            _ => {}
        }
    }
    Ok(())
}
