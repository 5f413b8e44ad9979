//! A real TLS proxy on loopback, with a certificate of its own.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use super::chromium::{Running, on_path};
use crate::host::served::{SERVE, Served};
use crate::world::wait_until;

/// A host that is reached through nginx. Its links lead there.
pub(super) struct Proxied {
    pub(super) host: Served,
    _nginx: Running,
    _folder: TempDir,
}

impl Proxied {
    /// `longhouse` is the binary, in the host's home.
    pub(super) fn start(mut longhouse: Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut openssl = Command::new(on_path("openssl"));
        openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '));
        openssl.args("-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(' '));
        let made = openssl.current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));

        let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = reserved.local_addr().unwrap();
        let host = Served::run(longhouse.args(SERVE).args(["--url", &format!("https://{address}")]));
        // The location is the one in `docs/operations.md`.
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{
                 access_log off;
                 client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
                 server {{
                     listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                     location / {{
                         proxy_pass {};
                         proxy_http_version 1.1;
                         proxy_set_header Host $http_host;
                         proxy_read_timeout 10m;
                         client_max_body_size 160m;
                     }}
                 }}
             }}",
            host.url
        );
        fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut nginx = Command::new(on_path("nginx"));
        nginx.env_clear().args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        drop(reserved);
        let nginx = Running(nginx.spawn().unwrap());
        wait_until("nginx listens", || TcpStream::connect(address).is_ok());
        Self { host, _nginx: nginx, _folder: folder }
    }
}
