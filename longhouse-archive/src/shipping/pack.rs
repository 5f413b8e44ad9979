//! Choosing the bytes that a receiver lacks.

use std::ops::Range;

use longhouse_core::{MachineId, SessionId};

use super::wire::{Parcel, Shipment, StreamBytes};
use super::{Ends, ManifestStream, StreamEnd};
use crate::Archive;
use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{Catalog, Chunk};

/// A shipment is full after this many bytes of evidence. It goes over by at most one chunk.
const FULL_BYTES: usize = 4 << 20;
/// If the receiver holds other bytes under a generation's number, as after the sender was put back
/// from a backup, they stay, and ours go this many numbers further on.
const CONFLICT_STEP: u32 = 1 << 16;

impl Archive {
    /// Packs what the receiver lacks of these sessions of one machine, in this order, until the shipment is full.
    /// A session that has gone meanwhile is left out.
    pub fn pack(&self, machine: &MachineId, wanted: &[(SessionId, Ends)]) -> Result<Shipment> {
        self.catalog.snapshot(|| {
            let name = self.catalog.machine_name(machine)?;
            let is_ours = self.catalog.local_machine()?.as_ref() == Some(machine);
            let billing = is_ours.then(|| self.pricing.billing.clone());
            let mut shipment =
                Shipment { machine: machine.clone(), name, billing, parcels: Vec::new(), bytes: Vec::new() };
            for (id, ends) in wanted {
                match self.parcel(id, ends, &mut shipment.bytes) {
                    Err(Error::NotFound(_)) => {}
                    parcel => shipment.parcels.push(parcel?),
                }
                if shipment.bytes.len() >= FULL_BYTES {
                    break;
                }
            }
            Ok(shipment)
        })
    }

    fn parcel(&self, id: &SessionId, ends: &Ends, bytes: &mut Vec<u8>) -> Result<Parcel> {
        let catalog = &self.catalog;
        let session = self.require(id)?;
        let mut parcel = Parcel { manifest: self.manifest(id)?, runs: Vec::new(), complete: true };
        if ends.unwanted {
            parcel.manifest.streams.clear();
        }
        let streams = catalog.streams(session.scope, &session.native_id)?;
        for (stream, (listed, kept)) in parcel.manifest.streams.iter_mut().zip(streams).enumerate() {
            let chunks = catalog.chunks(kept.key)?;
            let start = agreed_end(catalog, &chunks, listed, ends)?;
            let first = bytes.len();
            for chunk in chunks.iter().filter(|chunk| chunk.end() > start) {
                parcel.complete &= bytes.len() < FULL_BYTES;
                if parcel.complete {
                    bytes.extend(read(catalog, &[*chunk], start..chunk.end())?);
                }
            }
            // A run of no bytes has the receiver check that it holds as much as we take it to.
            if bytes.len() > first || start > 0 {
                parcel.runs.push(StreamBytes::new(stream, start, &bytes[first..]));
            }
        }
        Ok(parcel)
    }
}

/// How many of our bytes the receiver has. If it has other bytes under the number in `listed`, that number is changed.
fn agreed_end(catalog: &Catalog, chunks: &[Chunk], listed: &mut ManifestStream, ends: &Ends) -> Result<u64> {
    let is_theirs =
        |end: &&StreamEnd, listed: &ManifestStream| end.name == listed.part.name && end.number == listed.number;
    while let Some(StreamEnd { start, end, hash, .. }) = ends.streams.iter().find(|end| is_theirs(end, listed)) {
        if blake3::hash(&read(catalog, chunks, *start..*end)?).to_string() == *hash {
            return Ok(*end);
        }
        listed.number = listed
            .number
            .checked_add(CONFLICT_STEP)
            .ok_or_else(|| Error::BadShipment("a part has too many versions".into()))?;
    }
    Ok(0)
}

/// The bytes of `range` that these chunks hold.
fn read(catalog: &Catalog, chunks: &[Chunk], range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for chunk in chunks.iter().filter(|chunk| chunk.end().min(range.end) > chunk.start.max(range.start)) {
        let within = |place: u64| (place.clamp(chunk.start, chunk.end()) - chunk.start) as usize;
        bytes.extend_from_slice(&unpack(catalog, chunk)?[within(range.start)..within(range.end)]);
    }
    Ok(bytes)
}
