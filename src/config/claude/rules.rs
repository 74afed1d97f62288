//! Claude Code's permission rules, such as `Bash(npm test:*)`, as our own.

use std::fmt;
use std::path::{Path, PathBuf};

use super::tools::mcp_wildcard;
use crate::config::permission::{PathPattern, Permission, Stance, Subject, Wildcard};
use crate::i18n::{Message, message};

use crate::protocol::ToolKind;

const MAX_RULE_BYTES: usize = 4000;

/// Where a rule was written, which decides what its paths mean.
#[derive(Clone, Debug)]
pub struct RuleOrigin {
    /// The file or flag, for messages.
    pub source: String,
    /// What `path` and `./path` start from.
    pub workspace: PathBuf,
    /// What `/path` starts from: the workspace, or `~/.claude` for the user's own settings.
    pub anchor: PathBuf,
    pub user_home: Option<PathBuf>,
}

impl RuleOrigin {
    /// The origin of a rule from a flag or a file of the project, where `/path` starts from the workspace.
    pub fn in_workspace(source: impl Into<String>, workspace: &Path, user_home: Option<PathBuf>) -> Self {
        Self { source: source.into(), workspace: workspace.into(), anchor: workspace.into(), user_home }
    }
}

/// Why a rule has no counterpart here.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    Malformed,
    UnknownTool,
    Pattern(Message),
    NeverConsulted,
    CannotAsk,
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Malformed => message!(
                "it is not of the form Tool or Tool(pattern), in at most %{limit} bytes",
                limit = MAX_RULE_BYTES
            ),
            Self::UnknownTool => message!("PaiCLI has no rules for that tool"),
            Self::Pattern(cause) => message!("its pattern can't be read: %{cause}", cause),
            Self::NeverConsulted => message!("Claude Code does not consult it either; write Edit(…)"),
            Self::CannotAsk => message!("a skill or an agent can only be allowed or denied"),
        };
        message.fmt(f)
    }
}

/// One rule in Claude Code's spelling, as ours. `Safety::add` puts it in force.
pub fn parse_rule(stance: Stance, rule: &str, origin: &RuleOrigin) -> Result<Permission, RuleError> {
    let rule = rule.trim();
    if rule.is_empty() || rule.len() > MAX_RULE_BYTES {
        return Err(RuleError::Malformed);
    }
    let (tool, pattern) = match rule.split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or(RuleError::Malformed)?.trim()),
        None => (rule, ""),
    };
    let pattern = if pattern.is_empty() { "*" } else { pattern };
    let subject = match tool.to_lowercase().as_str() {
        "bash" => Subject::Command(command(pattern)),
        "read" | "glob" | "grep" | "ls" => Subject::Read(path(pattern, origin)?),
        "write" if stance == Stance::Allow && pattern != "*" => return Err(RuleError::NeverConsulted),
        "edit" | "multiedit" | "write" => Subject::Write(path(pattern, origin)?),
        "webfetch" => Subject::Host(host(pattern)?),
        "websearch" => Subject::External(Wildcard("web_search".into())),
        "skill" | "slashcommand" | "agent" | "task" if stance == Stance::Ask => return Err(RuleError::CannotAsk),
        "skill" | "slashcommand" => {
            Subject::Named(ToolKind::Skill, command(&pattern.trim_start_matches('/').to_lowercase()))
        }
        "agent" | "task" => Subject::Named(ToolKind::Delegate, Wildcard(pattern.to_lowercase())),
        name if name.starts_with("mcp__") && pattern == "*" => Subject::External(mcp_wildcard(name)),
        name if name.contains([':', ' ']) => return Err(RuleError::Malformed),
        _ => return Err(RuleError::UnknownTool),
    };
    Ok(Permission { stance, subject, written: rule.into(), source: origin.source.clone() })
}

/// The rules of a list such as `Read, Bash(git add:*) Edit`. A space or comma in brackets splits nothing.
pub fn split_rules(list: &str) -> Vec<String> {
    let mut rules = vec![String::new()];
    let mut depth = 0_usize;
    for c in list.chars() {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c)) {
            rules.push(String::new());
        } else if let Some(last) = rules.last_mut() {
            last.push(c);
        }
    }
    rules.retain(|rule| !["", "-"].contains(&rule.as_str()));
    rules
}

fn command(pattern: &str) -> Wildcard {
    let pattern = pattern.replace("\\(", "(").replace("\\)", ")");
    let pattern = pattern.strip_suffix(":*").map_or_else(|| pattern.clone(), |words| format!("{words} *"));
    Wildcard(pattern.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn host(pattern: &str) -> Result<Wildcard, RuleError> {
    match pattern.strip_prefix("domain:") {
        Some(host) => Ok(Wildcard(host.trim().trim_end_matches('.').to_lowercase())),
        None if pattern == "*" => Ok(Wildcard("*".into())),
        None => Err(RuleError::Pattern(message!("write WebFetch(domain:HOST)"))),
    }
}

fn path(pattern: &str, origin: &RuleOrigin) -> Result<PathPattern, RuleError> {
    let parsed = if let Some(rest) = pattern.strip_prefix("//") {
        PathPattern::new(Path::new("/"), rest)
    } else if let Some(rest) = pattern.strip_prefix("~/") {
        let home = origin.user_home.as_ref().ok_or_else(|| RuleError::Pattern(message!("there is no home folder")))?;
        PathPattern::new(home, rest)
    } else if let Some(rest) = pattern.strip_prefix('/') {
        PathPattern::new(&origin.anchor, rest)
    } else if pattern.trim_end_matches('/').contains('/') {
        PathPattern::new(&origin.workspace, pattern)
    } else {
        // As in `.gitignore`, a name alone matches at any depth.
        PathPattern::new(&origin.workspace, &format!("**/{}", if pattern == "**" { "*" } else { pattern }))
    };
    parsed.map_err(|error| RuleError::Pattern(Message::of(error.kind())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_outside_its_brackets() {
        let expected = ["Read", "Bash(git commit -m 'a, b':*)", "Edit"];
        assert_eq!(split_rules("Read, Bash(git commit -m 'a, b':*) Edit"), expected);
        assert_eq!(split_rules("- Read - \"Bash(git commit -m 'a, b':*)\" - Edit"), expected);
    }

    #[test]
    fn each_way_to_start_a_path_has_its_own_folder() {
        let origin = RuleOrigin {
            source: String::new(),
            workspace: "/none/work".into(),
            anchor: "/none/anchor".into(),
            user_home: Some("/none/home".into()),
        };
        let cases = [
            ("//none/abs/**", "/none/abs/a/b", true),
            ("~/notes/*.md", "/none/home/notes/a.md", true),
            ("/docs/**", "/none/anchor/docs/a", true),
            ("/docs/**", "/none/work/docs/a", false),
            ("./.env", "/none/work/sub/.env", false),
            (".env", "/none/work/sub/.env", true),
            ("secrets/", "/none/work/sub/secrets/a", true),
            ("src/*.ts", "/none/work/src/deep/a.ts", false),
        ];
        for (pattern, file, expected) in cases {
            assert_eq!(path(pattern, &origin).unwrap().matches(Path::new(file)), expected, "{pattern} on {file}");
        }
    }
}
