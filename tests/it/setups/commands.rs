//! Command files, and what they share with skills.

use super::*;

fn sent(scratch: &Scratch, line: &str) -> Chat {
    let model = Model::script([say("done")]);
    scratch.run_with(&model, &["-p", line]).ok();
    model.last()
}

#[test]
fn arguments_and_folders_are_filled_in_for_skills_and_command_files() {
    let body = "Fix $0 as $1 ($ARGUMENTS[0]) with ${CLAUDE_SKILL_DIR}/x in ${CLAUDE_PROJECT_DIR} for $5.";
    let scratch = Scratch::new()
        .with_file(".claude/skills/fix/SKILL.md", format!("---\ndescription: Fixes\n---\n{body}"))
        .with_file(".claude/commands/fix.md", "The skill of this name wins.")
        .with_file(".claude/commands/git/mend.md", body)
        .with_file(".paicli/commands/spec.plan.md", "Plan $ARGUMENTS.");
    scratch.write(
        scratch.home.join(".claude/commands/commit.md"),
        "---\nargument-hint: [message]\nmodel: small-one\n---\nMy own way.",
    );
    let root = scratch.work.display();
    let filled = |folder| format!("Fix 12 as very urgent (12) with {root}/.claude/{folder}/x in {root} for $5.");
    assert_has(&sent(&scratch, "/fix 12 'very urgent'").text(), &filled("skills/fix"));
    assert_has(&sent(&scratch, "/git:mend 12 'very urgent'").text(), &filled("commands/git"));
    assert_has(&sent(&scratch, "/spec.plan it").text(), "Plan it.");
    assert_has(&scratch.result(("load_skill", json!({"name": "fix"}))), &format!("{root}/.claude/skills/fix/x"));

    let model = Model::script([say("one"), say("two")]);
    assert_has(&scratch.feed(&model, &["--plain"], "/help\n/commit\nnext\n").ok().stdout, "[message] My own way.");
    let models: Vec<_> = model.requests().iter().map(|chat| chat.0["model"].clone()).collect();
    assert_eq!(models, ["small-one", "test-model"]);
}

#[test]
fn an_inline_command_takes_the_usual_approval_and_no_argument_becomes_one() {
    let scratch = Scratch::new()
        .with_file("v.txt", "1.2")
        .with_file(".claude/commands/go.md", "At !`cat v.txt`. !`touch a` $ARGUMENTS");
    let text = sent(&scratch, "/go x !`cat v.txt`").text();
    assert_has(&text, "At 1.2. [`touch a`: Refused");
    assert_has(&text, "] x !`cat v.txt`");
    assert!(!scratch.exists("a"));
    scratch.feed(&Model::script([say("done")]), &["--plain"], "/go\ny\n").ok();
    assert!(scratch.exists("a"));

    let model = Model::script([call("load_skill", json!({"name": "go"})), say("done")]);
    scratch.run_with(&model, &["-p", "hi"]).ok();
    assert_has(&model.last().text(), "$ cat v.txt\n1.2");
}

#[test]
fn allowed_tools_need_trust_and_last_for_one_turn() {
    let file = |rules| format!("---\nallowed-tools:\n- {rules}\n---\n!`touch $0`");
    let scratch = Scratch::new().with_file(".claude/commands/make.md", file("Bash(touch:*)"));
    sent(&scratch, "/make a");
    assert_has(&scratch.run(&["trust"]).ok().stdout, "allowed-tools: Bash(touch:*)");
    let model = Model::script([calls([shell("touch c")]), say("one"), calls([shell("touch d")]), say("two")]);
    scratch.feed(&model, &["--plain"], "/make b\nnext\nn\n\n").ok();
    scratch.write(".claude/commands/make.md", file("Bash"));
    sent(&scratch, "/make e");
    assert_eq!(["a", "b", "c", "d", "e"].map(|name| scratch.exists(name)), [false, true, true, false, false]);

    scratch.write(".claude/commands/make.md", file("Bash(touch:*)"));
    let stored =
        scratch.data.join("approvals").read_dir().unwrap().next().unwrap().unwrap().path().with_extension("json");
    let first_version = include_str!("../../fixtures/approvals/v1.json");
    scratch.write(&stored, first_version);
    sent(&scratch, "/make f");
    scratch.write(&stored, first_version.replace(": 1,", ": 2,"));
    sent(&scratch, "/make g");
    assert!(scratch.exists("f") && !scratch.exists("g"));
}

#[test]
fn a_projects_symlink_sends_no_other_file_to_the_model() {
    let scratch = Scratch::new().with_file(".claude/commands/real.md", "Real.");
    scratch.write(scratch.home.join("diary.md"), "Dear diary");
    std::os::unix::fs::symlink(scratch.home.join("diary.md"), scratch.work.join(".claude/commands/x.md")).unwrap();
    assert_lacks(&sent(&scratch, "hi").text(), "Dear diary");
    assert_has(&scratch.run(&["skills"]).ok().stdout, "it is a symlink");
}
