//! Keeping the protected files as they were, around a call that may write anywhere.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::policy::{Access, Keeper, Protected, Restoration};
use crate::prompt::template;
use crate::protocol::Level;
use crate::text::one_line;
use crate::tools::{CallContext, Output, ToolError, blocking};

const MOST_NAMED: usize = 10;

/// While it lives, no other call can change a protected file.
pub struct Watch {
    keeper: OwnedMutexGuard<Keeper>,
    /// `None` for an edit that the user has agreed to.
    saved: Option<Arc<Protected>>,
}

/// `None` if the call can't reach a protected path.
pub async fn begin(access: &Access, may_write_anywhere: bool, cx: &CallContext) -> Result<Option<Watch>, ToolError> {
    let (policy, protected) = (&cx.policy, cx.policy.protected());
    if matches!(access, Access::Write(path) if protected.source_of(path).is_some()) {
        return Ok(Some(Watch { keeper: policy.keeper.clone().lock_owned().await, saved: None }));
    }
    if !may_write_anywhere || protected.is_empty() {
        return Ok(None);
    }
    let mut keeper = policy.keeper.clone().lock_owned().await;
    blocking(move || match keeper.save(&protected) {
        Ok(()) => Ok(Some(Watch { keeper, saved: Some(protected) })),
        Err(error) => {
            Err(ToolError::new(format!("Not run: the protected files can't be copied first ({error}). Tell the user.")))
        }
    })
    .await
}

impl Watch {
    /// Puts back what the call changed, and tells the user and the model.
    pub async fn end(self, output: &mut Output, cx: &CallContext) {
        let Self { keeper, saved: Some(protected) } = self else { return };
        let Restoration { put_back, failed, displaced } = match blocking(move || Ok(keeper.restore(&protected))).await {
            Ok(restoration) => restoration,
            Err(error) => return cx.client.notice(Level::Error, format!("Protected files were not checked. {error}")),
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
    let mut names: Vec<_> = paths.iter().take(MOST_NAMED).map(|path| one_line(&path.to_string_lossy(), 200)).collect();
    names.extend((paths.len() > MOST_NAMED).then(|| format!("and {} more", paths.len() - MOST_NAMED)));
    names.join(", ")
}
