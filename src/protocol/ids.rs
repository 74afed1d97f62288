//! The ids of conversations, calls, tasks and facts. Each is its own type, and plain text in JSON.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text_id! {
    /// Names a conversation, and its ledger's file.
    SessionId
}

text_id! {
    /// Pairs a tool call with its result. The model chooses it.
    CallId
}

text_id! {
    /// Names a task of a plan, or the task of a sub-agent.
    TaskId
}

text_id! {
    /// Names a fact of long-term memory.
    FactId
}

impl CallId {
    /// For a call that came without a usable id, or that no model made.
    pub fn random() -> Self {
        Self(format!("call_{:016x}", fastrand::u64(..)))
    }
}

/// Pairs a question with its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct QuestionId(pub(super) u64);
