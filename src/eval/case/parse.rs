//! Reading a case file.

use std::num::NonZeroU32;
use std::path::{Component, Path};

use serde::de::DeserializeOwned;

use super::sections::{Section, split};
use super::{Case, FileState, Phrase, Place, Recorded, RecordedCall, Step, content};
use crate::i18n::{Message, message};
use crate::protocol::{ApprovalMode, Mode, Role, Status};
use crate::text::one_line;

/// Starts a line of a reply that is a tool call.
pub const CALL: &str = "->";
pub const REFUSED: &str = "refused:";

/// Reads the text of a case file. An error starts with its line number, if it has one.
pub fn parse(text: &str) -> Result<Case, Message> {
    let mut case = Case::default();
    (case.flags.approval, case.expected.status) = (Some(ApprovalMode::Auto), Some(Status::Completed));
    for section in split(text) {
        add(&mut case, &section).map_err(|why| message!("line %{line}: %{why}", line = section.line, why))?;
    }
    if case.steps.iter().all(|step| matches!(step, Step::File(_))) {
        return Err(message!("it has no task; add a section \"=== user\""));
    }
    Ok(case)
}

/// The first word in lower case, and the rest.
fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = crate::text::first_word(text);
    (word.to_lowercase(), rest)
}

fn filled_lines(body: &str) -> impl Iterator<Item = &str> {
    body.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn add(case: &mut Case, section: &Section) -> Result<(), Message> {
    let (kind, rest) = first_word(&section.heading);
    let text = || {
        Some(section.body.trim().to_string()).filter(|text| !text.is_empty()).ok_or(message!("the section is empty"))
    };
    match (kind.as_str(), rest) {
        ("set", "") => {
            for line in filled_lines(&section.body) {
                set(case, line)?;
            }
        }
        ("file" | "no", _) => case.steps.push(Step::File(file(&section.heading, section)?)),
        ("user", "") => {
            only_marks(section, &["react", "plan", "team"])?;
            let mode = section.marks.first().map(|mark| named::<Mode>(mark)).transpose()?;
            case.steps.push(Step::Task { text: text()?, mode, replies: Vec::new() });
        }
        ("command", "") => {
            case.steps.push(Step::Command { line: text()?.trim_start_matches('/').into(), replies: Vec::new() });
        }
        ("reply", _) => add_reply(case, rest, section)?,
        ("answer", "") => case.answers.push(text()?),
        ("expect", _) => expect(case, rest, section)?,
        ("check", "") if case.expected.check.is_some() => return Err(message!("a case has one check; join the two")),
        ("check", "") => (case.expected.check, case.expected.others_are_free) = (Some(text()?), true),
        _ => {
            return Err(message!(
                "\"%{heading}\" is no section; there are %{sections}",
                heading = one_line(&section.heading, 60),
                sections = message!("set, file, no file, user, command, reply, answer, expect and check")
            ));
        }
    }
    Ok(())
}

fn only_marks(section: &Section, known: &[&str]) -> Result<(), Message> {
    match section.marks.iter().find(|mark| !known.contains(&mark.as_str())) {
        Some(mark) => Err(message!(
            "[%{mark}] is no mark here; there are %{known}",
            mark = one_line(mark, 40),
            known = known.join(", ")
        )),
        None => Ok(()),
    }
}

fn named<T: DeserializeOwned>(word: &str) -> Result<T, Message> {
    serde_json::from_value(word.to_lowercase().into()).map_err(|error| one_line(&error.to_string(), 200).into())
}

fn set(case: &mut Case, line: &str) -> Result<(), Message> {
    let (name, value) = line.split_once([':', '：']).map_or((line, ""), |(name, value)| (name.trim(), value.trim()));
    let wrong = |wanted: Message| {
        message!("%{name} must be %{wanted}, not \"%{value}\"", name, wanted, value = one_line(value, 40))
    };
    let either = |yes: &str, no: &str| match value.to_lowercase() {
        word if word == yes || word == no => Ok(word == yes),
        _ => Err(wrong(message!("%{yes} or %{no}", yes, no))),
    };
    let number = || value.parse().map(NonZeroU32::get).map_err(|_| wrong(message!("a number above 0")));
    match name.to_lowercase().as_str() {
        "live" => case.live = either("yes", "no")?,
        "attended" => case.attended = either("yes", "no")?,
        "approval" => case.flags.approval = Some(named(value)?),
        "protect" => case.flags.protect.push(value.into()),
        "max-steps" => case.flags.max_steps = Some(number()?),
        "until" if value.is_empty() => return Err(wrong(message!("a command"))),
        "until" => case.flags.until = Some(value.into()),
        "window" => case.window = Some(number()?.into()),
        "other-files" => case.expected.others_are_free = either("any", "unchanged")?,
        comment if comment.starts_with('#') => {}
        _ => {
            return Err(message!(
                "\"%{name}\" is no setting; there are %{settings}",
                name = one_line(name, 40),
                settings = message!("live, attended, approval, protect, max-steps, until, window and other-files")
            ));
        }
    }
    Ok(())
}

fn relative(path: &str) -> Result<String, Message> {
    let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
    let names = parts.map(|part| if let Component::Normal(name) = part { name.to_str() } else { None });
    let joined = names.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty()).map(|names| names.join("/"));
    joined.ok_or_else(|| message!("\"%{path}\" must be a relative path with no \"..\"", path = one_line(path, 100)))
}

