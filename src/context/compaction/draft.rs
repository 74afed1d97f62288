//! All that a summary needs from the model. It changes no context, so it can be written ahead of time.

use super::plan::{Budget, Split, tokens_of};
use super::quotes::{self, Quotes};
use super::summary::{Summariser, digest, same_goal, transcript};
use crate::context::rules::{constraints_note, rules_note};
use crate::context::side::SideRequests;
use crate::context::view::{Item, Kind, View, note};
use crate::i18n::tr;
use crate::prompt::{Prompts, template};
use crate::protocol::{PinnedRule, Todo};
use crate::text::one_line;

/// The input for one summary: what is to be summarised, and how.
pub struct Drafter {
    pub view: View,
    pub split: Split,
    pub budget: Budget,
    pub rules: Vec<PinnedRule>,
    pub focus: String,
    pub uses_model: bool,
    pub verify: bool,
    pub lists_facts: bool,
}

/// A finished summary that has not been put into the context yet.
#[derive(Clone)]
pub struct Draft {
    /// The last exchange that it covers.
    pub through: u64,
    /// Without its frame.
    pub summary: String,
    pub author: Author,
    /// What the check of the goal found, in words for the user.
    pub verdict: Option<&'static str>,
    /// `None` if the user's words fitted, so that none was going to be shortened.
    pub quotes: Option<Quotes>,
    pub facts: Option<ListedFacts>,
}

/// What wrote a summary: the model, or the digest that needs no model.
#[derive(Clone)]
pub enum Author {
    Model,
    /// The model was asked and failed, for this reason.
    DigestAfterFailure(String),
    Digest,
}

/// The model's list of lasting facts, with what it has to be checked against.
#[derive(Clone)]
pub struct ListedFacts {
    pub answer: String,
    pub transcript: String,
    pub users_words: Vec<String>,
}

impl Drafter {
    /// Writes the summary, or a digest if the model gives none. Requests that don't need each other's answers run side
    /// by side.
    pub async fn write(&self, side: &SideRequests<'_>) -> Draft {
        let Self { view, split, budget, .. } = self;
        let material: Vec<_> = view.items_to_summarise(split.through).cloned().collect();
        let summariser = Summariser {
            side,
            request_tokens: budget.side_request,
            summary_tokens: budget.summary().min(tokens_of(&split.replaced) / 2).max(100),
        };
        if !self.uses_model {
            return self.draft(digest(&material, summariser.summary_tokens), Author::Digest);
        }
        let quoting = async {
            if tokens_of(&split.words) <= budget.words() {
                return None;
            }
            Some(quotes::find(side, &split.words, &view.constraints, budget.side_request).await)
        };
        let (draft, quotes) = tokio::join!(self.summarise(&summariser, &material), quoting);
        Draft { quotes, ..draft }
    }

    fn draft(&self, summary: String, author: Author) -> Draft {
        Draft { through: self.split.through, summary, author, verdict: None, quotes: None, facts: None }
    }

    async fn summarise(&self, summariser: &Summariser<'_>, material: &[Item]) -> Draft {
        let probing = async { if self.verify { summariser.probe(self.view.items()).await } else { None } };
        let (goal, parts) = tokio::join!(probing, summariser.map(material, &self.focus));
        let Some(parts) = parts else {
            let why =
                summariser.side.failure().map_or(tr!("its answer was of no use").into(), |why| one_line(&why, 200));
            return self.draft(digest(material, summariser.summary_tokens), Author::DigestAfterFailure(why));
        };
        let merging = async {
            let summary = match parts.as_slice() {
                [only] => only.clone(),
                parts => summariser.reduce(parts, &self.focus).await,
            };
            let mut draft = self.draft(summariser.filled_out(summary, material), Author::Model);
            if let Some(goal) = goal {
                self.check_goal(&mut draft, &goal, &parts, summariser).await;
            }
            draft
        };
        let (draft, facts) = tokio::join!(merging, self.list_facts(summariser.side, material));
        Draft { facts, ..draft }
    }

    async fn check_goal(&self, draft: &mut Draft, goal: &str, parts: &[String], summariser: &Summariser<'_>) {
        let framed = frame(&draft.summary, &self.view, &self.split, &self.budget, &self.rules, summariser.side.prompts);
        let as_summary = |first: &Item| Item { kind: Kind::Summary, message: note(&framed).into(), ..first.clone() };
        let mut after = self.view.clone();
        after.fold(self.split.through, self.view.items().first().map(as_summary));
        draft.verdict = Some(match summariser.probe(after.items()).await {
            Some(after) if same_goal(goal, &after) => tr!("the goal is unchanged"),
            Some(_) => {
                draft.summary = summariser.reduce(parts, format!("{} {goal}", self.focus).trim()).await;
                tr!("redid the summary once, since the goal had changed")
            }
            None => tr!("the goal could not be checked"),
        });
    }

    async fn list_facts(&self, side: &SideRequests<'_>, material: &[Item]) -> Option<ListedFacts> {
        if !self.lists_facts || !self.split.has_news() {
            return None;
        }
        let transcript = transcript(material, self.budget.side_request);
        let answer = side.ask(template!("memory/facts"), &[], &transcript).await?;
        let users_words = material.iter().filter(|item| item.is_users()).map(|item| item.text().into()).collect();
        Some(ListedFacts { answer, transcript, users_words })
    }
}

/// The summary with its warning, the names that it lost, the rules that are in no message, and the checklist.
pub fn frame(
    summary: &str,
    view: &View,
    split: &Split,
    budget: &Budget,
    rules: &[PinnedRule],
    prompts: &Prompts,
) -> String {
    let mut kept = vec![view.entities.lost_in(summary, budget.entities().min(tokens_of(&split.replaced) / 4).max(60))];
    kept.extend(rules_note(rules, prompts));
    kept.extend(constraints_note(view.constraints.in_force.iter().filter(|constraint| constraint.is_added), prompts));
    if Todo::count_done(&view.todos) < view.todos.len() {
        kept.push(prompts.render(template!("memory/todos"), &[("todos", &Todo::lines(&view.todos))]));
    }
    prompts.render(template!("memory/summary"), &[("summary", summary), ("kept", kept.join("\n").trim())])
}
