//! The names by which the host may be reached. A page on any other name could be anyone's.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::uri::Authority;
use longhouse::PublicUrl;

#[derive(Debug)]
pub(crate) struct Addresses {
    pub(crate) listening: SocketAddr,
    pub(crate) public: Vec<PublicUrl>,
}

impl Addresses {
    /// What links are made with.
    pub(crate) fn preferred(&self) -> String {
        let mut own = self.listening;
        if own.ip().is_unspecified() {
            own.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        self.public.first().map_or_else(|| format!("http://{own}"), PublicUrl::to_string)
    }

    /// What a link is made with for a request with this `Host`. A host that listens on every address and was given
    /// no URL learns only from a request at which of them it can be reached.
    pub(crate) fn preferred_for(&self, host: &str) -> String {
        if self.public.is_empty() && self.listening.ip().is_unspecified() {
            format!("http://{host}")
        } else {
            self.preferred()
        }
    }

    /// Any port will do, since a tunnel or a container changes it. Rebinding needs a name.
    pub(crate) fn knows_host(&self, header: &str) -> bool {
        let Some(authority) = header.parse::<Authority>().ok().filter(|_| !header.contains('@')) else { return false };
        let (name, own) = (authority.host(), self.listening.ip());
        name.trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback() || address == own || own.is_unspecified())
            || name.eq_ignore_ascii_case("localhost")
            || self.public.iter().any(|url| url.authority().host().eq_ignore_ascii_case(name))
    }

    /// Here the port counts: another server on this machine is another site.
    pub(crate) fn knows_origin(&self, origin: &str, host: &str) -> bool {
        origin.parse::<PublicUrl>().is_ok_and(|origin| {
            self.public.contains(&origin) || *origin.authority() == host && origin.is_secure() == self.is_secure(host)
        })
    }

    /// Whether a request with this `Host` came through TLS.
    pub(crate) fn is_secure(&self, host: &str) -> bool {
        self.public.iter().any(|url| url.is_secure() && *url.authority() == host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(listening: &str) -> Addresses {
        Addresses { listening: listening.parse().unwrap(), public: vec!["HTTPS://Box.test:443/".parse().unwrap()] }
    }

    #[test]
    fn only_our_own_names_are_known() {
        let ours = addresses("127.0.0.1:8080");
        for host in ["127.0.0.1:8080", "localhost:9", "[::1]:8080", "box.test"] {
            assert!(ours.knows_host(host), "{host}");
        }
        for host in ["", "other.test", "localhost.other.test", "other.test@localhost", "192.0.2.1:8080"] {
            assert!(!ours.knows_host(host), "{host}");
        }
        assert!(addresses("0.0.0.0:8080").knows_host("192.0.2.1:8080"));
        assert!(!addresses("0.0.0.0:8080").knows_host("other.test"));
    }

    #[test]
    fn a_link_names_the_address_that_was_asked_only_if_no_other_is_known() {
        let bare = |listening| Addresses { public: Vec::new(), ..addresses(listening) };
        assert_eq!(bare("0.0.0.0:8080").preferred_for("192.0.2.1:8080"), "http://192.0.2.1:8080");
        assert_eq!(bare("192.0.2.1:8080").preferred_for("localhost:9"), "http://192.0.2.1:8080");
        assert_eq!(addresses("0.0.0.0:8080").preferred_for("192.0.2.1:8080"), "https://box.test");
    }

    #[test]
    fn an_origin_is_the_request_s_own_or_a_public_one() {
        let knows = |origin, host| addresses("127.0.0.1:8080").knows_origin(origin, host);
        assert!(knows("http://localhost:8080", "localhost:8080") && knows("https://box.test", "127.0.0.1:8080"));
        assert!(!knows("http://localhost:3000", "localhost:8080") && !knows("null", "localhost:8080"));
        assert!(!knows("http://box.test", "box.test"));
    }
}
