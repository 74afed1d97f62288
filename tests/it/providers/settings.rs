//! Where settings come from, in which order, and in what shape people save them.

use super::*;

fn used(scratch: &Scratch, server: &Server, flags: &[&str]) -> [String; 3] {
    scratch.run(&[flags, &["-p", "hi"]].concat()).ok();
    server.last_chat()
}

#[test]
fn with_no_model_the_keys_that_would_do_are_named() {
    let ran = offline().run(&["-p", "hi"]).exits(2);
    for prefix in ["DEEPSEEK", "GLM", "HUNYUAN", "STEP", "KIMI", "XFYUN", "PAICLI"] {
        assert_has(&ran.stderr, &format!("{prefix}_API_KEY"));
    }
    assert_has(&offline().run(&["--provider", "Moonshot", "-p", "hi"]).exits(2).stderr, "KIMI_API_KEY");
    assert_has(&offline().run(&["--provider", "kimmy", "-p", "hi"]).exits(2).stderr, "deepseek, glm, kimi");
}

#[test]
fn one_key_alone_selects_its_vendor() {
    let server = Server::agreeable();
    let table = [
        ("ZHIPU", "glm", "glm-5.3"),
        ("TENCENT_TOKENHUB", "hunyuan", "hy4"),
        ("STEPFUN", "step", "step-3.7-flash"),
        ("IFLYTEK", "xfyun", "spark-x2.5"),
        ("DASHSCOPE", "qwen", "qwen4-max"),
    ];
    for (prefix, vendor, model) in table {
        let scratch = offline()
            .with_settings(json!({"providers": {vendor: {"endpoints": [{"url": server.at(vendor)}]}}}))
            .with_env(&format!("{prefix}_API_KEY"), &format!("{KEY} "));
        assert_eq!(used(&scratch, &server, &[]), [&format!("/{vendor}"), model, KEY]);
    }
}

#[test]
fn flags_beat_the_environment_which_beats_the_project_which_beats_the_user() {
    let server = Server::agreeable();
    let entry = |name| json!({"providers": {"kimi": {"baseUrl": server.at(name), "model": name, "apiKey": name}}});
    let scratch = offline().with_settings(entry("user"));
    assert_eq!(used(&scratch, &server, &[]), ["/user", "user", "user"]);
    scratch.write(".paicli/config.json", entry("project").to_string());
    scratch.write(".env", "KIMI_API_KEY=dotenv\n");
    scratch.run(&["trust"]).ok();
    assert_eq!(used(&scratch, &server, &[]), ["/project", "project", "dotenv"]);
    let scratch = scratch.with_env("KIMI_MODEL", "env").with_env("KIMI_API_KEY", "env");
    assert_eq!(used(&scratch, &server, &[]), ["/project", "env", "env"]);
    assert_eq!(used(&scratch, &server, &["-m", "flag"]), ["/project", "flag", "env"]);
}

#[test]
fn a_server_of_ones_own_never_gets_a_vendors_key() {
    let server = Server::agreeable();
    let kimi = json!({"apiKey": KEY, "endpoints": [{"url": server.at("kimi")}]});
    let scratch = offline()
        .with_settings(json!({"defaultProvider": "kimi", "providers": {"kimi": kimi}}))
        .with_env("PAICLI_BASE_URL", &server.at("own/chat/completions/"))
        .with_env("PAICLI_MODEL", "mine");
    assert_eq!(used(&scratch, &server, &[]), ["/own", "mine", ""]);
    assert_eq!(used(&scratch, &server, &["--provider", "KIMI"]), ["/kimi", "kimi-k2.7-code", KEY]);

    let no_model = user_of("glm", &server.url, json!({})).with_env("PAICLI_BASE_URL", &server.at("own"));
    assert_has(&no_model.run(&["-p", "hi"]).exits(2).stderr, "PAICLI_MODEL");
}

#[test]
fn the_java_and_python_files_are_read() {
    let server = Server::agreeable();
    let java = json!({"defaultProvider": "glm", "providers": {
        "glm": {"apiKey": null, "baseUrl": null, "model": null},
        "Kimi": {"apiKey": KEY, "baseUrl": server.at("java/"), "model": "", "temperature": 0.7, "maxTokens": 8192},
    }});
    let scratch = offline().with_settings(java);
    assert_has(&scratch.run(&["-p", "hi"]).ok().stderr, "GLM has no key, so Kimi is used");
    assert_eq!(server.last_chat(), ["/java", "kimi-k2.7-code", KEY]);

    for provider in [json!("DeepSeek"), json!("openai-compatible"), Value::Null] {
        let llm = json!({"provider": provider, "model": "py", "api_key": KEY, "base_url": server.at("python")});
        assert_eq!(used(&offline().with_settings(json!({"llm": llm})), &server, &[]), ["/python", "py", KEY]);
    }
}

