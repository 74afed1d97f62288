//! The user's own editor.

use crate::config::Environment;
use crate::i18n::{Message, message};
use crate::platform::{DEFAULT_EDITOR, editor_command};
use crate::workspace::read_user_text;

const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Lets the user edit `text` in a private scratch file whose name ends in `suffix`.
pub async fn edit(text: &str, suffix: &str, environment: &Environment) -> Result<String, Message> {
    let editor = ["VISUAL", "EDITOR"].into_iter().find_map(|name| environment.get(name)).unwrap_or(DEFAULT_EDITOR);
    let failed = |cause: Message| {
        message!(
            "The editor `%{editor}` %{cause}, so nothing changed. $VISUAL or $EDITOR names the editor.",
            editor,
            cause
        )
    };
    let no_file = |error| message!("Can't make a file to edit: %{error}. Set TMPDIR to a writable folder.", error);
    let file = tempfile::Builder::new().prefix("paicli-").suffix(suffix).tempfile().map_err(no_file)?;
    // Closed, since an editor on Windows could not save it otherwise.
    let file = file.into_temp_path();
    std::fs::write(&file, text).map_err(no_file)?;

    let mut command = tokio::process::Command::from(editor_command(editor, &file));
    match command.status().await.map_err(|error| failed(message!("did not start (%{error})", error)))? {
        status if status.success() => {}
        status => return Err(failed(message!("failed (%{status})", status))),
    }
    let saved =
        read_user_text(&file, MAX_TEXT_BYTES).map_err(|error| failed(message!("left no text (%{error})", error)))?;
    saved.ok_or_else(|| failed(message!("removed the file")))
}
