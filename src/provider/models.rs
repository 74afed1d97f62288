//! The model in use, the others that a name can stand for, and those that stand in for it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::http::HttpClients;
use super::remote::RemoteModel;
use super::{Outage, Provider};
use crate::config::sections::providers::{Effort, Vendor};
use crate::config::{Config, ConfigError, Connection};
use crate::i18n::{Message, message};
use crate::text::{Secrets, one_line};

/// Holds the current model and its fallbacks. The model is set up on first use, so commands that need no model need no
/// key.
pub struct Models {
    pub(super) config: Arc<Config>,
    pub(super) secrets: Secrets,
    pub(super) clients: HttpClients,
    /// From `--effort` or `/effort`. It outranks the settings, for every model.
    effort: Mutex<Option<Effort>>,
    choice: Mutex<Choice>,
    /// Held while the user is asked what to do about a quota, so that roles that work side by side ask once.
    pub quota_question: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Choice {
    /// The model that the user chose.
    chosen: Option<Arc<dyn Provider>>,
    /// The fallback that is used while that one is out.
    stand_in: Option<Arc<dyn Provider>>,
    /// By their full names, the models that are out, each with the time at which it is back if that is known.
    outages: HashMap<String, Option<Timestamp>>,
}

impl Models {
    pub fn new(config: Arc<Config>, secrets: Secrets, clients: HttpClients) -> Self {
        let effort = Mutex::new(config.flags.effort);
        Self { config, secrets, clients, effort, choice: Mutex::default(), quota_question: Default::default() }
    }

    /// A provider for `connection`. It does not become the current one.
    pub fn connect(&self, mut connection: Connection) -> Result<Arc<dyn Provider>, ConfigError> {
        connection.traits.effort = self.effort.lock().or(connection.traits.effort);
        Ok(Arc::new(RemoteModel::new(&self.config, &self.secrets, &self.clients, connection)?))
    }

    /// The model that the next request goes to.
    pub fn current(&self) -> Result<Arc<dyn Provider>, ConfigError> {
        let mut choice = self.choice.lock();
        if let Some(provider) = choice.stand_in.as_ref().or(choice.chosen.as_ref()) {
            return Ok(provider.clone());
        }
        Ok(choice.chosen.insert(self.connect(self.config.connection()?)?).clone())
    }

    /// Sets the effort of the current model, and of each that is used from now on.
    pub fn set_effort(&self, effort: Effort) -> Result<(), ConfigError> {
        *self.effort.lock() = Some(effort);
        let Choice { chosen, stand_in, .. } = &mut *self.choice.lock();
        for provider in [chosen, stand_in].into_iter().flatten() {
            if let Some(connection) = provider.connection() {
                *provider = self.connect(connection.clone())?;
            }
        }
        Ok(())
    }

    /// The models that `fallback` lists, or for each why it can't be used.
    pub fn fallbacks(&self) -> impl Iterator<Item = Result<Arc<dyn Provider>, ConfigError>> {
        self.config.settings.fallback.iter().map(|entry| {
            let (vendor, model) = entry.trim().split_once('/').unwrap_or((entry.trim(), ""));
            let unusable = |why: Message| {
                ConfigError::Invalid(message!(
                    "The fallback \"%{entry}\" is skipped. %{why}",
                    entry = one_line(entry, 100),
                    why
                ))
            };
            let unknown = || unusable(message!("It names no provider; write PROVIDER or PROVIDER/MODEL."));
            let vendor = self.config.vendors.find(vendor).ok_or_else(unknown)?;
            let connection = self.config.connection_to(vendor, Some(model).filter(|model| !model.is_empty()));
            connection.and_then(|connection| self.connect(connection)).map_err(|error| unusable(Message::of(error)))
        })
    }

    /// Notes that `failed` is out, and returns the first fallback that is not. That one stands in for the current
    /// model.
    pub async fn fall_back(&self, failed: &dyn Provider, outage: Outage) -> Option<Arc<dyn Provider>> {
        self.choice.lock().outages.insert(failed.full_name(), outage.until);
        let fallbacks: Vec<_> = self.fallbacks().flatten().collect();
        for next in fallbacks {
            // A local server names its model only when it is asked.
            next.capabilities().await;
            let mut choice = self.choice.lock();
            if choice.outages.contains_key(&next.full_name()) {
                continue;
            }
            let current = choice.stand_in.as_ref().or(choice.chosen.as_ref());
            if current.is_some_and(|current| choice.outages.contains_key(&current.full_name())) {
                choice.stand_in = Some(next.clone());
            }
            return Some(next);
        }
        None
    }

    /// The default model of each other provider that is set up, for the user to pick from.
    pub fn alternatives_to(&self, provider: &dyn Provider) -> Vec<Arc<dyn Provider>> {
        let config = &self.config;
        let others = config.vendors.iter().filter(|vendor| vendor.name != provider.name() && config.is_set_up(vendor));
        others.filter_map(|vendor| self.connect(config.connection_to(vendor, None).ok()?).ok()).collect()
    }

    /// Forgets the outages that are over or have no known end. Returns the chosen model if it is the current one again.
    pub fn end_outages(&self) -> Option<Arc<dyn Provider>> {
        let mut choice = self.choice.lock();
        choice.outages.retain(|_, until| until.is_some_and(|until| until > Timestamp::now()));
        let chosen = choice.chosen.clone()?;
        if choice.outages.contains_key(&chosen.full_name()) {
            return None;
        }
        choice.stand_in.take().and(Some(chosen))
    }

    /// Another model beside the current one: `MODEL`, `PROVIDER` or `PROVIDER/MODEL`.
    pub fn named(&self, name: &str) -> Result<Arc<dyn Provider>, ConfigError> {
        let config = &*self.config;
        let name = name.trim();
        let current = self.current()?;
        let here = current.connection().map(|connection| &connection.vendor);
        // On a gateway, `deepseek/some-model` is the gateway's own id unless DeepSeek is set up too.
        let is_gateway = here.is_some_and(|here| !here.needs_key() || here.models.keys().any(|id| id.contains('/')));
        let is_meant = |vendor: &&Vendor| !is_gateway || vendor.local || config.is_set_up(vendor);
        let qualified = name.split_once('/').and_then(|(vendor, model)| {
            Some((config.vendors.find(vendor).filter(is_meant)?, Some(model).filter(|model| !model.is_empty())))
        });
        let lists_it = |vendor: &&Vendor| vendor.models.keys().any(|id| id.eq_ignore_ascii_case(name));
        let owner = || here.filter(lists_it).or_else(|| config.vendors.iter().filter(lists_it).find(is_meant)).or(here);
        let (vendor, model) = (config.vendors.find(name).map(|vendor| (vendor, None)))
            .or(qualified)
            .or_else(|| Some((owner()?, Some(name))))
            .ok_or_else(|| {
                ConfigError::Invalid(message!("The replies here are scripted. Name a provider, as in kimi/MODEL."))
            })?;
        self.connect(config.connection_to(vendor, model)?)
    }

    /// Makes `provider` the user's choice.
    pub fn switch(&self, provider: Arc<dyn Provider>) {
        let mut choice = self.choice.lock();
        choice.outages.remove(&provider.full_name());
        choice.stand_in = None;
        choice.chosen = Some(provider);
    }
}
