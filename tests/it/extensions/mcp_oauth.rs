//! Logging in to a server by OAuth.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{ChildStderr, Command, Stdio};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use url::Url;

use super::mcp_login::{assert_private, login_file};
use super::mock::*;
use super::real::Killed;
use crate::support::*;

const CLIENT: [&str; 2] = ["made-up-client", "made-up-secret-0123"];

/// What the scripted server knows. A refresh token is good for one use.
#[derive(Default)]
struct Provider {
    registers_no_clients: bool,
    /// The parameters of the latest visit to the login page.
    visit: HashMap<String, String>,
    access: HashSet<String>,
    refresh: HashSet<String>,
    issued: u32,
}

fn form(text: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

impl Provider {
    fn answer(&mut self, request: &HttpRequest) -> Response {
        let base = format!("http://{}", request.headers["host"]);
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        match path {
            "/resource" => {
                let resource = format!("{base}/mcp");
                Response::json(
                    200,
                    json!({"resource": resource, "authorization_servers": [base], "scopes_supported": ["read"]}),
                )
            }
            "/.well-known/oauth-authorization-server" => Response::json(
                200,
                json!({
                    "issuer": base,
                    "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"),
                    "registration_endpoint": (!self.registers_no_clients).then(|| format!("{base}/register")),
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            "/register" => {
                Response::json(201, json!({"client_id": CLIENT[0], "client_secret": CLIENT[1], "redirect_uris": []}))
            }
            "/authorize" => {
                self.visit = form(query.as_bytes());
                let callback = format!("{}?code=one-code&state={}", self.visit["redirect_uri"], self.visit["state"]);
                Response::new(302, "text/plain", "").header("location", &callback)
            }
            "/token" => self.issue(request),
            "/mcp" => self.serve_mcp(request, &base),
            _ => Response::new(404, "text/plain", ""),
        }
    }

    fn issue(&mut self, request: &HttpRequest) -> Response {
        let fields = form(&request.body);
        let is_granted = match fields.get("refresh_token") {
            Some(token) => self.refresh.remove(token),
            None => {
                let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&fields["code_verifier"]));
                fields["code"] == "one-code" && challenge == self.visit["code_challenge"]
            }
        };
        let client = format!("Basic {}", BASE64_STANDARD.encode(CLIENT.join(":")));
        if !is_granted || request.headers.get("authorization") != Some(&client) {
            return Response::json(400, json!({"error": "invalid_grant"}));
        }
        self.issued += 1;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-0123-{}", self.issued));
        self.access.insert(format!("Bearer {access}"));
        self.refresh.insert(refresh.clone());
        Response::json(
            200,
            json!({"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": 3600}),
        )
    }

    fn serve_mcp(&self, request: &HttpRequest, base: &str) -> Response {
        let Some(token) = request.headers.get("authorization").filter(|token| self.access.contains(*token)) else {
            let challenge = format!("Bearer resource_metadata=\"{base}/resource\"");
            return Response::new(401, "text/plain", "").header("www-authenticate", &challenge);
        };
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("server/discover") => discovery(json!({"tools": {}})),
            Some("tools/list") => json!({"tools": [tool("whoami", "")]}),
            Some("tools/call") => {
                json!({"content": [{"type": "text", "text": format!("{token} is number {}", self.issued)}]})
            }
            _ => return Response::new(405, "text/plain", ""),
        };
        Response::json(200, json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    }
}

/// A machine whose browser only notes the page that it is given.
fn machine_with(entry: Value) -> Scratch {
    let scratch = Scratch::new();
    let browser = scratch.home.join("browser");
    write_program(&browser, "echo \"$1\" > ~/opened");
    add_server(&scratch, "s", entry);
    scratch.with_env("BROWSER", &browser.to_string_lossy())
}

/// A machine with the scripted server as `s`, the server's state, and its address.
fn locked_server() -> (Scratch, Arc<Mutex<Provider>>, String) {
    let provider = Arc::<Mutex<Provider>>::default();
    let served = provider.clone();
    let base = serve(move |request| served.lock().answer(&request));
    (machine_with(json!({"url": format!("{base}/mcp")})), provider, base)
}

/// One request without a body, and the whole answer.
fn request(method: &str, address: &str) -> String {
    let url = Url::parse(address).expect("an address");
    let mut stream = TcpStream::connect(url.authority()).expect("a connection");
    let target = format!("{}?{}", url.path(), url.query().unwrap_or_default());
    let head = format!("{method} {target} HTTP/1.1\r\nhost: {}\r\nconnection: close\r\n\r\n", url.authority());
    let mut answer = String::new();
    stream.write_all(head.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).expect("an answer");
    answer
}

/// Where the login page sends the browser.
fn callback_after(page: &str) -> String {
    let answer = request("GET", page);
    let location = answer.lines().find(|line| line.to_lowercase().starts_with("location:")).expect(&answer);
    location.split_once(' ').expect("an address").1.into()
}

/// `paicli mcp login s`, once the user has agreed on the login page.
struct Login {
    process: Killed,
    stderr: Lines<BufReader<ChildStderr>>,
    page: String,
    callback: String,
}

impl Login {
    fn start(scratch: &Scratch) -> Self {
        let mut process =
            Killed(scratch.command(&["mcp", "login", "s"]).stdin(Stdio::piped()).spawn().expect("a start"));
        let mut stderr = BufReader::new(process.0.stderr.take().expect("a pipe")).lines();
        let mut lines = stderr.by_ref().map_while(Result::ok).inspect(|line| println!("{line}"));
        let page = lines.find(|line| line.starts_with("http")).expect("a page");
        Self { process, stderr, callback: callback_after(&page), page }
    }

    fn paste(&self, line: &str) {
        writeln!(self.process.0.stdin.as_ref().expect("a pipe"), "{line}").expect("a pasted line");
    }

    /// Returns the rest of its stderr.
    #[track_caller]
    fn exits(mut self, code: i32) -> String {
        let stderr = self.stderr.map_while(Result::ok).collect::<Vec<_>>().join("\n");
        assert_eq!(self.process.0.wait().expect("an end").code(), Some(code), "{stderr}");
        stderr
    }

    #[track_caller]
    fn by_browser(self) {
        assert_has(&request("GET", &self.callback), "close this page");
        self.exits(0);
    }

    #[track_caller]
    fn by_pasting(self) -> String {
        self.paste(&self.callback);
        self.exits(0)
    }
}

fn whoami(scratch: &Scratch) -> String {
    scratch.result(("mcp__s__whoami", json!({})))
}

#[track_caller]
fn assert_wants_login(scratch: &Scratch) {
    assert_has(&scratch.run(&["mcp", "list"]).ok().stdout, "run `paicli mcp login s`");
}

#[test]
fn tokens_are_private_masked_refreshed_and_removed() {
    let (scratch, provider, _) = locked_server();
    assert_wants_login(&scratch);
    let login = Login::start(&scratch);
    let opened = || std::fs::read_to_string(scratch.home.join("opened")).unwrap_or_default();
    wait_until("the browser to get the page", || opened().trim() == login.page);
    assert_eq!(provider.lock().visit["scope"], "read");
    let _spare = TcpStream::connect(Url::parse(&login.callback).unwrap().authority()).unwrap();
    assert_has(&request("GET", &login.callback.replace("state=", "state=x")), "404");
    login.by_browser();
    assert_private(&login_file(&scratch));
    assert_has(&whoami(&scratch), "Bearer [secret masked] is number 1");

    for number in [2, 3] {
        provider.lock().access.clear();
        assert_has(&whoami(&scratch), &format!("Bearer [secret masked] is number {number}"));
    }
    assert!(scratch.ledgers().iter().all(|ledger| !scratch.read(ledger).contains("token-0123")));
    assert_has(&scratch.run(&["mcp", "logout", "s"]).ok().stdout, "Logged out");
    assert_wants_login(&scratch);
}

#[test]
fn a_logout_waits_for_a_refresh_that_would_save_the_tokens_again() {
    let (scratch, ..) = locked_server();
    Login::start(&scratch).by_pasting();
    let file = login_file(&scratch);
    let refresh = std::fs::File::open(file.with_extension("lock")).unwrap();
    refresh.lock().unwrap();
    let mut logout = Killed(scratch.command(&["mcp", "logout", "s"]).spawn().unwrap());
    assert_has(&whoami(&scratch), "is number 1");
    drop(refresh);
    assert!(logout.0.wait().unwrap().success());
    assert!(!file.exists());
}

#[test]
fn the_callback_can_be_pasted_also_after_a_wrong_try() {
    let (scratch, ..) = locked_server();
    let login = Login::start(&scratch);
    for wrong in ["", "what?", &login.page, &login.callback.replace("state=", "state=x")] {
        login.paste(wrong);
    }
    assert_eq!(login.by_pasting().matches("not the address").count(), 3);
    assert_has(&whoami(&scratch), "is number 1");
}

#[test]
fn a_login_in_a_conversation_starts_the_server() {
    let (scratch, ..) = locked_server();
    let model = Model::script([call("mcp__s__whoami", json!({})), say("all done")]);
    let mut running = scratch.start(&model, &["--plain", "--approval", "auto"]);
    running.type_line("/mcp login s");
    running.read_until("paste the address");
    let opened = || std::fs::read_to_string(scratch.home.join("opened")).unwrap_or_default();
    wait_until("the browser to get the page", || opened().ends_with('\n'));
    running.type_line(&callback_after(opened().trim()));
    running.read_until("Logged in to s.");
    running.type_line("go");
    running.read_until("all done");
    running.wait().ok();
    assert_has(&model.last().results()[0], "is number 1");
}

#[test]
fn a_stored_token_that_has_expired_is_refreshed_and_a_revoked_one_asks_for_a_login() {
    let (scratch, provider, base) = locked_server();
    Login::start(&scratch).by_pasting();
    let stored = include_str!("../../fixtures/extensions/login-v1-tokens.json").replace("http://127.0.0.1:1", &base);
    scratch.write(login_file(&scratch), stored);
    provider.lock().refresh.insert("stored-refresh-0123".into());
    provider.lock().access.insert("Bearer stored-access-0123".into());
    assert_has(&whoami(&scratch), "is number 2");

    provider.lock().access.clear();
    provider.lock().refresh.clear();
    assert_wants_login(&scratch);
    scratch.write(login_file(&scratch), "{");
    assert_has(&scratch.run(&["mcp", "login", "s"]).exits(1).stderr, "is damaged");
    let file = login_file(&scratch);
    scratch.run(&["mcp", "remove", "s"]).ok();
    assert!(!file.exists());
}

#[test]
fn tokens_go_to_no_other_address() {
    let (scratch, ..) = locked_server();
    Login::start(&scratch).by_pasting();
    let (_, other, base) = locked_server();
    other.lock().access.insert("Bearer access-token-0123-1".into());
    add_server(&scratch, "s", json!({"url": format!("{base}/mcp")}));
    assert_wants_login(&scratch);
}

#[test]
fn a_client_that_was_registered_by_hand_is_used() {
    let (scratch, provider, base) = locked_server();
    provider.lock().registers_no_clients = true;
    assert_has(&scratch.run(&["mcp", "login", "s"]).exits(1).stderr, "oauth.clientId");
    let scratch = scratch.with_env("SECRET", CLIENT[1]);
    let mut entry = json!({"url": format!("{base}/mcp")});
    entry["oauth"] = json!({"clientId": CLIENT[0], "clientSecret": "${SECRET}", "scopes": ["a", "b"]});
    add_server(&scratch, "s", entry.clone());
    Login::start(&scratch).by_browser();
    assert_eq!(provider.lock().visit["scope"], "a b");
    assert_has(&whoami(&scratch), "is number 1");

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    entry["oauth"]["callbackPort"] = taken.local_addr().unwrap().port().into();
    add_server(&scratch, "s", entry);
    assert_has(&scratch.run(&["mcp", "login", "s"]).exits(1).stderr, "oauth.callbackPort");
}

#[test]
fn a_login_that_cannot_work_says_why() {
    let (scratch, _, base) = locked_server();
    let login = Login::start(&scratch);
    request("GET", &login.callback.replace("code=one-code", "error=access_denied"));
    assert_has(&login.exits(1), "answered: access_denied");
    assert_wants_login(&scratch);

    let plain = serve(|_| Response::new(404, "text/plain", ""));
    let cases = [
        (json!({"command": "true"}), "runs as a command"),
        (json!({"url": format!("{plain}/mcp")}), "offers no OAuth login"),
        (json!({"url": format!("{base}/mcp"), "headers": {"Authorization": "Bearer x"}}), "Remove that header"),
        (json!({"url": format!("{base}/mcp"), "oauth": {"callbackPort": "high"}}), "oauth.callbackPort"),
    ];
    for (entry, cause) in cases {
        add_server(&scratch, "s", entry);
        assert_has(&scratch.run(&["mcp", "login", "s"]).exits(1).stderr, cause);
    }
}

#[test]
#[ignore = "needs the MCP SDK: run .ci/real"]
fn login_refresh_and_sse_against_the_official_sdk() {
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/extensions/sdk-server.cjs"));
    let mut server = Killed(node.stdout(Stdio::piped()).spawn().expect("Node.js"));
    let base = BufReader::new(server.0.stdout.take().unwrap()).lines().next().expect("the SDK on NODE_PATH").unwrap();
    let entries = [
        json!({"url": format!("{base}/mcp")}),
        json!({"url": format!("{base}/sse"), "type": "sse"}),
        json!({"url": format!("{base}/sse")}),
    ];
    for (round, entry) in entries.into_iter().enumerate() {
        let scratch = machine_with(entry);
        assert_wants_login(&scratch);
        match round {
            0 => Login::start(&scratch).by_browser(),
            _ => drop(Login::start(&scratch).by_pasting()),
        }
        assert_has(&whoami(&scratch), &format!("token [secret masked], refreshed {round} times"));
        request("POST", &format!("{base}/expire"));
        assert_has(&whoami(&scratch), &format!("token [secret masked], refreshed {} times", round + 1));
        scratch.run(&["mcp", "logout", "s"]).ok();
        assert_wants_login(&scratch);
    }
}
