//! The nine layers of the system prompt.

use std::path::Path;

use super::{Prompts, Template, template};
use crate::platform::{SYSTEM, slashed};
use crate::protocol::{ApprovalMode, Layer, Profile};

/// The first layers don't depend on the place or the day, so every conversation shares their cache.
pub const STATIC_LAYERS: usize = 4;

/// Stands for instructions or skills where there are none.
const NONE: &str = "(none)";

/// The values that fill the system prompt's layers.
pub struct LayerInput<'a> {
    /// The text of the mode layer: ReAct's, or a role's.
    pub role: Template,
    pub approval: ApprovalMode,
    pub workspace: &'a Path,
    /// The project as it stood when the system prompt was first rendered.
    pub overview: &'a str,
    /// What commands may do, and for how long.
    pub limits: &'a str,
    pub instructions: &'a str,
    pub skills: &'a str,
}

impl Prompts {
    /// Renders all nine layers, in order. A layer with nothing to say has an empty text.
    pub fn layers(&self, input: &LayerInput) -> Vec<Layer> {
        let approval = match input.approval {
            ApprovalMode::ReadOnly => template!("approval/read-only"),
            ApprovalMode::Ask => template!("approval/ask"),
            ApprovalMode::Edits => template!("approval/edits"),
            ApprovalMode::Sandboxed => template!("approval/sandboxed"),
            ApprovalMode::Auto => template!("approval/auto"),
        };
        let folder = slashed(input.workspace);
        let date = jiff::ZonedDateTime::now().date().to_string();
        let os = if SYSTEM.is_windows { self.render(template!("windows"), &[]) } else { std::env::consts::OS.into() };
        let or_none = |text: &str| if text.is_empty() { NONE.into() } else { text.to_string() };
        let instructions = or_none(input.instructions);
        let skills = or_none(input.skills);
        let values = [
            ("workspace", &*folder),
            ("os", &os),
            ("date", &date),
            ("project", input.overview),
            ("limits", input.limits),
            ("instructions", &instructions),
            ("skills", &skills),
        ];
        let layers = [
            ("identity", template!("identity")),
            ("style", template!("style")),
            ("mode", input.role),
            ("approval", approval),
            ("runtime", template!("runtime")),
            ("project_memory", template!("project_memory")),
            ("skills_index", template!("skills_index")),
            ("context_policy", template!("context_policy")),
            ("closing", template!("closing")),
        ];
        let render = |(name, template): (&str, Template)| {
            let text = self.render(template, &values);
            // A small model is spared a heading with nothing under it.
            let is_spared =
                self.profile == Profile::Lean && text.ends_with(NONE) && self.override_of(template.name).is_none();
            Layer { name: name.into(), text: if is_spared { String::new() } else { text } }
        };
        layers.map(render).into()
    }
}

/// The system prompt as one text: the layers that are not empty, with blank lines between them.
pub fn system_text(layers: &[Layer]) -> String {
    let texts: Vec<_> = layers.iter().map(|layer| layer.text.as_str()).filter(|text| !text.is_empty()).collect();
    texts.join("\n\n")
}
