//! What a path says about the file's part in a project.

const TEST_FOLDERS: [&str; 9] =
    ["test", "tests", "testsuite", "__tests__", "spec", "testdata", "fixtures", "e2e", "__mocks__"];

/// `path` is relative to the workspace.
pub fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    folders.split('/').any(|folder| TEST_FOLDERS.iter().any(|known| folder.eq_ignore_ascii_case(known)))
        || ["test", "tests", "conftest"].contains(&stem)
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", "_spec", "Test", "Tests"].iter().any(|end| stem.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_each_language_s_habit() {
        for path in ["tests/a.rs", "a/test_pay.py", "pay_test.go", "ui/pay.spec.ts", "src/PayTest.java"] {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["src/contest.py", "latest/pay.go", "attestation.rs"] {
            assert!(!is_test_path(path), "{path}");
        }
    }
}
