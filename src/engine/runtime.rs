//! What lives as long as the process.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::{ConfigError, Environment, Flags, Loaded};
use crate::provider::HttpClients;
use crate::text::Secrets;

/// What all projects of one process share. Settings are not among it, since a project's own files add to them.
#[derive(Default)]
pub struct Runtime {
    pub environment: Environment,
    pub http: HttpClients,
    /// The memory file's lock belongs to the whole process, so our own threads take turns here.
    pub memory_writer: Arc<Mutex<()>>,
    /// Every key that has been loaded or granted so far.
    pub secrets: Secrets,
}

impl Runtime {
    pub fn new(environment: Environment) -> Arc<Self> {
        Arc::new(Self { environment, ..Self::default() })
    }

    /// Reads the settings of the folder that `flags` name.
    pub fn load_config(&self, flags: Flags) -> Result<Loaded, ConfigError> {
        let loaded = Loaded::read(flags, self.environment.clone())?;
        self.secrets.add(loaded.config.keys());
        Ok(loaded)
    }
}
