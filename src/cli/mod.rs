//! The command line: it picks a front end, or runs a subcommand.

mod args;
mod language;
mod logging;
#[cfg(test)]
mod manual_tests;
mod output;
mod piped;
mod plain;
mod print;
mod refusals;
mod signals;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use args::{Args, Command};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use crate::commands::{CommandError, Context, grammar};
use crate::config::Environment;
use crate::dispatch::Launch;
use crate::engine::{Controls, Project, Runtime};
use crate::i18n::{Language, for_user, tr};
use crate::protocol::{Client, Exit, Report};

/// Runs PaiCLI with the process's arguments and environment, and returns its exit code.
pub fn run() -> Exit {
    let environment = Environment::of_process();
    language::choose(&environment, Path::new(".")).activate();
    let parsed = grammar::localized(Args::command()).try_get_matches();
    let (args, matches) = match parsed.and_then(|matches| Ok((Args::from_arg_matches(&matches)?, matches))) {
        Ok(parsed) => parsed,
        Err(help) if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(error) => return output::fail(Exit::Usage, &grammar::explain(&error)),
    };
    if language::is_for_a_program(&args, &matches) {
        Language::English.activate();
    } else if let Some(folder) = &args.flags.cwd {
        language::choose(&environment, folder).activate();
    }
    let runtime = Runtime::new(environment);
    logging::start(runtime.clone());
    // Two threads are enough to wait on: heavy work goes to the blocking pool.
    match tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build() {
        Ok(threads) => {
            let exit = threads.block_on(dispatch(args, runtime));
            threads.shutdown_background();
            exit
        }
        Err(error) => output::fail(Exit::Failure, &tr!("Can't start threads: %{error}", error)),
    }
}

async fn dispatch(args: Args, runtime: Arc<Runtime>) -> Exit {
    let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let is_plain = args.plain || !has_terminal || runtime.environment.get("TERM") == Some("dumb");
    let prompt = Some(args.prompt.join(" ")).filter(|prompt| !prompt.trim().is_empty());
    let launch = Launch { resume: args.resume(), flags: args.flags, runtime, interactive: true, ..Launch::default() };
    let launch = match args.command {
        None => launch,
        Some(Command::Demo) if !has_terminal => return plain::play_demo(Launch { demo: true, ..launch }).await,
        Some(Command::Demo) => Launch { demo: true, ..launch },
        Some(Command::Acp) => {
            return crate::acp::run(launch.runtime, launch.flags, signals::Signals::listen().next()).await;
        }
        Some(Command::Shared(command)) => {
            return subcommand(launch, async |cx| command.run(cx).await).await;
        }
        Some(Command::Attempt(command)) => {
            return subcommand(launch, async |cx| command.run(cx).await).await;
        }
        Some(Command::Eval(command)) => {
            return subcommand(launch, async |cx| command.run(cx).await).await;
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "paicli", &mut script);
            return output::deliver(&String::from_utf8_lossy(&script), Exit::Success);
        }
        #[cfg(feature = "bench")]
        Some(Command::Bench { name, arguments }) => return bench(&name, &arguments).await,
    };
    if args.print.is_some()
        && launch.flags.attempts.is_some_and(|attempts| attempts > 1)
        && launch.flags.until.is_none()
    {
        return output::fail(
            Exit::Usage,
            tr!("--attempts needs a check that tells a failed attempt. Add --until COMMAND."),
        );
    }
    match args.print {
        Some(text) => {
            let words: Vec<_> = Some(text).filter(|text| !text.is_empty()).into_iter().chain(prompt).collect();
            print::run(Launch { interactive: false, ..launch }, words.join(" "), args.output_format).await
        }
        None if is_plain => plain::run(launch, prompt).await,
        None => crate::tui::run(launch, prompt).await,
    }
}

async fn subcommand(
    Launch { runtime, flags, .. }: Launch,
    run: impl AsyncFnOnce(&Context<'_>) -> Result<Report, CommandError>,
) -> Exit {
    let project = match runtime.load_config(flags).and_then(|config| Project::open(runtime, config)) {
        Ok(project) => project,
        Err(error) => return output::fail(Exit::Usage, &for_user(&error)),
    };
    let (client, mut events) = Client::new(false);
    let controls = Controls::new(&project);
    let cx = Context { project: &project, controls: &controls, client: &client, session: None };
    let mut running = std::pin::pin!(run(&cx));
    let result = loop {
        tokio::select! {
            result = &mut running => break result,
            Some(event) = events.recv() => output::progress(&event),
        }
    };
    while let Ok(event) = events.try_recv() {
        output::progress(&event);
    }
    match result {
        Ok(report) => output::report(&report),
        Err(error @ (CommandError::Config(_) | CommandError::Usage(_))) => output::fail(Exit::Usage, &for_user(&error)),
        Err(error) => output::fail(Exit::Failure, &for_user(&error)),
    }
}

/// Each part measures itself, and returns its figures as text.
#[cfg(feature = "bench")]
async fn bench(name: &str, arguments: &[String]) -> Exit {
    let figures = match name {
        "code" => crate::code::bench::run(arguments),
        "memory" => crate::memory::bench::run(arguments).await,
        "tui" => crate::tui::bench::run(arguments).await,
        _ => Err(tr!("The benchmarks are code, memory and tui.").into()),
    };
    figures.map_or_else(|error| output::fail(Exit::Failure, &error), |figures| output::report(&Report::text(figures)))
}
