//! What the model remembers: the view of this conversation, and facts kept between conversations.

#[cfg(feature = "bench")]
pub mod bench;
mod compaction;
mod conversation;
mod excerpt;
mod facts;
mod fit;
mod instructions;
mod makeup;
mod rules;
mod side;
mod view;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, Weak};

pub use compaction::Cause;
use compaction::{Compaction, threshold};
pub use conversation::Conversation;
use facts::{Checked, MayRead};
pub use facts::{Draft, Fact, FactError, Facts, Finding, Scope, Source, Status, instability};
use instructions::Instructions;
pub use makeup::Makeup;
use parking_lot::Mutex;
pub use rules::{describe_rule, rules_note};
pub use side::Side;

use crate::config::Config;
use crate::ledger::{Body, LedgerError, MemoryRecord, Topic};
use crate::prompt::{Prompts, system_text, template};
use crate::protocol::{Client, Layer, Level, ToolSpec};
use crate::provider::Provider;
use crate::text::{count, estimate_tokens};

/// The shares of the window that the project's instructions, one folder's, and one recall may take.
const INSTRUCTIONS: Share = Share { one_in: 10, most: 16_000 };
const FOLDER_INSTRUCTIONS: Share = Share { one_in: 25, most: 4000 };
const RECALL: Share = Share { one_in: 30, most: 1000 };

struct Share {
    one_in: u64,
    most: u64,
}

impl Share {
    fn of(&self, window: u64) -> u64 {
        (window / self.one_in).min(self.most)
    }
}

pub struct Memory {
    config: Arc<Config>,
    facts: Arc<Facts>,
    main: Mutex<Weak<Conversation>>,
    /// Problems with instruction files: all that were met, and those that the user has yet to hear of.
    problems: Mutex<(HashSet<String>, Vec<String>)>,
}

/// What a compaction did.
pub struct Shrunk {
    before: u64,
    after: u64,
    steps: Vec<String>,
}

impl std::fmt::Display for Shrunk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Compacted the context from {} to {} tokens: {}.", self.before, self.after, self.steps.join("; "))
    }
}

impl Memory {
    pub fn new(config: Arc<Config>) -> Self {
        Self { facts: Facts::new(config.clone()).into(), config, main: Mutex::default(), problems: Mutex::default() }
    }

    /// `main` is now the conversation that the user is in.
    pub fn open(&self, main: &Arc<Conversation>, client: &Client) {
        *self.main.lock() = Arc::downgrade(main);
        if client.is_interactive() && self.facts.has_file() {
            let facts = self.facts.clone();
            // A failure comes up again at the first recall, which reports it.
            tokio::task::spawn_blocking(move || facts.warm_up());
        }
    }

    /// The context that holds the user's words and rules, for any actor's `context`.
    pub fn main_of(&self, context: &Arc<Conversation>) -> Arc<Conversation> {
        self.main.lock().upgrade().filter(|_| !context.actor().is_main()).unwrap_or_else(|| context.clone())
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

    /// Has the model compare `facts` with their files, and stores what it finds.
    pub async fn verify(
        &self,
        facts: Vec<Fact>,
        side: &Side<'_>,
        may_read: MayRead<'_>,
    ) -> Result<Vec<Checked>, FactError> {
        let checked = facts::check_all(facts, side, may_read).await;
        self.with_facts(side.client, |facts| facts.settle(checked)).await
    }

    /// Tells the user, once, of files that could not be used.
    pub fn show_warnings(&self, client: &Client) {
        let problems = std::mem::take(&mut self.problems.lock().1);
        problems.into_iter().chain(self.facts.take_warnings()).for_each(|text| client.notice(Level::Warning, text));
    }

    /// The text of the project-memory layer, trimmed to its share of `context_window`.
    pub fn instructions(&self, context_window: u64) -> String {
        self.trimmed(Instructions::of_project(&self.config), INSTRUCTIONS.of(context_window))
    }

    fn trimmed(&self, mut instructions: Instructions, tokens: u64) -> String {
        if instructions.tokens() > tokens {
            let names: Vec<_> = instructions.sections.iter().map(|section| section.name.as_str()).collect();
            let names = names.join(", ");
            instructions
                .problems
                .push(format!("The instructions in {names} are cut to {tokens} tokens. Shorten them."));
        }
        let (met, untold) = &mut *self.problems.lock();
        untold.extend(instructions.problems.iter().filter(|problem| met.insert(problem.to_string())).cloned());
        instructions.within(tokens)
    }

    /// Appends the instructions of each folder above `paths` that this context has not been given.
    pub fn enter_folders<'a>(
        &self,
        conversation: &Conversation,
        paths: impl Iterator<Item = &'a Path>,
        window: u64,
        prompts: &Prompts,
    ) -> Result<(), LedgerError> {
        let workspace = &self.config.workspace;
        let is_nested = |folder: &&Path| workspace.contains(folder) && *folder != workspace.root().join(".paicli");
        let folders = paths.flat_map(Path::ancestors).filter(|folder| *folder != workspace.root() && is_nested(folder));
        let (folders, known) = (BTreeSet::from_iter(folders), conversation.noted(Topic::Instructions));
        for folder in folders.into_iter().filter(|folder| folder.is_dir()) {
            let name = workspace.display(folder);
            if known.contains(&name) {
                continue;
            }
            let text = self.trimmed(Instructions::of_folder(&self.config, folder), FOLDER_INSTRUCTIONS.of(window));
            if !text.is_empty() {
                let text = prompts.render(template!("memory/folder"), &[("path", &name), ("text", &text)]);
                conversation.record(Body::Note { topic: Topic::Instructions, subject: Some(name), text })?;
            }
        }
        Ok(())
    }

