//! `paicli search` and `search_code`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::support::*;

const RETRY: &str =
    "import time\n\n# Waits longer after each failure.\ndef retry_delay(attempt):\n    return 2 ** attempt\n";

fn shop() -> Scratch {
    Scratch::new()
        .with_file("net/backoff.py", RETRY)
        .with_file("net/client.py", "def fetch(url):\n    sleep(retry_delay(1) + retry_delay(2) + retry_delay(3))\n")
        .with_file("tests/test_backoff.py", "def test_retry_delay():\n    assert retry_delay(1) == 2\n")
}

fn hits(scratch: &Scratch, question: &str) -> Vec<Value> {
    scratch.run(&["search", question, "--json"]).ok().json().as_array().expect("an array").clone()
}

fn paths(scratch: &Scratch, question: &str) -> Vec<String> {
    hits(scratch, question).iter().map(|hit| hit["path"].as_str().expect("a path").into()).collect()
}

fn index_folder(scratch: &Scratch) -> PathBuf {
    fs::read_dir(scratch.data.join("index")).expect("an index").flatten().next().expect("a workspace").path()
}

/// Searches until the index trusts the times of all files, after which it writes nothing.
fn settle(scratch: &Scratch) {
    let written = || index_folder(scratch).metadata().and_then(|it| it.modified()).ok();
    hits(scratch, "anything");
    wait_until("a search that writes nothing", || {
        let before = written();
        hits(scratch, "anything");
        written() == before
    });
}

#[test]
fn the_definition_comes_before_its_uses_and_tests() {
    let scratch = shop();
    let found = hits(&scratch, "retry_delay");
    let fields = ["path", "line", "end_line", "symbol"].map(|name| found[0][name].clone());
    assert_eq!(fields, [json!("net/backoff.py"), json!(3), json!(5), json!("retry_delay")]);
    assert!(found.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()));
    assert_eq!(paths(&scratch, "how are retries delayed")[0], "net/backoff.py");
    assert_eq!(paths(&scratch, "test for the retry delay")[0], "tests/test_backoff.py");
    assert_eq!(scratch.run(&["search", "retry", "--top", "1"]).ok().stdout.lines().count(), 2);
}

#[test]
fn chinese_finds_gbk_comments_and_english_code() {
    let gbk = encoding_rs::GBK.encode("// 按鸳鸯锅的份数收费\r\nint f(void) { return 1; }\r\n").0.into_owned();
    let scratch = shop().with_file("旧/a.c", gbk);
    assert_eq!(paths(&scratch, "鸳鸯锅怎么收费？"), ["旧/a.c"]);
    assert_eq!(paths(&scratch, "失败后重试要延迟多久")[0], "net/backoff.py");
}

#[test]
fn the_index_is_built_once_with_progress_and_kept_private() {
    let scratch = shop();
    assert_has(&scratch.run(&["search", "retry"]).ok().stderr, "Indexing 3 files");
    assert_eq!(scratch.run(&["search", "retry"]).ok().stderr, "");
    assert_eq!(fs::read_dir(&scratch.work).expect("a folder").count(), 2);
    assert_eq!(index_folder(&scratch).join("base").metadata().expect("a file").permissions().mode() & 0o777, 0o600);
}

#[test]
fn after_any_edits_the_index_answers_as_a_new_one_would() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(11);
    let words = ["alpha", "bravo", "delta", "gamma"];
    let mut source = || format!("def {}():\n    {}()\n", words[random.usize(..4)], words[random.usize(..4)]);
    (0..30).for_each(|number| scratch.write(format!("f{number}.py"), source()));
    settle(&scratch);
    let ask = ["search", "alpha delta", "--json", "--top", "50"];
    for round in 0..6 {
        scratch.write(format!("f{}.py", round * 7), source());
        if round % 2 == 1 {
            fs::remove_file(scratch.work.join(format!("f{round}.py"))).expect("a removed file");
        }
        let from_nothing: Ran =
            scratch.command(&ask).env("PAICLI_HOME", scratch.home.join(round.to_string())).output().into();
        assert_eq!(scratch.run(&ask).ok().json(), from_nothing.ok().json(), "round {round}");
        assert!(round > 0 || index_folder(&scratch).join("recent").exists(), "one edit rewrote the base");
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let scratch = shop();
    settle(&scratch);
    let file = scratch.work.join("net/backoff.py");
    let modified = file.metadata().and_then(|it| it.modified()).expect("a time");
    scratch.write(&file, RETRY.replace("longer", "zebras"));
    fs::File::open(file).and_then(|file| file.set_modified(modified)).expect("the old time");
    assert_eq!(paths(&scratch, "zebra"), ["net/backoff.py"]);
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let scratch = shop();
    settle(&scratch);
    let (expected, base) = (hits(&scratch, "retry delay"), index_folder(&scratch).join("base"));
    let sound = scratch.bytes(&base);
    let flipped = (0..sound.len()).step_by(sound.len() / 12).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x55;
        bytes
    });
    for damaged in flipped.chain([Vec::new(), sound[..sound.len() / 2].to_vec()]) {
        scratch.write(&base, damaged);
        assert_eq!(hits(&scratch, "retry delay"), expected);
    }
}

