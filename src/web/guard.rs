//! Which hosts may be reached: the allow list, and the line between public and private addresses.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::env::Env;
use crate::error::Error;
use crate::lab::config::Config;
use crate::text::re;

const VARIABLE: &str = "UNSTUCK_WEB_ALLOW";

#[derive(Debug, Clone, Default)]
pub struct AllowList {
    any_public: bool,
    /// A host, or `.domain` for all below it, with the one port that it is limited to.
    named: Vec<(String, Option<u16>)>,
    /// Hosts that are shut out, with all below them.
    pub denied: Vec<String>,
}

impl AllowList {
    pub fn configured(env: &Env, config: &Config) -> Result<Self, Error> {
        let allow = match env.get(VARIABLE) {
            Some(list) => Self::parse(list, VARIABLE)?,
            None => Self::parse(&config.web.allow.join(","), "`allow` under [web] in unstuck.toml")?,
        };
        let denied = config.web.deny.iter().map(|entry| {
            let domain = entry.trim().trim_start_matches("*.").trim_matches('.');
            let host = Host::parse(domain).ok().filter(|_| !domain.contains(['*', ',']));
            host.map(|host| host.to_string()).ok_or_else(|| {
                Error::usage(
                    format!("`{entry}` in `deny` under [web] in unstuck.toml is not a host"),
                    "list bare domains, like example.org; each covers all below it",
                )
            })
        });
        Ok(Self { denied: denied.collect::<Result<_, _>>()?, ..allow })
    }

    fn denies(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_below = |domain: &String| host == domain || host.ends_with(&format!(".{domain}"));
        // An archive's address holds that of the page which it copied.
        let copied =
            re!(r"(?i)/https?://.+").find(url.path()).and_then(|inner| Url::parse(&inner.as_str()[1..]).ok());
        self.denied.iter().any(is_below) || copied.is_some_and(|page| self.denies(&page))
    }

    fn parse(list: &str, origin: &str) -> Result<Self, Error> {
        let mut allow = Self::default();
        for entry in list.split([',', ' ', '\t', '\n']).filter(|entry| !entry.is_empty()) {
            if entry == "*" {
                allow.any_public = true;
                continue;
            }
            let (below, host) = entry.strip_prefix("*.").map_or(("", entry), |domain| (".", domain));
            let (host, port) = match host.rsplit_once(':').map(|(host, port)| (host, port.parse())) {
                _ if host.parse::<std::net::Ipv6Addr>().is_ok() => (format!("[{host}]"), None),
                Some((host, Ok(port))) => (host.to_owned(), Some(port)),
                _ => (host.to_owned(), None),
            };
            let host = Host::parse(&host).map_err(|_| {
                Error::usage(
                    format!("`{entry}` in {origin} is not a host"),
                    "list hosts like example.org, *.example.org or 127.0.0.1:8080, or `*` for any public one",
                )
            })?;
            allow.named.push((format!("{below}{host}"), port));
        }
        Ok(allow)
    }

    pub fn is_open(&self) -> bool {
        self.any_public
    }

    /// The ports, or `None` for all, that entries give to `host`.
    fn ports(&self, host: &str) -> impl Iterator<Item = Option<u16>> {
        let host = host.trim_end_matches('.');
        let covers = move |name: &str| name == host || (name.starts_with('.') && host.ends_with(name));
        self.named.iter().filter(move |(name, _)| covers(name)).map(|(_, port)| *port)
    }

    /// Judges an address as written. What a name resolves to is judged on connecting, by [`Resolver`].
    pub fn permit(&self, url: &Url) -> Result<(), String> {
        let (Some(host), "http" | "https") = (url.host(), url.scheme()) else {
            return Err("only http and https addresses can be fetched".into());
        };
        if self.denies(url) {
            return Err("`deny` under [web] rules that site out".into());
        }
        let ports: Vec<_> = self.ports(&host.to_string()).collect();
        let public = match host {
            _ if ports.iter().any(|port| port.is_none() || *port == url.port_or_known_default()) => {
                return Ok(());
            }
            _ if !ports.is_empty() => return Err(format!("that port of {host} is not on the allow list")),
            _ if !self.any_public => return Err(format!("{host} is not on the allow list")),
            Host::Ipv4(ip) => is_public(ip.into()),
            Host::Ipv6(ip) => is_public(ip.into()),
            Host::Domain(_) => true,
        };
        if public { Ok(()) } else { Err(PrivateAddress(host.to_string()).to_string()) }
    }
}

