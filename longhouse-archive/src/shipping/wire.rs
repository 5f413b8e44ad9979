//! A shipment as bytes: one zstd frame, which holds a line of JSON and then the evidence that it describes.

use std::collections::BTreeMap;
use std::io::Read;

use longhouse_core::{Billing, MAX_RECORD_BYTES, MachineId, ProviderId, SessionId};
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::error::{Error, Result, with_context};

/// The most that a shipment may be, packed or unpacked: a full one, and then the largest record.
pub const MAX_SHIPMENT_BYTES: usize = MAX_RECORD_BYTES + (32 << 20);
const MAX_HEAD_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: usize = 1000;
const VERSION: u32 = 1;
const LEVEL: i32 = 2;

/// Evidence of some sessions of one machine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shipment {
    pub(crate) machine: MachineId,
    pub(crate) name: String,
    /// The machine's billing settings, if it packed this itself.
    pub(crate) billing: Option<BTreeMap<ProviderId, Billing>>,
    pub(crate) parcels: Vec<Parcel>,
    /// The runs of all the parcels, end to end.
    #[serde(skip)]
    pub(crate) bytes: Vec<u8>,
}

/// One session's share of a shipment.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub(crate) manifest: Manifest,
    pub(crate) runs: Vec<StreamBytes>,
    /// Whether the receiver then has all of this revision.
    pub(crate) complete: bool,
}

/// Bytes that continue one of a manifest's streams.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StreamBytes {
    pub(crate) stream: usize,
    pub(crate) start: u64,
    pub(crate) length: usize,
    pub(super) hash: String,
}

impl StreamBytes {
    pub(super) fn new(stream: usize, start: u64, bytes: &[u8]) -> Self {
        Self { stream, start, length: bytes.len(), hash: blake3::hash(bytes).to_string() }
    }
}

#[derive(Serialize, Deserialize)]
struct Head<T> {
    version: u32,
    shipment: T,
}

impl Shipment {
    /// The machine that it says it is from.
    pub fn machine(&self) -> &MachineId {
        &self.machine
    }

    /// Whether it has no sessions.
    pub fn is_empty(&self) -> bool {
        self.parcels.is_empty()
    }

    /// The sessions of which the receiver then has everything.
    pub fn completed(&self) -> impl Iterator<Item = SessionId> {
        let manifests = self.parcels.iter().filter(|parcel| parcel.complete).map(|parcel| &parcel.manifest);
        manifests.map(|manifest| SessionId::derive(&self.machine, &manifest.provider, &manifest.native_id))
    }

    /// Packs it for sending. [`decode`](Self::decode) reads it back.
    pub fn encode(&self) -> Vec<u8> {
        let head = serde_json::to_vec(&Head { version: VERSION, shipment: self }).expect("it has only text for keys");
        zstd::bulk::compress(&[&head, &b"\n"[..], &self.bytes].concat(), LEVEL).expect("zstd can compress any bytes")
    }

    /// Unpacks it, and checks its limits and every hash.
    pub fn decode(packed: &[u8]) -> Result<Self> {
        Self::decode_within(packed, MAX_SHIPMENT_BYTES)
    }

    /// Like [`decode`](Self::decode), and refuses one that unpacks to more than `max_bytes`.
    pub fn decode_within(packed: &[u8], max_bytes: usize) -> Result<Self> {
        let max_bytes = max_bytes.min(MAX_SHIPMENT_BYTES);
        let refuse = |why: String| Error::BadShipment(why.into());
        let mut bytes = Vec::new();
        zstd::Decoder::with_buffer(packed)
            .and_then(|plain| plain.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::BadShipment(with_context("it cannot be unpacked", error)))?;
        if bytes.len() > max_bytes {
            return Err(refuse(format!("it unpacks to more than {} MiB", max_bytes >> 20)));
        }
        let head = memchr::memchr(b'\n', &bytes).filter(|end| *end <= MAX_HEAD_BYTES);
        let head = head.ok_or_else(|| refuse(format!("it has no head of at most {} MiB", MAX_HEAD_BYTES >> 20)))?;
        let malformed = |error: serde_json::Error| Error::BadShipment(with_context("its head is malformed", error));
        let Head { version, shipment } =
            serde_json::from_slice::<Head<&serde_json::value::RawValue>>(&bytes[..head]).map_err(malformed)?;
        if version != VERSION {
            return Err(refuse(format!(
                "it has version {version}, and this release reads {VERSION}; upgrade the older side"
            )));
        }
        let shipment: Self = serde_json::from_str(shipment.get()).map_err(malformed)?;
        bytes.drain(..=head);
        let shipment = Self { bytes, ..shipment };
        shipment.check().map_err(|why| refuse(why.into()))?;
        Ok(shipment)
    }

    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, fault| holds.then_some(()).ok_or(fault);
        let is_short = |name: &str| name.len() <= MAX_NAME_BYTES;
        require(is_short(self.machine.as_str()) && is_short(&self.name), "the machine's name is too long")?;
        let mut rest = &self.bytes[..];
        for Parcel { manifest, runs, .. } in &self.parcels {
            require(is_short(manifest.native_id.as_str()), "a session's id is too long")?;
            require(manifest.revision.0 >> 53 == 0, "a revision is out of range")?;
            for part in manifest.streams.iter().map(|listed| &listed.part) {
                require(part.session == manifest.native_id, "a part is of another session")?;
                require(is_short(&part.name), "a part's name is too long")?;
            }
            require(runs.is_sorted_by(|a, b| a.stream < b.stream), "its runs are out of order")?;
            for run in runs {
                require(run.stream < manifest.streams.len(), "a run is of no stream")?;
                let bytes = rest.split_off(..run.length).ok_or("it is cut short")?;
                require(blake3::hash(bytes).to_string() == run.hash, "some of its bytes do not match their hash")?;
            }
        }
        require(rest.is_empty(), "it has bytes that its head does not name")
    }
}
