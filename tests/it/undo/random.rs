//! Random trees, random turns and random edits by the user: undo restores, and redo returns, byte for byte.
//!
//! `PAICLI_UNDO_SEEDS=500` or `=100..200` runs other seeds than the usual ones.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use parking_lot::Mutex;

use super::project::*;
use crate::support::*;

const NAMES: [&[u8]; 5] = [b"a", b"b c", "报表".as_bytes(), b"\xff[x]", b"line\nbreak"];
const FILE_MODES: [&str; 5] = ["644", "600", "755", "444", "2750"];
const OPEN_MODES: &[&str] = &["755", "700", "1777"];
const ALL_MODES: &[&str] = &["755", "700", "1777", "555", "644", "300", "0"];
/// Only a background job writes this file.
const JOB_FILE: &str = "job.state";
const LINK_COMMANDS: [&str; 6] = [
    "echo more >> links/a",
    "echo more >> links/b",
    "chmod 600 links/b",
    "rm links/a",
    "ln -f links/b links/c",
    "echo end > links/n; mv links/n links/b",
];
const GIT_COMMANDS: [&str; 7] = [
    "git add shared.txt links",
    "git add -u docs links; git commit -qm $$",
    "git commit -q --amend --allow-empty -m $$",
    "git switch -qc topic/$$",
    "git switch -q --detach",
    "git mv docs/a docs/$$",
    "git rm -qf docs/b",
];
/// The agent and the user take every other line of this file.
const SHARED: &str = "shared.txt";
const SHARED_LINES: usize = 8;

/// Few names at few depths, so that changes often meet on one path.
fn path(rng: &mut Rng) -> Vec<u8> {
    let parts = (0..rng.usize(1..=3)).map(|_| NAMES[rng.usize(..NAMES.len())]);
    std::iter::once(&b"tree"[..]).chain(parts).collect::<Vec<_>>().join(&b'/')
}