    /// Appends the facts that bear on `message`. Trouble with the file is shown, and stops no turn.
    pub async fn recall(&self, conversation: &Conversation, message: &str, side: &Side<'_>) -> Result<(), LedgerError> {
        if !self.facts.has_file() {
            return Ok(());
        }
        let window = self.window(conversation, side.provider).await;
        let tokens = self.config.settings.memory.recall_tokens.map_or(RECALL.of(window), |set| set.min(window / 4));
        let noted = conversation.noted(Topic::Recall);
        let known = noted.iter().flat_map(|ids| ids.split(',')).map(String::from).collect();
        let (message, prompts) = (message.to_string(), side.prompts.clone());
        let recalled =
            match self.with_facts(side.client, move |facts| facts.recall(&message, tokens, &known, &prompts)).await {
                Ok(Some(recalled)) => recalled,
                Ok(None) => return Ok(()),
                Err(error) => {
                    side.client.notice(Level::Warning, format!("Nothing is recalled. {error}"));
                    return Ok(());
                }
            };
        if recalled.stale > 0 {
            let facts = count(recalled.stale, "remembered fact");
            side.client
                .notice(Level::Info, format!("{facts} may be stale, since files changed. /memory verify checks them."));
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

    /// The model's window, or the smaller one that an overflow showed.
    pub async fn window(&self, conversation: &Conversation, provider: &dyn Provider) -> u64 {
        let stated = provider.capabilities().await.context_window;
        let from_main = self.main.lock().upgrade().and_then(|main| main.learned_window(provider.model()));
        conversation.learned_window(provider.model()).into_iter().chain(from_main).fold(stated, u64::min)
    }

    pub fn learn_window(&self, conversation: &Conversation, model: &str, window: u64) -> Result<bool, LedgerError> {
        let is_news = conversation.learned_window(model).is_none_or(|known| window < known);
        if is_news {
            conversation.record_step(MemoryRecord::WindowLearned { model: model.into(), window })?;
        }
        Ok(is_news)
    }

    /// Sets what the next request holds beside the history. Returns whether it is due for compaction.
    pub fn measure(&self, conversation: &Conversation, tools: &[ToolSpec], window: u64) -> bool {
        let tools = estimate_tokens(&serde_json::to_string(tools).unwrap_or_default());
        let mut view = conversation.view.lock();
        (view.meter.tools, view.meter.window) = (tools, Some(window));
        view.tokens() >= threshold(window)
    }

    /// `pending` gives the system prompt of a context that has none yet.
    pub fn makeup(&self, conversation: &Conversation, window: u64, pending: impl FnOnce() -> Vec<Layer>) -> Makeup {
        let mut view = conversation.view.lock().clone();
        if view.layers.is_none() {
            view.system_tokens = estimate_tokens(&system_text(&pending()));
        }
        Makeup::of(&view, window)
    }

    /// `None` if there was nothing to gain. `read_external`: the turn has read web or MCP content.
    pub async fn compact(
        &self,
        conversation: &Arc<Conversation>,
        side: &Side<'_>,
        cause: Cause<'_>,
        read_external: bool,
    ) -> Result<Option<Shrunk>, LedgerError> {
        let settings = &self.config.settings.memory;
        let needs_consent = read_external || conversation.view.lock().saw_external;
        let can_save = !needs_consent || side.client.is_interactive();
        let before = conversation.tokens();
        let compaction = Compaction {
            conversation,
            side,
            window: self.window(conversation, side.provider).await,
            cause,
            rules: self.main_of(conversation).pinned_rules(),
            verify: settings.verify_compaction || matches!(cause, Cause::Asked { verify: true, .. }),
            extract_facts: settings.extract_facts && conversation.actor().is_main() && can_save,
        };
        let done = compaction.run().await?;
        for draft in done.facts {
            if needs_consent {
                // A question here would stall a turn that runs unattended.
                let offer =
                    format!("Not saved, since web or MCP content was read. To keep it: /save {}", draft.content);
                side.client.notice(Level::Info, offer);
            } else {
                self.save_extracted(draft, conversation, side.client).await;
            }
        }
        Ok((!done.steps.is_empty()).then(|| Shrunk { before, after: conversation.tokens(), steps: done.steps }))
    }

    /// The fact rests on the files that it names, of those that the model has read.
    async fn save_extracted(&self, mut draft: Draft, conversation: &Conversation, client: &Client) {
        let named = |path: &&String| path.contains(['.', '/']) && draft.content.contains(*path);
        let resolved = |path: &String| self.config.workspace.resolve(path).ok().filter(|path| path.is_file());
        draft.files = conversation.view.lock().seen.keys().filter(named).filter_map(resolved).collect();
        if draft.source == Source::Inferred && !draft.files.is_empty() {
            draft.source = Source::Code;
        }
        match self.with_facts(client, move |facts| facts.save(&draft)).await {
            Ok(saved) if saved.was_known => {}
            Ok(saved) => client.notice(Level::Info, saved.to_string()),
            Err(error) => client.notice(Level::Warning, format!("A fact is not saved. {error}")),
        }
    }
}
