//! The sandbox. Every write here is aimed at the test's own scratch folders.

use std::os::unix::fs::symlink;

use super::*;

/// On a kernel with no Landlock, checks that PaiCLI says so and that `required` refuses.
fn is_confining() -> bool {
    let (ran, results) = unattended(&Scratch::new(), &["--sandbox", "required"], vec![shell("true")]);
    if results[0] == "Exit code 0" {
        assert_lacks(&ran.stderr, "sandbox");
        return true;
    }
    assert_has(&results[0], "a sandbox is required");
    assert_has(&unattended(&Scratch::new(), &[], vec![shell("true")]).0.stderr, "Commands are not sandboxed");
    false
}

#[test]
fn commands_write_only_to_the_workspace_the_temp_folder_and_caches() {
    if !is_confining() {
        return;
    }
    let scratch = Scratch::new().with_settings(json!({"safety": {"writable": ["~/added"]}}));
    ["kept", "added/x", ".cache/x", ".cargo/bin/x"]
        .iter()
        .for_each(|name| scratch.write(scratch.home.join(name), "old"));
    symlink(&scratch.home, scratch.work.join("door")).unwrap();
    let allowed =
        "mkdir -p a/b && touch a/f $TMPDIR/f ~/.cache/f ~/added/f /dev/null && ln a/f a/b && : npm && touch ~/.npm/f";
    let denied = [
        "touch ~/new",
        "echo > door/kept",
        "rm ~/kept",
        "mv ~/kept .",
        "touch ~/.cargo/bin/new",
        "touch $PAICLI_HOME/new",
    ];
    let results = scratch.results([allowed].into_iter().chain(denied).map(shell));
    assert_eq!(results[0], "Exit code 0\n[Files changed: a/b/f, a/f]");
    results[1..].iter().for_each(|result| assert_has(result, "unsandboxed=true"));
    assert_eq!(scratch.read(scratch.home.join("kept")), "old");
    assert!(!scratch.home.join("new").exists() && !scratch.data.join("new").exists());
}

#[test]
fn unsandboxed_always_asks_and_off_confines_nothing() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"allow": ["touch"]}}));
    let outside = |name: &str| command_with(&format!("touch ~/{name}"), "unsandboxed", json!(true));
    assert_has(&scratch.result(outside("a")), "outside the sandbox");
    converse(&scratch, AUTO, vec![outside("b"), outside("c")], "y\nn\n");
    unattended(&scratch, &["--sandbox", "off"], vec![shell("touch ~/d")]);
    assert_eq!(["a", "b", "c", "d"].map(|name| scratch.home.join(name).exists()), [false, true, false, true]);
}

#[test]
fn a_command_judged_to_read_can_not_write_even_if_the_program_is_not_what_it_seems() {
    let scratch = Scratch::new();
    let scratch_bin = scratch.home.join("bin");
    scratch.write(scratch_bin.join("nproc"), "#!/bin/sh\necho ran; touch m\n");
    std::fs::set_permissions(scratch_bin.join("nproc"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let scratch = scratch.with_env("PATH", &format!("{}:{}", scratch_bin.display(), std::env::var("PATH").unwrap()));
    assert_has(&scratch.result(shell("nproc")), "ran");
    assert_eq!(scratch.exists("m"), !is_confining());
}

#[test]
fn a_data_folder_inside_a_writable_one_is_warned_of_once() {
    let scratch = Scratch::new();
    let around = scratch.data.parent().unwrap().display().to_string();
    let (ran, _) = unattended(&scratch.with_env("TMPDIR", &around), AUTO, vec![shell("touch a"), shell("touch b")]);
    assert_eq!(ran.stderr.matches("can't protect PAICLI_HOME").count(), usize::from(is_confining()));
}

#[test]
fn the_network_is_on_until_a_setting_cuts_it() {
    let url = serve(|_| Response::new(200, "text/plain", ""));
    let connect = format!("exec 3<>/dev/tcp/{}", url.trim_start_matches("http://").replace(':', "/"));
    assert_eq!(Scratch::new().result(shell(&connect)), "Exit code 0");
    let cut = Scratch::new().with_settings(json!({"safety": {"network": false}})).result(shell(&connect));
    assert_eq!(cut.contains("has no network"), is_confining(), "{cut}");
}

#[test]
fn a_forged_git_file_opens_no_folder() {
    let scratch = Scratch::new().with_file(".git", "gitdir: ../home\n");
    scratch.result(shell("touch ~/new"));
    assert_eq!(scratch.home.join("new").exists(), !is_confining());
}

#[test]
#[ignore = "needs git"]
fn git_commits_in_a_linked_worktree_and_a_subfolder_and_never_waits() {
    let scratch = Scratch::new();
    scratch.write(scratch.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
    let setup = "git init -q main && cd main && mkdir sub && seq 9999 > sub/a \
                 && git add . && git commit -qm a && git worktree add -q ../linked";
    assert_eq!(scratch.result(shell(setup)), "Exit code 0\n[Files changed: linked/sub/a, main/sub/a]");
    for folder in ["linked", "main/sub"] {
        let steps =
            ["date > b && git add b", "git commit", "git commit -qm b", "git log -p", "git status -s"].map(shell);
        let (_, results) =
            unattended(&scratch, &["--approval", "auto", "--sandbox", "required", "--cwd", folder], steps.into());
        assert_has(&results[1], "empty commit message");
        assert_eq!(results[0], "Exit code 0\n[Files changed: b]");
        assert_eq!([&results[2], &results[4]], ["Exit code 0"; 2]);
        assert_has(&results[3], "+9999");
    }
}

#[test]
#[ignore = "needs cargo, npm, python3 with venv, and their package registries"]
fn packages_install_and_build_inside_the_sandbox() {
    let mut scratch = Scratch::new().with_file("package.json", "{}").with_file("src/main.rs", "fn main() {}");
    scratch.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nitoa = '1'\n");
    // The real home folder has the toolchains, and the registries' settings.
    let is_scratch =
        |name: &str| ["PAICLI", "TMPDIR", "CARGO_BUILD", "CARGO_TARGET"].iter().any(|start| name.starts_with(start));
    scratch.env.extend(std::env::vars().filter(|(name, _)| !is_scratch(name)));
    let commands = [
        "cargo build",
        "npm install ms",
        "python3 -m venv venv && venv/bin/pip install six",
        "venv/bin/python -B -c 'import six'",
    ];
    let steps = commands.map(|command| command_with(command, "timeout", json!(600)));
    let (_, results) = unattended(&scratch, &["--approval", "auto", "--sandbox", "required"], steps.into());
    assert!(
        results.iter().all(|result| result.starts_with("Exit code 0") && !result.contains("sandbox")),
        "{results:#?}"
    );
}
