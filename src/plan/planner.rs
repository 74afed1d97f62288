//! Getting a plan from the planner, and the user's consent to it.

use super::run::Run;
use super::{graph, report, submit};
use crate::engine::Stop;
use crate::i18n::{Message, tr};
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{Answer, Level, Plan, PlanDecision, Question, Task};
use crate::text::one_line;
use crate::workspace::write_private;

/// How a round of planning ended.
pub enum Planned {
    Agreed(Plan),
    /// The planner replied in words instead.
    Answered(String),
    Cancelled(Plan),
}

impl Run<'_> {
    /// Runs the planner until it answers in words, or the user accepts or cancels its plan. With no user there, a valid
    /// plan is accepted.
    pub async fn plan(&self) -> Result<Planned, Stop> {
        let finished = self.board.lock().finished();
        let (submit_plan, submitted) = submit::submit_plan(finished.clone());
        let planner = self.planner.with_tool(submit_plan);
        loop {
            let answer = planner.run().await?;
            let Some(plan) = submitted.take().pop() else { return Ok(Planned::Answered(answer)) };
            if let Some(planned) = self.review(plan, &finished).await? {
                return Ok(planned);
            }
        }
    }

    /// Tells the planner what is done and what failed, and plans the rest as `plan` does.
    pub async fn plan_again(&self) -> Result<Planned, Stop> {
        if self.planner.turn.cancel.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        self.main.client.notice(Level::Info, tr!("A task failed, so the planner looks again at what is left."));
        if self.planner.conversation.layers().is_none() {
            self.introduce(&self.planner).await?;
        }
        let room = self.planner.share(4).await;
        let state = report::for_planner(&self.board.lock(), room);
        self.planner.brief(template!("plan/replan"), &[("state", &state)])?;
        self.plan().await
    }

    /// `None` if the plan went back to the planner.
    async fn review(&self, mut plan: Plan, finished: &[Task]) -> Result<Option<Planned>, Stop> {
        let client = &self.planner.client;
        let mut was_edited = false;
        while client.is_interactive() {
            let asking = client.ask(Question::Plan { plan: plan.clone() });
            match self.main.turn.cancel.run_until_cancelled(asking).await.ok_or(Stop::Interrupted)? {
                Answer::Plan(PlanDecision::Run) => break,
                Answer::Plan(PlanDecision::Edited(text)) => match read_edited(&text, finished) {
                    Ok(edited) => (plan, was_edited) = (edited, true),
                    Err(why) => self.set_edit_aside(&text, &why),
                },
                Answer::Plan(PlanDecision::Revise(remark)) => {
                    self.send_back(was_edited.then_some(&plan), remark)?;
                    return Ok(None);
                }
                _ => return Ok(Some(Planned::Cancelled(plan))),
            }
        }
        Ok(Some(Planned::Agreed(plan)))
    }

    /// The remark is the user's own words, so the workers and the main context get it too.
    fn send_back(&self, edited: Option<&Plan>, remark: String) -> Result<(), Stop> {
        let note = |text| self.planner.conversation.record(Body::note(Topic::Plan, text));
        if let Some(plan) = edited {
            note(
                self.planner.render(template!("plan/edited"), &[("plan", &report::outline(&plan.tasks, usize::MAX))]),
            )?;
        }
        note(self.planner.render(template!("plan/sent_back"), &[]))?;
        if !remark.trim().is_empty() {
            let words = Body::User { text: remark, images: Vec::new() };
            self.main.conversation.record(words.clone())?;
            self.planner.conversation.record(words.clone())?;
            self.background.lock().add(words);
        }
        Ok(())
    }

    fn set_edit_aside(&self, text: &str, why: &Message) {
        let project = &self.main.session.project;
        let file = project.config.home.join("rejected-plan.json");
        let kept = match write_private(&file, project.secrets.mask(text).as_bytes()) {
            Ok(()) => tr!("Your text is kept in %{file}.", file = file.display()),
            Err(error) => tr!("Your text could not be kept: %{error}.", error),
        };
        self.main.client.notice(Level::Warning, tr!("The edited plan can't be used: %{why}. %{kept}", why, kept));
    }
}

fn read_edited(text: &str, finished: &[Task]) -> Result<Plan, Message> {
    let plan = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    graph::complete(plan.map_err(|error| one_line(&error.to_string(), 200))?, finished).map_err(Message::of)
}
