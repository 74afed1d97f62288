//! The engine's questions, asked and answered a line at a time.

use super::input::Input;
use crate::cli::output::{block_text, out, say};
use crate::i18n::tr;
use crate::protocol::{
    Actor, Answer, Approval, Block, CallId, Choice, Decision, Plan, PlanDecision, Preview, Question,
};
use crate::text::input_method::{leading_latin_word, to_half_width};
use crate::text::one_line;

const LISTED_CHOICES: usize = 40;

/// The calls whose preview this question shows.
pub fn previewed(question: &Question) -> Vec<CallId> {
    let Question::Approval { calls } = question else { return Vec::new() };
    calls.iter().map(|call| call.call_id.clone()).collect()
}

/// Prints a question, and reads its answer. The end of the input dismisses the question.
pub async fn ask(question: Question, actor: &Actor, input: &mut Input) -> Answer {
    let tag = actor.tag();
    let answer = match question {
        Question::Approval { calls } => approve_all(&calls, &tag, input).await.map(Answer::Decisions),
        Question::Text { prompt, hidden: true, .. } => {
            input.hidden_answer(&format!("{prompt} ")).await.map(Answer::Text)
        }
        Question::Text { prompt, options, .. } => {
            text(&format!("{tag}{prompt}"), &options, input).await.map(Answer::Text)
        }
        Question::Choice { title, detail, choices } => {
            choose(&title, &detail, &choices, input).await.map(Answer::Choice)
        }
        Question::Plan { plan } => review(&plan, input).await.map(Answer::Plan),
    };
    answer.unwrap_or(Answer::Dismissed)
}

/// The first word in lower-case ASCII, and the rest. Chinese may follow the key with no space, or after a comma.
fn split_key(line: &str) -> (String, &str) {
    match leading_latin_word(line) {
        (key, rest) if !key.is_empty() && rest.starts_with(|c: char| !c.is_ascii()) => {
            (key, rest.trim_start_matches(['，', '：']).trim())
        }
        _ => {
            let (key, rest) = crate::text::first_word(line);
            (to_half_width(key).to_lowercase(), rest)
        }
    }
}

async fn approve_all(calls: &[Approval], tag: &str, input: &mut Input) -> Option<Vec<Decision>> {
    let mut decisions = Vec::new();
    for call in calls {
        decisions.push(approve(call, tag, input).await?);
        // The engine skips the calls that built on a refused one, and asks again about the others.
        if matches!(decisions.last(), Some(Decision::No { .. } | Decision::Sandboxed)) {
            break;
        }
    }
    Some(decisions)
}

async fn approve(call: &Approval, tag: &str, input: &mut Input) -> Option<Decision> {
    say(&tr!("%{tag}%{tool} needs your approval: %{reason}", tag, tool = call.tool, reason = call.reason));
    match &call.preview {
        Preview::Diff(diff) => out(&block_text(&Block::Diff(diff.clone()))),
        Preview::Command(command) => say(&format!("$ {command}")),
        Preview::Text(text) => say(text),
    }
    let is_command = matches!(call.preview, Preview::Command(_));
    let always = call
        .always
        .as_ref()
        .map(|rule| if call.lifts_rules { format!(", a = {rule}") } else { tr!(", a = always (%{rule})", rule) })
        .unwrap_or_default();
    let sandbox = if call.offers_sandbox { tr!(", s = sandbox all commands") } else { "" };
    let edit = if is_command { tr!(", e COMMAND = edit") } else { "" };
    let keys = tr!("y = once%{always}%{sandbox}, n [reason] = no%{edit}: ", always, sandbox, edit);
    loop {
        let line = input.answer(&keys).await?;
        let (key, rest) = split_key(&line);
        return Some(match (key.as_str(), rest) {
            ("y" | "yes", "") => Decision::Once,
            ("a" | "always", "") if call.always.is_some() => Decision::Always,
            ("s", "") if call.offers_sandbox => Decision::Sandboxed,
            ("n" | "no", "") => Decision::No { reason: None },
            ("n" | "no", reason) => Decision::No { reason: Some(reason.into()) },
            ("e" | "edit", "") if is_command => match input.answer("$ ").await? {
                command if command.is_empty() => continue,
                command => Decision::Edited(command),
            },
            ("e" | "edit", command) if is_command => Decision::Edited(command.into()),
            _ => continue,
        });
    }
}

fn numbered(line: &str, among: usize) -> Option<usize> {
    to_half_width(line).parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < among)
}

async fn text(prompt: &str, options: &[String], input: &mut Input) -> Option<String> {
    say(prompt);
    for (at, option) in options.iter().enumerate() {
        say(&format!("  {}. {option}", at + 1));
    }
    let line =
        input.answer(if options.is_empty() { tr!("Answer: ") } else { tr!("A number, or your own answer: ") }).await?;
    Some(numbered(&line, options.len()).map_or(line, |at| options[at].clone()))
}

/// A key or a number picks, other text narrows the list, and an empty line dismisses it.
async fn choose(title: &str, detail: &[Block], choices: &[Choice], input: &mut Input) -> Option<usize> {
    say(title);
    for block in detail.iter() {
        out(&block_text(block));
    }
    let mut listed: Vec<_> = (0..choices.len()).collect();
    loop {
        for at in listed.iter().take(LISTED_CHOICES) {
            let Choice { label, hint, key, .. } = &choices[*at];
            let key = key.map_or((at + 1).to_string(), String::from);
            say(format!("  {key}. {}  {}", one_line(label, 100), one_line(hint, 100)).trim_end());
        }
        if listed.len() > LISTED_CHOICES {
            say(&tr!("  … and %{number} more; type a word to search.", number = listed.len() - LISTED_CHOICES));
        }
        let line = input.answer(tr!("Choice: ")).await.filter(|line| !line.is_empty())?.to_lowercase();
        let line = to_half_width(&line);
        let by_key = choices.iter().position(|choice| choice.key.is_some_and(|key| key.to_string() == line));
        let by_label = || choices.iter().position(|choice| to_half_width(&choice.label).to_lowercase() == line);
        if let Some(at) = by_key.or(numbered(&line, choices.len())).or_else(by_label) {
            return Some(at);
        }
        let fits = |at: &usize| to_half_width(&choices[*at].searched_text()).to_lowercase().contains(&line);
        listed = (0..choices.len()).filter(fits).collect();
        if listed.is_empty() {
            say(tr!("Nothing matches. An empty line cancels."));
        }
    }
}

async fn review(plan: &Plan, input: &mut Input) -> Option<PlanDecision> {
    say(&tr!("Plan: %{summary}", summary = plan.summary));
    for task in &plan.tasks {
        let after = if task.dependencies.is_empty() {
            String::new()
        } else {
            tr!(" (after %{dependencies})", dependencies = task.dependencies.join(", "))
        };
        say(&format!("  {}: {}{after}", task.id, task.description));
    }
    loop {
        let line = input.answer(tr!("y = run, r REMARK = send back, e JSON = replace, n = cancel: ")).await?;
        let (key, rest) = split_key(&line);
        return Some(match (key.as_str(), rest.is_empty()) {
            ("y" | "yes", true) => PlanDecision::Run,
            ("n" | "no", _) => PlanDecision::Cancel,
            ("r", false) => PlanDecision::Revise(rest.into()),
            ("e", false) => PlanDecision::Edited(rest.into()),
            _ => continue,
        });
    }
}
