//! Keeping the protected files as they were, around a call that may write anywhere.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::i18n::{Message, message, tr};
use crate::policy::{Access, Protected, ProtectedFiles, Restoration};
use crate::prompt::template;
use crate::protocol::{Level, PinnedRule};
use crate::text::one_line;
use crate::tools::{CallContext, Output, ToolError, blocking};

const MAX_NAMED_PATHS: usize = 10;

/// A lock on the protected files. While it lives, no other call can change one.
pub struct Watch {
    protected_files: OwnedMutexGuard<ProtectedFiles>,
    /// `None` for an edit that the user has agreed to.
    saved: Option<Arc<Protected>>,
}

/// Locks the protected files for a call, and saves them if it may write anywhere. Background hooks give way to it.
/// Returns `None` if the call can't reach a protected path.
pub async fn begin(
    access: &Access,
    may_write_anywhere: bool,
    waived_rules: &[PinnedRule],
    cx: &CallContext,
) -> Result<Option<Watch>, ToolError> {
    let _precedence = cx.turn.background_hooks.take_precedence();
    begin_without_precedence(access, may_write_anywhere, waived_rules, cx).await
}

/// Does what `begin` does, but waits for a background hook that has the files.
pub async fn begin_without_precedence(
    access: &Access,
    may_write_anywhere: bool,
    waived_rules: &[PinnedRule],
    cx: &CallContext,
) -> Result<Option<Watch>, ToolError> {
    let policy = &cx.policy;
    let protected = cx.policy.protected();
    if matches!(access, Access::Write(path) if protected.source_of(path).is_some()) {
        return Ok(Some(Watch { protected_files: policy.protected_files.clone().lock_owned().await, saved: None }));
    }
    let protected = policy.protected_but_for(waived_rules);
    if !may_write_anywhere || protected.is_empty() {
        return Ok(None);
    }
    let mut protected_files = policy.protected_files.clone().lock_owned().await;
    blocking(move || match protected_files.save(&protected) {
        Ok(()) => Ok(Some(Watch { protected_files, saved: Some(protected) })),
        Err(error) => Err(ToolError::new(message!(
            "Not run: the protected files can't be copied first (%{error}). Tell the user.",
            error
        ))),
    })
    .await
}

impl Watch {
    /// Puts back what the call changed, and tells the user and the model.
    pub async fn end(self, output: &mut Output, cx: &CallContext) {
        let Self { protected_files, saved: Some(protected) } = self else { return };
        let Restoration { put_back, failed, displaced } =
            match blocking(move || Ok(protected_files.restore(&protected))).await {
                Ok(restoration) => restoration,
                Err(error) => {
                    return cx.client.notice(Level::Error, tr!("Protected files were not checked. %{error}", error));
                }
            };
        if !put_back.is_empty() {
            let paths = named(&put_back);
            let kept = displaced
                .map(|folder| tr!(" The changed versions are in %{folder}.", folder = folder.display()))
                .unwrap_or_default();
            cx.client.notice(
                Level::Warning,
                tr!("A command changed protected paths, which were put back: %{paths}.%{kept}", paths, kept),
            );
            output.text += "\n";
            output.text += &cx.prompts.render(template!("notes/protected_restored"), &[("paths", paths.english())]);
        }
        if let Some((_, cause)) = failed.first() {
            let paths = named(&failed.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>());
            let message = message!(
                "A command changed protected paths that can't be put back (%{cause}): %{paths}.",
                cause,
                paths
            );
            output.text += &format!(
                "\n{}",
                message!(
                    "[A command changed protected paths that can't be put back (%{cause}): %{paths}.]",
                    cause,
                    paths
                )
            );
            cx.client.notice(Level::Error, message);
        }
    }
}

fn named(paths: &[PathBuf]) -> Message {
    Message::first_of(paths.iter().map(|path| one_line(&path.to_string_lossy(), 200)), MAX_NAMED_PATHS)
}
