//! Benchmarks of this part, for `paicli bench code`. `benches/search.py` and `benches/syntax.py` drive them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::rank::{rarity, saturate};
use super::syntax::brought_in;
use super::{Walk, index, searchable_text};
use crate::config::{Config, Environment, Flags};
use crate::policy::Policy;
use crate::text::Secrets;
use crate::text::words::terms;

/// Prints a line of JSON for each question or file.
pub fn run(arguments: &[String]) -> Result<String, String> {
    match arguments {
        [name, questions @ ..] if name == "baseline" => baseline(questions).map_err(|error| error.to_string()),
        [name, list] if name == "syntax" => {
            let list = std::fs::read_to_string(list).map_err(|error| format!("Can't read {list}: {error}"))?;
            Ok(list.par_lines().map(|path| syntax(path.as_ref())).collect::<Vec<_>>().join("\n"))
        }
        _ => Err("Use `baseline QUESTION...` in a workspace, or `syntax LIST` with a file that lists files.".into()),
    }
}

/// The first file for each question by plain BM25, given the same files and the same terms as the index.
fn baseline(questions: &[String]) -> Result<String, Box<dyn std::error::Error>> {
    let config = Arc::new(Config::load(Flags::default(), Environment::of_process())?);
    let workspace = config.open_workspace()?;
    let policy = Policy::new(config.clone(), workspace.clone(), Secrets::default())?;
    let cancel = CancellationToken::new();
    let files = index::scan(Walk { config: &config, workspace: &workspace, policy: &policy, cancel: &cancel })?.files;
    let read = |path: &str| {
        let terms = terms(&searchable_text(&config.root().join(path))?);
        let length = terms.len() as f32;
        let mut counts = HashMap::<_, f32>::new();
        for term in terms {
            *counts.entry(term).or_default() += 1.0;
        }
        (length > 0.0).then(|| (path.to_string(), length, counts))
    };
    let files: Vec<_> = files.par_iter().filter_map(|file| read(&file.path)).collect();
    let average = files.iter().map(|(_, length, _)| length).sum::<f32>() / files.len() as f32;
    let answer = |question: &String| {
        let having = |term: &String| files.iter().filter(|(.., counts)| counts.contains_key(term)).count();
        let asked: Vec<_> =
            terms(question).into_iter().map(|it| (rarity(having(&it), files.len() as f32), it)).collect();
        let scored = files.iter().map(|(path, length, counts)| {
            let score =
                |(rarity, term): &(f32, String)| Some(rarity * saturate(*counts.get(term)?, length / average, 0.75));
            (asked.iter().filter_map(score).sum::<f32>(), path)
        });
        json!(scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, path)| path)).to_string()
    };
    Ok(questions.iter().map(answer).collect::<Vec<_>>().join("\n"))
}

/// What is reported when a valid file is written anew, and whether it is noticed when an edit then
/// takes the last sign off one of its lines of code.
fn syntax(path: &Path) -> String {
    let text = searchable_text(path).unwrap_or_default();
    let alarm = brought_in(path, None, &text).first().map(|it| format!("{}:{}: {}", it.line, it.column, it.message));
    let mut lines: Vec<_> = text.split('\n').collect();
    let is_code = |line: &str| !line.trim_start().starts_with(['/', '*', '#']) && !line.contains(" //");
    let is_markup = text.starts_with('<') && !super::vue::is_vue(path);
    let signs: &[char] = if is_markup { &['>'] } else { &[')', '}', ']', '{'] };
    let ends: Vec<_> = (0..lines.len()).filter(|at| is_code(lines[*at]) && lines[*at].ends_with(signs)).collect();
    let caught = fastrand::Rng::with_seed(text.len() as u64).choice(ends).map(|at| {
        lines[at] = lines[at].split_at(lines[at].len() - 1).0;
        !brought_in(path, Some(&text), &lines.join("\n")).is_empty()
    });
    json!({"path": path, "read": !text.is_empty(), "alarm": alarm, "caught": caught}).to_string()
}
