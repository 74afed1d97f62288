//! `grep_code` and `glob_files`.

use std::os::unix::fs::symlink;

use crate::support::*;

fn grep(arguments: Value) -> (&'static str, Value) {
    ("grep_code", arguments)
}

fn glob(pattern: &str) -> (&'static str, Value) {
    ("glob_files", json!({"pattern": pattern}))
}

#[test]
fn a_pattern_is_literal_and_case_sensitive_unless_told() {
    let scratch = Scratch::new().with_file("a.py", "pay(a.b)\r\npay(axb)\r\nPAY(1)\r\n");
    let results = scratch.results([
        grep(json!({"pattern": "pay(a.b"})),
        grep(json!({"pattern": r"^pay\(a.b\)$", "regex": true})),
        grep(json!({"pattern": "pay(1", "case_sensitive": false})),
        grep(json!({"pattern": "pay(1"})),
        grep(json!({"pattern": "pay|refund"})),
    ]);
    assert_has(&results[0], "a.py:1: pay(a.b)\n[1 matching line in 1 file.");
    assert_has(&results[1], "a.py:1: pay(a.b)\na.py:2: pay(axb)\n");
    assert_has(&results[2], "a.py:3: PAY(1)");
    assert_has(&results[3], "No matches. Try a shorter pattern, case_sensitive=false");
    assert_has(&results[4], "regex=true");
}

#[test]
fn context_and_globs_shape_the_result_and_the_definition_is_suggested() {
    let scratch = Scratch::new()
        .with_file("app/main.py", "a\nrefund()\nb\nc\nd\nrefund()\n")
        .with_file("app/pay.py", format!("{}def refund():\n", "\n".repeat(40)))
        .with_file("notes.md", "refund\n");
    let result = scratch.result(grep(json!({"pattern": "refund", "glob": "*.py", "context_lines": 1})));
    assert_has(&result, "app/main.py-1- a\napp/main.py:2: refund()\napp/main.py-3- b\n--\napp/main.py-5- d\n");
    assert_has(&result, "Next: read_file app/pay.py with offset=31");
    assert_lacks(&result, "notes.md");
}

#[test]
fn chinese_is_found_in_every_encoding() {
    let text = "int a;\n// 库存上限 cap\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let late = format!("{}{text}", "// filler\n".repeat(10_000));
    let scratch = Scratch::new()
        .with_file("gbk.c", encoding_rs::GBK.encode(text).0)
        .with_file("late.c", encoding_rs::GBK.encode(&late).0)
        .with_file("bom.c", format!("\u{feff}{text}"))
        .with_file("wide.c", utf16)
        .with_file("a.out", format!("\x7fELF\0\0\0\0{text}"));
    for result in scratch.results(["库存", "cap"].map(|pattern| grep(json!({"pattern": pattern})))) {
        for place in ["gbk.c:2", "late.c:10002", "bom.c:2", "wide.c:2"] {
            assert_has(&result, &format!("{place}: // 库存上限 cap\n"));
        }
        assert_lacks(&result, "a.out");
    }
}

#[test]
fn ignored_secret_and_outside_files_are_left_out() {
    for is_repository in [false, true] {
        let scratch = Scratch::new().with_file(".gitignore", "out/\n*.log\n").with_file("../.gitignore", "*\n");
        if is_repository {
            git2::Repository::init(&scratch.work).expect("a repository");
        }
        let left_out = ["out/a.txt", "src/a.log", ".env", "node_modules/a.txt", "sub/.git/a.txt", "../home/a.txt"];
        left_out.iter().chain(&["lib/kept.txt", ".github/ci.yml"]).for_each(|path| scratch.write(path, "needle\n"));
        scratch.write("lib/b.log", "needle\n");
        symlink(&scratch.home, scratch.work.join("folder")).expect("a link");
        symlink(scratch.home.join("a.txt"), scratch.work.join("link.txt")).expect("a link");
        let within = |path| grep(json!({"pattern": "needle", "path": path}));
        let results = scratch.results([within("."), glob("**/*"), within("lib"), within("out"), within("sub/.git")]);
        assert_has(&results[0], ".github/ci.yml:1: needle\nlib/kept.txt:1: needle\n[2 matching lines");
        assert!(results[1].starts_with(".github/ci.yml\n.gitignore\nlib/kept.txt\n["), "{}", results[1]);
        assert_has(&results[2], "[1 matching line");
        assert_has(&results[3], "out/a.txt:1: needle");
        assert_lacks(&results[4], "a.txt");
    }
}

#[test]
fn cut_results_say_so_and_one_file_does_not_crowd_out_the_rest() {
    let scratch = Scratch::new().with_file("a.txt", "needle\n".repeat(5000)).with_file("z.txt", "needle\n");
    (0..250).for_each(|number| scratch.write(format!("many/{number}.md"), ""));
    let results = scratch.results([grep(json!({"pattern": "needle"})), glob("*.md")]);
    assert_has(&results[0], "z.txt:1: needle\n[Results cut: 100 of 5001 matching lines in 2 files.");
    assert_has(&results[1], "[Results cut: 200 of 250 files.");
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let scratch = Scratch::new().with_file("min.js", format!("{0}needle{0}", "码".repeat(50_000)));
    let result = scratch.result(grep(json!({"pattern": "needle"})));
    assert_has(&result, "码needle码");
    assert!(result.chars().count() < 400, "{result}");
}

#[test]
fn bad_arguments_are_explained() {
    let results = Scratch::new().with_file("src/a.rs", "").results([
        grep(json!({"pattern": "(", "regex": true})),
        grep(json!({"pattern": ""})),
        grep(json!({"pattern": "a\nb"})),
        grep(json!({"pattern": "a".repeat(5000)})),
        grep(json!({"pattern": "a", "path": "lib/a.rs"})),
        glob("*.{rs"),
        glob("*.go"),
    ]);
    let causes = ["unclosed group", "empty", "one line", "4096 bytes", "\"src/a.rs\"", "not a glob", "No files match"];
    results.iter().zip(causes).for_each(|(result, cause)| assert_has(result, cause));
}

#[test]
fn a_file_too_large_to_hold_is_searched_to_its_end() {
    let mut log = format!("{}\n", "-".repeat(1023)).repeat(17 * 1024).into_bytes();
    log.extend("库存\n".as_bytes());
    let result = Scratch::new().with_file("big.txt", log).result(grep(json!({"pattern": "库存"})));
    assert_has(&result, "big.txt:17409: 库存");
}
