//! Cases with recorded replies, and search cases.

use std::collections::HashSet;

use super::*;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/golden");

#[test]
fn the_golden_set_passes_from_any_folder_with_no_key_and_leaves_nothing() {
    let scratch = Scratch::new();
    let rows = scratch.run(&["eval", GOLDEN, "--json"]).json();
    assert_eq!(failures(&rows), [""; 0]);
    let names: HashSet<_> = rows.as_array().unwrap().iter().filter_map(|row| row["name"].as_str()).collect();
    let among = |folder| names.iter().filter(|name| name.starts_with(folder)).count();
    assert!(names.len() >= 100 && among("search/") >= 40 && among("tasks/") >= 20 && among("one-step/") == 10);
    assert!(scratch.work.read_dir().unwrap().next().is_none() && !scratch.data.exists());
    assert!(scratch.work.with_file_name("tmp").read_dir().unwrap().next().is_none());
}

#[test]
fn each_kind_of_expectation_can_fail() {
    let played = PORT_CASE.split("=== check").next().unwrap().replace("live: yes", "");
    let cases = [
        ("=== expect file app.conf\nport 9", r#"app.conf has "port 8080" where "port 9" is expected"#),
        ("=== expect file app.conf [crlf]\nport 8080", "app.conf differs in"),
        ("=== expect no file app.conf", "app.conf should not exist"),
        ("=== expect file other\nx", "other is missing"),
        ("", r#"where "port 80" is expected"#),
        ("=== expect unchanged app.conf\n=== check\ntrue", r#"where "port 80" is expected"#),
        ("=== check\ntest 1 = 2\ntrue", "at: test 1 = 2"),
        ("=== expect status failed", "ended as completed, not failed"),
        ("=== expect answer\nFinished", "is not in the answer"),
        ("=== expect results\nnot: Changed", "should not be in the tools' results"),
        ("=== expect shown\nhello", "is not in what was shown"),
        ("=== expect sent\nnot: Use port", "should not be in the last request"),
        ("=== reply\nOne more.", "ended 1 step early"),
        ("=== user\nAnd?", "no recorded reply"),
        ("=== set\nlive: yes\n=== check\ntrue", "must fail on its start files"),
        ("=== exepct file a", "line 12: \"exepct file a\" is no section"),
        ("=== file ../escape\nx", "relative path"),
        ("=== file /escape\nx", "relative path"),
        ("=== file a [zip]", "[zip] is no mark"),
        ("=== set\napproval: never", "not one of"),
        ("=== set\nwindow: -1", "a number above 0"),
    ];
    let scratch = Scratch::new();
    for (number, (ending, _)) in cases.iter().enumerate() {
        scratch.write(format!("golden/{number:02}.case"), format!("{played}{ending}\n"));
    }
    let failed = failures(&scratch.run(&["eval", "--json"]).exits(1).json());
    assert_eq!(failed.len(), cases.len());
    failed.iter().zip(cases).for_each(|(reason, (_, wanted))| assert_has(reason, wanted));
}

#[test]
fn a_case_saved_on_windows_runs_and_a_broken_one_fails_alone() {
    let saved = format!("\u{feff}{}", PORT_CASE.replace("=== user", "===  User ").replace('\n', "\r\n"));
    let scratch = Scratch::new().with_file("cases/端口.CASE", saved).with_file("cases/empty.case", "");
    let ran = scratch.run(&["eval", "cases"]).exits(1);
    ["Failed empty", "it has no task", "1 of 2 cases passed."].iter().for_each(|part| assert_has(&ran.stdout, part));
    assert_has(&scratch.run(&["eval", "cases/端口.CASE"]).ok().stdout, "端口");
    scratch.run(&["eval", "cases", "--filter", "端"]).ok();
}

#[test]
fn finding_no_cases_is_a_usage_error() {
    let scratch = Scratch::new().with_file("empty/notes.txt", "").with_file("one/a.case", PORT_CASE);
    assert_has(&scratch.run(&["eval"]).exits(2).stderr, "Name their folder");
    assert_has(&scratch.run(&["eval", "empty"]).exits(2).stderr, "no .case or .search files");
    assert_has(&scratch.run(&["eval", "one", "--filter", "zzz"]).exits(2).stderr, "--filter");
}

#[test]
fn a_search_case_needs_the_right_path_and_the_snippet_within_the_hit() {
    let case = |path, snippet| format!("query: cancel expired orders\npath: {path}\nsnippet: {snippet}\ntop: 1\n\n");
    let cases = [case("orders.py", "def cancel_expired("), case("orders.py", "def ship("), case("other.py", "def")];
    let scratch = Scratch::new()
        .with_file("golden/shop/orders.py", "def cancel_expired(orders):\n    pass\n\n\ndef ship(parcel):\n    pass\n")
        .with_file("golden/shop.search", cases.concat())
        .with_file("golden/without-project.search", case("a", "b"));
    let rows = scratch.run(&["eval", "--json"]).exits(1).json();
    let passes: Value = rows.as_array().unwrap().iter().map(|row| row["passed"].clone()).collect();
    assert_eq!(passes, json!([true, false, false, false]));
    assert_has(&failures(&rows)[0], "found orders.py:1-2");
}

#[test]
fn a_case_gets_no_key_and_its_user_never_allows_leaving_the_sandbox() {
    let case = r#"=== set
attended: yes
=== user
go
=== reply
-> execute_command {"command": "echo \"token=[$SOME_TOKEN]\""}
-> execute_command {"command": "touch left.txt", "unsandboxed": true}
=== reply
-> Bash {"command": "touch left.txt", "dangerouslyDisableSandbox": true}
=== reply
Done.
=== expect results
token=[]
Refused
Refused
"#;
    let scratch = Scratch::new().with_env("SOME_TOKEN", "made-up").with_file("golden/a.case", case);
    assert_has(&scratch.run(&["eval"]).ok().stdout, "1 of 1 case passed");
}

#[test]
fn a_case_that_hangs_is_stopped_at_its_time_limit() {
    let case = "=== user\ngo\n=== reply\n-> execute_command {\"command\": \"sleep 50\"}\n";
    let ran = Scratch::new().with_file("golden/a.case", case).run(&["eval", "--timeout", "1"]).exits(1);
    assert_has(&ran.stdout, "over the limit of 1 s");
}

#[test]
fn a_task_that_starts_with_a_slash_is_sent_to_the_model() {
    let case = "A route.\n=== user\n/status is slow\n=== reply\nBecause.\n=== expect answer\nBecause.\n";
    let rows = Scratch::new().with_file("cases/route.case", case).run(&["eval", "cases", "--json"]).json();
    assert_eq!(rows[0]["passed"], true, "{rows}");
}
