//! What an editor's menus can switch. The protocol's modes are our approval modes.

use agent_client_protocol_schema::v1 as acp;
use clap::ValueEnum;

use super::rpc::invalid_params;
use crate::config::Config;
use crate::i18n::tr;
use crate::protocol::{ApprovalMode, Mode, ModelChoice, Op, State};
use crate::text::one_line;

const APPROVAL: &str = "approval";
const MODE: &str = "mode";
const MODEL: &str = "model";

/// All approval modes as the protocol's session modes, with `current` selected.
pub fn modes(current: ApprovalMode) -> acp::SessionModeState {
    let modes = names::<ApprovalMode>().into_iter().map(|name| acp::SessionMode::new(name.clone(), name));
    acp::SessionModeState::new(current.to_string(), modes.collect())
}

/// The editor's three menus, for the approval mode, the model and the mode, with the values of `state` selected.
pub fn all(state: &State, config: &Config) -> Vec<acp::SessionConfigOption> {
    let model = format!("{}/{}", state.provider, state.model);
    let models = models(&model, config);
    vec![
        select(APPROVAL, tr!("Approval"), state.approval.to_string(), names::<ApprovalMode>())
            .category(acp::SessionConfigOptionCategory::Mode),
        select(MODEL, tr!("Model"), model, models).category(acp::SessionConfigOptionCategory::Model),
        select(MODE, tr!("Mode"), state.mode.to_string(), names::<Mode>()),
    ]
}

/// The request to the engine that sets an option.
pub fn op_for(request: &acp::SetSessionConfigOptionRequest) -> Result<Op, acp::Error> {
    let acp::SessionConfigOptionValue::ValueId { value } = &request.value else {
        return Err(invalid_params(tr!("The value must be one of the option's own.")));
    };
    match &*request.config_id.0 {
        APPROVAL => switch(&value.0).map(Op::SetApproval),
        MODE => switch(&value.0).map(Op::SetMode),
        MODEL => Ok(Op::SetModel { model: ModelChoice::Named(value.to_string()), save: false }),
        _ => Err(invalid_params(tr!(
            "The options are %{approval}, %{model} and %{mode}.",
            approval = APPROVAL,
            model = MODEL,
            mode = MODE
        ))),
    }
}

/// Parses the name of a mode, in any letter case. The error lists the valid names.
pub fn switch<T: ValueEnum + ToString>(name: &str) -> Result<T, acp::Error> {
    T::from_str(name, true).map_err(|_| {
        invalid_params(tr!(
            "\"%{name}\" is not one of %{known}.",
            name = one_line(name, 40),
            known = names::<T>().join(", ")
        ))
    })
}

fn names<T: ValueEnum + ToString>() -> Vec<String> {
    T::value_variants().iter().map(T::to_string).collect()
}

fn select(id: &'static str, name: &str, current: String, values: Vec<String>) -> acp::SessionConfigOption {
    let values: Vec<_> =
        values.into_iter().map(|value| acp::SessionConfigSelectOption::new(value.clone(), value)).collect();
    acp::SessionConfigOption::new(
        id,
        name,
        acp::SessionConfigKind::Select(acp::SessionConfigSelect::new(current, values)),
    )
}

/// The current model and those of the providers that are set up. No server is asked, as `/model` does that.
fn models(current: &str, config: &Config) -> Vec<String> {
    let mut names = vec![current.to_string()];
    for vendor in config.vendors.iter().filter(|vendor| config.is_set_up(vendor)) {
        for model in config.known_models(vendor) {
            let name = format!("{}/{model}", vendor.name);
            if !model.contains('*') && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}
