//! Reading a slash command, and listing them.

use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Parser};
use tokio_util::sync::CancellationToken;

use super::{
    Command, CommandError, Context, Effect, conversation, extensions, grammar, habits, jobs, memory, models, modes,
    safety, sessions, spellings, undo,
};
use crate::engine::Project;
use crate::engine::{Order, Session};
use crate::i18n::{tr, translate};
use crate::protocol::{CommandInfo, Op, Report};
use crate::text::input_method::{leading_latin_word, to_half_width};
use crate::text::{first_word, one_line, shell_words};

/// A command with a positional argument of this name takes the rest of the line as it was typed.
/// Its flags come first, and take no values.
const RAW_ARGUMENT: &str = "text";

#[derive(Debug, Parser)]
#[command(multicall = true, disable_help_subcommand = true)]
enum Line {
    #[command(flatten)]
    Conversation(conversation::Slash),
    #[command(flatten)]
    Undo(undo::Slash),
    #[command(flatten)]
    Models(models::Slash),
    #[command(flatten)]
    Modes(modes::Slash),
    #[command(flatten)]
    Memory(memory::Slash),
    #[command(flatten)]
    Safety(safety::Slash),
    #[command(flatten)]
    Sessions(sessions::Slash),
    #[command(flatten)]
    Extensions(extensions::Slash),
    #[command(flatten)]
    Jobs(jobs::Slash),
    #[command(flatten)]
    Shared(Command),
}

/// The slash commands on offer: the built-in ones, then those of skills and MCP prompts. It reads the skill folders.
pub fn list(project: &Project) -> Vec<CommandInfo> {
    let grammar = Line::command();
    let info = |command: &clap::Command| CommandInfo {
        name: command.get_name().into(),
        about: translate(&command.get_about().map(ToString::to_string).unwrap_or_default()).into(),
    };
    let added =
        extensions::added_commands(project).into_iter().filter(|added| grammar.find_subcommand(&added.name).is_none());
    grammar.get_subcommands().filter(|command| !command.is_hide_set()).map(info).chain(added).collect()
}

/// Whether a built-in command has this name or alias.
pub(super) fn is_built_in(name: &str) -> bool {
    Line::command().find_subcommand(name.to_lowercase()).is_some()
}

#[cfg(test)]
pub(super) fn built_in_names() -> Vec<String> {
    Line::command().get_subcommands().map(|command| command.get_name().into()).collect()
}

/// Whether a command of ours takes the arguments that the line gives it.
pub(super) fn is_well_formed(line: &str) -> bool {
    match parse(line) {
        Some(parsed) => parsed.is_ok(),
        None => habits::NAMES.contains(&line),
    }
}

/// Whether a message that is typed after this line may reach the running turn before the line has run.
pub fn order_of(line: &str) -> Order {
    match parse(line) {
        Some(Ok(
            Line::Undo(_)
            | Line::Shared(Command::Undo(undo::Command::Undo { .. } | undo::Command::Redo { .. }))
            | Line::Conversation(conversation::Slash::Clear | conversation::Slash::Resume { .. })
            | Line::Sessions(sessions::Slash::Fork { .. })
            | Line::Modes(modes::Slash::Plan { text: Some(_) } | modes::Slash::Team { text: Some(_) })
            | Line::Modes(modes::Slash::Until { text: Some(_) })
            | Line::Extensions(extensions::Slash::Skill { text: Some(_) }),
        ))
        | None => Order::Strict,
        Some(_) => Order::MayBeOvertaken,
    }
}

/// Runs a slash command, given without its slash.
pub async fn run_slash(line: &str, session: &Arc<Session>, cancel: &CancellationToken) -> Result<Effect, CommandError> {
    let parsed = match parse(line) {
        None => return unless_cancelled(run_added(line, session), cancel).await,
        Some(Ok(parsed)) => parsed,
        Some(Err(help)) if !help.use_stderr() => return Ok(Effect::Report(Report::text(help.to_string()))),
        Some(Err(error)) => return Err(CommandError::Usage(grammar::explain(&error))),
    };
    match parsed {
        // A restore that was dropped would go on unseen, beside the next turn. These heed `cancel` until it begins.
        undo @ Line::Undo(_) => run_built_in(undo, session, cancel).await,
        Line::Shared(Command::Undo(command)) => command.run(&Context::of(session), cancel).await.map(Effect::Report),
        other => unless_cancelled(run_built_in(other, session, cancel), cancel).await,
    }
}

