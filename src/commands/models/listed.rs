//! `/model info`, and the question before a switch to a model that its server does not list.

use crate::commands::CommandError;
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{Block, Choice, Report};
use crate::text::one_line;

const MAX_SIMILAR_MODELS: usize = 5;

/// What is known of the model in use.
pub async fn info(session: &Session) -> Result<Report, CommandError> {
    let provider = session.controls.models.current()?;
    let capabilities = provider.capabilities().await;
    let support = |is_supported| if is_supported { tr!("supported") } else { tr!("not supported") }.to_string();
    let mut rows = vec![
        (tr!("Context window"), capabilities.context_window.to_string()),
        (tr!("Tool calls"), support(capabilities.tools)),
        (tr!("Images"), support(capabilities.images)),
        (tr!("Profile"), capabilities.profile.to_string()),
    ];
    if let Some(connection) = provider.connection() {
        rows.push((tr!("Address"), connection.base_url.value.to_string()));
    }
    let rows = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    Ok(Report::table(&[tr!("Model"), &provider.full_name()], rows, ""))
}

/// Whether to switch to `name`. The user is asked if its server has a list and the model is not on it.
pub async fn confirm_switch(session: &Session, name: &str) -> Result<bool, CommandError> {
    let client = &session.client;
    // A provider's name stands for its default model, which can't be mistyped.
    if !client.is_interactive() || session.project.config.vendors.find(name).is_some() {
        return Ok(true);
    }
    let provider = session.controls.models.named(name)?;
    let progress = client.progress(tr!("Asking the server for its models…"));
    let mut listed = provider.listed_models().await;
    drop(progress);
    let model = provider.model().to_lowercase();
    if listed.is_empty() || model.is_empty() || listed.iter().any(|id| is_same_model(&id.to_lowercase(), &model)) {
        return Ok(true);
    }
    let model = one_line(&model, 100);
    listed.sort_by_cached_key(|id| strsim::levenshtein(&one_line(id, 100).to_lowercase(), &model));
    let similar: Vec<_> = listed.iter().take(MAX_SIMILAR_MODELS).map(|id| one_line(id, 100)).collect();
    let title = tr!("The server does not list %{model}. Switch anyway?", model = one_line(provider.model(), 100));
    let detail = tr!("The closest names on its list: %{names}. /model shows them all.", names = similar.join(", "));
    let choices = vec![Choice::keyed('n', tr!("Cancel")), Choice::keyed('y', tr!("Switch anyway"))];
    Ok(client.choose(title, vec![Block::Text(detail)], choices).await == Some(1))
}

/// Ollama lists `NAME:latest`, and Gemini `models/NAME`. Both take the bare name.
fn is_same_model(listed: &str, model: &str) -> bool {
    listed == model || listed.strip_suffix(":latest") == Some(model) || listed.strip_prefix("models/") == Some(model)
}
