//! Which provider is used, and which address, key and model the settings give it.

use serde_json::Value;

use super::file::SettingsFile;
use super::sections::providers::{Endpoint, Vendor};
use super::{BaseUrl, CUSTOM, Config, ConfigError, Connection, Origin, Sourced, claude};
use crate::i18n::{Message, message, tr};
use crate::text::one_line;

/// The Python port's provider when its settings hold a key and name none.
const PYTHON_DEFAULT: &str = "deepseek";
/// The smallest context window that is accepted. Anything less is a mistake or a placeholder.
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
        let mut variables = vendor.variables(suffix);
        // Claude Code sends the token where both are set.
        variables.sort_by_key(|name| name != claude::variables::AUTH_TOKEN);
        if let Self::Environment(config) | Self::DotEnv(config) = self
            && vendor.last_resort
            && config.has_rival_settings(vendor)
        {
            variables.clear();
        }
        self.find(&variables, &["providers", &vendor.name, key])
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

    /// The connection to `vendor`, with its configured model unless another is given.
    pub fn connection_to(&self, vendor: &Vendor, model: Option<&str>) -> Result<Connection, ConfigError> {
        let key = self.value(vendor, Field::Key);
        if key.is_none() && vendor.needs_key() && self.value(vendor, Field::BaseUrl).is_none() {
            return Err(ConfigError::Invalid(message!(
                "%{title} has no key. Set %{variables}, or providers.%{name}.apiKey in %{path}.",
                title = vendor.title,
                variables = Message::join(vendor.variables("API_KEY"), message!(" or ")),
                name = vendor.name,
                path = self.user.path.display()
            )));
        }
        let model = model.map(|model| Sourced { value: model.into(), origin: Origin::Typed });
        self.assemble(vendor, self.value(vendor, Field::BaseUrl), key, model)
    }

    /// The model that the flags and the settings give this vendor.
    pub(super) fn configured_model(&self, vendor: &Vendor) -> Option<Sourced<String>> {
        self.value(vendor, Field::Model)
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

    /// The vendor's configured model, then those that its entry names. Patterns such as `gpt-*` are left out.
    pub fn known_models(&self, vendor: &Vendor) -> Vec<String> {
        let configured = self.connection_to(vendor, None).map(|connection| connection.model.value);
        let models = configured.into_iter().chain(vendor.models.keys().cloned());
        models.filter(|model| !model.is_empty() && !model.ends_with('*')).collect()
    }

    /// A warning, if the settings' default provider has no key and another is used instead.
    pub fn fallback_warning(&self) -> Option<String> {
        let named = self.named_vendor()?.ok()?;
        let used = self.starting_vendor().ok()?;
        (named.value.name != used.name).then(|| {
            tr!(
                "%{title} has no key, so %{other} is used. It is named by %{origin}.",
                title = named.value.title,
                other = used.title,
                origin = named.origin
            )
        })
    }

    fn vendor_named(&self, name: &str, origin: &Origin) -> Result<&Vendor, ConfigError> {
        self.vendors.find(name).ok_or_else(|| {
            let known: Vec<_> = self.vendors.iter().map(|vendor| vendor.name.as_str()).collect();
            ConfigError::Invalid(message!(
                "There is no provider \"%{name}\", which %{origin} names. Use one of %{known}, or add it under \
                 providers in %{path}.",
                name = one_line(name, 60),
                origin,
                known = known.join(", "),
                path = self.user.path.display()
            ))
        })
    }

    fn layers(&self) -> [Layer<'_>; 4] {
        [Layer::Environment(self), Layer::DotEnv(self), Layer::File(&self.project), Layer::File(&self.user)]
    }

    /// Whether a file sets the vendor up, while its variables name an address. Those are then another program's,
    /// and must not be mixed with the file's key or address.
    fn has_rival_settings(&self, vendor: &Vendor) -> bool {
        let in_file = |file: &SettingsFile| {
            ["apiKey", "baseUrl"].iter().any(|field| file.text(&["providers", &vendor.name, field]).is_some())
        };
        vendor.variables("BASE_URL").iter().any(|name| self.var(name).is_some())
            && (in_file(&self.user) || in_file(&self.project))
    }

    /// The first vendor with a key, or else the first with an address.
    fn first_set_up(&self, counts_last_resorts: bool) -> Option<&Vendor> {
        for field in [Field::Key, Field::BaseUrl] {
            for layer in self.layers() {
                let counts =
                    |vendor: &&Vendor| counts_last_resorts || !vendor.last_resort || matches!(layer, Layer::File(_));
                if let Some(vendor) = self.vendors.iter().filter(counts).find(|one| layer.own(one, field).is_some()) {
                    return Some(vendor);
                }
            }
        }
        None
    }

    /// The vendor that only another program's variables select. One that they reach by its Messages address is itself.
    fn last_resort(&self) -> Option<&Vendor> {
        let vendor = self.first_set_up(true)?;
        if vendor.name == claude::variables::VENDOR {
            return self.vendor_behind_anthropic_variables().or(Some(vendor));
        }
        Some(vendor)
    }

    pub(super) fn starting_vendor(&self) -> Result<&Vendor, ConfigError> {
        let has_general = |field| self.layers().iter().any(|layer| layer.general(field).is_some());
        let first_set_up = || self.first_set_up(false);
        let Some(named) = self.named_vendor().transpose()? else {
            // A key that happens to be set is never sent to an address that was not given for it.
            let guess = if has_general(Field::BaseUrl) { self.vendors.find(CUSTOM) } else { first_set_up() };
            let python = || self.user.text(&["llm", "apiKey"]).and_then(|_| self.vendors.find(PYTHON_DEFAULT));
            return guess.or_else(python).or_else(|| self.last_resort()).ok_or_else(|| self.no_model());
        };
        // The Java PaiCLI saves a default even for users who have only another vendor's key.
        let is_idle_default = matches!(named.origin, Origin::File { .. })
            && named.value.needs_key()
            && !self.has_own_settings(named.value)
            && !has_general(Field::Key)
            && !has_general(Field::BaseUrl);
        if is_idle_default {
            first_set_up().or_else(|| self.last_resort()).ok_or_else(|| self.no_model())
        } else {
            Ok(named.value)
        }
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
        for layer in self.layers() {
            let general = if general_counts(layer) { layer.general(field) } else { None };
            if let Some(found) = general.or_else(|| layer.own(vendor, field)) {
                return Some(found);
            }
        }
        self.anthropic_value(vendor, field)
    }

    /// What the `ANTHROPIC_*` variables give a vendor that they reach, and that has no key or address of its own.
    fn anthropic_value(&self, vendor: &Vendor, field: Field) -> Option<Sourced<String>> {
        if self.vendor_behind_anthropic_variables()?.name != vendor.name || self.has_own_settings(vendor) {
            return None;
        }
        let anthropic = self.vendors.find(claude::variables::VENDOR)?;
        [Layer::Environment(self), Layer::DotEnv(self)].into_iter().find_map(|layer| layer.own(anthropic, field))
    }

    fn no_model(&self) -> ConfigError {
        let hosted = self.vendors.iter().filter(|vendor| vendor.needs_key());
        let keys: Vec<_> = hosted.filter_map(|vendor| vendor.variables("API_KEY").into_iter().next()).collect();
        ConfigError::NoModel(message!(
            "No model is set. Set one of %{keys}. For any other OpenAI-compatible server, set PAICLI_BASE_URL and \
             PAICLI_MODEL, and PAICLI_API_KEY if it needs a key. `paicli` alone opens a short set-up, and \
             `paicli demo` needs no key.",
            keys = keys.join(", ")
        ))
    }
}
