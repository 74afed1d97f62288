//! Typing, pasting, history and completion.

use super::drip::Drip;
use super::term::*;
use crate::support::*;

fn echo() -> Model {
    Model::answering(|chat| say(&format!("Reply {}.", chat.texts("assistant").len() + 1)))
}

fn last_words(model: &Model) -> String {
    model.last().texts("user").pop().expect("a user message")
}

#[test]
fn a_paste_never_submits_with_or_without_brackets() {
    for pasted in [bracketed("两点：\r一\r二\r"), "两点：\r一\r二\r".into(), "两点：\r\n一\r\n二".into()]
    {
        let (scratch, model) = (Scratch::new(), echo());
        let mut term = Term::open(&scratch, &model.url, &[]);
        term.press(&pasted);
        term.wait_for("› 两点：\n  一\n  二");
        term.press(ENTER);
        term.wait_for_idle("Reply 1.");
        assert_eq!((model.requests().len(), last_words(&model)), (1, "两点：\n一\n二".into()));
    }
}

#[test]
fn one_pasted_line_waits_for_enter_where_the_terminal_has_no_brackets() {
    let told = Scratch::new().with_settings(json!({"ui": {"bracketedPaste": false}}));
    for scratch in [Scratch::new().with_env("TERM", "vt220"), told] {
        let model = echo();
        let mut term = Term::open(&scratch, &model.url, &[]);
        term.press("只有一行\r");
        term.wait_for("› 只有一行");
        term.submit("二");
        term.wait_for_idle("Reply 1.");
        assert_eq!((model.requests().len(), last_words(&model)), (1, "只有一行\n二".into()));
    }
}

#[test]
fn a_line_typed_before_the_first_frame_is_sent() {
    let (scratch, model) = (Scratch::new(), echo());
    let mut term = Term::spawn(100, &scratch, &model.url, &[BINARY]);
    term.press("你好 there\r");
    term.wait_for_idle("Reply 1.");
    assert_eq!(last_words(&model), "你好 there");
}

#[test]
fn a_long_paste_folds_opens_and_is_sent_whole() {
    let (scratch, model) = (Scratch::new(), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    let log: String = (1..=900).map(|line| format!("第 {line} 行\n")).collect();
    term.press(&log.replace('\n', "\r"));
    term.wait_for("[Pasted 900 lines]");
    term.press("\t");
    term.wait_for("第 900 行");
    term.submit("end");
    term.wait_for_idle("Reply 1.");
    assert_eq!(last_words(&model), log + "end");
}

#[test]
fn the_real_cursor_stays_at_the_caret_while_an_answer_streams() {
    let (scratch, drip) = (Scratch::new(), Drip::new());
    let mut term = Term::open_at(41, &scratch, &drip.url, &[]);
    term.submit("go");
    let mut reply = drip.reply();
    term.press("你好");
    reply.say(&"汉".repeat(60));
    term.wait_until("all of the answer", |text| text.matches('汉').count() == 60 && text.contains("› 你好"));
    let (row, column) = term.screen(|screen| screen.cursor_position());
    assert_eq!(term.screen(|screen| screen.rows(0, 41).nth(row.into())).unwrap().trim_end(), "› 你好");
    assert_eq!((column, term.screen(|screen| screen.hide_cursor())), (6, false));
}

#[test]
fn history_lasts_is_searchable_and_holds_no_key() {
    let (scratch, model) = (Scratch::new().with_env("PAICLI_API_KEY", "made-up-key-0123456789"), echo());
    scratch.write(scratch.data.join("history.jsonl"), include_bytes!("../../fixtures/tui/history-v1.jsonl"));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.run("why is made-up-key-0123456789 refused", "Reply 1.");
    term.run(" not for the record", "Reply 2.");
    term.press(&ctrl('d'));
    term.exit_code();
    let kept = scratch.read(scratch.data.join("history.jsonl"));
    assert_lacks(&kept, "made-up-key");
    assert_lacks(&kept, "for the record");

    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press(&ctrl('r'));
    term.wait_for("▸ why is [secret masked] refused");
    term.press("登录");
    term.wait_for("▸ 修复登录");
    term.press(ENTER);
    term.wait_for("› 修复登录\n  并加测试");
    term.press(&(ctrl('c') + UP + UP + UP));
    term.wait_for("› why is");
}

#[test]
fn keys_in_a_history_search_neither_leave_nor_clear_the_draft() {
    let (scratch, model) = (Scratch::new(), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press(&(ctrl('r') + &bracketed("xy") + &ctrl('a') + &ctrl('d')));
    term.wait_for("History: y");
    term.press(&(ctrl('c') + &bracketed("草稿") + &ctrl('r') + &ctrl('c')));
    term.run(" kept", "Reply 1.");
    assert_eq!(last_words(&model), "草稿 kept");
}

#[test]
fn history_from_a_newer_version_is_left_alone() {
    let (scratch, model, newer) = (Scratch::new(), echo(), "{\"version\":2,\"words\":[]}\n");
    scratch.write(scratch.data.join("history.jsonl"), newer);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.wait_for("Input history is not kept");
    term.run("hello", "Reply 1.");
    term.press(&ctrl('d'));
    term.exit_code();
    assert_eq!(scratch.read(scratch.data.join("history.jsonl")), newer);
}

#[test]
fn a_completed_mention_attaches_its_file() {
    let (scratch, model) = (Scratch::new().with_file("docs/配置 说明.md", "the port is 8443"), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press("读一下@配说\t");
    term.wait_for("@\"docs/配置 说明.md\"");
    term.run("", "Reply 1.");
    assert_has(&model.last().text(), "the port is 8443");
}

#[test]
fn the_editor_gets_the_draft_and_a_failed_one_loses_nothing() {
    let script = "grep -q fail \"$1\" && exit 1; printf ' and more\\r\\n' >> \"$1\"";
    let (scratch, model) = (Scratch::new().with_file("edit.sh", script).with_env("EDITOR", "sh edit.sh"), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press(&("draft".to_string() + &ctrl('g')));
    term.wait_for("› draft and more");
    term.press(&(" fail".to_string() + &ctrl('g')));
    term.wait_for("so nothing changed");
    term.run("", "Reply 1.");
    assert_eq!(last_words(&model), "draft and more fail");
}

#[test]
fn commands_never_reach_the_model() {
    let (scratch, model) = (Scratch::new(), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.run("!echo $((6 * 7))", "│ 42");
    term.run("/hlep", "Did you mean /help?");
    term.run("/hel", "Shift-Tab");
    assert!(model.requests().is_empty());
}

#[test]
fn the_demo_leaves_no_history_and_names_no_way_back() {
    let scratch = Scratch::new();
    let mut term = Term::open(&scratch, "", &["demo", "--approval", "auto"]);
    term.wait_for("discount is wrong");
    term.run("", "the test passes");
    term.press(&ctrl('d'));
    assert_eq!(term.exit_code(), 0);
    assert_lacks(&term.text(), "--resume");
    assert!(!scratch.exists(scratch.data.join("history.jsonl")));
}

#[test]
fn typing_opens_the_connection_without_the_key() {
    let (sender, requests) = std::sync::mpsc::channel();
    let url = serve(move |request| {
        let _ = sender.send(request);
        error(404, "not found")
    });
    let scratch = Scratch::new().with_env("PAICLI_API_KEY", "sk-0123456789");
    let mut term = Term::open(&scratch, &format!("{url}/v1"), &[]);
    assert!(requests.try_recv().is_err());
    term.press("h");
    let request = requests.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    assert_eq!((request.method.as_str(), request.headers.get("authorization")), ("HEAD", None));
}
