//! How a project checks its code, by its manifests, and which commands and changes bear on that.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub use super::paths::is_test_path;
use super::paths::{Role, is_worth_indexing};
use crate::workspace::read_user_text;

const MAX_MANIFEST_BYTES: u64 = 256 << 10;
const MAX_COMMANDS: usize = 6;
/// The names of the scripts and targets that check a project, the most telling first.
const CHECK_NAMES: &[&str] = &["test", "tests", "check", "typecheck", "type-check", "lint"];

/// Each command, with a file that calls for it and a text which that file has to hold.
const BY_MANIFEST: &[(&str, &str, &str)] = &[
    ("cargo test", "Cargo.toml", ""),
    ("go test ./...", "go.mod", ""),
    ("pytest", "pytest.ini", ""),
    ("pytest", "conftest.py", ""),
    ("pytest", "pyproject.toml", "pytest"),
    ("pytest", "setup.cfg", "pytest"),
    ("pytest", "tox.ini", "pytest"),
    ("ruff check", "pyproject.toml", "[tool.ruff"),
    ("mypy .", "pyproject.toml", "[tool.mypy"),
    ("mvn test", "pom.xml", ""),
    ("gradle test", "build.gradle", ""),
    ("gradle test", "build.gradle.kts", ""),
    ("composer test", "composer.json", "\"test\""),
    ("bundle exec rspec", "Gemfile", "rspec"),
    ("mix test", "mix.exs", ""),
    ("swift test", "Package.swift", ""),
];

/// Programs that only look at files or move them about, and so check nothing.
const HOUSEKEEPING: &[&str] = &[
    "cd", "ls", "cat", "echo", "printf", "pwd", "true", "false", "sleep", "git", "rm", "mv", "cp", "mkdir", "rmdir",
    "touch", "chmod", "ln", "tee", "sed", "awk", "grep", "rg", "find", "xargs", "head", "tail", "wc", "sort", "nl",
    "which", "stat", "file", "tree", "date", "export", "exit",
];
/// A command with one of these words is a check even if it leaves source files behind.
const CHECK_WORDS: &[&str] =
    &["pytest", "unittest", "vitest", "jest", "rspec", "ctest", "tox", "clippy", "vet", "build"];
/// Tools fill these as they run, also in a project that does not ignore them.
const CACHE_FOLDERS: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "node_modules",
    ".gradle",
    "target",
];

/// The check commands that the manifests in `root` name. It reads a fixed list of small files.
pub fn check_commands(root: &Path) -> Vec<String> {
    let read = |name: &str| read_user_text(&root.join(name), MAX_MANIFEST_BYTES).ok().flatten();
    let has = |name: &str| root.join(name).is_file();
    let mut commands = Vec::new();
    for (runner, files) in [("make", ["Makefile", "makefile"]), ("just", ["justfile", "Justfile"])] {
        let text = files.into_iter().find_map(read).unwrap_or_default();
        commands
            .extend(CHECK_NAMES.iter().filter(|name| has_target(&text, name)).map(|name| format!("{runner} {name}")));
    }
    if let Some(text) = read("package.json") {
        commands.extend(package_scripts(&text, root));
    }
    for (command, file, sign) in BY_MANIFEST {
        if !has(file) || !(sign.is_empty() || read(file).is_some_and(|text| text.contains(sign))) {
            continue;
        }
        let is_python = ["pytest", "ruff", "mypy"].iter().any(|tool| command.starts_with(tool));
        let command = match *command {
            _ if is_python && has("uv.lock") => format!("uv run {command}"),
            _ if is_python && has("poetry.lock") => format!("poetry run {command}"),
            "mvn test" if has("mvnw") => "./mvnw test".into(),
            "gradle test" if has("gradlew") => "./gradlew test".into(),
            command => command.into(),
        };
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands.truncate(MAX_COMMANDS);
    commands
}

fn has_target(makefile: &str, name: &str) -> bool {
    let mut rests = makefile.lines().filter_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(':'));
    rests.any(|rest| !rest.starts_with('='))
}

fn package_scripts(manifest: &str, root: &Path) -> Vec<String> {
    #[derive(Deserialize)]
    struct Package {
        scripts: HashMap<String, IgnoredAny>,
    }
    let Ok(Package { mut scripts }) = serde_json::from_str(manifest) else { return Vec::new() };
    // `npm init` writes a test script that only fails.
    if manifest.contains("no test specified") {
        scripts.remove("test");
    }
    // In a monorepo the lock file is further up.
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("package-lock.json", "npm")];
    let lock = root.ancestors().take(4).find_map(|folder| locks.iter().find(|(file, _)| folder.join(file).is_file()));
    let manager = lock.map_or("npm", |(_, manager)| manager);
    let command = |name: &&str| match *name {
        "test" if manager != "bun" => format!("{manager} test"),
        name => format!("{manager} run {name}"),
    };
    CHECK_NAMES.iter().filter(|name| scripts.contains_key(**name)).map(command).collect()
}

/// Whether a command that started these `programs`, each given by its words, ran or checked the project's code.
pub fn is_check(programs: &[Vec<String>], changed_source: bool) -> bool {
    let mut working = programs.iter().filter(|words| {
        let is_set_up = words.iter().skip(1).take(3).any(|word| word == "install");
        !is_set_up && words.first().is_some_and(|name| !HOUSEKEEPING.contains(&name.as_str()))
    });
    let names_a_check = |word: &String| CHECK_NAMES.contains(&word.as_str()) || CHECK_WORDS.contains(&word.as_str());
    working.any(|words| !changed_source || words.iter().take(4).any(names_a_check))
}

/// Whether a path, relative to the workspace, lies in a tool's cache or build folder.
pub fn is_cache(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|folder| CACHE_FOLDERS.contains(&folder))
}

/// Whether a change to this file could break a check, as one to prose or data does not.
pub fn is_source(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_about_project = name.starts_with('.') || ["LICENSE", "README", "NOTICE"].contains(&name);
    is_worth_indexing(name) && !is_about_project && !matches!(Role::of(name), Role::Prose | Role::Data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_name_their_checks() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("Makefile", "\u{feff}lint := x\r\ncheck: all\r\n\ttrue\r\n"),
            ("package.json", r#"{"scripts": {"test": "echo no test specified", "lint": "eslint ."}}"#),
            ("pnpm-lock.yaml", ""),
            ("pyproject.toml", "[tool.pytest.ini_options]"),
            ("pytest.ini", ""),
            ("uv.lock", ""),
        ];
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        assert_eq!(check_commands(folder.path()), ["make check", "pnpm run lint", "uv run pytest"]);
    }
}
