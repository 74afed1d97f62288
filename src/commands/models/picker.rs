//! `/model`: the models on offer, and switching to one.

use std::collections::HashSet;

use super::listed;
use crate::commands::{CommandError, Effect};
use crate::config::Config;
use crate::config::sections::providers::{Currency, Vendor};
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{Api, Choice, ModelChoice, Op, Report};
use crate::provider::Provider;
use crate::text::input_method::to_half_width;

struct Offer<'a> {
    vendor: &'a Vendor,
    model: String,
    is_current: bool,
}

/// Runs `/model`. `name` is a model to switch to, `info` or `list`; with none, the user picks from a list.
pub async fn run(session: &Session, name: Option<&str>, save: bool) -> Result<Effect, CommandError> {
    let config = &*session.project.config;
    let models = &session.controls.models;
    let client = &session.client;
    let name = name.map(to_half_width);
    let model = match name.as_deref() {
        Some(word) if word.eq_ignore_ascii_case("info") => return listed::info(session).await.map(Effect::Report),
        Some(name) if !name.eq_ignore_ascii_case("list") => {
            if !listed::confirm_switch(session, name).await? {
                return Ok(Effect::None);
            }
            ModelChoice::Named(name.into())
        }
        _ => {
            let offers = offers(session, &*models.current()?).await;
            if offers.is_empty() || name.is_some() || !client.is_interactive() {
                let rows = offers.iter().map(|offer| vec![offer.label(), offer.hint(config)]).collect();
                return Ok(Effect::Report(Report::table(
                    &[tr!("Model"), tr!("Details")],
                    rows,
                    tr!("No provider is set up."),
                )));
            }
            let choice = |offer: &Offer| Choice {
                label: offer.label(),
                hint: offer.hint(config),
                keywords: offer.vendor.keywords(),
                ..Choice::default()
            };
            let choices = offers.iter().map(choice).collect();
            let chosen = client.choose(tr!("Switch the model"), Vec::new(), choices).await;
            let Some(offer) = chosen.and_then(|at| offers.get(at)) else { return Ok(Effect::None) };
            ModelChoice::Exact { provider: offer.vendor.name.clone(), model: offer.model.clone() }
        }
    };
    Ok(Effect::Request(Op::SetModel { model, save }))
}

/// Switches the conversation to another model. With `save`, PaiCLI also starts with it from now on.
pub async fn set_model(session: &Session, choice: &ModelChoice, save: bool) -> Result<Report, CommandError> {
    let config = &session.project.config;
    let models = &session.controls.models;
    let provider = match choice {
        ModelChoice::Named(name) => models.named(name)?,
        ModelChoice::Exact { provider, model } => {
            let unknown =
                || CommandError::Usage(tr!("There is no provider \"%{provider}\". /model lists them.", provider));
            models.connect(config.connection_to(config.vendors.find(provider).ok_or_else(unknown)?, Some(model))?)?
        }
    };
    let window = provider.capabilities().await.context_window;
    let vendor = provider.name();
    let model = provider.model();
    let lasting = if save {
        config.save_default(vendor, &[(&["providers", vendor, "model"], model.into())])?;
        tr!("It is saved in %{path}", path = config.user_file().display())
    } else {
        tr!("Add --save to start with it next time").into()
    };
    let report = Report::text(tr!(
        "The model is now %{vendor}/%{model}, with a window of %{window} tokens. %{lasting}.",
        vendor,
        model,
        window,
        lasting
    ));
    models.switch(provider);
    Ok(report)
}

/// The current model, its vendor's others, those of every vendor that is set up, then its server's list.
async fn offers<'a>(session: &'a Session, current: &dyn Provider) -> Vec<Offer<'a>> {
    let config = &session.project.config;
    let here = current.connection().and_then(|connection| config.vendors.find(&connection.vendor.name));
    let _progress = session.client.progress(tr!("Asking the server for its models…"));
    let listed = current.listed_models().await;

    let known = |vendor: &'a Vendor| config.known_models(vendor).into_iter().map(move |model| (vendor, model));
    let set_up = here.into_iter().chain(config.vendors.iter().filter(|vendor| config.is_set_up(vendor)));
    let on_server = listed.into_iter().filter_map(|model| Some((here?, model)));
    let all =
        here.map(|here| (here, current.model().to_string())).into_iter().chain(set_up.flat_map(known)).chain(on_server);
    let mut seen = HashSet::new();
    all.filter(|(vendor, model)| seen.insert((&vendor.name, model.clone())))
        .map(|(vendor, model)| Offer {
            is_current: vendor.name == current.name() && model == current.model(),
            vendor,
            model,
        })
        .collect()
}

impl Offer<'_> {
    fn label(&self) -> String {
        format!("{}/{}", self.vendor.name, self.model)
    }

    fn hint(&self, config: &Config) -> String {
        let traits = config.vendors.traits(&self.vendor.name, &self.model, Api::default());
        let price = traits.price.map(|price| {
            let sign = if price.currency == Currency::Cny { '¥' } else { '$' };
            tr!("%{sign}%{input} in, %{sign}%{output} out", sign, input = price.input, output = price.output)
        });
        let parts = [
            self.is_current.then(|| tr!("current").into()),
            traits.context_window.map(|window| format!("{}k", window.get() / 1000)),
            (traits.images == Some(true)).then(|| tr!("images").into()),
            (traits.tools == Some(false)).then(|| tr!("no tools").into()),
            price,
        ];
        parts.into_iter().flatten().collect::<Vec<String>>().join(" · ")
    }
}
