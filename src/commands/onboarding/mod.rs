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
    let mut config = trust::settle(runtime.load_config(flags)?, client).await?;
    for warning in config.warnings.iter().cloned().chain(config.fallback_warning()) {
        client.notice(Level::Warning, warning);
    }
    if client.is_interactive()
        && needs_model
        && let Err(no_model @ ConfigError::NoModel(_)) = config.connection()
    {
        let first = Arc::new(config);
        let models = Models::new(first.clone(), runtime.secrets.clone(), runtime.http.clone());
        config = match setup::run(&first, &models, client).await?.ok_or(no_model)? {
            SetupEnd::Saved => first.reload()?,
            SetupEnd::Demo => return Ok(Onboarded::Demo),
            SetupEnd::Quit => return Ok(Onboarded::Quit),
        };
    }
    let project = Project::open(runtime.clone(), config)?;
    super::habits::mention_python_memory(&project, client);
    if let Err(error) = project.skills.disabled_names() {
        client.notice(Level::Warning, error);
    }
    if client.is_interactive() {
        super::extensions::ask_for_inputs(&project, client).await;
    }
    Ok(Onboarded::Ready(project))
}
