//! What a turn does to git, and what the user does to it afterwards.

use super::project::*;
use crate::support::*;

/// Commits all files through libgit2, so that no git is needed.
fn commit(repository: &git2::Repository) -> git2::Oid {
    let mut index = repository.index().unwrap();
    index.add_all(["*"], git2::IndexAddOption::DEFAULT, None).and_then(|()| index.write()).unwrap();
    let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
    let author = git2::Signature::now("Test", "test@example.invalid").unwrap();
    let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
    repository.commit(Some("HEAD"), &author, &author, "change", &tree, &Vec::from_iter(&parent)).unwrap()
}

fn checkout(project: &Project) -> git2::Repository {
    project.write("a", "one\n");
    let repository = git2::Repository::init(&project.work).unwrap();
    repository.set_head("refs/heads/main").unwrap();
    commit(&repository);
    repository
}

/// A turn whose command changes `a`, and during which that is committed. Returns the commit.
fn committing_turn(project: &Project, repository: &git2::Repository) -> git2::Oid {
    let model = script([project.run_script(format!("echo two > a; {}", wait_for_go(project)))]);
    let running = project.start(&model, &["--approval", "auto", "-p", "go"]);
    wait_until("the command", || project.read("a") == "two\n");
    let made = commit(repository);
    project.write(project.home.join("go"), "");
    running.wait().ok();
    made
}

fn head(repository: &git2::Repository) -> git2::Oid {
    repository.refname_to_id("HEAD").unwrap()
}

#[test]
fn plain_undo_says_what_git_holds_and_git_then_takes_that_back() {
    let project = Project::new(false);
    let repository = checkout(&project);
    let first = head(&repository);
    project.turn([write("earlier", "x\n")]);
    let made = committing_turn(&project, &repository);
    let git_folder = tree_of(repository.path());

    assert!(project.undo().starts_with("Git still holds 1 commit on branch main.\n`undo --git`"));
    assert!(tree_of(repository.path()) == git_folder);
    assert_has(&project.run(&["undo", "--git"]).ok().stdout, "git's part of the turn");
    assert_eq!((head(&repository), project.exists("earlier")), (first, true));
    assert_eq!(repository.reflog("HEAD").unwrap().get(0).unwrap().id_old(), made);
    project.run(&["snapshots", "prune"]).ok();
    project.run(&["redo"]).ok();
    project.run(&["redo"]).ok();
    assert_eq!((head(&repository), project.read("a")), (made, "two\n".into()));

    project.feed(&script([]), &["-c"], "/undo\ng\n").ok();
    assert_eq!((head(&repository), project.read("a")), (first, "one\n".into()));
}

#[test]
fn git_refuses_once_it_has_moved_or_pushed_or_is_locked() {
    let project = Project::new(false);
    let repository = checkout(&project);
    let made = committing_turn(&project, &repository);
    let refusal = || project.run(&["undo", "--git", "--force"]).exits(1).stderr;

    project.write(".git/index.lock", "");
    assert_has(&refusal(), "index.lock exists");
    std::fs::remove_file(repository.path().join("index.lock")).unwrap();
    repository.reference("refs/remotes/origin/main", made, true, "push").unwrap();
    assert_has(&refusal(), "it is on origin/main");
    project.write("mine", "x\n");
    let mine = commit(&repository);
    assert_has(&refusal(), "Git has moved since");
    assert_eq!((head(&repository), project.read("a")), (mine, "two\n".into()));
}

#[test]
fn another_branch_or_a_new_stash_is_a_conflict_that_does_not_use_the_turn_up() {
    let project = Project::new(false);
    let mut repository = checkout(&project);
    repository.reference("refs/heads/other", head(&repository), false, "branch").unwrap();
    project.turn([edit("a", "one", "two")]);

    let author = git2::Signature::now("Test", "test@example.invalid").unwrap();
    repository.stash_save(&author, "mine", None).unwrap();
    assert_has(&project.run(&["undo"]).exits(1).stdout, "you have stashed since");
    repository.stash_pop(0, None).unwrap();
    repository.set_head("refs/heads/other").unwrap();
    assert_has(&project.run(&["undo"]).exits(1).stdout, "belong to branch main, and you are now on branch other");
    repository.set_head("refs/heads/main").unwrap();
    project.undo();
    assert_eq!(project.read("a"), "one\n");
    repository.set_head("refs/heads/other").unwrap();
    assert_has(&project.run(&["redo"]).exits(1).stdout, "you are now on branch other");
}

