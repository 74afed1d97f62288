//! The first run: pick a provider, give it what it needs, see it tested, and start.

use serde_json::{Value, json};

use crate::config::claude::variables::is_origin as is_borrowed;
use crate::config::sections::providers::{Endpoint, Vendor};
use crate::config::{CUSTOM, Config, ConfigError, Connection, Origin, Sourced};
use crate::i18n::{for_user, tr};
use crate::protocol::{Answer, Block, Choice, Client, Level, Question};
use crate::provider::{Models, check};
use crate::text::input_method::to_half_width;
use crate::text::one_line;

/// What the user chose in the first set-up.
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

/// Asks for a provider, tests it and saves it. Returns `None` if the user closed the list of providers. Closing a later
/// question goes back to that list.
pub async fn run(config: &Config, models: &Models, client: &Client) -> Result<Option<SetupEnd>, ConfigError> {
    let setup = Setup { models, config, client };
    if let Some(connection) = setup.adopted().await {
        setup.save(&connection)?;
        return Ok(Some(SetupEnd::Saved));
    }
    let vendors: Vec<_> = config.vendors.iter().collect();
    let mut choices: Vec<_> = vendors.iter().map(|vendor| offer(vendor)).collect();
    choices.extend([choice(tr!("Demo"), tr!("scripted replies; needs no key")), choice(tr!("Leave"), "")]);
    let keywords = vendors.iter().map(|vendor| vendor.keywords()).chain(["演示 试用".into(), "退出".into()]);
    for (choice, keywords) in choices.iter_mut().zip(keywords) {
        choice.keywords = keywords;
    }
    loop {
        let Some(at) = client.choose(tr!("Which model provider do you use?"), Vec::new(), choices.clone()).await else {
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
        CUSTOM => choice(tr!("Another server"), tr!("any that is OpenAI-compatible")),
        _ if vendor.local => choice(&vendor.title, tr!("a local server")),
        _ => {
            let in_chinese = vendor.aliases.iter().filter(|alias| !alias.is_ascii()).take(1);
            choice(&vendor.title, &in_chinese.chain(&vendor.model).cloned().collect::<Vec<_>>().join(" · "))
        }
    }
}

fn typed(value: String) -> Option<Sourced<String>> {
    (!value.is_empty()).then_some(Sourced { value, origin: Origin::Typed })
}

impl Setup<'_> {
    /// What Claude Code is set up with, if the user wants the same. Nothing is sent before they say so.
    async fn adopted(&self) -> Option<Connection> {
        let (path, found) = self.config.claude_code_connection()?;
        let unusable = |error: &dyn std::error::Error| {
            let cause = for_user(error);
            let cause = cause.lines().next().unwrap_or_default();
            self.client.notice(
                Level::Warning,
                tr!("The provider in %{path} can't be used. %{cause}", path = path.display(), cause),
            );
        };
        let connection = found.inspect_err(|error| unusable(error)).ok()?;
        let model = one_line(&connection.model.value, 100);
        let mut detail = vec![Block::Text(tr!(
            "%{path} has %{model} at %{address}.",
            path = path.display(),
            model,
            address = connection.base_url.value
        ))];
        detail.extend(connection.plan_terms().map(|terms| Block::Text(terms.into())));
        let choices = vec![
            Choice::keyed('y', tr!("Yes, test it and save a copy")),
            Choice::keyed('n', tr!("No, pick a provider")),
        ];
        if self.client.choose(tr!("Use the provider that Claude Code is set up with?"), detail, choices).await? != 0 {
            return None;
        }
        let _progress = self.client.progress(tr!("Testing %{address}…", address = connection.base_url.value));
        check::greets(self.models, &connection).await.inspect_err(|error| unusable(error)).ok()?;
        Some(connection)
    }

    /// Asks which of the two is meant, if the key works both with a plan and with the account's balance.
    async fn with_chosen_billing(&self, working: Connection) -> Option<Connection> {
        let progress = self.client.progress(tr!("Looking for a plan…"));
        let other = check::billed_otherwise(self.models, &working).await;
        drop(progress);
        let Some(other) = other else { return Some(working) };
        let mut both = [working, other];
        both.sort_by_key(|one| !one.endpoint().is_some_and(Endpoint::is_plan));
        let terms = both[0].plan_terms().map(|terms| Block::Text(terms.into())).into_iter().collect();
        let offer = |one: &Connection, pays| {
            choice(one.billing().unwrap_or_default(), &format!("{pays} · {}", one.base_url.value))
        };
        let choices =
            vec![offer(&both[0], tr!("uses the plan's quota")), offer(&both[1], tr!("spends the account's balance"))];
        let at = self.client.choose(tr!("This key works in two ways. Which should pay?"), terms, choices).await?;
        both.into_iter().nth(at)
    }

    async fn tested(&self, vendor: &Vendor) -> Option<Connection> {
        loop {
            let connection = match self.described(vendor).await? {
                Ok(connection) => connection,
                Err(error) => {
                    self.client.notice(Level::Warning, error);
                    continue;
                }
            };
            let progress = self.client.progress(tr!("Testing %{address}…", address = connection.base_url.value));
            let result = check::find_working(self.models, &connection).await;
            drop(progress);
            let error = match result {
                Ok(working) => {
                    let working = self.with_chosen_billing(working).await?;
                    let billing = working.billing().map(|billing| format!(" ({billing})")).unwrap_or_default();
                    self.client.notice(
                        Level::Info,
                        tr!("It works at %{address}%{billing}.", address = working.base_url.value, billing),
                    );
                    if let Some(terms) = working.plan_terms() {
                        self.client.notice(Level::Warning, terms);
                    }
                    return Some(working);
                }
                Err(error) => for_user(&error),
            };
            // The advice after the first line is about settings that don't exist yet.
            let failure = error.lines().take(1).map(|line| Block::Text(line.into())).collect();
            let choices =
                [tr!("Try again"), tr!("Keep it anyway"), tr!("Pick another provider")].map(|label| choice(label, ""));
            match self.client.choose(tr!("The test failed"), failure, choices.into()).await? {
                0 => {}
                1 => return Some(connection),
                _ => return None,
            }
        }
    }

    async fn described(&self, vendor: &Vendor) -> Option<Result<Connection, ConfigError>> {
        if vendor.needs_key() {
            let key = typed(self.ask(&tr!("Paste your %{title} API key", title = vendor.title), true).await?)?;
            return Some(self.config.assemble(vendor, None, Some(key), None));
        }
        let (address, key) = match vendor.endpoints.first() {
            Some(usual) => {
                (typed(self.ask_address(&tr!("Its address (Enter for %{url})", url = usual.url)).await?), None)
            }
            None => (
                Some(typed(self.ask_address(tr!("Its base URL, such as https://host/v1")).await?)?),
                typed(self.ask(tr!("Paste its API key (Enter for none)"), true).await?),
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
            0 => typed(self.ask(tr!("The model's id"), false).await?)?.value,
            1 => listed.remove(0),
            _ => {
                let choices = listed.iter().map(|id| choice(id, "")).collect();
                let at = self.client.choose(tr!("Which model?"), Vec::new(), choices).await?;
                listed.into_iter().nth(at)?
            }
        };
        Some(with_model(model))
    }

    /// What the preset already says is left out, so that it can change with later versions.
    fn save(&self, connection: &Connection) -> Result<(), ConfigError> {
        let Connection { vendor, base_url, key, model, traits, .. } = connection;
        let mut fields: Vec<(&str, Value)> = Vec::new();
        if let Some(key) = key {
            fields.push(("apiKey", key.value.as_str().into()));
        }
        if !vendor.endpoints.first().is_some_and(|usual| base_url.value.is(&usual.url)) {
            fields.push(("baseUrl", base_url.value.in_full().into()));
        }
        if !model.value.is_empty() && (model.origin == Origin::Typed || is_borrowed(&model.origin)) {
            fields.push(("model", model.value.as_str().into()));
        }
        // The variables of Claude Code imply these, and are not set at the next start.
        if is_borrowed(&base_url.origin) || key.as_ref().is_some_and(|key| is_borrowed(&key.origin)) {
            fields.push(("api", json!(connection.api)));
            fields.extend(traits.key_header.map(|header| ("keyHeader", json!(header))));
            if !traits.headers.is_empty() {
                fields.push(("headers", json!(traits.headers)));
            }
            if let Some(window) = connection.own_traits.context_window {
                fields.push(("models", json!({&model.value: {"contextWindow": window}})));
            }
        }
        let paths: Vec<_> = fields.iter().map(|(field, _)| ["providers", &vendor.name, field]).collect();
        let changes: Vec<_> = paths.iter().zip(&fields).map(|(path, (_, value))| (&path[..], value.clone())).collect();
        self.config.save_default(&vendor.name, &changes)?;
        self.client.notice(Level::Info, tr!("Saved in %{path}.", path = self.config.user_file().display()));
        Ok(())
    }

    /// An input method types `：` and `。` for the colon and the dot.
    async fn ask_address(&self, prompt: &str) -> Option<String> {
        Some(to_half_width(&self.ask(prompt, false).await?).replace('。', "."))
    }

    async fn ask(&self, prompt: &str, hidden: bool) -> Option<String> {
        match self.client.ask(Question::Text { prompt: prompt.into(), options: Vec::new(), hidden }).await {
            Answer::Text(text) => Some(text.trim().into()),
            _ => None,
        }
    }
}
