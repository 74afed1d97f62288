//! What a written path names on Windows, where one file has many spellings and some names are no files at all.
//!
//! Letter case, short names and junctions need a look at the disk, which `true_spelling` takes afterwards.

use std::fmt;

use crate::i18n::message;

const SLASHES: [char; 2] = ['/', '\\'];
const DEVICE_NAMES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];
/// Below a drive, in lower case.
const SYSTEM_FOLDERS: [&str; 8] = [
    "windows",
    "windows/system32",
    "program files",
    "program files (x86)",
    "programdata",
    "progra~1",
    "progra~2",
    "progra~3",
];

/// Why a file tool does not take a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathFlaw {
    Device,
    /// Even a look at it would send the user's credentials to that host.
    OtherShare,
    NoDrive,
    Stream,
    /// Windows drops it, so `.git.` would be `.git`.
    TrailingDot,
}

impl fmt::Display for PathFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Device => message!("Windows takes it for a device, such as NUL or COM1. Use another name"),
            Self::OtherShare => message!("it is on a network share other than the workspace's"),
            Self::NoDrive => message!("it is neither relative nor a full path such as C:/work/a.txt"),
            Self::Stream => message!("on Windows a colon names a hidden stream of a file. Use a name without one"),
            Self::TrailingDot => message!("Windows drops a dot or a space at the end of a name. Leave it out"),
        };
        message.fmt(f)
    }
}

impl std::error::Error for PathFlaw {}

/// Where a written path starts.
#[derive(Debug, PartialEq)]
enum Start<'a> {
    Here,
    Drive(char),
    /// `C:name`, which depends on a current folder that each drive has.
    OnDrive(char),
    Share(&'a str, &'a str),
    /// Git Bash's `/tmp`.
    Temp,
    /// The current drive, or in Git Bash the folder of Git itself.
    Root,
    Device,
}

fn letter(text: &str) -> Option<char> {
    match text.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase().into()),
        _ => None,
    }
}

fn split(written: &str) -> (Start<'_>, Vec<&str>) {
    let parts = written.split(SLASHES).filter(|part| !part.is_empty()).collect::<Vec<_>>();
    let slashes = written.len() - written.trim_start_matches(SLASHES).len();
    let (start, rest) = match (slashes, parts.as_slice()) {
        (0, rest) => match written.split_once(':').and_then(|(drive, after)| Some((letter(drive)?, after))) {
            Some((drive, after)) if after.starts_with(SLASHES) => (Start::Drive(drive), &rest[1..]),
            Some((drive, after)) => return (Start::OnDrive(drive), after.split(SLASHES).collect()),
            None => (Start::Here, rest),
        },
        (2, ["?" | ".", unc, host, share, rest @ ..]) if unc.eq_ignore_ascii_case("unc") => {
            (Start::Share(host, share), rest)
        }
        (2, ["?", drive, rest @ ..]) => {
            (drive.strip_suffix(':').and_then(letter).map_or(Start::Device, Start::Drive), rest)
        }
        (2, ["?" | ".", rest @ ..]) | (1, ["??", rest @ ..]) => (Start::Device, rest),
        (2, [host, share, rest @ ..]) => (Start::Share(host, share), rest),
        (2, [host]) => (Start::Share(host, ""), &[][..]),
        (_, rest) if written.starts_with('\\') => (Start::Root, rest),
        (_, rest) => return split_as_git_bash(rest),
    };
    (start, rest.to_vec())
}

/// Git Bash takes `..` out first, so `/usr/../c` is the drive C.
fn split_as_git_bash<'a>(written: &[&'a str]) -> (Start<'a>, Vec<&'a str>) {
    let parts = without_dots(written);
    if let ["proc", "cygdrive", drive, rest @ ..] | ["cygdrive", drive, rest @ ..] | [drive, rest @ ..] = &parts[..]
        && let Some(drive) = letter(drive)
    {
        return (Start::Drive(drive), rest.to_vec());
    }
    match parts.split_first() {
        Some((&"tmp", rest)) => (Start::Temp, rest.to_vec()),
        _ => (Start::Root, parts),
    }
}