#[test]
fn a_saved_switch_does_not_take_over_the_python_files_key_and_address() {
    let server = Server::agreeable();
    let scratch = offline().with_settings(json!({
        "llm": {"model": "py", "api_key": "sk-for-python-only", "base_url": server.at("python")},
        "providers": {"kimi": {"apiKey": KEY, "baseUrl": server.at("kimi")}},
    }));
    scratch.run(&["-p", "/model kimi --save"]).ok();
    assert_eq!(used(&scratch, &server, &[]), ["/kimi", "kimi-k2.7-code", KEY]);
    assert_eq!(used(&scratch, &server, &["--provider", "custom"]), ["/python", "py", "sk-for-python-only"]);
}

#[test]
fn files_work_as_people_save_them() {
    let server = Server::agreeable();
    let scratch = offline();
    let settings =
        json!({"Default_Provider": " Kimi", "providers": {"moonshot": {"baseURL": server.at("v1/")}}, "limits": null});
    scratch.write(scratch.data.join("config.json"), format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
    scratch.write(
        ".env",
        format!("\u{feff}# 注释\r\nOTHER=it's odd\r\nexport KIMI_API_KEY = \"{KEY} \" # mine\r\nKIMI_MODEL='m'\r\n"),
    );
    scratch.run(&["trust"]).ok();
    assert_eq!(used(&scratch, &server, &[]), ["/v1", "m", KEY]);
}

#[test]
fn an_endpoint_takes_nulls_and_snake_case_too() {
    let server = Server::agreeable();
    let endpoints =
        json!([{"url": server.at("usual"), "label": null}, {"url": server.at("plan"), "key_prefix": "sk-"}]);
    let scratch = offline().with_settings(json!({"providers": {"kimi": {"apiKey": KEY, "endpoints": endpoints}}}));
    assert_eq!(used(&scratch, &server, &[]), ["/plan", "kimi-k2.7-code", KEY]);
}

#[test]
fn a_vendor_of_the_users_own_has_its_variables_headers_and_fields() {
    let server = Server::agreeable();
    let acme = json!({
        "baseUrl": server.url, "model": "a1", "variablePrefixes": ["ACME"], "headers": {"X-Team": "blue"},
        "models": {"a1": {"extraBody": {"temperature": 0.2}, "maxOutputTokens": 777}},
    });
    let scratch = offline().with_settings(json!({"providers": {"Acme": acme}})).with_env("ACME_API_KEY", KEY);
    assert_eq!(used(&scratch, &server, &[]), ["", "a1", KEY]);
    let request = server.seen.lock().iter().rfind(|request| request.method == "POST").cloned().unwrap();
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(
        (&*request.headers["x-team"], &body["temperature"], &body["max_tokens"]),
        ("blue", &json!(0.2), &json!(777))
    );
}

#[test]
fn a_broken_file_is_named_with_its_line_and_left_alone() {
    let table = [
        ("{\n\"mode\": \"plan\"\n\"approval\": \"ask\"}", "line 3"),
        ("{\n\n\"approval\": \"always\"}", "line 3, at approval"),
        ("{\"providers\": {\"kimi\": {\n\"contextWindow\": \"big\"}}}", "line 2, at providers.kimi.contextWindow"),
        ("{\"providers\": {\"kimi\": {\"apiKey\": 123456789}}}", "expected text in quotes"),
        ("[]", "line 1"),
    ];
    for (text, place) in table {
        let scratch = offline();
        let file = scratch.data.join("config.json");
        scratch.write(&file, text);
        let ran = converse(&scratch, &[]).exits(2);
        assert_has(&ran.stderr, &file.display().to_string());
        assert_has(&ran.stderr, place);
        assert_eq!(scratch.read(file), text);
    }
}

#[test]
fn what_is_skipped_is_named() {
    let scratch =
        offline().with_settings(json!({"aproval": "auto"})).with_file(".env", "A=1\nGLM_API_KEY=\"open-1234\n");
    let ran = scratch.run_with(&Model::script([say("ok")]), &["-p", "hi"]).ok();
    assert_has(&ran.stderr, "Did you mean \"approval\"?");
    assert_has(&ran.stderr, ".env, line 2: GLM_API_KEY");
    assert_lacks(&ran.stderr, "open-1234");
}

#[test]
fn bad_values_name_their_source() {
    let model = Model::script([]);
    for (name, value) in
        [("PAICLI_CONTEXT_WINDOW", "lots"), ("PAICLI_API_KEY", "sk-1\nX-Other: 1"), ("PAICLI_PROVIDER", "?")]
    {
        assert_has(&offline().with_env(name, value).run_with(&model, &["-p", "hi"]).exits(2).stderr, name);
    }
    let scratch = offline().with_env("PAICLI_BASE_URL", "file:///v1").with_env("PAICLI_MODEL", "m");
    assert_has(&scratch.run(&["-p", "hi"]).exits(2).stderr, "PAICLI_BASE_URL in the environment");
}

#[test]
fn commands_get_no_keys() {
    let scratch = offline().with_env("PAICLI_API_KEY", KEY).with_env("TAVILY_API_KEY", KEY).with_env("KEPT", "yes");
    let seen = scratch.result(shell("echo \"[$PAICLI_API_KEY$TAVILY_API_KEY$KEPT]\""));
    assert_has(&seen, "[yes]");
}
