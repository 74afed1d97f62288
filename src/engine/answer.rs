//! `--output-schema`: an answer counts only if it is JSON that fits.

use super::agent::Agent;
use super::react::Stop;
use super::turn::TurnError;
use crate::i18n::{Message, message, tr};
use crate::ledger::Topic;
use crate::prompt::template;
use crate::protocol::Level;

const MAX_RETRIES: u32 = 2;

impl Agent {
    /// Returns the answer's JSON alone, after asking again if need be. With no schema, any answer fits.
    pub(super) async fn fit_answer(&self, mut answer: Message) -> Result<Message, Stop> {
        let Some(schema) = &self.project().config.flags.output_schema else { return Ok(answer) };
        let mut retries = 0;
        loop {
            let json = without_fence(answer.english());
            let Err(problem) = schema.check(json) else { return Ok(json.into()) };
            if retries == MAX_RETRIES {
                let message = message!(
                    "The answer does not fit --output-schema, after %{limit} more tries: %{problem}",
                    limit = MAX_RETRIES,
                    problem
                );
                return Err(TurnError::Other(message).into());
            }
            retries += 1;
            self.client.notice(
                Level::Warning,
                tr!("The answer does not fit the schema, so it goes back: %{problem}", problem),
            );
            let values = [("problem", problem.english()), ("schema", &schema.to_string())];
            self.note(Topic::Reminder, template!("notes/answer_misfit"), &values)?;
            answer = self.run().await?.into();
        }
    }
}

/// Models put JSON in a code block even when told not to, and asking again for that would only cost.
fn without_fence(answer: &str) -> &str {
    let answer = answer.trim();
    let inside = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside.map_or(answer, |(_language, json)| json.trim())
}
