//! Showing what a project's own settings want, and asking once.

use crate::config::{Config, ConfigError, TrustStatus};
use crate::protocol::{Answer, Block, Choice, Client, Level, Question};

/// How many settings a warning names.
const NAMED_IN_WARNING: usize = 8;

pub async fn settle(config: Config, client: &Client) -> Result<Config, ConfigError> {
    let trust = &config.trust;
    let is_open = matches!(trust.standing, TrustStatus::Unasked | TrustStatus::Changed) && trust.obstacle().is_none();
    if is_open
        && !trust.wants.is_empty()
        && let Answer::Choice(choice) = client.ask(question(&config)).await
    {
        let is_trusted = choice == 1;
        trust.record(is_trusted)?;
        if is_trusted {
            // If a file changed while the question was open, the project is still not trusted.
            return config.reload().inspect(|config| warn(config, client));
        }
    }
    warn(&config, client);
    Ok(config)
}

fn warn(config: &Config, client: &Client) {
    if let Some(warning) = ignored_settings(config) {
        client.notice(Level::Warning, format!("{warning}. To use them, look them over and run `paicli trust`."));
    }
}

fn question(config: &Config) -> Question {
    let title = match config.trust.standing {
        TrustStatus::Changed => "This project's settings have changed. Trust them again?",
        _ => "Trust this project's settings?",
    };
    let risk = "They can run commands, and send your key or your code elsewhere. It wants:";
    let choice = |key, label: &str| Choice { label: label.into(), key: Some(key), ..Choice::default() };
    Question::Choice {
        title: title.into(),
        detail: vec![Block::Text(risk.into()), wants(config)],
        choices: vec![choice('n', "No, go on without them"), choice('y', "Yes, trust them as they stand now")],
    }
}

/// Lines and not a table, whose cells would be cut just where a command goes on.
pub fn wants(config: &Config) -> Block {
    let lines = config.trust.wants.iter().map(|want| format!("- {}, {}: {}", want.file, want.setting, want.value));
    Block::Text(config.secrets.mask(&lines.collect::<Vec<_>>().join("\n")).into())
}

pub fn ignored_settings(config: &Config) -> Option<String> {
    let wants = Some(&config.trust.wants).filter(|wants| !config.trusted && !wants.is_empty())?;
    let mut named: Vec<_> =
        wants.iter().take(NAMED_IN_WARNING).map(|want| format!("{} in {}", want.setting, want.file)).collect();
    if wants.len() > NAMED_IN_WARNING {
        named.push(format!("{} more", wants.len() - NAMED_IN_WARNING));
    }
    let why = match config.trust.standing {
        TrustStatus::Changed => "has changed since it was trusted",
        _ => "is not trusted",
    };
    Some(format!("This project {why}, so these settings are ignored: {}", named.join(", ")))
}
