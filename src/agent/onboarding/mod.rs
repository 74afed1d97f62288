//! From flags to settings that can be used, asking the user what only they can say.

mod setup;
pub mod trust;

use super::Launch;
use crate::config::{Config, ConfigError};
use crate::protocol::{Client, Level};

pub enum Onboarded {
    Ready(Box<Config>),
    Demo,
    Quit,
}

pub async fn configure(launch: &Launch, client: &Client) -> Result<Onboarded, ConfigError> {
    let config = Config::load(launch.flags.clone(), launch.environment.clone())?;
    let config = trust::settle(config, client).await?;
    for warning in config.warnings.iter().cloned().chain(config.fallback_warning()) {
        client.notice(Level::Warning, warning);
    }
    if client.is_interactive()
        && launch.provider.is_none()
        && let Err(no_model @ ConfigError::NoModel(_)) = config.connection()
    {
        return setup::run(&config, client).await?.ok_or(no_model);
    }
    Ok(Onboarded::Ready(Box::new(config)))
}
