//! `grep_code`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::Glob;
use crate::code::grep::{Grep, Line, MAX_MATCHES, Matches, Pattern};
use crate::i18n::{Message, count, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{ToolKind, ToolSpec};
use crate::text::one_line;
use crate::tools::{
    Call, CallContext, Output, Target, TimeLimit, Tool, ToolError, blocking, parse_arguments, spec_of, with_arguments,
};

const MAX_CONTEXT_LINES: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Literal text, unless regex is true
    pattern: String,
    path: Option<String>,
    /// Such as *.py
    glob: Option<String>,
    regex: Option<bool>,
    /// Default true
    case_sensitive: Option<bool>,
    context_lines: Option<usize>,
    /// List only the files' paths
    files_only: Option<bool>,
}

/// The tool that searches files for a literal text or a regex, line by line.
pub struct GrepCode;

struct Search {
    args: Args,
    pattern: Pattern,
    glob: Option<Glob>,
    start: Target,
}

/// Everything is counted, but only the first files by path are kept, whichever thread finds them.
#[derive(Default)]
struct Findings {
    first: BTreeMap<String, Matches>,
    files: usize,
    lines: usize,
    unreadable: usize,
}

impl Tool for GrepCode {
    fn kind(&self) -> ToolKind {
        ToolKind::Search
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/grep_code"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(with_arguments(self.spec(prompts), &["pattern"], &[]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let args: Args = parse_arguments(arguments)?;
        let text = args.pattern.trim_end_matches(['\r', '\n']);
        super::check_pattern(text)?;
        if text.contains('\n') {
            return Err(ToolError::new(message!("A pattern matches within one line. Search for one of its lines.")));
        }
        let pattern =
            Pattern::new(text, args.regex == Some(true), args.case_sensitive != Some(false)).map_err(|error| {
                let cause = one_line(error.to_string().lines().last().unwrap_or_default(), 200);
                ToolError::new(message!(
                    "The regex can't be used (%{cause}). Fix it, or leave out regex to find the text.",
                    cause
                ))
            })?;
        let start = cx.target(args.path.as_deref().unwrap_or_default())?;
        let glob = args.glob.as_deref().filter(|glob| !glob.trim().is_empty());
        let glob = glob.map(|glob| Glob::new(glob, cx.workspace.root(), &start.path)).transpose()?;
        Ok(Box::new(Search { args, pattern, glob, start }))
    }
}

#[async_trait]
impl Call for Search {
    fn summary(&self) -> Message {
        super::summary(&self.args.pattern, &self.start)
    }

    fn access(&self) -> Access {
        Access::Read(self.start.path.clone())
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::Search
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let cx = cx.clone();
        blocking(move || {
            super::check_start(&self.start, &cx)?;
            let findings = self.find(&cx);
            let mut text = match findings.files {
                0 if cx.cancel.is_cancelled() => message!("No matches so far.").to_string(),
                0 => self.explain_nothing() + &super::wider_hint(&self.start, &cx),
                _ if self.args.files_only == Some(true) => findings.render_paths(super::room(&cx)),
                _ => findings.render(self.context_lines(), super::room(&cx)),
            };
            if findings.unreadable > 0 {
                text += &format!(
                    "\n{}",
                    message!("[%{files} could not be read.]", files = count(findings.unreadable, "file"))
                );
            }
            Ok(Output::text(format!("{}{text}", self.start.correction)))
        })
        .await
    }
}

impl Search {
    fn context_lines(&self) -> usize {
        self.args.context_lines.unwrap_or(0).min(MAX_CONTEXT_LINES)
    }

    fn find(&self, cx: &CallContext) -> Findings {
        let findings = &Mutex::new(Findings::default());
        super::walk(cx).files(&self.start.path, || {
            let mut grep = Grep::new(&self.pattern, self.context_lines(), &cx.secrets, &cx.cancel);
            move |file| {
                if self.glob.as_ref().is_some_and(|glob| !glob.matches(file.path())) {
                    return;
                }
                match grep.file(file.path()) {
                    Ok(matches) if matches.count == 0 || cx.policy.holds_secrets(file.path()) => {}
                    Ok(matches) => findings.lock().add(cx.workspace.display(file.path()), matches),
                    Err(_) => findings.lock().unreadable += 1,
                }
            }
        });
        std::mem::take(&mut findings.lock())
    }

