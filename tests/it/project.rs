//! The project's own rules: its floors, and a manual that is whole.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const FLOORS: [&[&str]; 5] = [
    &["protocol", "config", "text", "workspace"],
    &["provider", "prompt", "memory", "ledger", "snapshot", "policy", "mcp", "skills", "code"],
    &["tools"],
    &["agent"],
    &["cli", "tui", "eval"],
];

fn files_under(folder: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The other top-level modules that `module` names.
fn imports_of(module: &str) -> BTreeSet<String> {
    let named = Regex::new(r"\bcrate::(\w+|\{)").expect("a valid pattern");
    let sources = files_under(&format!("src/{module}")).into_iter().filter_map(|file| fs::read_to_string(file).ok());
    let names =
        sources.flat_map(|source| named.captures_iter(&source).map(|found| found[1].to_string()).collect::<Vec<_>>());
    names.filter(|name| name != module).collect()
}

#[test]
fn imports_point_down_the_floors_and_never_in_a_circle() {
    let floor_of = |module: &str| FLOORS.iter().position(|floor| floor.contains(&module));
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap().flatten();
    let modules = folders
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| !["lib.rs", "main.rs"].contains(&name.as_str()));
    let mut imports: BTreeMap<_, _> = modules.map(|module| (module.clone(), imports_of(&module))).collect();
    for (module, used) in &imports {
        assert!(floor_of(module).is_some(), "{module} is on no floor");
        for other in used {
            assert!(
                floor_of(other).is_some_and(|floor| Some(floor) <= floor_of(module)),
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
