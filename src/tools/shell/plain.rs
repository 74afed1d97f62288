//! Commands that need no shell. Bash takes longer to start than `cat` or `git status` takes to run.

use std::ffi::OsString;

use crate::platform::Program;

/// The readers that models call most. None is built into bash.
const PROGRAMS: &[&str] = &["cat", "diff", "find", "git", "grep", "head", "ls", "nl", "rg", "sed", "tail", "wc"];
/// Even inside quotes, one of these leaves the command to bash.
const SHELL_SIGNS: &str = "|&;<>()$`\\*?[]{}~#!";
/// Variables that make bash do more than start the program.
const BASH_SETTINGS: &[&str] = &["BASH_ENV", "BASH_FUNC_", "BASHOPTS", "SHELLOPTS", "EXECIGNORE"];

/// The one program that `bash` would start for `command`, if that is all that it would do. It lacks only the
/// variables that bash adds, such as `SHLVL` and `_`.
pub fn without_shell(command: &str, bash: &Program) -> Option<Program> {
    let is_setting =
        |name: &OsString| BASH_SETTINGS.iter().any(|set| name.as_encoded_bytes().starts_with(set.as_bytes()));
    let mut words =
        words(command).filter(|_| !bash.environment.keys().any(is_setting))?.into_iter().map(OsString::from);
    Some(Program { name: words.next()?, arguments: words.collect(), ..bash.clone() })
}

fn words(command: &str) -> Option<Vec<String>> {
    let is_plain = !command.contains(|c: char| c.is_control() || SHELL_SIGNS.contains(c));
    let words = is_plain.then(|| shlex::split(command))??;
    PROGRAMS.contains(&words.first()?.as_str()).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_are_those_that_bash_finds() {
        let pieces = [" ", " ", "'", "\"", "a", "-n", "=", "中", "\u{3000}", "%", "^", ",", ":", "@", "+", ".", "/"];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut script, mut expected) = (String::from("cat() { printf '<%s>' cat \"$@\"; echo; }\n"), String::new());
        for _ in 0..2000 {
            let rest: String = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Some(words) = words(&format!("cat {rest}")) {
                script += &format!("cat {rest}\n");
                expected += &format!("<{}>\n", words.join("><"));
            }
        }
        let printed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        assert!(expected.lines().count() > 500);
        assert_eq!(String::from_utf8(printed).unwrap(), expected);
    }

    #[test]
    fn all_else_is_left_to_bash() {
        for command in ["echo a", "A=1 cat a", "cat *.md", "cat ~/a", "cat a\nls", "cat a #b", "cat 'a", "ls | wc", ""]
        {
            assert_eq!(words(command), None, "{command}");
        }
    }
}
