//! Vendors, failures, settings, trust and the first run. Every address is a server on loopback.

mod commands;
mod failures;
mod first_run;
mod images;
mod presets;
mod quotas;
mod real_server;
mod settings;
mod strict;
mod trust;
mod vendors;
mod wires;

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::support::*;

const KEY: &str = "sk-0123456789abcdef";

/// Vendors' own endpoints are all HTTPS, so a test that picks one by mistake ends at this proxy.
fn offline() -> Scratch {
    static PROXY: LazyLock<String> = LazyLock::new(|| serve(|_| error(403, "tests stay on loopback")));
    Scratch::new().with_env("HTTPS_PROXY", &PROXY)
}

/// A user of a built-in vendor, whose only endpoint is `url`. `more` joins its entry in `config.json`.
fn user_of(vendor: &str, url: &str, mut more: Value) -> Scratch {
    more["endpoints"] = json!([{"url": url}]);
    offline()
        .with_settings(json!({"providers": {vendor: more}}))
        .with_env(&format!("{}_API_KEY", vendor.to_uppercase()), KEY)
}

/// A server that keeps whole requests, with their paths and headers.
pub struct Server {
    url: String,
    seen: Arc<Mutex<Vec<HttpRequest>>>,
}

impl Server {
    fn new(answer: impl Fn(&HttpRequest) -> Response + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let url = serve(move |request| {
            log.lock().push(request.clone());
            answer(&request)
        });
        Self { url, seen }
    }

    fn agreeable() -> Self {
        Self::new(|request| if request.method == "POST" { say("ok") } else { error(404, "not found") })
    }

    fn at(&self, path: &str) -> String {
        format!("{}/{path}", self.url)
    }

    /// The bodies of all requests that had one.
    fn bodies(&self) -> Vec<Value> {
        self.seen.lock().iter().filter_map(|request| serde_json::from_slice(&request.body).ok()).collect()
    }

    /// The path, model and key of the last chat request.
    fn last_chat(&self) -> [String; 3] {
        let request = self.seen.lock().iter().rfind(|request| request.method == "POST").cloned().expect("a request");
        let body: Value = serde_json::from_slice(&request.body).expect("JSON");
        let key = request.headers.get("authorization").map_or("", |value| value.trim_start_matches("Bearer "));
        [request.path.trim_end_matches("/chat/completions"), body["model"].as_str().unwrap_or_default(), key]
            .map(String::from)
    }
}

/// Runs `--plain` with these lines as its input, and only the settings that `scratch` has.
fn converse(scratch: &Scratch, lines: &[&str]) -> Ran {
    type_lines(scratch, &["--plain"], lines)
}

/// The same, in the latest conversation.
fn converse_on(scratch: &Scratch, lines: &[&str]) -> Ran {
    type_lines(scratch, &["--plain", "-c"], lines)
}

fn type_lines(scratch: &Scratch, args: &[&str], lines: &[&str]) -> Ran {
    let file = scratch.home.join("stdin");
    scratch.write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    scratch.command(args).stdin(std::fs::File::open(file).expect("the input")).output().into()
}

/// Asks for no wait before the next attempt.
fn at_once(response: Response) -> Response {
    response.header("retry-after", "0")
}
