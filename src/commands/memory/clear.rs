//! `memory clear`, which archives and never deletes.

use crate::commands::{CommandError, Context};
use crate::i18n::{count, tr};
use crate::memory::{Fact, Scope};
use crate::protocol::{Block, Choice};

/// Archives the facts that are visible here, and returns them. `None` if the user says no.
pub async fn clear(is_confirmed: bool, cx: &Context<'_>) -> Result<Option<Vec<Fact>>, CommandError> {
    let memory = &cx.project.memory;
    let facts = memory.with_facts(cx.client, |facts| facts.list(false)).await?;
    if facts.is_empty() {
        return Ok(Some(facts));
    }
    if !is_confirmed && !confirm(&facts, cx).await? {
        return Ok(None);
    }
    // A fact that another PaiCLI saved while the question was open stays.
    let ids = facts.into_iter().map(|fact| fact.id).collect();
    Ok(Some(memory.with_facts(cx.client, move |facts| facts.archive(&ids)).await?))
}

async fn confirm(facts: &[Fact], cx: &Context<'_>) -> Result<bool, CommandError> {
    let number = count(facts.len(), "fact");
    if !cx.client.is_interactive() {
        return Err(CommandError::Usage(tr!("This would archive %{number}. Add --yes to confirm.", number)));
    }
    let mut detail = vec![Block::Text(tr!("Nothing is deleted: `memory restore ID` brings a fact back.").into())];
    let global = facts.iter().filter(|fact| fact.scope() == Scope::Global).count();
    if global > 0 {
        detail
            .push(Block::Text(tr!("That includes %{number} shared by all projects.", number = count(global, "fact"))));
    }
    let choices = vec![Choice::keyed('n', tr!("Cancel")), Choice::keyed('y', tr!("Archive"))];
    Ok(cx.client.choose(tr!("Archive %{number}?", number), detail, choices).await == Some(1))
}