async fn unless_cancelled(
    work: impl Future<Output = Result<Effect, CommandError>>,
    cancel: &CancellationToken,
) -> Result<Effect, CommandError> {
    cancel.run_until_cancelled(work).await.unwrap_or(Ok(Effect::None))
}

/// `None` if no built-in command has that name.
fn parse(line: &str) -> Option<Result<Line, clap::Error>> {
    let (name, rest) = first_word(line);
    let grammar = Line::command();
    let command = grammar.find_subcommand(name.to_lowercase())?;
    let arguments = if command.get_positionals().any(|argument| argument.get_id() == RAW_ARGUMENT) {
        flags_and_text(rest)
    } else {
        shell_words(rest, &['#'])
    };
    let parse_words = |words: Vec<String>| {
        let line = [command.get_name().into()].into_iter().chain(words);
        Line::from_arg_matches(&grammar::localized(Line::command()).try_get_matches_from(line)?)
    };
    // Full-width digits and letters stay as they are in a sentence, and are read as ASCII where they must be.
    let in_ascii = arguments.iter().map(|word| to_half_width(word)).collect();
    Some(parse_words(arguments).or_else(|error| parse_words(in_ascii).map_err(|_| error)))
}

async fn run_added(line: &str, session: &Arc<Session>) -> Result<Effect, CommandError> {
    let (name, rest) = first_word(line);
    if let Some(result) = extensions::run_added(name, rest, session).await {
        return result;
    }
    if let Some(result) = habits::run(&name.to_lowercase(), session).await {
        return result.map(Effect::Report);
    }
    match spellings::standard_spelling(line) {
        Some(line) => Ok(Effect::Request(Op::Command(line))),
        None => Err(unknown(name, &session.project)),
    }
}

async fn run_built_in(line: Line, session: &Arc<Session>, cancel: &CancellationToken) -> Result<Effect, CommandError> {
    match line {
        Line::Conversation(slash) => slash.run(session).await,
        Line::Modes(slash) => slash.run(session).await,
        Line::Models(slash) => slash.run(session).await,
        Line::Undo(slash) => slash.run(session, cancel).await,
        Line::Memory(slash) => slash.run(session).await,
        Line::Safety(slash) => slash.run(session).await,
        Line::Sessions(slash) => slash.run(session).await,
        Line::Extensions(slash) => slash.run(session).await,
        Line::Jobs(slash) => slash.run(session).await,
        Line::Shared(command) => {
            let cx = Context::of(session);
            command.run(&cx).await.map(Effect::Report)
        }
    }
}

fn flags_and_text(mut rest: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    while rest.starts_with("--") {
        let (flag, after) = first_word(rest);
        rest = after;
        if flag == "--" {
            break;
        }
        arguments.push(flag.into());
    }
    if !rest.is_empty() {
        arguments.extend(["--".into(), rest.into()]);
    }
    arguments
}

/// The command that is a typo away from `typed`, or whose name `typed` starts or holds.
fn nearest_command(typed: &str, project: &Project) -> Option<String> {
    let typed = to_half_width(typed).to_lowercase();
    let length = typed.chars().count();
    let max_edits = if length <= 5 { 1 } else { 2 };
    let by_edits = list(project).into_iter().map(|command| (strsim::osa_distance(&typed, &command.name), command.name));
    let near = by_edits.filter(|(edits, name)| {
        *edits <= max_edits || (length >= 3 && name.starts_with(&typed)) || *name == leading_latin_word(&typed).0
    });
    let nearest = near.min_by_key(|(edits, _)| *edits).map(|(_, name)| name);
    nearest.or_else(|| spellings::named_within(&typed).map(String::from))
}

fn unknown(name: &str, project: &Project) -> CommandError {
    let name = one_line(name, 60);
    let nearest = nearest_command(&name, project);
    let suggestion = nearest.map(|nearest| tr!(" Did you mean /%{nearest}?", nearest)).unwrap_or_default();
    CommandError::Usage(tr!("Unknown command /%{name}.%{suggestion} /help lists them all.", name, suggestion))
}
