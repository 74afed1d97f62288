//! What background jobs write is not the work of the commands that run beside them.

use super::project::*;
use crate::support::*;

fn job(command: &str) -> (&'static str, Value) {
    ("execute_command", json!({"command": command, "background": true}))
}

/// Goes on once `file` exists in the temp folder.
fn wait_for(file: &str) -> String {
    format!("while [ ! -e $TMPDIR/{file} ]; do sleep 0.02; done")
}

#[test]
fn what_a_job_writes_during_a_command_is_left_and_listed() {
    let writer = format!("{}; echo job | tee -a state.json; touch $TMPDIR/done; sleep 60", wait_for("go"));
    let holder =
        format!("n=sta; exec 3>>${{n}}te.json; {}; echo job >&3; touch $TMPDIR/done; sleep 60", wait_for("go"));
    for command in [writer.as_str(), "sh server.sh", holder.as_str()] {
        let project = Project::new(false);
        project.write("server.sh", &writer);
        project.write("state.json", "old\n");
        project.write("src/a", "one\n");
        let own = format!("touch $TMPDIR/go; {}; sed -i s/one/two/ src/*; echo x > made", wait_for("done"));
        project.turn([job(command), project.run_script(own)]);
        assert_has(&project.undo(), "state.json: a background job may have written it");
        assert_eq!(["state.json", "src/a"].map(|path| project.read(path)), ["old\njob\n", "one\n"], "{command}");
        assert!(!project.exists("made"));
    }
}

#[test]
fn a_job_that_never_stops_writing_makes_no_conflict() {
    let project = Project::new(false);
    project.write("state.json", "old\n");
    let ticking = "i=0; while :; do i=$((i+1)); echo $i > state.json; sleep 0.01; done";
    let own = "old=$(cat state.json); while [ \"$(cat state.json)\" = \"$old\" ]; do sleep 0.02; done; echo x > made";
    project.turn([job(ticking), project.run_script(own)]);
    let state = project.read("state.json");
    assert_has(&project.undo(), "state.json: a background job");
    assert_eq!((project.read("state.json"), project.exists("made")), (state, false));
}

#[test]
fn a_file_that_is_listed_as_a_jobs_stays_when_it_repeats_an_earlier_content() {
    let project = Project::new(false);
    project.write("state.json", "old\n");
    let writer =
        format!("echo idle > state.json; {}; echo busy > state.json; touch $TMPDIR/done; sleep 60", wait_for("go"));
    project.turn([job(&writer), project.run_script(format!("touch $TMPDIR/go; {}", wait_for("done")))]);
    project.write("state.json", "idle\n");
    assert_has(&project.undo(), "state.json: a background job");
    assert_eq!(project.read("state.json"), "idle\n");
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_job_takes_nothing_from_a_command() {
    let project = Project::new(false);
    project.write("app.py", "one\n");
    project.round_trip([job("sleep 60; cat app.py"), shell("sed -i s/one/two/ *.py")]);
}
