//! Putting tool calls together from fragments whose ids and indexes can't be relied on.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use serde_json::Value;

use super::EXTRA_CONTENT;
use super::chunk::CallPart;
use crate::protocol::{CallId, Content, Part, ToolCall};
use crate::provider::error::Failure;
use crate::provider::wire::runaway::{StreamPart, has_run_away};
use crate::provider::wire::{MAX_CALLS, text_of, too_many_calls};

/// The tool calls of one reply, as assembled so far from streamed fragments.
#[derive(Default)]
pub struct Calls(Vec<Draft>);

#[derive(Default)]
struct Draft {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    first_fragment: String,
    last_fragment: String,
    extra_content: Value,
}

impl Calls {
    /// Adds a fragment to the call that it continues, or starts a new call. Returns how many bytes it brought.
    pub fn push(&mut self, part: CallPart) -> Result<usize, Failure> {
        let function = part.function.unwrap_or_default();
        let id = text_of(&part.id);
        let name = function.name.unwrap_or_default().trim().to_string();
        let fragment = text_of(&function.arguments);
        let size = name.len() + fragment.len() + text_of(&part.extra_content).len();
        let known = self.continued(part.index, &id).filter(|at| !self.0[*at].is_followed_by(&name, &fragment));
        if known.is_none() && self.0.len() == MAX_CALLS {
            return Err(too_many_calls());
        }
        let at = known.unwrap_or_else(|| {
            self.0.push(Draft { index: part.index, ..Draft::default() });
            self.0.len() - 1
        });
        self.0[at].take(id, name, fragment);
        if !part.extra_content.is_null() {
            self.0[at].extra_content = part.extra_content;
        }
        Ok(size)
    }

    /// Whether the arguments of the latest call, which have just grown by `added` bytes, repeat without end.
    pub fn have_run_away(&self, added: usize) -> bool {
        self.0.last().is_some_and(|draft| has_run_away(&draft.arguments, added, StreamPart::Arguments))
    }

    fn continued(&self, index: Option<i64>, id: &str) -> Option<usize> {
        let is_there = |draft: &Draft| index.is_none() || draft.index.is_none() || draft.index == index;
        let latest = self.0.iter().rposition(is_there);
        if id.is_empty() {
            return latest;
        }
        let same_id = self.0.iter().rposition(|draft| draft.id == id && is_there(draft));
        same_id.or(latest.filter(|at| index.is_some() && self.0[*at].id.is_empty()))
    }

    /// Returns the calls as parts of a reply, each with an id that no other has.
    pub fn finish(self) -> Vec<Part> {
        let mut ids = HashSet::new();
        let call = |mut draft: Draft| {
            let is_usable = !draft.id.trim().is_empty() && ids.insert(draft.id.clone());
            let id = if is_usable { draft.id.as_str().into() } else { CallId::random() };
            let extra_content = draft.extra_content.take();
            let mut part =
                Part::from(Content::Call(ToolCall { id, name: draft.name.clone(), arguments: draft.into_arguments() }));
            if !extra_content.is_null() {
                part.seal_with(EXTRA_CONTENT, extra_content);
            }
            part
        };
        self.0.into_iter().filter(|draft| !draft.name.is_empty() || !draft.arguments.is_empty()).map(call).collect()
    }
}

impl Draft {
    fn take(&mut self, id: String, name: String, fragment: String) {
        if self.id.is_empty() {
            self.id = id;
        }
        if self.name.is_empty() {
            self.name = name;
        }
        if fragment.is_empty() {
            return;
        }
        if self.arguments.is_empty() {
            self.first_fragment.clone_from(&fragment);
        }
        self.arguments.push_str(&fragment);
        self.last_fragment = fragment;
    }

    /// With neither a new id nor a new index, a name after whole arguments is the only sign of a new call.
    fn is_followed_by(&self, name: &str, fragment: &str) -> bool {
        let has_other_arguments = fragment.starts_with('{') && fragment != self.arguments && self.arguments != "{}";
        !name.is_empty()
            && !self.name.is_empty()
            && (name != self.name || has_other_arguments)
            && is_object(&self.arguments)
    }

    /// Some servers send all the arguments so far in each fragment. A nested object at the end of
    /// arguments that were cut off must not pass for that.
    fn into_arguments(self) -> String {
        let starts_over = self.last_fragment.starts_with(&self.first_fragment) || is_object(&self.first_fragment);
        if starts_over && !is_object(&self.arguments) && is_object(&self.last_fragment) {
            return self.last_fragment;
        }
        self.arguments
    }
}

fn is_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
