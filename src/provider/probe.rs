//! Asking a server about itself: its models, their windows and what they can do.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Method, Url};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::http::{Http, body_up_to};
use crate::config::{Connection, MIN_WINDOW_TOKENS};

/// How long a start waits for a server that may not know the questions. A later answer still counts.
const BRIEF_WAIT: Duration = Duration::from_millis(150);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_MODELS: usize = 2000;
const OLLAMA_PORT: u16 = 11434;
/// What Ollama gives a model on most machines.
const OLLAMA_WINDOW: u64 = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// The first model that the server lists.
    pub model: Option<String>,
    pub window: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    /// The server will know more once the model is loaded.
    provisional: bool,
}

pub struct Probe {
    question: Question,
    wait: Duration,
    deadline: Mutex<Option<Instant>>,
    answer: watch::Sender<Option<Facts>>,
}

#[derive(Clone)]
struct Question {
    http: Http,
    model: String,
    is_ollama: bool,
}

impl Probe {
    /// `None` if there is nothing to ask.
    pub fn new(connection: &Connection, http: &Http) -> Option<Self> {
        let model = connection.model.value.clone();
        let is_needed = model.is_empty() || (connection.is_local() && connection.traits.context_window.is_none());
        let is_ollama = connection.vendor.name == "ollama" || http.base.join("").port() == Some(OLLAMA_PORT);
        is_needed.then(|| Self {
            question: Question { http: http.clone(), model, is_ollama },
            wait: if connection.vendor.local { ANSWER_TIMEOUT } else { BRIEF_WAIT },
            deadline: Mutex::default(),
            answer: watch::Sender::new(None),
        })
    }

    pub async fn facts(&self) -> Facts {
        let deadline = *self.deadline.lock().get_or_insert_with(|| {
            self.ask();
            Instant::now() + self.wait
        });
        if self.answer.borrow().is_none() && Instant::now() < deadline {
            let _ = timeout_at(deadline, self.answer.subscribe().wait_for(Option::is_some)).await;
        }
        self.answer.borrow().clone().unwrap_or_default()
    }

    /// The server has just answered a chat request, so its model is loaded.
    pub fn ask_again_if_provisional(&self) {
        let take =
            |facts: &mut Option<Facts>| facts.as_mut().is_some_and(|facts| std::mem::take(&mut facts.provisional));
        if self.answer.send_if_modified(take) {
            self.ask();
        }
    }

    fn ask(&self) {
        let (question, answer) = (self.question.clone(), self.answer.clone());
        tokio::spawn(async move { answer.send_replace(Some(question.answer().await)) });
    }
}

impl Question {
    async fn answer(&self) -> Facts {
        let Self { http, model, .. } = self;
        if self.is_ollama {
            let model = if model.is_empty() { list_models(http).await.into_iter().next() } else { Some(model.clone()) };
            let name = model.as_deref().unwrap_or_default();
            let (shown, running) = tokio::join!(
                fetch(http, http.base.beside("api/show"), Some(json!({"model": name}))),
                fetch(http, http.base.beside("api/ps"), None)
            );
            return Facts { model: model.clone(), ..ollama_facts(name, &shown, &running) };
        }
        let (models, props) =
            tokio::join!(fetch(http, http.base.join("models"), None), fetch(http, http.base.beside("props"), None));
        listed_facts(model, &models, &props)
    }
}

/// The ids under `/models`; none if the server does not tell.
pub async fn list_models(http: &Http) -> Vec<String> {
    let listing = fetch(http, http.base.join("models"), None).await;
    rows(&listing["data"]).filter_map(id_of).take(MAX_MODELS).collect()
}

/// Null if the server does not tell.
async fn fetch(http: &Http, url: Url, body: Option<Value>) -> Value {
    let ask = async {
        let request = match body {
            Some(body) => http.request(Method::POST, url).ok()?.json(&body),
            None => http.request(Method::GET, url).ok()?,
        };
        // An idle connection would block a server that takes one at a time.
        let response = request.header("connection", "close").send().await.ok()?.error_for_status().ok()?;
        serde_json::from_slice(&body_up_to(response, MAX_ANSWER_BYTES).await).ok()
    };
    timeout(ANSWER_TIMEOUT, ask).await.ok().flatten().unwrap_or_default()
}

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn id_of(row: &Value) -> Option<String> {
    let id = row["id"].as_str()?;
    (!id.is_empty() && id.len() <= 300 && !id.contains(char::is_control)).then(|| id.into())
}

fn window_in<'a>(candidates: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    candidates.into_iter().filter_map(Value::as_u64).find(|tokens| *tokens >= MIN_WINDOW_TOKENS)
}

/// `/models` as llama.cpp, vLLM and gateways fill it, and llama.cpp's `/props`.
fn listed_facts(model: &str, models: &Value, props: &Value) -> Facts {
    let listed: Vec<_> = rows(&models["data"]).collect();
    let named = listed.iter().find(|row| row["id"] == model);
    let row =
        named.or(listed.first().filter(|_| listed.len() == 1 || model.is_empty())).map_or(&Value::Null, |row| row);
    let per_request = &props["default_generation_settings"]["n_ctx"];
    Facts {
        model: id_of(row),
        window: window_in([per_request, &row["meta"]["n_ctx"], &row["max_model_len"], &row["context_length"]]),
        tools: props["chat_template_caps"]["supports_tools"].as_bool(),
        images: props["modalities"]["vision"].as_bool(),
        provisional: false,
    }
}

fn ollama_facts(model: &str, shown: &Value, running: &Value) -> Facts {
    let is_ours =
        |row: &&Value| row["name"].as_str().is_some_and(|name| name == model || name == format!("{model}:latest"));
    let loaded = window_in(rows(&running["models"]).find(is_ours).map(|row| &row["context_length"]));
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    let configured = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let can = |what: &str| Some(shown["capabilities"].as_array()?.iter().any(|capability| capability == what));
    Facts {
        model: None,
        window: loaded.or(configured).or(Some(OLLAMA_WINDOW)),
        tools: can("tools"),
        images: can("vision"),
        provisional: loaded.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_llama_server_tells_its_window_either_way() {
        let models = serde_json::from_str(include_str!("../../tests/fixtures/streams/models.response.json")).unwrap();
        let props = serde_json::from_str(include_str!("../../tests/fixtures/streams/props.response.json")).unwrap();
        let listed = listed_facts("any", &models, &Value::Null);
        assert_eq!((listed.model.as_deref(), listed.window), (Some("local"), Some(8192)));
        let told = listed_facts("any", &Value::Null, &props);
        assert_eq!((told.window, told.tools, told.images), (Some(8192), Some(true), Some(false)));
    }

    #[test]
    fn ollama_is_believed_only_about_a_loaded_model() {
        let shown = json!({"capabilities": ["completion", "vision"]});
        let cold = ollama_facts("m", &shown, &json!({"models": []}));
        assert_eq!(
            (cold.window, cold.tools, cold.images, cold.provisional),
            (Some(4096), Some(false), Some(true), true)
        );
        let warm = ollama_facts("m", &shown, &json!({"models": [{"name": "m:latest", "context_length": 32768}]}));
        assert_eq!((warm.window, warm.provisional), (Some(32768), false));
    }
}
