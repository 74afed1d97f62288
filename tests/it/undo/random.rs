//! Random trees, random turns and random edits by the user: undo restores, and redo returns, byte for byte.
//!
//! `PAICLI_UNDO_SEEDS=500` runs more seeds than the usual few.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use parking_lot::Mutex;

use super::project::*;
use crate::support::*;

const NAMES: [&[u8]; 5] = [b"a", b"b c", "报表".as_bytes(), b"\xff[x]", b"line\nbreak"];
const FILE_MODES: [&str; 5] = ["644", "600", "755", "444", "2750"];
const FOLDER_MODES: [&str; 3] = ["755", "700", "1777"];
/// The agent and the user take every other line of this file.
const SHARED: &str = "shared.txt";
const SHARED_LINES: usize = 8;

/// Few names at few depths, so that changes often meet on one path.
fn path(rng: &mut Rng) -> Vec<u8> {
    let parts = (0..rng.usize(1..=3)).map(|_| NAMES[rng.usize(..NAMES.len())]);
    std::iter::once(&b"tree"[..]).chain(parts).collect::<Vec<_>>().join(&b'/')
}

/// A script of random changes under `tree/`. Those that make no sense there just fail.
fn mischief(rng: &mut Rng, changes: usize) -> Vec<u8> {
    let mut script = b"set +e; exec 2>&-\n".to_vec();
    for _ in 0..changes {
        let content = format!("'{}\\r\\n\\{:o}{}'", rng.u8(..3), rng.u8(..), "\\n".repeat(rng.usize(..2)));
        let (file_mode, folder_mode) = (rng.choice(FILE_MODES).unwrap(), rng.choice(FOLDER_MODES).unwrap());
        let change = match rng.usize(..9) {
            0 | 1 => format!(r#"mkdir -p "${{p%/*}}"; rm -rf "$p"; printf {content} > "$p""#),
            2 => format!(r#"printf {content} >> "$p""#),
            3 => r#"rm -rf "$p""#.into(),
            4 => r#"rm -f "$p"; mkdir -p "$p""#.into(),
            5 => format!(r#"rm -rf "$p"; ln -s nowhere/{} "$p""#, rng.u8(..3)),
            6 => r#"[ -e "$p" ] && rm -rf "$q" && mv "$p" "$q""#.into(),
            _ => format!(r#"if [ -d "$p" ]; then chmod {folder_mode} "$p"; else chmod {file_mode} "$p"; fi"#),
        };
        script.extend([b"p='", &*path(rng), b"'; q='", &*path(rng), b"'; ", change.as_bytes(), b"\n"].concat());
    }
    [script, b"true".into()].concat()
}

fn run_as_user(work: &Path, script: &[u8]) {
    assert!(Command::new("sh").arg("-c").arg(OsStr::from_bytes(script)).current_dir(work).status().unwrap().success());
}

/// A change by the user that no turn's change overlaps.
#[derive(Clone)]
struct UserEdit {
    line: usize,
    mark: u32,
}

impl UserEdit {
    fn random(rng: &mut Rng) -> Self {
        Self { line: rng.usize(..SHARED_LINES / 2) * 2, mark: rng.u32(..) }
    }

    fn of_shared(&self, old: &[u8]) -> Vec<u8> {
        let line = format!("<{}>", self.line);
        String::from_utf8_lossy(old).replace(&line, &format!("{line} user {}", self.mark)).into_bytes()
    }

    fn make(&self, work: &Path) {
        fs::write(work.join(SHARED), self.of_shared(&fs::read(work.join(SHARED)).unwrap())).unwrap();
        fs::write(work.join("own"), self.mark.to_string()).unwrap();
    }

    fn expect_in(&self, tree: &mut Tree) {
        tree.entry(SHARED.into()).and_modify(|(_, bytes)| *bytes = self.of_shared(bytes));
        tree.entry("own".into()).and_modify(|(_, bytes)| *bytes = self.mark.to_string().into());
    }
}

fn random_call(project: &Project, rng: &mut Rng) -> (&'static str, Value) {
    let mark = rng.u32(..);
    match rng.usize(..5) {
        0 => write(&format!("made/{}/{mark}.txt", rng.u8(..2)), "new\n"),
        1 => edit("ignored.cfg", "end", &format!("{mark}\nend")),
        2 => {
            let line = format!("<{}>", rng.usize(..SHARED_LINES / 2) * 2 + 1);
            edit(SHARED, &line, &format!("{line} agent {mark}"))
        }
        _ => project.run_script(mischief(rng, 6)),
    }
}

/// Runs a turn during which the user edits between calls, and returns those edits.
fn random_turn(project: &Project, rng: &mut Rng) -> Vec<UserEdit> {
    let mut replies: Vec<_> = (0..rng.usize(..5)).map(|_| calls([random_call(project, rng)])).collect();
    replies.push(say("done"));
    let edits: Vec<_> = replies.iter().map(|_| rng.bool().then(|| UserEdit::random(rng))).collect();
    let (steps, work) = (Mutex::new(replies.into_iter().zip(edits.clone())), project.work.clone());
    let model = Model::answering(move |_| {
        let (reply, edit) = steps.lock().next().unwrap();
        edit.inspect(|edit| edit.make(&work));
        reply
    });
    project.turn_with(&model, &["-p", "go"]);
    edits.into_iter().flatten().collect()
}

fn random_project(seed: u64) -> (Project, Rng) {
    println!("seed {seed}");
    let (project, mut rng) = (Project::new(seed % 2 == 1), Rng::with_seed(seed));
    project.write(SHARED, (0..SHARED_LINES).map(|line| format!("<{line}>\n")).collect::<String>());
    [(".gitignore", "*.cfg\n"), ("ignored.cfg", "end\n"), ("own", ""), ("tree/a", "")]
        .into_iter()
        .for_each(|(path, text)| project.write(path, text));
    run_as_user(&project.work, &mischief(&mut rng, 20));
    (project, rng)
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PAICLI_UNDO_SEEDS").map_or(6, |count| count.parse().unwrap())
}

#[test]
fn undo_restores_all_but_the_users_edits_and_redo_returns() {
    for (project, mut rng) in seeds().map(random_project) {
        // The tree before each turn, with all that the user has done since.
        let mut goals: Vec<Tree> = Vec::new();
        for _ in 0..3 {
            goals.push(project.tree());
            let (during, after) = (random_turn(&project, &mut rng), UserEdit::random(&mut rng));
            after.make(&project.work);
            during.iter().chain([&after]).for_each(|edit| goals.iter_mut().for_each(|goal| edit.expect_in(goal)));
        }
        let mut undone = Vec::new();
        while !goals.is_empty() {
            let turns = rng.usize(1..=goals.len());
            undone.push(project.tree());
            project.run(&["undo", &turns.to_string()]).ok();
            project.assert_tree(&goals.split_off(goals.len() - turns)[0]);
        }
        for tree in undone.iter().rev() {
            project.run(&["redo"]).ok();
            project.assert_tree(tree);
        }
    }
}

#[test]
fn after_any_edits_undo_is_all_or_nothing_and_redo_returns_even_after_force() {
    for (project, mut rng) in seeds().map(random_project) {
        let before = project.tree();
        project.turn([project.run_script(mischief(&mut rng, 12))]);
        let after = project.tree();
        run_as_user(&project.work, &mischief(&mut rng, 6));
        let edited = project.tree();

        let is_forced = project.run(&["undo"]).code == Some(1);
        if is_forced {
            project.assert_tree(&edited);
            project.run(&["undo", "--force"]).ok();
        }
        let undone = project.tree();
        let differs = |a: &Tree, b: &Tree, path: &Path| a.get(path) != b.get(path);
        let is_near = |a: &Tree, b: &Tree, path: &PathBuf| {
            let others = a.keys().chain(b.keys());
            others.filter(|other| other.starts_with(path) || path.starts_with(other)).any(|other| differs(a, b, other))
        };
        for path in before.keys().chain(after.keys()).chain(edited.keys()) {
            assert!(is_near(&after, &edited, path) || !differs(&undone, &before, path), "{path:?} was not restored");
            assert!(
                is_near(&before, &after, path) || !differs(&undone, &edited, path),
                "{path:?} lost the user's edit"
            );
        }
        project.run(&["redo"]).ok();
        project.assert_tree(&edited);
    }
}
