//! Offering to add a folder when a call wants to write outside the workspace.

use std::path::{Path, PathBuf};

use super::Slot;
use crate::i18n::{message, tr};
use crate::policy::{Access, Reach};
use crate::prompt::template;
use crate::protocol::{ApprovalMode, Block, Choice, Level};
use crate::tools::{CallContext, Output};

/// Offers the user to add the folder of each call that would write outside the workspace. Asks before the guards judge,
/// so that a write to a folder that is added now goes the usual way.
pub async fn offer_for_writes(slots: &[Slot], cx: &CallContext) {
    for slot in slots {
        match slot.footprint() {
            Some(Access::Write(path)) => drop(offer(path, cx).await),
            Some(Access::Command { reach: Reach::Closed, .. }) => {}
            // Tests and builds write where they run, so to wait for the sandbox's denial would waste the run. Outside
            // the sandbox no denial comes, and undo would miss the write.
            Some(Access::Command { command, folder, reach })
                if slot.may_write_anywhere && (cx.policy.isolates_commands() || !cx.policy.confines(*reach)) =>
            {
                for place in cx.policy.places_written_by(command, folder) {
                    let is_outside = !cx.policy.folders_to_offer(&place).is_empty();
                    // After a no, or no answer, the command would be stopped whatever else is added.
                    if is_outside && offer(&place, cx).await.is_none() {
                        break;
                    }
                }
            }
            Some(access) if cx.policy.needs_whole_repository(access) => {
                offer(cx.workspace.top(), cx).await;
            }
            _ => {}
        }
    }
}

/// Tells the model how a command that the sandbox stopped can go on.
pub async fn offer_after_denial(output: &mut Output, cx: &CallContext) {
    let Some(path) = output.denied.take() else { return };
    if let Some(folder) = offer(&path, cx).await {
        let folder = cx.workspace.display(&folder);
        output.text += &format!("\n{}", cx.prompts.render(template!("notes/folder_added"), &[("folder", &folder)]));
    } else if let Some(folder) = cx.policy.folders_to_offer(&path).first() {
        let flag = cx.policy.flag_to_add(folder);
        output.text += &format!("\n{}", message!("[The user can allow that write with `%{flag}`.]", flag));
    }
}

/// Returns the folder that the user added, if they did.
async fn offer(path: &Path, cx: &CallContext) -> Option<PathBuf> {
    if cx.read_only || cx.policy.mode() == ApprovalMode::ReadOnly || !cx.client.is_interactive() {
        return None;
    }
    let workspace = &cx.workspace;
    let folders = cx.policy.folders_to_offer(path);
    let narrowest = folders.first()?;
    let mut choices = Vec::new();
    for (folder, key) in folders.iter().zip(['y', 'r']) {
        let label = if folder.join(".git").exists() { tr!("Add the repository") } else { tr!("Add the folder") };
        choices.push(Choice { hint: workspace.display(folder), ..Choice::keyed(key, label) });
    }
    choices.push(Choice::keyed('n', tr!("No")));
    let title = tr!("%{path} is outside the workspace. Add its folder?", path = workspace.display(path));
    let detail = vec![Block::Text(tr!("An added folder gets the workspace's rights, guards and undo.").into())];
    let chosen = cx.cancel.run_until_cancelled(cx.client.choose(title, detail, choices)).await?;
    let Some(folder) = folders.get(chosen?) else {
        cx.policy.decline_folder(narrowest.clone());
        return None;
    };
    workspace.add_folder(folder).inspect_err(|error| cx.client.notice(Level::Warning, error)).ok()
}
