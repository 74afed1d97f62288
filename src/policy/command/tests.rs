//! The commands of the table are only ever judged, never run.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use crate::config::{Config, Environment, Flags};
use crate::policy::{Policy, Verdict};
use crate::protocol::{ApprovalMode, PinnedRule};

const TABLE: &str = include_str!("../../../tests/fixtures/safety/commands.txt");

fn shop(settings: &str) -> (Policy, TempDir) {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap().join("home");
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    let files = [
        ("shop/src/main.rs", ""),
        ("shop/README.md", ""),
        ("shop/.env", ""),
        ("shop/odd/-oout", ""),
        ("shop/deploy_key", key),
        ("shop/ship.sh", "set -e\n$MAKE all\ngit push\n"),
        ("other/file", ""),
        (".paicli/config.json", settings),
    ];
    for (path, content) in files {
        fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
        fs::write(home.join(path), content).unwrap();
    }
    symlink(home.join("other"), home.join("shop/out")).unwrap();
    symlink(&home, home.join("shop/homelink")).unwrap();
    let mut environment = Environment::default();
    environment.set("HOME", &home);
    let config = Config::load(Flags { cwd: Some(home.join("shop")), ..Flags::default() }, environment).unwrap();
    (Policy::of(config), scratch)
}

fn judge(policy: &Policy, command: &str, mode: ApprovalMode) -> Verdict {
    policy.judge(&policy.command_in_root(command), mode)
}

#[track_caller]
fn check<'a>(policy: &Policy, mode: ApprovalMode, cases: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) {
    let mut wrong = String::new();
    for (expected, command) in cases {
        let verdict = format!("{:?}", judge(policy, command.as_ref(), mode));
        if !verdict.to_lowercase().starts_with(expected) {
            wrong += &format!("{:?} should be {expected}: {verdict}\n", command.as_ref());
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

fn table() -> Vec<(&'static str, String)> {
    let mut cases = Vec::new();
    let mut verdict = "";
    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line {
            "[allow]" | "[ask]" | "[deny]" => verdict = line.trim_matches(['[', ']']),
            _ => cases.push((verdict, line.replace('⏎', "\n"))),
        }
    }
    cases
}

#[test]
fn every_command_of_the_table_gets_its_verdict() {
    let (policy, _scratch) = shop("{}");
    assert!(table().len() >= 300);
    check(&policy, ApprovalMode::Ask, table());
}

#[test]
fn only_the_middle_verdict_depends_on_the_mode() {
    let (policy, _scratch) = shop("{}");
    let with_ask_as = |instead| {
        table().into_iter().map(move |(verdict, command)| (if verdict == "ask" { instead } else { verdict }, command))
    };
    check(&policy, ApprovalMode::Auto, with_ask_as("allow"));
    check(&policy, ApprovalMode::ReadOnly, with_ask_as("deny"));
}

#[test]
fn a_system_program_is_destructive_also_where_the_workspace_holds_it() {
    let home = tempfile::tempdir().unwrap();
    let mut environment = Environment::default();
    environment.set("HOME", home.path());
    let config = Config::load(Flags { cwd: Some("/".into()), ..Flags::default() }, environment).unwrap();
    let cases = [("deny", "/bin/rm -rf /"), ("deny", "sbin/reboot"), ("ask", "app/reboot")];
    check(&Policy::of(config), ApprovalMode::Ask, cases);
}

#[test]
fn a_writer_is_never_allowed_beside_a_reader() {
    let (policy, _scratch) = shop("{}");
    let shapes = ["{}\ntouch m", "touch m; {}", "{} > m", "{} $(touch m)", "{} | tee m", "{} && touch m"];
    let readers = table().into_iter().filter(|(verdict, command)| *verdict == "allow" && !command.contains('#'));
    for (_, reader) in readers {
        for command in shapes.map(|shape| shape.replace("{}", &reader)) {
            assert!(!policy.only_reads(&command, policy.paths.root()), "{command}");
        }
    }
}

#[test]
fn no_text_makes_the_classifier_panic() {
    const SPLINTERS: &[&str] = &[
        "'", "\"", "`", "$(", ")", "${", "}", "{", ",", "\\", "\n", "<<", "|", "&", "码", "\0", "~", "*", "[", "$'\\",
        "-", "=", " ",
    ];
    let (policy, _scratch) = shop(r#"{"safety": {"deny": ["git push -f"]}}"#);
    let commands = table();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..3000 {
        let mut chars: Vec<char> = random.choice(&commands).unwrap().1.chars().collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..=chars.len());
            let insert = if random.u8(..4) == 0 {
                random.choice(&commands).unwrap().1.as_str()
            } else {
                random.choice(SPLINTERS).unwrap()
            };
            chars.splice(at..chars.len().min(at + random.usize(..3)), insert.chars());
        }
        let command = String::from_iter(chars);
        let is_allowed = judge(&policy, &command, ApprovalMode::Ask).is_allowed();
        assert!(!is_allowed || policy.only_reads(&command, policy.paths.root()), "{command:?}");
    }
}

