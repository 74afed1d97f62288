//! `diff`, `snapshots` and the picker of `/rewind`.

use jiff::Timestamp;
use serde::Serialize;

use super::{CommandError, Context, last_turns, no_turns, outcome, session_id};
use crate::i18n::{count, tr};
use crate::protocol::{Block, Choice, Report, SessionId};
use crate::snapshot::{Depth, Gap, Parts, SnapshotError, Snapshots, Turn};
use crate::text::one_line;
use crate::workspace::Workspace;

const PICKER_TURNS: usize = 50;
const PICKER_FILES: usize = 20;

#[derive(Serialize)]
struct TurnListing {
    /// The `N` of `undo N` that reaches this turn. None if it is undone.
    number: Option<usize>,
    session_id: SessionId,
    turn: u32,
    time: Timestamp,
    prompt: String,
    files: Vec<String>,
    /// Which parts are undone, if any.
    undone: Option<Parts>,
    /// Why its changes are not all known.
    gaps: Vec<String>,
    #[serde(skip)]
    state: &'static str,
}

/// Shows what the last `wanted` turns changed, or all turns if there are fewer.
pub async fn diff(cx: &Context<'_>, wanted: usize) -> Result<Report, CommandError> {
    let turns = last_turns(cx, wanted).await?;
    if turns.is_empty() {
        return Ok(Report::text(no_turns(cx, "diff")));
    }
    let blocks = cx.project.snapshots.run(move |snapshots| Ok(blocks_of(snapshots, &turns, usize::MAX))).await?;
    Ok(Report { blocks, failed: false })
}

fn blocks_of(snapshots: &Snapshots, turns: &[Turn], max_files: usize) -> Vec<Block> {
    let found = snapshots.diffs(turns, max_files);
    let mut notes = Vec::new();
    if found.more > 0 {
        notes.push(tr!("And %{files}.", files = count(found.more, "more file")));
    }
    if !found.ignored.is_empty() {
        notes.push(tr!("Ignored or generated, and not shown: %{names}", names = outcome::some_of(&found.ignored)));
    }
    notes.extend(outcome::gap_lines(turns.iter().flat_map(|turn| turn.gaps.iter().map(|gap| (turn.key.number, gap)))));
    if found.diffs.is_empty() && notes.is_empty() {
        notes.push(tr!("No files changed.").into());
    }
    found.diffs.into_iter().map(Block::Diff).chain(notes.into_iter().map(Block::Text)).collect()
}

/// Lets the user pick a turn, and returns how many turns to undo to get back to before it. `None` if they cancel.
pub async fn pick_turn(cx: &Context<'_>) -> Result<Option<usize>, CommandError> {
    if !cx.client.is_interactive() {
        return Err(CommandError::Usage(tr!("/rewind needs someone to pick a turn. Use /undo N here.").into()));
    }
    let turns = last_turns(cx, PICKER_TURNS).await?;
    if turns.is_empty() {
        return Err(CommandError::new(no_turns(cx, "undo")));
    }
    let choices = cx.project.snapshots.run(move |snapshots| {
        let choice = |turn: &Turn| Choice {
            label: one_line(&turn.prompt, 100),
            hint: format!("{} · {:#}", local_time(turn.key.started), count(turn.changed_files().len(), "file")),
            detail: blocks_of(snapshots, std::slice::from_ref(turn), PICKER_FILES),
            ..Choice::default()
        };
        Ok(turns.iter().map(choice).collect())
    });
    Ok(cx.client.choose(tr!("Go back to before which turn?"), Vec::new(), choices.await?).await.map(|at| at + 1))
}

