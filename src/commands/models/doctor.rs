//! `doctor`: each thing that PaiCLI depends on, tried for real, with a fix for what fails.

use std::fmt::Display;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use crate::commands::Context;
use crate::commands::conversation::held_back;
use crate::commands::onboarding::trust::ignored_settings;
use crate::config::{Config, ConfigError, Connection};
use crate::engine::Project;
use crate::i18n::{Message, for_user, message, tr};
use crate::platform::{Program, SYSTEM};
use crate::protocol::{Block, Report, SandboxMode, wire_name};
use crate::provider::{Provider, check};
use crate::workspace::create_private_dir;

#[derive(Serialize)]
struct Finding {
    check: Message,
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
    fn fine(check: Message, detail: impl Display) -> Self {
        Self { check, status: Status::Ok, detail: for_user(detail), fix: None }
    }

    fn skipped(check: Message) -> Self {
        Self { status: Status::Skipped, ..Self::fine(check, tr!("not tried")) }
    }

    fn warning(check: Message, detail: impl Display, fix: &str) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::fine(check, detail) }
    }

    fn failed(check: Message, detail: impl Display, fix: &str) -> Self {
        Self { status: Status::Failed, ..Self::warning(check, detail, fix) }
    }

    /// An error says what is wrong, and then what to do.
    fn of_error(check: Message, error: &dyn std::error::Error) -> Self {
        let text = for_user(error);
        let (detail, fix) = text.split_once('\n').or_else(|| text.split_once(tr!(". "))).unwrap_or((&text, &text));
        Self::failed(check, detail, fix)
    }

    fn line(&self) -> String {
        let sign = match self.status {
            Status::Ok => '✓',
            Status::Warning => '!',
            Status::Failed => '✗',
            Status::Skipped => '-',
        };
        let fix = self.fix.as_ref().map(|fix| tr!("\n  Fix: %{fix}", fix)).unwrap_or_default();
        tr!("%{sign} %{check}: %{detail}%{fix}", sign, check = self.check, detail = self.detail, fix)
    }
}

/// Runs every check, which includes real requests to the model. The report fails if any check does.
pub async fn run(cx: &Context<'_>, json: bool) -> Report {
    let config = &cx.project.config;
    let mut findings = files(cx.project);
    findings
        .extend(crate::commands::extensions::describe_files(cx).map(|line| Finding::fine(message!("commands"), line)));
    let progress = cx.client.progress(tr!("Checking…"));
    findings.extend(model(cx).await);
    findings.extend(billing(cx));
    findings.extend(fallbacks(cx));
    drop(progress);
    if let Ok(provider) = cx.controls.models.current() {
        let profile = provider.capabilities().await.profile;
        findings.extend(
            held_back(cx, profile).map(|held| Finding::fine(message!("profile"), tr!("lean, so %{held}", held))),
        );
    }
    findings.extend([sandbox(cx.project), terminal(config)]);
    findings.extend(SYSTEM.is_windows.then(|| git_bash(config)));
    let text = || Block::Text(findings.iter().map(Finding::line).collect::<Vec<_>>().join("\n")).into();
    let report = if json { Report::json(&findings) } else { text() };
    Report { failed: findings.iter().any(|finding| finding.status == Status::Failed), ..report }
}

fn files(project: &Project) -> Vec<Finding> {
    let config = &project.config;
    let home = config.home.display();
    let data = match create_private_dir(&config.home).and_then(|()| tempfile::tempfile_in(&config.home)) {
        Ok(_) => Finding::fine(message!("data"), home.to_string()),
        Err(error) => Finding::failed(
            message!("data"),
            format!("{home}: {error}"),
            tr!("Set PAICLI_HOME to a folder that you can write to."),
        ),
    };
    let skipped = project
        .config_warnings
        .iter()
        .map(|warning| Finding::warning(message!("settings"), warning, tr!("Fix that file.")));
    let fallback = config
        .fallback_warning()
        .map(|text| Finding::warning(message!("settings"), text, tr!("Set its key, or another default.")));
    let trust = ignored_settings(&project.trust)
        .map(|text| Finding::warning(message!("trust"), text, tr!("Look them over, and run `paicli trust`.")));
    let mut claude: Vec<_> =
        config.claude_files.iter().map(|file| Finding::fine("claude".into(), file.describe())).collect();
    let folders = crate::config::claude::unsupported_folders(config.root(), &config.environment).join(", ");
    if !folders.is_empty() {
        claude.push(Finding::fine("claude".into(), tr!("These folders are not supported: %{folders}", folders)));
    }
    [data].into_iter().chain(skipped).chain(fallback).chain(trust).chain(claude).collect()
}

