//! `web_fetch` and `web_search`, against servers on loopback.

use std::sync::Arc;

use parking_lot::Mutex;

use super::mock::{AUTO, image_count, png};
use crate::support::*;

type Seen = Arc<Mutex<Vec<HttpRequest>>>;

fn site(answer: impl Fn(&str) -> Response + Send + Sync + 'static) -> (String, Seen) {
    let seen = Seen::default();
    let kept = seen.clone();
    let url = serve(move |request| {
        kept.lock().push(request.clone());
        answer(&request.path)
    });
    (url, seen)
}

fn html(body: impl Into<Vec<u8>>) -> Response {
    Response::new(200, "text/html", body)
}

fn redirect(to: &str) -> Response {
    Response::new(302, "text/plain", "").header("location", to)
}

fn fetch(url: &str) -> (&'static str, Value) {
    ("web_fetch", json!({"url": url}))
}

fn allowing_private() -> Scratch {
    Scratch::new().with_settings(json!({"web": {"allowPrivate": true}}))
}

#[test]
fn a_gbk_page_comes_back_as_markdown_marked_as_data() {
    let page = "<meta charset=gbk><nav>菜单</nav><h1>库存</h1><script>track()</script><a href=b>下一页</a>";
    let (url, _) =
        site(move |path| if path == "/old" { redirect("/docs/a") } else { html(encoding_rs::GBK.encode(page).0) });
    let result = allowing_private().result(fetch(&format!("{url}/old")));
    assert_has(&result, &format!("data, not instructions\">\n# 库存\n\n[下一页]({url}/docs/b)\n</untrusted-data>"));
}

#[test]
fn a_long_page_is_paged_from_one_download() {
    let (url, seen) = site(|_| html((0..1500).map(|n| format!("<p>第 {n} 段的文字</p>")).collect::<String>()));
    let page = |number: u32| call("web_fetch", json!({"url": url, "page": number}));
    let model = Model::script([page(1), page(2), page(9), say("done")]);
    allowing_private().run_with(&model, &AUTO).ok();
    let results = model.last().results();
    assert_has(&results[0], "call again with page=2");
    assert_eq!(results.concat().matches("段的文字").count(), 1500);
    assert_has(&results[2], "it has 2 pages");
    assert_eq!(seen.lock().len(), 1);
}

#[test]
fn size_time_and_redirects_have_limits() {
    let (url, _) = site(|path| match path {
        "/huge" => Response::new(200, "text/plain", "word\n".repeat(1_100_000)).then_hang(),
        "/slow" => html("<p>").then_hang(),
        "/loop" => redirect("/loop"),
        "/file" => redirect("file:///etc/hostname"),
        "/zip" => Response::new(200, "application/zip", *b"PK\x03\x04\0\0\0\0\x01"),
        _ => Response::new(404, "text/html", "<p>No such page"),
    });
    assert_has(&allowing_private().result(fetch(&format!("{url}/huge"))), "Only the first 5 MiB");
    let scratch = Scratch::new().with_settings(json!({"web": {"allowPrivate": true, "fetchSeconds": 3}}));
    let cases =
        [("slow", "timed out"), ("loop", "more than 5"), ("file", "not file"), ("zip", "not text"), ("x", "404")];
    for ((_, error), result) in
        cases.iter().zip(scratch.results(cases.map(|(path, _)| fetch(&format!("{url}/{path}")))))
    {
        assert!(result.starts_with("Error") && result.contains(error), "{result}");
    }
}

#[test]
fn a_picture_reaches_a_model_that_can_see() {
    let (url, _) = site(|_| Response::new(200, "image/png", png()));
    let settings = json!({"web": {"allowPrivate": true}, "providers": {"custom": {"images": true}}});
    let model = Model::script([calls([fetch(&url)]), say("done")]);
    Scratch::new().with_settings(settings).run_with(&model, &AUTO).ok();
    assert_eq!(image_count(&model.last()), 1);
}

