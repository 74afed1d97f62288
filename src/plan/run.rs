//! One plan or team turn, from the first look to the report.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::background::Background;
use super::board::Board;
use super::planner::Planned;
use super::report;
use super::resume::Unfinished;
use super::schedule::{self, TaskEnd, TaskRunner};
use crate::engine::{Agent, Stop, TurnError, roles};
use crate::i18n::{Message, for_user, message};
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{Actor, AssistantMessage, EventKind, Mode, Plan, PlanRecord, Role, Task};
use crate::provider::Provider;

const PLAN_WORKERS: usize = 4;
const TEAM_WORKERS: usize = 2;

/// What the roles share while they work on one plan.
pub struct Run<'a> {
    pub main: &'a Agent,
    /// The turn in which the user asked for this plan.
    pub first_turn: u32,
    pub board: Mutex<Board>,
    pub background: Mutex<Background>,
    /// Keeps its context from the first plan to the last.
    pub planner: Agent,
    pub worker_model: Arc<dyn Provider>,
    /// Only a team has one.
    pub reviewer_model: Option<Arc<dyn Provider>>,
    /// Why no new plan came after a failure.
    pub replan_failure: Mutex<Option<Message>>,
}

/// Plans the current turn's request, and runs the plan if it is accepted. Returns the turn's answer. A plan that ends
/// with tasks not done is an error.
pub async fn start(main: &Agent, mode: Mode) -> Result<Message, Stop> {
    let run = Run::new(main, main.session.ledger().tally().turn, mode, Board::default())?;
    run.introduce(&run.planner).await?;
    match run.plan().await? {
        Planned::Agreed(plan) => {
            run.log(PlanRecord::Accepted { plan, mode })?;
            run.execute().await
        }
        Planned::Answered(answer) => run.keep(answer.into()),
        Planned::Cancelled(plan) => run.say(report::cancelled(&plan)),
    }
}

/// Runs the rest of an interrupted plan, and ends as `start` does.
pub async fn resume(main: &Agent, Unfinished { first_turn, board }: Unfinished) -> Result<Message, Stop> {
    let run = Run::new(main, first_turn, board.mode, board)?;
    run.show_progress();
    run.execute().await
}

impl<'a> Run<'a> {
    /// Sets up every model first, so that a wrong name fails before any work is paid for.
    fn new(main: &'a Agent, first_turn: u32, mode: Mode, board: Board) -> Result<Self, TurnError> {
        let model = |role| roles::model(&main.session, role);
        let planner = Actor { role: Role::Planner, task: None };
        Ok(Self {
            main,
            first_turn,
            board: Mutex::new(board),
            background: Mutex::new(Background::read(main, first_turn)?),
            planner: roles::agent(&main.session, &main.turn, planner, model(Role::Planner)?, &main.tools),
            worker_model: model(Role::Worker)?,
            reviewer_model: (mode == Mode::Team).then(|| model(Role::Reviewer)).transpose()?,
            replan_failure: Mutex::default(),
        })
    }

    /// Opens a role's context with its system prompt and the user's words.
    pub async fn introduce(&self, agent: &Agent) -> Result<(), Stop> {
        let background = self.background.lock().clone();
        let opening = async {
            agent.sync_layers().await?;
            Ok(background.tell(agent).await?)
        };
        agent.turn.cancel.run_until_cancelled(opening).await.unwrap_or(Err(Stop::Interrupted))
    }

    async fn execute(&self) -> Result<Message, Stop> {
        let width = if self.reviewer_model.is_some() { TEAM_WORKERS } else { PLAN_WORKERS };
        let stopped = schedule::execute(self, width).await.err();
        if stopped.is_some() {
            self.board.lock().pause();
            self.show_progress();
        }
        let board = self.board.lock().clone();
        let report = report::outcome(&board, self.replan_failure.lock().as_ref());
        if stopped.is_none() && board.is_done() {
            return self.say(report);
        }
        let note = self.main.render(template!("plan/unfinished"), &[("report", report.english())]);
        self.main.conversation.record(Body::note(Topic::Plan, note))?;
        Err(match stopped {
            None => TurnError::Other(report).into(),
            Some(Stop::Limit(why)) => {
                Stop::Limit(message!("%{why}\n\n%{report}\n\nResume with `paicli -c`.", why, report))
            }
            Some(stop) => stop,
        })
    }

    /// Shows `answer` as the main context's own, and keeps it.
    fn say(&self, answer: Message) -> Result<Message, Stop> {
        self.main.client.emit(EventKind::TextDelta { text: for_user(&answer) });
        self.main.client.emit(EventKind::ReplyEnded);
        self.keep(answer)
    }

    fn keep(&self, answer: Message) -> Result<Message, Stop> {
        let reply = Body::Assistant(AssistantMessage::saying(answer.to_string()));
        self.main.conversation.record(reply)?;
        Ok(answer)
    }

    fn show_progress(&self) {
        self.main.client.emit(EventKind::PlanProgress { tasks: self.board.lock().progress() });
    }
}

#[async_trait]
impl TaskRunner for Run<'_> {
    fn board(&self) -> &Mutex<Board> {
        &self.board
    }

    fn log(&self, record: PlanRecord) -> Result<(), Stop> {
        let (role, task) = match &record {
            PlanRecord::Accepted { .. } | PlanRecord::Replanned { .. } | PlanRecord::Ended => (Role::Planner, None),
            PlanRecord::TaskInReview { id } => (Role::Reviewer, Some(id.clone())),
            PlanRecord::TaskStarted { id } | PlanRecord::TaskDone { id, .. } | PlanRecord::TaskFailed { id, .. } => {
                (Role::Worker, Some(id.clone()))
            }
        };
        if let Body::Plan { record } =
            self.main.session.ledger().append(&Actor { role, task }, Body::Plan { record })?.body
        {
            self.board.lock().apply(record);
        }
        self.show_progress();
        Ok(())
    }

    async fn work(&self, task: &Task) -> Result<TaskEnd, Stop> {
        self.do_task(task).await.or_else(|stop| self.main.own_failure(stop).map(|why| TaskEnd::Failed(why.to_string())))
    }

    async fn replan(&self) -> Result<Option<Plan>, Stop> {
        let why_not = match self.plan_again().await {
            Ok(Planned::Agreed(plan)) => return Ok(Some(plan)),
            Ok(Planned::Answered(answer)) => message!("The planner made no new plan: %{answer}", answer),
            Ok(Planned::Cancelled(_)) => message!("The new plan was cancelled."),
            Err(stop) => message!("Replanning failed: %{cause}", cause = self.main.own_failure(stop)?),
        };
        *self.replan_failure.lock() = Some(why_not);
        Ok(None)
    }
}
