//! Reading calls by the table of forms.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::forms::{Arguments, BAR, FORMS, Form, OPENERS, WRAPPER};
use super::{TextCall, json_calls, literal};

/// No server passes on more calls in one reply either.
const MAX_CALLS: usize = 512;
const MAX_ARGUMENTS: usize = 64;

/// A form with its patterns compiled, each to match only at the start of a text.
struct Reader {
    form: &'static Form,
    call_start: Regex,
    call_end: Regex,
    argument_start: Option<Regex>,
}

/// Built only when a reply holds an opener.
static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| FORMS.iter().filter_map(Reader::new).collect());
static WRAPPER_TAG: LazyLock<Option<Regex>> = LazyLock::new(|| at_start(WRAPPER));

fn at_start(pattern: &str) -> Option<Regex> {
    Regex::new(&format!(r"^\s*(?:{})", pattern.replace("BAR", BAR))).ok()
}

fn after<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    Some(text.split_at(pattern.find(text)?.end()).1)
}

/// The calls of a text that is nothing but markup.
pub fn whole_calls(mut text: &str) -> Option<Vec<TextCall>> {
    if !OPENERS.iter().any(|opener| text.starts_with(opener)) {
        return None;
    }
    let mut calls = Vec::new();
    while !text.trim().is_empty() && calls.len() <= MAX_CALLS {
        if let Some((read, rest)) = READERS.iter().find_map(|reader| reader.read(text)) {
            calls.extend(read);
            text = rest;
        } else {
            text = after(WRAPPER_TAG.as_ref()?, text)?;
        }
    }
    (1..=MAX_CALLS).contains(&calls.len()).then_some(calls)
}

/// Whether a call begins anywhere in `text`, as opposed to a tag that is only mentioned.
pub fn holds_a_call(text: &str) -> bool {
    let places = OPENERS.iter().flat_map(|opener| text.match_indices(opener).take(super::MAX_TRIES));
    places.map(|(at, _)| text.split_at(at).1).any(|rest| READERS.iter().any(|reader| reader.begins(rest)))
}

impl Reader {
    fn new(form: &'static Form) -> Option<Self> {
        let argument_start = match form.arguments {
            Arguments::Tagged { start, .. } => Some(at_start(start)?),
            Arguments::Json | Arguments::JsonWithName => None,
        };
        Some(Self { form, call_start: at_start(form.call_start)?, call_end: at_start(form.call_end)?, argument_start })
    }

    fn begins(&self, text: &str) -> bool {
        let Some(rest) = after(&self.call_start, text) else { return false };
        rest.trim_start().starts_with(['{', '['])
            || self.argument_start.as_ref().is_some_and(|start| start.is_match(rest))
    }

    /// The calls at the start of `text`, and the text after them.
    fn read<'a>(&self, text: &'a str) -> Option<(Vec<TextCall>, &'a str)> {
        let start = self.call_start.captures(text)?;
        let inside = text.split_at(start.get(0)?.end()).1;
        let (calls, rest) = if let Arguments::JsonWithName = self.form.arguments {
            json_calls(inside)?
        } else {
            // Models put JSON into the tagged forms too.
            let (arguments, rest) = match literal::leading_value(inside) {
                Some((Value::Object(arguments), rest)) => (arguments, rest),
                _ => self.tagged_arguments(inside)?,
            };
            (vec![TextCall { name: start.name("name")?.as_str().into(), arguments }], rest)
        };
        Some((calls, after(&self.call_end, rest)?))
    }

    fn tagged_arguments<'a>(&self, mut text: &'a str) -> Option<(Map<String, Value>, &'a str)> {
        let Arguments::Tagged { end, on_own_lines, .. } = self.form.arguments else { return None };
        let argument_start = self.argument_start.as_ref()?;
        let mut arguments = Map::new();
        while let Some(start) = argument_start.captures(text) {
            let key = start.name("key")?.as_str();
            let inside = text.split_at(start.get(0)?.end()).1;
            let end = Regex::new(&end.replace("BAR", BAR).replace("{key}", &regex::escape(key))).ok()?;
            // A value may hold the end tag itself, so the real one is that which more markup follows.
            let real_end = end.find_iter(inside).find(|tag| {
                let next = inside.split_at(tag.end()).1;
                argument_start.is_match(next) || self.call_end.is_match(next)
            })?;
            let mut value = inside.split_at(real_end.start()).0;
            if on_own_lines {
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            // A value with the start of another argument in it has probably lost its own end tag.
            let runs_on = value.match_indices(['<', ']']).any(|(at, _)| argument_start.is_match(value.split_at(at).1));
            if runs_on || arguments.insert(key.into(), value.into()).is_some() || arguments.len() > MAX_ARGUMENTS {
                return None;
            }
            text = inside.split_at(real_end.end()).1;
        }
        Some((arguments, text))
    }
}
