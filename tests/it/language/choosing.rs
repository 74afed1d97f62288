//! Which language is spoken.

use super::has_han;
use crate::support::*;
use crate::tui::term::Term;

fn speaks_chinese(scratch: &Scratch, args: &[&str]) -> bool {
    has_han(&scratch.run(&[args, &["sessions"]].concat()).ok().stdout)
}

#[test]
fn the_variable_beats_the_projects_file_which_beats_the_users() {
    let scratch = Scratch::new().with_settings(json!({"ui": {"language": "zh"}}));
    assert!(speaks_chinese(&scratch, &[]));
    scratch.write("inner/.paicli/config.json", "\u{feff}{\"ui\": {\"language\": \" EN \"}} // mine\r\n");
    assert!(!speaks_chinese(&scratch, &["--cwd", "inner"]));
    assert!(speaks_chinese(&scratch.with_env("PAICLI_LANG", "zh_CN.UTF-8"), &["--cwd", "inner"]));
}

#[test]
fn the_locale_counts_on_a_terminal_and_not_in_a_pipe() {
    let scratch = Scratch::new().with_env("LC_ALL", "zh_CN.UTF-8");
    assert!(!speaks_chinese(&scratch, &[]));
    Term::spawn(80, &scratch, "http://127.0.0.1:9/v1", &[BINARY, "sessions"]).wait_for("当前目录还没有会话");
}

#[test]
fn an_unknown_language_is_named() {
    let model = Model::script([say("hi")]);
    let ran = Scratch::new().with_env("PAICLI_LANG", "klingon").run_with(&model, &["-p", "hi"]).ok();
    assert_has(&ran.stderr, "Set it to en, zh or auto");
    let ran = Scratch::new().with_settings(json!({"ui": {"language": "fr"}})).run(&["sessions"]).exits(2);
    assert_has(&ran.stderr, "ui.language: expected `en`, `zh` or `auto`");
}

#[test]
fn trust_that_was_given_in_one_language_holds_in_the_other() {
    let hooks = json!({"Stop": [{"matcher": "x", "hooks": [{"type": "command", "command": "true"}]}]});
    let scratch = Scratch::new()
        .with_file(".claude/settings.json", json!({"hooks": hooks}).to_string())
        .with_file(".paicli/config.json", json!({"approval": "auto"}).to_string());
    Ran::from(scratch.command(&["trust"]).env("PAICLI_LANG", "zh").output()).ok();
    let said = scratch.run_with(&Model::script([say("hi")]), &["-p", "hi"]).ok().stderr;
    assert_lacks(&said, "trust");
}