    fn explain_nothing(&self) -> String {
        let Args { pattern, regex, case_sensitive, .. } = &self.args;
        let looks_like_regex = ["|", ".*", ".+", "\\", "^", "$", "["].iter().any(|sign| pattern.contains(sign));
        let nothing = if looks_like_regex && *regex != Some(true) {
            message!("No matches. The pattern was taken as literal text; if it is a regex, call again with regex=true.")
        } else if *case_sensitive != Some(false) {
            message!("No matches. Try a shorter pattern, case_sensitive=false, or search_code.")
        } else {
            message!("No matches. Try a shorter pattern, or search_code.")
        };
        format!("{nothing}\n{}", super::left_out())
    }
}

impl Findings {
    fn add(&mut self, path: String, matches: Matches) {
        self.files += 1;
        self.lines += matches.count;
        self.first.insert(path, matches);
        if self.first.len() > MAX_MATCHES {
            self.first.pop_last();
        }
    }

    /// The most matches that each file may show, so that one noisy file can't crowd out the others.
    fn share(&self) -> usize {
        let shown = |share: usize| self.first.values().map(|file| file.count.min(share)).sum::<usize>();
        (1..=MAX_MATCHES).rev().find(|share| shown(*share) <= MAX_MATCHES).unwrap_or(1)
    }

    fn render(&self, context_lines: usize, room: usize) -> String {
        let share = self.share();
        let rows = self.first.iter().flat_map(|(path, file)| {
            first_matches(&file.lines, share, context_lines).iter().map(move |line| (path, line))
        });
        let mut text = String::new();
        let mut used = 0;
        let mut shown = 0;
        let mut expected = None;
        for (path, line) in rows {
            let gap =
                if context_lines > 0 && expected.is_some_and(|it| it != (path, line.number)) { "--\n" } else { "" };
            let sign = if line.is_match { ':' } else { '-' };
            let row = format!("{gap}{path}{sign}{}{sign} {}\n", line.number, line.text);
            used += row.chars().count();
            if used > room && shown > 0 {
                break;
            }
            text += &row;
            shown += usize::from(line.is_match);
            expected = Some((path, line.number + 1));
        }
        let lines = count(self.lines, "matching line");
        let files = count(self.files, "file");
        let next = self.next_read().unwrap_or_default();
        let closing = if shown < self.lines {
            message!(
                "[Results cut: %{shown} of %{lines} in %{files}. Narrow the search with path, glob or a longer \
                 pattern.%{next}]",
                shown,
                lines,
                files,
                next
            )
        } else {
            message!("[%{lines} in %{files}.%{next}]", lines, files, next)
        };
        format!("{text}{closing}")
    }

    fn render_paths(&self, mut room: usize) -> String {
        let mut text = String::new();
        let mut shown = 0;
        for path in self.first.keys() {
            let Some(left) = room.checked_sub(path.chars().count() + 1) else { break };
            room = left;
            text += &format!("{path}\n");
            shown += 1;
        }
        let number = self.files;
        let closing = match number {
            _ if shown < number => message!(
                "[Results cut: %{shown} of %{number} files. Narrow the search with path or glob.]",
                shown,
                number
            ),
            1 => message!("[1 file.]"),
            _ => message!("[%{number} files.]", number),
        };
        format!("{text}{closing}")
    }

    /// Where the text seems to be defined, or else the file with the most matches; source before tests.
    fn next_read(&self) -> Option<Message> {
        let matches = self.first.iter().flat_map(|(path, file)| {
            let is_test = crate::code::is_test_path(path);
            file.lines.iter().filter(|line| line.is_match).map(move |line| (path, is_test, file.count, line))
        });
        let (path, .., line) =
            matches.min_by_key(|(_, is_test, count, line)| (!defines(&line.text), *is_test, usize::MAX - count))?;
        Some(message!(
            " Next: read_file %{path} with offset=%{number}, limit=60.",
            path,
            number = line.number.saturating_sub(10).max(1)
        ))
    }
}

/// The first `share` matches, with their context.
fn first_matches(lines: &[Line], share: usize, context_lines: usize) -> &[Line] {
    let mut matches = lines.iter().filter(|line| line.is_match).skip(share - 1).map(|line| line.number);
    let Some(last) = matches.next() else { return lines };
    let end = (last + context_lines as u64).min(matches.next().map_or(u64::MAX, |next| next - 1));
    lines.split_at(lines.partition_point(|line| line.number <= end)).0
}

fn defines(line: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["fn", "def", "func", "function", "class", "struct", "enum", "trait", "interface"];
    line.split_whitespace().take(3).any(|word| KEYWORDS.contains(&word))
}
