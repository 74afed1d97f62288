//! What a path says about the file's part in a project. Paths are relative to the workspace.

use serde::{Deserialize, Serialize};

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "testsuite", "__tests__", "spec", "testdata", "fixtures", "e2e", "__mocks__", "benches"];
const COPIED_FOLDERS: &[&str] = &["vendor", "third_party", "dist", "generated", "examples"];
const PROSE: &[&str] = &["md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex", "1"];
const DATA: &[&str] = &["po", "pot", "csv", "tsv", "jsonl", "log", "snap", "patch", "diff", "geojson"];
/// Not worth opening: they are binary, or made by a program and for a program.
const NOT_INDEXED: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "ico", "svg", "pdf", "zip", "gz", "jar", "class", "o", "a", "so", "pyc", "mo",
    "woff", "woff2", "ttf", "mp3", "mp4", "wasm", "lock", "sum", "map",
];

/// The part that a file plays in a project, which affects its rank.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Role {
    Source,
    Test,
    Prose,
    /// Someone else's code, or made from other files, as TypeScript's declarations are.
    Copied,
    Data,
}

impl Role {
    /// Judges a file by its path alone.
    pub fn of(path: &str) -> Self {
        match () {
            () if has_extension(path, DATA) => Self::Data,
            () if is_test_path(path) => Self::Test,
            () if is_under(path, COPIED_FOLDERS) => Self::Copied,
            () if [".d.ts", ".d.mts", ".d.cts"].iter().any(|end| path.ends_with(end)) => Self::Copied,
            () if has_extension(path, PROSE) => Self::Prose,
            () => Self::Source,
        }
    }
}

/// Whether a file is a test, by its folders or by its name.
pub fn is_test_path(path: &str) -> bool {
    let stem = folders_and_stem(path).1;
    is_under(path, TEST_FOLDERS)
        || ["test", "tests", "conftest"].contains(&stem)
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", "_spec", "Test", "Tests"].iter().any(|end| stem.ends_with(end))
}

/// Whether a file may be worth searching, by its name. Binary, minified and lock files are not.
pub fn is_worth_indexing(path: &str) -> bool {
    let stem = folders_and_stem(path).1;
    !has_extension(path, NOT_INDEXED) && !stem.ends_with(".min") && !stem.ends_with("-lock")
}

/// The folders, and the name that the file goes by: its stem or, for the likes of `mod.rs`, its folder's.
pub fn folders_and_name(path: &str) -> (&str, &str) {
    match folders_and_stem(path) {
        (folders, "mod" | "lib" | "__init__" | "index") => folders.rsplit_once('/').unwrap_or(("", folders)),
        parts => parts,
    }
}

fn folders_and_stem(path: &str) -> (&str, &str) {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folders, name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

fn is_under(path: &str, names: &[&str]) -> bool {
    folders_and_stem(path).0.split('/').any(|folder| names.iter().any(|name| folder.eq_ignore_ascii_case(name)))
}

/// Whether the path has one of Markdown's extensions.
pub fn is_markdown(path: &str) -> bool {
    has_extension(path, &["md", "mdx", "markdown"])
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| extensions.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_the_habits_of_each_language() {
        for path in ["tests/a.rs", "a/test_pay.py", "pay_test.go", "ui/pay.spec.ts", "src/PayTest.java"] {
            assert_eq!(Role::of(path), Role::Test, "{path}");
        }
        for path in ["src/contest.py", "latest/pay.go", "attestation.rs"] {
            assert_eq!(Role::of(path), Role::Source, "{path}");
        }
    }
}