/// A script of random changes under `tree/`. Those that make no sense there just fail.
fn mischief(rng: &mut Rng, changes: usize, folder_modes: &[&str]) -> Vec<u8> {
    let mut script = b"set +e; exec 2>&-\n".to_vec();
    for _ in 0..changes {
        let content = format!("'{}\\r\\n\\{:o}{}'", rng.u8(..3), rng.u8(..), "\\n".repeat(rng.usize(..2)));
        let file_mode = rng.choice(FILE_MODES).unwrap();
        let folder_mode = rng.choice(folder_modes).unwrap();
        let change = match rng.usize(..12) {
            9 => r#"[ -f "$p" ] && ln -f "$p" "$q""#.into(),
            10 => format!(r#"mkdir -p "${{p%/*}}"; printf {content} >> "$p"; ln -f "$p" "$q""#),
            11 => format!(r#"chmod {folder_mode} "${{p%/*}}/.""#),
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
    match rng.usize(..if project.exists(".git/refs/heads/main") { 13 } else { 10 }) {
        3 => edit("links/a", "end", &format!("{mark}\nend")),
        4 => project.run_script(format!("set +e; {}; true", rng.choice(LINK_COMMANDS).unwrap())),
        5 if rng.bool() => shell(&format!("(while :; do echo $RANDOM > {JOB_FILE}; sleep 0.03; done) &")),
        10.. => project.run_script(format!("set +e; {}; true", rng.choice(GIT_COMMANDS).unwrap())),
        0 => write(&format!("made/{}/{mark}.txt", rng.u8(..2)), "new\n"),
        1 => edit("ignored.cfg", "end", &format!("{mark}\nend")),
        2 => {
            let line = format!("<{}>", rng.usize(..SHARED_LINES / 2) * 2 + 1);
            edit(SHARED, &line, &format!("{line} agent {mark}"))
        }
        _ => project.run_script(mischief(rng, 6, ALL_MODES)),
    }
}

/// Runs a turn during which the user edits between calls, and returns those edits.
fn random_turn(project: &Project, rng: &mut Rng) -> Vec<UserEdit> {
    let mut replies: Vec<_> = (0..rng.usize(..6)).map(|_| calls([random_call(project, rng)])).collect();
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

/// Of four seeds, two have no git, one has only an index, and one has commits if the real git is there.
fn random_project(seed: u64) -> (Project, Rng) {
    println!("seed {seed}");
    let project = Project::new(seed % 4 == 1);
    let mut rng = Rng::with_seed(seed);
    project.write(SHARED, (0..SHARED_LINES).map(|line| format!("<{line}>\n")).collect::<String>());
    project.write(".gitignore", "*.cfg\n");
    for path in ["ignored.cfg", "own", "tree/a", "links/a", "docs/a", "docs/b", JOB_FILE] {
        project.write(path, "end\n");
    }
    fs::hard_link(project.work.join("links/a"), project.work.join("links/b")).unwrap();
    project.sh(mischief(&mut rng, 20, OPEN_MODES));
    if seed % 4 == 3 && which::which("git").is_ok() {
        project.commit_all("");
        project.sh("echo staged >> docs/a; git add docs/a");
    }
    (project, rng)
}

fn seeds(usual: u64) -> Range<u64> {
    let Ok(wanted) = std::env::var("PAICLI_UNDO_SEEDS") else { return 0..usual };
    let (first, end) = wanted.split_once("..").unwrap_or(("0", &wanted));
    first.parse().unwrap()..end.parse().unwrap()
}

fn changed_paths(a: &Tree, b: &Tree) -> BTreeSet<PathBuf> {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).cloned().collect()
}

fn is_near(path: &Path, others: &BTreeSet<PathBuf>) -> bool {
    others.iter().any(|other| other.starts_with(path) || path.starts_with(other))
}

/// A project after its random turns.
struct Played {
    project: Project,
    /// The tree before each turn, with all that the user has done since.
    goals: Vec<Tree>,
    /// Git's state before each turn. Empty without the real git.
    git_goals: Vec<String>,
}

impl Played {
    fn new(project: Project, rng: &mut Rng) -> Self {
        let mut played = Self { project, goals: Vec::new(), git_goals: Vec::new() };
        for _ in 0..rng.usize(2..=3) {
            played.goals.push(played.tree());
            played.git_goals.extend(played.git_state());
            let mut edits = random_turn(&played.project, rng);
            let last = UserEdit::random(rng);
            last.make(&played.project.work);
            edits.push(last);
            for goal in &mut played.goals {
                for edit in &edits {
                    edit.expect_in(goal);
                }
            }
        }
        played
    }

    /// All but the job's file.
    fn tree(&self) -> Tree {
        let mut tree = self.project.tree();
        tree.remove(Path::new(JOB_FILE));
        tree
    }

    fn git_state(&self) -> Option<String> {
        self.project.exists(".git/refs/heads/main").then(|| self.project.git_state())
    }

    #[track_caller]
    fn assert_tree(&self, expected: &Tree) {
        assert_eq!(changed_paths(&self.tree(), expected), BTreeSet::new());
    }

    #[track_caller]
    fn redo_to(&self, tree: &Tree) {
        self.project.run(&["redo"]).ok();
        self.assert_tree(tree);
    }

    /// An older turn goes wherever no later one has been, and nothing else changes.
    fn check_only(&self, rng: &mut Rng) {
        let now = self.tree();
        let turn = rng.usize(..self.goals.len() - 1);
        let own = changed_paths(&self.goals[turn], &self.goals[turn + 1]);
        let later = changed_paths(&self.goals[turn + 1], &now);
        let ran = self.project.run(&["undo", "--only", &(self.goals.len() - turn).to_string()]);
        if ran.code == Some(1) && own.iter().any(|path| is_near(path, &later)) {
            return self.assert_tree(&now);
        }
        ran.ok();
        let undone = self.tree();
        for path in changed_paths(&undone, &now) {
            assert!(is_near(&path, &own), "--only changed {path:?}");
        }
        for path in changed_paths(&undone, &self.goals[turn]) {
            assert!(is_near(&path, &later), "--only did not restore {path:?}");
        }
        self.redo_to(&now);
    }

    /// One path of the last turn goes first, and then the rest.
    fn check_path(&self, rng: &mut Rng) {
        let now = self.tree();
        let goal = self.goals.last().unwrap();
        let Some(path) = rng.choice(changed_paths(goal, &now)) else { return };
        let ran = Ran::from(self.project.command(&["undo", "--path"]).arg(&path).output());
        let is_no_folder = |above: &Path| now.get(above).is_some_and(|(mode, _)| mode & 0o170000 != 0o040000);
        if ran.code == Some(1) && path.ancestors().skip(1).any(is_no_folder) {
            return self.assert_tree(&now);
        }
        ran.ok();
        let between = self.tree();
        assert!(changed_paths(&between, goal).iter().all(|other| !other.starts_with(&path)), "{path:?} is not back");
        for other in changed_paths(&between, &now) {
            // Only folders above it and its other hard links may change with it.
            let is_alike = now.iter().any(|(name, node)| name.starts_with(&path) && Some(node) == now.get(&other));
            assert!(
                other.starts_with(&path) || path.starts_with(&other) || is_alike,
                "{other:?} changed with {path:?}"
            );
        }
        self.project.undo();
        self.assert_tree(goal);
        self.redo_to(&between);
        self.redo_to(&now);
    }

    /// All turns go, a few at a time, and come back.
    fn check_all(&self, rng: &mut Rng) {
        let mut left = self.goals.len();
        let mut undone = Vec::new();
        while left > 0 {
            let turns = rng.usize(1..=left);
            left -= turns;
            undone.push((self.tree(), self.git_state()));
            self.project.run(&["undo", &turns.to_string(), "--git"]).ok();
            self.assert_tree(&self.goals[left]);
            assert_eq!(self.git_state().as_ref(), self.git_goals.get(left));
        }
        for (tree, git_state) in undone.iter().rev() {
            self.redo_to(tree);
            assert_eq!(self.git_state(), *git_state);
        }
    }
}

fn round_trip(seed: u64) {
    let (project, mut rng) = random_project(seed);
    let played = Played::new(project, &mut rng);
    if rng.bool() {
        played.check_only(&mut rng);
    } else {
        played.check_path(&mut rng);
    }
    played.check_all(&mut rng);
}

/// Runs the seeds on a few threads, and names all that fail.
fn round_trips(seeds: Range<u64>) {
    let seeds = Mutex::new(seeds);
    let next = || seeds.lock().next();
    let failed = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                give_up_roots_powers();
                while let Some(seed) = next() {
                    if catch_unwind(|| round_trip(seed)).is_err() {
                        println!("seed {seed} failed");
                        failed.lock().push(seed);
                    }
                }
            });
        }
    });
    assert_eq!(failed.into_inner(), [0; 0], "these seeds failed");
}

