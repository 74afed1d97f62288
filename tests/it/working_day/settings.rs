//! Settings as people write them.

use crate::support::*;

#[test]
fn a_misnamed_guard_is_warned_of() {
    let scratch = Scratch::new().with_settings(json!({"deny": ["git push"], "safety": {"protected": ["db"]}}));
    let ran = scratch.run_with(&Model::script([say("Hi.")]), &["--protect", "db\\migrations", "-p", "go"]).ok();
    for right in ["\"safety.deny\"", "\"safety.protect\"", "\"db/migrations\""] {
        assert_has(&ran.stderr, right);
    }
}

#[test]
fn comments_are_accepted_and_kept() {
    let scratch = Scratch::new()
        .with_file("../data/config.json", "{\n  // 不许推送\n  \"safety\": {\"deny\": [\"git push\"]}\n}")
        .with_file("../data/mcp.json", "{\n  /* mine */\n  \"mcpServers\": {}\n}");
    assert_has(&scratch.run(&["policy", "check", "git push"]).ok().stdout, "deny");
    scratch.run(&["mcp", "add", "docs", "--", "true"]).ok();
    let saved = scratch.read("../data/mcp.json");
    assert!(saved.contains("/* mine */") && saved.contains("\"docs\""), "{saved}");
}

#[test]
fn npmrc_is_a_secret_file() {
    assert_has(&Scratch::new().with_file(".npmrc", "token").result(read(".npmrc")), "holds secrets");
}

#[test]
fn a_pinned_pnpm_can_be_downloaded() {
    let scratch = Scratch::new().with_file("pnpm", "mkdir -p ~/.local/share/pnpm/.tools/pnpm");
    assert_eq!(scratch.result(shell("sh pnpm build")), "Exit code 0");
}