async fn model(cx: &Context<'_>) -> [Finding; 3] {
    let connection = match cx.controls.models.current().map(|provider| provider.connection().cloned()) {
        Ok(Some(connection)) => connection,
        other => {
            let settings = other.map_or_else(
                |error| Finding::of_error(message!("settings"), &error),
                |_| Finding::skipped(message!("settings")),
            );
            return [settings, Finding::skipped(message!("connection")), Finding::skipped(message!("tool calling"))];
        }
    };
    let settings = describe(&connection);
    let address = &connection.base_url.value;
    let started = Instant::now();
    let working = match check::find_working(&cx.controls.models, &connection).await {
        Ok(working) => working,
        Err(error) => {
            return [
                settings,
                Finding::of_error(message!("connection"), &error),
                Finding::skipped(message!("tool calling")),
            ];
        }
    };
    let found = &working.base_url.value;
    let reached = if found == address {
        Finding::fine(
            message!("connection"),
            tr!("%{address} answered in %{time} ms", address, time = started.elapsed().as_millis()),
        )
    } else {
        let variable = connection.vendor.variables("BASE_URL").into_iter().next().unwrap_or("PAICLI_BASE_URL".into());
        let fix = tr!(
            "Set %{variable}=%{found}, or %{setting} in config.json.",
            variable,
            found,
            setting = connection.setting("baseUrl")
        );
        Finding::failed(
            message!("connection"),
            tr!("it fails at %{address}, but works at %{found}", address, found),
            &fix,
        )
    };
    [settings, reached, tool_calling(cx, working).await]
}

fn describe(connection: &Connection) -> Finding {
    let model = match connection.model.value.as_str() {
        "" => tr!("the server's own model").into(),
        model => tr!("model %{model} from %{origin}", model, origin = connection.model.origin),
    };
    let key =
        connection.key.as_ref().map_or(tr!("no key").into(), |key| tr!("key from %{origin}", origin = key.origin));
    let wire = wire_name(&connection.api);
    Finding::fine(
        message!("settings"),
        tr!("provider %{name}, %{model}, %{key}, wire %{wire}", name = connection.vendor.name, model, key, wire),
    )
}

/// Whether a plan or the account's balance pays, where the vendor has both.
fn billing(cx: &Context<'_>) -> Option<Finding> {
    let name = message!("billing");
    let provider = cx.controls.models.current().ok()?;
    let connection = provider.connection()?;
    let detail = tr!("%{billing}, at %{address}", billing = connection.billing()?, address = connection.base_url.value);
    if let Some(terms) = connection.plan_terms() {
        return Some(Finding::warning(
            name,
            tr!("%{detail}. %{terms}", detail, terms),
            tr!("Read the plan's terms, or use a key that is billed for each request."),
        ));
    }
    let mut plans = connection
        .other_endpoints()
        .filter(|other| other.is_plan() && connection.base_url.value.has_same_host(&other.url));
    Some(match plans.next() {
        Some(plan) if !connection.endpoint()?.is_plan() => {
            let setting = connection.setting("baseUrl");
            Finding::fine(
                name,
                tr!(
                    "%{detail}. A plan does not cover this; for that, set %{setting} to %{url}",
                    detail,
                    setting,
                    url = plan.url
                ),
            )
        }
        _ => Finding::fine(name, detail),
    })
}

