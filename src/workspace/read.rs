//! Reads that neither hang on a pipe nor fill memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::i18n::message;
use crate::platform;

/// Opens a plain file. For anything else, the error says what it is.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let kind = path.metadata()?.file_type();
    let what = match kind {
        _ if kind.is_file() => return platform::open_to_read(path),
        _ if kind.is_dir() => return Err(io::Error::new(io::ErrorKind::IsADirectory, message!("it is a folder"))),
        _ => platform::describe_special(kind),
    };
    Err(io::Error::other(message!("it is %{what}, not a file", what)))
}

/// Reads a whole plain file. It fails with `FileTooLarge` if the file is over the limit.
pub fn read_limited(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > max_bytes || file.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        let message = message!("it is larger than the limit of %{number} KiB", number = max_bytes / 1024);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// A file that a person wrote, in whatever encoding, with LF line ends. `None` if it is absent.
pub fn read_user_text(path: &Path, max_bytes: u64) -> io::Result<Option<String>> {
    match read_limited(path, max_bytes) {
        Ok(bytes) => Ok(Some(crate::text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"))),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
