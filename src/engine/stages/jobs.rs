//! Tells the model of jobs that have ended since its last request.

use crate::engine::Agent;
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;

/// Appends a note for each job that has ended and was not reported yet. A read-only role gets none.
pub fn tell_of_ended(agent: &Agent) -> Result<(), LedgerError> {
    // Each job is told of once, so it goes to a role that can act on it.
    if agent.read_only {
        return Ok(());
    }
    for job in agent.session.controls.shell.jobs.take_news() {
        let text = agent
            .render(template!("notes/job_ended"), &[("news", job.headline().english()), ("output", &job.last_lines)]);
        agent.conversation.record(Body::note(Topic::Job, text))?;
    }
    Ok(())
}
