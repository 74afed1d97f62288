//! `doctor`: each thing that PaiCLI depends on, tried for real, with a fix for what fails.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use crate::commands::Context;
use crate::commands::conversation::held_back;
use crate::commands::onboarding::trust::ignored_settings;
use crate::config::{Config, ConfigError, Connection};
use crate::engine::Project;
use crate::i18n::tr;
use crate::platform::{Program, SYSTEM};
use crate::protocol::{Block, Report, SandboxMode, wire_name};
use crate::provider::{Provider, check};
use crate::workspace::create_private_dir;

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Failed,
    Skipped,
}

impl Finding {
    fn fine(check: &'static str, detail: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, detail: detail.into(), fix: None }
    }

    fn skipped(check: &'static str) -> Self {
        Self { status: Status::Skipped, ..Self::fine(check, "not tried") }
    }

    fn warning(check: &'static str, detail: impl Into<String>, fix: &str) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::fine(check, detail) }
    }

    fn failed(check: &'static str, detail: impl Into<String>, fix: &str) -> Self {
        Self { status: Status::Failed, ..Self::warning(check, detail, fix) }
    }

    /// An error says what is wrong, and then what to do.
    fn of_error(check: &'static str, error: &dyn std::error::Error) -> Self {
        let text = error.to_string();
        let (detail, fix) = text.split_once('\n').or_else(|| text.split_once(". ")).unwrap_or((&text, &text));
        Self::failed(check, detail, fix)
    }

    fn line(&self) -> String {
        let sign = match self.status {
            Status::Ok => '✓',
            Status::Warning => '!',
            Status::Failed => '✗',
            Status::Skipped => '-',
        };
        let fix = self.fix.as_ref().map(|fix| format!("\n  Fix: {fix}")).unwrap_or_default();
        format!("{sign} {}: {}{fix}", self.check, self.detail)
    }
}

pub async fn run(cx: &Context<'_>, json: bool) -> Report {
    let config = &cx.project.config;
    let mut findings = files(config);
    findings.extend(crate::commands::extensions::describe_files(cx).map(|line| Finding::fine("commands", line)));
    let progress = cx.client.progress("Checking…");
    findings.extend(model(cx).await);
    findings.extend(billing(cx));
    findings.extend(fallbacks(cx));
    drop(progress);
    if let Ok(provider) = cx.controls.models.current() {
        let profile = provider.capabilities().await.profile;
        findings.extend(held_back(cx, profile).map(|held| Finding::fine("profile", format!("lean, so {held}"))));
    }
    findings.extend([sandbox(cx.project), terminal(config)]);
    findings.extend(SYSTEM.is_windows.then(|| git_bash(config)));
    let text = || Block::Text(findings.iter().map(Finding::line).collect::<Vec<_>>().join("\n")).into();
    let report = if json { Report::json(&findings) } else { text() };
    Report { failed: findings.iter().any(|finding| finding.status == Status::Failed), ..report }
}

fn files(config: &Config) -> Vec<Finding> {
    let home = config.home.display();
    let data = match create_private_dir(&config.home).and_then(|()| tempfile::tempfile_in(&config.home)) {
        Ok(_) => Finding::fine("data", home.to_string()),
        Err(error) => {
            Finding::failed("data", format!("{home}: {error}"), "Set PAICLI_HOME to a folder that you can write to.")
        }
    };
    let skipped = config.warnings.iter().map(|warning| Finding::warning("settings", warning, "Fix that file."));
    let fallback =
        config.fallback_warning().map(|text| Finding::warning("settings", text, "Set its key, or another default."));
    let trust =
        ignored_settings(config).map(|text| Finding::warning("trust", text, "Look them over, and run `paicli trust`."));
    let claude = config.claude_files.iter().map(|file| Finding::fine("claude", file.describe()));
    [data].into_iter().chain(skipped).chain(fallback).chain(trust).chain(claude).collect()
}

async fn model(cx: &Context<'_>) -> [Finding; 3] {
    let connection = match cx.controls.models.current().map(|provider| provider.connection().cloned()) {
        Ok(Some(connection)) => connection,
        other => {
            let settings =
                other.map_or_else(|error| Finding::of_error("settings", &error), |_| Finding::skipped("settings"));
            return [settings, Finding::skipped("connection"), Finding::skipped("tool calling")];
        }
    };
    let settings = describe(&connection);
    let address = &connection.base_url.value;
    let started = Instant::now();
    let working = match check::find_working(&cx.controls.models, &connection).await {
        Ok(working) => working,
        Err(error) => return [settings, Finding::of_error("connection", &error), Finding::skipped("tool calling")],
    };
    let found = &working.base_url.value;
    let reached = if found == address {
        Finding::fine("connection", format!("{address} answered in {} ms", started.elapsed().as_millis()))
    } else {
        let variable = connection.vendor.variables("BASE_URL").into_iter().next().unwrap_or("PAICLI_BASE_URL".into());
        let fix = format!("Set {variable}={found}, or {} in config.json.", connection.setting("baseUrl"));
        Finding::failed("connection", format!("it fails at {address}, but works at {found}"), &fix)
    };
    [settings, reached, tool_calling(cx, working).await]
}

