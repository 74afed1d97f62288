//! Completing a connection: its address, its wire and what its model can do.

use std::num::NonZeroU64;

use super::sections::providers::{Endpoint, Traits, Vendor};
use super::{BaseUrl, Config, ConfigError, Connection, MIN_WINDOW_TOKENS, Origin, Sourced, claude};
use crate::i18n::{Message, message};
use crate::protocol::{Api, Profile};
use crate::text::{one_line, parse_token_count};

impl Config {
    /// Builds a connection to `vendor` from the given parts. Without an address or a model, those of the preset and the
    /// settings are used.
    pub fn assemble(
        &self,
        vendor: &Vendor,
        base_url: Option<Sourced<String>>,
        key: Option<Sourced<String>>,
        model: Option<Sourced<String>>,
    ) -> Result<Connection, ConfigError> {
        let missing = |what: Message, variable: &str, field: &str| {
            let title = &vendor.title;
            let name = &vendor.name;
            let file = self.user.path.display();
            let set =
                message!("Set %{variable}, or providers.%{name}.%{field} in %{file}", variable, name, field, file);
            ConfigError::Invalid(message!("The provider %{title} has no %{what}. %{set}.", title, what, set))
        };
        let key = key.map(checked_key).transpose()?;
        let model = model.or_else(|| self.configured_model(vendor));
        let id = model.as_ref().map(|model| &model.value).or(vendor.model.as_ref()).map_or("", String::as_str);
        let own = self.vendors.own_traits(&vendor.name, id, None);
        let named_api = self.api_variable(vendor)?.or(own.api);

        let address = base_url.or_else(|| usual_address(vendor, key.as_ref(), named_api).map(built_in));
        let base_url = parsed(address.ok_or_else(|| missing(message!("address"), "PAICLI_BASE_URL", "baseUrl"))?)?;
        let endpoint = vendor.endpoints.iter().find(|endpoint| base_url.value.belongs_to(endpoint));
        let preset = endpoint.and_then(|endpoint| endpoint.model.as_deref()).or(vendor.model.as_deref());
        let mut model = (model.or_else(|| preset.or(vendor.local.then_some("")).map(built_in)))
            .ok_or_else(|| missing(message!("model"), "PAICLI_MODEL", "model"))?;
        let api = named_api.unwrap_or_else(|| self.api_at(vendor, &base_url, endpoint, &own));

        let marked_window = if api == Api::Messages { self.resolve_claude_model(&mut model.value) } else { None };
        let mut traits = self.vendors.traits(&vendor.name, &model.value, api);
        let mut own_traits = self.vendors.own_traits(&vendor.name, &model.value, Some(api));
        own_traits.api = named_api;
        own_traits.context_window = self.window_variable()?.or(own_traits.context_window).or(marked_window);
        traits.context_window = own_traits.context_window.or(traits.context_window);
        traits.profile = self.profile_variable()?.or(traits.profile);
        if api == Api::Messages {
            self.add_claude_headers(&mut traits, key.as_ref(), &base_url.origin);
            traits.key_header = own_traits.key_header.or(traits.key_header);
        }
        Ok(Connection { vendor: vendor.clone(), base_url, key, model, api, traits, own_traits })
    }

    /// The wire of an address for which no setting names one.
    fn api_at(&self, vendor: &Vendor, address: &Sourced<BaseUrl>, endpoint: Option<&Endpoint>, own: &Traits) -> Api {
        let is_given_for_messages = address.origin.variable() == Some(claude::variables::BASE_URL);
        if is_given_for_messages && vendor.last_resort {
            return Api::Messages;
        }
        let Some(endpoint) = endpoint else { return Api::Chat };
        // Kimi's plan has both wires under one base.
        if address.value.is_messages_url_of(endpoint) && (is_given_for_messages || !address.value.is(&endpoint.url)) {
            return Api::Messages;
        }
        // Fields of the user's own were written for chat completions, and mean nothing on another wire.
        if !own.extra_body.is_empty() && !self.vendors.has_own_endpoints(&vendor.name) {
            return Api::Chat;
        }
        endpoint.api.unwrap_or_default()
    }

    /// `PAICLI_API` describes only the provider that PaiCLI starts with, and not those that it switches to.
    fn api_variable(&self, vendor: &Vendor) -> Result<Option<Api>, ConfigError> {
        let Some(text) = self.var("PAICLI_API") else { return Ok(None) };
        let api = clap::ValueEnum::from_str(text, true).map_err(|_| {
            let text = one_line(text, 40);
            ConfigError::Invalid(message!("PAICLI_API is \"%{text}\". Give chat, messages or responses.", text))
        })?;
        let is_another = self.starting_vendor().is_ok_and(|starting| starting.name != vendor.name);
        Ok(if is_another { None } else { Some(api) })
    }

    /// The window that `PAICLI_CONTEXT_WINDOW` gives, if it is set.
    pub fn window_variable(&self) -> Result<Option<NonZeroU64>, ConfigError> {
        let Some(text) = self.var("PAICLI_CONTEXT_WINDOW") else { return Ok(None) };
        parse_token_count(text).filter(|tokens| *tokens >= MIN_WINDOW_TOKENS).map(NonZeroU64::new).ok_or_else(|| {
            ConfigError::Invalid(message!(
                "PAICLI_CONTEXT_WINDOW is \"%{text}\". Give a number of tokens from %{min} up, such as 32768 or 128k.",
                text = one_line(text, 40),
                min = MIN_WINDOW_TOKENS
            ))
        })
    }

