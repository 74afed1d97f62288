//! Text that must not reach the disk, and its honest look-alikes.

use super::AUTO;
use crate::support::*;

fn page(path: &str, offset: usize, limit: usize) -> (&'static str, Value) {
    ("read_file", json!({"path": path, "offset": offset, "limit": limit}))
}

/// Makes each call in a reply of its own, and returns the last result.
fn last_of<const N: usize>(scratch: &Scratch, steps: [(&str, Value); N]) -> String {
    let model = Model::script(steps.into_iter().map(|step| calls([step])).chain([say("done")]));
    scratch.run_with(&model, AUTO).ok();
    model.last().results().pop().expect("a result")
}

#[test]
fn only_a_file_that_was_seen_whole_is_replaced() {
    let long: String = (1..=3000).map(|line| format!("row {line}\n")).collect();
    let scratch = Scratch::new().with_file("a", &long).with_file("wide", format!("1\n{}\n", "x".repeat(5000)));
    assert_has(&last_of(&scratch, [read("a"), write("a", "x")]), "from line 2001 on");
    assert_has(
        &last_of(&scratch, [page("a", 1, 1), edit("a", "row 1\n", "row one\n"), write("a", "x")]),
        "nothing was written",
    );
    assert_has(&last_of(&scratch, [page("a", 2, 3000), write("a", "x")]), "from line 1 on");
    assert_has(&last_of(&scratch, [read("wide"), write("wide", "x")]), "from line 2 on");
    assert!(scratch.read("a").ends_with("row 3000\n") && scratch.read("wide").len() > 5000);
    last_of(&scratch, [read("a"), page("a", 2001, 2000), write("a", "x")]);
    last_of(&scratch, [read("wide"), page("wide", 2, 1), write("wide", "x")]);
    assert_eq!((scratch.read("a"), scratch.read("wide")), ("x".into(), "x".into()));
}

#[test]

fn a_cut_line_says_how_to_read_the_rest() {
    let scratch = Scratch::new().with_file("a.json", format!("[{}\"end\"]", "1,".repeat(2500)));
    let results = scratch.results([read("a.json"), page("a.json", 1, 1)]);
    assert_has(&results[0], "offset=1, limit=1");
    assert!(results[1].ends_with("\"end\"]\n"));
}

#[test]
fn a_placeholder_for_left_out_code_is_refused_in_a_write_and_in_an_edit() {
    let code: String = (1..=12).map(|number| format!("def f{number}():\n    return {number}\n")).collect();
    let scratch = Scratch::new().with_file("a.py", &code);
    let results = scratch.results([
        read("a.py"),
        write("a.py", "def f1():\n    return 0\n# ... rest of the file unchanged ...\n"),
        edit("a.py", "    return 2\n", "    # ……原有代码……\n    return 0\n"),
    ]);
    assert_has(&results[1], "`# ... rest of the file unchanged ...`");
    assert_has(&results[2], "原有代码");
    assert_eq!(scratch.read("a.py"), code);
}

#[test]
fn pasted_line_numbers_are_refused_and_a_real_table_is_not() {
    let scratch = Scratch::new().with_file("a.yaml", "name: shop\nport: 80\n");
    let results = scratch.results([
        read("a.yaml"),
        write("a.yaml", "1\tname: shop\n2\tport: 81\n"),
        edit("a.yaml", "2\tport: 80", "2\tport: 81"),
        edit("a.yaml", "port: 80", "2\tport: 81"),
        write("ranks.txt", "1\tfig\n2\tnut\n"),
    ]);
    results[1..4].iter().for_each(|result| assert_has(result, "line number"));
    assert_eq!(
        (scratch.read("a.yaml"), scratch.read("ranks.txt")),
        ("name: shop\nport: 80\n".into(), "1\tfig\n2\tnut\n".into())
    );
}

#[test]
fn a_new_line_gets_the_files_own_depth() {
    let scratch = Scratch::new().with_file("a.py", "def f():\n    for user in users:\n        send(user)\n");
    scratch.result(edit("a.py", "    send(user)", "    send(user)\n    log(user)"));
    assert!(scratch.read("a.py").ends_with("        send(user)\n        log(user)\n"));
}

#[test]
fn a_shift_jis_file_keeps_its_encoding() {
    let encoded = |text| encoding_rs::SHIFT_JIS.encode(text).0.into_owned();
    let scratch = Scratch::new().with_file("a.c", encoded("// 設定ファイルを読み込む\nint a;\n"));
    scratch.result(edit("a.c", "int a;", "int a; // 初期値"));
    assert_eq!(scratch.bytes("a.c"), encoded("// 設定ファイルを読み込む\nint a; // 初期値\n"));
}

#[test]
fn a_broken_notebook_and_an_error_in_a_very_deep_file_are_reported() {
    let chain: String = (1..3000).map(|number| format!("  else if (x == {number}) return {number};\n")).collect();
    let scratch =
        Scratch::new().with_file("a.c", format!("int f(int x) {{\n  if (!x) return 0;\n{chain}  return -1;\n}}\n"));
    let model = Model::script([calls([write("new.ipynb", "{\"cells\": [}"), edit("a.c", "-1;", "-1")]), say("done")]);
    scratch.run_with(&model, AUTO).ok();
    assert_has(&model.last().text(), "new.ipynb:1:");
    assert_has(&model.last().text(), "missing `;`");
}