#[test]
fn undo_restores_all_but_the_users_edits_and_redo_returns() {
    round_trips(seeds(12));
}

#[test]
#[ignore = "needs git, and takes minutes"]
fn two_thousand_round_trips_are_exact() {
    which::which("git").unwrap();
    round_trips(seeds(2000));
}

#[test]
fn after_any_edits_undo_is_all_or_nothing_and_redo_returns_even_after_force() {
    for (project, mut rng) in seeds(6).map(random_project) {
        let before = project.tree();
        project.turn([project.run_script(mischief(&mut rng, 12, OPEN_MODES))]);
        let after = project.tree();
        project.sh(mischief(&mut rng, 6, OPEN_MODES));
        let edited = project.tree();

        let is_forced = project.run(&["undo"]).code == Some(1);
        if is_forced {
            project.assert_tree(&edited);
            project.run(&["undo", "--force"]).ok();
        }
        let undone = project.tree();
        let by_user = changed_paths(&after, &edited);
        for path in changed_paths(&undone, &before) {
            assert!(is_near(&path, &by_user), "{path:?} was not restored");
        }
        let by_turn = changed_paths(&before, &after);
        for path in changed_paths(&undone, &edited) {
            assert!(is_near(&path, &by_turn), "{path:?} lost the user's edit");
        }
        project.run(&["redo"]).ok();
        project.assert_tree(&edited);
    }
}
