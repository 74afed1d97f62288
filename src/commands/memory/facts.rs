//! `memory list`, `search`, `add`, `replace`, `delete`, `clear`, `restore`, `verify` and `prune`.

use std::path::Path;
use std::sync::Arc;

use crate::commands::{CommandError, Context};
use crate::context::SideRequests;
use crate::engine::Session;
use crate::i18n::{count, for_user, tr, translate};
use crate::memory::{Checked, Draft, Fact, Facts, Finding, Scope, Source, Status};
use crate::protocol::{Block, EventKind, Level, Report};
use crate::text::input_method::whole_number;
use crate::tools::memory::evidence;

// The subcommands of `memory`.
#[derive(Debug, clap::Subcommand)]
pub enum MemoryAction {
    /// Show the facts that are visible here
    List {
        /// Also archived facts, and those of other projects
        #[arg(long)]
        all: bool,
    },
    /// Find facts, best first
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many to show
        #[arg(long, value_name = "N", default_value_t = 50, value_parser = whole_number::<usize>)]
        top: usize,
    },
    /// Remember a fact
    Add {
        #[arg(required = true)]
        fact: Vec<String>,
        /// For every project, not only this one
        #[arg(long)]
        global: bool,
        /// Save it although it looks like a secret
        #[arg(long)]
        force: bool,
        /// A file that the fact depends on; repeatable
        #[arg(long, value_name = "PATH")]
        file: Vec<String>,
    },
    /// Save a fact in place of another, which is archived
    Replace {
        id: String,
        #[arg(required = true)]
        fact: Vec<String>,
        /// Save it although it looks like a secret
        #[arg(long)]
        force: bool,
    },
    /// Archive every fact that is visible here
    Clear {
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
    /// Forget a fact
    Delete { id: String },
    /// Bring back a fact that was replaced, archived or marked for update
    Restore { id: String },
    /// Have the model compare facts with their files
    Verify,
    /// Archive facts that have gone unused; never those that you stated
    Prune,
}

impl MemoryAction {
    /// Runs the action, and reports the facts that it found or changed. With `json`, they are as the file has them.
    pub async fn run(self, json: bool, cx: &Context<'_>) -> Result<Report, CommandError> {
        let memory = &cx.project.memory;
        let client = cx.client;
        let shown = |facts: &[Fact], in_words: String| if json { rows(facts) } else { Report::text(in_words) };
        let listed = |facts: &[Fact], when_empty| if json { rows(facts) } else { table(facts, when_empty) };
        Ok(match self {
            Self::List { all } => {
                let facts = memory.with_facts(client, move |facts| facts.list(all)).await?;
                listed(&facts, tr!("Nothing is remembered here. `memory add FACT` saves a fact."))
            }
            Self::Search { query, top } => {
                let found = memory.with_facts(client, move |facts| facts.search(&query.join(" "), top)).await?;
                listed(&found, tr!("No fact here shares a word with that."))
            }
            Self::Add { fact, global, force, file } => {
                let files: Result<_, _> =
                    file.iter().map(|file| evidence(file, &cx.project.workspace, &cx.controls.policy)).collect();
                let draft = Draft {
                    scope: global.then_some(Scope::Global),
                    is_forced: force,
                    files: files.map_err(CommandError::new)?,
                    ..Draft::new(&fact.join(" "), Source::User)
                };
                let saved = memory.with_facts(client, move |facts| facts.save(&draft)).await?;
                shown(std::slice::from_ref(&saved.fact), for_user(&saved))
            }
            Self::Replace { id, fact, force } => {
                let draft = Draft {
                    replace_id: Some(id),
                    may_replace_users: true,
                    is_forced: force,
                    ..Draft::new(&fact.join(" "), Source::User)
                };
                let saved = memory.with_facts(client, move |facts| facts.save(&draft)).await?;
                shown(std::slice::from_ref(&saved.fact), for_user(&saved))
            }
            Self::Clear { yes } => match super::clear::clear(yes, cx).await? {
                None => shown(&[], tr!("Nothing was archived.").into()),
                Some(facts) => shown(
                    &facts,
                    tr!(
                        "Archived %{number}. `memory list --all` shows them, and `memory restore ID` brings one back.",
                        number = count(facts.len(), "fact")
                    ),
                ),
            },
            Self::Delete { id } => {
                let fact = memory.with_facts(client, move |facts| facts.delete(&id)).await?;
                shown(
                    std::slice::from_ref(&fact),
                    tr!("Deleted %{id}: %{content}", id = fact.id, content = fact.content),
                )
            }
            Self::Restore { id } => {
                let fact = memory.with_facts(client, move |facts| facts.restore(&id)).await?;
                shown(
                    std::slice::from_ref(&fact),
                    tr!("Restored %{id}: %{content}", id = fact.id, content = fact.content),
                )
            }
            Self::Prune => {
                listed(&memory.with_facts(client, Facts::prune).await?, tr!("No fact has faded, so none is archived."))
            }
            Self::Verify => verify(json, cx).await?,
        })
    }
}