#[test]
fn an_index_that_can_not_be_saved_still_answers() {
    let scratch = shop();
    scratch.write(scratch.data.join("index"), "in the way");
    let ran = scratch.run(&["search", "retry_delay"]).ok();
    assert_has(&ran.stdout, "net/backoff.py:3-5");
    assert_has(&ran.stderr, "Can't save the index");
}

#[test]
fn secret_ignored_and_outside_files_are_not_indexed() {
    let scratch = shop().with_file(".gitignore", "out/\n");
    [".env", "out/a.py", "../home/a.py"].iter().for_each(|path| scratch.write(path, "zebra = 1\n"));
    symlink(&scratch.home, scratch.work.join("linked")).expect("a link");
    assert_eq!(hits(&scratch, "zebra"), Vec::<Value>::new());
    assert_lacks(&String::from_utf8_lossy(&scratch.bytes(index_folder(&scratch).join("base"))), "zebra");
}

#[test]
fn one_file_does_not_fill_the_results() {
    let many: String = (0..12).map(|number| format!("def export_{number}():\n    pass\n")).collect();
    let scratch = Scratch::new().with_file("a.py", many).with_file("b.py", "def export_all_rows():\n    pass\n");
    assert!(paths(&scratch, "export")[..5].contains(&"b.py".to_string()));
}

#[test]
fn empty_questions_and_workspaces_are_explained() {
    let scratch = Scratch::new();
    assert_has(&scratch.run(&["search", " ?"]).exits(2).stderr, "no words");
    scratch.run(&["search", "a", "--top", "0"]).exits(2);
    assert_has(&scratch.run(&["search", "anything"]).ok().stdout, "Nothing matches");
}

#[test]
fn the_tool_shows_the_code_and_follows_the_models_own_edit() {
    let search = |query| ("search_code", json!({"query": query, "top_k": 1}));
    let results = shop().results([search("retry delay"), edit("net/client.py", "fetch", "zebra"), search("zebra")]);
    assert_has(
        &results[0],
        "net/backoff.py:3-5 retry_delay\n3\t# Waits longer after each failure.\n4\tdef retry_delay",
    );
    assert_has(&results[0], "read_file net/backoff.py with offset=3, limit=3");
    assert_has(&results[2], "net/client.py:1-2 zebra");
}

#[test]
fn a_long_file_is_read_with_its_outline() {
    let text = format!("{}def last(a):\n    pass\n", "# filler\n".repeat(3000));
    assert_has(&Scratch::new().with_file("long.py", text).result(read("long.py")), "Outline:\n3001-3002 def last(a)");
}

#[test]
fn a_private_key_of_any_name_is_left_out() {
    let scratch = shop().with_file("deploy", "-----BEGIN PRIVATE KEY-----\nzebra\n-----END PRIVATE KEY-----\n");
    let results =
        scratch.results([("search_code", json!({"query": "zebra"})), ("grep_code", json!({"pattern": "zebra"}))]);
    results.iter().for_each(|result| assert_has(result, "No matches"));
}

#[test]
fn definitions_are_found_in_kotlin_csharp_php_ruby_and_vue() {
    let sources = [
        ("a.kt", "class Cart {\n    fun addItem() {\n    }\n}\n", "Cart.addItem"),
        ("a.cs", "class Cart {\n    public void AddItem() {\n    }\n}\n", "Cart.AddItem"),
        ("a.php", "<?php class Cart {\n    function addItem() {\n    }\n}\n", "Cart.addItem"),
        ("a.rb", "class Cart\n  def add_item\n  end\nend\n", "Cart.add_item"),
        ("a.vue", "<script setup>\nfunction addItem() {\n}\n</script>\n", "addItem"),
    ];
    for (path, text, symbol) in sources {
        let best = hits(&Scratch::new().with_file(path, text), "add an item").remove(0);
        assert_eq!([&best["symbol"], &best["line"], &best["end_line"]], [&json!(symbol), &json!(2), &json!(3)]);
    }
}

#[test]
fn the_name_of_a_file_or_a_type_comes_before_all_that_mentions_it() {
    let busy = "def request\n  Utils.a(Utils.b(Utils.c))\n  Request.new(DatePicker, request)\nend\ndef util\nend\n";
    let subclass = "<?php\nclass LogglyJsonFormatter extends JsonFormatter {\n  function jsonFormatter() {}\n}\n";
    let scratch = Scratch::new()
        .with_file("request_utils.rb", busy)
        .with_file("utils.rb", "module Shop\n  module Utils\n    def a\n    end\n  end\nend\n")
        .with_file("http.rb", "class Request\n  def a\n  end\nend\n")
        .with_file("date-picker.vue", "<template><input></template>\n")
        .with_file("LogglyJsonFormatter.php", subclass)
        .with_file("JsonFormatter.php", "<?php\nclass JsonFormatter\n{\n}\n")
        .with_file("mux.go", "package a\nfunc (m *Mux) Use() {}\n");
    let expected = [
        ("Utils", "utils.rb"),
        ("Shop::Utils", "utils.rb"),
        ("JsonFormatter", "JsonFormatter.php"),
        ("Request", "http.rb"),
        ("request", "request_utils.rb"),
        ("Request#a", "http.rb"),
        ("DatePicker", "date-picker.vue"),
        ("http.rb", "http.rb"),
        ("Use", "mux.go"),
    ];
    for (name, path) in expected {
        assert_eq!(paths(&scratch, name)[0], path, "{name}");
    }
}
