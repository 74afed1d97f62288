//! JSON, TOML, XML and YAML, checked by their real parsers.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::gaps::overwrite;
use super::{Problem, xml, yaml};

/// Parts of the paths of files whose readers allow comments and trailing commas.
const RELAXED_JSON: &[&str] = &[
    ".jsonc",
    "tsconfig",
    "jsconfig",
    ".vscode/",
    "devcontainer",
    "eslintrc",
    "tslint",
    "babelrc",
    "deno.json",
    "turbo.json",
    "api-extractor",
    "typedoc",
];

/// The first error in a data file, if its format is known. `before` is its old text, which shows its JSON dialect.
pub fn problem(path: &Path, text: &str, before: &str) -> Option<Problem> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "toml" => {
            let error = text.parse::<toml::Table>().err()?;
            Some(Problem::at(text, error.span().map_or(0, |span| span.start), error.message()))
        }
        "json" | "jsonc" | "ipynb" | "geojson" | "webmanifest" | "avsc" | "har" | "jsonld"
            if !text.trim().is_empty() =>
        {
            let strict = json_problem(text, text)?;
            let is_relaxed = RELAXED_JSON.iter().any(|part| path.to_string_lossy().contains(part))
                || (json_problem(before, before).is_some() && json_problem(&relaxed(before), before).is_none());
            if is_relaxed { json_problem(&relaxed(text), text) } else { Some(strict) }
        }
        "yaml" | "yml" => yaml::problem(text),
        "xml" => xml::problem(text),
        other if xml::EXTENSIONS.contains(&other) && text.starts_with('<') => xml::problem(text),
        _ => None,
    }
}

/// `json` has the lines and byte offsets of `text`.
fn json_problem(json: &str, text: &str) -> Option<Problem> {
    let error = serde_json::from_str::<IgnoredAny>(json).err()?;
    let line_start: usize = json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Some(Problem::at(text, line_start + error.column().saturating_sub(1), message))
}

/// With spaces in place of comments and trailing commas.
fn relaxed(text: &str) -> String {
    static PASSES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let extras = [r"(//.*|/\*(?s:.*?)\*/)", r"(,)\s*[\]}]"];
        extras.iter().filter_map(|extra| Regex::new(&format!(r#""(?:[^"\\]|\\.)*"|{extra}"#)).ok()).collect()
    });
    PASSES.iter().fold(text.to_string(), |text, pass| overwrite(&text, pass, ""))
}
