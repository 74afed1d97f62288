//! `/effort`: how hard the model thinks.

use crate::commands::CommandError;
use crate::config::sections::providers::Effort;
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{Report, wire_name};

/// Sets the effort if one is given, and says what the model in use makes of it.
pub fn run(session: &Session, level: Option<Effort>) -> Result<Report, CommandError> {
    let models = &session.controls.models;
    if let Some(level) = level {
        models.set_effort(level)?;
    }
    let provider = models.current()?;
    let model = provider.model();
    let Some(traits) = provider.connection().map(|connection| &connection.traits) else {
        return Ok(Report::text(tr!("The replies here are scripted, and have no effort setting.")));
    };
    if let Some(why) = traits.why_no_effort() {
        return Ok(Report::text(tr!("%{model} %{why}, so no effort is sent. /model switches.", model, why)));
    }
    let levels = traits.efforts.iter().map(wire_name).collect::<Vec<_>>().join(", ");
    let now = traits.accepted_effort().as_ref().map_or(tr!("the provider's default").into(), wire_name);
    Ok(Report::text(tr!("The effort is %{now}. %{model} takes %{levels}.", now, model, levels)))
}
