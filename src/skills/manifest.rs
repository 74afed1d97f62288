//! Reading `SKILL.md` and files like it: front matter, then the body.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};

use crate::config::claude::rules::split_rules;
use crate::i18n::{Message, message};
use crate::text::{head, one_line};

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const UNSUPPORTED_KEYS: [&str; 7] = ["context", "agent", "hooks", "effort", "paths", "shell", "disallowed-tools"];

/// What a `SKILL.md` or a command file says: the skill's name, its settings and its instructions.
#[derive(Debug)]
pub struct Manifest {
    /// In lower case, and fit to be a slash command.
    pub name: String,
    pub description: String,
    pub body: String,
    /// The model is told of it and may load it.
    pub for_model: bool,
    /// It is listed among the slash commands.
    pub for_user: bool,
    /// What to type after the name.
    pub argument_hint: Option<String>,
    pub argument_names: Vec<String>,
    /// The model for the turn that the user starts it in, as it was written.
    pub model: Option<String>,
    /// Rules in Claude Code's spelling.
    pub allowed_tools: Vec<String>,
    /// The keys that would change what it does elsewhere, and have no effect here.
    pub unsupported: Vec<String>,
}

/// A Markdown file, split into its keys and its body.
#[derive(Default)]
pub struct FrontMatter {
    /// Keys are in lower case.
    fields: HashMap<String, String>,
    pub body: String,
}

impl FrontMatter {
    /// Splits `text`, and fails unless it starts with front matter between two `---` lines.
    pub fn required(text: &str) -> Result<Self, Message> {
        let is_fence = |line: &&str| line.trim() == "---";
        let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines();
        if !lines.next().is_some_and(|line| is_fence(&line)) {
            return Err(message!("it must start with front matter: a line ---, then name: and description:, then ---"));
        }
        if !lines.clone().any(|line| is_fence(&line)) {
            return Err(message!("its front matter has no closing line ---"));
        }
        let front: Vec<_> = lines.by_ref().take_while(|line| !is_fence(line)).collect();
        Ok(Self { fields: fields(&front), body: lines.collect::<Vec<_>>().join("\n").trim().into() })
    }

    /// The value of `key`, which must be in lower case. An empty value counts as missing.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The `name` key or else `default`, as a slash command's name. Fails if it can't be one.
    pub fn name_or(&self, default: &str) -> Result<String, Message> {
        command_name(self.get("name").unwrap_or(default))
    }

    /// The `description` key, cut to its length limit. Fails if there is none.
    pub fn description(&self) -> Result<String, Message> {
        Ok(head(self.get("description").ok_or(message!("its front matter has no description"))?, MAX_DESCRIPTION_CHARS)
            .into())
    }

    /// The keys that are not among `known`, sorted.
    pub fn keys_other_than(&self, known: &[&str]) -> Vec<String> {
        let others = self.fields.keys().filter(|key| !known.contains(&key.as_str()) && !key.starts_with('#'));
        let mut keys: Vec<_> = others.map(|key| one_line(key, 40)).collect();
        keys.sort();
        keys
    }
}

impl Manifest {
    /// Reads a `SKILL.md`. If it gives no name, the skill is named `folder_name`. The error is the reason for rejecting
    /// the skill.
    pub fn parse(text: &str, folder_name: &str) -> Result<Self, Message> {
        let front = FrontMatter::required(text)?;
        let description = front.description()?;
        Ok(Self::new(front.name_or(folder_name)?, description, front))
    }

    /// Reads a command file, which is named by its path and needs no front matter.
    pub fn of_command(text: &str, name: &str) -> Result<Self, Message> {
        let plain = |_| FrontMatter { body: text.replace("\r\n", "\n").trim().into(), ..FrontMatter::default() };
        let front = FrontMatter::required(text).unwrap_or_else(plain);
        if front.body.is_empty() {
            return Err(message!("it has no text"));
        }
        let first_paragraph = front.body.split("\n\n").next().unwrap_or_default().trim_start_matches(['#', ' ']);
        let description = front.description().unwrap_or_else(|_| one_line(first_paragraph, 200));
        Ok(Self::new(command_name(name)?, description, front))
    }

