//! What a command visibly does that neither the sandbox stops nor undo takes back.

use std::path::{Path, PathBuf};

use super::findings::{GitEffect, Loss};
use super::options::{any_gives, listed, operands};
use super::surroundings::Surroundings;
use super::{Analysis, Word, is_interpreter};
use crate::config::Config;
use crate::platform::RealPath;
use crate::platform::program_name;
use crate::policy::paths::PathGuard;
use crate::workspace::Workspace;

/// A file in these makes git or an agent run a program later, outside the sandbox.
const SETTINGS: &[&str] =
    &[".git/hooks", ".git/config", ".husky", ".paicli", ".claude", ".codex", ".cursor", ".gemini", ".mcp.json"];
/// A folder with more entries is taken to hold something that was not saved.
const MAX_CHECKED_ENTRIES: usize = 20_000;

/// Why the command needs approval in the mode `sandboxed`, if it does.
pub fn beyond_undo(analysis: &Analysis, guard: &PathGuard, config: &Config) -> Option<Loss> {
    analysis.placed.iter().find_map(|placed| {
        let around = Surroundings { guard, folders: placed.folders.clone() };
        let (first, arguments) = placed.words.split_first()?;
        let program = &*program_name(&first.text);
        names_guarded_file(program, arguments, &around)
            .or_else(|| if program == "git" { git_loss(arguments) } else { None })
            .or_else(|| destroys_unsaved(program, arguments, &around, config))
    })
}

fn names_guarded_file(program: &str, arguments: &[Word], around: &Surroundings) -> Option<Loss> {
    let mut names: Vec<String> = arguments.iter().flat_map(|word| spellings(word, around)).collect();
    if is_interpreter(program) {
        let in_code = arguments.iter().flat_map(|word| word.text.split(['\'', '"', ' ', '(', ')', ',']));
        names.extend(in_code.filter(|name| name.contains('.')).map(String::from));
    }
    names.iter().filter(|name| !name.is_empty() && !name.contains('\n')).find_map(|name| {
        let value = name.rsplit(['=', ':']).next().unwrap_or(name);
        let places = around.places(value);
        if places.iter().any(|place| is_setting(place.strip_prefix(around.guard.root()).unwrap_or(place))) {
            return Some(Loss::NamesSettings(value.into()));
        }
        let is_file =
            program.starts_with('>') || value.starts_with(".env") || places.iter().any(|place| place.exists());
        (is_file && around.is_secret(value)).then(|| Loss::NamesSecret(value.into()))
    })
}

fn is_setting(path: &Path) -> bool {
    path.ancestors().any(|part| SETTINGS.iter().any(|name| part.ends_with(name)))
}

/// The word itself, or what its wildcards match.
fn spellings(word: &Word, around: &Surroundings) -> Vec<String> {
    if !word.is_glob {
        return vec![word.text.clone()];
    }
    // With too many matches to list, the whole folder stands for them.
    let folder = || vec![word.text.rsplit_once('/').map_or(".", |(folder, _)| folder).into()];
    around.matches(&word.text).unwrap_or_else(folder)
}

fn git_loss(arguments: &[Word]) -> Option<Loss> {
    let given = super::git::operands_of(arguments);
    let operand = |at: usize| given.get(at).copied().unwrap_or_default();
    let has = |options| any_gives(arguments, options);
    let effect = match operand(0) {
        "stash" if listed("drop clear pop", operand(1)) => GitEffect::RemovesStash,
        "clean" if has("-x -X") && !has("-n --dry-run") => GitEffect::RemovesIgnoredFiles,
        "config" if !operand(2).is_empty() && !operand(1).starts_with("user.") => GitEffect::ChangesSettings,
        "reset" if has("--hard") => GitEffect::DiscardsHistory,
        "commit" if has("--amend") => GitEffect::RewritesHistory,
        "branch" | "tag" if has("-d -D -f -M --delete --force") => GitEffect::ChangesName,
        "checkout" | "switch" if has("-B --force-create") => GitEffect::MovesBranch,
        "push" => GitEffect::ChangesRemote,
        "reflog" if listed("expire delete", operand(1)) => GitEffect::DiscardsHistory,
        "worktree" if operand(1) == "remove" => GitEffect::RemovesWorktree,
        "rebase" | "filter-branch" | "filter-repo" | "update-ref" | "gc" | "prune" => GitEffect::MayDiscardHistory,
        _ => return None,
    };
    Some(Loss::Git { subcommand: operand(0).into(), effect })
}

fn destroys_unsaved(program: &str, arguments: &[Word], around: &Surroundings, config: &Config) -> Option<Loss> {
    let mut given = operands(arguments, if program == "truncate" { "-s" } else { "" });
    let mut only_files = true;
    match program {
        "rm" | "shred" | "unlink" => only_files = false,
        "find" if arguments.iter().any(|word| listed("-delete rm", &word.text)) => {
            given = arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).collect();
            only_files = false;
        }
        ">" | "truncate" | "gzip" | "bzip2" | "xz" => {}
        "tee" if !any_gives(arguments, "-a --append") => {}
        "sed" | "perl" if any_gives(arguments, "-i --in-place") => {}
        "mv" | "cp" => given = given.pop().into_iter().collect(),
        _ => return None,
    }
    let mut names = given.into_iter().flat_map(|word| spellings(word, around));
    let lacks_copy =
        |place: &PathBuf| (!only_files || place.is_file()) && holds_unsaved(place, &around.guard.workspace, config);
    let name = names.find(|name| {
        around.folders.iter().map(|folder| folder.join(name)).any(|path| {
            // A link that is removed takes nothing with it.
            let is_link = !only_files && path.is_symlink();
            !is_link && path.real_path().is_ok_and(|place| lacks_copy(&place))
        })
    })?;
    Some(Loss::DestroysUnsaved(name))
}

/// Whether a snapshot leaves out any file at or under `target`.
fn holds_unsaved(target: &Path, workspace: &Workspace, config: &Config) -> bool {
    let Some(folder) = workspace.folder_of(target) else { return false };
    let files_within = |heeds_ignore_files: bool, max_bytes: Option<u64>| {
        let target = target.to_path_buf();
        let mut walk = ignore::WalkBuilder::new(&folder);
        walk.standard_filters(heeds_ignore_files)
            .hidden(false)
            .ignore(false)
            .require_git(false)
            .max_filesize(max_bytes);
        walk.filter_entry(move |entry| {
            let is_on_the_way = target.starts_with(entry.path()) || entry.path().starts_with(&target);
            is_on_the_way && !(heeds_ignore_files && entry.file_name() == ".git")
        });
        let entries = walk.build().flatten().take(MAX_CHECKED_ENTRIES);
        entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir())).count()
    };
    let all = files_within(false, None);
    all >= MAX_CHECKED_ENTRIES / 2 || all != files_within(true, Some(config.settings.snapshots.max_file_bytes()))
}