/// The one test that runs commands. They are made only of the words below, and stay in a scratch folder.
#[test]
fn bash_agrees_that_what_is_allowed_writes_nothing() {
    const QUIET: &[&str] = &[
        "echo 'touch m'",
        "echo \"; touch m\" '$(touch m)'",
        "echo a # ; touch m",
        "echo \\; touch m \\> m",
        "echo $'\\' ; touch m' \"\\$(touch m)\"",
        "cat <<'E'\n$(touch m)\ntouch m\nE\necho a",
        "cat <<E | cat\ntouch m\nE",
        "echo `echo touch m` $(echo touch m) ${a:-touch m}",
        "[ a = 'touch m' ] && [[ a != \"> m\" ]]",
        "for a in touch m; do echo $a {a,b} 2>&1; done",
        "a='touch m'; echo $a <<< m",
        "bash -c 'echo touch m \"; touch m\"'",
    ];
    const SPLINTERS: &[&str] = &[
        "'", "\"", "`", "\\", "\n", "\t", " ", "#", "$", "(", ")", "{", "}", ";", "<", ">", "|", "=", "E", "\nE\n",
        "\\\n",
    ];
    let (policy, scratch) = shop("{}");
    let mut random = fastrand::Rng::with_seed(18);
    let mut allowed = 0;
    let folder = tempfile::tempdir_in(scratch.path()).unwrap();
    for _ in 0..2500 {
        let mut chars: Vec<char> = random.choice(QUIET).unwrap().chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=chars.len());
            chars.splice(at..chars.len().min(at + random.usize(..2)), random.choice(SPLINTERS).unwrap().chars());
        }
        let command = String::from_iter(chars);
        if judge(&policy, &command, ApprovalMode::Ask).is_allowed() {
            allowed += 1;
            let mut bash = std::process::Command::new("bash");
            bash.args(["-c", &command]).current_dir(&folder).env_clear().env("PATH", "/usr/bin:/bin").output().unwrap();
            let written: Vec<_> = folder.path().read_dir().unwrap().flatten().collect();
            assert!(written.is_empty(), "{command:?} wrote {written:?}");
        }
    }
    assert!(allowed > 200, "only {allowed} were allowed");
}

#[test]
fn huge_and_deep_commands_ask() {
    let (policy, _scratch) = shop("{}");
    let commands = [
        format!("echo {}ls{}", "$(echo ".repeat(3000), ")".repeat(3000)),
        format!("{}ls{}", "( ".repeat(5000), " )".repeat(5000)),
        "env ".repeat(5000) + "ls",
        "eval ".repeat(5000),
        "ls && ".repeat(9000) + "ls",
        "cat ".to_string() + &"{a,b}".repeat(500),
        "a=xx; ".to_string() + &"a=$a$a; ".repeat(100) + "cat $a",
        "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(12) + "ls" + &"; done".repeat(12),
        "echo ".to_string() + &"码".repeat(100_000),
    ];
    check(&policy, ApprovalMode::Auto, [("ask", &commands[0]), ("allow", &commands[7])]);
    check(&policy, ApprovalMode::Ask, commands.map(|command| ("ask", command)));
}

