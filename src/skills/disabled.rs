//! The skills that the user has turned off. The Java and the Python PaiCLI keep them in the same file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::Skills;
use crate::config::{ConfigError, read_object, save_values};
use crate::i18n::message;

const KEY: &str = "disabled";

impl Skills {
    /// The names of the skills that are turned off, as the file spells them.
    pub fn disabled_names(&self) -> Result<BTreeSet<String>, ConfigError> {
        let file = self.state_file();
        let names = read_object(&file)?.remove(KEY).unwrap_or_default();
        match serde_json::from_value::<Option<_>>(names) {
            Ok(names) => Ok(names.unwrap_or_default()),
            Err(_) => Err(ConfigError::File { file, cause: message!("\"disabled\" must be a list of names") }),
        }
    }

    /// Turns a skill on or off in every project. The rest of the file stays as it is.
    pub fn set_enabled(&self, name: &str, is_enabled: bool) -> Result<(), ConfigError> {
        let mut names = self.disabled_names()?;
        names.retain(|known| known.trim().to_lowercase() != name);
        if !is_enabled {
            names.insert(name.into());
        }
        save_values(&self.state_file(), &[(&[KEY], json!(names))])
    }

    fn state_file(&self) -> PathBuf {
        self.config.home.join("skills.json")
    }
}
