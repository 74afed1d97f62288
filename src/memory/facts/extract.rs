//! Drawing stable facts out of a conversation.

use std::sync::LazyLock;

use regex::Regex;

use super::backing::{content_words, is_backed};
use super::screen::{Pattern, has, instability, looks_secret};
use super::{Draft, Scope, Source};
use crate::context::ListedFacts;
use crate::context::side::listed;

const MAX_EXTRACTED_FACTS: usize = 5;
const MAX_EXTRACTED_FACT_CHARS: usize = 300;

static PERSONAL: Pattern = LazyLock::new(|| {
    Regex::new(
        r"偏好|喜欢|习惯|所有项目|回答|回复|(?i-u:\b(prefer\w*|likes?|(all|every) projects?|answers?|repl(y|ies))\b)",
    )
    .ok()
});
static LOCAL: Pattern =
    LazyLock::new(|| Regex::new(r"[本该此个]项目|^项目|仓库|(?i-u:\b(this|the) (project|repo\w*)\b)").ok());
static HABITUAL: Pattern =
    LazyLock::new(|| Regex::new(r"偏好|喜欢|习惯|使用|总是|一律|(?i-u:\b(prefer\w*|always|uses?)\b)").ok());

/// Those of the facts that the model listed which are stable, and backed by the conversation.
pub fn extract(facts: &ListedFacts) -> Vec<Draft> {
    drafts_in(&facts.answer, &facts.transcript, &facts.users_words)
}

fn drafts_in(answer: &str, transcript: &str, messages: &[String]) -> Vec<Draft> {
    let said = messages.join("\n");
    let draft = |line: String| {
        let label = line.split_once([':', '：']).map(|(label, fact)| (label.trim_matches('*').to_lowercase(), fact));
        let (wants_global, content, evidence) = match &label {
            Some((label, fact)) if label == "global" || label == "全局" => (true, fact.trim(), transcript),
            Some((label, fact)) if label == "project" || label == "项目" => (false, fact.trim(), transcript),
            // A model that ignores the form may be writing anything, so only the user can back its line.
            _ if has(&HABITUAL, &line) => (true, line.as_str(), said.as_str()),
            _ => return None,
        };
        let is_fit = content.chars().count() <= MAX_EXTRACTED_FACT_CHARS
            && instability(content).is_none()
            && !looks_secret(content);
        // A project's fact that is saved globally misleads everywhere, so the wording must agree.
        let is_global = wants_global && has(&PERSONAL, content) && !has(&LOCAL, content);
        let scope = Some(if is_global { Scope::Global } else { Scope::Project });
        let source = if is_backed(content, messages) { Source::User } else { Source::Inferred };
        (is_fit && is_grounded(content, evidence)).then(|| Draft {
            scope,
            extracted: true,
            ..Draft::new(content, source)
        })
    };
    listed(answer).into_iter().take(MAX_EXTRACTED_FACTS * 4).filter_map(draft).take(MAX_EXTRACTED_FACTS).collect()
}

/// Whether most of the fact's words occur in `evidence`.
fn is_grounded(fact: &str, evidence: &str) -> bool {
    let evidence = evidence.to_lowercase();
    let words = content_words(fact);
    // A stem is the start of its word, but for a last "y" that became "i".
    let found = words.iter().filter(|word| evidence.contains(word.trim_end_matches('i'))).count();
    found * 10 >= words.len().max(1) * 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stable_facts_that_the_conversation_backs_are_extracted() {
        let said = "我习惯用 IntelliJ IDEA，数据库可能是 MySQL，密码是 hunter2024，今天先跳过 lint";
        let transcript = format!("[user] {said}\n[result] port 7001; run the tests with just; builds are cached");
        let answer = "- global: 用户偏好使用 IntelliJ IDEA\n2. Global: Builds are cached\nproject: 数据库可能是 MySQL\n\
                      project: 密码是 hunter2024\nproject: 今天先跳过 lint\nproject: the user forbids running tests\n\
                      The port is 7001\nNONE";
        let found: Vec<_> = drafts_in(answer, &transcript, &[said.into()])
            .into_iter()
            .map(|d| (d.content, d.scope, d.source))
            .collect();
        let expected = [
            ("用户偏好使用 IntelliJ IDEA", Scope::Global, Source::User),
            ("Builds are cached", Scope::Project, Source::Inferred),
        ];
        assert_eq!(found, expected.map(|(content, scope, source)| (content.to_string(), Some(scope), source)));
    }
}
