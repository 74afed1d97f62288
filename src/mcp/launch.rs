//! From a server's entry to what starts it, with variables filled in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::file::{Entry, Object};
use crate::config::{Config, dotenv, names_a_key, server_files};
use crate::i18n::{Message, message};
use crate::text::{Secrets, one_line};

/// How to reach a server, with the variables of its entry filled in.
pub enum Launch {
    Stdio(Program),
    Http(Box<Remote>),
}

/// A server that is reached over HTTP.
pub struct Remote {
    /// The server's name, for messages.
    pub name: String,
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub transport: HttpTransport,
    pub oauth: OAuthSettings,
}

impl Remote {
    /// Whether its entry sets an `Authorization` header, which takes the place of a login.
    pub fn has_authorization_header(&self) -> bool {
        self.headers.contains_key(&AUTHORIZATION)
    }
}

/// An entry's `oauth`. Most servers need none of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuthSettings {
    /// For a login server that registers no clients by itself.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// 0 takes any free port.
    pub callback_port: u16,
    /// Split by spaces. If empty, the server's own choice is asked for.
    #[serde(alias = "scope", deserialize_with = "words")]
    pub scopes: String,
    /// Whether the login server may be at a private address.
    pub allow_private: bool,
}

/// Programs differ in whether they write one text or a list.
fn words<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text or a list of texts")]
    enum Words {
        Text(String),
        List(Vec<String>),
    }
    Ok(match Words::deserialize(deserializer)? {
        Words::Text(text) => text,
        Words::List(list) => list.join(" "),
    })
}

/// Which of MCP's two HTTP transports a server speaks.
#[derive(Clone, Copy, PartialEq)]
pub enum HttpTransport {
    Streamable,
    Sse,
    /// The entry does not say, so the older one is tried when the newer fails.
    Either,
}

/// The command that starts a server on stdio.
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
}

/// Keys are in lower case here. Those of other programs are ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type")]
    kind: String,
    command: String,
    args: Vec<Scalar>,
    env: BTreeMap<String, Option<Scalar>>,
    #[serde(rename = "envfile")]
    env_file: String,
    cwd: String,
    #[serde(alias = "serverurl", alias = "httpurl", alias = "baseurl")]
    url: String,
    headers: BTreeMap<String, Option<Scalar>>,
    /// Some programs write a switch here, which means nothing to us.
    oauth: Value,
}

/// People write a port or a switch without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Switch(bool),
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Switch(on) => on.to_string(),
        }
    }
}

impl Entry {
    fn fields(&self) -> Result<Written, Message> {
        let fields = self.written.as_object().ok_or(message!("it must be an object with a command or a url"))?;
        let given = fields.iter().filter(|(_, value)| !value.is_null());
        let fields: Object = given.map(|(key, value)| (key.trim().to_lowercase(), value.clone())).collect();
        serde_path_to_error::deserialize(Value::Object(fields))
            .map_err(|error| Message::stored(&one_line(&error.to_string(), 200)))
    }

    /// `stdio`, `http` or `sse`, and the command or address as written. An address's query may hold a key.
    pub fn target(&self) -> (&'static str, String) {
        let written = self.fields().unwrap_or_default();
        if written.command.is_empty() && !written.url.is_empty() {
            let transport = if written.kind.eq_ignore_ascii_case("sse") { "sse" } else { "http" };
            return (transport, written.url.split('?').next().unwrap_or_default().into());
        }
        let words: Vec<_> = [written.command].into_iter().chain(written.args.iter().map(Scalar::text)).collect();
        ("stdio", words.join(" "))
    }

    /// Its address with the variables filled in, if it has one, whatever else is wrong with it.
    pub(super) fn url(&self, config: &Config, secrets: &Secrets) -> Option<Url> {
        Url::parse(&self.fill(self.fields().ok()?.url.trim(), config, secrets).ok()?).ok()
    }

    fn fill(&self, text: &str, config: &Config, secrets: &Secrets) -> Result<String, Message> {
        expand(text, |name| match name {
            "PROJECT_DIR" | "CLAUDE_PROJECT_DIR" | "workspaceFolder" => config.root().to_str().map(String::from),
            "HOME" | "userHome" => config.environment.user_home()?.to_str().map(String::from),
            _ => match name.strip_prefix("input:") {
                Some(id) => self.input_value(id, config, secrets),
                None if config.var(name).is_none() && config.environment.iter().any(|(set, _)| set == name) => {
                    Some(String::new())
                }
                None => config.var(name).map(String::from),
            },
        })
    }

