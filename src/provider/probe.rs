//! Asking a server about itself: its models, their windows and what they can do.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Method, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::http::{Http, body_up_to};
use crate::config::sections::providers::{Currency, Price};
use crate::config::{Config, Connection, MIN_WINDOW_TOKENS};
use crate::workspace::{content_hash, read_limited, write_private};

/// How long a start waits for a server that may not know the questions. A later answer still counts.
const BRIEF_WAIT: Duration = Duration::from_millis(150);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_MODELS: usize = 2000;
const OLLAMA_PORT: u16 = 11434;
/// What Ollama gives a model on most machines. It is assumed when Ollama tells nothing.
const OLLAMA_WINDOW: u64 = 4096;
/// How many of Ollama's models are looked at, to find one that can chat.
const MAX_OLLAMA_MODELS: usize = 20;
/// How long a hosted server's answer is kept. A local server is asked at each start, since it may have been restarted.
const CACHE_TIME: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_CACHE_FILE_BYTES: u64 = 4096;

/// What a server has reported about its model. A field is `None` if the server did not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// The first model that the server lists.
    pub model: Option<String>,
    pub window: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub max_output_tokens: Option<u64>,
    pub price: Option<Price>,
    /// The server will know more once the model is loaded.
    provisional: bool,
}

/// Asks a server about its model in the background, and keeps the answer.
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
    server: ServerKind,
}

#[derive(Clone)]
enum ServerKind {
    Ollama,
    /// A hosted server with a catalogue, whose answer is kept in this file.
    Catalogue(PathBuf),
    Other,
}

impl Probe {
    /// Prepares the questions without sending them. Returns `None` if there is nothing to ask.
    pub fn new(config: &Config, connection: &Connection, http: &Http) -> Option<Self> {
        let Connection { vendor, traits, .. } = connection;
        let model = connection.model.value.clone();
        let server = if vendor.describes_models {
            let name = content_hash(format!("{} {model}", http.base).as_bytes());
            ServerKind::Catalogue(config.home.join("cache/models").join(name).with_extension("json"))
        } else if !model.is_empty() && (!connection.is_local() || traits.context_window.is_some()) {
            return None;
        } else if vendor.name == "ollama" || http.base.join("").port() == Some(OLLAMA_PORT) {
            ServerKind::Ollama
        } else {
            ServerKind::Other
        };
        Some(Self {
            question: Question { http: http.clone(), model, server },
            wait: if vendor.local || vendor.describes_models { ANSWER_TIMEOUT } else { BRIEF_WAIT },
            deadline: Mutex::default(),
            answer: watch::Sender::new(None),
        })
    }

    /// What the server has told so far.
    pub fn known(&self) -> Facts {
        self.answer.borrow().clone().unwrap_or_default()
    }

    /// What the server reports. The first call starts asking, and all calls share one short deadline for the answer.
    pub async fn facts(&self) -> Facts {
        let deadline = *self.deadline.lock().get_or_insert_with(|| {
            self.ask();
            Instant::now() + self.wait
        });
        if self.answer.borrow().is_none() && Instant::now() < deadline {
            let _ = timeout_at(deadline, self.answer.subscribe().wait_for(Option::is_some)).await;
        }
        self.known()
    }

    /// Asks again if the last answer was provisional. Call it after a chat reply, when the model is loaded.
    pub fn ask_again_if_provisional(&self) {
        let take =
            |facts: &mut Option<Facts>| facts.as_mut().is_some_and(|facts| std::mem::take(&mut facts.provisional));
        if self.answer.send_if_modified(take) {
            self.ask();
        }
    }

    fn ask(&self) {
        let question = self.question.clone();
        let answer = self.answer.clone();
        tokio::spawn(async move { answer.send_replace(Some(question.answer().await)) });
    }
}

impl Question {
    async fn answer(&self) -> Facts {
        match &self.server {
            ServerKind::Ollama => self.ask_ollama().await,
            ServerKind::Catalogue(cache) => self.ask_catalogue(cache).await,
            ServerKind::Other => self.ask_other().await,
        }
    }

    async fn ask_ollama(&self) -> Facts {
        let http = &self.http;
        let candidates = if self.model.is_empty() { list_models(http).await } else { vec![self.model.clone()] };
        for name in candidates.into_iter().take(MAX_OLLAMA_MODELS) {
            let (shown, running) = tokio::join!(
                fetch(http, http.base.beside("api/show"), Some(json!({"model": name}))),
                fetch(http, http.base.beside("api/ps"), None)
            );
            if !self.model.is_empty() || can(&shown, "completion") != Some(false) {
                return Facts { model: Some(name.clone()), ..ollama_facts(&name, &shown, &running) };
            }
        }
        ollama_facts("", &Value::Null, &Value::Null)
    }

