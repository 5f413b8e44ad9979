//! Keeping what another machine has shipped, by the same path as an import.

use longhouse_core::{MachineId, Provider};

use super::SyncReport;
use super::append::{Appender, Failure};
use super::projector::{Gaps, Projector, projection_version};
use super::writer::{Change, Writer};
use crate::Archive;
use crate::error::{Error, Result};
use crate::evidence::Packer;
use crate::shipping::{Parcel, Shipment};
use crate::store::{Catalog, Chunk, Generation, Scope, SeenFolder, SourceState};

/// Stands for all of another machine's sources, which only that machine can see.
const REMOTE_SOURCE: &str = "";

impl Archive {
    /// Keeps a shipment from `machine`, all of it or none, and durably. Receiving it again changes nothing.
    pub fn receive(&mut self, machine: &MachineId, shipment: &Shipment) -> Result<()> {
        self.receive_together(&[(machine, shipment)])
    }

    /// Like [`receive`](Self::receive) for each in turn, but in one transaction, which costs much less.
    /// After an error, none of them is kept.
    pub fn receive_together(&mut self, shipments: &[(&MachineId, &Shipment)]) -> Result<()> {
        let catalog = &self.catalog;
        let local = catalog.local_machine()?;
        if shipments.iter().any(|&(machine, shipment)| shipment.machine != *machine || local.as_ref() == Some(machine))
        {
            return Err(Error::BadShipment("it claims to be from another machine".into()));
        }
        let _lock = catalog.lock()?;
        catalog.write_durably(|| catalog.blobs().uploading_together(|| self.keep_shipments(shipments)))
    }

    fn keep_shipments(&self, shipments: &[(&MachineId, &Shipment)]) -> Result<()> {
        let catalog = &self.catalog;
        let mut quiet = |_| {};
        let writer = Writer::new(catalog, SyncReport::default(), 0, &mut quiet)?;
        let mut receiver =
            Receiver { catalog, writer, packer: Packer::new(), projector: Projector::default(), bytes: &[] };
        for &(machine, shipment) in shipments {
            catalog.put_machine(machine, &shipment.name)?;
            receiver.bytes = &shipment.bytes;
            for parcel in &shipment.parcels {
                let name = &parcel.manifest.provider;
                let provider = self.provider(name)?;
                receiver.take(provider, &catalog.put_scope(machine, name, &projection_version(provider))?, parcel)?;
            }
            if let Some(settings) = &shipment.billing {
                catalog.set_billing(machine, settings)?;
            }
        }
        receiver.writer.finish().map(drop)
    }
}

struct Receiver<'a> {
    catalog: &'a Catalog,
    writer: Writer<'a>,
    packer: Packer,
    projector: Projector,
    /// The runs that are still to come.
    bytes: &'a [u8],
}

impl Receiver<'_> {
    fn take(&mut self, provider: &Provider, scope: &Scope, parcel: &Parcel) -> Result<()> {
        let catalog = self.catalog;
        let manifest = &parcel.manifest;
        let is_wanted = !catalog.is_forgotten(scope.key, &manifest.native_id)?;
        let mut runs = parcel.runs.iter().peekable();
        for (place, listed) in manifest.streams.iter().enumerate() {
            let run = runs.next_if(|run| run.stream == place);
            let bytes = self.bytes.split_off(..run.map_or(0, |run| run.length)).expect("the lengths were checked");
            if is_wanted {
                self.append(provider, scope, &listed.clone().into(), run.map_or(0, |run| run.start), bytes)?;
            }
        }
        if !is_wanted || manifest.streams.is_empty() {
            return Ok(());
        }

        let session = catalog.put_session(scope, &manifest.native_id)?;
        self.writer.mark_stale(session);
        if let Some(cwd) = &manifest.cwd {
            let seen = SeenFolder { place: manifest.place.clone(), name: manifest.project.clone() };
            catalog.set_seen_folder(&scope.machine, cwd, &seen)?;
        }
        let (before, was_present) = catalog.last_shipped(session)?;
        catalog.set_shipped(session, parcel.complete.then_some(manifest.revision), &manifest.choices)?;
        if was_present != manifest.present {
            catalog.put_source(scope.key, REMOTE_SOURCE.into(), SourceState::default(), None)?;
            catalog.set_holding(scope.key, REMOTE_SOURCE.into(), &manifest.native_id, manifest.present)?;
        }
        // A choice made here stands until the other machine makes a new one.
        if before.title != manifest.choices.title {
            catalog.set_custom_title(session, manifest.choices.title.as_deref())?;
        }
        if before.hidden != manifest.choices.hidden {
            catalog.set_hidden(session, manifest.choices.hidden)?;
        }
        Ok(())
    }

    fn append(
        &mut self,
        provider: &Provider,
        scope: &Scope,
        generation: &Generation,
        start: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let Self { catalog, writer, packer, projector, .. } = self;
        let kept = catalog.generations(scope.key, &generation.part)?;
        let stream = kept.iter().find(|stream| stream.generation.number == generation.number);
        let chunks = stream.map_or(Ok(Vec::new()), |stream| catalog.chunks(stream.key))?;
        let had = chunks.last().map_or(0, Chunk::end).checked_sub(start);
        let had = had.ok_or_else(|| Error::BadShipment("it starts past the end of what is kept".into()))?;
        let rest = usize::try_from(had).ok().and_then(|had| bytes.get(had..)).unwrap_or_default();

        let mut appender = Appender { catalog, packer, projector, provider, gaps: &mut Gaps::default() };
        let keep = |chunk| writer.apply(Change::Keep(scope, generation.clone(), chunk));
        appender.append(generation, stream, &chunks, rest, keep).map_err(|failure| match failure {
            Failure::Archive(error) => error,
            Failure::Source(error) => Error::Store(error.into()),
        })
    }
}