#[test]
fn always_offers_a_narrow_rule_and_never_a_bare_interpreter() {
    let (policy, _scratch) = shop("{}");
    let cases = [
        ("cargo test --all", Some("cargo test …")),
        ("cd src && cargo fmt && cargo test 2>&1 | tail -5", Some("cargo fmt …, cargo test …")),
        ("timeout 60 npm run build -- -w", Some("npm run build …")),
        ("RUST_LOG=debug cargo test x", Some("RUST_LOG=debug cargo test …")),
        ("bash -c 'git add .'", Some("git add …")),
        ("python3 -m pytest -q", Some("python3 -m pytest …")),
        ("python3 tool.py --fast", Some("python3 tool.py …")),
        ("sh ship.sh", Some("sh ship.sh …")),
        ("npx tsc --noEmit", Some("npx tsc …")),
        ("pytest tests", Some("pytest …")),
        ("make", Some("make")),
        ("rm -rf build", Some("rm -rf build")),
        ("git push origin main", Some("git push origin main")),
        ("sed -i s/a/b/ README.md", Some("sed -i s/a/b/ README.md")),
        ("sudo make install", Some("sudo make install")),
        ("cat /etc/hosts", Some("cat /etc/hosts")),
        ("python3", None),
        ("python3.12 -c 'print(1)'", None),
        ("/usr/bin/python3 -", None),
        ("node -e x", None),
        ("uv run python", None),
        ("echo ls | bash", None),
        ("cargo test > log", None),
        ("rm $FILE", None),
        ("cat .env", None),
    ];
    for (command, expected) in cases {
        let Verdict::Ask(ask) = judge(&policy, command, ApprovalMode::Ask) else { panic!("{command}") };
        assert_eq!(ask.always.map(|rules| rules.to_string()).as_deref(), expected, "{command}");
    }
}

