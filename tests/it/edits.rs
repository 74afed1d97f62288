//! File tools change what they are asked to, and no other byte.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;

use encoding_rs::{GB18030, GBK};

use crate::support::*;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn encodings_boms_and_line_ends_survive_an_edit_and_a_rewrite() {
    type Saver = fn(&str) -> Vec<u8>;
    let savers: [Saver; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| GBK.encode(text).0.into(),
        |text| GB18030.encode(text).0.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replacen('\n', "\r\n", 1).into(),
        |text| utf16(&text.replace('\n', "\r\n")),
    ];
    let text = |cap: u32| format!("// 库存上限\nint cap = {cap};\n\tend");
    for (at, save) in savers.into_iter().enumerate() {
        let scratch = Scratch::new().with_file("a", save(&text(8))).with_file("b", save(&text(8)));
        let results =
            scratch.results([edit("a", "上限\nint cap = 8", "上限\nint cap = 9"), read("b"), write("b", &text(9))]);
        assert_eq!(results[1], "1\t// 库存上限\n2\tint cap = 8;\n3\t\tend\n", "form {at}");
        assert_eq!([scratch.bytes("a"), scratch.bytes("b")], [save(&text(9)), save(&text(9))], "form {at}");
    }
}

#[test]
fn what_would_damage_a_file_is_refused() {
    let gbk = GBK.encode("// 库存上限\nint cap = 8;").0.to_vec();
    let damaged = ["库存上限 8 ".as_bytes(), b"\xff\n"].concat();
    let scratch =
        Scratch::new().with_file("gbk", &gbk).with_file("damaged", &damaged).with_file("binary", b"8\0\0\x01");
    let results = scratch.results([edit("gbk", "8", "😀"), edit("damaged", "8", "9"), edit("binary", "8", "9")]);
    assert_has(&results[0], "GBK, which can't hold \"😀\"");
    assert_has(&results[1], "not valid UTF-8");
    assert_has(&results[2], "binary");
    assert_eq!([scratch.bytes("gbk"), scratch.bytes("damaged")], [gbk, damaged]);
}

#[test]
fn modes_and_links_stay() {
    let scratch = Scratch::new();
    let at = |name: &str| scratch.work.join(name);
    let modes = [("run.sh", 0o755), ("private", 0o600), ("locked", 0o444), ("real", 0o644), ("first", 0o644)];
    for (name, mode) in modes {
        scratch.write(name, "old");
        fs::set_permissions(at(name), Permissions::from_mode(mode)).unwrap();
    }
    symlink("real", at("link")).unwrap();
    fs::hard_link(at("first"), at("second")).unwrap();
    let results =
        scratch.results(["run.sh", "private", "locked", "link", "second"].map(|name| edit(name, "old", "newer")));
    assert_has(&results[2], "read-only");
    for (name, mode) in modes {
        assert_eq!(at(name).metadata().unwrap().permissions().mode() & 0o777, mode);
        assert_eq!(scratch.read(name), if name == "locked" { "old" } else { "newer" });
    }
    assert!(at("link").is_symlink());
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let scratch = Scratch::new();
    let old = format!("start\n{}", "filler\n".repeat(30_000));
    ["plain", "linked"].iter().for_each(|name| scratch.write(name, &old));
    fs::hard_link(scratch.work.join("linked"), scratch.work.join("twin")).unwrap();
    let grow = |path| {
        ("edit_file", json!({"path": path, "old_text": "filler", "new_text": "x".repeat(60), "replace_all": true}))
    };
    let model = Model::script([calls([grow("plain"), grow("linked")]), say("done")]);
    let mut command = scratch.command_with(&model, &["--approval", "auto", "-p", "go"]);
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1 << 20, rlim_max: 1 << 20 });
            Ok(())
        });
    }
    Ran::from(command.output()).ok();
    model.last().results().iter().for_each(|result| assert_has(result, "The file is unchanged"));
    assert!(scratch.read("plain") == old && scratch.read("twin") == old);
    assert_eq!(scratch.work.read_dir().unwrap().count(), 3);
}

#[test]
fn a_miss_explains_itself_and_writes_nothing() {
    let text = "提示：“好”\nint a() {\n\treturn 0;\n}\nint b() {\n\treturn 0;\n}\n";
    let scratch = Scratch::new().with_file("a.c", text);
    let results =
        scratch.results([edit("a.c", "return 0;", "return 1;"), edit("a.c", "int b() {\n    return 7;\n}", "x")]);
    assert_has(&results[0], "lines 3, 6");
    assert_has(&results[1], "6\t→return 0;");
    assert_eq!(scratch.read("a.c"), text);
    scratch.result(edit("a.c", "int b() {\n    return 0;", "int b() {\n    return 2;"));
    assert_eq!(scratch.read("a.c"), text.replace("b() {\n\treturn 0", "b() {\n\treturn 2"));
}