    /// The profile that `PAICLI_PROFILE` names, if it is set.
    pub fn profile_variable(&self) -> Result<Option<Profile>, ConfigError> {
        let Some(text) = self.var("PAICLI_PROFILE") else { return Ok(None) };
        let unknown = |_| {
            ConfigError::Invalid(message!(
                "PAICLI_PROFILE is \"%{text}\". Give full or lean.",
                text = one_line(text, 40)
            ))
        };
        clap::ValueEnum::from_str(text, true).map(Some).map_err(unknown)
    }
}

fn built_in(value: &str) -> Sourced<String> {
    Sourced { value: value.into(), origin: Origin::BuiltIn }
}

fn parsed(Sourced { value, origin }: Sourced<String>) -> Result<Sourced<BaseUrl>, ConfigError> {
    match BaseUrl::parse(&value) {
        Ok(value) => Ok(Sourced { value, origin }),
        Err(flaw) => Err(ConfigError::Invalid(message!(
            "The base URL %{flaw}. It comes from %{origin}; one looks like https://host/v1.",
            flaw,
            origin
        ))),
    }
}

/// The address that a key is known to belong to, or else the vendor's first that speaks `api`.
fn usual_address<'a>(vendor: &'a Vendor, key: Option<&Sourced<String>>, api: Option<Api>) -> Option<&'a str> {
    let (mut candidates, others): (Vec<_>, Vec<_>) =
        vendor.endpoints.iter().partition(|endpoint| key.is_some_and(|key| endpoint.is_home_of(key)));
    // A key that is known to belong somewhere is sent nowhere else.
    if candidates.is_empty() {
        candidates = others;
    }
    if api == Some(Api::Messages)
        && let Some(url) = candidates.iter().find_map(|endpoint| endpoint.messages_url.as_deref())
    {
        return Some(url);
    }
    candidates.first().map(|endpoint| endpoint.url.as_str())
}

impl Endpoint {
    fn is_home_of(&self, key: &Sourced<String>) -> bool {
        self.key_variable.as_deref().is_some_and(|name| key.origin.variable() == Some(name))
            || self.key_prefix.as_deref().is_some_and(|prefix| key.value.starts_with(prefix))
    }
}

/// Without the quotes and the `Bearer` that get copied along with a key.
fn checked_key(Sourced { value, origin }: Sourced<String>) -> Result<Sourced<String>, ConfigError> {
    let value = value.trim().trim_matches(['"', '\'', '\u{200b}', '\u{feff}']).trim_start_matches("Bearer ").trim();
    if value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        return Ok(Sourced { value: value.into(), origin });
    }
    Err(ConfigError::Invalid(message!(
        "The key holds a line break or a character outside ASCII. Copy it again. It comes from %{origin}.",
        origin
    )))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::config::{Config, Environment, Flags};
    use crate::protocol::wire_name;

    /// The provider, the wire and the address that these variables and `providers` lead to. Nothing is sent.
    fn route(variables: &str, providers: Value) -> String {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("config.json"), json!({"providers": providers}).to_string()).unwrap();
        let mut environment = Environment::default();
        environment.set("HOME", home.path());
        environment.set("PAICLI_HOME", home.path());
        for (name, value) in variables.split(' ').filter_map(|pair| pair.split_once('=')) {
            environment.set(name, value);
        }
        let flags = Flags { cwd: Some(home.path().into()), ..Flags::default() };
        let connection = Config::load(flags, environment).unwrap().connection().unwrap();
        format!("{} {} {}", connection.vendor.name, wire_name(&connection.api), connection.base_url.value)
    }

    #[test]
    fn a_key_finds_its_address_and_wire() {
        let table = [
            ("OPENAI_API_KEY=k", "openai responses https://api.openai.com/v1"),
            ("OPENAI_API_KEY=k OPENAI_BASE_URL=https://a.test/v1", "openai chat https://a.test/v1"),
            ("ANTHROPIC_API_KEY=k", "anthropic messages https://api.anthropic.com/v1"),
            ("ANTHROPIC_API_KEY=k GEMINI_API_KEY=k DEEPSEEK_API_KEY=k", "deepseek chat https://api.deepseek.com"),
            ("KIMI_API_KEY=sk-kimi-k", "kimi chat https://api.kimi.com/coding/v1"),
            ("KIMI_API_KEY=sk-kimi-k PAICLI_API=messages", "kimi messages https://api.kimi.com/coding"),
            ("QWEN_API_KEY=sk-sp-k", "qwen chat https://coding.dashscope.aliyuncs.com/v1"),
            ("ZAI_API_KEY=k", "glm chat https://api.z.ai/api/paas/v4"),
            ("ZAI_API_KEY=k PAICLI_API=messages", "glm messages https://api.z.ai/api/anthropic"),
            (
                "ANTHROPIC_AUTH_TOKEN=k ANTHROPIC_BASE_URL=https://api.minimax.io/anthropic",
                "minimax messages https://api.minimax.io/anthropic",
            ),
        ];
        for (variables, expected) in table {
            assert_eq!(route(variables, json!({})), expected);
        }
    }

    #[test]
    fn fields_of_the_users_own_stay_on_chat_completions_unless_a_wire_is_named() {
        let with = |openai| route("OPENAI_API_KEY=k", json!({"openai": openai}));
        assert_eq!(with(json!({"extraBody": {"seed": 1}})), "openai chat https://api.openai.com/v1");
        let named = json!({"extraBody": {"seed": 1}, "models": {"gpt-6-luna": {"api": "responses"}}});
        assert_eq!(with(named), "openai responses https://api.openai.com/v1");
    }
}
