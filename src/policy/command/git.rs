//! The parts of git that only read, and those that write all over the repository.

use std::path::PathBuf;

use git2::Repository;

use super::Word;
use super::options::{any_gives, listed, operands};
use super::readers::{Objection, Operands, Proof, Reader, SEARCH_VALUES};
use super::surroundings::Surroundings;
use crate::platform::program_name;

const READING: &str = "status log show diff blame annotate shortlog whatchanged describe grep ls-files ls-tree \
                       rev-parse rev-list cat-file merge-base name-rev show-ref show-branch for-each-ref cherry \
                       range-diff diff-tree diff-files diff-index count-objects check-ignore check-attr version";
/// Each global option is one more level of recursion.
const MAX_WORDS: usize = 100;
const GLOBAL_OPTIONS: &str = "--no-pager -P --no-optional-locks --literal-pathspecs";

const ARGUMENTS: Reader = Reader {
    programs: "git",
    operands: Operands::Paths,
    acting: "--output --ext-diff --textconv --filters --open-files-in-pager -O --help --show-signature",
    valued: "-S -G -L -e -n --grep --author --format --pretty --since --until",
};

/// For `branch` and `tag`, which make a new one of any other operand.
const LISTING_OPTIONS: &str = "-a -r -v -vv -av -avv -va -n --all --remotes --verbose --show-current --no-color \
                               --color --sort --format --column -i";
const LISTING_MODES: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const CONFIG_OPTIONS: &str =
    "--get --get-all --get-regexp --list -l --local --global --system --show-origin --show-scope";

/// Proves that git only reads when it is given these arguments.
pub fn prove(arguments: &[Word], around: &Surroundings) -> Proof {
    let [first, rest @ ..] = arguments else { return Ok(()) };
    if !first.is_plain() {
        return Err(Objection::unseen(first, true));
    }
    match (first.text.as_str(), rest) {
        ("--version", []) => Ok(()),
        ("-C", [folder, rest @ ..]) if folder.is_plain() && arguments.len() < MAX_WORDS => {
            prove(rest, &around.within(&folder.text))?;
            ARGUMENTS.prove("git", std::slice::from_ref(folder), around)
        }
        (option, _) if listed(GLOBAL_OPTIONS, option) && arguments.len() < MAX_WORDS => prove(rest, around),
        ("grep", _) => Reader { operands: Operands::PatternThenPaths, valued: SEARCH_VALUES, ..ARGUMENTS }
            .prove("git", rest, around),
        (name, _) if listed(READING, name) => ARGUMENTS.prove("git", rest, around),
        (name, _) if only_lists(name, rest) && rest.iter().all(Word::is_plain) => ARGUMENTS.prove("git", rest, around),
        (name, _) => Err(Objection::unknown(&format!("git {name}"))),
    }
}

/// The subcommand and its operands.
pub fn operands_of(arguments: &[Word]) -> Vec<&str> {
    operands(arguments, "-C -c --git-dir --work-tree -m").into_iter().map(|word| word.text.as_str()).collect()
}

/// Whether the call `words`, run in one of `folders`, has git rewrite files all over the workspace's repository.
pub fn rewrites_repository(words: &[Word], folders: &[PathBuf], around: &Surroundings) -> bool {
    let [program, arguments @ ..] = words else { return false };
    if program_name(&program.text) != "git" || !rewrites_working_tree(arguments, around) {
        return false;
    }
    // In a nested repository, git leaves ours alone.
    let top = around.guard.workspace.top();
    folders.iter().any(|folder| folder.ancestors().find(|above| above.join(".git").exists()) == Some(top))
}

/// Whether git may rewrite files anywhere in the working tree, whichever folder it runs in.
fn rewrites_working_tree(arguments: &[Word], around: &Surroundings) -> bool {
    let has = |options| any_gives(arguments, options);
    let ends_in_paths = arguments.iter().rev().skip(1).any(|word| word.text == "--");
    match operands_of(arguments)[..] {
        ["checkout" | "restore", .., ":/"] => !has("--staged") || has("--worktree"),
        // A new branch changes no file unless it is given a start.
        ["checkout", ref rest @ ..] if has("-b -B --orphan") => rest.len() > 1,
        ["switch", ref rest @ ..] if has("-C --create --force-create") => rest.len() > 1,
        ["checkout", name] => !ends_in_paths && is_revision(name, around),
        // In `git switch -c NAME`, the name was taken for the value of git's own `-c`.
        ["switch", _, ..] => true,
        ["stash"] | ["stash", "push"] | ["stash", "save" | "pop" | "apply", ..] => true,
        ["reset", ..] => has("--hard --merge --keep"),
        ["bisect", step, ..] => !listed("log view visualize terms", step),
        ["merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "am", ..] => true,
        _ => false,
    }
}

/// A name that could be a path is a revision if git knows one by it. Any other may be a branch that is yet to be made.
fn is_revision(name: &str, around: &Surroundings) -> bool {
    let may_be_path = name.contains(['.', '*']) || around.places(name).iter().any(|place| place.exists());
    !may_be_path || Repository::open(around.guard.workspace.top()).is_ok_and(|git| git.revparse_single(name).is_ok())
}

/// For the subcommands that both show and change things.
fn only_lists(name: &str, arguments: &[Word]) -> bool {
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let options = || texts.iter().filter(|text| text.starts_with('-')).filter_map(|text| text.split('=').next());
    let given = operands(arguments, "");
    match (name, texts.as_slice()) {
        ("branch" | "tag", _) => {
            // Given apart from its value, such an option could swallow the `--list` after it.
            let is_whole = !texts.iter().any(|text| listed("--sort --format", text));
            is_whole
                && options().all(|option| listed(LISTING_OPTIONS, option) || listed(LISTING_MODES, option))
                && (given.is_empty() || options().any(|option| listed(LISTING_MODES, option)))
        }
        ("config", _) => {
            options().all(|option| listed(CONFIG_OPTIONS, option))
                && matches!(given.as_slice(), [] | [_])
                && given.iter().all(|key| key.text.contains('.') && texts.last() == Some(&key.text.as_str()))
        }
        ("remote", [] | ["-v" | "--verbose"] | ["get-url", _]) => true,
        ("stash", ["list" | "show", ..]) | ("worktree", ["list", ..]) | ("submodule", [] | ["status"]) => true,
        ("reflog", ["show", ..]) => true,
        ("reflog", _) => given.iter().all(|word| word.text == "HEAD" || word.text.parse::<u32>().is_ok()),
        ("symbolic-ref", ["HEAD"] | ["--short", "HEAD"]) => true,
        _ => false,
    }
}
