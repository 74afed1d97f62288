//! The project's own rules: its layers, and a manual that is whole.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Model, Scratch};

const LAYERS: [&[&str]; 5] = [
    &["protocol", "config", "text", "workspace", "platform", "i18n"],
    &[
        "provider",
        "prompt",
        "context",
        "memory",
        "instructions",
        "ledger",
        "audit",
        "snapshot",
        "policy",
        "process",
        "mcp",
        "skills",
        "hooks",
        "code",
    ],
    &["tools"],
    &["engine", "plan"],
    &["commands", "dispatch", "cli", "tui", "acp", "eval"],
];

fn files_under(folder: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The other top-level modules that `module` names.
fn imports_of(module: &str) -> BTreeSet<String> {
    let named = Regex::new(r"\bcrate::([a-z]\w*|\{)").expect("a valid pattern");
    let sources = files_under(&format!("src/{module}")).into_iter().filter_map(|file| fs::read_to_string(file).ok());
    let names =
        sources.flat_map(|source| named.captures_iter(&source).map(|found| found[1].to_string()).collect::<Vec<_>>());
    names.filter(|name| name != module).collect()
}

#[test]
fn imports_point_down_the_layers_and_never_in_a_circle() {
    let layer_of = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap().flatten();
    let modules = folders
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| !["lib.rs", "main.rs"].contains(&name.as_str()));
    let mut imports: BTreeMap<_, _> = modules.map(|module| (module.clone(), imports_of(&module))).collect();
    for (module, used) in &imports {
        assert!(layer_of(module).is_some(), "{module} is on no layer");
        for other in used {
            assert!(
                layer_of(other).is_some_and(|layer| Some(layer) <= layer_of(module)),
                "{module} imports crate::{other}"
            );
        }
    }
    while let Some(leaf) =
        imports.keys().find(|module| imports[*module].iter().all(|used| !imports.contains_key(used))).cloned()
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "these modules are in or above a circle: {imports:?}");
}

#[test]
fn only_the_platform_layer_names_a_systems_own_api() {
    let native =
        r"\b(nix|libc|windows_sys|winapi_util)::|\bos::(unix|windows|fd|\{)|\b(signal|net|io)::(unix|windows)\b";
    // `real_path` stands in for `canonicalize`, whose result on Windows equals no other path.
    let forbidden =
        Regex::new(&format!(r"{native}|\bcfg!?\(.*\b(unix|windows|target_\w+)\b|\bcanonicalize[()]")).unwrap();
    let platform = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/platform");
    let (inside, outside): (Vec<_>, Vec<_>) =
        files_under("src").into_iter().partition(|file| file.starts_with(&platform));
    let offending = |files: Vec<PathBuf>| {
        let mut lines = Vec::new();
        // Unit tests may use the system that they run on.
        for file in files.iter().filter(|file| !file.ends_with("tests.rs")) {
            let source = fs::read_to_string(file).unwrap();
            let code = source.lines().take_while(|line| *line != "mod tests {");
            let found = code.filter(|line| forbidden.is_match(line) && line.trim() != "#[cfg(all(test, unix))]");
            lines.extend(found.map(|line| format!("{}: {line}", file.display())));
        }
        lines
    };
    assert!(!offending(inside).is_empty());
    assert_eq!(offending(outside), Vec::<String>::new());
}

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = files_under("docs").into_iter().chain(["README.md", "README.zh-CN.md"].map(|name| root.join(name)));
    files.filter_map(|file| Some((file.clone(), fs::read_to_string(file).ok()?))).collect()
}

#[test]
fn the_manual_names_every_slash_command_tool_and_variable() {
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let first_column = |command: &str| {
        let table = Scratch::new().run_with(&Model::script([]), &["-p", command]).ok().stdout;
        table.lines().skip(1).filter_map(|row| row.split(' ').next().map(String::from)).collect::<Vec<_>>()
    };
    let (mut commands, tools) = (first_column("/help"), first_column("/tools"));
    // The other lines are the titles of the groups.
    commands.retain(|word| word.starts_with('/'));
    assert!(commands.contains(&"/undo".into()) && tools.contains(&"read_file".into()));
    let variable = Regex::new(r#""(PAICLI_[A-Z_]+)""#).unwrap();
    let sources: String = files_under("src").into_iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
    let variables = variable.captures_iter(&sources).map(|found| found[1].to_string());
    let names = commands.into_iter().chain(tools).chain(variables);
    let missing: BTreeSet<_> = names.filter(|name| !manual.contains(&format!("`{name}"))).collect();
    assert!(missing.is_empty(), "docs/ lacks {missing:?}");
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let link = Regex::new(r"\]\(([\w./-]+\.(?:md|png))[#)]").unwrap();
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name(&found[1]).exists(), "{} links to {}", page.display(), &found[1]);
        }
    }
}

/// The commands, flags, settings and variables in a page's code.
fn names_in_code(page: &str) -> BTreeSet<String> {
    let code = Regex::new(r"(?s)```.*?```|`[^`]+`").expect("a valid pattern");
    let kinds = [
        r"\B/[a-z][a-z-]*",       // A slash command.
        r"\B--?[a-zA-Z][\w-]*",   // A flag.
        r"paicli [a-z]+",         // A subcommand.
        r"[a-z]+\.[a-z]\w+",      // A setting in a section, or a file.
        r"[A-Z]+(?:_[A-Z0-9]+)+", // A variable.
        r#""[a-zA-Z]+":"#,        // A setting in an example.
        r"^`[a-z][\w-]*`",        // A setting, a value or a command by itself.
    ];
    let name = Regex::new(&format!("(?-u:{})", kinds.join("|"))).expect("a valid pattern");
    let names = code.find_iter(page).flat_map(|span| name.find_iter(span.as_str()));
    names.map(|found| found.as_str().trim_matches('`').to_string()).collect()
}

#[test]
fn the_chinese_pages_keep_in_step_with_the_english_ones() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pairs = vec![(root.join("README.md"), root.join("README.zh-CN.md"))];
    for page in files_under("docs/zh-CN").into_iter().filter(|file| file.extension() == Some("md".as_ref())) {
        pairs.push((root.join("docs").join(page.file_name().unwrap()), page));
    }
    assert!(pairs.len() >= 6, "the walkthrough, usage, providers, undo and safety have Chinese versions");
    let sample = names_in_code("`/undo`, `paicli trust --revoke`, `ui.theme`, `PAICLI_HOME`, `fallback`, /prose");
    assert_eq!(Vec::from_iter(sample), ["--revoke", "/undo", "PAICLI_HOME", "fallback", "paicli trust", "ui.theme"]);

    for (english, chinese) in pairs {
        let [ours, theirs] = [&english, &chinese].map(|page| names_in_code(&fs::read_to_string(page).unwrap()));
        let (lacking, extra): (Vec<_>, Vec<_>) =
            (ours.difference(&theirs).collect(), theirs.difference(&ours).collect());
        assert!(lacking.is_empty() && extra.is_empty(), "{} lacks {lacking:?} and adds {extra:?}", chinese.display());
    }
}
