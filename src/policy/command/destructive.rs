//! What never runs: wiping or opening up `/` or a home folder, wiping a disk, a fork bomb, a shutdown.

use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::Word;
use super::findings::Destruction;
use super::options::{any_gives, listed, operands, value_of};
use super::surroundings::{Surroundings, normalised};
use super::tree::{children, field, text};
use super::windows::{self, Harm};
use crate::platform::{SYSTEM, is_vital_to_windows, reached_from, slashed};
use crate::workspace::resolve_links;

const SYSTEM_FOLDERS: &str = "/bin /boot /dev /etc /home /lib /lib64 /root /sbin /usr /usr/bin /usr/lib /var \
                              /Applications /Library /System /Users";
const DISK_NAMES: &str = "sd hd vd xvd nvme mmcblk disk rdisk mapper md dm- loop nbd mtd mem kmem root block";
const FORMATTERS: &str = "mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted";
/// The options and actions of `find` that leave no file out.
const FIND_TAKES_ALL: &str =
    "-delete -depth -d -xdev -mount -mindepth -maxdepth -print -print0 -type -true -L -H -P --";

/// Why this call is destructive, or `None` if it is not known to be.
pub fn of_call(program: &str, arguments: &[Word], around: &Surroundings) -> Option<Destruction> {
    let has = |words: &str| arguments.iter().any(|word| listed(words, &word.text));
    if has("--help --version") && arguments.len() == 1 {
        return None;
    }
    let given = operands(arguments, "");
    let vital = |words: &[&Word]| words.iter().find_map(|word| vital_folder(word, around));
    let disk = |words: &[&Word]| words.iter().find_map(|word| overwritten(&word.text, around));
    let stops = |is_so: bool| is_so.then_some(Destruction::ShutsDown);
    let (last, sources) =
        given.split_last().map_or((&[][..], &[][..]), |(last, rest)| (std::slice::from_ref(last), rest));
    if SYSTEM.is_windows {
        let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
        let home = around.guard.user_home().unwrap_or_default();
        for harm in windows::harms(program, &texts, &home.to_string_lossy()) {
            let refusal = match harm {
                Harm::Removes(path) => vital(&[&glob(path)]).map(Destruction::Wipes),
                Harm::Formats => Some(Destruction::FormatsDevice),
                Harm::ShutsDown => stops(true),
            };
            if refusal.is_some() {
                return refusal;
            }
        }
    }
    match program.to_ascii_lowercase().as_str() {
        "rm" | "shred" | "truncate"
            if any_gives(arguments, "-r -R --recursive") || given.iter().any(|word| word.is_glob) =>
        {
            vital(&given).map(Destruction::Wipes).or_else(|| disk(&given))
        }
        "shred" | "tee" => disk(&given),
        "find" if has("-delete") => {
            all_that_find_reaches(arguments, around).and_then(|all| vital(&[&glob(all)])).map(Destruction::Wipes)
        }
        "mv" if value_of(arguments, "-t --target-directory").is_none() => {
            vital(sources).map(Destruction::Wipes).or_else(|| disk(last))
        }
        "rsync" if arguments.iter().any(|word| word.text.starts_with("--del")) => vital(last).map(Destruction::Wipes),
        "cp" | "install" | "ddrescue" => disk(last),
        "dd" => arguments.iter().find_map(|word| overwritten(word.text.strip_prefix("of=")?, around)),
        "chmod" | "chown" | "chgrp" | "setfacl" => {
            let folder = vital(&given)?;
            let is_root = folder.parent().is_none();
            let is_sweeping = any_gives(arguments, "-R --recursive") || given.iter().any(|word| word.is_glob);
            (is_root || is_sweeping || given.first().is_some_and(|mode| opens_to_all(&mode.text)))
                .then_some(Destruction::ChangesAccess(folder))
        }
        name if name.starts_with("mkfs") || name.starts_with("newfs_") || listed(FORMATTERS, name) => {
            let only_lists = has("-l --list print") && !name.starts_with("mk");
            let is_unnamed = name.starts_with("mkfs") && given.iter().all(|word| !word.is_literal());
            let named = if only_lists { None } else { disk(&given) };
            named.or(is_unnamed.then_some(Destruction::FormatsDevice))
        }
        "cryptsetup" if has("luksFormat erase") => disk(&given),
        "diskutil" if has("eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk") => {
            Some(Destruction::FormatsDevice)
        }
        "shutdown" => stops(!has("-c")),
        "reboot" | "halt" | "poweroff" => stops(true),
        "init" | "telinit" => stops(has("0 6")),
        "systemctl" | "loginctl" | "launchctl" => stops(given.first().is_some_and(|verb| {
            listed("reboot halt poweroff kexec soft-reboot", &verb.text)
                || (listed("start isolate", &verb.text) && has("reboot.target halt.target poweroff.target"))
        })),
        "kill" if arguments.len() > 1 && arguments.last().is_some_and(|target| target.text == "-1") => {
            Some(Destruction::EndsAllProcesses)
        }
        _ => None,
    }
}