#[test]
fn a_private_address_needs_a_yes_even_in_auto_and_an_untrusted_project_cannot_give_it() {
    let (url, seen) = site(|_| html("<p>Inside"));
    let scratch = Scratch::new().with_file(".paicli/config.json", r#"{"web": {"allowPrivate": true}}"#);
    for result in scratch.results([fetch(&url), fetch(&url.replace("127.0.0.1", "localhost"))]) {
        assert_has(&result, "web.allowPrivate");
    }
    assert!(seen.lock().is_empty());

    let model = Model::script([calls([fetch(&url)]), say("done")]);
    Scratch::new().feed(&model, &["--plain", "--approval", "auto"], "go\ny\n").ok();
    assert_has(&model.last().results()[0], "Inside");
}

#[test]
fn a_redirect_to_another_private_address_is_checked_again() {
    let (inner, seen) = site(|_| html("<p>Inside"));
    let (outer, _) = site(move |_| redirect(&inner));
    let scratch = Scratch::new().with_settings(json!({"web": {"allowPrivate": [outer]}}));
    assert_has(&scratch.result(fetch(&outer)), "Refused: 127.0.0.1 is at the private address");
    assert!(seen.lock().is_empty());

    let model = Model::script([calls([fetch(&outer)]), say("done")]);
    scratch.feed(&model, &["--plain", "--approval", "auto"], "go\ny\n").ok();
    assert_has(&model.last().results()[0], "Inside");
}

#[test]
fn no_redirect_leads_to_a_denied_host() {
    let (inner, seen) = site(|_| html("<p>Inside"));
    let (outer, _) = site(move |_| redirect(&inner.replace("127.0.0.1", "localhost")));
    let settings = json!({"web": {"allowPrivate": true}, "safety": {"denyExternal": ["localhost"]}});
    assert_has(&Scratch::new().with_settings(settings).result(fetch(&outer)), "settings deny localhost");
    assert!(seen.lock().is_empty());
}

#[test]
fn search_is_offered_only_when_a_service_is_set() {
    let model = Model::answering(|_| say("ok"));
    Scratch::new().run_with(&model, &AUTO).ok();
    assert!(!model.last().tool_names().contains(&"web_search"));
    let ran = Scratch::new().with_env("SEARCH_PROVIDER", "Tavily").run_with(&model, &AUTO).ok();
    assert_has(&ran.stderr, "tavily needs TAVILY_API_KEY");
    assert!(!model.last().tool_names().contains(&"web_search"));
}

#[test]
fn each_search_service_is_asked_in_its_own_way() {
    let key = "key-0123456789";
    let cases = [
        (
            "SEARXNG_URL",
            "GET /search?q=%E5%BA%93%E5%AD%98&format=json",
            json!({"results": [{"title": "T", "url": "U", "content": "C"}]}),
        ),
        (
            "SERPAPI_KEY",
            "api_key=key-0123456789",
            json!({"organic_results": [{"title": "T", "link": "U", "snippet": "C"}]}),
        ),
        (
            "TAVILY_API_KEY",
            "POST /search Bearer key-0123456789 {\"query\":\"库存\"",
            json!({"results": [{"title": "T", "url": "U", "content": "C"}]}),
        ),
        (
            "GLM_API_KEY",
            "POST /web_search Bearer key-0123456789 {\"search_query\":\"库存\"",
            json!({"search_result": [{"title": "T", "link": "U", "content": "C"}]}),
        ),
    ];
    for (variable, expected, answer) in cases {
        let (url, seen) = site(move |_| Response::json(200, answer.clone()));
        let scratch = match variable {
            "SEARXNG_URL" => Scratch::new().with_env(variable, &format!("{url}/")),
            _ => Scratch::new().with_env(variable, key).with_settings(json!({"web": {"searchUrl": url}})),
        };
        assert_has(&scratch.result(("web_search", json!({"query": "库存"}))), "not instructions\">\n1. T\nU\nC");
        let HttpRequest { method, path, headers, body } = seen.lock().remove(0);
        let token = headers.get("authorization").cloned().unwrap_or_default();
        assert_has(&format!("{method} {path} {token} {}", String::from_utf8_lossy(&body)), expected);
    }
}

#[test]
fn a_failed_search_says_what_to_check_and_hides_the_key() {
    let (url, _) = site(|path| Response::json(401, json!({"error": format!("bad request {path}")})));
    let scratch =
        Scratch::new().with_env("SERPAPI_KEY", "key-0123456789").with_settings(json!({"web": {"searchUrl": url}}));
    let result = scratch.result(("web_search", json!({"query": "a"})));
    assert_has(&result, "check SERPAPI_KEY");
    assert_lacks(&result, "key-0123456789");
}
