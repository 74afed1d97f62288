//! What Windows' own programs would destroy. The text for `cmd` and PowerShell is never proven to only read, so this
//! needs no grammar of theirs: it only looks for the plain spellings of a disaster.

use super::options::listed;

const SHELLS: &str = "cmd powershell pwsh";
const REMOVERS: &str = "rd rmdir del erase rm ri remove-item";
const FORMATTERS: &str = "diskpart format-volume clear-disk";
const HOME_VARIABLES: [&str; 4] = ["%userprofile%", "$env:userprofile", "$home", "~"];
const SYSTEM_VARIABLES: [(&str, &str); 6] = [
    ("%systemroot%", r"C:\Windows"),
    ("%windir%", r"C:\Windows"),
    ("%systemdrive%", "C:"),
    ("$env:systemroot", r"C:\Windows"),
    ("$env:windir", r"C:\Windows"),
    ("$env:systemdrive", "C:"),
];

/// What a Windows program would do that may be destructive.
#[derive(Debug, PartialEq)]
pub enum Harm {
    /// This path and all below it, which is a disaster only for some paths.
    Removes(String),
    Formats,
    ShutsDown,
}

/// The harms that a call would do, also through `cmd` or PowerShell. `program` is a bare name in lower case.
pub fn harms(program: &str, arguments: &[&str], home: &str) -> Vec<Harm> {
    if !listed(SHELLS, program) {
        return of_program(program, arguments).into_iter().collect();
    }
    // Bash has taken the quotes from a word such as "C:\Program Files".
    let is_path = |word: &str| matches!(word.as_bytes(), [_, b':', ..]);
    let quoted = arguments.iter().map(|word| if is_path(word) { format!("\"{word}\"") } else { word.to_string() });
    let script = quoted.collect::<Vec<_>>().join(" ").to_lowercase();
    let mut harms = Vec::new();
    for statement in script.split(['&', '|', ';', '\n', '{', '}']) {
        let words = words_of(statement);
        let start = words.iter().position(|word| !word.starts_with(['/', '-'])).unwrap_or(words.len());
        let [name, rest @ ..] = &words[start..] else { continue };
        let name = name.trim_end_matches(".exe").trim_end_matches(".com");
        harms.extend(of_program(name, rest));
        let is_recursive = rest.iter().any(|word| (word.contains("/s") && is_switch(word)) || word.starts_with("-r"));
        if listed(REMOVERS, name) && is_recursive {
            let paths = rest.iter().filter(|word| !is_switch(word));
            harms.extend(paths.map(|path| Harm::Removes(expanded(path, home))));
        }
    }
    harms
}

fn of_program(program: &str, arguments: &[&str]) -> Option<Harm> {
    let is_drive = |word: &&str| matches!(word.trim_end_matches(['\\', '/']).as_bytes(), [_, b':']);
    match program {
        "format" if arguments.iter().any(is_drive) => Some(Harm::Formats),
        "shutdown" | "stop-computer" | "restart-computer" => Some(Harm::ShutsDown),
        _ => listed(FORMATTERS, program).then_some(Harm::Formats),
    }
}

/// Such as `-Force`, `/q` or `/s/q`. Git Bash needs the slash doubled.
fn is_switch(word: &str) -> bool {
    word.starts_with('-') || (word.len() > 1 && word.starts_with('/') && word.split('/').all(|part| part.len() <= 1))
}

fn words_of(statement: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (at, piece) in statement.split(['"', '\'']).enumerate() {
        if at % 2 == 1 {
            words.push(piece);
        } else {
            words.extend(piece.split_whitespace());
        }
    }
    words
}

fn expanded(path: &str, home: &str) -> String {
    let mut variables = HOME_VARIABLES.iter().map(|name| (*name, home)).chain(SYSTEM_VARIABLES);
    variables.find_map(|(name, value)| Some(format!("{value}{}", path.strip_prefix(name)?))).unwrap_or(path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn disasters_are_found_in_what_cmd_and_powershell_are_given() {
        let removes = |path: &str| vec![Harm::Removes(path.into())];
        let cases: [(&str, &[&str], Vec<Harm>); 12] = [
            ("cmd", &["/c", r"rd /s /q C:\"], removes(r"c:\")),
            ("cmd", &["//c", "RMDIR", "//s", r"C:\Program Files"], removes(r"c:\program files")),
            ("cmd", &["/c", r"echo a && del /s/q %USERPROFILE%\*"], removes(r"C:\Users\li\*")),
            ("powershell", &["-Command", "Remove-Item -Recurse -Force $env:windir"], removes(r"C:\Windows")),
            ("pwsh", &["-c", "rm -r 'build dir'"], removes("build dir")),
            ("cmd", &["/c", "format.com D: /q"], vec![Harm::Formats]),
            ("format", &["D:"], vec![Harm::Formats]),
            ("diskpart", &[], vec![Harm::Formats]),
            ("powershell", &["Stop-Computer"], vec![Harm::ShutsDown]),
            ("cmd", &["/c", r"del C:\a.txt"], vec![]),
            ("cmd", &["/c", "npm run format && echo shutdown"], vec![]),
            ("format", &["src"], vec![]),
        ];
        for (program, arguments, expected) in cases {
            assert_eq!(harms(program, arguments, r"C:\Users\li"), expected, "{program} {arguments:?}");
        }
    }
}
