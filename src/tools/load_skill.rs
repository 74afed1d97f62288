//! `load_skill`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::paging::Page;
use crate::config::claude::placeholders::Values;
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Profile, ToolKind, ToolSpec};
use crate::skills::{self, MANIFEST_FILE, Skill, Skills, Source};
use crate::tools::{Call, CallContext, Output, Tool, ToolError, blocking, parse_arguments, spec_of, with_arguments};

#[derive(Deserialize, JsonSchema)]
struct Args {
    name: String,
    file: Option<String>,
    page: Option<usize>,
}

/// The tool that gives the model a skill's instructions, or one of the skill's other files.
pub struct LoadSkill(pub Skills);

struct Load {
    skill: Skill,
    /// `None` for the instructions themselves.
    file: Option<String>,
    page: Option<usize>,
}

impl Tool for LoadSkill {
    fn kind(&self) -> ToolKind {
        ToolKind::Skill
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/load_skill"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        let has_skills = !self.0.scan().offered(Profile::Lean).is_empty();
        has_skills.then(|| with_arguments(self.spec(prompts), &["name"], &["file"]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { name, file, page } = parse_arguments(arguments)?;
        let skill = self.0.find(&name).map_err(ToolError::new)?;
        let name = &skill.manifest.name;
        if let Some(denial) = cx.policy.denial_of(ToolKind::Skill, name) {
            return Err(ToolError::new(denial));
        }
        if !skill.manifest.for_model && !cx.conversation.active_skills().contains(name) {
            return Err(ToolError::new(message!("Only the user can start this skill, with /%{name}.", name)));
        }
        let file = file.filter(|file| !file.trim().is_empty() && !file.eq_ignore_ascii_case(MANIFEST_FILE));
        Ok(Box::new(Load { skill, file, page }))
    }
}

#[async_trait]
impl Call for Load {
    /// The conversation reads this: a bare name makes the result that skill's active body.
    fn summary(&self) -> Message {
        let name = &self.skill.manifest.name;
        let summary = match &self.file {
            Some(file) => format!("{name}/{file}"),
            None if self.page.is_some_and(|page| page > 1) => format!("{name}/{MANIFEST_FILE}"),
            None => name.clone(),
        };
        summary.into()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            let text = match &self.file {
                None => {
                    let body = values(&self.skill, &cx).fill(&self.skill.manifest.body);
                    instructions(&self.skill, &body, self.page, &cx)?
                }
                Some(file) => reference(&self.skill, file, self.page, &cx)?,
            };
            Ok(Output { bounded: true, ..Output::text(text) })
        })
        .await
    }
}

/// What the placeholders of a skill stand for, apart from its arguments.
pub fn values<'a>(skill: &'a Skill, cx: &'a CallContext) -> Values<'a> {
    Values {
        arguments: None,
        argument_names: &skill.manifest.argument_names,
        skill_folder: skill.folder.as_deref().or_else(|| skill.file.as_deref()?.parent()),
        workspace: cx.workspace.root(),
        session_id: cx.conversation.ledger().id(),
    }
}

/// One page of a skill's `body` for the model, with the list of the skill's files. It blocks. A `body` gets more room
/// than other results, since half of a procedure misleads.
pub fn instructions(skill: &Skill, body: &str, page: Option<usize>, cx: &CallContext) -> Result<String, ToolError> {
    let prompts = &cx.prompts;
    let page = Page::of(body, page, cx.output_chars().max(cx.capabilities.context_window as usize / 3))?;
    let mut text = prompts.render(template!("notes/skill"), &[("name", &skill.manifest.name), ("body", page.text)]);
    // An untrusted project's symlink must not open a folder elsewhere to the file tools.
    if let Some(folder) = skill.folder.as_ref()
        && (skill.source == Source::User || cx.config.trusted)
    {
        cx.policy.open_for_reading(folder);
    }
    let files = skill.files().join(", ");
    if let Some(folder) = skill.folder.as_ref()
        && !files.is_empty()
    {
        let values = [("folder", &*folder.to_string_lossy()), ("files", &files)];
        text = format!("{text}\n\n{}", prompts.render(template!("notes/skill_files"), &values));
    }
    Ok(text + &page.footer())
}

fn reference(skill: &Skill, file: &str, page: Option<usize>, cx: &CallContext) -> Result<String, ToolError> {
    let path = skill.locate(file).map_err(ToolError::new)?;
    if cx.policy.holds_secrets(&path) {
        return Err(ToolError::new(message!(
            "%{path} may hold secrets, so it is not read as part of a skill.",
            path = path.display()
        )));
    }
    let text = skills::read_text(&path).map_err(ToolError::new)?;
    let page = Page::of(&text, page, cx.output_chars())?;
    Ok(format!("{}{}", page.text, page.footer()))
}
