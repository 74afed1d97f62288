//! The engine as an API, with no front end.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::config::{Environment, Flags};
use crate::engine::{Project, Runtime};
use crate::protocol::{
    Answer, ApprovalMode, CallId, Decision, Message, Mode, PlanDecision, Question, Submission, ToolCall, ToolKind,
};
use crate::provider::{Reply, Request, Scripted};

const REMARK: &str = "use tabs";

/// Plans `a → b`. Only `a` writes, and each worker reports how often it was told the remark.
fn play(request: Request) -> Result<Reply, String> {
    let call = |name: &str, arguments: serde_json::Value| {
        let calls = vec![ToolCall { id: name.into(), name: name.into(), arguments: arguments.to_string() }];
        Ok(Reply::new(String::new(), calls))
    };
    let told = |words: &str| {
        let holds = |message: &&Arc<Message>| matches!(&***message, Message::User { text, .. } if text.contains(words));
        request.messages.iter().filter(holds).count()
    };
    if request.tools.iter().any(|tool| tool.name == "submit_plan") {
        let tasks =
            json!([{"id": "a", "description": "one"}, {"id": "b", "description": "two", "dependencies": ["a"]}]);
        call("submit_plan", json!({"summary": "", "tasks": tasks}))
    } else if told("Your task is a") > 0 && !request.messages.iter().any(|sent| matches!(**sent, Message::Tool { .. }))
    {
        call("write_file", json!({"path": "a.txt", "content": "a"}))
    } else {
        Ok(Reply::new(format!("told {}", told(REMARK)), Vec::new()))
    }
}

