//! What must not travel with a case: keys, and the path of the workspace.

use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};

use crate::engine::Project;
use crate::eval::case::WORKSPACE;
use crate::text::MASK;

/// The file tools refuse to write the usual mask, so a replay needs another.
const STAND_IN: &str = "masked-secret";

/// The keys of well-known services, which PaiCLI itself may never have been told.
static KEY_SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let prefixed = r"(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza)[A-Za-z0-9_-]{16,}|AKIA[A-Z0-9]{16}";
    let block = r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)-----END [A-Z ]*PRIVATE KEY-----";
    Regex::new(&format!(r"(?-u)(?P<before>\\[nt]|\b)(?:{prefixed})|{block}")).ok()
});

/// Replaces keys and the workspace's path with placeholders. The same text is masked the same way everywhere, so
/// recorded edits still fit their files.
pub fn mask_bytes(bytes: &[u8], project: &Project) -> Vec<u8> {
    // Keys are ASCII, so they are found in any run of valid UTF-8, also within a GBK or binary file.
    let known = bytes.utf8_chunks().flat_map(|chunk| {
        [project.secrets.mask(chunk.valid()).replace(MASK, STAND_IN).as_bytes(), chunk.invalid()].concat()
    });
    let mut bytes: Vec<u8> = known.collect();
    if let Some(shapes) = &*KEY_SHAPES {
        bytes = shapes.replace_all(&bytes, format!("${{before}}{STAND_IN}").as_bytes()).into_owned();
    }
    let root = project.workspace.root();
    match Regex::new(&regex::escape(&root.to_string_lossy())) {
        // A short path, such as /app, is too common a text to replace.
        Ok(path) if root.components().count() > 2 => {
            path.replace_all(&bytes, NoExpand(WORKSPACE.as_bytes())).into_owned()
        }
        _ => bytes,
    }
}

/// Does what `mask_bytes` does, for text.
pub fn mask(text: &str, project: &Project) -> String {
    String::from_utf8_lossy(&mask_bytes(text.as_bytes(), project)).into_owned()
}
