//! `/jobs`: the commands that run in the background.

use super::{CommandError, Effect};
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::Report;
use crate::text::input_method::whole_number;
use crate::text::one_line;
use crate::tools::shell::JobState;

// The slash command `/jobs`.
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
    Show {
        #[arg(value_parser = whole_number::<u32>)]
        id: u32,
    },
    /// Stop a job and all that it started
    Stop {
        #[arg(value_parser = whole_number::<u32>)]
        id: u32,
    },
}

impl Slash {
    /// Lists the jobs, or reports one job's state and last lines, after stopping it if that was asked for.
    pub async fn run(self, session: &Session) -> Result<Effect, CommandError> {
        let Self::Jobs { action } = self;
        let jobs = &session.controls.shell.jobs;
        let job = match action {
            Some(JobsAction::Show { id }) => jobs.status(id),
            Some(JobsAction::Stop { id }) => jobs.stop(id).await,
            None => {
                let mut rows = Vec::new();
                for job in jobs.all() {
                    let state = match job.state {
                        JobState::Running => tr!("running").into(),
                        JobState::Stopped => tr!("stopped").into(),
                        JobState::Ended(code) => tr!("exit %{code}", code),
                    };
                    rows.push(vec![job.id.to_string(), state, one_line(&job.command, 80)]);
                }
                return Ok(Effect::Report(Report::table(
                    &[tr!("Job"), tr!("State"), tr!("Command")],
                    rows,
                    tr!("There is no job."),
                )));
            }
        };
        let job = job.map_err(CommandError::new)?;
        Ok(Effect::Report(Report::text(format!("{:#}\n{}", job.headline(), job.last_lines))))
    }
}
