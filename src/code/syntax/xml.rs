//! Whether XML is well formed. No schema is read, and no entity is fetched or expanded.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Error, Reader};

use super::Problem;
use crate::i18n::{Message, message};

/// Files of these kinds are XML if they start with a tag.
pub const EXTENSIONS: &[&str] = &[
    "xsd", "xsl", "xslt", "wsdl", "svg", "plist", "pom", "iml", "fxml", "xaml", "resx", "nuspec", "csproj", "fsproj",
    "vbproj", "props", "targets",
];
/// A file with one of these becomes XML only after a template engine has run.
const TEMPLATE_SIGNS: &[&str] = &["{%", "<%", "<#", "<?php"];
const ENTITIES: &[&str] = &["lt", "gt", "amp", "apos", "quot"];

/// The first error, if any.
pub fn problem(text: &str) -> Option<Problem> {
    if TEMPLATE_SIGNS.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    let mut reader = Reader::from_str(text);
    reader.config_mut().check_comments = true;
    let mut document = Document::default();
    loop {
        let start = reader.buffer_position() as usize;
        let event = match reader.read_event() {
            Ok(event) => event,
            Err(error) => return Some(Problem::at(text, reader.error_position() as usize, describe(&error))),
        };
        if event == Event::Eof {
            let (name, start) = document.open.pop()?;
            return Some(Problem::at(text, start, message!("`<%{name}>` is not closed", name)));
        }
        if let Some(message) = document.take(&event, start) {
            let blanks = text.get(start..).map_or(0, |rest| rest.len() - rest.trim_start().len());
            return Some(Problem::at(text, start + blanks, message));
        }
    }
}

/// What the reader leaves to its caller to keep track of.
#[derive(Default)]
struct Document {
    /// The name and the first byte of each element around the current place.
    open: Vec<(String, usize)>,
    has_root: bool,
    /// A DTD may declare more entities.
    has_dtd: bool,
}

impl Document {
    /// What is wrong with the next event, which begins at the byte `start`.
    fn take(&mut self, event: &Event, start: usize) -> Option<Message> {
        match event {
            Event::Start(tag) | Event::Empty(tag) => {
                if let Some(message) = self.tag_problem(tag) {
                    return Some(message);
                }
                if self.has_root && self.open.is_empty() {
                    return Some(message!("a second root element"));
                }
                self.has_root = true;
                if matches!(event, Event::Start(_)) {
                    self.open.push((tag.name().0.into(), start));
                }
            }
            Event::End(_) => drop(self.open.pop()),
            Event::DocType(_) => self.has_dtd = true,
            Event::Decl(_) if start > 0 => return Some(message!("`<?xml` must be at the very start of the file")),
            Event::GeneralRef(name) if !self.is_entity(name) => return Some(bare_ampersand()),
            Event::Text(text) if self.open.is_empty() && !text.trim().is_empty() => {
                return Some(message!("text outside the root element"));
            }
            _ => {}
        }
        None
    }

    fn tag_problem(&self, tag: &BytesStart) -> Option<Message> {
        if !is_name(tag.name().0) || tag.contains('<') {
            return Some(bare_bracket());
        }
        for attribute in tag.attributes() {
            let attribute = match attribute {
                Ok(attribute) => attribute,
                Err(error) => {
                    // Its positions count from the tag's start, and would mislead.
                    let message = error.to_string();
                    let cause = message.split_once(": ").map_or(&*message, |(_, cause)| cause);
                    return Some(cause.split(", previous").next().unwrap_or(cause).into());
                }
            };
            let is_reference = |rest: &str| rest.split_once(';').is_some_and(|(name, _)| self.is_entity(name));
            if !attribute.value.split('&').skip(1).all(is_reference) {
                return Some(bare_ampersand());
            }
        }
        None
    }

    fn is_entity(&self, name: &str) -> bool {
        name.starts_with('#') || ENTITIES.contains(&name) || (self.has_dtd && is_name(name))
    }
}

fn is_name(name: &str) -> bool {
    let may_start = |c: char| c.is_ascii_alphabetic() || !c.is_ascii() || c == '_' || c == ':';
    name.starts_with(may_start) && name.chars().all(|c| may_start(c) || c.is_ascii_digit() || c == '-' || c == '.')
}

fn describe(error: &Error) -> Message {
    match error {
        Error::IllFormed(quick_xml::errors::IllFormedError::UnclosedReference) => bare_ampersand(),
        Error::IllFormed(cause) => Message::of(cause),
        Error::Syntax(cause) => Message::of(cause),
        other => Message::of(other),
    }
}

fn bare_ampersand() -> Message {
    message!("`&` starts no known entity; write `&amp;`")
}

fn bare_bracket() -> Message {
    message!("`<` starts no tag; close the tag or quote before it, or write `&lt;`")
}
