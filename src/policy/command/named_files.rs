//! The files that well-known programs are told to read or change, for the user's rules on paths.

use super::Word;
use super::options::listed;
use super::walk::Walker;

const READERS: &str = "cat head tail less more sed awk grep egrep rg cut sort uniq nl tac od xxd hexdump strings \
                       base64 diff jq yq cp source .";
const WRITERS: &str = "tee rm mv touch truncate unlink shred";

impl Walker<'_> {
    /// Records the files that a well-known program is told to read or change.
    pub fn note_named_files(&mut self, program: &str, arguments: &[Word]) {
        let operands: Vec<_> = arguments.iter().filter(|word| !word.text.starts_with('-')).collect();
        let is_in_place = |word: &Word| word.text.starts_with("-i") || word.text.starts_with("--in-place");
        if listed(READERS, program) {
            for word in &operands {
                let paths = self.paths_of(word);
                // A search pattern or a script is no file.
                self.analysis.read_paths.extend(paths.into_iter().filter(|path| path.exists()));
            }
        }
        let written = match operands.as_slice() {
            all if listed(WRITERS, program) => all,
            [_, files @ ..] if program == "sed" && arguments.iter().any(is_in_place) => files,
            [_, .., last] if listed("cp ln install", program) => std::slice::from_ref(last),
            _ => &[],
        };
        for word in written {
            self.note_written_file(word);
        }
    }

    /// Records every path that `word` may name as written.
    pub fn note_written_file(&mut self, word: &Word) {
        let paths = self.paths_of(word);
        self.analysis.written_paths.extend(paths);
    }

    fn paths_of(&self, word: &Word) -> Vec<std::path::PathBuf> {
        let mut names = vec![word.text.clone()];
        if word.is_glob {
            names.extend(self.around.matches(&word.text).unwrap_or_default());
        }
        names.iter().flat_map(|name| self.around.places(name)).collect()
    }
}
