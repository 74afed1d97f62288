//! Valid calls, mangled at random in the ways that models mangle them. Each does what was meant, or nothing.

use fastrand::Rng;
use serde_json::Map;

use super::AUTO;
use crate::support::*;

const BEFORE: &str =
    "def send_all(users):\n    for user in users:\n        send(user)\n    close()\n    report()\n    return 0\n";
const CASES: usize = 40;

/// A call on the file in `folder`, and the text that it is meant to leave there.
fn valid_call(random: &mut Rng, folder: &str) -> (&'static str, Value, String) {
    let path = format!("{folder}/a.py");
    let logged = BEFORE.replace("send(user)\n", "send(user)\n        log(user)\n");
    let (old, new) = ("        send(user)", "        send(user)\n        log(user)");
    let appended = format!("{BEFORE}x = 'it'\n");
    match random.usize(..5) {
        0 => ("edit_file", json!({"path": path, "old_text": old, "new_text": new}), logged),
        1 => ("edit_file", json!({"path": path, "edits": [{"old_text": old, "new_text": new}]}), logged),
        2 => ("write_file", json!({"path": path, "content": logged}), logged),
        3 => ("write_file", json!({"path": path, "content": "x = 'it'\n", "append": true}), appended),
        _ => ("execute_command", json!({"command": "echo \"x = 'it'\" >> a.py", "cwd": folder}), appended),
    }
}

fn rename(random: &mut Rng, key: &str) -> String {
    let others: &[&str] = match key {
        "path" => &["file_path", "filePath", "target"],
        "old_text" => &["old_string", "oldText", "find"],
        "new_text" => &["new_string", "new_str", "with"],
        "content" => &["file_text", "body"],
        "append" => &["Append", "at_end"],
        "cwd" => &["workdir", "run_in"],
        _ => &["cmd"][..usize::from(key == "command")],
    };
    if random.usize(..3) == 0 { random.choice(others).unwrap_or(&key).to_string() } else { key.into() }
}

fn mangle_text(random: &mut Rng, text: &str) -> String {
    let lines = text.split_inclusive('\n');
    match random.usize(..6) {
        0 if text.starts_with("def") => (1..).zip(lines).map(|(number, line)| format!("{number}\t{line}")).collect(),
        1 if text.starts_with("def") => lines.take(4).chain(["    # ... rest unchanged ...\n"]).collect(),
        _ => text.into(),
    }
}

fn mangle(random: &mut Rng, arguments: &Value) -> Map<String, Value> {
    let lost_indent = " ".repeat([0, 0, 2, 4, 8][random.usize(..5)]);
    let mut mangled = Map::new();
    for (key, value) in arguments.as_object().expect("an object") {
        let value = match (key.as_str(), value) {
            ("old_text" | "new_text", Value::String(text)) => {
                text.split_inclusive('\n').filter_map(|line| line.strip_prefix(&lost_indent)).collect::<String>().into()
            }
            ("content", Value::String(text)) => mangle_text(random, text).into(),
            ("edits", edits) => json!([mangle(random, &edits[0])]),
            ("append", _) if random.bool() => "true".into(),
            (_, value) => value.clone(),
        };
        mangled.insert(rename(random, key), value);
    }
    if random.usize(..4) == 0 {
        mangled.insert("description".into(), "Log each user".into());
    }
    mangled
}

fn send(random: &mut Rng, name: &str, arguments: Map<String, Value>) -> Response {
    let name = match (name, random.bool()) {
        ("edit_file", true) => "Edit",
        ("write_file", true) => "Write",
        ("execute_command", true) => "Bash",
        _ => name,
    };
    let tagged = |tag: fn(&str, &str) -> String| -> String {
        arguments.iter().map(|(key, value)| tag(key, &value.as_str().map_or(value.to_string(), String::from))).collect()
    };
    let text = match random.usize(..7) {
        0 => format!("<tool_call>{}</tool_call>", json!({"name": name, "arguments": arguments})),
        1 => format!(
            "好的。<function={name}>{}</function>",
            tagged(|key, value| format!("<parameter={key}>\n{value}\n</parameter>\n"))
        ),
        2 => format!(
            "<tool_call>{name}{}</tool_call>",
            tagged(|key, value| format!("<arg_key>{key}</arg_key><arg_value>{value}</arg_value>"))
        ),
        3 => json!({"name": name, "arguments": arguments}).to_string(),
        _ => return calls(vec![(name, arguments.into()); random.usize(1..4)]),
    };
    let kept = if random.usize(..5) == 0 { random.usize(1..text.len()) } else { text.len() };
    say(text.split_at(text.floor_char_boundary(kept).max(text.ceil_char_boundary(1))).0)
}

#[test]
fn a_mangled_call_does_what_was_meant_or_changes_nothing() {
    let (mut done, mut untouched) = (0, 0);
    for seed in 0..5 {
        let (mut random, scratch) = (Rng::with_seed(seed), Scratch::new());
        let (mut replies, mut meant) = (Vec::new(), Vec::new());
        for number in 0..CASES {
            let (folder, path) = (format!("case{number}"), format!("case{number}/a.py"));
            scratch.write(&path, BEFORE);
            let (name, arguments, after) = valid_call(&mut random, &folder);
            let arguments = mangle(&mut random, &arguments);
            let look = json!({"path": path, "limit": if random.usize(..5) == 0 { 2 } else { 100 }});
            replies.push([call("read_file", look), send(&mut random, name, arguments)]);
            meant.push((path, after));
        }
        let model = Model::answering(move |chat| {
            let start =
                chat.messages().iter().rposition(|message| message["role"] == "user" && message["content"] == "go");
            let turn = chat.texts("user").iter().filter(|text| *text == "go").count() - 1;
            let step =
                chat.messages()[start.unwrap()..].iter().filter(|message| message["role"] == "assistant").count();
            replies[turn].get(step).cloned().unwrap_or_else(|| say("done"))
        });
        scratch.feed(&model, &AUTO[..2], "go\n".repeat(CASES)).ok();
        for (path, after) in meant {
            match scratch.read(&path) {
                text if text == after => done += 1,
                text if text == BEFORE => untouched += 1,
                text => panic!("seed {seed}, {path}:\n{text}"),
            }
        }
        assert!(!scratch.exists("a.py"), "seed {seed}");
    }
    assert!(done > 70 && untouched > 30, "{done} done, {untouched} untouched");
}
