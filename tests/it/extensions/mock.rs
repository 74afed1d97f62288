//! An MCP server on stdio, made of files, and what else these tests share.

use std::path::{Path, PathBuf};

use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/extensions/server.sh");

pub const AUTO: [&str; 4] = ["--approval", "auto", "-p", "go"];

pub struct Mock {
    folder: PathBuf,
}

impl Mock {
    /// Speaks the `initialize` protocol, has the tool `echo`, and is added to the user's `mcp.json`.
    pub fn new(scratch: &Scratch, name: &str) -> Self {
        let mock = Self::unlisted(scratch, name);
        add_server(scratch, name, mock.entry());
        mock
    }

    pub fn unlisted(scratch: &Scratch, name: &str) -> Self {
        let mock = Self { folder: scratch.home.join(name) };
        std::fs::create_dir(&mock.folder).expect("a new folder");
        mock.offers(json!({"tools": {}})).tools([tool("echo", "Says it back")]).on("tools-call.echo", "say echoed")
    }

    pub fn entry(&self) -> Value {
        json!({"command": "sh", "args": [SCRIPT, self.folder]})
    }

    pub fn offers(self, capabilities: Value) -> Self {
        self.answers("initialize", greeting(capabilities))
    }

    pub fn tools(self, tools: impl IntoIterator<Item = Value>) -> Self {
        self.answers("tools-list", json!({"tools": Value::from_iter(tools)}))
    }

    pub fn answers(self, key: &str, result: Value) -> Self {
        std::fs::write(self.folder.join(format!("{key}.json")), result.to_string()).expect("a written answer");
        self
    }

    /// Runs `script` for that request, or at `start`.
    pub fn on(self, key: &str, script: &str) -> Self {
        std::fs::write(self.folder.join(format!("{key}.sh")), script).expect("a written script");
        self
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    /// The messages that it got with this method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        json_lines(&self.file("log")).into_iter().filter(|message| message["method"] == method).collect()
    }

    pub fn starts(&self) -> usize {
        self.file("pids").lines().count()
    }

    pub fn is_running(&self) -> bool {
        self.file("pids").lines().any(is_running)
    }
}

/// A zombie counts as gone, since a container may have nothing that reaps orphans.
pub fn is_running(pid: &str) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.parse().expect("a pid")), None).is_ok()
}

pub fn greeting(capabilities: Value) -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": {"name": "mock", "version": "1"}})
}

pub fn discovery(capabilities: Value) -> Value {
    json!({
        "resultType": "complete",
        "supportedVersions": ["2026-07-28"],
        "capabilities": capabilities,
        "ttlMs": 0,
        "cacheScope": "private",
    })
}

pub fn tool(name: &str, description: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}, "times": {"type": "integer"}}});
    json!({"name": name, "description": description, "inputSchema": schema})
}

pub fn user_servers(scratch: &Scratch) -> Value {
    let text = std::fs::read_to_string(scratch.data.join("mcp.json")).unwrap_or("{}".into());
    serde_json::from_str::<Value>(&text).expect("JSON")["mcpServers"].take()
}

pub fn add_server(scratch: &Scratch, name: &str, entry: Value) {
    let mut servers = user_servers(scratch);
    servers[name] = entry;
    scratch.write(scratch.data.join("mcp.json"), json!({"mcpServers": servers}).to_string());
}

pub fn mcp_names(chat: &Chat) -> Vec<&str> {
    chat.tool_names().into_iter().filter(|name| name.starts_with("mcp__")).collect()
}

pub fn write_program(path: &Path, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    std::fs::create_dir_all(path.parent().expect("a folder")).expect("a new folder");
    std::fs::write(path, format!("#!/bin/sh\n{script}\n")).expect("a written program");
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).expect("a mode");
}

/// The settings of a model that can see.
pub fn with_vision(scratch: Scratch) -> Scratch {
    scratch.with_settings(json!({"providers": {"custom": {"images": true}}}))
}

pub fn png() -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(32, 32).write_to(&mut bytes, image::ImageFormat::Png).expect("a PNG");
    bytes.into_inner()
}

pub fn image_count(chat: &Chat) -> usize {
    chat.0["messages"].to_string().matches("data:image/").count()
}
