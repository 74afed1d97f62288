//! Setting up the browser, with stand-ins for its programs.

use super::mock::*;
use crate::support::*;

/// A machine whose PATH holds only these programs, each of which prints its text.
fn machine(programs: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    let bin = scratch.home.join("bin");
    programs.iter().for_each(|(name, prints)| write_program(&bin.join(name), &format!("echo {prints}")));
    scratch.with_env("PATH", &bin.to_string_lossy())
}

fn arguments(scratch: &Scratch) -> String {
    user_servers(scratch)["chrome-devtools"]["args"].to_string()
}

#[test]
fn init_chrome_gives_a_clean_profile_unless_told_to_attach() {
    let scratch = machine(&[("npx", ""), ("node", "v22.12.0"), ("chromium", "")]);
    scratch.run(&["mcp", "init-chrome"]).ok();
    for part in ["chrome-devtools-mcp", "--isolated", "bin/chromium", "--no-usage-statistics"] {
        assert_has(&arguments(&scratch), part);
    }
    assert_has(&arguments(&scratch), "--workspace=${PROJECT_DIR}");
    assert_eq!(arguments(&scratch).contains("--no-sandbox"), nix::unistd::geteuid().is_root());

    scratch.run(&["mcp", "init-chrome", "--attach"]).ok();
    assert_has(&arguments(&scratch), "--autoConnect");
    assert_lacks(&arguments(&scratch), "--isolated");
    scratch.run(&["mcp", "init-chrome", "--attach", "9222"]).ok();
    assert_has(&arguments(&scratch), "--browserUrl=http://127.0.0.1:9222");
}

#[test]
fn what_is_missing_is_named_and_nothing_is_saved() {
    let old = machine(&[("npx", ""), ("node", "v18.19.1")]).with_settings(json!({"mcp": {"chromePath": "/no/chrome"}}));
    let errors = old.run(&["mcp", "init-chrome"]).exits(1).stderr;
    assert_has(&errors, "Node.js 18.19");
    assert_has(&errors, "/no/chrome");
    assert!(user_servers(&old).is_null());
    assert_has(&machine(&[]).run(&["mcp", "init-chrome"]).exits(1).stderr, "needs npx");
}

#[test]
fn the_slash_command_starts_the_browser_in_the_open_conversation() {
    let scratch = machine(&[("chromium", ""), ("node", "v24.0.0")]);
    let entry = Mock::unlisted(&scratch, "browser").entry();
    let (path, args) = (std::env::var("PATH").expect("a PATH"), &entry["args"]);
    write_program(
        &scratch.home.join("bin/chrome-devtools-mcp"),
        &format!("PATH='{path}' exec /bin/sh {} {}", args[0], args[1]),
    );
    let model = Model::answering(|_| say("ok"));
    scratch.feed(&model, &["--plain"], "/browser\none\n/browser off\ntwo\n/browser connect\nthree\n").ok();
    let offered: Vec<_> = model.requests().iter().map(|chat| mcp_names(chat).len()).collect();
    assert_eq!(offered, [1, 0, 1]);
    assert_has(&arguments(&scratch), "--autoConnect");
}
