//! What one archive can be told by another.

use fastrand::Rng;
use longhouse_archive::shipping::{Ends, Inventory, Manifest, Shipment};
use longhouse_archive::{Archive, Error};
use longhouse_core::{MachineId, SessionId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{archive_of, ask_everything, fuzz, mutate};
use crate::seeded::{Pick, any_size};
use crate::world::{World, fixtures_of, providers};

/// For each provider, its cases with tools, a subagent or a fork, or else its first.
fn cases() -> Vec<String> {
    let mut chosen = Vec::new();
    for all in providers().iter().map(|provider| fixtures_of(provider)) {
        let is_rich = |case: &&String| ["tools", "subagent", "fork"].iter().any(|ending| case.ends_with(ending));
        let rich: Vec<_> = all.iter().filter(is_rich).cloned().collect();
        chosen.extend(if rich.is_empty() { all[..1].to_vec() } else { rich });
    }
    chosen
}

struct Sender {
    archive: Archive,
    machine: MachineId,
    sessions: Vec<SessionId>,
    /// All that it holds.
    shipment: Shipment,
    _world: World,
}

impl Sender {
    fn of(case: &str) -> Self {
        let world = World::new().with_fixture(case);
        let archive = archive_of(&world);
        let (machine, sessions) =
            (archive.machine_id().unwrap(), archive.backlog(&Inventory::default()).unwrap().changed);
        assert!(!sessions.is_empty(), "{case}");
        let wanted: Vec<_> = sessions.iter().map(|id| (id.clone(), Ends::default())).collect();
        Self { shipment: archive.pack(&machine, &wanted).unwrap(), archive, machine, sessions, _world: world }
    }

    /// Its shipment as it travels, after a change to its head or to its evidence.
    fn altered(&self, change: impl FnOnce(&mut Value, &mut Vec<u8>)) -> Vec<u8> {
        let plain = zstd::decode_all(&self.shipment.encode()[..]).unwrap();
        let (head, evidence) = plain.split_at(plain.iter().position(|byte| *byte == b'\n').unwrap());
        let (mut head, mut evidence) = (serde_json::from_slice(head).unwrap(), evidence[1..].to_vec());
        change(&mut head, &mut evidence);
        zstd::encode_all(&[format!("{head}\n").as_bytes(), &evidence].concat()[..], 1).unwrap()
    }
}

#[test]
fn shipments() {
    fuzz("shipments::shipments", 60, || {
        let senders: Vec<_> = cases().iter().map(|case| Sender::of(case)).collect();
        move |rng| {
            let (sender, world) = (senders.pick(rng), World::new());
            let mut receiver = archive_of(&world);
            if rng.bool() {
                receiver.receive(&sender.machine, &sender.shipment).unwrap();
            }
            for _ in 0..4 {
                let before = receiver.verify().unwrap().bytes;
                match Shipment::decode(&hostile(rng, sender)).and_then(|it| receiver.receive(&sender.machine, &it)) {
                    Ok(()) => assert!(receiver.verify().unwrap().bytes >= before),
                    Err(Error::BadShipment(_) | Error::NoRenderer(_)) => {
                        assert_eq!(receiver.verify().unwrap().bytes, before)
                    }
                    Err(other) => panic!("{other}"),
                }
            }
            ask_everything(&receiver);
            answer_each_other(rng, sender, &receiver);
        }
    });
}

fn hostile(rng: &mut Rng, sender: &Sender) -> Vec<u8> {
    let mut packed = sender.altered(|head, evidence| {
        if rng.u8(..10) == 0 {
            return mutate::bytes(rng, evidence);
        }
        let donor = head.clone();
        (0..=any_size(rng, 2)).for_each(|_| mutate::json(rng, head, &donor));
    });
    if rng.u8(..10) == 0 {
        mutate::bytes(rng, &mut packed);
    }
    packed
}

/// The messages that come before a shipment.
fn answer_each_other(rng: &mut Rng, sender: &Sender, receiver: &Archive) {
    let Sender { archive, machine, sessions, .. } = sender;
    if let Some(inventory) = altered::<Inventory>(rng, &receiver.inventory(machine).unwrap()) {
        archive.backlog(&inventory).unwrap();
    }
    let id = sessions.pick(rng);
    let manifest = archive.manifest(id).unwrap();
    if let Some(manifest) = altered::<Manifest>(rng, &manifest) {
        receiver.ends(machine, &manifest).unwrap();
    }
    if let Some(ends) = altered(rng, &receiver.ends(machine, &manifest).unwrap()) {
        Shipment::decode(&archive.pack(machine, &[(id.clone(), ends)]).unwrap().encode()).unwrap();
    }
}

fn altered<T: Serialize + DeserializeOwned>(rng: &mut Rng, message: &T) -> Option<T> {
    let (mut value, donor) = (json!(message), json!(message));
    mutate::json(rng, &mut value, &donor);
    serde_json::from_value(value).ok()
}
