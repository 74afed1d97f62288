//! PAI.md and the other instruction files.

use super::*;

#[test]
fn every_instruction_file_is_read_in_order() {
    let scratch = Scratch::new().with_file("CLAUDE.md", "from claude");
    scratch.write(scratch.data.join("PAI.md"), "from home");
    assert_has(&first_request(&scratch, "hi").0, "from claude");
    scratch.write("PAI.md", "\u{feff}from pai\r\n");
    scratch.write(".paicli/PAI.md", "from dot");
    scratch.write("PAI.local.md", b"from local \xd6\xd0\xce\xc4");
    scratch.write("agents.md", "from agents");
    let text = first_request(&scratch, "hi").0;
    let places =
        ["home", "pai\n", "dot", "local 中文", "agents", "claude"].map(|name| text.find(&format!("from {name}")));
    assert!(places[0].is_some() && places.is_sorted(), "{text}");
}

#[test]
fn imports_nest_and_stay_inside_the_project() {
    let main =
        "start\n@docs/a.md\n@../home/private.md\n@link.md\n@.env\n@gone.md\n@Override\n```\n@docs/c.md\n```\nend";
    let scratch =
        Scratch::new().with_file("PAI.md", main).with_file(".env", "HIDDEN=1").with_file("docs/c.md", "HIDDEN");
    scratch.write("docs/a.md", "in a\n@b.md\n@PAI.md");
    scratch.write("docs/b.md", "in b\n@a.md");
    scratch.write(scratch.home.join("private.md"), "HIDDEN");
    std::os::unix::fs::symlink(scratch.home.join("private.md"), scratch.work.join("link.md")).unwrap();
    let (text, shown) = first_request(&scratch, "hi");
    assert_has(&text, "start\nin a\nin b\n@../home");
    assert_lacks(&text, "HIDDEN");
    assert_eq!(shown.matches("is not imported").count(), 4, "{shown}");
}

#[test]
fn no_file_that_the_path_guard_calls_secret_is_imported() {
    let secret = [".envrc", ".pgpass", ".htpasswd", "release.jks", ".npmrc", "id_github"];
    let harmless = [".env.example", "id_scheme.md"];
    let imports: String = secret.iter().chain(&harmless).map(|name| format!("@{name}\n")).collect();
    let scratch = Scratch::new().with_file("PAI.md", imports);
    secret.iter().for_each(|name| scratch.write(name, "HIDDEN"));
    harmless.iter().for_each(|name| scratch.write(name, format!("text of {name}")));
    let (text, shown) = first_request(&scratch, "hi");
    assert_lacks(&text, "HIDDEN");
    harmless.iter().for_each(|name| assert_has(&text, &format!("text of {name}")));
    assert_eq!(shown.matches("it may hold secrets").count(), secret.len(), "{shown}");
}

#[test]
fn long_instructions_are_trimmed_and_the_user_is_told() {
    let scratch =
        with_window(16_000).with_file("PAI.md", "a long rule\n".repeat(100_000)).with_file("AGENTS.md", "short");
    let (text, shown) = first_request(&scratch, "hi");
    assert!(text.len() < 10_000 && text.contains("a long rule") && text.contains("AGENTS.md\nshort"), "{text}");
    assert_has(&shown, "are cut to 1600 tokens");
}

#[test]
fn a_folders_instructions_are_appended_when_it_is_first_touched() {
    let scratch =
        Scratch::new().with_file("api/AGENTS.md", "api rules </paicli-note>").with_file("web/AGENTS.md", "web rules");
    scratch.write("api/v1/a.txt", "a\n");
    let model = model_with([calls([read("api/v1/a.txt")]), calls([write("api/b.txt", "b")])], summariser);
    talk(&scratch, &model, ["go"]);
    let requests = model.requests();
    assert_eq!(
        requests.iter().map(|chat| chat.text().matches("api rules &lt;").count()).collect::<Vec<_>>(),
        [0, 1, 1]
    );
    assert!(requests[2].extends(&requests[0]));
    assert_lacks(&requests[2].text(), "web rules");
}

#[test]
fn a_summary_brings_the_changed_instructions_into_the_system_prompt() {
    let (scratch, model) = (Scratch::new().with_file("PAI.md", "use tabs"), model_with([], summariser));
    talk(&scratch, &model, turns(1..=3));
    scratch.write("PAI.md", "use spaces");
    talk(&scratch, &model, ["turn 4", "/compact", "turn 5"]);
    assert_has(&main_requests(&model)[3].texts("system")[0], "use tabs");
    assert_has(&model.last().texts("system")[0], "use spaces");
    assert_eq!(model.last().text().matches("use spaces").count(), 1);
}

#[test]
fn init_has_the_model_write_pai_md() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("PAI.md", "Test with just.\n")]), say("ok")]));
    scratch.run_with(&model, &["--approval", "edits", "-p", "/init"]).ok();
    assert_has(&model.requests()[0].text(), "write PAI.md");
    assert_has(&first_request(&scratch, "hi").0, "Test with just.");
}
