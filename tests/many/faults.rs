//! Whatever dies in the middle of a shipment, the host ends with exactly the sources.

use std::fs;

use super::hub::{Hub, answer, connect};
use super::relay::Relay;
use crate::transcript::{Transcript, noise};
use crate::watch::Watching;
use crate::world::{World, files_under, wait_until};

/// A machine with enough history for several shipments, whose link is held up in the middle of the second.
pub(super) struct Underway {
    laptop: World,
    sessions: Vec<Transcript>,
    pub(super) relay: Relay,
    agent: Option<Watching>,
}

impl Underway {
    pub(super) fn to(hub: &Hub) -> Self {
        let (laptop, relay) = (World::new(), Relay::to(&hub.url));
        let grow = |session: Transcript, seed| session.tool("cat log", &noise(seed, 500_000));
        let session =
            |number: u64| (0..6).map(|turn| number * 10 + turn).fold(Transcript::new(&format!("s{number}")), grow);
        let sessions = (0..3).map(|number| session(number).save(&laptop)).collect();
        answer(&connect(laptop.command(&[]), &relay.url, &hub.token("local", "machine"), &["--name", "laptop"]));
        laptop.run(&["sync"]);
        relay.hold_after(3_000_000);
        let agent = Some(Watching::start(&laptop, ""));
        relay.wait_until_holding();
        let behind = hub.machine("laptop")["behind"].take();
        assert!(behind == 1 || behind == 2, "{behind}");
        Self { laptop, sessions, relay, agent }
    }

    pub(super) fn wait_for_log(&self, text: &str) {
        crate::watch::wait_for_log(&self.laptop, text);
    }

    pub(super) fn ends_whole(mut self, hub: &Hub) {
        let last = self.sessions.remove(0).prompt("narwhal").save(&self.laptop);
        self.sessions.push(last);
        wait_until("all has arrived", || {
            hub.attempt(&["search", "narwhal"]).stdout.contains("laptop") && hub.machine("laptop")["behind"] == 0
        });
        for session in &self.sessions {
            let out = self.laptop.path("raw").join(&session.id);
            hub.json(&["export", &session.id, "--format", "raw", "--out", out.as_str()]);
            let source = fs::read(self.laptop.path(session.path())).unwrap();
            assert!(files_under(&out).into_values().eq([source]), "{}", session.id);
        }
        assert_eq!(hub.json(&["usage"])["total"], self.laptop.json(&["usage"])["total"]);
        hub.json(&["verify"]);
    }
}

#[test]
fn the_agent_is_killed() {
    let hub = Hub::on_sqlite();
    let mut underway = Underway::to(&hub);
    underway.agent = None;
    underway.relay.release();
    underway.agent = Some(Watching::start(&underway.laptop, ""));
    underway.ends_whole(&hub);
}

#[test]
fn the_host_is_killed() {
    let mut hub = Hub::on_sqlite();
    let underway = Underway::to(&hub);
    hub.kill();
    underway.relay.release();
    underway.wait_for_log("is down");
    hub.restart();
    underway.ends_whole(&hub);
}

#[test]
fn an_acknowledgement_is_lost() {
    let hub = Hub::on_sqlite();
    let underway = Underway::to(&hub);
    underway.relay.release();
    underway.relay.hold_at("\r\n\r\n{}");
    underway.relay.wait_until_holding();
    underway.relay.cut();
    underway.ends_whole(&hub);
}
