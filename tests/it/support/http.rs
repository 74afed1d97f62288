//! A small HTTP server on loopback, with full control of the bytes that it sends.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: String,
    /// With its query.
    pub path: String,
    /// Names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Each is written and flushed by itself.
    pub chunks: Vec<Vec<u8>>,
    /// After the chunks, keep the connection open until the client closes it.
    pub hang: bool,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), chunks: vec![body.into()], hang: false }
            .header("content-type", content_type)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn sse(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream", body)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then_hang(self) -> Self {
        Self { hang: true, ..self }
    }
}

/// Serves each connection on its own thread until the tests end. Returns `http://127.0.0.1:PORT`.
pub fn serve(handler: impl Fn(HttpRequest) -> Response + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
    let url = format!("http://{}", listener.local_addr().expect("a bound address"));
    let handler = Arc::new(handler);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handler = handler.clone();
            std::thread::spawn(move || answer(stream, &*handler));
        }
    });
    url
}

fn answer(mut stream: TcpStream, handler: &dyn Fn(HttpRequest) -> Response) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut start = head.first()?.split(' ').map(String::from);
    let fields = head.iter().skip(1).filter_map(|line| line.split_once(':'));
    let headers: HashMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_string())).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;

    let response = handler(HttpRequest { method: start.next()?, path: start.next()?, headers, body });
    let fields: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.set_nodelay(true).ok()?;
    stream.write_all(format!("HTTP/1.1 {} X\r\nconnection: close\r\n{fields}\r\n", response.status).as_bytes()).ok()?;
    response.chunks.iter().try_for_each(|chunk| stream.write_all(chunk)).ok()?;
    if response.hang {
        reader.read_to_end(&mut Vec::new()).ok()?;
    }
    Some(())
}