#[test]
fn two_edits_of_one_file_both_land() {
    let scratch = Scratch::new().with_file("a.txt", (1..=40).map(|line| format!("<{line}>\n")).collect::<String>());
    scratch.results([edit("a.txt", "<2>", "two"), edit("./a.txt", "<40>", "forty")]);
    ["two", "forty"].iter().for_each(|word| assert_has(&scratch.read("a.txt"), word));
}

#[test]
fn a_stray_space_in_a_chinese_path_is_forgiven() {
    let scratch = Scratch::new().with_file("资料v2/报表2025.md", "旧");
    assert_has(&scratch.result(edit("资料 v2/报表 2025.md", "旧", "新")), "\"资料v2/报表2025.md\" was used");
    assert_eq!(scratch.read("资料v2/报表2025.md"), "新");
}

#[test]
fn write_file_replaces_only_what_the_model_has_seen() {
    let scratch = Scratch::new().with_file("a.py", "one\n");
    assert_has(&scratch.result(write("a.py", "x")), "not read");
    let model = Model::script([
        calls([read("a.py")]),
        say("read"),
        calls([edit("a.py", "one", "uno"), write("a.py", "x")]),
        calls([read("a.py")]),
        say("read again"),
        calls([write("a.py", "mine\n")]),
        say("done"),
    ]);
    let turn = || scratch.run_with(&model, &["-c", "--approval", "edits", "-p", "go"]).ok();
    turn();
    scratch.write("a.py", "one\nthe user's line\n");
    turn();
    assert_eq!(scratch.read("a.py"), "uno\nthe user's line\n");
    turn();
    assert_eq!(scratch.read("a.py"), "mine\n");
}

#[test]
fn a_save_while_approval_is_pending_is_not_overwritten() {
    let scratch = Scratch::new().with_file("a.py", "one\n");
    let model = Model::script([calls([read("a.py")]), calls([write("a.py", "two\n")]), say("done")]);
    let mut running = scratch.start(&model, &["--plain", "go"]);
    running.read_until("y = once");
    scratch.write("a.py", "one\nsaved meanwhile\n");
    running.type_line("y");
    running.wait().ok();
    assert_eq!(scratch.read("a.py"), "one\nsaved meanwhile\n");
    assert_has(&model.last().results()[1], "+saved meanwhile");
}

#[test]
fn read_file_pages_through_any_size() {
    let lines = |count: usize| (1..=count).map(|line| format!("line {line}\n")).collect::<String>();
    let scratch =
        Scratch::new().with_file("long", lines(5000)).with_file("empty", "").with_file("wide", "码".repeat(30_000));
    scratch.write("huge", format!("{}\nlast\n", "x".repeat(17 << 20)));
    let page = |path, offset, limit| ("read_file", json!({"path": path, "offset": offset, "limit": limit}));
    let results = scratch.results([
        read("long"),
        page("long", 4999, 9),
        page("long", 6000, 1),
        read("empty"),
        read("wide"),
        page("huge", 2, 5),
    ]);
    assert!(results[0].ends_with("2000\tline 2000\n[Lines 1-2000 of 5000. For more, call again with offset=2001.]"));
    assert_eq!(results[1], "4999\tline 4999\n5000\tline 5000\n");
    assert_has(&results[2], "only 5000 lines");
    assert_has(&results[3], "empty");
    assert_has(&results[4], "码 [… the line has 28000 more characters]");
    assert_eq!(results[5], "2\tlast\n");
}

#[test]
fn what_is_not_text_is_named_without_hanging() {
    let scratch = Scratch::new().with_file("app", b"\x7fELF\x02\0\0\0").with_file("src/a", "").with_file("z", "");
    nix::unistd::mkfifo(&scratch.work.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    symlink("loop", scratch.work.join("loop")).unwrap();
    let results = scratch.results([
        read("app"),
        read("pipe"),
        write("pipe", "x"),
        read("src"),
        read("loop"),
        ("list_dir", json!({"path": "."})),
    ]);
    for (result, word) in
        results.iter().zip(["binary", "pipe, not a file", "pipe, not a file", "folder", "form a loop"])
    {
        assert_has(result, word);
    }
    assert_eq!(results[5], "src/\napp\nloop -> loop\npipe\nz");
}