/// They are only looked up. Nothing is sent to them.
fn fallbacks(cx: &Context<'_>) -> Vec<Finding> {
    let finding = |fallback: Result<Arc<dyn Provider>, ConfigError>| match fallback {
        Ok(provider) => Finding::fine(message!("fallback"), provider.full_name()),
        Err(error) => Finding::warning(
            message!("fallback"),
            for_user(&error),
            tr!("Set that provider up, or take it off the list."),
        ),
    };
    cx.controls.models.fallbacks().map(finding).collect()
}

async fn tool_calling(cx: &Context<'_>, connection: Connection) -> Finding {
    let name = message!("tool calling");
    let fix =
        tr!("Pick a model that can call tools, and turn them on at a local server. Until then, it can only chat.");
    let provider = match cx.controls.models.connect(connection) {
        Ok(provider) => provider,
        Err(error) => return Finding::of_error(name, &error),
    };
    let can = provider.capabilities().await;
    if !can.tools {
        return Finding::failed(name, tr!("%{model} declares no tools", model = provider.model()), fix);
    }
    match check::calls_tools(&*provider, &cx.project.prompts).await {
        Ok(true) => {
            let also = [(can.images, tr!(", sees images")), (can.reasoning, tr!(", reasons"))]
                .map(|(can, words)| if can { words } else { "" });
            let detail = tr!(
                "%{model} calls tools and takes their results%{abilities}",
                model = provider.model(),
                abilities = also.concat()
            );
            Finding::fine(
                name,
                tr!(
                    "%{detail}, and has a window of %{context_window} tokens",
                    detail,
                    context_window = can.context_window
                ),
            )
        }
        Ok(false) => Finding::failed(
            name,
            tr!("%{model} was asked for a tool call, and made none", model = provider.model()),
            fix,
        ),
        Err(error) => Finding::of_error(name, &error),
    }
}

fn sandbox(project: &Project) -> Finding {
    let sandbox = &project.sandbox;
    let mode = project.config.sandbox();
    let fix = tr!(
        "Keep PAICLI_HOME outside the workspace and the temporary folder, and use macOS or Linux with Landlock on."
    );
    let fix =
        if SYSTEM.is_windows { tr!("Read each command before you approve it, or run PaiCLI in WSL.") } else { fix };
    match sandbox.weakness() {
        _ if mode == SandboxMode::Off => Finding::warning(
            message!("sandbox"),
            tr!("off"),
            tr!("Leave out --sandbox off, and `sandbox` in config.json, to confine commands."),
        ),
        None => Finding::fine(message!("sandbox"), sandbox.describe(false)),
        Some(weakness) if mode == SandboxMode::Required => Finding::failed(message!("sandbox"), weakness, fix),
        Some(weakness) => Finding::warning(message!("sandbox"), weakness, fix),
    }
}

fn git_bash(config: &Config) -> Finding {
    match Program::bash("", config.child_environment().into_iter().collect(), config.root()) {
        Ok(bash) => Finding::fine("shell".into(), bash.name.to_string_lossy()),
        Err(error) => Finding::warning("shell".into(), tr!("Git Bash was not found"), &for_user(error)),
    }
}

fn terminal(config: &Config) -> Finding {
    let name = message!("terminal");
    if SYSTEM.is_windows {
        return Finding::fine(name, tr!("the Windows console, which takes Chinese in every code page"));
    }
    let variable = |key| config.environment.get(key);
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or(tr!("not set"));
    if !locale.to_lowercase().replace('-', "").contains("utf8") {
        let detail = tr!("the locale is %{locale}, so Chinese may come out garbled", locale);
        return Finding::warning(name, detail, tr!("Set LANG to a UTF-8 locale, such as zh_CN.UTF-8 or C.UTF-8."));
    }
    let size = if std::io::stdout().is_terminal() { crossterm::terminal::size().ok() } else { None };
    match (variable("TERM"), size) {
        (_, None) => Finding::fine(name, tr!("none here, so -p and --plain are what works")),
        (None | Some("dumb"), _) => Finding::warning(
            name,
            tr!("TERM names none that moves the cursor"),
            tr!("Set TERM, such as to xterm-256color."),
        ),
        (Some(term), Some((columns, rows))) => Finding::fine(name, format!("{term}, {columns}×{rows}, {locale}")),
    }
}
