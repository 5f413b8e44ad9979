//! A server's URL, and whether the connection to it needs TLS.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::{Error, Result};

pub(super) struct ServerAddress {
    pub(super) config: Config,
    /// A file with the only certificates to trust. `None` trusts the system's.
    pub(super) root_certificates: Option<String>,
}

impl ServerAddress {
    /// The driver knows neither `sslrootcert` nor the `verify-` modes, so they are taken out of the URL first.
    /// Its `require` checks the certificate and the host name, which is all that they ask.
    pub(super) fn parse(url: &str) -> Result<Self> {
        // As the driver reads it, a password may hold a question mark.
        let credentials = url.find('@').unwrap_or(0);
        let (base, query) = url[credentials..].find('?').map_or((url, ""), |at| url.split_at(credentials + at + 1));
        let mut kept = Vec::new();
        let mut root_certificates = None;
        for field in query.split('&').filter(|field| !field.is_empty()) {
            match field.split_once('=') {
                Some(("sslmode", "verify-full" | "verify-ca")) => kept.push("sslmode=require"),
                Some(("sslrootcert", file)) => root_certificates = Some(percent_decode_str(file).decode_utf8_lossy()),
                _ => kept.push(field),
            }
        }
        let parsed = format!("{base}{}", kept.join("&")).parse();
        let mut config: Config = parsed.map_err(|error| Error::Other(super::as_cause(error)))?;
        // With `prefer`, anyone on the way could answer that the server has no TLS.
        if config.get_ssl_mode() == SslMode::Prefer && (root_certificates.is_some() || !is_on_this_machine(&config)) {
            config.ssl_mode(SslMode::Require);
        }
        Ok(Self { config, root_certificates: root_certificates.filter(|file| file != "system").map(Into::into) })
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_beyond_loopback_unless_the_url_disables_it() {
        for (url, mode) in [
            ("postgres://u@db.test/d", SslMode::Require),
            ("postgres://u@db.test/d?sslmode=prefer", SslMode::Require),
            ("postgres://u@127.0.0.1,192.0.2.1/d", SslMode::Require),
            ("postgres://u@localhost/d?hostaddr=192.0.2.1", SslMode::Require),
            ("host=db.test user=u", SslMode::Require),
            ("postgres://u:p?w@localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u@localhost/d?sslrootcert=system", SslMode::Require),
            ("postgres://u@db.test/d?sslmode=disable", SslMode::Disable),
            ("postgres://u@localhost/d", SslMode::Prefer),
            ("postgres://u@[::1]:5432/d", SslMode::Prefer),
            ("postgres://u@%2Frun%2Fpostgresql/d", SslMode::Prefer),
        ] {
            assert_eq!(ServerAddress::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn the_other_fields_of_a_url_are_kept() {
        let address =
            ServerAddress::parse("postgres://u@db.test/d?sslrootcert=%2Fetc%2Fa%20b.pem&application_name=x").unwrap();
        assert_eq!(address.root_certificates.as_deref(), Some("/etc/a b.pem"));
        assert_eq!(address.config.get_application_name(), Some("x"));
    }
}
