//! Long-term memory: the facts kept between conversations, and their way into and out of a context.

#[cfg(feature = "bench")]
pub mod bench;
mod facts;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use facts::MayRead;
pub use facts::{Checked, Draft, Fact, FactError, Facts, Finding, Scope, Source, Status, instability, is_backed};
use parking_lot::Mutex;

use crate::config::Config;
use crate::text::Secrets;
use crate::workspace::Workspace;

use crate::context::{Cause, Compaction, Conversation, SideRequests};
use crate::i18n::{Message, count, tr};
use crate::ledger::{Body, Ledger, LedgerError, Topic};
use crate::protocol::{Client, FactId, Level};
use crate::provider::Provider;
use crate::text::fit::WindowShare;

/// What the facts recalled for one message may take.
const RECALL: WindowShare = WindowShare { one_in: 30, max_tokens: 1000 };

/// The entry point to both kinds of memory. It recalls facts into a context, and saves those that a compaction finds.
pub struct Memory {
    config: Arc<Config>,
    workspace: Workspace,
    facts: Arc<Facts>,
    /// Facts may have gone stale since that was last looked into.
    may_be_stale: AtomicBool,
}

/// What a compaction did.
pub struct CompactionOutcome {
    before: u64,
    after: u64,
    steps: Vec<String>,
}

impl std::fmt::Display for CompactionOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}",
            tr!(
                "Compacted the context from %{before} to %{after} tokens: %{steps}.",
                before = self.before,
                after = self.after,
                steps = Message::clauses(&self.steps)
            )
        )
    }
}