/// The special-purpose ranges of the IANA registries.
const RESERVED: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    2001::/23 2001:db8::/32 2002::/16 3fff::/20";

fn is_public(ip: IpAddr) -> bool {
    static NETS: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| RESERVED.split_whitespace().flat_map(str::parse).collect());
    match ip.to_canonical() {
        // NAT64 carries an IPv4 address in its last four bytes.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(std::net::Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        // Only 2000::/3 is global.
        IpAddr::V6(v6) if v6.segments()[0] >> 13 != 1 => false,
        ip => !NETS.iter().any(|net| net.contains(&ip)),
    }
}

#[derive(Debug)]
pub struct PrivateAddress(String);

impl fmt::Display for PrivateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is a private address, and the allow list does not name it", self.0)
    }
}

impl std::error::Error for PrivateAddress {}

#[derive(Debug)]
pub struct NoSuchHost;

impl fmt::Display for NoSuchHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no such host")
    }
}

impl std::error::Error for NoSuchHost {}

/// Whether a name that always exists can be looked up.
pub async fn resolves_names() -> bool {
    tokio::net::lookup_host(("example.com", 0)).await.is_ok()
}

/// A machine without a network also says that it knows no such name, so that alone proves nothing.
async fn is_unknown(host: &str, error: &std::io::Error) -> bool {
    let is_denied = re!("not known|No address associated|does not resolve").is_match(&error.to_string());
    host.ends_with(".invalid") || (is_denied && resolves_names().await)
}

/// Hands the client checked addresses only, so that a name cannot change its answer after the check.
pub struct Resolver(pub AllowList);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let named = self.0.ports(name.as_str()).next().is_some();
        Box::pin(async move {
            let found = match tokio::net::lookup_host((name.as_str(), 0)).await {
                Ok(found) => found,
                Err(error) if is_unknown(name.as_str(), &error).await => return Err(NoSuchHost.into()),
                Err(error) => return Err(error.into()),
            };
            let usable: Vec<SocketAddr> = found.filter(|address| named || is_public(address.ip())).collect();
            if usable.is_empty() {
                return Err(PrivateAddress(name.as_str().to_owned()).into());
            }
            Ok(Box::new(usable.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permits(list: &str, url: &str) -> bool {
        AllowList::parse(list, "test").unwrap().permit(&url.parse().unwrap()).is_ok()
    }

    #[test]
    fn a_star_is_public_addresses_only_in_any_spelling() {
        let private = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 169.254.0.9 100.64.0.1 192.168.0.1 255.255.255.255 \
            [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::7f00:1] [2002:7f00:1::]";
        for host in private.split_whitespace() {
            assert!(!permits("*", &format!("http://{host}/")), "{host}");
        }
        for url in ["https://example.org", "http://93.184.215.14/", "http://[2606:2800::1]/"] {
            assert!(permits("*", url), "{url}");
        }
        assert!(!permits("*", "file:///etc/hostname"));
    }

    #[test]
    fn a_named_host_may_be_private_and_shuts_out_the_rest() {
        assert!(permits("127.0.0.1", "http://127.0.0.1:9/x") && permits("::1", "http://[::1]/"));
        assert!(
            !permits("127.0.0.1", "https://example.org")
                && !permits("127.0.0.1", "http://127.0.0.1@example.org")
        );
        assert!(
            permits("*.Example.org", "https://a.example.org")
                && !permits("*.example.org", "https://badexample.org")
        );
        assert!(
            permits("*, localhost:80", "http://localhost/")
                && !permits("*, localhost:80", "http://localhost:81/")
        );
        assert!(AllowList::parse("https://example.org/x", "test").is_err());
    }

    #[test]
    fn a_denied_domain_is_shut_out_whatever_allows_it() {
        let config = Config::parse("web.deny = ['Example.org']").unwrap();
        let list = AllowList::configured(&Env::of(&[(VARIABLE, "*, example.org")]), &config).unwrap();
        let permits = |url: &str| list.permit(&url.parse().unwrap()).is_ok();
        for url in [
            "https://example.org",
            "https://a.example.org./x",
            "https://example.net/web/1/https://example.org/x",
        ] {
            assert!(!permits(url), "{url}");
        }
        assert!(permits("https://badexample.org"));
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_a_private_address_is_refused_unless_named() {
        let resolve =
            |list| Resolver(AllowList::parse(list, "test").unwrap()).resolve("localhost".parse().unwrap());
        assert!(resolve("*").await.is_err_and(|error| error.is::<PrivateAddress>()));
        assert!(resolve("localhost").await.is_ok());
    }
}
