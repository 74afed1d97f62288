//! Finding the `@path` mentions in a message.

use std::path::Path;

use crate::text::head;
use crate::text::input_method::{AT_SIGNS, split_quotation};
use crate::tools::{CallContext, Target};

/// A paste full of decorators or addresses is not searched to its end.
const MAX_MENTIONS: usize = 200;
const MAX_PATH_CHARS: usize = 300;
const MAX_EXTENSION_BYTES: usize = 5;

/// What a message names, each once.
#[derive(Default)]
pub struct Mentions {
    pub targets: Vec<Target>,
    /// What was clearly meant as a path, and does not exist.
    pub missing: Vec<String>,
}

/// Finds the paths that `text` mentions. It blocks, since only the disk tells where a path ends.
pub fn find(text: &str, cx: &CallContext) -> Mentions {
    let mut found = Mentions::default();
    for (at, _) in text.match_indices(AT_SIGNS).take(MAX_MENTIONS) {
        let (before, mention) = text.split_at(at);
        if before.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        let mention = mention.trim_start_matches(AT_SIGNS);
        // This is how the Java and the Python PaiCLI attach an image.
        let image = mention.strip_prefix("image:").or_else(|| mention.strip_prefix("image："));
        let paths = image.map_or_else(|| spellings(mention), image_spellings);
        let mut candidates = paths.iter().filter_map(|path| cx.target(&without_scheme(path)).ok());
        if let Some(target) = candidates.find(|target| target.path.exists()) {
            if found.targets.iter().all(|known| known.path != target.path) {
                found.targets.push(target);
            }
            continue;
        }
        let is_marked = image.is_some() || split_quotation(mention).is_some();
        let marked = if is_marked { paths.first() } else { None };
        let meant = paths.iter().find(|path| looks_like_a_path(path)).or(marked);
        if let Some(path) = meant
            && !found.missing.iter().any(|known| known == path)
        {
            found.missing.push(path.to_string());
        }
    }
    found
}

/// The paths that the start of `text` may be, the longest first. Chinese puts no space after one.
fn spellings(text: &str) -> Vec<&str> {
    if let Some((quoted, _)) = split_quotation(text) {
        return vec![quoted];
    }
    let word = head(text, MAX_PATH_CHARS).split(char::is_whitespace).next().unwrap_or_default();
    let ends_path = |(at, c): &(usize, char)| {
        let (path, rest) = word.split_at(*at);
        let closes_sentence = rest.chars().all(|c| ".,;:!?)'\"`".contains(c));
        !path.ends_with('/') && (!c.is_ascii() || closes_sentence || ",;:)".contains(*c))
    };
    let shorter = word.char_indices().rev().filter(ends_path).map(|(at, _)| word.split_at(at).0);
    [word].into_iter().chain(shorter).filter(|path| path.chars().any(char::is_alphanumeric)).collect()
}

fn image_spellings(text: &str) -> Vec<&str> {
    match text.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
        Some((path, _)) => vec![path],
        None => spellings(text),
    }
}

fn without_scheme(path: &str) -> String {
    let file = url::Url::parse(path).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    file.map_or(path.into(), |file| file.to_string_lossy().into())
}

/// A decorator, a package such as `types/node` and a person's name are no paths.
fn looks_like_a_path(word: &str) -> bool {
    let extension = Path::new(word).extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let has_extension = extension.len() <= MAX_EXTENSION_BYTES
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.chars().all(|c| c.is_ascii_alphanumeric());
    let is_relative = ["./", "../", "~/"].iter().any(|start| word.starts_with(start));
    (has_extension || is_relative || word.ends_with('/')) && !word.contains(['(', '（', '，', '。', '：'])
}
