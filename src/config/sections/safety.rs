//! The `safety` settings: rules, protected paths and the sandbox.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::permission::{Permission, Stance, Subject};

/// These only tighten the guards.
pub const HARMLESS: &[&str] = &["safety.deny", "safety.denyExternal", "safety.protect"];

// The rules on commands, hosts and paths, and the sandbox's limits.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Safety {
    /// Leading words of commands that run without asking.
    pub allow: Vec<String>,
    /// Leading words of commands that never run.
    pub deny: Vec<String>,
    /// Hosts and MCP tools that are used without asking. `*` stands for any text.
    pub allow_external: Vec<String>,
    /// Hosts and MCP tools that are never used.
    pub deny_external: Vec<String>,
    /// Globs of paths that change only with the user's explicit yes.
    pub protect: Vec<String>,
    /// Folders outside the workspace that may be read.
    pub readable: Vec<String>,
    /// More folders that a sandboxed command may write to.
    pub writable: Vec<String>,
    /// `false` cuts sandboxed commands off from the network.
    pub network: Option<bool>,
    /// The rules that were translated from another program's spelling.
    #[serde(skip)]
    pub permissions: Vec<Permission>,
}

impl Safety {
    /// Puts a rule in force. A plain command denial also joins `deny`, and a plain read permission `readable`.
    pub fn add(&mut self, rule: Permission) {
        match (rule.stance, &rule.subject) {
            // This list is also searched after options, in inline code and in scripts.
            (Stance::Deny, Subject::Command(pattern)) => self.deny.extend(pattern.leading_words().map(String::from)),
            (Stance::Allow, Subject::Read(pattern)) if pattern.glob.is_none() => {
                self.readable.push(pattern.base.to_string_lossy().into());
            }
            _ => {}
        }
        self.permissions.push(rule);
    }

    /// Whether a rule denies reading `path`, or asks first. Searches leave such a file out.
    pub fn restricts_reading(&self, path: &std::path::Path) -> bool {
        let mut restrictions = self.permissions.iter().filter(|rule| rule.stance != Stance::Allow);
        restrictions.any(|rule| matches!(&rule.subject, Subject::Read(pattern) if pattern.matches(path)))
    }

    /// Whether this entry of `deny` stands for one of `permissions`.
    pub fn is_translated_denial(&self, words: &str) -> bool {
        let mut denials = self.permissions.iter().filter(|rule| rule.stance == Stance::Deny);
        denials.any(|rule| matches!(&rule.subject, Subject::Command(pattern) if pattern.leading_words() == Some(words)))
    }
}