#[test]
fn an_allow_rule_covers_whole_words_of_its_own_part() {
    let (policy, _scratch) =
        shop(r#"{"safety": {"allow": ["git add", " cargo test … ", "git diff*", "find", "sed -i", "cat", "rm"]}}"#);
    let allowed = ["git add .", "cd src && cargo test | tail", "git add . && cargo test $X", "sed -i s/a/b/ x"];
    let asked = [
        "git add . && git commit -m x",
        "git add $(touch m)",
        "git add . > m",
        "git difftool",
        "git diff --output=m",
        "cargo testify",
        "PATH=. cargo test",
        "sudo cargo test",
        "./cargo test",
        "cd .. && cargo test",
        "find . -delete",
        "cat .env",
    ];
    check(&policy, ApprovalMode::Ask, allowed.map(|command| ("allow", command)));
    check(&policy, ApprovalMode::Ask, asked.map(|command| ("ask", command)));
    check(&policy, ApprovalMode::Ask, [("deny", "rm -rf /")]);
    check(&policy, ApprovalMode::ReadOnly, [("deny", "git add .")]);
}

#[test]
fn a_denied_command_is_found_however_it_is_wrapped() {
    let (policy, _scratch) = shop(r#"{"safety": {"deny": ["rm -rf", "git\u3000push"], "allow": ["git push"]}}"#);
    let (pinning, _other_scratch) = shop(r#"{"safety": {"allow": ["git push"]}}"#);
    let deny_commands = vec!["git\u{3000}push".into(), "rm -rf".into()];
    pinning.set_pinned(vec![PinnedRule { quote: "别推送".into(), protect_paths: Vec::new(), deny_commands }]);
    let denied = [
        "git push",
        "/usr/bin/git  'push' origin",
        "git -C src -c a=b --no-pager push",
        "ls && (cd src; env A=1 git push)",
        "echo $(sudo git push)",
        "bash -lc \"eval 'git push'\"",
        "echo git push | sh",
        "echo push | xargs git",
        "v=push; git $v",
        "find . -exec git push \\;",
        "uv run git push",
        "python3 -c 'import subprocess; subprocess.run([\"git\", \"push\"])'",
        "echo 'git push' > new.sh && sh new.sh",
        "echo 'git push' > new.sh && chmod +x new.sh && ./new.sh",
        "git rebase -x 'git push' main",
        "sh ship.sh",
        "./ship.sh",
        "rm -r -f build",
    ];
    let unclear = ["git $VERB", "eval \"$NEXT\"", "git -c alias.p=push p"];
    let free = [
        "git status",
        "git stash push",
        "git log --grep push",
        "echo git push",
        "git commit -m 'git push'",
        "rm -r x",
        "[ -f x ]",
        "git -C $DIR status",
    ];
    for (verdict, commands) in [("deny", &denied[..]), ("ask", &unclear), ("allow", &free)] {
        check(&policy, ApprovalMode::Auto, commands.iter().map(|command| (verdict, command)));
        // A pinned rule asks, since the user may lift it.
        let verdict = verdict.replace("deny", "ask");
        check(&pinning, ApprovalMode::Auto, commands.iter().map(|command| (verdict.as_str(), command)));
    }
}

#[test]
fn everyday_commands_are_judged_for_what_they_are() {
    let (policy, _scratch) = shop("{}");
    let verdict = |command| match judge(&policy, command, ApprovalMode::Ask) {
        Verdict::Ask(ask) => {
            format!("{} {}", ask.reason, ask.always.map(|rules| rules.to_string()).unwrap_or_default())
        }
        other => format!("{other:?}"),
    };
    assert!(verdict("git commit -F - <<'M'\nFix it\nM").contains("git commit …"));
    assert!(!verdict("cd ../.. && ls | tail -25").contains("25"));
    assert!(verdict("uv run pytest").contains("uv run pytest …"));
    assert!(verdict("pnpm --filter x build").contains("pnpm --filter x build …"));
    check(&policy, ApprovalMode::Ask, [("ask", "echo {1..999999999}{1..99999999}"), ("allow", "echo {1..100}")]);
}

#[test]
fn in_the_mode_sandboxed_only_what_cannot_be_undone_asks() {
    let (policy, scratch) = shop(r#"{"snapshots": {"maxFileMb": 1}}"#);
    if policy.why_not_sandboxed().is_some() {
        return;
    }
    let root = scratch.path().join("home/shop");
    fs::create_dir_all(root.join(".git/hooks")).unwrap();
    fs::create_dir(root.join("data")).unwrap();
    for (path, content) in [(".gitignore", "*.db\n"), (".git/HEAD", ""), ("data/a.db", ""), ("data/a.txt", "")] {
        fs::write(root.join(path), content).unwrap();
    }
    fs::write(root.join("large.bin"), vec![0; 2 << 20]).unwrap();
    let runs = [
        "cargo test 2>&1 | tail",
        "rm -rf src",
        "rm data/*.txt",
        "echo x >> data/a.db",
        "python -c 'print(process.env)'",
        "git add -A && git commit -m 'Fix it'",
        "git stash",
        "git clean -fd",
        "cp README.md data",
    ];
    let asks = [
        "rm -rf data",
        "cd data && rm *",
        "rm large.bin",
        "rm -rf .git",
        "echo > data/a.db",
        "mv README.md data/a.db",
        "find data -delete",
        "bash -c 'truncate -s 0 data/a.db'",
        "git clean -fdx",
        "git reset --hard HEAD~3",
        "git -C . stash drop",
        "git branch -D old",
        "git config core.hooksPath x",
        "cp .env src",
        "python -c \"open('.env')\"",
        "cp ship.sh .git/hooks/pre-commit",
        "echo {} > .claude/settings.json",
    ];
    check(&policy, ApprovalMode::Sandboxed, runs.map(|command| ("allow", command)));
    check(&policy, ApprovalMode::Sandboxed, asks.map(|command| ("ask", command)));
}
