//! A snapshot of each screen, at 40 and at 100 columns.

use regex::Regex;

use super::term::*;
use crate::support::*;

const ANSWER: &str = "## 结果\n\n**注意：**端口已经改好了，旧的配置仍然可以使用，但是下一个版本会把它删掉。\n\n\
    1. Restart the server so that it reads `config.py` again\n   - then check the log\n\n\
    ```python\ndef port() -> int:\n    return 8080\n```\n\n| 环境 | Port | OK |\n|---|--:|---|\n| 生产 | 443 | ✅ |\n| dev | 8080 | no |";

/// Runs `play` at both widths. It calls its second argument to snapshot the screen under a name.
fn at_both_widths(model: impl Fn() -> Model, args: &[&str], play: impl Fn(&mut Term, &dyn Fn(&Term, &str))) {
    for columns in [40, 100] {
        let scratch = Scratch::new().with_file("config.py", "host = \"localhost\"\nport = 80\ndebug = False\n");
        let scratch = scratch.with_file("docs/配置 说明.md", "").with_file("src/conf_loader.py", "");
        let args = [&["--sandbox", "off"], args].concat();
        let mut term = Term::open_at(columns, &scratch, &model().url, &args);
        play(&mut term, &|term, name| {
            insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(format!("{name}-{columns}"), steady(&term.text()));
            });
        });
    }
}

/// Without what differs from run to run.
fn steady(text: &str) -> String {
    let changing = [
        (r"\b(\d+ m )?[\d.]+ (ms|s)\b", "TIME"),
        ("[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]", "*"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE"),
        // Parallel calls are listed as they finish.
        (r"(✓ Write(?s:.*?)\n\n)(✓ Edit(?s:.*?)\n\n)", "${2}${1}"),
        (r"PaiCLI \d+\.\d+\.\d+", "PaiCLI VERSION"),
        (r"--resume\s+[\w\n-]+", "--resume ID"),
    ];
    let replace = |text: String, (pattern, by)| Regex::new(pattern).expect("a pattern").replace_all(&text, by).into();
    changing.into_iter().fold(text.into(), replace)
}

#[test]
fn the_composer_and_its_menus() {
    at_both_widths(
        || Model::script([]),
        &[],
        |term, snapshot| {
            snapshot(term, "start");
            term.press("/exi");
            term.wait_for("▸ /exit");
            snapshot(term, "command-menu");
            term.press(&(ctrl('u') + "看看 @conf"));
            term.wait_for("conf_loader");
            snapshot(term, "file-menu");
            term.press(&(bracketed(" and ") + &bracketed(&"line\n".repeat(40))));
            term.wait_for("[Pasted");
            snapshot(term, "paste-chip");
            term.press(&(ctrl('c') + &ctrl('r') + "看"));
            term.wait_for("History: 看");
            snapshot(term, "history-search");
        },
    );
}

#[test]
fn an_answer_and_the_farewell() {
    let answer = || reply(json!({"reasoning_content": "The user wants a summary.", "content": ANSWER}), "stop");
    at_both_widths(
        || Model::script([answer().with_usage(2000, 150, 1500)]),
        &[],
        |term, snapshot| {
            term.run("总结一下", "8080  no");
            snapshot(term, "answer");
            term.press(&ctrl('d'));
            term.exit_code();
            snapshot(term, "farewell");
        },
    );
}

#[test]
fn approvals_tool_lines_and_the_pager() {
    let writes = || {
        calls([edit("config.py", "80", "8080"), write("notes.txt", "端口：8080\n"), shell("seq 30; touch x; false")])
    };
    at_both_widths(
        || Model::script([calls([read("config.py")]), writes(), say("The check failed.")]),
        &[],
        |term, snapshot| {
            term.submit("Change the port");
            term.wait_for_question("2 changes?");
            snapshot(term, "approve-writes");
            term.press("y");
            term.wait_for_question("this command?");
            snapshot(term, "approve-command");
            term.press("n");
            term.wait_for("No: ");
            snapshot(term, "refuse");
            term.press(ESC);
            term.wait_for("y yes");
            term.press("y");
            term.wait_for_idle("The check failed.");
            snapshot(term, "tools");
            term.press(&ctrl('o'));
            term.wait_for("q close");
            snapshot(term, "pager");
        },
    );
}

#[test]
fn a_running_command_and_a_queued_message() {
    at_both_widths(
        || Model::script([calls([shell("seq 9; sleep 50")])]),
        &["--approval", "auto"],
        |term, snapshot| {
            term.submit("Build it");
            term.wait_for("│ 9");
            term.submit("也跑一下测试");
            term.wait_for("queued");
            snapshot(term, "running");
        },
    );
}

#[test]
fn a_question_with_options() {
    at_both_widths(
        || {
            Model::script([call(
                "ask_user",
                json!({"question": "用哪个数据库？", "options": ["SQLite, in one file beside the code", "PostgreSQL"]}),
            )])
        },
        &[],
        |term, snapshot| {
            term.submit("Add storage");
            term.wait_for("PostgreSQL");
            snapshot(term, "ask-user");
        },
    );
}

#[test]
fn the_pickers() {
    at_both_widths(
        || Model::script([calls([edit("config.py", "80", "8080")]), say("Changed.")]),
        &["--approval", "auto"],
        |term, snapshot| {
            term.run("Change the port", "Changed.");
            term.press(&ESC.repeat(2));
            term.wait_for("Type to search");
            snapshot(term, "rewind");
            term.press(ESC);
            term.wait_for_idle("Type a task");
            term.submit("/undo");
            term.wait_for("Enter choose");
            snapshot(term, "confirm");
        },
    );
}

#[test]
fn a_plan_and_its_checklist() {
    let task = |id, description, after: &[&str]| json!({"id": id, "description": description, "dependencies": after});
    let tasks = [
        task("db", "Add the orders table", &[]),
        task("api", "写订单接口，并且给每个错误码补上说明", &["db"]),
        task("ui", "Draw the form", &["db"]),
        task("test", "Test it all", &["api", "ui"]),
    ];
    let plan = json!({"summary": "Take orders", "tasks": tasks});
    let model = || {
        let plan = plan.clone();
        Model::answering(move |chat| match () {
            () if chat.tool_names().contains(&"submit_plan") => call("submit_plan", plan.clone()),
            () if chat.text().contains("Your task is db") => say("Added."),
            () if chat.text().contains("Your task is api") => calls([shell("touch x;sleep 50")]),
            () => Response::sse("").then_hang(),
        })
    };
    at_both_widths(model, &["--mode", "plan"], |term, snapshot| {
        term.submit("Take orders");
        term.wait_for_question("Run this plan?");
        snapshot(term, "plan-review");
        term.press("y");
        term.wait_for_question("[task api] Allow");
        snapshot(term, "task-approval");
        term.press("y");
        term.wait_for("· Run to");
        snapshot(term, "checklist");
    });
}