/// The options of `git init`, and what is done after the first commit.
const KINDS: [(&str, &str); 5] = [
    ("", "git pack-refs --all"),
    ("--object-format=sha256", ""),
    ("", "git config core.splitIndex true; git config splitIndex.maxPercentChange 100; git update-index --split-index"),
    ("", "git sparse-checkout set --sparse-index src"),
    ("", "git update-index --index-version 4"),
];

fn real_checkout((init_options, setup): (&str, &str)) -> Project {
    println!("{init_options} {setup}");
    let project = Project::new(false);
    for path in ["a", "b", "mine", "src/built.js", "far/away"] {
        project.write(path, format!("{path}\n"));
    }
    project.commit_all(init_options);
    project.sh(format!("git branch old\n{setup}"));
    project
}

#[test]
#[ignore = "needs git"]
fn real_git_commands_are_taken_back_with_the_users_staged_work_intact() {
    let commands = [
        ("git mv a c; git rm -q b", "staged changes to a, b, c"),
        ("echo x >> a; git commit -qam one; git commit -q --allow-empty -m two", "2 commits on branch main"),
        (
            "git switch -qc fix/x; git commit -qm one; git pack-refs --all",
            "the switch from branch main to branch fix/x",
        ),
        ("git commit -q --amend -m other; git branch -qD old", "the deletion of branch old"),
        ("git switch -q --detach; git commit -qm one", "to the detached commit"),
        ("git reset -q --hard", "a change to what is staged"),
    ];
    for kind in KINDS {
        for (command, trace) in commands {
            let project = real_checkout(kind);
            project.sh("echo staged >> mine; git add mine; echo unstaged >> mine");
            let before = (project.tree(), project.git_state());
            project.turn([project.run_script(command)]);
            let after = (project.tree(), project.git_state());
            let tip = project.sh("git rev-parse HEAD");
            let preview = project.run(&["undo", "--dry-run"]).ok().stdout;
            // Without SHA-256 in libgit2, the words are less exact.
            assert_has(&preview, if kind.0.is_empty() { trace } else { "Git still holds" });

            project.run(&["undo", "--git"]).ok();
            assert_eq!((project.tree(), project.git_state()), before, "{command}");
            assert_has(&project.sh("git fsck 2>&1; git log -g --format=%H"), &tip);
            project.run(&["redo"]).ok();
            assert_eq!((project.tree(), project.git_state()), after, "{command}");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn tracked_files_that_are_ignored_come_back_with_every_kind_of_index() {
    for kind in KINDS {
        let project = real_checkout(kind);
        project.write(".gitignore", "*.js\n");
        project.write("src/other.js", "old\n");
        project.round_trip([shell("echo new > src/built.js")]);
        project.turn([shell("echo new > src/other.js")]);
        assert_has(&project.undo(), "other.js: it is ignored");
    }
}

#[test]
#[ignore = "needs git"]
fn real_pushes_staging_and_stashes_stop_an_undo() {
    for kind in &KINDS[..2] {
        let project = real_checkout(*kind);
        project.sh(format!("git init -q --bare {} $HOME/remote; git remote add origin $HOME/remote", kind.0));
        project.turn([project.run_script("echo x >> a; git commit -qam one")]);
        project.sh("echo x >> b; git add b");
        assert_has(&project.run(&["undo", "--git"]).exits(1).stderr, "what is staged has changed");
        project.sh("git reset -q; git push -q origin main");
        assert_has(&project.run(&["undo", "--git"]).exits(1).stderr, "pushed");

        project.sh("git stash -q");
        project.turn([project.run_script("git stash pop -q")]);
        assert_has(&project.run(&["undo"]).exits(1).stdout, "git stash store");
    }
}

#[test]
#[ignore = "needs git"]
fn a_linked_worktree_takes_back_only_its_own_branch() {
    let mut project = real_checkout(KINDS[0]);
    project.sh("git worktree add -q ../linked old");
    project.scratch.work = project.work.with_file_name("linked");
    let before = project.sh("git rev-parse old");
    let command =
        "echo x >> a; git commit -qam one; git update-ref refs/heads/main $(git commit-tree -m other HEAD^{tree})";
    project.turn([project.run_script(command)]);
    let main = project.sh("git rev-parse main");
    project.run(&["undo", "--git"]).ok();
    assert_eq!(project.sh("git rev-parse old main; git status --short"), before + &main);
}
