//! Full-width marks, digits and keys, and Chinese names.

use super::*;
use crate::tui::term::{ENTER, Term, bracketed, ctrl};

#[test]
fn commands_work_in_every_form_that_an_input_method_gives() {
    let scratch = Scratch::new().with_file(".paicli/commands/deploy.md", "Ship it to $0.");
    for line in ["、help", "／help", "／ｈｅｌｐ", "/帮助", "、帮助"] {
        let model = echo();
        assert_has(&converse(&scratch, &model, &[line]), "/rewind");
        assert_has(&scratch.run_with(&model, &["-p", line]).ok().stdout, "/rewind");
        assert!(model.requests().is_empty(), "{line}");
    }
    let model = echo();
    assert_has(&converse(&scratch, &model, &["／mode\u{3000}ｐｌａｎ"]), "Mode: plan");
    converse(&scratch, &model, &["、deploy “测试 环境”"]);
    assert_has(&model.last().text(), "Ship it to 测试 环境.");
}

#[test]
fn a_task_may_follow_its_command_with_no_space() {
    for line in ["/plan写个计划", "/plan写个计划，改 src/a.rs", "、plan：写个计划", "/计划 写个计划"]
    {
        let model = echo();
        converse(&Scratch::new(), &model, &[line]);
        assert!(model.last().tool_names().contains(&"submit_plan"), "{line}");
        assert_has(&model.last().text(), "写个计划");
    }
}

#[test]
fn chinese_text_that_starts_with_a_mark_is_sent_as_typed() {
    let scratch = Scratch::new();
    let lines = [
        "、还有一点",
        "、Python 也要改",
        "、model 和 view 都要改",
        "、计划也要改",
        "／或者换个写法",
        "！太好了",
        "！touch ran",
    ];
    for line in lines {
        let model = echo();
        converse(&scratch, &model, &[line]);
        assert_eq!(last_words(&model), line);
    }
    assert!(!scratch.exists("ran"));
}

#[test]
fn wide_keys_and_digits_answer_in_the_line_interface() {
    let scratch = Scratch::new();
    let ask = call("ask_user", json!({"question": "Which?", "options": ["red", "blue"]}));
    let model = Model::script([calls([write("a", "1")]), calls([write("b", "2")]), ask, say("done")]);
    converse(&scratch, &model, &["go", "ｙ", "ｎ，换个名字", "２"]);
    assert!(scratch.exists("a") && !scratch.exists("b"));
    assert_has(&model.last().results()[1], "换个名字");
    assert_has(&model.last().results()[2], "blue");

    scratch.feed(&model, &["--plain", "-c"], "／undo １\nＹ\n").ok();
    assert!(!scratch.exists("a"));
}

#[test]
fn wide_at_signs_and_chinese_quotes_attach_files() {
    let scratch = Scratch::new().with_file("a.md", "alpha").with_file("a b.md", "beta");
    for (line, content) in
        [("看＠a.md的内容", "alpha"), ("@“a b.md”", "beta"), ("＠”a b.md“好吗", "beta"), ("@「a b.md」", "beta")]
    {
        let model = echo();
        let ran = scratch.run_with(&model, &["-p", line]).ok();
        assert_has(&model.last().text(), content);
        assert_eq!(last_words(&model), line);
        assert_lacks(&ran.stderr, "not attached");
    }
}

#[test]
fn a_mention_of_a_missing_file_is_named_and_a_decorator_is_not() {
    let (scratch, model) = (Scratch::new(), echo());
    let stderr = scratch.run_with(&model, &["-p", "看看@不存在.md里有什么，还有 @“没 有” 和 @./gone"]).ok().stderr;
    for path in ["不存在.md", "没 有", "./gone"] {
        assert_has(&stderr, &format!("@{path} is not attached"));
    }
    let code = "@Override @app.route(\"/a.b\") @types/node @torch.no_grad me@x.com @张三，看看a.md";
    assert_lacks(&scratch.run_with(&model, &["-p", code]).ok().stderr, "not attached");
}

#[test]
fn the_set_up_finds_providers_by_their_chinese_names() {
    for (word, found) in
        [("千问", "Qwen"), ("本地", "Ollama"), ("深度求索", "DeepSeek"), ("ｋｉｍｉ", "Kimi"), ("星火", "iFlytek")]
    {
        let scratch = Scratch::new();
        // A search that is also a whole label picks it, and the end of the input then leaves before any request.
        scratch.write(scratch.home.join("stdin"), format!("{word}\n"));
        let input = std::fs::File::open(scratch.home.join("stdin")).unwrap();
        let ran: Ran = scratch.command(&["--plain"]).stdin(input).output().into();
        let after_search = ran.stdout.split(&format!("Choice: {word}\n")).nth(1).unwrap();
        let answer = after_search.lines().next().unwrap();
        assert_has(answer, found);
    }
}

#[test]
fn wide_marks_open_the_menus() {
    let (scratch, model) = (Scratch::new().with_file("说明.md", "alpha"), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press("、撤");
    term.wait_for("撤销 · ");
    term.press("\t");
    term.wait_for("› /undo");
    term.press(&(ctrl('u') + "看＠说"));
    term.wait_for("说明.md");
    term.press("\t");
    term.wait_for("› 看@说明.md");
    term.press(&ctrl('u'));
    term.run("、还有一点", "Reply 1.");
    assert_eq!(last_words(&model), "、还有一点");
}

#[test]
fn a_wide_exclamation_mark_runs_a_command_only_where_it_was_seen_to_change() {
    let (scratch, model) = (Scratch::new(), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press("！");
    term.wait_for("› !");
    term.run("echo $((6 * 7))", "│ 42");

    term.press("！echo $((7 * 8))");
    term.wait_for("› !echo $((7 * 8))");
    term.run("", "│ 56");
    assert!(model.requests().is_empty());

    term.press("！");
    term.press("太好了");
    term.wait_for("› ！太好了");
    term.run("", "Reply 1.");
    assert_eq!(last_words(&model), "！太好了");

    term.press(&(bracketed("！touch ran") + ENTER));
    term.wait_for_idle("Reply 2.");
    assert_eq!(last_words(&model), "！touch ran");
    assert!(!scratch.exists("ran"));
}

#[test]
fn a_bare_paste_keeps_its_exclamation_mark_where_the_terminal_has_no_brackets() {
    let (scratch, model) = (Scratch::new().with_env("TERM", "vt220"), echo());
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press("！touch ran");
    term.wait_for("› ！touch ran");
}

#[test]
fn wide_keys_answer_questions_and_a_wide_slash_replaces_a_restored_prompt() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a", "1")]), say("Written.")]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("写一个文件");
    term.wait_for_question("Allow this change?");
    term.press("ｙ");
    term.wait_for_idle("Written.");
    term.submit("／undo");
    term.wait_for_question("Files only");
    term.press("ｙ");
    term.wait_for_idle("Undid");
    assert!(!scratch.exists("a"));

    term.press("、");
    term.wait_for("/help");
    term.press("另外一个");
    term.wait_for("› 写一个文件、另外一个");
}
