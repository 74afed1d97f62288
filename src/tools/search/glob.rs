//! A glob as a model writes it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::i18n::message;
use crate::platform::{slashed, with_slashes};
use crate::text::one_line;
use crate::tools::ToolError;

/// A compiled glob, which may be relative to the workspace or to the folder being searched.
pub struct Glob {
    matcher: GlobMatcher,
    /// It may be written from any of these folders.
    bases: [PathBuf; 2],
    is_negated: bool,
}

impl Glob {
    /// Compiles a glob. With no `/` it matches a name at any depth. A leading `!` negates it.
    pub fn new(written: &str, root: &Path, start: &Path) -> Result<Self, ToolError> {
        super::check_pattern(written.trim())?;
        let (is_negated, glob) = written.trim().strip_prefix('!').map_or((false, written.trim()), |rest| (true, rest));
        let glob = &*with_slashes(glob);
        let inside = glob.strip_prefix(&format!("{}/", slashed(root))).or(glob.strip_prefix("./"));
        let mut glob = match inside {
            Some(inside) => inside.to_string(),
            None if glob.contains('/') => glob.trim_start_matches('/').to_string(),
            None => format!("**/{glob}"),
        };
        if glob.is_empty() || glob.ends_with('/') {
            glob += "**";
        }
        let built = GlobBuilder::new(&glob).literal_separator(true).build().map_err(|error| {
            let written = one_line(written, 200);
            let cause = error.kind();
            ToolError::new(message!(
                "\"%{written}\" is not a glob: %{cause}. Write one like src/**/*.{js,ts}.",
                written,
                cause
            ))
        })?;
        Ok(Self { matcher: built.compile_matcher(), bases: [root.into(), start.into()], is_negated })
    }

    /// Whether the glob selects this absolute path.
    pub fn matches(&self, path: &Path) -> bool {
        let mut relative = self.bases.iter().filter_map(|base| path.strip_prefix(base).ok());
        relative.any(|path| self.matcher.is_match(path)) != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_however_they_are_anchored() {
        let matches =
            |glob| Glob::new(glob, "/w".as_ref(), "/w/src".as_ref()).unwrap().matches("/w/src/订单/pay.rs".as_ref());
        for glob in ["*.rs", "pay.*", "src/**/*.rs", "订单/*.{rs,go}", "./src/", "/w/src/*/pay.rs", " **/* ", "!*.go"]
        {
            assert!(matches(glob), "{glob}");
        }
        for glob in ["*.go", "src/*.rs", "./*.rs", "!*.rs", "../**"] {
            assert!(!matches(glob), "{glob}");
        }
    }
}
