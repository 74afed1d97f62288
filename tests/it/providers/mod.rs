//! Vendors, failures, settings, trust and the first run. Every address is a server on loopback.

mod commands;
mod failures;
mod first_run;
mod images;
mod real_server;
mod settings;
mod trust;
mod vendors;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::support::*;

const KEY: &str = "sk-0123456789abcdef";

/// A user of a built-in vendor, whose only endpoint is `url`. `more` joins its entry in `config.json`.
fn user_of(vendor: &str, url: &str, mut more: Value) -> Scratch {
    more["endpoints"] = json!([{"url": url}]);
    Scratch::new()
        .with_settings(json!({"providers": {vendor: more}}))
        .with_env(&format!("{}_API_KEY", vendor.to_uppercase()), KEY)
}

/// A server that keeps whole requests, with their paths and headers.
struct Server {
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
    let file = scratch.home.join("stdin");
    scratch.write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    scratch.command(&["--plain"]).stdin(std::fs::File::open(file).expect("the input")).output().into()
}

/// Asks for no wait before the next attempt.
fn at_once(response: Response) -> Response {
    response.header("retry-after", "0")
}