/// As the file has them.
fn rows(facts: &[Fact]) -> Report {
    Report::json(&facts.iter().map(|fact| &fact.json).collect::<Vec<_>>())
}

fn table(facts: &[Fact], when_empty: &str) -> Report {
    let mut stale = 0;
    let row = |fact: &Fact| {
        let is_stale = fact.status == Status::Active && !fact.changed_files().is_empty();
        stale += usize::from(is_stale);
        let state =
            if is_stale { tr!("stale").into() } else { translate(&fact.status.name().replace('_', " ")).into() };
        vec![
            fact.id.to_string(),
            translate(&fact.date()).into(),
            translate(fact.scope_name()).into(),
            translate(fact.source.name()).into(),
            state,
            fact.content.clone(),
        ]
    };
    let mut report = Report::table(
        &[tr!("Id"), tr!("Saved"), tr!("Scope"), tr!("Source"), tr!("State"), tr!("Fact")],
        facts.iter().map(row).collect(),
        when_empty,
    );
    if stale > 0 {
        let offer = tr!(
            "%{facts} may be stale, since files changed. `memory verify` checks them.",
            facts = count(stale, "fact")
        );
        report.blocks.push(Block::Text(offer));
    }
    report
}

async fn verify(json: bool, cx: &Context<'_>) -> Result<Report, CommandError> {
    let project = cx.project;
    let facts = project.memory.with_facts(cx.client, Facts::verifiable).await?;
    if facts.is_empty() {
        return Ok(if json {
            rows(&[])
        } else {
            Report::text(tr!("No fact here rests on a file, so there is nothing to compare."))
        });
    }
    let (checked, failed) = check(facts, true, cx).await?;
    if json {
        return Ok(Report { failed, ..rows(&checked.into_iter().map(|check| check.fact).collect::<Vec<_>>()) });
    }
    Ok(Report { failed, ..findings(checked) })
}

/// After a turn, when someone is there: offers to check the stale facts, or does so with `memory.autoVerify`.
pub async fn offer_verification(session: &Arc<Session>, files_changed: bool) {
    if session.client.is_interactive()
        && let Err(error) = offer_or_verify(&Context::of(session), files_changed).await
    {
        session.client.notice(Level::Warning, tr!("Remembered facts were not checked. %{error}", error));
    }
}

async fn offer_or_verify(cx: &Context<'_>, files_changed: bool) -> Result<(), CommandError> {
    let memory = &cx.project.memory;
    let stale = memory.take_verification_offer(cx.client, files_changed).await?;
    if stale == 0 {
        return Ok(());
    }
    let stale = tr!("Files have changed under %{facts}.", facts = count(stale, "remembered fact"));
    if !cx.project.config.settings.memory.auto_verify {
        let offer = tr!("/memory verify checks them; the setting memory.autoVerify does that automatically.");
        cx.client.notice(Level::Info, format!("{stale} {offer}"));
        return Ok(());
    }
    cx.client.notice(Level::Info, stale);
    let stale_facts = |facts: &Facts| {
        let mut facts = facts.verifiable()?;
        facts.retain(|fact| fact.status == Status::Active && !fact.changed_files().is_empty());
        Ok(facts)
    };
    let (checked, _) = check(memory.with_facts(cx.client, stale_facts).await?, false, cx).await?;
    cx.client.emit(EventKind::Report(findings(checked)));
    Ok(())
}

/// Also returns whether a request failed.
async fn check(facts: Vec<Fact>, was_asked_for: bool, cx: &Context<'_>) -> Result<(Vec<Checked>, bool), CommandError> {
    let project = cx.project;
    let provider = cx.controls.models.current()?;
    let conversation = cx.session.map(|session| &*session.main);
    let side = SideRequests::new(&*provider, &project.prompts, &project.secrets, cx.client, conversation);
    let may_read = |path: &Path| evidence(&path.to_string_lossy(), &project.workspace, &cx.controls.policy).is_ok();
    let checked = project.memory.verify(facts, &side, &may_read, was_asked_for).await?;
    Ok((checked, side.failure().is_some()))
}

fn findings(checked: Vec<Checked>) -> Report {
    let lines = checked.into_iter().map(|check| {
        let finding = match check.finding {
            Finding::True => tr!("true: refreshed"),
            Finding::False if check.fact.status == Status::Active => tr!("false: yours, so left as it is"),
            Finding::False => tr!("false: marked for update"),
            Finding::Unchecked => tr!("not checked"),
        };
        vec![check.fact.id.to_string(), finding.into(), check.fact.content, check.reason]
    });
    Report::table(&[tr!("Id"), tr!("Finding"), tr!("Fact"), tr!("Why")], lines.collect(), "")
}
