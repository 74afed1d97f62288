//! Finding the bash of Git for Windows. The `bash.exe` on `PATH` is often WSL's, which sees other files.

use std::fmt;

use crate::i18n::message;

/// The second is Claude Code's.
const NAMING_VARIABLES: [&str; 2] = ["PAICLI_GIT_BASH", "CLAUDE_CODE_GIT_BASH_PATH"];
/// A variable, and where under its folder an installer puts Git.
const INSTALL_FOLDERS: [(&str, &str); 5] = [
    ("ProgramFiles", "Git"),
    ("ProgramW6432", "Git"),
    ("ProgramFiles(x86)", "Git"),
    ("LOCALAPPDATA", r"Programs\Git"),
    ("USERPROFILE", r"scoop\apps\git\current"),
];
/// Where WSL's launchers are.
const WSL_FOLDERS: [&str; 4] = ["system32", "syswow64", "sysnative", "windowsapps"];

#[derive(Debug, PartialEq)]
pub enum NoBash {
    NotInstalled,
    /// This variable names something else.
    Misnamed(&'static str),
}

impl fmt::Display for NoBash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::NotInstalled => message!(
                "commands need Git Bash, which was not found. Install Git for Windows with `winget install Git.Git`, \
                 or set PAICLI_GIT_BASH to its bash.exe. The file tools work without it"
            ),
            Self::Misnamed(variable) => message!(
                "%{variable} names a missing file, or the bash of WSL. Set it to the full path of bin/bash.exe in \
                 Git for Windows",
                variable
            ),
        };
        message.fmt(f)
    }
}

impl std::error::Error for NoBash {}

/// Git's `bin\bash.exe`, which sets `PATH` up for its tools: where a variable says, beside the `git.exe` on `PATH`, or
/// in a usual folder.
pub fn find<'a>(variable: impl Fn(&str) -> Option<&'a str>, is_file: impl Fn(&str) -> bool) -> Result<String, NoBash> {
    let is_usable = |path: &String| is_full(path) && !is_wsl(path) && is_file(path);
    for name in NAMING_VARIABLES {
        if let Some(path) = variable(name).map(tidied).filter(|path| !path.is_empty()) {
            return Some(path).filter(is_usable).ok_or(NoBash::Misnamed(name));
        }
    }
    let mut installs = Vec::new();
    for folder in variable("PATH").unwrap_or_default().split(';').map(tidied).filter(|folder| is_full(folder)) {
        if is_file(&format!(r"{folder}\git.exe")) {
            // It is in `cmd`, `bin` or `mingw64\bin`.
            let above = folder.rmatch_indices('\\').take(2).filter_map(|(at, _)| folder.get(..at));
            installs.extend(above.map(String::from));
        }
    }
    for (name, inner) in INSTALL_FOLDERS {
        installs.extend(variable(name).map(|folder| format!(r"{}\{inner}", tidied(folder))));
    }
    installs.iter().map(|install| format!(r"{install}\bin\bash.exe")).find(is_usable).ok_or(NoBash::NotInstalled)
}

fn tidied(path: &str) -> String {
    path.trim().trim_matches('"').replace('/', "\\").trim_end_matches('\\').into()
}

/// A relative path could find a program that a project holds.
fn is_full(path: &str) -> bool {
    matches!(path.as_bytes(), [_, b':', b'\\', ..] | [b'\\', b'\\', ..])
}

fn is_wsl(path: &str) -> bool {
    path.split('\\').any(|part| WSL_FOLDERS.iter().any(|folder| part.eq_ignore_ascii_case(folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WSL: &str = r"C:\Windows\System32\bash.exe";
    const STORE_WSL: &str = r"C:\Users\li\AppData\Local\Microsoft\WindowsApps\bash.exe";
    const USUAL: &str = r"C:\Program Files\Git\bin\bash.exe";
    const PORTABLE: &str = r"D:\工具\Git\bin\bash.exe";

    fn found(variables: &[(&str, &str)], files: &[&str]) -> Result<String, NoBash> {
        let variable = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
        find(variable, |path| files.contains(&path))
    }

    #[test]
    fn a_variable_comes_first_then_the_git_on_the_path_then_the_usual_folder() {
        let files = [USUAL, PORTABLE, r"D:\工具\Git\cmd\git.exe", r"D:\工具\Git\mingw64\bin\git.exe"];
        let usual = ("ProgramFiles", r"C:\Program Files");
        assert_eq!(found(&[usual], &files).unwrap(), USUAL);
        for path in [r"C:\Windows;D:\工具\Git\cmd\", r#""D:/工具/Git/mingw64/bin""#] {
            assert_eq!(found(&[usual, ("PATH", path)], &files).unwrap(), PORTABLE);
            for name in NAMING_VARIABLES {
                assert_eq!(found(&[("PATH", path), (name, USUAL)], &files).unwrap(), USUAL);
            }
        }
    }

    #[test]
    fn neither_wsl_nor_a_projects_bash_is_taken() {
        let path = r"C:\Windows\System32;C:\Users\li\AppData\Local\Microsoft\WindowsApps;tools\cmd";
        let files = [WSL, STORE_WSL, r"tools\cmd\git.exe", r"tools\bin\bash.exe"];
        assert_eq!(found(&[("PATH", path)], &files), Err(NoBash::NotInstalled));
        for named in [WSL, STORE_WSL, r"tools\bin\bash.exe", USUAL] {
            assert_eq!(found(&[("PAICLI_GIT_BASH", named)], &files), Err(NoBash::Misnamed("PAICLI_GIT_BASH")));
        }
    }
}
