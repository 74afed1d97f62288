//! Text for the model: compiled in from `prompts/`, and replaceable file by file.

mod layers;

use std::path::PathBuf;

pub use layers::{LayerInput, STATIC_LAYERS, system_text};

use crate::config::Config;
use crate::workspace::read_user_text;

const LARGEST_OVERRIDE: u64 = 256 * 1024;

/// A file of `prompts/`, named without its `.md`.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub name: &'static str,
    pub built_in: &'static str,
}

macro_rules! template {
    ($name:literal) => {
        $crate::prompt::Template {
            name: $name,
            built_in: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $name, ".md")),
        }
    };
}
pub(crate) use template;

#[derive(Clone)]
pub struct Prompts {
    /// Folders of overrides that exist, the strongest first.
    folders: Vec<PathBuf>,
}

impl Prompts {
    pub fn new(config: &Config) -> Self {
        let project = config.trusted.then(|| config.workspace.root().join(".paicli/prompts"));
        let folders = project.into_iter().chain([config.home.join("prompts")]);
        Self { folders: folders.filter(|folder| folder.is_dir()).collect() }
    }

    /// Fills each `{{name}}`. Values are never searched for further placeholders.
    pub fn render(&self, template: Template, values: &[(&str, &str)]) -> String {
        let replacement = self.folders.iter().find_map(|folder| {
            let file = folder.join(format!("{}.md", template.name));
            read_user_text(&file, LARGEST_OVERRIDE)
                .inspect_err(|error| tracing::warn!("{} is not used: {error}", file.display()))
                .ok()?
        });
        fill(replacement.as_deref().unwrap_or(template.built_in).trim(), values)
    }
}

fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let known = piece.split_once("}}").and_then(|(name, rest)| {
            values.iter().find(|(key, _)| *key == name.trim()).map(|(_, value)| [*value, rest])
        });
        text.extend(known.unwrap_or(["{{", piece]));
    }
    text.trim_end().to_string()
}
