//! From flags to a project that can be used, asking the user what only they can say.

mod setup;
pub mod trust;

use std::sync::Arc;

use setup::SetupEnd;

use crate::config::{ConfigError, Flags};
use crate::engine::{Project, Runtime};
use crate::protocol::{Client, Level};
use crate::provider::Models;

/// How the start has ended.
pub enum Onboarded {
    Ready(Arc<Project>),
    Demo,
    Quit,
}

/// Reads the settings and asks for trust. If `needs_model` and none is set, it runs the first set-up.
pub async fn configure(
    runtime: &Arc<Runtime>,
    flags: Flags,
    needs_model: bool,
    client: &Client,
) -> Result<Onboarded, ConfigError> {
    let mut loaded = trust::settle(runtime.load_config(flags)?, client).await?;
    for warning in loaded.warnings.iter().cloned().chain(loaded.config.fallback_warning()) {
        client.notice(Level::Warning, warning);
    }
    if client.is_interactive()
        && needs_model
        && let Err(no_model @ ConfigError::NoModel(_)) = loaded.config.connection()
    {
        let first = Arc::new(loaded.config);
        let models = Models::new(first.clone(), runtime.secrets.clone(), runtime.http.clone());
        loaded = match setup::run(&first, &models, client).await?.ok_or(no_model)? {
            SetupEnd::Saved => first.reload()?,
            SetupEnd::Demo => return Ok(Onboarded::Demo),
            SetupEnd::Quit => return Ok(Onboarded::Quit),
        };
    }
    let project = Project::open(runtime.clone(), loaded)?;
    super::habits::mention_python_memory(&project, client);
    if let Err(error) = project.skills.disabled_names() {
        client.notice(Level::Warning, error);
    }
    if client.is_interactive() {
        super::extensions::ask_for_inputs(&project, client).await;
    }
    Ok(Onboarded::Ready(project))
}
