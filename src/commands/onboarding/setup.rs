//! The first run: pick a provider, give it what it needs, see it tested, and start.

use serde_json::Value;

use crate::config::sections::providers::Vendor;
use crate::config::{CUSTOM, Config, ConfigError, Connection, Origin, Sourced};
use crate::protocol::{Answer, Block, Choice, Client, Level, Question};
use crate::provider::{Models, check};

/// What the user settled on.
pub enum SetupEnd {
    Saved,
    Demo,
    Quit,
}

struct Setup<'a> {
    models: &'a Models,
    config: &'a Config,
    client: &'a Client,
}

/// `None` if the user closed the first question. Closing a later one goes back to it.
pub async fn run(config: &Config, models: &Models, client: &Client) -> Result<Option<SetupEnd>, ConfigError> {
    let setup = Setup { models, config, client };
    let vendors: Vec<_> = config.vendors.iter().collect();
    let mut choices: Vec<_> = vendors.iter().map(|vendor| offer(vendor)).collect();
    choices.extend([choice("Demo", "scripted replies; needs no key"), choice("Leave", "")]);
    loop {
        let Some(at) = client.choose("Which model provider do you use?", Vec::new(), choices.clone()).await else {
            return Ok(None);
        };
        let Some(vendor) = vendors.get(at) else {
            return Ok(Some(if at == vendors.len() { SetupEnd::Demo } else { SetupEnd::Quit }));
        };
        if let Some(connection) = setup.tested(vendor).await {
            setup.save(&connection)?;
            return Ok(Some(SetupEnd::Saved));
        }
    }
}

fn choice(label: &str, hint: &str) -> Choice {
    Choice { label: label.into(), hint: hint.into(), ..Choice::default() }
}

fn offer(vendor: &Vendor) -> Choice {
    match vendor.name.as_str() {
        CUSTOM => choice("Another server", "any that is OpenAI-compatible"),
        _ if vendor.local => choice(&vendor.title, "a local server"),
        _ => {
            let in_chinese = vendor.aliases.iter().filter(|alias| !alias.is_ascii());
            choice(&vendor.title, &in_chinese.chain(&vendor.model).cloned().collect::<Vec<_>>().join(" · "))
        }
    }
}

fn typed(value: String) -> Option<Sourced<String>> {
    (!value.is_empty()).then_some(Sourced { value, origin: Origin::Typed })
}

impl Setup<'_> {
    async fn tested(&self, vendor: &Vendor) -> Option<Connection> {
        loop {
            let connection = match self.described(vendor).await? {
                Ok(connection) => connection,
                Err(error) => {
                    self.client.notice(Level::Warning, error.to_string());
                    continue;
                }
            };
            let progress = self.client.progress(format!("Testing {}…", connection.base_url.value));
            let result = check::find_working(self.models, &connection).await;
            drop(progress);
            let error = match result {
                Ok(working) => {
                    self.client.notice(Level::Info, format!("It works at {}.", working.base_url.value));
                    return Some(working);
                }
                Err(error) => error.to_string(),
            };
            // The advice after the first line is about settings that don't exist yet.
            let failure = error.lines().take(1).map(|line| Block::Text(line.into())).collect();
            let choices = ["Try again", "Keep it anyway", "Pick another provider"].map(|label| choice(label, ""));
            match self.client.choose("The test failed", failure, choices.into()).await? {
                0 => {}
                1 => return Some(connection),
                _ => return None,
            }
        }
    }

    async fn described(&self, vendor: &Vendor) -> Option<Result<Connection, ConfigError>> {
        if vendor.needs_key() {
            let key = typed(self.ask(&format!("Paste your {} API key", vendor.title), true).await?)?;
            return Some(self.config.assemble(vendor, None, Some(key), None));
        }
        let (address, key) = match vendor.endpoints.first() {
            Some(usual) => (typed(self.ask(&format!("Its address (Enter for {})", usual.url), false).await?), None),
            None => (
                Some(typed(self.ask("Its base URL, such as https://host/v1", false).await?)?),
                typed(self.ask("Paste its API key (Enter for none)", true).await?),
            ),
        };
        let with_model = |value| {
            self.config.assemble(vendor, address.clone(), key.clone(), Some(Sourced { value, origin: Origin::Typed }))
        };
        let mut listed = match with_model(String::new()).and_then(|connection| self.models.connect(connection)) {
            Ok(server) => server.listed_models().await,
            Err(error) => return Some(Err(error)),
        };
        let model = match listed.len() {
            0 if vendor.local => String::new(),
            0 => typed(self.ask("The model's id", false).await?)?.value,
            1 => listed.remove(0),
            _ => {
                let choices = listed.iter().map(|id| choice(id, "")).collect();
                let at = self.client.choose("Which model?", Vec::new(), choices).await?;
                listed.into_iter().nth(at)?
            }
        };
        Some(with_model(model))
    }

    /// What the preset already says is left out, so that it can change with later versions.
    fn save(&self, connection: &Connection) -> Result<(), ConfigError> {
        let Connection { vendor, base_url, key, model, .. } = connection;
        let is_usual = vendor.endpoints.first().is_some_and(|usual| base_url.value.is(&usual.url));
        let fields = [
            ("apiKey", key.as_ref().map(|key| key.value.as_str())),
            ("baseUrl", Some(base_url.value.in_full()).filter(|_| !is_usual)),
            ("model", Some(model.value.as_str()).filter(|id| model.origin == Origin::Typed && !id.is_empty())),
        ]
        .map(|(field, value)| (["providers", &vendor.name, field], value));
        let changes = fields.iter().filter_map(|(path, value)| Some((path.as_slice(), Value::from((*value)?))));
        self.config.save_default(&vendor.name, &Vec::from_iter(changes))?;
        self.client.notice(Level::Info, format!("Saved in {}.", self.config.user_file().display()));
        Ok(())
    }

    async fn ask(&self, prompt: &str, hidden: bool) -> Option<String> {
        match self.client.ask(Question::Text { prompt: prompt.into(), options: Vec::new(), hidden }).await {
            Answer::Text(text) => Some(text.trim().into()),
            _ => None,
        }
    }
}
