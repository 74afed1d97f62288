//! A scratch workspace, `HOME` and `PAICLI_HOME`, and the binary run inside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Model, calls, say};

pub const BINARY: &str = env!("CARGO_BIN_EXE_paicli");

pub struct Scratch {
    _root: TempDir,
    pub work: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// `PAICLI_HOME`.
    pub data: PathBuf,
    /// The whole environment of the binary.
    pub env: Vec<(String, String)>,
    /// The words that start the binary.
    pub program: Vec<String>,
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let root = tempfile::tempdir().expect("a scratch folder");
        let base = root.path().canonicalize().expect("a real path");
        let [work, home, data, temp] = ["work", "home", "data", "tmp"].map(|name| base.join(name));
        [&work, &home, &temp].iter().for_each(|folder| fs::create_dir(folder).expect("a new folder"));
        let folders = [("HOME", &home), ("PAICLI_HOME", &data), ("TMPDIR", &temp)];
        let mut env: Vec<_> = folders.map(|(name, path)| (name.to_string(), path.display().to_string())).into();
        env.extend([("PATH".into(), std::env::var("PATH").unwrap_or_default()), ("LANG".into(), "C.UTF-8".into())]);
        Self { _root: root, work, home, data, env, program: vec![BINARY.into()] }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn with_file(self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Writes the user's `config.json`.
    pub fn with_settings(self, settings: Value) -> Self {
        let file = self.data.join("config.json");
        self.with_file(file, settings.to_string())
    }

    /// A relative path is in the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, content))
            .expect("a written file");
    }

    #[track_caller]
    pub fn bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.work.join(path)).expect("a readable file")
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8(self.bytes(path)).expect("UTF-8")
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.work.join(path).symlink_metadata().is_ok()
    }

    /// The binary, with no model set and no input.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(args).current_dir(&self.work).env_clear().envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command_with(&self, model: &Model, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.env("PAICLI_BASE_URL", &model.url).env("PAICLI_MODEL", "test-model");
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().into()
    }

    pub fn run_with(&self, model: &Model, args: &[&str]) -> Ran {
        self.command_with(model, args).output().into()
    }

    /// Runs with `input` as its stdin.
    pub fn feed(&self, model: &Model, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let file = self.home.join("stdin");
        self.write(&file, input);
        self.command_with(model, args).stdin(fs::File::open(file).expect("the input")).output().into()
    }

    /// Runs one turn in `auto` whose single reply makes these calls, and returns their results.
    #[track_caller]
    pub fn results<'a>(&self, batch: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<String> {
        let model = Model::script([calls(batch), say("done")]);
        self.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
        model.last().results()
    }

    #[track_caller]
    pub fn result(&self, call: (&str, Value)) -> String {
        self.results([call]).remove(0)
    }

    /// Every ledger file, oldest first.
    pub fn ledgers(&self) -> Vec<PathBuf> {
        let files = ignore::WalkBuilder::new(self.data.join("sessions")).standard_filters(false).build().flatten();
        let mut paths: Vec<_> =
            files.map(|file| file.into_path()).filter(|path| path.extension() == Some("jsonl".as_ref())).collect();
        paths.sort_by_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
        paths
    }

    /// The lines of the latest ledger.
    pub fn ledger(&self) -> Vec<Value> {
        json_lines(&self.read(self.ledgers().last().expect("a ledger")))
    }
}

#[track_caller]
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("a JSON line")).collect()
}

impl From<std::io::Result<std::process::Output>> for Ran {
    fn from(output: std::io::Result<std::process::Output>) -> Self {
        let output = output.expect("the binary runs");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
