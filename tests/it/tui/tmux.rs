//! The same promises in a real tmux, which rewraps its lines when it narrows.

use std::process::Command;
use std::time::Duration;

use super::drip::Drip;
use super::term::environment;
use super::terminal::{assert_each_line_once, say_lines};
use crate::support::*;

/// A server of its own, on a socket in the scratch folder.
struct Tmux(std::path::PathBuf);

impl Tmux {
    fn start(scratch: &Scratch, url: &str) -> Self {
        let tmux = Self(scratch.home.join("tmux"));
        let mut command = tmux.command(&["-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "24"]);
        command.args(["sh", "-c", "echo before paicli; exec \"$0\"", BINARY]);
        command.current_dir(&scratch.work).env_clear().envs(environment(scratch, url));
        assert!(command.status().expect("tmux is installed").success());
        tmux.wait_for("context ");
        tmux
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.arg("-u").arg("-S").arg(&self.0).args(args);
        command
    }

    fn run(&self, args: &[&str]) -> String {
        Ran::from(self.command(args).output()).ok().stdout
    }

    fn text(&self) -> String {
        self.run(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    fn wait_for(&self, text: &str) {
        wait_until(text, || self.text().contains(text));
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).status();
    }
}

#[test]
#[ignore = "needs tmux"]
fn resizing_in_mid_stream_loses_and_doubles_nothing() {
    let (scratch, drip) = (Scratch::new(), Drip::new());
    let tmux = Tmux::start(&scratch, &drip.url);
    tmux.run(&["send-keys", "go", "Enter"]);
    let mut reply = drip.reply();
    for (step, columns) in ["50", "120", "40", "90", "60", "120"].into_iter().enumerate() {
        say_lines(&mut reply, step * 50..step * 50 + 49);
        reply.say(&format!("line<{}> {}", step * 50 + 49, "an unfinished row ".repeat(5)));
        tmux.wait_for(&format!("line<{}>", step * 50 + 49));
        tmux.run(&["resize-window", "-x", columns]);
        if step % 2 == 1 {
            // A second change at once, as when a window is dragged.
            std::thread::sleep(Duration::from_millis(50));
            tmux.run(&["resize-window", "-x", "70"]);
        }
        reply.say("\n");
    }
    reply.end();
    wait_until("the end of the turn", || tmux.text().contains("Type a task") && !tmux.text().contains("Esc stops"));
    assert_each_line_once(&tmux.text(), 300);
}

#[test]
#[ignore = "needs tmux"]
fn a_pasted_list_waits_for_enter() {
    for flags in ["-d", "-dp", "-dr"] {
        let (scratch, model) = (Scratch::new(), Model::script([say("Done.")]));
        let tmux = Tmux::start(&scratch, &model.url);
        tmux.run(&["set-buffer", "两点：\n一\n二\n", ";", "paste-buffer", flags]);
        tmux.wait_for("二");
        tmux.run(&["send-keys", "三", "Enter"]);
        tmux.wait_for("Done.");
        assert_eq!(model.last().texts("user").pop().unwrap(), "两点：\n一\n二\n三");
    }
}

#[test]
#[ignore = "needs tmux"]
fn one_pasted_line_waits_for_enter_and_sent_keys_do_not() {
    let (scratch, model) = (Scratch::new(), Model::script([say("Done.")]));
    let tmux = Tmux::start(&scratch, &model.url);
    tmux.run(&["set-buffer", "只有一行\n", ";", "paste-buffer"]);
    tmux.wait_for("只有一行");
    tmux.run(&["send-keys", "二", "Enter"]);
    tmux.wait_for("Done.");
    assert_eq!(model.last().texts("user").pop().unwrap(), "只有一行\n二");
}

#[test]
#[ignore = "needs tmux"]
fn narrowing_under_a_tall_approval_leaves_no_row_behind() {
    let lines: String = (0..60).map(|at| format!("line<{at}> {}\n", "很长的 words ".repeat(7))).collect();
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", &lines)])]));
    let tmux = Tmux::start(&scratch, &model.url);
    tmux.run(&["send-keys", "go", "Enter"]);
    tmux.wait_for("y yes");
    for columns in ["50", "120", "70", "40"] {
        let last_place = |text: String| text.lines().rfind(|line| line.contains("Lines 1-")).map(String::from);
        let before = last_place(tmux.text());
        tmux.run(&["resize-window", "-x", columns]);
        wait_until("the question at the new width", || last_place(tmux.text()).is_some_and(|now| Some(now) != before));
        let text = tmux.text();
        for once in ["before paicli", "› go", "Allow this change?", "line<0>"] {
            assert_eq!(text.matches(once).count(), 1, "{once} at {columns} columns in:\n{text}");
        }
    }
}
