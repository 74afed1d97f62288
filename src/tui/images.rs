//! Images that are dropped on the terminal or pasted from the clipboard. Each becomes an `@` mention.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::terminal::Key;
use crate::i18n::tr;

const ENDINGS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];
/// A longer paste is no list of dropped files.
const MAX_DROPPED_BYTES: usize = 8192;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// Each prints the clipboard's image as a PNG: on Wayland, X11 and macOS.
const CLIPBOARD_READERS: &[&[&str]] = &[
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["pngpaste", "-"],
];

/// Turns a paste of image paths into `@` mentions. A terminal pastes the paths of dropped files, quoted for a shell or
/// as URLs. Any other key is left as it is.
pub fn as_mentions(key: Key) -> Key {
    let text = match &key {
        Key::Paste(text) if text.len() <= MAX_DROPPED_BYTES => text.trim(),
        _ => return key,
    };
    let each_word = shlex::split(text).and_then(|words| words.iter().map(|word| image_path(word)).collect());
    let paths: Option<Vec<_>> = each_word.or_else(|| text.lines().map(|line| image_path(line.trim())).collect());
    match paths {
        Some(paths) if !paths.is_empty() => Key::Paste(paths.iter().map(|path| mention(path)).collect()),
        _ => key,
    }
}

fn image_path(text: &str) -> Option<PathBuf> {
    let path = match text.strip_prefix("~/") {
        Some(rest) => std::env::home_dir()?.join(rest),
        None if text.starts_with("file://") => reqwest::Url::parse(text).ok()?.to_file_path().ok()?,
        None => text.into(),
    };
    let is_image = ENDINGS.contains(&path.extension()?.to_str()?.to_lowercase().as_str());
    (is_image && path.is_absolute() && path.is_file()).then_some(path)
}

/// The text that attaches this file to a message, with a space on each side.
pub fn mention(path: &Path) -> String {
    format!(" @\"{}\" ", path.display())
}

/// Saves the clipboard's image in the temp folder. It blocks.
pub fn save_from_clipboard() -> std::io::Result<PathBuf> {
    let printed = CLIPBOARD_READERS.iter().filter_map(|words| {
        let (program, arguments) = words.split_first()?;
        Some(Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?.stdout)
    });
    let no_image =
        tr!("the clipboard holds none, or wl-paste, xclip or pngpaste is missing. Name a file with @ instead");
    let png =
        printed.into_iter().find(|bytes| bytes.starts_with(PNG_SIGNATURE)).ok_or(std::io::Error::other(no_image))?;
    let mut file = tempfile::Builder::new().prefix("paicli-").suffix(".png").tempfile()?;
    file.write_all(&png)?;
    Ok(file.keep()?.1)
}
