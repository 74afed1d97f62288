//! Bytes to events. Lenient: servers leave out spaces and blank lines, or send plain JSON instead.

use serde::de::IgnoredAny;

use crate::i18n::message;
use crate::provider::error::{Cause, Failure};

const MAX_EVENT_BYTES: usize = 16 << 20;

/// One server-sent event.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub data: String,
    pub is_error: bool,
}

/// An incremental parser of server-sent events.
#[derive(Default)]
pub struct Events {
    /// Bytes are decoded only as whole lines, so no character is ever split.
    line: Vec<u8>,
    after_carriage_return: bool,
    /// The lines of an event whose JSON is not complete yet.
    data: String,
    is_error: bool,
    /// Lines that belong to no event, such as those of a page of HTML.
    pub stray: String,
}

impl Events {
    /// Takes the next bytes, and returns the events that they complete. It fails on an event over the size limit.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<Vec<Event>, Failure> {
        let mut events = Vec::new();
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let completes_crlf = self.after_carriage_return && self.line.is_empty() && bytes.starts_with(b"\n");
            self.after_carriage_return = bytes[end] == b'\r';
            if !completes_crlf {
                self.line.extend(&bytes[..end]);
                events.extend(self.end_line());
            }
            bytes = &bytes[end + 1..];
        }
        self.line.extend(bytes);
        if self.line.len() + self.data.len() + self.stray.len() > MAX_EVENT_BYTES {
            return Err(Cause::Malformed
                .with(message!("an event is over the limit of %{number} MiB", number = MAX_EVENT_BYTES >> 20)));
        }
        Ok(events)
    }

    /// Returns the event that is pending when the stream ends. A last event needs no line end. One that breaks off
    /// inside its JSON is dropped.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.take_event().filter(|event| !is_unfinished(&event.data)))
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}');
        let (field, value) = line.split_once(':').map_or((line, ""), |(field, value)| (field, value.trim()));
        match field {
            _ if line.is_empty() => return self.take_event(),
            "data" | "error" => {
                self.is_error |= field == "error";
                let is_first = self.data.is_empty();
                self.data.push_str(value);
                if is_first && !is_unfinished(value) {
                    return self.take_event();
                }
            }
            "event" => self.is_error = value == "error",
            "" | "id" | "retry" => {}
            _ if line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok() => {
                return Some(Event { data: line.into(), is_error: false });
            }
            _ => self.stray.extend([line, "\n"]),
        }
        None
    }

    fn take_event(&mut self) -> Option<Event> {
        let data = std::mem::take(&mut self.data);
        let is_error = std::mem::take(&mut self.is_error);
        (!data.is_empty()).then_some(Event { data, is_error })
    }
}

/// Whether `text` is a JSON object that breaks off before its end.
pub fn is_unfinished(text: &str) -> bool {
    text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}
