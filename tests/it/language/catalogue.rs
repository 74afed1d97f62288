//! The catalogue against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use tree_sitter::Node;

/// All prose in these modules is for the user.
const FRONT_ENDS: [&str; 4] = ["src/cli", "src/tui", "src/commands", "src/acp"];
/// These hold what a scripted model says, and benchmarks.
const NOT_FOR_THE_USER: [&str; 2] = ["demo.rs", "bench.rs"];
/// Anywhere else, what these are given is shown.
const SINKS: [&str; 6] = ["notice", "progress", "choose", "warn_once", "ToolError::new", "CommandError::new"];

/// A string literal outside the tests, with the calls and macros that it stands in, the innermost first.
struct Literal {
    file: PathBuf,
    text: String,
    callers: Vec<String>,
    /// The names of the values that follow it.
    values: BTreeSet<String>,
}

impl Literal {
    /// Its key in the catalogue, if it is looked up there.
    fn key(&self) -> Option<String> {
        match self.callers.first()?.as_str() {
            "tr" | "message" => Some(self.text.clone()),
            // Other functions of this name are given field names, not nouns.
            "count" if !self.text.contains(['_', ':']) => Some(format!("%{{number}} {}", self.text)),
            _ => None,
        }
    }
}

fn files_under(folder: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

fn literals() -> Vec<Literal> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).expect("the grammar loads");
    let mut found = Vec::new();
    for file in files_under("src") {
        if file.extension() != Some("rs".as_ref()) || file.ends_with("tests.rs") || file.ends_with("manual_tests.rs") {
            continue;
        }
        let source = fs::read_to_string(&file).expect("a source file");
        let tree = parser.parse(&source, None).expect("a tree");
        let mut waiting = vec![tree.root_node()];
        while let Some(node) = waiting.pop() {
            let code = &source.as_bytes()[node.byte_range()];
            if node.kind() == "string_literal" {
                let text = unescaped(text_of(node, &source));
                let (callers, values) = (callers(node, &source), value_names(node, &source));
                found.push(Literal { file: file.clone(), text, callers, values });
            } else if node.kind() != "attribute_item" && !code.starts_with(b"mod tests") {
                waiting.extend(node.children(&mut node.walk()));
            }
        }
    }
    found
}

fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    node.utf8_text(source.as_bytes()).expect("UTF-8")
}

fn unescaped(literal: &str) -> String {
    let mut lines = literal.split("\\\n");
    let joined: String = lines.next().into_iter().chain(lines.map(str::trim_start)).collect();
    // The escapes that a sentence can hold are JSON's too.
    serde_json::from_str(&joined).unwrap_or(joined)
}

fn callers(node: Node, source: &str) -> Vec<String> {
    let lists = std::iter::successors(node.parent(), Node::parent);
    let name_before = |list: Node| {
        let before = list.prev_sibling()?;
        let name = if before.kind() == "!" { before.prev_sibling()? } else { before };
        let name = text_of(name, source).rsplit(['.', ' ']).next()?;
        Some(name.trim_start_matches("crate::i18n::").to_string())
    };
    lists.filter(|list| ["token_tree", "arguments"].contains(&list.kind())).filter_map(name_before).collect()
}

fn value_names(node: Node, source: &str) -> BTreeSet<String> {
    let commas = std::iter::successors(node.next_sibling(), Node::next_sibling).filter(|token| token.kind() == ",");
    let names = commas.filter_map(|comma| comma.next_sibling()).filter(|name| name.kind() != ")");
    names.map(|name| text_of(name, source).to_string()).collect()
}

fn catalogue() -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for file in files_under("locales") {
        let text = fs::read_to_string(&file).expect("a catalogue");
        for (english, chinese) in toml::from_str::<BTreeMap<String, String>>(&text).expect("valid TOML") {
            assert!(all.insert(english.clone(), chinese).is_none(), "{english:?} is translated twice");
        }
    }
    all
}

fn placeholders(sentence: &str) -> BTreeSet<String> {
    sentence.split("%{").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.into())).collect()
}

#[test]
fn every_sentence_has_a_translation_with_the_same_placeholders() {
    let catalogue = catalogue();
    let only_layout = Regex::new(r#"^(%\{\w+\}|[\s"])*$"#).unwrap();
    let mut sentences = 0;
    for literal in literals() {
        let Some(key) = literal.key() else { continue };
        sentences += 1;
        let file = literal.file.display();
        if key == literal.text {
            assert_eq!(placeholders(&key), literal.values, "{file}: the values of {key:?}");
        }
        match catalogue.get(&key) {
            Some(chinese) => assert_eq!(placeholders(&key), placeholders(chinese), "the translation of {key:?}"),
            None => assert!(only_layout.is_match(&key), "{file}: {key:?} has no translation in locales/"),
        }
    }
    assert!(sentences > 1000);
}

#[test]
fn every_translation_is_used() {
    let used: BTreeSet<_> = literals().iter().filter_map(Literal::key).collect();
    // Help stands in doc comments, and the rest in data files.
    let files = files_under("src").into_iter().chain(files_under("skills")).chain(files_under("prompts"));
    let text: String = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    let text = Regex::new(r"\{\{(\w+)\}\}").unwrap().replace_all(&text, "%{$1}");
    let text = Regex::new(r"\n *///").unwrap().replace_all(&text, "");
    // A stored word comes from the name of an enum's variant.
    let variant = |key: &str| format!("{},", key.replace(' ', ""));
    let lower_case = text.to_lowercase();
    let is_used = |key: &String| used.contains(key) || text.contains(key) || lower_case.contains(&variant(key));
    let unused: Vec<_> = catalogue().into_keys().filter(|key| !is_used(key)).collect();
    assert!(unused.is_empty(), "nothing uses {unused:?}");
}

#[test]
fn no_sentence_for_the_user_bypasses_the_catalogue() {
    let prose = Regex::new(r"[A-Za-z]{2,},? [a-z]+[ ,.][a-z ]|^[A-Z][a-z]+ [a-z]+").unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut bypassing = Vec::new();
    for literal in literals().into_iter().filter(|literal| literal.key().is_none() && prose.is_match(&literal.text)) {
        let is_in = |names: &[&str]| literal.callers.iter().any(|caller| names.contains(&caller.as_str()));
        let is_front_end = FRONT_ENDS.iter().any(|module| literal.file.starts_with(root.join(module)))
            && !NOT_FOR_THE_USER.iter().any(|name| literal.file.ends_with(name));
        let is_log = literal.callers.iter().any(|caller| caller.starts_with("tracing::"));
        let is_command = literal.text.starts_with("sqlite3 ");
        if (is_front_end || is_in(&SINKS)) && !is_log && !is_command {
            bypassing.push(format!("{}: {:?}", literal.file.display(), literal.text));
        }
    }
    assert!(bypassing.is_empty(), "these need tr! or message!:\n{}", bypassing.join("\n"));
}