#[tokio::test]
async fn a_message_reaches_the_running_task_later_tasks_and_the_main_context_once() {
    let (work, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let launch = launch_in(open_project(work.path(), home.path()), Scripted::new(play));
    let mut engine = EngineHandle::start(launch);
    engine.send(Op::Submit(Submission { mode: Some(Mode::Plan), ..Submission::new("go") }));
    let mut results = Vec::new();
    while results.len() < 2 {
        match engine.events.recv().await.unwrap().kind {
            EventKind::Question { id, question: Question::Plan { .. } } => {
                engine.send(Op::Answer { id, answer: Answer::Plan(PlanDecision::Run) });
            }
            EventKind::Question { id, .. } => {
                engine.send(Op::Steer(REMARK.into()));
                engine.send(Op::Answer { id, answer: Answer::Decisions(vec![Decision::Once]) });
            }
            EventKind::TurnEnded(summary) => {
                results.push(summary.result);
                engine.send(Op::Submit(Submission::new("and?")));
            }
            _ => {}
        }
    }
    assert_eq!(results[0].matches("told 1").count(), 2, "{}", results[0]);
    assert_eq!(results[1], "told 1");
}

fn open_project(work: &Path, home: &Path) -> Arc<Project> {
    let mut environment = Environment::default();
    environment.set("HOME", home);
    environment.set("PAICLI_HOME", home);
    environment.set("PATH", "/usr/bin:/bin");
    let runtime = Runtime::new(environment);
    let config = runtime.load_config(Flags { cwd: Some(work.into()), ..Flags::default() }).unwrap();
    Project::open(runtime, config).unwrap()
}

fn launch_in(project: Arc<Project>, model: Scripted) -> Launch {
    Launch { interactive: true, provider: Some(Arc::new(model)), project: Some(project), ..Launch::default() }
}

/// Makes the call that the user's last message spells out as `TOOL JSON`, and answers with `name` and its result.
fn obedient(name: &'static str) -> Scripted {
    Scripted::new(move |request| {
        Ok(match request.messages.last().map(Arc::as_ref) {
            Some(Message::User { text, .. }) => {
                let (tool, arguments) = text.lines().last().unwrap().split_once(' ').unwrap();
                let call = ToolCall { id: CallId::random(), name: tool.into(), arguments: arguments.into() };
                Reply::new(String::new(), vec![call])
            }
            Some(Message::Tool { text, .. }) => Reply::new(format!("{name}: {text}"), Vec::new()),
            _ => Reply::default(),
        })
    })
}

/// The events of one request, up to its end. Each question is answered with a no.
async fn perform(engine: &mut EngineHandle, op: Op) -> (Vec<EventKind>, OpResult) {
    let request = engine.send(op);
    let mut events = Vec::new();
    loop {
        match engine.events.recv().await.unwrap().kind {
            EventKind::OpEnded { id, result } if id == request => return (events, result),
            event => {
                if let EventKind::Question { id, .. } = event {
                    engine.send(Op::Answer { id, answer: Answer::Decisions(vec![Decision::No { reason: None }]) });
                }
                events.push(event);
            }
        }
    }
}

async fn answer_to(engine: &mut EngineHandle, text: &str) -> String {
    match perform(engine, Op::Submit(Submission::new(text))).await.0.pop() {
        Some(EventKind::TurnEnded(summary)) => summary.result,
        other => panic!("{other:?}"),
    }
}

async fn close(mut engine: EngineHandle) {
    engine.send(Op::Shutdown);
    while engine.events.recv().await.unwrap().kind != EventKind::Closed {}
}

#[tokio::test]
#[cfg_attr(windows, ignore = "it needs the programs in /usr/bin")]
async fn two_conversations_share_a_projects_servers_and_keep_their_own_model_mode_rules_and_jobs() {
    let (work, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let save =
        |name: &str, value: serde_json::Value| std::fs::write(home.path().join(name), value.to_string()).unwrap();
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/extensions/server.sh");
    save("mcp.json", json!({"mcpServers": {"one": {"command": "sh", "args": [server, home.path()]}}}));
    let info = json!({"name": "one", "version": "1"});
    save(
        "initialize.json",
        json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}),
    );
    save("tools-list.json", json!({"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]}));
    save("tools-call.ping.json", json!({"content": [{"type": "text", "text": "pong"}]}));
    let project = open_project(work.path(), home.path());
    let [mut a, mut b] = ["a", "b"].map(|name| EngineHandle::start(launch_in(project.clone(), obedient(name))));

    perform(&mut a, Op::SetApproval(ApprovalMode::Auto)).await;
    let job = r#"execute_command {"command": "sleep 60", "background": true}"#;
    assert!(answer_to(&mut a, job).await.starts_with("a: Job 1 is running"));
    assert!(answer_to(&mut b, r#"job {"id": 1, "action": "stop"}"#).await.starts_with("b: Error: There is no job 1"));
    let write = r#"write_file {"path": "db", "content": "x"}"#;
    assert!(answer_to(&mut b, write).await.contains("the user said no"));

    answer_to(&mut a, "Never touch db.\npin_rule {\"quote\": \"Never touch db.\", \"protect_paths\": [\"db\"]}").await;
    perform(&mut b, Op::SetApproval(ApprovalMode::Auto)).await;
    assert!(answer_to(&mut a, write).await.contains("the user said no"));
    assert!(answer_to(&mut b, write).await.starts_with("b: Created db"));

    project.mcp.settle().await;
    assert!(answer_to(&mut a, "mcp__one__ping {}").await.contains("pong"));
    close(a).await;
    assert!(answer_to(&mut b, "mcp__one__ping {}").await.contains("pong"));
    close(b).await;
    assert_eq!(std::fs::read_to_string(home.path().join("pids")).unwrap().lines().count(), 1);
}

#[tokio::test]
async fn each_request_ends_with_its_result_and_a_call_is_announced_before_its_approval() {
    let (work, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut engine = EngineHandle::start(launch_in(open_project(work.path(), home.path()), obedient("a")));
    let write = Submission::new(r#"write_file {"path": "a.txt", "content": "x"}"#);
    let (events, result) = perform(&mut engine, Op::Submit(write)).await;
    let announced = events.iter().position(|event| {
        matches!(event, EventKind::ToolRequested(call) if call.kind == ToolKind::Edit && call.paths == ["a.txt"])
    });
    assert!(announced.unwrap() < events.iter().position(|event| matches!(event, EventKind::Question { .. })).unwrap());
    assert_eq!(result, OpResult::Done);
    assert!(matches!(perform(&mut engine, Op::Command("nonsense".into())).await.1, OpResult::Failed { .. }));
    assert_eq!(perform(&mut engine, Op::SetMode(Mode::Team)).await.1, OpResult::Done);
    assert!(matches!(engine.events.recv().await.unwrap().kind, EventKind::State(state) if state.mode == Mode::Team));
}
