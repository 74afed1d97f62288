//! Tool calls that a model wrote as text.

mod filter;
mod forms;
mod literal;
mod markup;
#[cfg(test)]
mod tests;

pub use filter::MarkupFilter;
use forms::OPENERS;
use serde_json::{Map, Value};

/// How many places in one reply are tried as the start of a call. Each try may read the reply to its end.
const MAX_TRIES: usize = 32;

/// A call as it was written. Tagged forms give every value as a string.
#[derive(Debug, PartialEq)]
pub struct TextCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}

/// What the text of a reply holds.
#[derive(Debug, PartialEq)]
pub enum Found<'a> {
    Nothing,
    /// The reply ends with whole calls to known tools.
    Calls {
        prose: &'a str,
        markup: &'a str,
        calls: Vec<TextCall>,
    },
    /// It holds a call that is quoted, broken, unknown or followed by prose. That must not run, but may be meant.
    Doubtful,
}

/// Looks for calls in the text of a reply that has no real ones.
pub fn find<'a>(text: &'a str, is_tool: impl Fn(&str) -> bool) -> Found<'a> {
    let all_known = |calls: &[TextCall]| calls.iter().all(|call| is_tool(&call.name));
    let whole = without_tags(without_fence(text.trim()));
    if let Some(calls) = whole_json(whole).or_else(|| markup::whole_calls(without_fence(text.trim())))
        && all_known(&calls)
    {
        return Found::Calls { prose: "", markup: text, calls };
    }
    // Only the first markup may start the calls. A later one could be the content of a call that is broken.
    if let Some(at) = first_opener(text, 0) {
        let (prose, markup) = text.split_at(at);
        return match markup::whole_calls(markup) {
            Some(calls) if all_known(&calls) => Found::Calls { prose, markup, calls },
            _ if markup::holds_a_call(markup) => Found::Doubtful,
            _ => Found::Nothing,
        };
    }
    let quotes_markup = text.split_once("```").is_some_and(|(_, fenced)| markup::holds_a_call(fenced));
    let quotes_json = text
        .match_indices('{')
        .filter(|(at, _)| starts_a_call(text.split_at(*at).1))
        .take(MAX_TRIES)
        .any(|(at, _)| json_calls(text.split_at(at).1).is_some_and(|(calls, _)| all_known(&calls)));
    if quotes_markup || quotes_json { Found::Doubtful } else { Found::Nothing }
}

/// Whether `text` may be a part of a call, so that a tag in it may be a file's content.
pub fn may_be_inside_a_call(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) || first_opener(text, 0).is_some()
}

/// Whether the end of `before` is inside a code fence or a code span.
pub fn is_in_code(before: &str) -> bool {
    let fences = before.lines().filter(|line| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)));
    let line = before.rsplit('\n').next().unwrap_or_default();
    fences.count() % 2 == 1 || line.matches('`').count() % 2 == 1
}

/// Where markup first begins at or after the byte `from`, outside code and block quotes.
fn first_opener(text: &str, from: usize) -> Option<usize> {
    let candidates = text.split_at(from).1.match_indices(['<', ']']).map(|(at, _)| text.split_at(from + at));
    let openers = candidates.filter(|(_, rest)| OPENERS.iter().any(|opener| rest.starts_with(opener)));
    let is_quoted = |before: &str| {
        let line = before.rsplit('\n').next().unwrap_or_default();
        is_in_code(before) || line.trim_start().starts_with('>')
    };
    openers.take(MAX_TRIES).find(|(before, _)| !is_quoted(before)).map(|(before, _)| before.len())
}

/// The inside of a text that is nothing but one code fence. Any other text comes back whole.
fn without_fence(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(is_name_char).trim())
}

/// The inside of a text that is nothing but one pair of tags. Small models invent their own for a call.
fn without_tags(text: &str) -> &str {
    let inside = leading_tag(text).and_then(|(name, rest)| rest.strip_suffix(&format!("</{name}>")));
    inside.unwrap_or(text)
}

/// The name of the plain tag that `text` starts with, and the text after it.
fn leading_tag(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix('<')?.split_once('>')?;
    name.chars().all(is_name_char).then_some((name, rest))
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn starts_a_call(text: &str) -> bool {
    let key = text.trim_start_matches(|c: char| c.is_whitespace() || "{\"'".contains(c));
    ["name", "tool", "function", "arguments"].iter().any(|name| key.starts_with(name))
}

fn whole_json(text: &str) -> Option<Vec<TextCall>> {
    let (calls, rest) = json_calls(text)?;
    rest.trim().is_empty().then_some(calls)
}

/// The calls that `text` starts with, as objects in a row or in a list, and the text after them.
fn json_calls(mut text: &str) -> Option<(Vec<TextCall>, &str)> {
    let mut calls = Vec::new();
    while let Some((value, rest)) = literal::leading_value(text) {
        let items = match value {
            Value::Array(items) => items,
            Value::Object(mut fields) if fields.len() == 1 && fields.contains_key("tool_calls") => {
                std::mem::take(fields["tool_calls"].as_array_mut()?)
            }
            other => vec![other],
        };
        for item in items {
            calls.push(call_of(item)?);
        }
        text = rest;
    }
    (!calls.is_empty()).then_some((calls, text))
}

/// An object with any field beside those of a call is data, such as a tool's definition with its description.
fn call_of(value: Value) -> Option<TextCall> {
    let Value::Object(mut fields) = value else { return None };
    fields.retain(|key, _| !["type", "id", "index"].contains(&key.as_str()));
    if fields.len() == 1 && fields.get("function").is_some_and(Value::is_object) {
        return call_of(fields.shift_remove("function")?);
    }
    let mut take = |keys: &[&str]| keys.iter().find_map(|key| fields.shift_remove(*key));
    let name = take(&["name", "tool", "tool_name", "function"])?.as_str()?.to_string();
    let arguments = match take(&["arguments", "parameters", "args", "input"])? {
        Value::String(text) => serde_json::from_str(&text).ok()?,
        Value::Object(arguments) => arguments,
        _ => return None,
    };
    fields.is_empty().then_some(TextCall { name, arguments })
}
