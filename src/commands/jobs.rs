//! `/jobs`: the commands that run in the background.

use super::{CommandError, Effect};
use crate::engine::Session;
use crate::protocol::Report;
use crate::text::one_line;
use crate::tools::shell::JobState;

#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// List the background jobs, or show or stop one
    Jobs {
        #[command(subcommand)]
        action: Option<JobsAction>,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum JobsAction {
    /// Show a job's last lines
    Show { id: u32 },
    /// Stop a job and all that it started
    Stop { id: u32 },
}

impl Slash {
    pub async fn run(self, session: &Session) -> Result<Effect, CommandError> {
        let (Self::Jobs { action }, jobs) = (self, &session.controls.shell.jobs);
        let job = match action {
            Some(JobsAction::Show { id }) => jobs.status(id),
            Some(JobsAction::Stop { id }) => jobs.stop(id).await,
            None => {
                let mut rows = Vec::new();
                for job in jobs.all() {
                    let state = match job.state {
                        JobState::Running => "running".into(),
                        JobState::Stopped => "stopped".into(),
                        JobState::Ended(code) => format!("exit {code}"),
                    };
                    rows.push(vec![job.id.to_string(), state, one_line(&job.command, 80)]);
                }
                return Ok(Effect::Report(Report::table(&["Job", "State", "Command"], rows, "There is no job.")));
            }
        };
        let job = job.map_err(|error| CommandError::new(error.to_string()))?;
        Ok(Effect::Report(Report::text(format!("{}\n{}", job.headline(), job.last_lines))))
    }
}
