//! A model whose reply the test writes piece by piece.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::support::*;

pub struct Drip {
    pub url: String,
    requests: Receiver<TcpStream>,
}

pub struct Dripping(TcpStream);

impl Drip {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let url = format!("http://{}/v1", listener.local_addr().expect("a bound address"));
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut first_line = String::new();
                let _ = BufReader::new(&stream).read_line(&mut first_line);
                if first_line.contains("/chat/completions") {
                    let mut rest = stream.try_clone().expect("a second handle");
                    std::thread::spawn(move || std::io::copy(&mut rest, &mut std::io::sink()));
                    let _ = sender.send(stream);
                }
            }
        });
        Self { url, requests }
    }

    /// Waits for the next request.
    pub fn reply(&self) -> Dripping {
        let mut reply = Dripping(self.requests.recv_timeout(Duration::from_secs(60)).expect("a request"));
        reply.write("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n");
        reply
    }
}

impl Dripping {
    pub fn say(&mut self, text: &str) {
        self.write(&chunk(json!({"content": text})));
    }

    pub fn end(mut self) {
        say("").chunks.iter().for_each(|chunk| self.write(&String::from_utf8_lossy(chunk)));
        let _ = self.0.shutdown(std::net::Shutdown::Write);
    }

    fn write(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).expect("the binary reads");
    }
}
