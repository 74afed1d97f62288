//! The page on loopback that the browser comes back to after a login.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use url::Url;

use crate::i18n::tr;

const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// A browser may open spare connections and send nothing on them.
const MAX_REQUEST_TIME: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 32;

/// A small HTTP server on loopback that receives the redirect at the end of an OAuth login.
pub struct CallbackListener {
    listener: TcpListener,
    port: u16,
    address: String,
}

impl CallbackListener {
    /// Starts listening on 127.0.0.1. Port 0 takes any free port.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        // A client that was registered by hand for Claude Code has `localhost` in its address.
        let host = if port == 0 { "127.0.0.1" } else { "localhost" };
        let port = listener.local_addr()?.port();
        Ok(Self { listener, port, address: format!("http://{host}:{port}/callback") })
    }

    /// Where the login page is to send the browser.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns the first address that is asked for and expected. Any other gets a 404.
    pub async fn wait(&self, is_expected: impl Fn(&Url) -> bool) -> io::Result<Url> {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    connections.push(timeout(MAX_REQUEST_TIME, self.answer(accepted?.0, &is_expected)));
                }
                Some(answered) = connections.next() => {
                    if let Ok(Some(address)) = answered {
                        return Ok(address);
                    }
                }
            }
        }
    }

    async fn answer(&self, mut stream: TcpStream, is_expected: &impl Fn(&Url) -> bool) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
        let request_line = lines.next_line().await.ok()??;
        while lines.next_line().await.ok()?.is_some_and(|line| !line.is_empty()) {}
        let target = request_line.split(' ').nth(1)?;
        let address = Url::parse(&self.address).ok()?.join(target).ok().filter(is_expected);
        let (status, text) = match address {
            Some(_) => ("200 OK", tr!("You can close this page and go back to PaiCLI.")),
            None => ("404 Not Found", ""),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain; charset=utf-8\r\ncontent-length: {}\r\n\
             connection: close\r\n\r\n{text}",
            text.len()
        );
        // The login holds even if the browser has gone.
        let _ = stream.write_all(response.as_bytes()).await;
        address
    }
}

/// The decoded value of the first query parameter with this name.
pub fn query_parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}
