//! Keeping the protected files as they were, around a call that may write anywhere.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::policy::{Access, Protected, ProtectedFiles, Restoration};
use crate::prompt::template;
use crate::protocol::Level;
use crate::text::one_line;
use crate::tools::{CallContext, Output, ToolError, blocking};

const MAX_NAMED_PATHS: usize = 10;

/// While it lives, no other call can change a protected file.
pub struct Watch {
    protected_files: OwnedMutexGuard<ProtectedFiles>,
    /// `None` for an edit that the user has agreed to.
    saved: Option<Arc<Protected>>,
}

/// `None` if the call can't reach a protected path.
pub async fn begin(access: &Access, may_write_anywhere: bool, cx: &CallContext) -> Result<Option<Watch>, ToolError> {
    let _precedence = cx.turn.background_hooks.take_precedence();
    begin_in_turn(access, may_write_anywhere, cx).await
}

/// The same, but it waits for a background hook that has the files.
pub async fn begin_in_turn(
    access: &Access,
    may_write_anywhere: bool,
    cx: &CallContext,
) -> Result<Option<Watch>, ToolError> {
    let (policy, protected) = (&cx.policy, cx.policy.protected());
    if matches!(access, Access::Write(path) if protected.source_of(path).is_some()) {
        return Ok(Some(Watch { protected_files: policy.protected_files.clone().lock_owned().await, saved: None }));
    }
    if !may_write_anywhere || protected.is_empty() {
        return Ok(None);
    }
    let mut protected_files = policy.protected_files.clone().lock_owned().await;
    blocking(move || match protected_files.save(&protected) {
        Ok(()) => Ok(Some(Watch { protected_files, saved: Some(protected) })),
        Err(error) => {
            Err(ToolError::new(format!("Not run: the protected files can't be copied first ({error}). Tell the user.")))
        }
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
                    return cx.client.notice(Level::Error, format!("Protected files were not checked. {error}"));
                }
            };
        if !put_back.is_empty() {
            let paths = named(&put_back);
            let kept = displaced
                .map(|folder| format!(" The changed versions are in {}.", folder.display()))
                .unwrap_or_default();
            cx.client.notice(
                Level::Warning,
                format!("A command changed protected paths, which were put back: {paths}.{kept}"),
            );
            output.text += "\n";
            output.text += &cx.prompts.render(template!("notes/protected_restored"), &[("paths", &paths)]);
        }
        if let Some((_, cause)) = failed.first() {
            let paths = named(&failed.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>());
            let message = format!("A command changed protected paths that can't be put back ({cause}): {paths}.");
            output.text += &format!("\n[{message}]");
            cx.client.notice(Level::Error, message);
        }
    }
}

fn named(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> =
        paths.iter().take(MAX_NAMED_PATHS).map(|path| one_line(&path.to_string_lossy(), 200)).collect();
    names.extend((paths.len() > MAX_NAMED_PATHS).then(|| format!("and {} more", paths.len() - MAX_NAMED_PATHS)));
    names.join(", ")
}
