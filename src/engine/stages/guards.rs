//! Keeps the ledger and the user in step with the guards.

use crate::engine::Session;
use crate::i18n::tr;
use crate::ledger::LedgerError;
use crate::protocol::ApprovalMode;

/// Records the folders that have been added, and says once if the mode `sandboxed` can't do as it promises.
pub fn record_folders_and_warn(session: &Session) -> Result<(), LedgerError> {
    let policy = &session.controls.policy;
    if policy.mode() == ApprovalMode::Sandboxed
        && let Some(why) = policy.why_not_sandboxed()
    {
        session.warn_once(tr!("%{why} So the mode sandboxed acts as edits: commands ask.", why));
    }
    session.record_folders()
}
