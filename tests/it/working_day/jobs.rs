//! Jobs that speak up.

use crate::support::*;
use crate::tui::term::*;

const UNTIL_GO: &str = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo last words; exit 3";

fn job() -> Response {
    calls([("execute_command", json!({"command": UNTIL_GO, "background": true}))])
}

#[test]
fn a_jobs_end_reaches_the_screen_at_once_and_the_model_at_its_next_request() {
    let (scratch, model) = (Scratch::new(), Model::script([job(), say("Started."), say("Seen."), say("Third.")]));
    let mut term = Term::open(&scratch, &model.url, &["--approval", "auto"]);
    term.run("go", "Started.");
    term.wait_for("1 job");
    term.run("/jobs", "running");
    scratch.write("go", "");
    term.wait_until("the job's end", |screen| screen.contains("exit code 3") && !screen.contains("1 job"));
    term.run("and?", "Seen.");
    term.run("more", "Third.");
    let notes: Vec<_> = model.last().texts("user").into_iter().filter(|text| text.contains("exit code 3")).collect();
    assert_eq!(notes.len(), 1);
    assert_has(&notes[0], "waiting\nlast words");
}

#[test]
fn job_waits_for_the_end() {
    let slow = calls([("execute_command", json!({"command": "sleep 3; echo built", "background": true}))]);
    let model = Model::script([slow, calls([("job", json!({"id": 1, "wait": 50}))]), say("Done.")]);
    Scratch::new().run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    assert_eq!(model.last().results()[1], "Job 1 has ended. Exit code 0\nbuilt");
}

#[test]
fn a_key_sends_the_command_to_the_background_and_jobs_stops_it() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([shell(UNTIL_GO)]), say("Went on.")]));
    let mut term = Term::open(&scratch, &model.url, &["--approval", "auto"]);
    term.submit("go");
    term.wait_for("│ waiting");
    term.press(&ctrl('b'));
    term.wait_for_idle("Went on.");
    assert_has(&model.last().results()[0], "as job 1");
    term.run("/jobs show 1", "is running");
    term.run("/jobs stop 1", "was stopped");
    term.run("/jobs stop 9", "There is no job 9");
}

#[test]
fn a_turn_that_starts_a_job_does_not_claim_that_no_command_ran() {
    let start = call("execute_command", json!({"command": "echo up; sleep 60", "background": true}));
    let ran = Scratch::new().feed(&Model::script([start, say("Up.")]), &["--plain", "--approval", "auto"], "go\n").ok();
    assert_has(&ran.stdout, "No file changed. Started a background job.");
}