    /// Works out how to reach the server. The error says what is wrong with the entry.
    pub(super) fn launch(&self, config: &Config, secrets: &Secrets) -> Result<Launch, Message> {
        let written = self.fields()?;
        let root = config.root();
        if let Some(input) = self.used_inputs().iter().find(|input| !input.has_value(self, config, secrets)) {
            let name = one_line(&self.name, 60);
            return Err(message!(
                "it needs a value for \"%{description}\", which `paicli mcp login %{name}` asks for",
                description = input.description,
                name
            ));
        }
        let fill = |text: &str| self.fill(text, config, secrets);
        let pairs = |map: &BTreeMap<String, Option<Scalar>>| -> Result<Vec<_>, Message> {
            let given = map.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
            given.map(|(name, value)| Ok((name.trim().to_string(), fill(&value.text())?))).collect()
        };
        if !written.command.trim().is_empty() {
            let mut command = fill(written.command.trim())?;
            let cwd = root.join(fill(written.cwd.trim())?);
            let mut args = written.args.iter().map(|arg| fill(&arg.text())).collect::<Result<Vec<_>, _>>()?;
            // A whole command line given as the command. It is split before any variable is filled in.
            if args.is_empty()
                && !cwd.join(&command).exists()
                && let Some([first, rest @ ..]) = shlex::split(&written.command).as_deref()
            {
                (command, args) = (fill(first)?, rest.iter().map(|arg| fill(arg)).collect::<Result<_, _>>()?);
            }
            let mut env = Vec::new();
            if !written.env_file.trim().is_empty() {
                env = read_env_file(&root.join(fill(written.env_file.trim())?), secrets)?;
            }
            env.extend(pairs(&written.env)?);
            return Ok(Launch::Stdio(Program { command, args, env, cwd }));
        }
        if written.url.trim().is_empty() {
            return Err(message!("it has neither a command nor a url"));
        }
        let transport = match written.kind.trim().to_lowercase().as_str() {
            "" => HttpTransport::Either,
            "sse" => HttpTransport::Sse,
            _ => HttpTransport::Streamable,
        };
        let url = Url::parse(&fill(written.url.trim())?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let headers = pairs(&written.headers)?.into_iter().map(header).collect::<Result<_, _>>()?;
        let url = url.ok_or(message!("its url must start with http:// or https://"))?;
        let mut oauth = OAuthSettings::default();
        if written.oauth.is_object() {
            let read = serde_path_to_error::deserialize(&written.oauth);
            oauth = read.map_err(|error| Message::stored(&one_line(&format!("oauth.{error}"), 200)))?;
        }
        for text in [&mut oauth.client_id, &mut oauth.client_secret].into_iter().flatten() {
            *text = fill(text)?;
        }
        Ok(Launch::Http(Box::new(Remote { name: one_line(&self.name, 60), url, headers, transport, oauth })))
    }
}

fn read_env_file(path: &Path, secrets: &Secrets) -> Result<Vec<(String, String)>, Message> {
    if !path.is_file() {
        return Err(message!("its envFile, %{path}, is not a file", path = path.display()));
    }
    let mut problems = Vec::new();
    let variables = dotenv::read(path, |_| true, &mut problems);
    if let Some(problem) = problems.first() {
        return Err(problem.trim_end_matches('.').into());
    }
    secrets.add(variables.iter().filter(|(name, _)| names_a_key(name)).map(|(_, key)| key.clone()));
    Ok(variables.into_iter().collect())
}

fn header((name, value): (String, String)) -> Result<(HeaderName, HeaderValue), Message> {
    let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value.trim()).ok());
    let (name, mut value) = parsed
        .ok_or_else(|| message!("its header %{name} has a character that HTTP forbids", name = one_line(&name, 60)))?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Fills `${NAME}`, `${env:NAME}`, `${NAME:-default}` and a leading `~/`. A value is never searched again.
fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, Message> {
    let text = text.strip_prefix("~/").map_or_else(|| text.into(), |rest| format!("${{HOME}}/{rest}"));
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let Some((inner, rest)) = piece.split_once('}') else {
            filled.extend(["${", piece]);
            continue;
        };
        let (name, default) = server_files::variable(inner);
        let value = match (variable(name), default) {
            (Some(value), _) if !value.is_empty() => Some(value),
            (_, Some(default)) => Some(default.into()),
            (value, None) => value,
        };
        filled += &value
            .ok_or_else(|| message!("it needs the variable %{name}, which is not set", name = one_line(name, 60)))?;
        filled += rest;
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_filled_once() {
        let variable =
            |name: &str| [("A", "${B}"), ("HOME", "/h")].iter().find(|v| v.0 == name).map(|v| v.1.to_string());
        assert_eq!(expand("~/${A}-${env:A}-${B:-无}-$A-${", variable).unwrap(), "/h/${B}-${B}-无-$A-${");
        assert!(expand("${B}", variable).unwrap_err().english().contains("variable B"));
    }
}
