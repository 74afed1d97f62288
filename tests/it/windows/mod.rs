//! The Windows build, run under Wine by `.ci/windows`.
//!
//! Wine's `powershell` succeeds without running anything, so no test passes through it. Git Bash is a stand-in.

mod commands;
mod files;
mod interface;

use std::path::{Path, PathBuf};

use crate::support::*;

/// A folder with `paicli.exe`, `stand_in.exe` and Wine's `prefix`.
fn programs() -> PathBuf {
    std::env::var_os("PAICLI_TEST_WINE").expect("PAICLI_TEST_WINE, which .ci/windows sets").into()
}

fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// A machine without Git Bash, and a workspace with a Chinese name.
fn machine() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.work = scratch.work.join("我的 项目");
    std::fs::create_dir(&scratch.work).expect("a new folder");
    scratch.program = vec!["wine".into(), programs().join("paicli.exe").display().to_string()];
    scratch.env.retain(|(name, _)| name != "TMPDIR");
    let (home, data) = (windows_path(&scratch.home), windows_path(&scratch.data));
    // Wine hands `WINEHOME` on as `HOME`.
    scratch
        .with_env("WINEHOME", &home)
        .with_env("PAICLI_HOME", &data)
        .with_env("WINEPREFIX", &programs().join("prefix").display().to_string())
        .with_env("WINEDEBUG", "-all")
}

/// The stand-in is where Git for Windows has its bash, and Git's `cmd` folder is on `PATH`.
fn machine_with_bash() -> Scratch {
    let scratch = machine();
    let git = scratch.home.join("Git");
    scratch.write(git.join("cmd/git.exe"), "");
    scratch.write(git.join("bin/bash.exe"), std::fs::read(programs().join("stand_in.exe")).expect("the stand-in"));
    scratch.with_env("WINEPATH", &windows_path(&git.join("cmd")))
}

fn stand_in(scratch: &Scratch, arguments: &[&str]) -> std::process::Command {
    let mut command = std::process::Command::new("wine");
    command.arg(programs().join("stand_in.exe")).args(arguments);
    command.current_dir(&scratch.work).env_clear().envs(scratch.env.iter().cloned());
    command
}

/// The results of one reply's calls in an approval mode. Nobody is there to approve, so what would ask is refused.
fn results_in<'a>(mode: &str, scratch: &Scratch, batch: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<String> {
    let model = Model::script([calls(batch), say("done")]);
    scratch.run_with(&model, &["--approval", mode, "-p", "go"]);
    model.last().results()
}
