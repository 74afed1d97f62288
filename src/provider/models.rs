//! The model in use, and the others that a name can stand for.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Provider;
use super::http::HttpClients;
use super::openai::OpenAi;
use crate::config::sections::providers::Vendor;
use crate::config::{Config, ConfigError, Connection};

/// It is set up on first use, so commands that need no model need no key.
pub struct Models {
    pub(super) config: Arc<Config>,
    pub(super) clients: HttpClients,
    current: Mutex<Option<Arc<dyn Provider>>>,
}

impl Models {
    pub fn new(config: Arc<Config>, clients: HttpClients) -> Self {
        Self { config, clients, current: Mutex::default() }
    }

    /// A provider for `connection`. It does not become the current one.
    pub fn connect(&self, connection: Connection) -> Result<Arc<dyn Provider>, ConfigError> {
        Ok(Arc::new(OpenAi::new(&self.config, &self.clients, connection)?))
    }

    pub fn current(&self) -> Result<Arc<dyn Provider>, ConfigError> {
        let mut current = self.current.lock();
        let provider = match current.take() {
            Some(provider) => provider,
            None => self.connect(self.config.connection()?)?,
        };
        Ok(current.insert(provider).clone())
    }

    /// Another model beside the current one: `MODEL`, `PROVIDER` or `PROVIDER/MODEL`.
    pub fn named(&self, name: &str) -> Result<Arc<dyn Provider>, ConfigError> {
        let (config, name) = (&*self.config, name.trim());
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
                ConfigError::Invalid("The replies here are scripted. Name a provider, as in kimi/MODEL.".into())
            })?;
        self.connect(config.connection_to(vendor, model)?)
    }

    pub fn switch(&self, provider: Arc<dyn Provider>) {
        *self.current.lock() = Some(provider);
    }
}
