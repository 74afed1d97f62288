//! The names of programs.

const ENDINGS: [&str; 4] = [".exe", ".com", ".cmd", ".bat"];

/// A program's name in lower case, without its folder and ending: `C:\Git\cmd\GIT.EXE` is `git`.
pub fn name_of(written: &str) -> String {
    let name = written.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(' ').to_lowercase();
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_has_one_name_however_it_is_written() {
        for written in ["git", "GIT", "git.exe", "Git.EXE", r"C:\Git\cmd\git.exe", "/c/Git/cmd/git", r"..\git.cmd"] {
            assert_eq!(name_of(written), "git", "{written}");
        }
        assert_eq!(name_of("python3.12"), "python3.12");
        assert_eq!(name_of("."), ".");
    }
}