/// Lists the turns that have a snapshot, the newest first, and the disk space that the snapshots use.
pub async fn snapshots(cx: &Context<'_>, json: bool) -> Result<Report, CommandError> {
    let session = session_id(cx);
    let workspace = cx.project.workspace.clone();
    let listed =
        cx.project.snapshots.run(move |snapshots| Ok((rows(snapshots, session, &workspace)?, snapshots.bytes_used())));
    let (rows, bytes) = listed.await?;
    if json {
        return Ok(Report::json(&rows));
    }
    let cells = |row: TurnListing| {
        let number = row.number.map(|number| number.to_string()).unwrap_or_default();
        vec![number, local_time(row.time), row.files.len().to_string(), row.state.into(), one_line(&row.prompt, 60)]
    };
    let rows = rows.into_iter().map(cells).collect();
    let mut report = Report::table(
        &["N", tr!("Time"), tr!("Files"), tr!("State"), tr!("Prompt")],
        rows,
        tr!("No turn has a snapshot yet."),
    );
    let quota = cx.project.config.settings.snapshots.quota_bytes();
    report.blocks.push(Block::Text(tr!(
        "This folder's snapshots take %{size} of %{quota}.",
        size = size(bytes),
        quota = size(quota)
    )));
    Ok(report)
}

fn rows(
    snapshots: &Snapshots,
    session: Option<SessionId>,
    workspace: &Workspace,
) -> Result<Vec<TurnListing>, SnapshotError> {
    let history = snapshots.history()?;
    let live = snapshots.last_turns(session.as_ref(), usize::MAX)?;
    let oldest_recorded = history.turns.last().map(|key| key.started);
    // Turns from before the oldest record were pruned, and are not worth a row each.
    let recent = live.into_iter().zip(1..).filter(|(turn, _)| oldest_recorded.is_some_and(|at| turn.key.started >= at));
    let mut rows: Vec<_> = recent.map(|(turn, number)| row(turn, Some(number), None, workspace)).collect();
    for key in history.turns.iter().filter(|key| key.is_of(session.as_ref())) {
        if let Some(undo) = history.undo_of(key) {
            rows.push(row(snapshots.read_turn(key)?, None, Some(undo.parts), workspace));
        }
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.time));
    Ok(rows)
}

fn row(turn: Turn, number: Option<usize>, undone: Option<Parts>, workspace: &Workspace) -> TurnListing {
    let state = match undone {
        Some(Parts::Both) => tr!("undone"),
        Some(Parts::Files) => tr!("files undone"),
        Some(Parts::Conversation) => tr!("conversation undone"),
        None if turn.gaps.iter().any(|gap| matches!(gap, Gap::Failed(_))) => tr!("snapshot failed"),
        None if !turn.gaps.is_empty() => tr!("tool edits only"),
        None => tr!("saved"),
    };
    let files = turn.changed_files().iter().map(|path| path.shown(workspace)).collect();
    let gaps = turn.gaps.iter().map(Gap::to_string).collect();
    let Turn { key, prompt, .. } = turn;
    TurnListing {
        number,
        session_id: key.session,
        turn: key.number,
        time: key.started,
        prompt,
        files,
        undone,
        gaps,
        state,
    }
}

/// Prunes the snapshot store, and reports how many turns and bytes that removed.
pub async fn prune(cx: &Context<'_>, depth: Depth) -> Result<Report, CommandError> {
    let pruned = cx.project.snapshots.run(move |snapshots| snapshots.prune(depth)).await?;
    let freed = size(pruned.bytes_before.saturating_sub(pruned.bytes_after));
    let left = size(pruned.bytes_after);
    Ok(Report::text(tr!(
        "Removed %{turns} and freed %{freed}. The snapshots now take %{left}.",
        turns = count(pruned.turns, "turn"),
        freed,
        left
    )))
}

fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn size(bytes: u64) -> String {
    match bytes as f64 / 1024.0 {
        kib if kib < 1024.0 => format!("{kib:.0} KiB"),
        kib if kib < 1024.0 * 1024.0 => format!("{:.1} MiB", kib / 1024.0),
        kib => format!("{:.1} GiB", kib / 1024.0 / 1024.0),
    }
}
