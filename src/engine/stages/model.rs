//! Tells the user what the model in use can't do.

use crate::engine::Session;
use crate::engine::agent::Agent;
use crate::i18n::tr;
use crate::protocol::Level;
use crate::tools::ToolSet;

/// Warns, once in a conversation, if the model ignores the effort, can't call tools, or takes fewer than `tools`.
pub async fn warn_of_limits(agent: &Agent, tools: &ToolSet) {
    let provider = &agent.provider;
    let model = provider.model();
    if let Some(traits) = provider.connection().map(|connection| &connection.traits)
        && traits.effort.is_some()
        && let Some(why) = traits.why_no_effort()
    {
        agent.session.warn_once(tr!("%{model} %{why}, so the effort is not sent.", model, why));
    }
    let max_tools = provider.connection().and_then(|connection| connection.traits.most_tools);
    if !provider.capabilities().await.tools {
        agent.session.warn_once(tr!(
            "%{model} declares no tools, so it can only chat: it reads, changes and runs nothing. /model switches.",
            model
        ));
    } else if let Some(max) = max_tools
        && tools.specs().len() > max.get() as usize
    {
        agent.session.warn_once(tr!(
            "%{model} takes %{max} tools at most, so the last MCP tools are left out. Disable a server to choose.",
            model,
            max
        ));
    }
}

/// Tells the user if a resumed conversation last used another model or mode, since it continues with today's settings.
pub fn tell_of_earlier_choices(session: &Session) {
    let tally = session.ledger().tally();
    let controls = &session.controls;
    let tell = |text: String| session.client.notice(Level::Info, text);
    if let (Some(earlier), Ok(now)) = (tally.model, controls.models.current())
        && earlier != now.model()
    {
        tell(tr!(
            "This conversation last used %{earlier}, and now uses %{model}. /model switches.",
            earlier,
            model = now.model()
        ));
    }
    if let Some(earlier) = tally.mode
        && earlier != controls.mode()
    {
        tell(tr!(
            "Its last turn was in the mode %{earlier}; the mode is now %{mode}. /mode switches.",
            earlier,
            mode = controls.mode()
        ));
    }
}