fn describe(connection: &Connection) -> Finding {
    let model = match connection.model.value.as_str() {
        "" => "the server's own model".into(),
        model => format!("model {model} from {}", connection.model.origin),
    };
    let key = connection.key.as_ref().map_or("no key".into(), |key| format!("key from {}", key.origin));
    let wire = wire_name(&connection.api);
    Finding::fine("settings", format!("provider {}, {model}, {key}, wire {wire}", connection.vendor.name))
}

/// Whether a plan or the account's balance pays, where the vendor has both.
fn billing(cx: &Context<'_>) -> Option<Finding> {
    const CHECK: &str = "billing";
    let provider = cx.controls.models.current().ok()?;
    let connection = provider.connection()?;
    let detail = format!("{}, at {}", connection.billing()?, connection.base_url.value);
    if let Some(terms) = connection.plan_terms() {
        return Some(Finding::warning(
            CHECK,
            format!("{detail}. {terms}"),
            "Read the plan's terms, or use a key that is billed for each request.",
        ));
    }
    let mut plans = connection
        .other_endpoints()
        .filter(|other| other.is_plan() && connection.base_url.value.has_same_host(&other.url));
    Some(match plans.next() {
        Some(plan) if !connection.endpoint()?.is_plan() => {
            let setting = connection.setting("baseUrl");
            Finding::fine(
                CHECK,
                format!("{detail}. A plan does not cover this; for that, set {setting} to {}", plan.url),
            )
        }
        _ => Finding::fine(CHECK, detail),
    })
}

/// They are only looked up. Nothing is sent to them.
fn fallbacks(cx: &Context<'_>) -> Vec<Finding> {
    let finding = |fallback: Result<Arc<dyn Provider>, ConfigError>| match fallback {
        Ok(provider) => Finding::fine("fallback", provider.full_name()),
        Err(error) => Finding::warning("fallback", error.to_string(), "Set that provider up, or take it off the list."),
    };
    cx.controls.models.fallbacks().map(finding).collect()
}

async fn tool_calling(cx: &Context<'_>, connection: Connection) -> Finding {
    const CHECK: &str = "tool calling";
    let fix = "Pick a model that can call tools, and turn them on at a local server. Until then, it can only chat.";
    let provider = match cx.controls.models.connect(connection) {
        Ok(provider) => provider,
        Err(error) => return Finding::of_error(CHECK, &error),
    };
    let can = provider.capabilities().await;
    if !can.tools {
        return Finding::failed(CHECK, format!("{} declares no tools", provider.model()), fix);
    }
    match check::calls_tools(&*provider, &cx.project.prompts).await {
        Ok(true) => {
            let also = [(can.images, ", sees images"), (can.reasoning, ", reasons")]
                .map(|(can, words)| if can { words } else { "" });
            let detail = format!("{} calls tools and takes their results{}", provider.model(), also.concat());
            Finding::fine(CHECK, format!("{detail}, and has a window of {} tokens", can.context_window))
        }
        Ok(false) => {
            Finding::failed(CHECK, format!("{} was asked for a tool call, and made none", provider.model()), fix)
        }
        Err(error) => Finding::of_error(CHECK, &error),
    }
}

fn sandbox(project: &Project) -> Finding {
    let sandbox = &project.sandbox;
    let mode = project.config.sandbox();
    let fix =
        "Keep PAICLI_HOME outside the workspace and the temporary folder, and use macOS or Linux with Landlock on.";
    let fix =
        if SYSTEM.is_windows { tr!("Read each command before you approve it, or run PaiCLI in WSL.") } else { fix };
    match sandbox.weakness() {
        _ if mode == SandboxMode::Off => Finding::warning(
            "sandbox",
            "off",
            "Leave out --sandbox off, and `sandbox` in config.json, to confine commands.",
        ),
        None => Finding::fine("sandbox", sandbox.describe()),
        Some(weakness) if mode == SandboxMode::Required => Finding::failed("sandbox", weakness, fix),
        Some(weakness) => Finding::warning("sandbox", weakness, fix),
    }
}

fn git_bash(config: &Config) -> Finding {
    match Program::bash("", config.child_environment().into_iter().collect(), config.workspace.root()) {
        Ok(bash) => Finding::fine("shell", bash.name.to_string_lossy()),
        Err(error) => Finding::warning("shell", tr!("Git Bash was not found"), &crate::i18n::for_user(error)),
    }
}

fn terminal(config: &Config) -> Finding {
    const CHECK: &str = "terminal";
    if SYSTEM.is_windows {
        return Finding::fine(CHECK, tr!("the Windows console, which takes Chinese in every code page"));
    }
    let variable = |name| config.environment.get(name);
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or("not set");
    if !locale.to_lowercase().replace('-', "").contains("utf8") {
        let detail = format!("the locale is {locale}, so Chinese may come out garbled");
        return Finding::warning(CHECK, detail, "Set LANG to a UTF-8 locale, such as zh_CN.UTF-8 or C.UTF-8.");
    }
    let size = if std::io::stdout().is_terminal() { crossterm::terminal::size().ok() } else { None };
    match (variable("TERM"), size) {
        (_, None) => Finding::fine(CHECK, "none here, so -p and --plain are what works"),
        (None | Some("dumb"), _) => {
            Finding::warning(CHECK, "TERM names none that moves the cursor", "Set TERM, such as to xterm-256color.")
        }
        (Some(name), Some((columns, rows))) => Finding::fine(CHECK, format!("{name}, {columns}×{rows}, {locale}")),
    }
}
