//! A Runtime Host inside a world, to learn what a client of the API is told.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{Checked, Miss, Rig, text};

pub(crate) struct Host {
    url: String,
    token: String,
    server: Child,
}

impl Host {
    pub(crate) fn start(rig: &Rig) -> Checked<Self> {
        // Not through `Rig::run`, which would put the token in the evidence.
        let issued = rig.world.run(rig.command(&["--json", "token", "create", "--kind", "owner"]))?;
        let token: Value = serde_json::from_str(&issued.stdout).map_err(|_| Miss::Breakdown(issued.stderr))?;

        let announcement = rig.world.home().join("host.json");
        let mut serve = rig.command(&["--json", "serve", "--listen", "127.0.0.1:0"]);
        let server = serve.stdout(File::create(&announcement)?).stderr(Stdio::null()).spawn()?;
        let mut host = Self { url: String::new(), token: text(&token["token"]).to_owned(), server };
        let announced = rig.until("the host to listen", || match host.server.try_wait()? {
            Some(status) => Err(Miss::Breakdown(format!("`longhouse serve` ended with {status}"))),
            None => Ok(serde_json::from_slice::<Value>(&fs::read(&announcement)?).ok()),
        });
        host.url = format!("http://{}", text(&announced.map_err(Miss::in_preparation)?["listen"]));
        Ok(host)
    }

    /// The full state of a session.
    pub(crate) fn status(&self, rig: &Rig, id: &str) -> Checked<Value> {
        let broke = |error: &dyn std::fmt::Display| Miss::Breakdown(format!("the host gave no status: {error}"));
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(rig.setting.patience));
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
