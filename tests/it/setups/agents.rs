//! Agent files.

use super::*;

fn with_agent(front: &str) -> Scratch {
    let text = format!("---\nname: helper\ndescription: Helps with: chores\n{front}\n---\nYou are tidy.");
    Scratch::new().with_file(".claude/agents/helper.md", text)
}

/// The sub-agent makes one call. Returns its last request.
fn delegated(scratch: &Scratch, args: &[&str], step: Call) -> Chat {
    let model = Model::script([
        call("delegate", json!({"task": "do it", "agent": "helper"})),
        calls([step]),
        say("did"),
        say("done"),
    ]);
    scratch.run_with(&model, &[&["-p", "go"], args].concat()).ok();
    assert_has(&model.last().0["tools"].to_string(), "- helper: Helps with: chores");
    assert_eq!(model.last().results(), ["did"]);
    model.requests().remove(2)
}

#[test]
fn an_agent_gets_its_prompt_tools_and_model() {
    let scratch = with_agent("tools: Read, Grep, NotebookEdit\nmodel: small-one\nisolation: worktree");
    let chat = delegated(&scratch, AUTO, write("a.txt", "1"));
    assert_has(&chat.texts("system")[0], "You are tidy.");
    assert_eq!(chat.tool_names(), ["read_file", "grep_code", "search_code"]);
    assert_eq!(chat.0["model"], "small-one");
    assert!(!scratch.exists("a.txt"));
    assert_has(&scratch.run(&["agents"]).ok().stdout, "Not supported in helper: isolation; the tool NotebookEdit.");
    assert_has(&scratch.result(("delegate", json!({"task": "x", "agent": "nobody"}))), "give one of: helper");
}

#[test]
fn an_agent_with_writing_tools_writes_under_the_turns_approval_and_undo() {
    for front in ["tools: [Read, Write]", "model: sonnet"] {
        let scratch = with_agent(front);
        assert_has(&delegated(&scratch, &[], write("a.txt", "1")).results()[0], "needs the user's approval");
        assert_eq!(delegated(&scratch, AUTO, write("a.txt", "1")).0["model"], "test-model");
        assert!(scratch.exists("a.txt"));
        scratch.run(&["undo"]).ok();
        assert!(!scratch.exists("a.txt"));
    }
}

#[test]
fn an_agent_that_is_denied_the_edit_tools_does_not_write_by_the_shell() {
    let scratch = with_agent("disallowedTools: Write, Edit");
    assert_has(&delegated(&scratch, AUTO, shell("touch a")).results()[0], "only reading is allowed");
}
