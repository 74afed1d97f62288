//! A workspace to run turns in, and to compare byte for byte.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::*;

pub const AUTO: [&str; 2] = ["--approval", "auto"];

/// By relative path: the type and permission bits, and the content or the link's target.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct Project {
    pub scratch: Scratch,
    /// The files are put into git before the first turn, so that its snapshot borrows their blobs.
    awaits_git: Cell<bool>,
}

impl Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

/// Runs a test in a folder with no git, and again in a clean checkout.
pub fn on_both_paths(test: impl Fn(&Project)) {
    for in_git in [false, true] {
        println!("in git: {in_git}");
        test(&Project::new(in_git));
    }
}

impl Project {
    pub fn new(in_git: bool) -> Self {
        Self { scratch: Scratch::new(), awaits_git: in_git.into() }
    }

    pub fn set(&self, snapshots: Value) {
        self.write(self.data.join("config.json"), json!({"snapshots": snapshots}).to_string());
    }

    /// Adds every file that is not ignored to git's index.
    pub fn add_to_git(&self) -> git2::Repository {
        let repository = git2::Repository::init(&self.work).unwrap();
        let mut index = repository.index().unwrap();
        for path in self.tree().keys().filter(|path| !repository.is_path_ignored(path).unwrap_or(true)) {
            // Folders and the files of nested repositories are refused.
            let _ = index.add_path(path);
        }
        index.write().unwrap();
        // Files as new as the index are not trusted.
        std::thread::sleep(Duration::from_millis(15));
        fs::File::open(self.work.join(".git/index")).unwrap().set_modified(SystemTime::now()).unwrap();
        repository
    }

    pub fn ready(&self) -> &Scratch {
        if self.awaits_git.take() {
            self.add_to_git();
        }
        &self.scratch
    }

    /// One turn of a new conversation, with a reply for each call. Every call must succeed.
    #[track_caller]
    pub fn turn<'a>(&self, steps: impl IntoIterator<Item = (&'a str, Value)>) -> Ran {
        let ran = self.turn_with(&script(steps), &["-p", "go"]);
        assert_lacks(&ran.stderr, "✗");
        ran
    }

    #[track_caller]
    pub fn turn_with(&self, model: &Model, args: &[&str]) -> Ran {
        self.ready().run_with(model, &[&AUTO, args].concat()).ok()
    }

    #[track_caller]
    pub fn undo(&self) -> String {
        self.run(&["undo"]).ok().stdout
    }

    /// Checks that undo gives back the tree from before the turn, and redo the one after it.
    #[track_caller]
    pub fn round_trip<'a>(&self, steps: impl IntoIterator<Item = (&'a str, Value)>) {
        let before = self.tree();
        self.turn(steps);
        let after = self.tree();
        assert_ne!(before, after, "the turn changed nothing");
        assert_lacks(&self.undo(), "Not restored");
        self.assert_tree(&before);
        self.run(&["redo"]).ok();
        self.assert_tree(&after);
    }

    /// All but the workspace's own `.git`.
    pub fn tree(&self) -> Tree {
        let mut tree = tree_of(&self.work);
        tree.retain(|path, _| !path.starts_with(".git"));
        tree
    }

    #[track_caller]
    pub fn assert_tree(&self, expected: &Tree) {
        let found = self.tree();
        let show = |node: Option<&(u32, Vec<u8>)>| {
            node.map(|(mode, bytes)| format!("{mode:o} {}", bytes[..bytes.len().min(200)].escape_ascii()))
        };
        for path in expected.keys().chain(found.keys()) {
            let (found, expected) = (found.get(path), expected.get(path));
            assert!(found == expected, "{path:?} is {:?}, not {:?}", show(found), show(expected));
        }
    }

    /// Runs a shell script as the user, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: impl AsRef<[u8]>) -> String {
        let mut command = Command::new("sh");
        command.arg("-ec").arg(OsStr::from_bytes(script.as_ref())).current_dir(&self.work);
        Ran::from(command.env_clear().envs(self.env.iter().cloned()).output()).ok().stdout
    }

    /// Commits all files with the real git, on the branch `main`.
    pub fn commit_all(&self, init_options: &str) {
        let settings = "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n";
        self.write(self.home.join(".gitconfig"), settings);
        self.sh(format!("git init -q --template= -b main {init_options}; git add -A; git commit -qm first"));
    }

    /// The branch, every branch's commit, and the index.
    pub fn git_state(&self) -> String {
        self.sh("cat .git/HEAD; git show-ref --heads; git ls-files --stage")
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.work.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("snapshots").read_dir().unwrap().next().expect("a store").unwrap().path()
    }

    /// A call that runs these bytes as a shell script.
    pub fn run_script(&self, script: impl AsRef<[u8]>) -> (&'static str, Value) {
        let file = self.home.join(format!("script-{}.sh", fastrand::u64(..)));
        self.write(&file, script);
        shell(&format!("sh -e {}", file.display()))
    }
}

/// A reply for each call, and then an answer.
pub fn script<'a>(steps: impl IntoIterator<Item = (&'a str, Value)>) -> Model {
    Model::script(steps.into_iter().map(|step| calls([step])).chain([say("done")]))
}

/// A command that goes on only once the file `go` exists in `HOME`.
pub fn wait_for_go(project: &Project) -> String {
    format!(
        "i=0; while [ ! -e {}/go ] && [ -d {0} ] && [ $i -lt 3000 ]; do sleep 0.02; i=$((i+1)); done",
        project.home.display()
    )
}

/// The programs that this thread starts obey permission bits from now on, also when the tests run as root.
pub fn give_up_roots_powers() {
    #[cfg(target_os = "linux")]
    for capability in [1, 2, 3] {
        // SAFETY: this takes CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH and CAP_FOWNER from the thread's future children.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
    }
    let folder = tempfile::tempdir().unwrap();
    let probe = Command::new("sh").args(["-c", "mkdir -m 0 d; ls d"]).current_dir(&folder).output().unwrap();
    assert!(!probe.status.success(), "a closed folder can still be read");
}

pub fn tree_of(root: &Path) -> Tree {
    let mut tree = Tree::new();
    add_to_tree(&mut tree, root, PathBuf::new());
    tree
}

fn add_to_tree(tree: &mut Tree, path: &Path, name: PathBuf) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    let mut content = Vec::new();
    if metadata.is_file() {
        content = fs::read(path).unwrap_or_default();
    } else if metadata.is_symlink() {
        content = path.read_link().unwrap().into_os_string().into_vec();
    } else if metadata.is_dir() {
        let is_closed = path.join(".").read_dir().is_err() && metadata.mode() & 0o500 != 0o500;
        if is_closed {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
        }
        for entry in path.read_dir().into_iter().flatten().flatten() {
            add_to_tree(tree, &entry.path(), name.join(entry.file_name()));
        }
        if is_closed {
            fs::set_permissions(path, metadata.permissions()).unwrap();
        }
    }
    tree.insert(name, (metadata.mode(), content));
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
