//! Text for the model: compiled in from `prompts/`, and replaceable file by file.

mod layers;

use std::path::PathBuf;

pub use layers::{LayerInput, STATIC_LAYERS, system_text};

use crate::config::Config;
use crate::protocol::Profile;
use crate::workspace::read_user_text;

const MAX_OVERRIDE_BYTES: u64 = 256 * 1024;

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

/// The lean profile's texts. Each stands in for the file of the same path outside `lean/`.
const LEAN: &[Template] = &[
    template!("lean/identity"),
    template!("lean/style"),
    template!("lean/modes/react"),
    template!("lean/approval/ask"),
    template!("lean/approval/edits"),
    template!("lean/approval/auto"),
    template!("lean/runtime"),
    template!("lean/context_policy"),
    template!("lean/closing"),
    template!("lean/tools/read_file"),
    template!("lean/tools/write_file"),
    template!("lean/tools/edit_file"),
    template!("lean/tools/grep_code"),
    template!("lean/tools/execute_command"),
];

/// Renders templates, with the user's overrides in place of the built-in texts.
#[derive(Clone)]
pub struct Prompts {
    profile: Profile,
    /// Folders of overrides that exist, the strongest first.
    folders: Vec<PathBuf>,
}

impl Prompts {
    /// The full profile's prompts, with the user's overrides and, if the project is trusted, the project's.
    pub fn new(config: &Config) -> Self {
        let project = config.trusted.then(|| config.root().join(".paicli/prompts"));
        let folders = project.into_iter().chain([config.home.join("prompts")]);
        Self { profile: Profile::Full, folders: folders.filter(|folder| folder.is_dir()).collect() }
    }

    /// The same prompts and overrides, with the texts of `profile`.
    pub fn for_profile(&self, profile: Profile) -> Self {
        Self { profile, ..self.clone() }
    }

    /// Fills each `{{name}}`. Values are never searched for further placeholders.
    pub fn render(&self, template: Template, values: &[(&str, &str)]) -> String {
        let lean = match self.profile {
            Profile::Lean => LEAN.iter().find(|lean| lean.name.strip_prefix("lean/") == Some(template.name)),
            Profile::Full => None,
        };
        // An override of the usual path holds in both profiles, unless the lean text has one of its own.
        let replacement = lean.and_then(|lean| self.override_of(lean.name)).or_else(|| self.override_of(template.name));
        fill(replacement.as_deref().unwrap_or(lean.unwrap_or(&template).built_in).trim(), values)
    }

    fn override_of(&self, name: &str) -> Option<String> {
        self.folders.iter().find_map(|folder| {
            let file = folder.join(format!("{name}.md"));
            read_user_text(&file, MAX_OVERRIDE_BYTES)
                .inspect_err(|error| tracing::warn!("{} is not used: {error}", file.display()))
                .ok()?
        })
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
