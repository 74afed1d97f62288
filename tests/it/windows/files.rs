//! File tools, search, undo and memory.

use std::io::Read;
use std::process::{Child, Stdio};

use super::*;

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into()
}

/// Another program has the file open until the result is waited for.
fn hold(scratch: &Scratch, path: &str) -> Child {
    let mut holder = stand_in(scratch, &["hold", path]);
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a holder");
    holder.stdout.as_mut().expect("its output").read_exact(&mut [0; 5]).expect("the file is held");
    holder
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_turn_edits_a_gbk_file_in_a_chinese_folder_and_undo_takes_it_back() {
    let before = gbk("// 计算订单的总价，包含运费\r\nint 运费 = 10;\r\n");
    let scratch = machine().with_file("源码/订单.c", &before);
    let results = scratch.results([
        read(r"源码\订单.c"),
        edit("源码/订单.c", "运费 = 10", "运费 = 十二"),
        write("文档/说明.md", "新的\n"),
    ]);
    assert_has(&results[0], "计算订单的总价");
    assert_has(&results[1], "Changed 源码/订单.c");
    let after = gbk("// 计算订单的总价，包含运费\r\nint 运费 = 十二;\r\n");
    assert_eq!(scratch.bytes("源码/订单.c"), after);

    let undone = scratch.run(&["undo"]).ok().stdout;
    assert_has(&undone, "源码/订单.c");
    assert_has(&undone, "not its own access rights");
    assert_eq!(scratch.bytes("源码/订单.c"), before);
    assert!(!scratch.exists("文档"));
    scratch.run(&["redo"]).ok();
    assert_eq!((scratch.bytes("源码/订单.c"), scratch.read("文档/说明.md")), (after, "新的\n".into()));
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn undo_takes_back_what_a_command_did_in_a_repository() {
    let scratch = machine_with_bash().with_file(".gitignore", "*.log\n");
    let files = [("src/a.txt", "a"), ("src/b.txt", "b"), ("src/tracked.log", "log")];
    let repository = git2::Repository::init(&scratch.work).unwrap();
    let mut index = repository.index().unwrap();
    for (path, content) in files {
        scratch.write(path, content);
        index.add_path(path.as_ref()).unwrap();
    }
    index.write().unwrap();
    // Git Bash makes such a file of `> nul`.
    scratch.write("src/nul", "");
    scratch.results([r"cmd del src\a.txt src\tracked.log", r"cmd ren src\b.txt c.txt", "cmd mkdir new"].map(shell));
    assert!(!scratch.exists("src/a.txt") && !scratch.exists("src/tracked.log") && scratch.exists("src/c.txt"));

    scratch.run(&["undo"]).ok();
    for (path, content) in files {
        assert_eq!(scratch.read(path), content);
    }
    assert!(!scratch.exists("src/c.txt") && !scratch.exists("new") && scratch.exists("src/nul"));
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_file_that_is_held_open_is_left_whole_by_an_edit_and_by_undo() {
    let scratch = machine().with_file("a.txt", "old\n").with_file("b.txt", "old\n");
    let mut holder = hold(&scratch, "b.txt");
    assert_has(&scratch.result(edit("b.txt", "old", "newer")), "another program holds it open");
    holder.wait().unwrap();
    assert_eq!(scratch.read("b.txt"), "old\n");

    scratch.results([edit("a.txt", "old", "new"), edit("b.txt", "old", "new")]);
    let mut holder = hold(&scratch, "b.txt");
    let refused = scratch.run(&["undo"]).exits(1).stderr;
    holder.wait().unwrap();
    assert_has(&refused, "another program holds it open");
    assert_eq!([scratch.read("a.txt"), scratch.read("b.txt")], ["new\n", "new\n"]);
    scratch.run(&["undo"]).ok();
    assert_eq!([scratch.read("a.txt"), scratch.read("b.txt")], ["old\n", "old\n"]);
    assert_eq!(scratch.work.read_dir().unwrap().count(), 2);
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn the_guards_know_a_file_by_any_spelling() {
    let settings = json!({"safety": {"protect": [r"db\migrations\**"]}});
    let scratch = machine().with_settings(settings).with_file(".env", "TOKEN=hidden-value").with_file("a.txt", "plain");
    scratch.write("db/migrations/1.sql", "old");
    scratch.write("../outside.txt", "hidden-value");
    let full = windows_path(&scratch.work.join("a.txt"));
    let plain =
        [full.clone(), full.to_lowercase(), format!("/z{}/a.txt", scratch.work.display()), format!(r"\\?\{full}")];
    for result in results_in("edits", &scratch, plain.iter().map(|path| read(path))) {
        assert_has(&result, "plain");
    }

    let short = |path: &str| Ran::from(stand_in(&scratch, &["short-name", path]).output()).ok().stdout;
    let (short_env, short_sql) = (short(".env"), short(r"db\migrations\1.sql"));
    assert!(short_env.contains('~') && short_sql.contains('~'), "{short_env} {short_sql}");
    let refused = [
        (read(".ENV"), "holds secrets"),
        (read(&short_env), "holds secrets"),
        (read(".env::$DATA"), "hidden stream"),
        (read(".env."), "drops a dot"),
        (read(r"..\outside.txt"), "outside"),
        (write("nul", "x"), "device"),
        (write(r".GIT\config", "x"), "inside .git"),
        (edit("DB/Migrations/1.sql", "old", "new"), "protected"),
        (edit(&short_sql, "old", "new"), "protected"),
    ];
    for (call, reason) in refused {
        let result = results_in("edits", &scratch, [call]).remove(0);
        assert_has(&result, reason);
        assert_lacks(&result, "hidden-value");
    }
    assert_eq!(scratch.read("db/migrations/1.sql"), "old");
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn searches_name_files_with_slashes_and_follow_a_change() {
    let scratch = machine().with_file("源码/order.py", "def shipping_fee():\n    return '运费'\n");
    let results = scratch.results([
        ("grep_code", json!({"pattern": "运费"})),
        ("glob_files", json!({"pattern": r"源码\*.py"})),
        ("search_code", json!({"query": "shipping fee"})),
    ]);
    for result in results {
        assert_has(&result, "源码/order.py");
    }
    for name in ["refund", "invoice"] {
        scratch.write("源码/order.py", format!("def {name}():\n    pass\n"));
        assert_has(&scratch.run(&["search", name]).ok().stdout, "源码/order.py");
    }
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_fact_and_a_conversation_outlast_the_process() {
    let scratch = machine();
    scratch.result(("save_memory", json!({"fact": "测试端口是 7002"})));
    assert_has(&scratch.run(&["memory", "list"]).ok().stdout, "测试端口是 7002");

    // As after a crash in the middle of a line.
    let ledger = &scratch.ledgers()[0];
    scratch.write(ledger, scratch.read(ledger) + "{\"torn");
    let model = Model::script([say("again")]);
    scratch.run_with(&model, &["--continue", "-p", "继续"]).ok();
    assert_has(&model.last().text(), "测试端口是 7002");
    assert_has(&model.last().text(), "Git Bash");
    assert_has(&json!(scratch.ledger()).to_string(), "继续");
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn an_open_conversation_can_be_listed_but_not_opened_twice() {
    let (scratch, model) = (machine(), Model::answering(|_| say("answered")));
    let mut first = scratch.start(&model, &["--plain"]);
    first.type_line("第一句");
    first.read_until("answered");
    assert_has(&scratch.run(&["sessions"]).ok().stdout, "第一句");
    assert_has(&scratch.run_with(&model, &["--continue", "-p", "go"]).stderr, "open in another PaiCLI");
    first.wait().ok();
}
