//! Which addresses `web_fetch` takes, and which of them are private.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::config::sections::extensions::AllowPrivate;
use crate::i18n::message;
use crate::text::one_line;
use crate::tools::ToolError;

const MAX_URL_BYTES: usize = 8192;

/// Parses and checks a URL that the model wrote. An address with no scheme is taken as HTTPS.
pub fn parse(written: &str) -> Result<Url, ToolError> {
    let written = written.trim();
    let has_scheme = written.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.chars().all(|c| c.is_ascii_alphabetic()) && !rest.starts_with(|c: char| c.is_ascii_digit())
    });
    let url = Url::parse(&if has_scheme { written.into() } else { format!("https://{written}") });
    checked(url.map_err(|error| {
        ToolError::new(message!("\"%{written}\" is not a URL: %{error}.", written = one_line(written, 200), error))
    })?)
}

/// Passes a URL on if it is HTTP or HTTPS, and within the length limit.
pub fn checked(url: Url) -> Result<Url, ToolError> {
    if !matches!(url.scheme(), "http" | "https") {
        let scheme = one_line(url.scheme(), 20);
        return Err(ToolError::new(message!(
            "Only http and https can be fetched, not %{scheme}. For a file, use read_file.",
            scheme
        )));
    }
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(ToolError::new(message!("The URL is over the limit of %{limit} bytes.", limit = MAX_URL_BYTES)));
    }
    Ok(url)
}

/// The URL's `host:port`, which is what an approval covers.
pub fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Whether the setting `web.allowPrivate` covers this URL's host, or its host and port.
pub fn is_allowed(url: &Url, setting: &AllowPrivate) -> bool {
    match setting {
        AllowPrivate::All(allowed) => *allowed,
        AllowPrivate::Hosts(hosts) => hosts.iter().map(|host| host.trim().to_lowercase()).any(|host| {
            let host = host.trim_start_matches("http://").trim_start_matches("https://").trim_end_matches('/');
            Some(host) == url.host_str() || host == authority(url)
        }),
    }
}

/// Whether the host is known to be private without a DNS lookup: a private IP address, or `localhost`.
pub fn is_plainly_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private(address.into()),
        Some(Host::Ipv6(address)) => is_private(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => true,
    }
}

/// Whether the address is outside the public internet: loopback, private, link-local or reserved.
pub fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

/// 198.18.0.0/15 counts as public: proxies in "fake IP" mode answer every lookup from it.
fn is_private_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(address.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [224..=255, ..]);
    is_reserved || address.is_private() || address.is_loopback() || address.is_link_local()
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_private_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            embedded(high, low)
        }
        [first, ..] => !(0x2000..=0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_hosts_are_known_in_every_spelling() {
        let private = "localhost:3000 app.LOCALHOST. 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 \
            192.168.1.1 169.254.169.254 100.100.100.200 255.255.255.255 [::1] [::] [fe80::1] [fd00:ec2::254] \
            [::ffff:10.0.0.1] [64:ff9b::a9fe:a9fe] [2002:7f00:1::] example.com@127.0.0.1 １２７.０.０.１";
        for host in private.split(' ') {
            assert!(is_plainly_private(&parse(&format!("http://{host}/")).unwrap()), "{host}");
        }
        for host in
            "example.com localhost.example.com 172.32.0.1 198.18.0.9 [2001:db8::1] [::ffff:203.0.113.1]".split(' ')
        {
            assert!(!is_plainly_private(&parse(&format!("http://{host}/")).unwrap()), "{host}");
        }
    }

    #[test]
    fn a_missing_scheme_is_https_and_other_schemes_are_refused() {
        assert_eq!(parse(" example.com:8443/a?u=http://b ").unwrap().as_str(), "https://example.com:8443/a?u=http://b");
        for url in ["file:///etc/hosts", "data:text/plain,hi", "ftp://example.com", ""] {
            assert!(parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn an_allowed_port_does_not_allow_its_neighbours() {
        let setting = AllowPrivate::Hosts(vec!["Localhost:3000".into(), "wiki.lan".into()]);
        let allowed = |url| is_allowed(&parse(url).unwrap(), &setting);
        assert!(allowed("http://localhost:3000/a") && allowed("https://wiki.lan:8443"));
        assert!(!allowed("http://localhost:3001") && !allowed("http://my.wiki.lan"));
    }
}
