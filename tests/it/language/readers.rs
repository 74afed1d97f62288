//! What each reader gets when the language is Chinese.

use super::{assert_no_english_sentence, has_han};
use crate::support::*;
use crate::tui::term::Term;

fn in_chinese() -> Scratch {
    Scratch::new().with_env("PAICLI_LANG", "zh").with_file("a.txt", "one\n")
}

/// A model whose calls work, fail and are refused, and whose server then fails.
fn unlucky_model() -> Model {
    Model::script([
        calls([read("gone.txt"), edit("a.txt", "absent", "x"), ("todo", json!({"items": 3}))]),
        calls([edit("a.txt", "one", "two"), write("new/b.py", "def f(:\n"), shell("false")]),
        calls([write("locked.txt", "x"), shell("git push"), write("/etc/paicli-test", "x")]),
        error(401, "no"),
    ])
}

const GUARDS: [&str; 6] = ["--approval", "edits", "--protect", "locked.txt", "--deny", "git push"];

#[test]
fn the_user_reads_chinese_and_the_model_and_all_stored_files_get_english() {
    let (scratch, model) = (in_chinese(), unlucky_model());
    let ran = scratch.run_with(&model, &[&GUARDS[..], &["-p", "go"]].concat()).exits(1);
    for shown in ["里没有 gone.txt", "退出码 1", "新出现的语法错误", "受保护", "被用户的配置禁止", "需要 API Key"]
    {
        assert_has(&ran.stderr, shown);
    }
    assert_has(&scratch.run(&["undo"]).ok().stdout, "已撤销");
    assert_eq!(scratch.read("a.txt"), "one\n");

    let english = (Scratch::new().with_file("a.txt", "one\n"), unlucky_model());
    english.0.run_with(&english.1, &[&GUARDS[..], &["-p", "go"]].concat()).exits(1);
    let results = |scratch: &Scratch, model: &Model| {
        model.last().results().join("\n").replace(scratch.work.to_str().unwrap(), "")
    };
    assert_eq!(results(&scratch, &model), results(&english.0, &english.1));
    assert!(!has_han(&model.last().texts("user").concat()));
    for file in ignore::WalkBuilder::new(&scratch.data).standard_filters(false).build().flatten() {
        if file.path().extension() == Some("jsonl".as_ref()) {
            let text = scratch.read(file.path());
            let mut entries = text.lines().filter(|line| !line.contains(r#""type":"system""#));
            assert_eq!(entries.find(|line| has_han(line)), None, "{}", file.path().display());
        }
    }
}

#[test]
fn json_and_the_words_that_scripts_match_stay_english() {
    for format in ["json", "jsonl"] {
        let arguments = [&GUARDS[..], &["-p", "go", "--output-format", format]].concat();
        let ran = in_chinese().run_with(&unlucky_model(), &arguments).exits(1);
        assert_has(&ran.stdout, "is denied by");
        assert!(!has_han(&ran.stdout), "{}", ran.stdout);
    }
    let scratch = in_chinese();
    assert!(!has_han(&scratch.run(&["doctor", "--json"]).stdout));
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    assert_eq!(in_chinese().with_settings(hooks).run(&["hooks", "--json"]).ok().json()[0]["status"], "on");
    assert!(!has_han(&scratch.run_with(&Model::script([]), &["-p", "/skills --json"]).ok().stdout));
    assert!(scratch.run(&["policy", "check", "make"]).ok().stdout.starts_with("ask\n无法确定 `make` 是只读的"));
}

#[test]
fn a_failed_check_is_shown_in_chinese_and_sent_in_english() {
    let model = Model::answering(|_| say("好了"));
    let ran = in_chinese().run_with(&model, &["-p", "go", "--until", "echo broken; false"]).exits(1);
    assert_has(&ran.stderr, "继续修改。退出码 1\nbroken");
    assert_lacks(&ran.stderr, "Exit code");
    assert_has(&model.last().text(), "Exit code 1\nbroken");
}

#[test]
fn a_doctor_that_cannot_connect_speaks_of_no_conversation() {
    let model = Model::answering(|_| error(503, "down"));
    let ran = in_chinese().run_with(&model, &["doctor"]);
    assert_has(&ran.stdout, "然后重试");
    assert_lacks(&ran.stdout, "会话已保留");
}

#[test]
fn a_saved_fact_is_confirmed_in_chinese() {
    assert_lacks(&in_chinese().run(&["memory", "add", "测试用 pytest"]).ok().stdout, "Remembered");
}

#[test]
fn every_help_page_is_chinese() {
    let scratch = in_chinese();
    let mut waiting = vec![Vec::<String>::new()];
    let mut pages = Vec::new();
    while let Some(words) = waiting.pop() {
        let arguments: Vec<_> = words.iter().map(String::as_str).chain(["--help"]).collect();
        let page = scratch.run(&arguments).ok().stdout;
        let listed = page.split_once("命令:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        let names = listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        waiting.extend(names.map(|name| [words.clone(), vec![name.into()]].concat()));
        pages.push(page);
    }
    assert!(pages.len() > 30);
    let slash = |line: &str| scratch.run_with(&Model::script([]), &["-p", line]).ok().stdout;
    let commands = slash("/help");
    for line in commands.lines().filter(|line| line.starts_with('/')) {
        assert!(has_han(line), "{line}");
    }
    pages.extend(["/model --help", "/fork --help", "/compact --help", "/browser --help", "/jobs --help"].map(slash));
    for page in pages {
        let prose: Vec<_> = page.lines().filter(|line| !line.starts_with("用法：")).collect();
        assert_no_english_sentence(&prose.join("\n"));
    }
}

#[test]
fn a_wrong_command_line_is_explained_in_chinese() {
    let scratch = in_chinese();
    let cases: [(&[&str], &str); 8] = [
        (&["--aproval", "auto"], "你是不是想用 --approval"),
        (&["--approval", "sometimes"], "可选值：read-only"),
        (&["--model"], "需要一个值"),
        (&["undo", "0"], "请给出轮数"),
        (&["audit", "x"], "请给出整数"),
        (&["--attempts", "０"], "请给出 1 到"),
        (&["undo", "--git", "--path", "a"], "一起用"),
        (&["memory", "add"], "缺少"),
    ];
    for (arguments, expected) in cases {
        let said = scratch.run(arguments).exits(2).stderr;
        assert_has(&said, expected);
        assert!(said.starts_with("错误："), "{said}");
    }
}

#[test]
fn a_task_an_approval_an_error_and_an_undo_fit_forty_columns_in_chinese() {
    let scratch = in_chinese();
    let model = Model::script([calls([edit("a.txt", "one", "two")]), calls([shell("false")]), error(402, "x")]);
    let mut term = Term::spawn(40, &scratch, &model.url, &[BINARY]);
    term.wait_for("输入任务");
    term.submit("改一下");
    term.wait_for_question("允许这处修改吗");
    assert_has(&term.text(), "y 允许  a 始终允许  n 拒绝  Esc 停止");
    term.press("y");
    term.wait_for("最后一次改动之后执行了");
    term.submit("/undo");
    term.wait_for_question("只撤销文件");
    assert_no_english_sentence(&term.text());
    term.press("y");
    term.wait_for("已撤销");
    assert_eq!(scratch.read("a.txt"), "one\n");
    assert_no_english_sentence(&term.text());
}

#[test]
fn a_resumed_conversation_its_export_and_the_audit_log_are_shown_in_chinese() {
    // It was stored while the language was English.
    let scratch = Scratch::new().with_file("a.txt", "one\n");
    scratch.run_with(&unlucky_model(), &[&GUARDS[..], &["-p", "go"]].concat()).exits(1);
    let scratch = scratch.with_env("PAICLI_LANG", "zh");
    let model = Model::script([]);
    let term = Term::spawn(200, &scratch, &model.url, &[BINARY, "-c"]);
    term.wait_for("输入任务");
    let listed = scratch.run(&["sessions", "--json"]).ok().json();
    let export = scratch.run(&["sessions", "show", listed[0]["id"].as_str().unwrap()]).ok().stdout;
    for shown in ["里没有 gone.txt", "退出码 1", "受保护", "被用户的配置禁止", "需要 API Key"] {
        term.wait_for(shown);
        assert_has(&export, shown);
    }
    assert_has(&export, "已修改 a.txt：新增 1 行，删除 1 行。");
    let audit = scratch.run(&["audit"]).ok().stdout;
    assert_has(&audit, "审批模式是 edits");
    assert_no_english_sentence(&audit);
    assert!(!has_han(&scratch.run(&["audit", "--json"]).ok().stdout));
}

#[test]
fn only_our_own_lines_of_a_commands_output_are_translated() {
    let model = Model::script([calls([shell("echo 'Error: a is missing'; touch b")]), say("好了")]);
    let ran = in_chinese().feed(&model, &["--plain", "--approval", "auto"], "go\n!echo 'Exit code 7'\n").ok();
    assert_has(&ran.stdout, "退出码 0\nError: a is missing\n[改动的文件：b]");
    assert_has(&ran.stdout, "退出码 0\nExit code 7");
}

#[test]
fn the_files_that_a_command_deleted_are_named_in_chinese() {
    let model = Model::script([calls([shell("mv a.txt b.txt")]), say("好了")]);
    let ran = in_chinese().feed(&model, &["--plain", "--approval", "auto"], "go\n").ok();
    assert_has(&ran.stdout, "[改动的文件：b.txt]\n[删除的文件：a.txt]");
}

#[test]
fn the_notes_that_go_into_a_result_have_translations() {
    let notes = "sandboxed no_network folder_added hook hook_changed command_edited protected_restored cut_off";
    let catalogue = include_str!("../../../locales/data.zh.toml");
    for name in notes.split(' ') {
        let path = format!("{}/prompts/notes/{name}.md", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().replace("{{", "%{").replace("}}", "}").lines() {
            assert_has(catalogue, &format!("\"{line}\" = "));
        }
    }
}

#[test]
fn a_command_file_runs_after_an_input_methods_slash_with_no_user_too() {
    let scratch = in_chinese().with_file(".claude/commands/review.md", "Review $ARGUMENTS closely.");
    let model = Model::answering(|_| say("好了"));
    scratch.run_with(&model, &["-p", "、review a.txt"]).ok();
    assert_has(&model.last().text(), "Review a.txt closely.");
    scratch.run_with(&model, &["-p", "、这是一句话"]).ok();
    assert_has(&model.last().text(), "、这是一句话");
}

#[test]
fn a_stored_ending_keeps_a_checks_output_and_a_settings_name_as_they_were() {
    let export = |scratch: &Scratch| {
        let listed = scratch.run(&["sessions", "--json"]).ok().json();
        scratch.run(&["sessions", "show", listed[0]["id"].as_str().unwrap()]).ok().stdout
    };
    let scratch = in_chinese();
    let check = "printf 'Error: cfg.json is missing\\nExit code 7\\n'; false";
    scratch.run_with(&Model::answering(|_| say("好了")), &["-p", "go", "--until", check]).exits(1);
    assert_has(&export(&scratch), "没有任何改动。\n退出码 1\nError: cfg.json is missing\nExit code 7");

    let scratch = in_chinese().with_settings(json!({"providers": {"custom": {"apiKey": "a-wrong-key"}}}));
    let live = scratch.run_with(&Model::answering(|_| error(401, "no")), &["-p", "go"]).exits(1).stderr;
    let advice = live.lines().find(|line| line.contains("API Key（")).unwrap();
    assert_has(&export(&scratch), advice);
}

#[test]
fn lists_and_reports_of_stored_words_are_chinese() {
    let scratch = in_chinese();
    let slash = |line: &str| scratch.run_with(&Model::script([]), &["-p", line]);
    let tools = slash("/tools").ok().stdout;
    assert!(tools.lines().filter(|line| line.contains('_')).all(has_han), "{tools}");
    assert_no_english_sentence(&tools);
    scratch.run(&["memory", "add", "测试用 pytest"]).ok();
    assert_has(&slash("/memory").ok().stdout, "有效");
    assert_has(&slash("/policy").exits(1).stderr, "子命令");

    let model = Model::script([calls([shell("touch b")])]);
    let ran = scratch.run_with(&model, &["-p", "go", "--max-steps", "1"]);
    assert_has(&ran.stdout, "→ 已拒绝：");
    assert_has(&ran.stderr, "--allow touch 或 --approval");
}

#[test]
fn a_hook_that_fails_or_gives_no_reason_is_explained_in_chinese() {
    let with_hook = |command: &str| {
        let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]});
        in_chinese().with_settings(json!({"hooks": hooks}))
    };
    let model = Model::answering(|_| say("好了"));
    assert_has(&with_hook("exit 2").run_with(&model, &["-p", "go"]).exits(1).stderr, "它没有给出理由");
    let scratch = with_hook("echo broken >&2; exit 1");
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert_has(&scratch.run(&["audit"]).ok().stdout, "它失败了，退出码 1。broken");
}

#[test]
fn a_setting_of_the_wrong_type_is_explained_in_chinese() {
    let ran = in_chinese().with_settings(json!({"web": {"allowPrivate": 7}})).run(&["prompt"]);
    assert_has(&ran.stderr, "应为 true、false 或主机列表");
    let ran = in_chinese().with_settings(json!({"ui": {"language": "xx"}})).run(&["prompt"]);
    assert_has(&ran.stderr, "应为 `en`、`zh` 或 `auto`");
    let scratch = in_chinese();
    scratch.write(scratch.data.join("mcp.json"), r#"{"mcpServers": {"a": {"command": "true", "args": [{}]}}}"#);
    let ran = scratch.run(&["mcp", "list"]);
    assert_has(&(ran.stdout + &ran.stderr), "应为字符串");
}