fn without_dots<'a>(written: &[&'a str]) -> Vec<&'a str> {
    let mut parts = Vec::new();
    for part in written {
        match *part {
            "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts
}

/// Whether Windows opens the plain file of just this name.
pub fn check_name(name: &str) -> Result<(), PathFlaw> {
    let stem = name.split(['.', ':']).next().unwrap_or_default().trim_end_matches(' ').to_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_port = port.is_some_and(|port| port.chars().count() == 1 && "0123456789¹²³".contains(port));
    match name {
        "." | ".." => Ok(()),
        _ if is_port || DEVICE_NAMES.contains(&stem.as_str()) => Err(PathFlaw::Device),
        _ if name.contains(':') => Err(PathFlaw::Stream),
        _ if name.ends_with(['.', ' ']) => Err(PathFlaw::TrailingDot),
        _ => Ok(()),
    }
}

fn base_of(start: &Start, folder: &str, temp: &str) -> Result<String, PathFlaw> {
    match start {
        Start::Here => Ok(folder.into()),
        Start::Drive(drive) => Ok(format!(r"{drive}:\")),
        Start::Temp => Ok(temp.into()),
        Start::Share(host, share) => match split(folder).0 {
            Start::Share(own_host, own) if own_host.eq_ignore_ascii_case(host) && own.eq_ignore_ascii_case(share) => {
                Ok(format!(r"\\{own_host}\{own}\"))
            }
            _ => Err(PathFlaw::OtherShare),
        },
        Start::OnDrive(_) | Start::Root => Err(PathFlaw::NoDrive),
        Start::Device => Err(PathFlaw::Device),
    }
}

fn joined(base: &str, parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { base.into() } else { format!(r"{}\{}", base.trim_end_matches('\\'), parts.join(r"\")) }
}

/// The full path that a file tool in `folder` opens for `written`.
pub fn locate(folder: &str, written: &str, temp: &str) -> Result<String, PathFlaw> {
    let (start, parts) = split(written);
    let base = base_of(&start, folder, temp)?;
    parts.iter().try_for_each(|part| check_name(part))?;
    Ok(joined(&base, &parts))
}

/// The file that a command in `folder` may reach by `written`. A stream counts as the file that holds it. A device or
/// another share gets a path without a drive, which is in no workspace and safe to look at.
pub fn reached_from(folder: &str, written: &str, temp: &str) -> String {
    let (start, parts) = split(written);
    let mut parts: Vec<_> = parts.into_iter().map(as_opened).collect();
    let base = match (&start, base_of(&start, folder, temp)) {
        _ if parts.iter().any(|part| check_name(part).is_err()) => return r"\dev\windows".into(),
        (_, Ok(base)) => base,
        (Start::OnDrive(drive), _) if parts.iter().all(|part| part.is_empty()) => format!(r"{drive}:\"),
        (Start::Root, _) => r"\".into(),
        // Any of them may be a disk.
        (Start::Device, _) => return r"\dev\disk".into(),
        _ => {
            parts = without_dots(&parts);
            r"\elsewhere".into()
        }
    };
    joined(&base, &parts)
}

/// The name without what Windows drops from its end.
fn as_opened(name: &str) -> &str {
    match name.split(':').next().unwrap_or_default().trim_end_matches(' ') {
        ".." => "..",
        name => name.trim_end_matches(['.', ' ']),
    }
}

/// Whether a full path is a drive, a folder of the system, or all that one user has.
pub fn is_vital(path: &str) -> bool {
    let (Start::Drive(_) | Start::Root, parts) = split(path) else { return false };
    let inner = without_dots(&parts).join("/").to_lowercase();
    let is_user = inner == "users" || inner.strip_prefix("users/").is_some_and(|name| !name.contains('/'));
    inner.is_empty() || is_user || SYSTEM_FOLDERS.contains(&inner.as_str())
}

/// `\\?\C:\work` as `C:\work`. The standard library adds the prefix again where a path is too long without it.
#[cfg(any(windows, test))]
pub fn without_verbatim_prefix(path: &str) -> String {
    match (path.strip_prefix(r"\\?\UNC\"), path.strip_prefix(r"\\?\")) {
        (Some(share), _) => format!(r"\\{share}"),
        (_, Some(rest)) if matches!(split(rest).0, Start::Drive(_)) => rest.into(),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORK: &str = r"C:\项目\shop";
    const TEMP: &str = r"C:\Users\li\Temp";

    #[test]
    fn every_spelling_of_a_path_gives_the_same_one() {
        let spellings = [
            r"src\a.rs",
            "src/a.rs",
            r"src\/a.rs",
            r"C:\项目\shop\src\a.rs",
            "c:/项目/shop/src/a.rs",
            "/c/项目/shop/src/a.rs",
            "/usr/../C/项目/shop/src/a.rs",
            "/tmp/../c/项目/shop/src/a.rs",
            "/proc/cygdrive/c/项目/shop/src/a.rs",
            r"\\?\C:\项目\shop\src\a.rs",
        ];
        for written in spellings {
            assert_eq!(locate(WORK, written, TEMP).as_deref(), Ok(r"C:\项目\shop\src\a.rs"), "{written}");
            assert_eq!(reached_from(WORK, written, TEMP), r"C:\项目\shop\src\a.rs", "{written}");
        }
        let others = [("", WORK), ("/d", r"D:\"), ("/tmp/x", r"C:\Users\li\Temp\x"), ("../x", r"C:\项目\shop\..\x")];
        for (written, path) in others {
            assert_eq!(locate(WORK, written, TEMP).as_deref(), Ok(path), "{written}");
        }
    }

    #[test]
    fn a_file_tool_refuses_what_is_not_plainly_a_file() {
        let cases: [(PathFlaw, &[&str]); 5] = [
            (PathFlaw::Device, &["nul", "NUL.txt", "a/con", "aux .c", "COM1", "lpt²", "conin$", "prn/a", "nul:"]),
            (PathFlaw::Device, &[r"\\.\PhysicalDrive0", "//./C:/a", r"\\?\GLOBALROOT\a", r"\??\C:\a", r"\\.\pipe\a"]),
            (PathFlaw::Stream, &[".env::$DATA", "a.txt:hidden", ".git::$INDEX_ALLOCATION/config", "C:/a.txt:b"]),
            (PathFlaw::TrailingDot, &[".git./config", ".env ", ".env. .", ".. /a", "..."]),
            (PathFlaw::NoDrive, &["C:a.txt", "C:", "/etc/hosts", r"\Windows", r"\c\a", "/"]),
        ];
        for (flaw, spellings) in cases {
            for written in spellings {
                assert_eq!(locate(WORK, written, TEMP), Err(flaw), "{written}");
            }
        }
        for name in ["console.rs", "null", "com10", "com", "a.nul", "auxiliary", ".gitignore"] {
            assert_eq!(check_name(name), Ok(()), "{name}");
        }
    }

    #[test]
    fn only_the_workspaces_own_share_is_reached() {
        for written in [r"\\nas\team\shop\a", "//NAS/Team/shop/a", r"\\?\UNC\nas\team\shop\a"] {
            assert_eq!(locate(r"\\nas\team\shop", written, TEMP).as_deref(), Ok(r"\\nas\team\shop\a"));
            assert_eq!(locate(r"\\nas\other\shop", written, TEMP), Err(PathFlaw::OtherShare));
            assert_eq!(locate(WORK, written, TEMP), Err(PathFlaw::OtherShare));
            assert_eq!(reached_from(WORK, written, TEMP), r"\elsewhere\shop\a");
        }
        assert_eq!(locate(WORK, r"\\localhost\C$\项目\shop\a", TEMP), Err(PathFlaw::OtherShare));
    }

    #[test]
    fn a_commands_word_is_judged_as_the_file_that_it_may_reach() {
        let cases = [
            (".env::$DATA", r"C:\项目\shop\.env"),
            (".env. ", r"C:\项目\shop\.env"),
            (".git./config", r"C:\项目\shop\.git\config"),
            (".. /a", r"C:\项目\shop\..\a"),
            ("HEAD:src/a.rs", r"C:\项目\shop\HEAD\a.rs"),
            (".", WORK),
            ("D:", r"D:\"),
            ("D:a", r"\elsewhere\a"),
            ("/", r"\"),
            ("/dev/sda", r"\dev\sda"),
            (r"\\.\PhysicalDrive0", r"\dev\disk"),
            ("con", r"\dev\windows"),
        ];
        for (written, path) in cases {
            assert_eq!(reached_from(WORK, written, TEMP), path, "{written}");
        }
    }

    #[test]
    fn drives_system_folders_and_whole_profiles_are_vital() {
        for path in [r"C:\", r"D:\", r"c:\WINDOWS", r"C:\Windows\System32", r"C:\PROGRA~1", r"C:\Users\li", r"\Users"] {
            assert!(is_vital(path), "{path}");
        }
        for path in [WORK, TEMP, r"C:\Windows\Temp", r"D:\work\windows", "windows"] {
            assert!(!is_vital(path), "{path}");
        }
    }

    #[test]
    fn the_verbatim_prefix_goes_where_the_path_can_do_without() {
        assert_eq!(without_verbatim_prefix(r"\\?\C:\a"), r"C:\a");
        assert_eq!(without_verbatim_prefix(r"\\?\UNC\nas\team\a"), r"\\nas\team\a");
        assert_eq!(without_verbatim_prefix(r"\\?\Volume{1}\a"), r"\\?\Volume{1}\a");
    }
}
