//! A host inside a world, to learn what a client of the API is told.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{CheckError, CheckResult, Harness, text};

/// A running `longhouse serve`, which ends when this is dropped.
pub struct Host {
    url: String,
    token: String,
    server: Child,
}

impl Host {
    pub(crate) fn start(harness: &Harness) -> CheckResult<Self> {
        // Not through `Harness::run`, which would put the token in the evidence.
        let issued = harness.world.run(harness.command(&["--json", "token", "create", "--kind", "owner"]))?;
        let token: Value =
            serde_json::from_str(&issued.stdout).map_err(|_| CheckError::Infrastructure(issued.stderr))?;

        let announcement = harness.world.home().join("host.json");
        let mut serve = harness.command(&["--json", "serve", "--listen", "127.0.0.1:0"]);
        let server = serve.stdout(File::create(&announcement)?).stderr(Stdio::null()).spawn()?;
        let mut host = Self { url: String::new(), token: text(&token["token"]).to_owned(), server };
        let announced = harness.until("the host to listen", || match host.server.try_wait()? {
            Some(status) => Err(CheckError::Infrastructure(format!("`longhouse serve` ended with {status}"))),
            None => Ok(serde_json::from_slice::<Value>(&fs::read(&announcement)?).ok()),
        });
        host.url = format!("http://{}", text(&announced.map_err(CheckError::in_preparation)?["listen"]));
        Ok(host)
    }

    /// The full state of a session.
    pub fn status(&self, harness: &Harness, id: &str) -> CheckResult<Value> {
        let broke =
            |error: &dyn std::fmt::Display| CheckError::Infrastructure(format!("the host gave no status: {error}"));
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(harness.options.timeout));
        let request = ureq::Agent::from(config.build()).get(format!("{}/api/sessions/{id}/status", self.url));
        let response = request.header("authorization", format!("Bearer {}", self.token)).call();
        serde_json::from_reader(response.map_err(|error| broke(&error))?.body_mut().as_reader())
            .map_err(|error| broke(&error))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
