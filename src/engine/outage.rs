//! Going on with a turn when its model is out of quota or down: with a fallback, or as the user says.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::agent::Agent;
use super::session::Session;
use super::turn::TurnError;
use crate::i18n::{for_user, tr};
use crate::protocol::{Block, Choice, Level};
use crate::provider::{Outage, OutageKind, Provider, ProviderError, local_time};

/// How long to wait for a quota whose reset is unknown, or has passed by our clock.
const BLIND_WAIT: Duration = Duration::from_secs(5 * 60);
/// The server's clock may be a little behind ours.
const CLOCK_MARGIN: Duration = Duration::from_secs(1);
/// The countdown shows seconds only at its end, since a plain terminal prints a line for each change.
const FINAL_COUNTDOWN_SECONDS: u64 = 10;

/// At the start of a turn, switches from a fallback back to the user's own model, if that may be available again.
pub async fn return_to_chosen_model(session: &Session) {
    if let Some(chosen) = session.controls.models.end_outages() {
        session.client.notice(Level::Info, tr!("Going back to %{model}.", model = chosen.full_name()));
        session.announce().await;
    }
}

impl Agent {
    /// Handles an outage by switching to a fallback, or by asking the user. Returns whether the request is worth
    /// sending again. If so, `provider` is the model to send it to.
    pub(super) async fn handle_outage(&mut self, error: &ProviderError) -> Result<bool, TurnError> {
        let Some(outage) = error.outage() else { return Ok(false) };
        let models = &self.session.controls.models;
        for unusable in models.fallbacks().filter_map(Result::err) {
            self.session.warn_once(for_user(unusable));
        }
        let next = match models.fall_back(&*self.provider, outage).await {
            Some(next) => {
                let notice = tr!(
                    "%{outage} Going on with %{model}.\n%{error}",
                    outage = self.describe(outage),
                    model = next.full_name(),
                    error = first_line(error)
                );
                self.client.notice(Level::Warning, notice);
                Some(next)
            }
            None if outage.kind == OutageKind::SpentQuota && self.client.is_interactive() => {
                self.ask(outage, error).await
            }
            None => None,
        };
        let Some(next) = next else { return Ok(false) };
        self.provider = next;
        self.session.announce().await;
        self.sync_layers().await?;
        Ok(true)
    }

    fn describe(&self, outage: Outage) -> String {
        let name = self.provider.full_name();
        match (outage.kind, outage.until) {
            (OutageKind::SpentQuota, Some(until)) => {
                tr!("%{name} is out of quota until %{time}.", name, time = local_time(until))
            }
            (OutageKind::SpentQuota, None) => tr!("%{name} is out of quota.", name),
            (OutageKind::EmptyBalance, _) => tr!("%{name} has no balance left.", name),
            (OutageKind::Down, _) => tr!("%{name} is down or busy.", name),
        }
    }

    /// The model to go on with: the same one after a wait, or the one that the user picks.
    async fn ask(&self, outage: Outage, error: &ProviderError) -> Option<Arc<dyn Provider>> {
        let models = &self.session.controls.models;
        let Ok(_asking) = models.quota_question.try_lock() else {
            // Another role is asking, and its answer holds for this one too.
            drop(models.quota_question.lock().await);
            return models.current().ok();
        };
        let reset = outage.until.filter(|until| *until > Timestamp::now());
        let wait = match reset {
            Some(reset) => tr!("Wait until %{time}, then go on", time = local_time(reset)),
            None => tr!("Wait %{number} minutes, then try again", number = BLIND_WAIT.as_secs() / 60),
        };
        let others = models.alternatives_to(&*self.provider);
        let switches = others.iter().map(|other| tr!("Switch to %{model}", model = other.full_name()));
        let labels = [wait].into_iter().chain(switches).chain([tr!("Stop this turn").into()]);
        let choices = labels.map(|label| Choice { label, ..Choice::default() }).collect();
        let asked_at = Timestamp::now();
        let at = self.client.choose(self.describe(outage), vec![Block::Text(first_line(error))], choices).await?;
        if at == 0 {
            self.count_down(reset.unwrap_or(asked_at + BLIND_WAIT)).await;
            models.end_outages();
            return Some(self.provider.clone());
        }
        let chosen = others.get(at - 1)?;
        models.switch(chosen.clone());
        self.client.notice(Level::Info, tr!("The model is now %{model}.", model = chosen.full_name()));
        Some(chosen.clone())
    }

    /// It reads the clock at each step, since a timer stands still while a laptop sleeps.
    async fn count_down(&self, until: Timestamp) {
        while let Ok(left) = Duration::try_from(Timestamp::now().duration_until(until)) {
            let seconds = left.as_secs() + 1;
            let minutes = seconds.div_ceil(60);
            let (shown, step) = match seconds {
                ..=FINAL_COUNTDOWN_SECONDS => (tr!("%{seconds} s", seconds), 1),
                _ if minutes == 1 => (tr!("%{seconds} s", seconds), (seconds - 1) % FINAL_COUNTDOWN_SECONDS + 1),
                _ if minutes < 60 => (tr!("%{minutes} min", minutes), (seconds - 1) % 60 + 1),
                _ => (
                    tr!("%{hours} h %{minutes} min", hours = minutes / 60, minutes = minutes % 60),
                    (seconds - 1) % 60 + 1,
                ),
            };
            let _progress = self.client.progress(tr!("Waiting for the quota: %{shown} left", shown));
            tokio::time::sleep(Duration::from_secs(step)).await;
        }
        tokio::time::sleep(CLOCK_MARGIN).await;
    }
}

/// The server's own words, without the advice that follows them.
fn first_line(error: &ProviderError) -> String {
    for_user(error).lines().next().unwrap_or_default().into()
}
