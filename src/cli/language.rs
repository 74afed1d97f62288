//! Choosing the user's language. That comes before all else, since the first error is already written in it.

use std::io::IsTerminal;
use std::path::Path;

use clap::ArgMatches;

use super::args::{Args, OutputFormat};
use crate::config::sections::ui::LanguageSetting;
use crate::config::{Environment, read_object};
use crate::i18n::Language;

/// The language that `PAICLI_LANG` sets, or else the project's `ui.language`, or else the user's. Files that can't be
/// used are named later, when the settings load.
pub fn choose(environment: &Environment, folder: &Path) -> Language {
    let in_file = |folder: &Path| {
        let settings = read_object(&folder.join("config.json")).ok()?;
        LanguageSetting::parse(settings.get("ui")?.get("language")?.as_str()?)
    };
    let setting = environment
        .get("PAICLI_LANG")
        .and_then(LanguageSetting::parse)
        .or_else(|| in_file(&folder.join(".paicli")))
        .or_else(|| in_file(&environment.paicli_home().ok()?));
    match setting {
        Some(LanguageSetting::Fixed(language)) => language,
        // A script that reads our output expects the same words on every machine.
        _ if std::io::stdout().is_terminal() => Language::of_system(),
        _ => Language::English,
    }
}

/// Whether the run prints JSON. That is for a program, so the words in it never change.
pub fn is_for_a_program(args: &Args, matches: &ArgMatches) -> bool {
    let is_slash_for_json = |text: &String| text.starts_with('/') && text.split(' ').any(|word| word == "--json");
    args.output_format != OutputFormat::Text
        || args.print.as_ref().is_some_and(is_slash_for_json)
        || has_json_flag(matches)
}

fn has_json_flag(matches: &ArgMatches) -> bool {
    matches!(matches.try_get_one::<bool>("json"), Ok(Some(true)))
        || matches.subcommand().is_some_and(|(_, inner)| has_json_flag(inner))
}
