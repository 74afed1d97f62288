//! The demo: a scratch project with a bug, and a script in the model's place. All else is real.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::CommandError;
use crate::config::Flags;
use crate::engine::Project;
use crate::engine::Runtime;
use crate::i18n::{Language, tr};
use crate::protocol::{Client, EventKind, Level, Message, ToolCall};
use crate::provider::{Provider, Reply, Request, Scripted};
use crate::text::is_han;

const BUG: &str = "price * count * percent_off / 100";
const FIX: &str = "price * count * (100 - percent_off) / 100";
const CART: &str = "# 购物车: prices are in cents.

total() {
    price=$1 count=$2 percent_off=$3
    echo $((price * count * percent_off / 100))
}
";
const TEST: &str = r#". ./cart.sh

got=$(total 500 2 10)
if [ "$got" != 900 ]; then
    echo "FAIL: two at 500 with 10% off should be 900, not $got"
    exit 1
fi
echo "ok: 1 test passed"
"#;

/// The demo's scratch folder, which is deleted when this is dropped.
pub struct Demo {
    _scratch: TempDir,
}

impl Demo {
    /// Creates and opens the scratch project, with a `PAICLI_HOME` of its own, and offers its task as a draft. Of
    /// `flags`, only the approval and sandbox modes are kept.
    pub fn prepare(runtime: &Runtime, flags: Flags, client: &Client) -> Result<(Self, Arc<Project>), CommandError> {
        let failed = |error| {
            CommandError::new(tr!("Can't make the demo's folder: %{error}. Set TMPDIR to a writable one.", error))
        };
        let scratch = tempfile::Builder::new().prefix("paicli-demo-").tempdir().map_err(failed)?;
        let project = scratch.path().join("shop");
        std::fs::create_dir(&project).map_err(failed)?;
        for (name, text) in [("cart.sh", CART), ("test.sh", TEST)] {
            std::fs::write(project.join(name), text).map_err(failed)?;
        }
        let mut environment = runtime.environment.clone();
        let locale = ["LC_ALL", "LANG"].into_iter().find_map(|name| environment.get(name));
        let task = if Language::current() == Language::Chinese || locale.is_some_and(|locale| locale.starts_with("zh"))
        {
            "购物车的折扣算错了，帮我修好并跑一下测试"
        } else {
            "The cart's discount is wrong. Fix it and run the test."
        };
        environment.set("PAICLI_HOME", scratch.path().join("home"));
        let flags = Flags { cwd: Some(project), approval: flags.approval, sandbox: flags.sandbox, ..Flags::default() };
        let runtime = Runtime::new(environment);
        let project = Project::open(runtime.clone(), runtime.load_config(flags)?)?;
        project.sandbox.hush_about_home();
        client.notice(
            Level::Info,
            tr!("Demo: the model's replies are scripted. The loop, tools, approval and undo are real, in a scratch \
                 project."),
        );
        client.emit(EventKind::Draft { text: task.into() });
        Ok((Self { _scratch: scratch }, project))
    }

    /// The script that stands in for a model.
    pub fn model() -> Arc<dyn Provider> {
        let mut model = Scripted::new(|request| Ok(reply(request)));
        model.pace = Duration::from_millis(12);
        Arc::new(model)
    }
}

/// The script reads the real results, so it never claims what did not happen.
fn reply(request: Request<'_>) -> Reply {
    let asked = request.messages.iter().enumerate().rev().find_map(|(at, message)| match message.as_ref() {
        Message::User { text, .. } if !text.starts_with("<paicli-note>") => Some((at, text.chars().any(is_han))),
        _ => None,
    });
    let (start, in_chinese) = asked.unwrap_or_default();
    let results: Vec<_> = request.messages[start..]
        .iter()
        .filter_map(
            |message| if let Message::Tool { text, .. } = message.as_ref() { Some(text.as_str()) } else { None },
        )
        .collect();
    let say = |english: &str, chinese: &str, calls: Vec<(&str, Value)>| {
        let call = |(at, (name, arguments)): (usize, (&str, Value))| ToolCall {
            id: format!("demo-{}-{at}", request.messages.len()).into(),
            name: name.into(),
            arguments: arguments.to_string(),
        };
        let text = if in_chinese { chinese } else { english }.to_string();
        Reply::new(text, calls.into_iter().enumerate().map(call).collect())
    };
    match results[..] {
        [] => say(
            "I'll read the code and its test first.",
            "我先看一下代码和测试。",
            vec![("read_file", json!({"path": "cart.sh"})), ("read_file", json!({"path": "test.sh"}))],
        ),
        [cart, _] if cart.contains(BUG) => say(
            "`total` returns the **discount** instead of what is left to pay.",
            "`total` 返回的是**折扣额**，而不是折后应付的金额。",
            vec![("edit_file", json!({"path": "cart.sh", "old_text": BUG, "new_text": FIX}))],
        ),
        [_, _] => say(
            "The bug is gone, and this script knows no other task. Try `/undo`, or run `paicli` with a real model.",
            "这个 bug 已经修好，演示脚本只会这一个任务。可以试试 `/undo`，或者配好模型后运行 `paicli`。",
            Vec::new(),
        ),
        [_, _, edit] if edit.starts_with("Changed") => {
            say("Now the test.", "现在跑测试。", vec![("execute_command", json!({"command": "sh test.sh"}))])
        }
        [_, _, _] => {
            say("The edit was not made, so the bug is still there.", "修改没有执行，bug 仍然存在。", Vec::new())
        }
        [.., test] if test.contains("1 test passed") => say(
            "Fixed in `cart.sh:5`, and the test passes. Type `/undo` to take this turn back.",
            "已在 `cart.sh:5` 修复，测试通过。输入 `/undo` 可以撤销这一轮。",
            Vec::new(),
        ),
        _ => say(
            "I changed `cart.sh:5`, but no passing test confirms it. `/undo` takes it back.",
            "我改了 `cart.sh:5`，但没有通过测试来确认。`/undo` 可以撤销。",
            Vec::new(),
        ),
    }
}