impl Memory {
    /// All of a process's `Memory` values share one `writer` lock.
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets, writer: Arc<Mutex<()>>) -> Self {
        let facts = Facts::new(config.clone(), workspace.clone(), secrets, writer).into();
        Self { facts, config, workspace, may_be_stale: true.into() }
    }

    /// Loads the facts in the background, while the user types their first message.
    pub fn warm_up(&self, client: &Client) {
        if client.is_interactive() && self.facts.has_file() {
            let facts = self.facts.clone();
            // A failure comes up again at the first recall, which reports it.
            tokio::task::spawn_blocking(move || facts.warm_up());
        }
    }

    /// Works on the facts off the async threads, since a writer may have to wait for the lock.
    pub async fn with_facts<T: Send + 'static>(
        &self,
        client: &Client,
        work: impl FnOnce(&Facts) -> Result<T, FactError> + Send + 'static,
    ) -> Result<T, FactError> {
        let facts = self.facts.clone();
        let result = tokio::task::spawn_blocking(move || work(&facts)).await;
        self.show_warnings(client);
        result?
    }

    /// The fact that a call wants to replace. It blocks on the disk.
    pub fn fact(&self, id: &str) -> Result<Fact, FactError> {
        self.facts.get(id)
    }

    /// After an undo or redo has reached `ledger`, reverses or repeats what its turns did to the facts.
    /// It blocks on the disk. Trouble is shown, and the next undo or resume tries again.
    pub fn follow_undos(&self, ledger: &Ledger, client: &Client) {
        if !self.facts.has_file() {
            return;
        }
        match self.facts.follow_undos(ledger) {
            Ok(lines) if lines.is_empty() => {}
            Ok(lines) => client.notice(Level::Info, lines.join("\n")),
            Err(error) => {
                client.notice(Level::Warning, tr!("Remembered facts did not follow the undo. %{error}", error))
            }
        }
    }

    /// How many stale facts to offer a check for. It is above 0 at most once a week. `files_changed` says whether any
    /// did since the last call.
    pub async fn take_verification_offer(&self, client: &Client, files_changed: bool) -> Result<usize, FactError> {
        let may_be_stale = self.may_be_stale.swap(false, Ordering::Relaxed) || files_changed;
        if !may_be_stale || !self.facts.has_file() {
            return Ok(0);
        }
        self.with_facts(client, Facts::take_verification_offer).await
    }

    /// Has the model compare `facts` with their files, and stores what it finds. Unless the check `was_asked_for`,
    /// a fact of the user's that it finds false stays as it is.
    pub async fn verify(
        &self,
        facts: Vec<Fact>,
        side: &SideRequests<'_>,
        may_read: MayRead<'_>,
        was_asked_for: bool,
    ) -> Result<Vec<Checked>, FactError> {
        let checked = facts::check_all(facts, side, may_read).await;
        self.with_facts(side.client, move |facts| facts.settle(checked, was_asked_for)).await
    }

    /// Tells the user, once, of trouble with the memory file.
    pub fn show_warnings(&self, client: &Client) {
        for warning in self.facts.take_warnings() {
            client.notice(Level::Warning, warning);
        }
    }

    /// Appends the facts that bear on `message`. Trouble with the file is shown, and stops no turn.
    pub async fn recall(
        &self,
        conversation: &Conversation,
        message: &str,
        side: &SideRequests<'_>,
    ) -> Result<(), LedgerError> {
        if !self.facts.has_file() {
            return Ok(());
        }
        let window = conversation.window(side.provider).await;
        let tokens = self.config.settings.memory.recall_tokens.map_or(RECALL.of(window), |set| set.min(window / 4));
        let noted = conversation.noted(Topic::Recall);
        let known = noted.iter().flat_map(|ids| ids.split(',')).map(FactId::from).collect();
        let message = message.to_string();
        let prompts = side.prompts.clone();
        let recalled =
            match self.with_facts(side.client, move |facts| facts.recall(&message, tokens, &known, &prompts)).await {
                Ok(Some(recalled)) => recalled,
                Ok(None) => return Ok(()),
                Err(error) => {
                    side.client.notice(Level::Warning, tr!("Nothing is recalled. %{error}", error));
                    return Ok(());
                }
            };
        if recalled.stale > 0 {
            let facts = count(recalled.stale, "remembered fact");
            // Someone who is there gets the offer after the turn.
            let advice = if side.client.is_interactive() { "" } else { tr!(" /memory verify checks them.") };
            side.client.notice(Level::Info, tr!("%{facts} may be stale, since files changed.%{advice}", facts, advice));
            self.may_be_stale.store(true, Ordering::Relaxed);
        }
        if !recalled.idle.is_empty()
            && let Err(error) = self.with_facts(side.client, move |facts| facts.mark_used(&recalled.idle)).await
        {
            tracing::warn!("recalled facts are not marked as used: {error}");
        }
        conversation.record(Body::Note {
            topic: Topic::Recall,
            subject: Some(recalled.ids.join(",")),
            text: recalled.text,
        })
    }

    /// Starts a summary in the background if one will soon be needed. `provider` is the one behind `side`.
    pub async fn prepare_summary(
        &self,
        conversation: &Conversation,
        side: &SideRequests<'_>,
        provider: Arc<dyn Provider>,
    ) {
        if self.config.settings.memory.prepare_summaries {
            self.compaction(conversation, side, Cause::Full).await.prepare(provider);
        }
    }

    async fn compaction<'a>(
        &self,
        conversation: &'a Conversation,
        side: &'a SideRequests<'a>,
        cause: Cause<'a>,
    ) -> Compaction<'a> {
        let settings = &self.config.settings.memory;
        let can_save = !conversation.has_read_external() || side.client.is_interactive();
        Compaction {
            conversation,
            side,
            window: conversation.window(side.provider).await,
            cause,
            verify: settings.verify_compaction || matches!(cause, Cause::Asked { verify: true, .. }),
            lists_facts: settings.extract_facts && conversation.actor().is_main() && can_save,
        }
    }

    /// Compacts the context, and saves the facts found on the way. Returns `None` if there was nothing to gain.
    pub async fn compact(
        &self,
        conversation: &Conversation,
        side: &SideRequests<'_>,
        cause: Cause<'_>,
    ) -> Result<Option<CompactionOutcome>, LedgerError> {
        let before = conversation.tokens();
        let done = self.compaction(conversation, side, cause).await.run().await?;
        for draft in done.facts.iter().flat_map(facts::extract).collect::<Vec<_>>() {
            if conversation.has_read_external() {
                // A question here would stall a turn that runs unattended.
                let offer = tr!(
                    "Not saved, since web or MCP content was read. To keep it: /save %{content}",
                    content = draft.content
                );
                side.client.notice(Level::Info, offer);
            } else {
                self.save_extracted(draft, conversation, side.client).await;
            }
        }
        Ok((!done.steps.is_empty()).then(|| CompactionOutcome {
            before,
            after: conversation.tokens(),
            steps: done.steps,
        }))
    }

    /// The fact rests on the files that it names, of those that the model has read.
    async fn save_extracted(&self, mut draft: Draft, conversation: &Conversation, client: &Client) {
        let named = |path: &&String| path.contains(['.', '/']) && draft.content.contains(*path);
        let resolved = |path: &String| self.workspace.resolve(path).ok().filter(|path| path.is_file());
        draft.files = conversation.seen_paths().iter().filter(named).filter_map(resolved).collect();
        if draft.source == Source::Inferred && !draft.files.is_empty() {
            draft.source = Source::Code;
        }
        match self.with_facts(client, move |facts| facts.save(&draft)).await {
            Ok(saved) if saved.was_known => {}
            Ok(saved) => client.notice(Level::Info, saved),
            Err(error) => client.notice(Level::Warning, tr!("A fact is not saved. %{error}", error)),
        }
    }
}
