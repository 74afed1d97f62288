//! Bringing what the user types during a turn to each role that works on it.

use std::sync::atomic::Ordering;

use super::agent::Agent;
use super::attachments::{self, Attached};
use crate::ledger::{Body, LedgerError};
use crate::protocol::{Level, Role};

impl Agent {
    /// Adds the steering messages to the main context, and those that it has not seen to this role's.
    pub(super) async fn take_steering(&self) -> Result<(), LedgerError> {
        let role = self.conversation.actor().role;
        // A reviewer can't act on a message, so it leaves the inbox to a role that can.
        if matches!(role, Role::Main | Role::Planner | Role::Worker) {
            for text in self.session.inbox.take_messages() {
                let from_hooks = match self.screen_prompt(&text).await {
                    Ok(note) => note,
                    Err(refusal) => {
                        self.client.notice(Level::Warning, refusal);
                        continue;
                    }
                };
                let attached = attachments::collect(&text, self.call_context().await).await.unwrap_or_else(|error| {
                    // The turn is under way, so an image that can't be sent must not end it.
                    self.client.notice(Level::Warning, error);
                    Attached::default()
                });
                for body in
                    from_hooks.into_iter().chain(attached.notes).chain([Body::User { text, images: attached.images }])
                {
                    self.session.main.record(body.clone())?;
                    self.turn.steering.lock().push(body);
                }
            }
        }
        if matches!(role, Role::Planner | Role::Worker | Role::Reviewer) {
            let steering = self.turn.steering.lock();
            for body in steering.iter().skip(self.steering_seen.swap(steering.len(), Ordering::Relaxed)) {
                self.conversation.record(body.clone())?;
            }
        }
        Ok(())
    }
}