    fn new(name: String, description: String, front: FrontMatter) -> Self {
        let is = |key: &str, value: &str| front.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value));
        let list = |key: &str| split_rules(front.get(key).unwrap_or_default());
        Self {
            name,
            description,
            for_model: !is("disable-model-invocation", "true"),
            for_user: !is("user-invocable", "false"),
            argument_hint: front.get("argument-hint").map(|hint| one_line(hint, 80)),
            argument_names: list("arguments"),
            model: front.get("model").map(String::from),
            allowed_tools: list("allowed-tools"),
            unsupported: UNSUPPORTED_KEYS
                .iter()
                .filter(|key| front.get(key).is_some())
                .map(ToString::to_string)
                .collect(),
            body: front.body,
        }
    }
}

fn command_name(written: &str) -> Result<String, Message> {
    let name = written.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase();
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c));
    if is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Ok(name);
    }
    Err(message!(
        "its name \"%{written}\" must be 1 to %{limit} letters, digits and hyphens",
        written = one_line(written, 80),
        limit = MAX_NAME_CHARS
    ))
}

/// Each top-level key is read by itself, so one value that is not valid YAML spoils no other.
fn fields(lines: &[&str]) -> HashMap<String, String> {
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let margin = lines.iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent(line));
    let entries = lines.chunk_by(|_, next| next.trim().is_empty() || indent(next) > margin + 1 || is_continued(next));
    let field = |entry: &[&str]| {
        let entry = entry.join("\n");
        let (key, written) = entry.split_once([':', '：'])?;
        let value = yaml_scalar(written).unwrap_or_else(|| written.into());
        Some((
            key.trim().trim_matches(['"', '\'']).to_lowercase(),
            value.split_whitespace().collect::<Vec<_>>().join(" "),
        ))
    };
    entries.filter_map(field).collect()
}

/// A line with no key of its own continues the value above it.
fn is_continued(line: &str) -> bool {
    line.trim_start().starts_with("- ") || !line.contains([':', '：']) && !line.starts_with('#')
}

/// Events rather than a loaded document, so that aliases are never expanded.
fn yaml_scalar(written: &str) -> Option<String> {
    let document = format!("key: {written}");
    let mut parser = Parser::new_from_str(&document);
    let mut scalars = Vec::new();
    loop {
        match parser.next_token().ok()?.0 {
            Event::Scalar(text, ..) => scalars.push(text),
            Event::SequenceStart(..) => return None,
            Event::StreamEnd => return <[String; 2]>::try_from(scalars).ok().map(|[_, value]| value),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_are_read_as_people_write_them() {
        let cases = [
            ("description: Use for: logs", "Use for: logs"),
            ("description: \"Say \\\"hi\\\": twice\" # why", "Say \"hi\": twice"),
            ("description: >-\n  Two\n  lines: here\nlicense: MIT", "Two lines: here"),
            ("description: Use for: logs\n  and traces", "Use for: logs and traces"),
            ("Description：查日志", "查日志"),
            ("description:[beta] Logs", "[beta] Logs"),
            ("argument-hint: [a] [b\ndescription: 12\nmetadata:\n  description: inner", "12"),
            ("  name: logs\n  description: Indented", "Indented"),
        ];
        for (front, description) in cases {
            let manifest = Manifest::parse(&format!("---\n{front}\n--- \nBody\n---\nMore"), "logs").unwrap();
            assert_eq!((&*manifest.name, &*manifest.description), ("logs", description), "{front}");
            assert_eq!(manifest.body, "Body\n---\nMore");
        }
    }

    #[test]
    fn a_rejection_names_its_cause() {
        let cases = [
            ("# Title", "start with front matter"),
            ("---\ndescription: x", "no closing line"),
            ("---\nname: x\ndescription:\n---", "no description"),
            ("---\nname: ../x\ndescription: x\n---", "its name \"../x\""),
        ];
        for (text, reason) in cases {
            let found = Manifest::parse(text, "x").unwrap_err();
            assert!(found.english().contains(reason), "{found}");
        }
    }
}