    async fn ask_catalogue(&self, cache: &Path) -> Facts {
        let kept = read_limited(cache, MAX_CACHE_FILE_BYTES)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Facts>(&bytes).ok());
        let age = cache.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if let Some(facts) = &kept
            && age.is_some_and(|age| age < CACHE_TIME)
        {
            return facts.clone();
        }
        let listing = fetch(&self.http, self.http.base.join("models"), None).await;
        if !listing["data"].is_array() {
            return kept.unwrap_or_default();
        }
        // A suffix such as `:nitro` picks a route to the same model.
        let ids = [self.model.as_str(), self.model.split(':').next().unwrap_or_default()];
        let row = ids.into_iter().find_map(|id| rows(&listing["data"]).find(|row| row["id"] == id));
        let facts = row.map(catalogue_facts).unwrap_or_default();
        if let Err(error) = write_private(cache, json!(facts).to_string().as_bytes()) {
            tracing::warn!("what the server told of its model is not cached: {error}");
        }
        facts
    }

    async fn ask_other(&self) -> Facts {
        let Self { http, model, .. } = self;
        let mut props_url = http.base.beside("props");
        let (models, mut props) =
            tokio::join!(fetch(http, http.base.join("models"), None), fetch(http, props_url.clone(), None));
        // llama.cpp's router describes a model only when it is named.
        if props["default_generation_settings"]["n_ctx"] == 0 {
            let first = rows(&models["data"]).find_map(id_of).unwrap_or_default();
            props_url.query_pairs_mut().append_pair("model", if model.is_empty() { &first } else { model });
            props = fetch(http, props_url, None).await;
            let facts = listed_facts(model, &models, &props);
            return Facts { provisional: facts.window.is_none(), ..facts };
        }
        listed_facts(model, &models, &props)
    }
}

/// One row of OpenRouter's `/models`. Its prices are text, for one token, and negative where they vary.
fn catalogue_facts(row: &Value) -> Facts {
    let rate = |name: &str| {
        let rate = &row["pricing"][name];
        let dollars = rate.as_f64().or_else(|| rate.as_str()?.parse().ok())?;
        (0.0..1.0).contains(&dollars).then_some(dollars * 1e6)
    };
    let lists = |list: &Value, wanted: &str| Some(list.as_array()?.iter().any(|item| item == wanted));
    Facts {
        window: window_in([&row["context_length"], &row["top_provider"]["context_length"]]),
        tools: lists(&row["supported_parameters"], "tools"),
        images: lists(&row["architecture"]["input_modalities"], "image"),
        max_output_tokens: window_in([&row["top_provider"]["max_completion_tokens"]]),
        price: rate("prompt").zip(rate("completion")).map(|(input, output)| Price {
            input,
            output,
            cached: rate("input_cache_read"),
            cache_write: rate("input_cache_write"),
            currency: Currency::Usd,
        }),
        ..Facts::default()
    }
}

/// Whether Ollama says that a model has a capability, if it says.
fn can(shown: &Value, what: &str) -> Option<bool> {
    Some(shown["capabilities"].as_array()?.iter().any(|capability| capability == what))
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
    let stand_in = if listed.len() == 1 || model.is_empty() { listed.first() } else { None };
    let row = named.or(stand_in).map_or(&Value::Null, |row| row);
    let per_request = &props["default_generation_settings"]["n_ctx"];
    Facts {
        model: id_of(row),
        window: window_in([per_request, &row["meta"]["n_ctx"], &row["max_model_len"], &row["context_length"]]),
        tools: props["chat_template_caps"]["supports_tools"].as_bool(),
        images: props["modalities"]["vision"].as_bool(),
        ..Facts::default()
    }
}

fn ollama_facts(model: &str, shown: &Value, running: &Value) -> Facts {
    let is_ours =
        |row: &&Value| row["name"].as_str().is_some_and(|name| name == model || name == format!("{model}:latest"));
    let loaded = window_in(rows(&running["models"]).find(is_ours).map(|row| &row["context_length"]));
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    let configured = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let configured = configured.filter(|tokens| *tokens >= MIN_WINDOW_TOKENS);
    let info = shown["model_info"].as_object().into_iter().flatten();
    let longest = window_in(info.filter(|(key, _)| key.ends_with(".context_length")).map(|(_, length)| length));
    Facts {
        window: loaded.or(configured).or(longest).or(Some(OLLAMA_WINDOW)),
        tools: can(shown, "tools"),
        images: can(shown, "vision"),
        provisional: loaded.is_none() && shown["remote_host"].is_null() && !model.ends_with("cloud"),
        ..Facts::default()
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
