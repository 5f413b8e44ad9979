//! Shipments that arrive at once, and appends that follow each other.

use std::thread;

use longhouse_archive::Archive;
use longhouse_archive::shipping::{Ends, Shipment};

use super::hub::{Hub, answer, connect};
use super::link::{SHIPMENTS, shipment};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{World, wait_until};

/// Each of four machines sends two states of its session and a bad shipment, all at once, to these hosts in turn.
pub(super) fn only_the_bad_ones_fail(hubs: &[&Hub]) {
    let mut sendings = Vec::new();
    for number in 0..4 {
        let (world, token, name) = (World::new(), hubs[0].token("local", "machine"), format!("m{number}"));
        answer(&connect(world.command(&[]), &hubs[0].url, &token, &["--name", &name]));
        let session = Transcript::new(&format!("s{number}")).prompt("narwhal").save(&world);
        let first = shipment(&world);
        session.reply("ocelot").save(&world);
        let second = shipment(&world);
        let plain = String::from_utf8(zstd::decode_all(&first[..]).unwrap()).unwrap();
        let bad = zstd::encode_all(plain.replace(r#""start":0"#, r#""start":99999"#).as_bytes(), 1).unwrap();
        sendings
            .extend([(first, 200), (bad, 400), (second, 200)].map(|(packed, status)| (token.clone(), packed, status)));
    }
    thread::scope(|threads| {
        for ((token, packed, status), hub) in sendings.iter().zip(hubs.iter().cycle()) {
            let caller = hub.caller(token);
            threads.spawn(move || assert_eq!(caller.send_bytes("POST", SHIPMENTS, packed).status, *status));
        }
    });
    for word in ["narwhal", "ocelot"] {
        assert_eq!(hubs[0].found(word), ["m0 s0", "m1 s1", "m2 s2", "m3 s3"]);
    }
    assert_eq!(hubs[0].json(&["usage"])["total"]["usage"]["input"], 40);
    hubs[0].json(&["verify"]);
}

#[test]
fn of_shipments_that_arrive_at_once_only_the_bad_ones_fail() {
    only_the_bad_ones_fail(&[&Hub::on_sqlite()]);
}

#[test]
fn shipments_are_kept_together_or_not_at_all_and_ends_follow_them() {
    let (laptop, host) = (World::new(), World::new());
    let open = |world: &World| Archive::open(&world.data_folder(), longhouse::registry(&world.environment())).unwrap();
    let (mut sender, mut receiver) = (open(&laptop), open(&host));
    let machine = sender.machine_id().unwrap();
    let mut session = Transcript::new("s1");
    let mut ends = Ends::default();
    let mut next = |word: Option<&str>| {
        if let Some(word) = word {
            session = session.clone().prompt(word).save(&laptop);
        }
        sender.sync().unwrap();
        let id = sender.session("s1").unwrap().id;
        let shipment = sender.pack(&machine, &[(id.clone(), ends.clone())]).unwrap();
        ends.add(&id, &shipment);
        Shipment::decode(&shipment.encode()).unwrap()
    };
    let [first, second, third, empty] = [Some("narwhal"), Some("ocelot"), Some("quokka"), None].map(&mut next);

    // Each is packed from where the one before ends, so none can follow a gap.
    for after_a_gap in [&third, &empty] {
        let refused = receiver.receive_together(&[(&machine, &first), (&machine, after_a_gap)]).unwrap_err();
        assert!(refused.to_string().contains("starts past the end"), "{refused}");
        assert!(receiver.session("s1").is_err());
    }
    receiver.receive_together(&[&first, &second, &second, &third, &empty].map(|one| (&machine, one))).unwrap();
    assert_eq!(host.texts("s1", "prompt"), ["narwhal", "ocelot", "quokka"]);
    assert_eq!(host.found("narwhal ocelot quokka"), ["s1"]);
}

#[test]
fn a_machine_asks_again_when_the_host_holds_less_than_it_acknowledged() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let session = Transcript::new("s1").prompt("narwhal").save(&laptop);
    let _agent = Watching::start(&laptop, "");
    wait_until("it has arrived", || hub.found("narwhal") == ["laptop s1"]);
    let lose = "BEGIN IMMEDIATE; DELETE FROM projections; DELETE FROM pieces; DELETE FROM chunks; COMMIT";
    hub.world.database().execute_batch(lose).unwrap();

    session.reply("ocelot").save(&laptop);
    wait_until("the append has arrived", || hub.found("ocelot") == ["laptop s1"]);
    assert_eq!(hub.json(&["show", "s1"])["events"], laptop.json(&["show", "s1"])["events"]);
}
