//! The scripts that a hook's command names. A file that it only reads or writes is not among them.

use std::path::{Path, PathBuf};

use super::rules::RuleOrigin;

/// A program that runs the file given to it, or a word on the way to that file.
const LAUNCHERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "fish", "source", ".", "exec", "env", "nohup", "timeout", "xargs", "python", "uv",
    "uvx", "poetry", "pipenv", "run", "node", "npx", "pnpm", "yarn", "tsx", "ts-node", "bun", "bunx", "deno", "ruby",
    "perl", "php", "lua", "go", "pwsh",
];
const KEYWORDS: &[&str] = &["if", "then", "else", "elif", "do", "while", "until", "!", "{", "time", "command"];
const SCRIPT_ENDINGS: &[&str] = &["sh", "bash", "py", "js", "mjs", "cjs", "ts", "mts", "rb", "pl", "php"];
const MAX_NESTING: usize = 3;

/// The scripts that a hook's command runs, as sorted absolute paths. With `arguments`, `command` is a program.
pub fn named_by(command: &str, arguments: Option<&[String]>, origin: &RuleOrigin) -> Vec<PathBuf> {
    let mut search = Search { origin, folder: origin.workspace.clone(), found: Vec::new() };
    match arguments {
        Some(arguments) => search.program(&[&[command.to_string()], arguments].concat(), 0),
        None => search.line(command, 0),
    }
    search.found.sort();
    search.found.dedup();
    search.found
}

struct Search<'a> {
    origin: &'a RuleOrigin,
    /// Where the last `cd` led.
    folder: PathBuf,
    found: Vec<PathBuf>,
}

impl Search<'_> {
    fn line(&mut self, line: &str, depth: usize) {
        let mut line = line.to_string();
        for root in ["$(git rev-parse --show-toplevel)", "$(pwd)", "${PWD}", "$PWD"] {
            line = line.replace(root, "${CLAUDE_PROJECT_DIR}");
        }
        // Quotes are first ignored and then heeded, so that neither `"$(a.sh)"` nor `"a (1).sh"` is missed.
        for part in line.split([';', '&', '|', '\n', '(', ')', '`']).chain([line.as_str()]) {
            let loose = || part.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
            self.program(&shlex::split(part).unwrap_or_else(loose), depth);
        }
    }

    fn program(&mut self, words: &[String], depth: usize) {
        let mut is_launched = false;
        let mut has_program = false;
        let mut words = words.iter().take_while(|word| !word.contains('>') || word.contains(' ')).peekable();
        while let Some(word) = words.next() {
            let name = word.rsplit('/').next().unwrap_or_default();
            let is_setting = word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', ' ']));
            let has_script_ending = name.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
            if word == "cd" && !has_program {
                if let Some(path) = words.next().and_then(|folder| self.path(folder)).filter(|path| path.is_dir()) {
                    self.folder = path;
                }
                return;
            } else if word == "-c" && is_launched && depth < MAX_NESTING {
                return self.line(words.next().map_or("", String::as_str), depth + 1);
            } else if has_program || is_setting {
                // An option's value may have been taken for the program, and a variable may hold the script.
                if has_script_ending && (is_launched || is_setting) {
                    self.add(word.split_once('=').map_or(word, |(_, value)| value));
                }
            } else if LAUNCHERS.contains(&name) || name.starts_with("python") && !has_script_ending {
                is_launched = true;
            } else if !word.starts_with(['-', '<']) && !KEYWORDS.contains(&word.as_str()) {
                has_program = true;
                if is_launched || word.contains('/') {
                    self.add(word);
                }
            }
        }
    }

    fn add(&mut self, word: &str) {
        self.found.extend(self.path(word).filter(|path| !path.is_dir()));
    }

    /// `None` if the word holds a variable that is known only when it runs.
    fn path(&self, word: &str) -> Option<PathBuf> {
        let root = Some(self.origin.workspace.as_path());
        let home = self.origin.user_home.as_deref();
        let starts: [(&str, Option<&Path>); _] = [
            ("$CLAUDE_PROJECT_DIR", root),
            ("${CLAUDE_PROJECT_DIR", root),
            ("$HOME", home),
            ("${HOME", home),
            ("~", home),
        ];
        for (start, folder) in starts {
            if let Some(rest) = word.strip_prefix(start) {
                let rest = if start.contains('{') { rest.split_once('}')?.1 } else { rest };
                return Some(folder?.join(rest.trim_start_matches('/')).components().collect());
            }
        }
        (!word.contains('$')).then(|| crate::platform::reached_from(&self.folder, word).components().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_told_from_the_files_that_a_hook_works_on() {
        let origin = RuleOrigin::in_workspace("", Path::new("/none/w"), Some("/none/h".into()));
        let cases = [
            (r#""$CLAUDE_PROJECT_DIR"/tools/a.sh --fix"#, Some("/none/w/tools/a.sh")),
            (r#"bash "${CLAUDE_PROJECT_DIR:-.}/my tools/a""#, Some("/none/w/my tools/a")),
            ("jq -r .x | uv run --script hooks/a.py >> log.txt", Some("/none/w/hooks/a.py")),
            ("if true; then ./a; fi", Some("/none/w/a")),
            ("sh -c 'A=1 python3.12 ~/a.py'", Some("/none/h/a.py")),
            ("cat TODO.md >> logs/all.txt", None),
            ("ruff format src/app.py", None),
        ];
        for (command, script) in cases {
            assert_eq!(named_by(command, None, &origin), Vec::from_iter(script.map(PathBuf::from)), "{command}");
        }
    }
}
