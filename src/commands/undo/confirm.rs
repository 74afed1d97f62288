//! The question before `/undo`, and the ways that it offers to narrow or widen it.

use super::selection::Chosen;
use super::{Context, outcome};
use crate::i18n::tr;
use crate::protocol::{Block, Choice};
use crate::snapshot::{Extent, GitTrace, Outcome, Parts};
use crate::text::one_line;

const MAX_PICKER_FILES: usize = 500;

/// The user's answer to the preview of an undo.
pub enum Decision {
    Cancel,
    Go {
        chosen: Chosen,
        overrides: bool,
    },
    /// To see the preview of something else.
    Preview(Chosen),
}

#[derive(Clone, Copy)]
enum Offer {
    Cancel,
    Undo,
    Override,
    FilesOnly,
    ConversationOnly,
    WithGit,
    OneTurn,
    OneFile,
}

impl Offer {
    fn choice(self) -> Choice {
        let (key, label, hint) = match self {
            Self::Cancel => ('n', tr!("Cancel"), ""),
            Self::Undo => ('y', tr!("Undo"), ""),
            Self::Override => {
                ('o', tr!("Override"), tr!("undo in spite of this; /redo brings back what is overwritten"))
            }
            Self::FilesOnly => ('f', tr!("Files only"), tr!("keep the conversation")),
            Self::ConversationOnly => ('c', tr!("Conversation only"), tr!("keep the files")),
            Self::WithGit => ('g', tr!("With git"), tr!("also take back the staged changes, commits and branch")),
            Self::OneTurn => ('t', tr!("Only that turn"), tr!("take back its files, and keep the later turns")),
            Self::OneFile => ('p', tr!("One file"), tr!("pick a file, and keep the rest")),
        };
        Choice { hint: hint.into(), ..Choice::keyed(key, label) }
    }
}

/// Shows the preview of an undo, and asks what to do. `y` never overrides a conflict unless `--force` was typed.
pub async fn ask(cx: &Context<'_>, mut chosen: Chosen, preview: &Outcome, force: bool) -> Decision {
    let offers = offers(&chosen, preview, force);
    let title = tr!("Undo %{name}?", name = chosen.name());
    let detail = vec![Block::Text(outcome::details(preview).join("\n"))];
    let at = cx.client.choose(title, detail, offers.iter().map(|offer| offer.choice()).collect()).await;
    match at.and_then(|at| offers.get(at)) {
        None | Some(Offer::Cancel) => return Decision::Cancel,
        Some(Offer::Override) => return Decision::Go { chosen, overrides: true },
        Some(Offer::OneTurn) => return Decision::Preview(chosen.oldest_alone()),
        Some(Offer::OneFile) => return pick_file(cx, chosen, preview).await,
        Some(Offer::Undo) => {}
        Some(Offer::FilesOnly) => chosen.parts = Some(Parts::Files),
        Some(Offer::ConversationOnly) => {
            chosen.parts = Some(Parts::Conversation);
            chosen.with_git = false;
        }
        Some(Offer::WithGit) => chosen.with_git = true,
    }
    Decision::Go { chosen, overrides: force }
}

fn offers(chosen: &Chosen, preview: &Outcome, force: bool) -> Vec<Offer> {
    let is_blocked = preview.needs_force() && !force;
    // Enter takes the first choice, so that is never the override.
    let mut offers = if is_blocked { vec![Offer::Cancel, Offer::Override] } else { vec![Offer::Undo] };
    if chosen.parts.is_none() {
        if !is_blocked {
            offers.push(Offer::FilesOnly);
        }
        offers.push(Offer::ConversationOnly);
    }
    if chosen.extent.uses_up_turns() && chosen.parts != Some(Parts::Conversation) {
        if !is_blocked && preview.git_left.iter().any(|trace| *trace != GitTrace::Stash) {
            offers.push(Offer::WithGit);
        }
        if chosen.extent == Extent::Whole && chosen.turns.len() > 1 {
            offers.push(Offer::OneTurn);
        }
        if preview.files.len() > 1 {
            offers.push(Offer::OneFile);
        }
    }
    if !is_blocked {
        offers.push(Offer::Cancel);
    }
    offers
}

async fn pick_file(cx: &Context<'_>, chosen: Chosen, preview: &Outcome) -> Decision {
    let choices = preview.files.iter().take(MAX_PICKER_FILES).map(|file| Choice {
        label: one_line(&file.path, 200),
        hint: one_line(&outcome::facts(file), 200),
        ..Choice::default()
    });
    let at = cx.client.choose(tr!("Take back which file?"), Vec::new(), choices.collect()).await;
    match at.and_then(|at| preview.files.get(at)) {
        Some(file) => Decision::Preview(chosen.at_paths(file.paths.clone())),
        None => Decision::Cancel,
    }
}