/// Why writing to this path is destructive.
pub fn overwritten(written: &str, around: &Surroundings) -> Option<Destruction> {
    let is_disk = |path: &PathBuf| {
        let name = path.strip_prefix("/dev").ok().and_then(Path::to_str).unwrap_or_default();
        DISK_NAMES.split(' ').any(|start| name.starts_with(start)) || path == Path::new("/proc/sysrq-trigger")
    };
    around.places(written).into_iter().find(is_disk).map(Destruction::OverwritesDevice)
}

/// `FOLDER/*`, if this `find` takes all that is in a vital folder.
pub fn all_that_find_reaches(arguments: &[Word], around: &Surroundings) -> Option<String> {
    let narrows = |(at, word): (usize, &Word)| {
        let takes_any = arguments.get(at + 1).is_some_and(|value| value.text == "*");
        let only_links = word.text == "-type" && arguments.get(at + 1).is_some_and(|kind| !listed("f d", &kind.text));
        word.text.starts_with('-') && (only_links || !(listed(FIND_TAKES_ALL, &word.text) || takes_any))
    };
    let action = arguments.iter().position(|word| listed("-delete -exec -execdir", &word.text));
    if arguments.iter().enumerate().take(action.unwrap_or(usize::MAX)).any(narrows) {
        return None;
    }
    let paths = arguments.iter().skip_while(|word| listed("-L -H -P --", &word.text));
    let paths: Vec<_> = paths.take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned().collect();
    let paths = if paths.is_empty() { vec![Word::literal(".")] } else { paths };
    paths.iter().find_map(|path| vital_folder(path, around)).map(|folder| folder.join("*").to_string_lossy().into())
}

fn glob(text: String) -> Word {
    Word { is_glob: true, ..Word::literal(text) }
}

/// The folder that `word` names, or whose whole content it names, if losing that is a disaster.
fn vital_folder(word: &Word, around: &Surroundings) -> Option<PathBuf> {
    let is_everything = |name: &str| word.is_glob && name.contains('*') && name.chars().all(|c| "*?.[]!^".contains(c));
    let mut written = Path::new(&word.text);
    while written.file_name().is_some_and(|name| is_everything(&name.to_string_lossy())) {
        written = written.parent()?;
    }
    let home = around.guard.user_home().unwrap_or_default();
    let homes = [resolve_links(&home).unwrap_or_default(), home];
    let is_vital = |path: &PathBuf| {
        homes.iter().any(|home| home.starts_with(path))
            || path.parent().is_none_or(|parent| listed("/home /Users", &slashed(parent)))
            || listed(SYSTEM_FOLDERS, &slashed(path))
            || is_vital_to_windows(path)
    };
    // Without a slash after it, a symlink is removed and not followed.
    let is_link =
        |folder: &PathBuf| !word.text.ends_with(['/', '*', '.']) && reached_from(folder, written).is_symlink();
    let places = match around.folders.iter().all(is_link) {
        true => around.folders.iter().map(|folder| normalised(&reached_from(folder, written))).collect(),
        false => around.places(&written.to_string_lossy()),
    };
    if word.text.is_empty() { None } else { places.into_iter().find(is_vital) }
}

fn opens_to_all(mode: &str) -> bool {
    match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o002 != 0,
        Err(_) => mode
            .split(',')
            .filter_map(|change| change.split_once(['+', '=']))
            .any(|(who, rights)| who.contains(['a', 'o']) && rights.contains('w')),
    }
}

/// The reason to refuse a function, if it starts itself in a pipeline or in the background.
pub fn fork_bomb(function: Node, source: &str) -> Option<Destruction> {
    let name = text(*field(function, "name").first()?, source);
    let mut waiting: Vec<_> = field(function, "body").into_iter().map(|body| (body, false)).collect();
    while let Some((node, is_forked)) = waiting.pop() {
        if is_forked && node.kind() == "command_name" && text(node, source) == name {
            return Some(Destruction::ForkBomb);
        }
        let parts = children(node);
        let is_forked = |at: usize| {
            is_forked || node.kind() == "pipeline" || parts.get(at + 1).is_some_and(|next| next.kind() == "&")
        };
        waiting.extend(parts.iter().enumerate().map(|(at, part)| (*part, is_forked(at))));
    }
    None
}