/// `heading` is `file PATH` or `no file PATH`.
fn file(heading: &str, section: &Section) -> Result<FileState, Message> {
    only_marks(section, content::MARKS)?;
    let (first, rest) = first_word(heading);
    let (path, bytes) = match first_word(rest) {
        _ if first == "file" => (rest, Some(content::to_bytes(&section.body, &section.marks)?)),
        (second, path) if second == "file" && section.body.is_empty() => (path, None),
        _ => return Err(message!("write \"no file PATH\", with no text below it")),
    };
    let executable = section.marks.iter().any(|mark| mark == content::EXECUTABLE);
    Ok(FileState { path: relative(path)?, bytes, executable })
}

fn add_reply(case: &mut Case, whose: &str, section: &Section) -> Result<(), Message> {
    only_marks(section, &["cut-off", "error"])?;
    let (role, key) = first_word(whose);
    let (calls, text): (Vec<_>, Vec<_>) = section.body.lines().partition(|line| line.starts_with(CALL));
    let reply = Recorded {
        role: if ["", "side"].contains(&role.as_str()) { Role::Main } else { named(&role)? },
        key: key.into(),
        text: text.join("\n"),
        calls: calls.into_iter().map(call).collect(),
        cut_off: section.marks.iter().any(|mark| mark == "cut-off"),
        fails: section.marks.iter().any(|mark| mark == "error"),
    };
    match case.steps.last_mut() {
        _ if role == "side" => case.side_replies.push(reply),
        Some(Step::Task { replies, .. } | Step::Command { replies, .. }) => replies.push(reply),
        _ => return Err(message!("a reply belongs below its \"=== user\" or \"=== command\"")),
    }
    Ok(())
}

fn call(line: &str) -> RecordedCall {
    let line = line.trim_start_matches(CALL).trim();
    let allowed = line.trim_start_matches(REFUSED).trim();
    let (name, arguments) = allowed.split_once(char::is_whitespace).unwrap_or((allowed, "{}"));
    RecordedCall { name: name.into(), arguments: arguments.trim().into(), refused: line.starts_with(REFUSED) }
}

fn expect(case: &mut Case, what: &str, section: &Section) -> Result<(), Message> {
    let expected = &mut case.expected;
    let (kind, rest) = first_word(what);
    let lines = || [rest].into_iter().filter(|rest| !rest.is_empty()).chain(filled_lines(&section.body));
    let mut phrases = |place| {
        expected.phrases.extend(lines().map(|line| {
            let unwanted = line.strip_prefix("not:");
            Phrase { place, text: unwanted.unwrap_or(line).trim().into(), is_wanted: unwanted.is_none() }
        }))
    };
    match kind.as_str() {
        "answer" => phrases(Place::Answer),
        "results" => phrases(Place::Results),
        "shown" => phrases(Place::Shown),
        "sent" => phrases(Place::Sent),
        "file" | "no" => expected.files.push(file(what, section)?),
        "unchanged" => expected.unchanged.extend(lines().map(relative).collect::<Result<Vec<_>, _>>()?),
        "status" => {
            let word = lines().collect::<Vec<_>>().join(" ");
            expected.status = (!word.eq_ignore_ascii_case("any")).then(|| named(&word)).transpose()?;
        }
        _ => {
            return Err(message!(
                "\"expect\" must be followed by %{expectations}",
                expectations = message!("file, no file, unchanged, status, answer, results, shown or sent")
            ));
        }
    }
    Ok(())
}
