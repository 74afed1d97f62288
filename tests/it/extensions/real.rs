//! Against programs that others wrote. `.ci/real` installs them, puts them on PATH and runs these.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::mock::*;
use crate::support::*;

pub struct Killed(pub Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn installed(program: &str) -> String {
    let path = which::which(program).unwrap_or_else(|_| panic!("{program} is not on PATH: run .ci/real"));
    path.to_string_lossy().into()
}

fn check_everything(scratch: &Scratch) {
    let model = Model::script([
        calls([
            ("mcp__all__echo", json!({"message": "你好"})),
            ("mcp__all__get-sum", json!({"a": 2, "b": 40})),
            ("mcp__all__get-sum", json!({"a": "x", "b": 1})),
            ("mcp__all__get-structured-content", json!({"location": "Chicago"})),
            ("mcp__all__get-tiny-image", json!({})),
            ("mcp__all__list_resources", json!({})),
            ("mcp__all__read_resource", json!({"uri": "demo://resource/dynamic/text/1"})),
        ]),
        say("done"),
        say("sunny"),
    ]);
    let ran = scratch.run_with(&model, &AUTO).ok();
    assert_lacks(&ran.stderr, "skipped");
    let expected = ["Echo: 你好", "42", "Error", "temperature", "[image]", "demo://resource/", "Resource 1"];
    for (result, part) in model.last().results().iter().zip(expected) {
        assert_has(result, part);
    }
    assert_eq!(image_count(&model.last()), 1);
    scratch.run_with(&model, &["-p", "/all:args-prompt 杭州"]).ok();
    assert_has(&model.last().text(), "weather in 杭州");
}

#[test]
#[ignore = "needs server-everything: run .ci/real"]
fn server_everything_over_stdio() {
    let scratch = with_vision(Scratch::new());
    scratch.run(&["mcp", "add", "all", &installed("mcp-server-everything")]).ok();
    check_everything(&scratch);
}

#[test]
#[ignore = "needs server-everything: run .ci/real"]
fn server_everything_over_http() {
    check_over_http("streamableHttp", |address| json!({"url": format!("{address}/mcp")}));
}

#[test]
#[ignore = "needs server-everything: run .ci/real"]
fn server_everything_over_sse() {
    check_over_http("sse", |address| json!({"type": "sse", "url": format!("{address}/sse")}));
    check_over_http("sse", |address| json!({"url": format!("{address}/sse")}));
}

fn check_over_http(transport: &str, entry: fn(&str) -> Value) {
    let address = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port");
    let mut server = Command::new(installed("mcp-server-everything"));
    server.env_clear().envs(Scratch::new().env);
    server.arg(transport).env("PORT", address.port().to_string()).stdout(Stdio::null()).stderr(Stdio::null());
    let _server = Killed(server.spawn().expect("a start"));
    wait_until("the server to listen", || TcpStream::connect(address).is_ok());
    let scratch = with_vision(Scratch::new());
    add_server(&scratch, "all", entry(&format!("http://{address}")));
    check_everything(&scratch);
}

#[test]
#[ignore = "needs server-filesystem: run .ci/real"]
fn server_filesystem_reads_and_writes_and_undo_takes_it_back() {
    let scratch = Scratch::new().with_file("说明.txt", "旧的\n");
    scratch.run(&["mcp", "add", "fs", "--", &installed("mcp-server-filesystem"), "${PROJECT_DIR}"]).ok();
    let path = scratch.work.join("说明.txt");
    let results = scratch.results([
        ("mcp__fs__read_text_file", json!({"path": path})),
        ("mcp__fs__write_file", json!({"path": path, "content": "新的\n"})),
        ("mcp__fs__read_text_file", json!({"path": scratch.work.join("absent.txt")})),
    ]);
    assert_eq!(results[0].matches("旧的").count(), 1, "{results:?}");
    assert!(results[2].starts_with("Error"), "{results:?}");
    assert_eq!(scratch.read("说明.txt"), "新的\n");
    scratch.run(&["undo"]).ok();
    assert_eq!(scratch.read("说明.txt"), "旧的\n");
}

const LOOPBACK_ONLY: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
const FORM: &str = "<!doctype html><meta charset=utf-8><title>Order</title>\
    <form action=/sent><label>Name <input name=who></label><button>Send</button></form>";

#[test]
#[ignore = "needs Chromium and chrome-devtools-mcp: run .ci/real"]
fn chromium_fills_in_a_form_clicks_and_reads_the_result() {
    installed("chrome-devtools-mcp");
    let url = serve(|request| {
        match url::form_urlencoded::parse(request.path.as_bytes()).find(|(name, _)| name == "/sent?who") {
            Some((_, who)) => Response::new(200, "text/html; charset=utf-8", format!("<h1>Thanks, {who}</h1>")),
            None => Response::new(200, "text/html", FORM),
        }
    });
    let scratch = with_vision(Scratch::new());
    // A wrapper, so that Chromium leaves its process id behind.
    let (bin, pid) = (scratch.home.join("bin"), scratch.home.join("pid"));
    write_program(
        &bin.join("browser"),
        &format!("echo $$ >{}; exec {} '{LOOPBACK_ONLY}' \"$@\"", pid.display(), installed("chromium")),
    );
    let scratch = scratch.with_env("CHROME_PATH", &bin.join("browser").to_string_lossy());
    scratch.run(&["mcp", "init-chrome"]).ok();

    let picture = scratch.work.join("page.png");
    let model = Model::answering(move |chat| {
        let results = chat.results();
        let found = |pattern: &str| {
            let pattern = regex::Regex::new(pattern).expect("a regex");
            pattern.captures(&results.concat()).map(|found| found[1].to_string()).unwrap_or_default()
        };
        let page = found(r"(\d+): .*\[selected\]").parse::<u32>().unwrap_or_default();
        let (tool, arguments) = match results.len() {
            0 => ("new_page", json!({"url": url})),
            1 | 4 => ("take_snapshot", json!({"pageId": page})),
            2 => ("fill", json!({"pageId": page, "uid": found(r"uid=(\S+) textbox"), "value": "小王"})),
            3 => ("click", json!({"pageId": page, "uid": found(r"uid=(\S+) button")})),
            5 => ("take_screenshot", json!({"pageId": page})),
            6 => ("take_screenshot", json!({"pageId": page, "filePath": picture})),
            _ => return say("done"),
        };
        call(&format!("mcp__chrome-devtools__{tool}"), arguments)
    });
    // `/browser` waits for the server, so a slow machine gets two waits instead of one.
    let ran = scratch.feed(&model, &["--plain", "--approval", "auto"], "/browser\n/browser\nSend the form\n").ok();
    let results = model.last().results();
    assert!(results[4].contains("Thanks, 小王"), "{results:#?}\n{}", ran.stdout);
    assert_eq!(image_count(&model.last()), 1, "{results:#?}");
    wait_until("Chromium to end", || !is_running(scratch.read(&pid).trim()));
    assert!(scratch.exists("page.png") && scratch.bytes("page.png").starts_with(b"\x89PNG"), "{results:#?}");
    scratch.run(&["undo"]).ok();
    assert!(!scratch.exists("page.png"));
}

#[test]
#[ignore = "needs Chromium and chrome-devtools-mcp: run .ci/real"]
fn chromium_that_is_already_running_is_attached_to_and_left_running() {
    installed("chrome-devtools-mcp");
    let (scratch, url) = (Scratch::new(), serve(|_| Response::new(200, "text/html", FORM)));
    let profile = scratch.home.join("profile");
    let mut chromium = Command::new(installed("chromium"));
    chromium.args([
        "--headless",
        "--remote-debugging-port=0",
        LOOPBACK_ONLY,
        &format!("--user-data-dir={}", profile.display()),
    ]);
    chromium.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox")).arg(&url);
    chromium.env_clear().envs(scratch.env.clone()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut chromium = Killed(chromium.spawn().expect("a start"));
    let port = || std::fs::read_to_string(profile.join("DevToolsActivePort")).ok()?.lines().next().map(String::from);
    wait_until("Chromium to listen", || port().is_some());

    let model = Model::script([call("mcp__chrome-devtools__list_pages", json!({})), say("done")]);
    let input = format!("/browser connect {}\n/browser\nWhich tabs are open?\n", port().expect("a port"));
    scratch.feed(&model, &["--plain", "--approval", "auto"], input).ok();
    assert_has(&model.last().results()[0], &url);
    assert!(matches!(chromium.0.try_wait(), Ok(None)));
}
