//! From flags to settings that can be used, asking the user what only they can say.

use super::Launch;
use crate::config::{Config, ConfigError};
use crate::protocol::Client;

pub enum Onboarded {
    Ready(Box<Config>),
    Demo,
    Quit,
}

pub async fn configure(launch: &Launch, _client: &Client) -> Result<Onboarded, ConfigError> {
    Ok(Onboarded::Ready(Box::new(Config::load(launch.flags.clone(), launch.environment.clone())?)))
}
