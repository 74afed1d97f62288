//! Whether YAML parses, and has each key once. No alias is expanded.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::Marker;

use super::Problem;
use super::gaps::overwrite;
use crate::i18n::{Message, message};

/// The start of a tag of Helm, Jinja or ERB. GitHub's `${{` is plain text to YAML.
static TEMPLATE_TAG: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?:^|[^$])\{\{|\{%|<%").ok());
/// Maven fills in `@project.version@` before anything reads the file.
static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(@)[\w.-]+@").ok());

/// The first error, if any.
pub fn problem(text: &str) -> Option<Problem> {
    let (marker, message) = first_error(&overwrite(text, PLACEHOLDER.as_ref()?, "x")).err()?;
    let line = marker.line().clamp(1, text.lines().count().max(1));
    // A template is YAML only once it is filled in. Tags inside quotes do no harm, except to their own line.
    let tag = TEMPLATE_TAG.as_ref()?;
    for (number, row) in (1..).zip(text.lines()) {
        let unquoted = row.split(['"', '\'', '#']).next().unwrap_or(row);
        if tag.is_match(if number == line { row } else { unquoted }) {
            return None;
        }
    }
    Some(Problem { line, column: marker.col() + 1, message, end_line: line, is_doubtful: false })
}

enum Collection {
    Sequence,
    Mapping { keys: HashSet<String>, expects_key: bool },
}

fn first_error(text: &str) -> Result<(), (Marker, Message)> {
    let mut parser = Parser::new_from_str(text);
    let mut open = Vec::new();
    loop {
        let (event, marker) = parser.next_token().map_err(|error| (*error.marker(), error.info().into()))?;
        let is_node =
            matches!(event, Event::Scalar(..) | Event::Alias(_) | Event::SequenceStart(..) | Event::MappingStart(..));
        if is_node && let Some(Collection::Mapping { keys, expects_key }) = open.last_mut() {
            if *expects_key
                && let Event::Scalar(key, ..) = &event
                && key != "<<"
                && !keys.insert(key.clone())
            {
                return Err((marker, message!("duplicate key `%{key}`", key)));
            }
            *expects_key = !*expects_key;
        }
        match event {
            Event::SequenceStart(..) => open.push(Collection::Sequence),
            Event::MappingStart(..) => open.push(Collection::Mapping { keys: HashSet::new(), expects_key: true }),
            Event::SequenceEnd | Event::MappingEnd => drop(open.pop()),
            Event::StreamEnd => return Ok(()),
            _ => {}
        }
    }
}
