//! The manual has to name every flag, subcommand and setting.

use clap::CommandFactory;
use serde_json::Value;

use super::args::Args;
use crate::config::Settings;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs");

fn assert_documented(manual: &str, names: Vec<String>, sample: &str) {
    assert!(names.iter().any(|name| name == sample));
    // Only code counts: a setting called `model` is not documented by the English word.
    let code: Vec<_> = manual.split('`').skip(1).step_by(2).collect();
    let words: Vec<_> =
        code.iter().flat_map(|span| span.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))).collect();
    let missing: Vec<_> = names.iter().filter(|name| !words.contains(&name.as_str())).collect();
    assert!(missing.is_empty(), "the manual lacks {missing:?}");
}

fn command_names(command: &clap::Command) -> Vec<String> {
    let flags = command.get_arguments().filter_map(|argument| Some(format!("--{}", argument.get_long()?)));
    let below =
        command.get_subcommands().flat_map(|below| [vec![below.get_name().into()], command_names(below)].concat());
    flags.chain(below).collect()
}

fn setting_names(schema: &Value) -> Vec<String> {
    let own = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned());
    let parts = schema
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
        .chain(schema.as_array().into_iter().flatten());
    own.chain(parts.flat_map(setting_names)).collect()
}

#[test]
fn every_flag_and_subcommand_is_in_the_manual() {
    let pages = std::fs::read_dir(DOCS).unwrap();
    let manual: String = pages.flatten().filter_map(|page| std::fs::read_to_string(page.path()).ok()).collect();
    assert_documented(&manual, command_names(&Args::command()), "--dry-run");
}

#[test]
fn every_setting_is_in_the_settings_reference() {
    let reference = std::fs::read_to_string(format!("{DOCS}/settings.md")).unwrap();
    assert_documented(&reference, setting_names(schemars::schema_for!(Settings).as_value()), "commandSeconds");
}
