//! Showing what a project's own settings want, and asking once.

use crate::config::claude::{ClaudeFile, Owner};
use crate::config::{Approvals, Config, ConfigError, Loaded, Trust, TrustStatus, TrustedSetting};
use crate::i18n::{Message, tr};
use crate::protocol::{Answer, Block, Choice, Client, Level, Question};
use crate::skills::Skills;
use crate::text::{Secrets, printable};

/// How many settings a warning names.
const NAMED_IN_WARNING: usize = 8;
/// The place of "yes" among a question's choices.
const YES: usize = 1;

/// Asks whether to trust the project's settings and the user's `~/.claude`, where that is undecided, and warns of what
/// is ignored. Returns the settings that apply after the answers.
pub async fn settle(mut loaded: Loaded, client: &Client) -> Result<Loaded, ConfigError> {
    let Loaded { config, trust, .. } = &loaded;
    let is_open = trust.any_part_is(TrustStatus::Unasked) || trust.any_part_is(TrustStatus::Changed);
    if is_open && trust.obstacle().is_none() && client.is_interactive() {
        let grants = grants_of(config)?;
        match client.ask(question(&loaded, &grants)).await {
            Answer::Choice(YES) => {
                trust.record(true)?;
                record_grants(config, &grants)?;
                // If a file changed while the question was open, the project is still not trusted.
                loaded = config.reload()?;
            }
            Answer::Choice(_) => trust.decline()?,
            _ => {}
        }
    }
    if let Some(warning) = ignored_settings(&loaded.trust) {
        client.notice(Level::Warning, tr!("%{warning}. To use them, look them over and run `paicli trust`.", warning));
    }
    settle_own_claude_folder(loaded, client).await
}

/// Asks once whether the user's own `~/.claude` may run programs and loosen guards.
async fn settle_own_claude_folder(loaded: Loaded, client: &Client) -> Result<Loaded, ConfigError> {
    let config = &loaded.config;
    let own_files = config.claude_files.iter().filter(|file| file.owner == Owner::User);
    let wants: Vec<_> = own_files.flat_map(ClaudeFile::wants).collect();
    if config.settings.claude.is_some() || wants.is_empty() {
        return Ok(loaded);
    }
    let scope =
        tr!("Its deny and ask rules hold already. If you approve, these apply too, and so will your later changes:");
    let question = Question::Choice {
        title: tr!("Use your Claude Code set-up here?").into(),
        detail: vec![Block::Text(scope.into()), listed(wants.iter(), &[], config)],
        choices: vec![Choice::keyed('n', tr!("No, go on without them")), Choice::keyed('y', tr!("Yes, use ~/.claude"))],
    };
    let Answer::Choice(choice) = client.ask(question).await else {
        let advice = tr!("To use them, set \"claude\": true in config.json; false ends this warning.");
        client.notice(
            Level::Warning,
            tr!("The hooks, allow rules and folders in ~/.claude are ignored. %{advice}", advice),
        );
        return Ok(loaded);
    };
    config.save(&[(&["claude"], (choice == YES).into())])?;
    config.reload()
}

/// The `allowed-tools` of the project's skills and command files, a line for each.
pub fn grants_of(config: &Config) -> Result<Vec<String>, ConfigError> {
    let workspace = config.open_workspace()?;
    let skills = Skills::new(config.reload()?.config.into(), workspace.clone()).scan_with_disabled().skills;
    Ok(skills.iter().filter_map(|skill| skill.grant_to_approve(&workspace)).collect())
}

/// Saves `grants` as the project's approved `allowed-tools`, in place of all earlier ones.
pub fn record_grants(config: &Config, grants: &[String]) -> Result<(), ConfigError> {
    Approvals::change(config, |approvals| approvals.grants = grants.iter().cloned().collect())
}

fn question(loaded: &Loaded, grants: &[String]) -> Question {
    let title = if loaded.trust.any_part_is(TrustStatus::Changed) {
        tr!("This project's settings have changed. Trust them again?")
    } else {
        tr!("Trust this project's settings?")
    };
    let risk = tr!("They can run commands, and send your key or your code elsewhere. It wants:");
    Question::Choice {
        title: title.into(),
        detail: vec![Block::Text(risk.into()), wants(loaded, grants)],
        choices: vec![
            Choice::keyed('n', tr!("No, go on without them")),
            Choice::keyed('y', tr!("Yes, trust them as they stand now")),
        ],
    }
}

/// Lists the project's settings that need trust, and then `grants`, with keys masked.
pub fn wants(loaded: &Loaded, grants: &[String]) -> Block {
    listed(loaded.trust.wants().into_iter(), grants, &loaded.config)
}

/// Lines and not a table, whose cells would be cut just where a command goes on.
fn listed<'a>(wants: impl Iterator<Item = &'a TrustedSetting>, grants: &[String], config: &Config) -> Block {
    let lines = wants.map(|want| format!("- {}, {}: {}", want.file, want.setting, want.value));
    let lines = lines.chain(grants.iter().map(|grant| format!("- {}", printable(grant))));
    Block::Text(Secrets::new(config.keys()).mask(&lines.collect::<Vec<_>>().join("\n")).into())
}

/// A warning that names the settings which are ignored for lack of trust. `None` if there are none.
pub fn ignored_settings(trust: &Trust) -> Option<String> {
    let mut wants = trust.ignored();
    wants.dedup_by_key(|want| (&want.file, &want.setting));
    if wants.is_empty() {
        return None;
    }
    let mut named: Vec<_> = wants
        .iter()
        .take(NAMED_IN_WARNING)
        .map(|want| tr!("%{setting} in %{file}", setting = want.setting, file = want.file))
        .collect();
    if wants.len() > NAMED_IN_WARNING {
        named.push(tr!("%{number} more", number = wants.len() - NAMED_IN_WARNING));
    }
    let has_changed = trust.any_part_is(TrustStatus::Changed);
    let why = if has_changed { tr!("has changed since it was trusted") } else { tr!("is not trusted") };
    Some(tr!("This project %{why}, so these settings are ignored: %{named}", why, named = Message::list(named)))
}
