//! Which provider is used, and which address, key and model the settings give it.

use std::num::NonZeroU64;

use serde_json::Value;

use super::file::SettingsFile;
use super::sections::providers::{Endpoint, Vendor};
use super::{BaseUrl, CUSTOM, Config, ConfigError, Connection, Origin, Sourced};
use crate::protocol::Profile;
use crate::text::one_line;

/// The Python port's provider when its settings hold a key and name none.
const PYTHON_DEFAULT: &str = "deepseek";
/// In tokens. Anything less is a mistake or a placeholder.
pub const MIN_WINDOW_TOKENS: u64 = 256;

#[derive(Clone, Copy)]
enum Field {
    Provider,
    Key,
    BaseUrl,
    Model,
}

impl Field {
    /// In a variable's name, and in `config.json`.
    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Provider => ("PROVIDER", "provider"),
            Self::Key => ("API_KEY", "apiKey"),
            Self::BaseUrl => ("BASE_URL", "baseUrl"),
            Self::Model => ("MODEL", "model"),
        }
    }
}

/// One source of settings. It has general values (`PAICLI_MODEL`, `llm.model`) and each vendor's own.
#[derive(Clone, Copy)]
enum Layer<'a> {
    Environment(&'a Config),
    DotEnv(&'a Config),
    File(&'a SettingsFile),
}

impl Layer<'_> {
    fn general(self, field: Field) -> Option<Sourced<String>> {
        let (suffix, key) = field.spellings();
        let path: &[&str] = if let Field::Provider = field { &["defaultProvider"] } else { &["llm", key] };
        self.find(&[format!("PAICLI_{suffix}")], path)
    }

    fn own(self, vendor: &Vendor, field: Field) -> Option<Sourced<String>> {
        let (suffix, key) = field.spellings();
        self.find(&vendor.variables(suffix), &["providers", &vendor.name, key])
    }

    fn find(self, variables: &[String], path: &[&str]) -> Option<Sourced<String>> {
        let found = |value: &str, origin| Sourced { value: value.into(), origin };
        let mut names = variables.iter();
        match self {
            Self::Environment(config) => {
                names.find_map(|name| Some(found(config.environment.get(name)?, Origin::Variable(name.clone()))))
            }
            Self::DotEnv(config) => {
                names.find_map(|name| Some(found(config.dotenv.get(name)?, Origin::DotEnv(name.clone()))))
            }
            Self::File(file) => {
                Some(found(file.text(path)?, Origin::File { key: path.join("."), path: file.path.clone() }))
            }
        }
    }
}

impl Config {
    /// The connection that PaiCLI starts with.
    pub fn connection(&self) -> Result<Connection, ConfigError> {
        self.connection_to(self.starting_vendor()?, None)
    }

    /// With the vendor's configured model, unless another is given.
    pub fn connection_to(&self, vendor: &Vendor, model: Option<&str>) -> Result<Connection, ConfigError> {
        let key = self.value(vendor, Field::Key);
        if key.is_none() && vendor.needs_key() && self.value(vendor, Field::BaseUrl).is_none() {
            return Err(ConfigError::Invalid(format!(
                "{} has no key. Set {}, or providers.{}.apiKey in {}.",
                vendor.title,
                vendor.variables("API_KEY").join(" or "),
                vendor.name,
                self.user.path.display()
            )));
        }
        let model = model.map(|model| Sourced { value: model.into(), origin: Origin::Typed });
        self.assemble(vendor, self.value(vendor, Field::BaseUrl), key, model)
    }

    /// Without an address or a model, those of the preset and the settings are used.
    pub fn assemble(
        &self,
        vendor: &Vendor,
        base_url: Option<Sourced<String>>,
        key: Option<Sourced<String>>,
        model: Option<Sourced<String>>,
    ) -> Result<Connection, ConfigError> {
        let built_in = |value: &str| Sourced { value: value.to_string(), origin: Origin::BuiltIn };
        let missing = |what: &str, variable: &str, field: &str| {
            let (title, name, file) = (&vendor.title, &vendor.name, self.user.path.display());
            let set = format!("Set {variable}, or providers.{name}.{field} in {file}");
            ConfigError::Invalid(format!("The provider {title} has no {what}. {set}."))
        };
        let key = key.map(checked_key).transpose()?;
        let address = base_url.or_else(|| home_of(vendor, key.as_ref()).map(|endpoint| built_in(&endpoint.url)));
        let Sourced { value, origin } = address.ok_or_else(|| missing("address", "PAICLI_BASE_URL", "baseUrl"))?;
        let value = BaseUrl::parse(&value).map_err(|flaw| {
            ConfigError::Invalid(format!(
                "The base URL {flaw}. It comes from {origin}; one looks like https://host/v1."
            ))
        })?;

        let endpoint = vendor.endpoints.iter().find(|endpoint| value.is(&endpoint.url));
        let preset = endpoint.and_then(|endpoint| endpoint.model.as_ref()).or(vendor.model.as_ref());
        let model = model.or_else(|| self.value(vendor, Field::Model)).or_else(|| preset.map(|model| built_in(model)));
        let model = model
            .or_else(|| vendor.local.then(|| built_in("")))
            .ok_or_else(|| missing("model", "PAICLI_MODEL", "model"))?;
        let mut traits = self.vendors.traits(&vendor.name, &model.value);
        traits.context_window = self.window_variable()?.or(traits.context_window);
        traits.profile = self.profile_variable()?.or(traits.profile);
        Ok(Connection { vendor: vendor.clone(), base_url: Sourced { value, origin }, key, model, traits })
    }

    /// Saves `vendor` as the provider to start with, along with other `changes`.
    pub fn save_default(&self, vendor: &str, changes: &[(&[&str], Value)]) -> Result<(), ConfigError> {
        let mut all: Vec<(&[&str], Value)> = vec![(&["defaultProvider"], vendor.into())];
        // An `llm` that names no provider describes the default one. Its key and address must not pass to another.
        let layer = Layer::File(&self.user);
        if [Field::Key, Field::BaseUrl, Field::Model].into_iter().any(|field| layer.general(field).is_some()) {
            let starting = || self.starting_vendor().map_or(PYTHON_DEFAULT, |starting| &starting.name).to_string();
            all.push((&["llm", "provider"], self.owner(layer).map_or_else(starting, |owner| owner.value).into()));
        }
        self.save(&[&all, changes].concat())
    }

    /// Whether the settings hold a key or an address for this vendor.
    pub fn is_set_up(&self, vendor: &Vendor) -> bool {
        [Field::Key, Field::BaseUrl].into_iter().any(|field| self.value(vendor, field).is_some())
    }

    /// Says so when the settings' default has no key and another provider stands in.
    pub fn fallback_warning(&self) -> Option<String> {
        let (named, used) = (self.named_vendor()?.ok()?, self.starting_vendor().ok()?);
        (named.value.name != used.name).then(|| {
            format!("{} has no key, so {} is used. It is named by {}.", named.value.title, used.title, named.origin)
        })
    }

    fn vendor_named(&self, name: &str, origin: &Origin) -> Result<&Vendor, ConfigError> {
        self.vendors.find(name).ok_or_else(|| {
            let known: Vec<_> = self.vendors.iter().map(|vendor| vendor.name.as_str()).collect();
            ConfigError::Invalid(format!(
                "There is no provider \"{}\", which {origin} names. Use one of {}, or add it under providers in {}.",
                one_line(name, 60),
                known.join(", "),
                self.user.path.display()
            ))
        })
    }

    fn layers(&self) -> [Layer<'_>; 4] {
        [Layer::Environment(self), Layer::DotEnv(self), Layer::File(&self.project), Layer::File(&self.user)]
    }

    fn starting_vendor(&self) -> Result<&Vendor, ConfigError> {
        let has_general = |field| self.layers().iter().any(|layer| layer.general(field).is_some());
        let first_set_up = || {
            let with = |field| {
                self.layers()
                    .into_iter()
                    .find_map(|layer| self.vendors.iter().find(|one| layer.own(one, field).is_some()))
            };
            with(Field::Key).or_else(|| with(Field::BaseUrl))
        };
        let Some(named) = self.named_vendor().transpose()? else {
            // A key that happens to be set is never sent to an address that was not given for it.
            let guess = if has_general(Field::BaseUrl) { self.vendors.find(CUSTOM) } else { first_set_up() };
            let python = || self.user.text(&["llm", "apiKey"]).and_then(|_| self.vendors.find(PYTHON_DEFAULT));
            return guess.or_else(python).ok_or_else(|| self.no_model());
        };
        // The Java PaiCLI saves a default even for users who have only another vendor's key.
        let is_idle_default = matches!(named.origin, Origin::File { .. })
            && named.value.needs_key()
            && !self.has_own_settings(named.value)
            && !has_general(Field::Key)
            && !has_general(Field::BaseUrl);
        if is_idle_default { first_set_up().ok_or_else(|| self.no_model()) } else { Ok(named.value) }
    }

    fn named_vendor(&self) -> Option<Result<Sourced<&Vendor>, ConfigError>> {
        let flag = self.flags.provider.clone().map(|value| Sourced { value, origin: Origin::Flag("--provider") });
        let Sourced { value, origin } =
            flag.or_else(|| self.layers().into_iter().find_map(|layer| self.owner(layer)))?;
        Some(self.vendor_named(&value, &origin).map(|value| Sourced { value, origin }))
    }

    /// The provider that a layer's general values describe: the one that it names, the one whose
    /// address it gives, or, given an address and a model, a server of its own.
    fn owner(&self, layer: Layer<'_>) -> Option<Sourced<String>> {
        layer.general(Field::Provider).or_else(|| {
            let Sourced { value, origin } = layer.general(Field::BaseUrl)?;
            let address = BaseUrl::parse(&value).ok();
            let is_there = |endpoint: &Endpoint| address.as_ref().is_some_and(|address| address.is(&endpoint.url));
            // Any program may listen on a local server's usual port.
            let known = self.vendors.iter().find(|vendor| !vendor.local && vendor.endpoints.iter().any(is_there));
            let has_model = self.flags.model.as_deref().or(self.var("PAICLI_MODEL")).is_some()
                || layer.general(Field::Model).is_some();
            let value = known.map(|vendor| vendor.name.as_str()).or(has_model.then_some(CUSTOM))?.to_string();
            Some(Sourced { value, origin })
        })
    }

    fn has_own_settings(&self, vendor: &Vendor) -> bool {
        self.layers().iter().any(|layer| layer.own(vendor, Field::Key).or(layer.own(vendor, Field::BaseUrl)).is_some())
    }

    fn value(&self, vendor: &Vendor, field: Field) -> Option<Sourced<String>> {
        let is_starting = self.starting_vendor().is_ok_and(|starting| starting.name == vendor.name);
        if let (Field::Model, true, Some(model)) = (field, is_starting, &self.flags.model) {
            return Some(Sourced { value: model.trim().into(), origin: Origin::Flag("--model") });
        }
        let general_counts = |layer| match self.owner(layer).and_then(|owner| self.vendors.find(&owner.value)) {
            Some(owner) if owner.name == vendor.name => true,
            // `--provider` may say which vendor is behind the user's own address.
            Some(owner) => {
                let is_flagged = is_starting && self.flags.provider.is_some() && !self.has_own_settings(vendor);
                is_flagged && owner.name == CUSTOM && matches!(layer, Layer::Environment(_))
            }
            None => is_starting,
        };
        self.layers().into_iter().find_map(|layer| {
            layer.general(field).filter(|_| general_counts(layer)).or_else(|| layer.own(vendor, field))
        })
    }

    pub fn window_variable(&self) -> Result<Option<NonZeroU64>, ConfigError> {
        let Some(text) = self.var("PAICLI_CONTEXT_WINDOW") else { return Ok(None) };
        let digits = text.to_lowercase().replace(['_', ','], "").replace('k', "000").replace('m', "000000");
        digits.parse().ok().filter(|tokens| *tokens >= MIN_WINDOW_TOKENS).map(NonZeroU64::new).ok_or_else(|| {
            ConfigError::Invalid(format!(
                "PAICLI_CONTEXT_WINDOW is \"{}\". Give a number of tokens from {MIN_WINDOW_TOKENS} up, such as 32768 or 128k.",
                one_line(text, 40)
            ))
        })
    }

    /// The profile that `PAICLI_PROFILE` names, if it is set.
    pub fn profile_variable(&self) -> Result<Option<Profile>, ConfigError> {
        let Some(text) = self.var("PAICLI_PROFILE") else { return Ok(None) };
        let unknown =
            |_| ConfigError::Invalid(format!("PAICLI_PROFILE is \"{}\". Give full or lean.", one_line(text, 40)));
        clap::ValueEnum::from_str(text, true).map(Some).map_err(unknown)
    }

    fn no_model(&self) -> ConfigError {
        let hosted = self.vendors.iter().filter(|vendor| vendor.needs_key());
        let keys: Vec<_> = hosted.filter_map(|vendor| vendor.variables("API_KEY").into_iter().next()).collect();
        ConfigError::NoModel(format!(
            "No model is set. Set one of {}. For any other OpenAI-compatible server, set PAICLI_BASE_URL and \
             PAICLI_MODEL, and PAICLI_API_KEY if it needs a key. `paicli` alone opens a short set-up, and \
             `paicli demo` needs no key.",
            keys.join(", ")
        ))
    }
}

/// The endpoint that a key is known to belong to, or else the vendor's first.
fn home_of<'a>(vendor: &'a Vendor, key: Option<&Sourced<String>>) -> Option<&'a Endpoint> {
    let takes = |endpoint: &&Endpoint| {
        key.is_some_and(|key| {
            endpoint.key_variable.as_deref().is_some_and(|name| key.origin.variable() == Some(name))
                || endpoint.key_prefix.as_deref().is_some_and(|prefix| key.value.starts_with(prefix))
        })
    };
    vendor.endpoints.iter().find(takes).or(vendor.endpoints.first())
}

/// Without the quotes and the `Bearer` that get copied along with a key.
fn checked_key(Sourced { value, origin }: Sourced<String>) -> Result<Sourced<String>, ConfigError> {
    let value = value.trim().trim_matches(['"', '\'', '\u{200b}', '\u{feff}']).trim_start_matches("Bearer ").trim();
    if value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        return Ok(Sourced { value: value.into(), origin });
    }
    Err(ConfigError::Invalid(format!(
        "The key holds a line break or a character outside ASCII. Copy it again. It comes from {origin}."
    )))
}
