//! The argument parser's help and errors in the user's language. clap has its words only in English.

use std::error::Error;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

use crate::i18n::{Language, for_user, tr, translate};

/// The same command, with all of its help translated.
pub fn localized(mut command: Command) -> Command {
    if Language::current() == Language::English {
        return command;
    }
    // This adds --help and --version, and copies the global flags, so that those are translated too.
    command.build();
    translated(command)
}

fn translated(mut command: Command) -> Command {
    if let Some(about) = command.get_about().map(ToString::to_string) {
        let about = if command.get_name() == "help" { tr!("Print the help of a command") } else { translate(&about) };
        command = command.about(about.to_string()).long_about(None);
    }
    command
        .help_template(tr!("{about-with-newline}\nUsage: {usage}\n\n{all-args}"))
        .subcommand_help_heading(tr!("Commands"))
        .mut_args(translated_argument)
        .mut_subcommands(translated)
}

/// clap would add the default and the choices in English, so they are hidden there and written here.
fn translated_argument(argument: Arg) -> Arg {
    let mut help = match argument.get_id().as_str() {
        "help" => tr!("Print help").to_string(),
        "version" => tr!("Print version").to_string(),
        _ => translate(&argument.get_help().map(ToString::to_string).unwrap_or_default()).to_string(),
    };
    let heading = if argument.is_positional() { tr!("Arguments") } else { tr!("Options") };
    if !argument.get_action().takes_values() {
        return argument.help(help).long_help(None).help_heading(heading);
    }
    if let Some(default) = argument.get_default_values().first() {
        help += &tr!(" [default: %{default}]", default = default.to_string_lossy());
    }
    let choices = argument.get_possible_values();
    let names: Vec<_> = choices.iter().filter(|choice| !choice.is_hide_set()).map(|choice| choice.get_name()).collect();
    if !names.is_empty() {
        help += &tr!(" [possible values: %{names}]", names = names.join(", "));
    }
    argument.help(help).long_help(None).help_heading(heading).hide_default_value(true).hide_possible_values(true)
}

/// What is wrong with a command line, and where to look next. It has no `error:` in front.
pub fn explain(error: &clap::Error) -> String {
    if Language::current() == Language::English {
        return error.to_string().trim_start_matches("error: ").trim().into();
    }
    let detail = |kind| error.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
    let mut lines = vec![problem(error)];
    if let Some(choices) = detail(ContextKind::ValidValue).or_else(|| detail(ContextKind::ValidSubcommand)) {
        lines.push(tr!("It can be one of: %{choices}", choices));
    }
    let suggestions = [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand, ContextKind::SuggestedValue];
    if let Some(nearest) = suggestions.into_iter().find_map(detail) {
        lines.push(tr!("Did you mean %{nearest}?", nearest));
    }
    if let Some(usage) = detail(ContextKind::Usage) {
        lines.push(tr!("Usage: %{usage}", usage = usage.trim_start_matches("Usage: ")));
    }
    lines.push(tr!("--help says more.").into());
    lines.join("\n")
}

fn problem(error: &clap::Error) -> String {
    let detail = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = detail(ContextKind::InvalidArg);
    let value = detail(ContextKind::InvalidValue);
    let other = detail(ContextKind::PriorArg);
    match (error.kind(), error.source()) {
        (ErrorKind::UnknownArgument, _) => tr!("There is no argument %{argument}.", argument),
        (ErrorKind::InvalidSubcommand, _) => {
            tr!("There is no command %{name}.", name = detail(ContextKind::InvalidSubcommand))
        }
        (ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
            tr!("A subcommand is missing.").into()
        }
        (ErrorKind::MissingRequiredArgument, _) => tr!("%{argument} is missing.", argument),
        (ErrorKind::ArgumentConflict, _) if other == argument => tr!("%{argument} can be given only once.", argument),
        (ErrorKind::ArgumentConflict, _) => tr!("%{argument} can't be used with %{other}.", argument, other),
        (ErrorKind::InvalidUtf8, _) => tr!("An argument is not valid UTF-8.").into(),
        (_, Some(cause)) => {
            tr!("\"%{value}\" is no value for %{argument}: %{cause}", value, argument, cause = for_user(cause))
        }
        _ if value.is_empty() => tr!("%{argument} needs a value.", argument),
        _ => tr!("\"%{value}\" is no value for %{argument}.", value, argument),
    }
}
