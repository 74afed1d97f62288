//! The audit log.

use super::*;

#[test]
fn each_acting_call_has_one_record_that_joins_the_ledger() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"allow": ["mkdir"], "deny": ["rmdir"]}}));
    let steps = vec![
        write("a", "x"),
        read("a"),
        shell("ls"),
        shell("mkdir d"),
        shell("touch b"),
        shell("rmdir d"),
        write("/elsewhere/c", "x"),
        shell("cat missing"),
        ("edit_file", json!({"path": 1})),
    ];
    converse(&scratch, &[], steps, "y\nn\n");
    let log = audit_log(&scratch);
    let line = |record: &Value| ["tool", "outcome", "approver"].map(|field| record[field].as_str().unwrap()).join(" ");
    let expected = [
        "write_file allow hitl",
        "execute_command allow none",
        "execute_command allow policy",
        "execute_command deny hitl",
        "execute_command deny policy",
        "write_file deny policy",
        "execute_command error none",
        "edit_file error none",
    ];
    assert_eq!(log.iter().map(line).collect::<Vec<_>>(), expected);
    let ledger = scratch.ledger();
    for record in &log {
        assert_eq!(record["sessionId"], ledger[0]["id"]);
        assert_eq!(ledger.iter().filter(|entry| entry["call_id"] == record["callId"]).count(), 1);
    }
    let table = scratch.run(&["audit", "2"]).ok().stdout;
    assert_has(&table, "cat missing");
    assert_lacks(&table, "mkdir");
}

#[test]
fn version_one_opens_a_torn_line_is_skipped_and_a_newer_version_is_refused() {
    let (scratch, fixture) = (Scratch::new(), include_str!("../../fixtures/safety/audit-v1.jsonl"));
    let file = scratch.data.join(format!("audit/audit-{}.jsonl", jiff::ZonedDateTime::now().date()));
    scratch.write(&file, format!("{fixture}{{\"timestamp\": \"20"));
    scratch.result(shell("ls"));
    assert_eq!(audit_log(&scratch).iter().map(|record| &record["summary"]).collect::<Vec<_>>(), ["", "git push", "ls"]);
    scratch.write(&file, fixture.replace("\"version\":1", "\"version\":2"));
    assert_has(&scratch.run(&["audit"]).exits(1).stderr, "Upgrade PaiCLI");
}
