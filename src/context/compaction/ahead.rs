//! Writing a summary in the background, so that it is ready when the context reaches the threshold.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::task::AbortHandle;

use super::Compaction;
use super::draft::Draft;
use super::plan::{Budget, Split, threshold, tokens_of};
use crate::context::side::SideRequests;
use crate::context::view::View;
use crate::provider::Provider;

/// A summary takes two or three model calls in a row, so it starts this many steps before it is needed.
const LEAD_STEPS: usize = 4;

/// A summary that is under way or ready. Dropping it cancels its requests.
pub struct Preparation {
    /// The provider's name and the model's.
    author: (String, String),
    through: u64,
    /// Shared, so that an Esc while a turn waits for it does not lose it.
    draft: Shared<BoxFuture<'static, Option<Draft>>>,
    task: AbortHandle,
}

impl Drop for Preparation {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Compaction<'_> {
    /// Starts a summary if the threshold is near, and clearing old results will not be enough there.
    /// `provider` is the one behind `self.side`.
    pub fn prepare(&self, provider: Arc<dyn Provider>) {
        self.discard_other_models_draft();
        let Some((view, budget)) = self.view_if_summary_is_near() else { return };
        // It covers all that has been answered. How much of that gives way is decided at the threshold.
        let Some(through) = view.latest_steps(1).first().map(|reply| reply.exchange) else { return };
        let split = Split::after(&view, through);
        let drafter = self.drafter(view, split, budget);
        let prompts = self.side.prompts.clone();
        let secrets = self.side.secrets.clone();
        let client = self.side.client.clone();
        let account = self.conversation.detached();
        let task = tokio::spawn(async move {
            drafter.write(&SideRequests::new(&*provider, &prompts, &secrets, &client, Some(&account))).await
        });
        *self.conversation.preparation.lock() = Some(Preparation {
            author: self.author(),
            through,
            task: task.abort_handle(),
            draft: task.map(Result::ok).boxed().shared(),
        });
    }

    /// The summary that was started ahead, if there is one. It waits for what is left of its requests.
    pub(super) async fn prepared_draft(&self) -> Option<Draft> {
        self.discard_other_models_draft();
        let (draft, is_ready) = {
            let preparation = self.conversation.preparation.lock();
            preparation.as_ref().map(|prepared| (prepared.draft.clone(), prepared.task.is_finished()))?
        };
        let _progress = (!is_ready).then(|| self.progress());
        draft.await
    }

    fn author(&self) -> (String, String) {
        (self.side.provider.name().into(), self.side.provider.model().into())
    }

    fn discard_other_models_draft(&self) {
        self.conversation.preparation.lock().take_if(|prepared| prepared.author != self.author());
    }

    fn view_if_summary_is_near(&self) -> Option<(View, Budget)> {
        let prepared_through = self.conversation.preparation.lock().as_ref().map(|prepared| prepared.through);
        let view = self.conversation.view.lock();
        let budget = Budget::new(&view, self.window);
        let to_go = (threshold(self.window).saturating_sub(view.tokens()) as f64 / view.meter.scale()) as u64;
        let lead = tokens_of(view.latest_steps(LEAD_STEPS)).clamp(budget.room / 6, budget.room / 2);
        if to_go > lead || !self.may_ask_model(&budget) {
            return None;
        }
        // One that a clearing of results has outlived may by now free too little.
        if let Some(through) = prepared_through
            && tokens_of(view.items().iter().filter(|item| item.exchange > through)) <= budget.room * 3 / 5
        {
            return None;
        }
        let future = view.projected(to_go, LEAD_STEPS);
        let split = Split::new(&future, &budget);
        let is_needed = split.is_worth_a_summary(&budget) && self.blanking(&future, &split, &budget).is_none();
        is_needed.then(|| (view.clone(), budget))
    }
}
