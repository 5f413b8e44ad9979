//! Making a sound archive of what a damaged one still holds.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Registry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{Scope, Stream};
use crate::{Archive, Damage, FILE_NAME, Location};

/// What [`Archive::salvage`] did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Salvage {
    /// The file that was written.
    #[schemars(with = "String")]
    pub file: Utf8PathBuf,
    /// How many bytes of evidence it holds. All of them match their hashes.
    pub bytes: u64,
    /// What was left behind. A sync brings back whatever of it the sources still hold.
    pub lost: Vec<Damage>,
}

impl Archive {
    /// Copies all that is sound in the archive in `damaged` into the folder `into`, which can then be
    /// [opened](Self::open) in its place. Ids and the owner's choices go with it, and nothing in `damaged` changes.
    ///
    /// Where a kept file has lost a stretch, the records on both sides of it are kept, end to end.
    pub fn salvage(damaged: &Utf8Path, into: &Utf8Path, registry: &Registry) -> Result<Salvage> {
        let source = damaged.join(FILE_NAME);
        let file = into.join(FILE_NAME);
        source.metadata().map_err(Error::io(&source))?;
        if file.symlink_metadata().is_ok() {
            return Err(Error::Exists(file));
        }
        let draft = into.join(format!("salvage.{}.partial", std::process::id()));
        let placed = Self::salvage_at(&source, &draft, registry).and_then(|salvage| {
            fs::rename(draft.join(FILE_NAME), &file).map_err(Error::io(&file))?;
            Ok(Salvage { file, ..salvage })
        });
        let _ = fs::remove_dir_all(&draft);
        placed
    }

    fn salvage_at(source: &Utf8Path, draft: &Utf8Path, registry: &Registry) -> Result<Salvage> {
        let first = Self::open(draft, registry.clone())?;
        let incomplete = first.catalog.take_readable(source)?.into_iter();
        let lost = incomplete.map(|list| Damage::unattributed(format!("the list of {list} cannot be read in full")));
        let mut salvage = Salvage { lost: lost.collect(), ..Salvage::default() };
        for owner in first.catalog.owners()? {
            let mut archive = Self::open_at(&Location::folder(draft), owner, registry.clone())?;
            archive.catalog.write(|| {
                for scope in archive.catalog.scopes()? {
                    archive.repair_scope(&scope, &mut salvage)?;
                }
                archive.catalog.prune()
            })?;
            archive.rebuild(|_| {})?;
        }
        // This empties the log, so that the one file holds everything.
        first.catalog.scrub()?;
        Ok(salvage)
    }

    fn repair_scope(&self, scope: &Scope, salvage: &mut Salvage) -> Result<()> {
        for key in self.catalog.stream_keys(scope.key)? {
            let length =
                match self.catalog.stream(key).and_then(|stream| self.drop_damaged_chunks(scope, &stream, salvage)) {
                    Err(Error::Damaged(cause)) => {
                        salvage.lost.push(Damage::unattributed(format!("a kept file's entry cannot be read: {cause}")));
                        0
                    }
                    length => length?,
                };
            if length == 0 {
                self.catalog.remove_stream(key)?;
            }
            salvage.bytes += length;
        }
        Ok(())
    }

    /// Drops a stream's damaged chunks, moves the others up, and returns their length.
    fn drop_damaged_chunks(&self, scope: &Scope, stream: &Stream, salvage: &mut Salvage) -> Result<u64> {
        let mut length = 0;
        let mut end = 0;
        for chunk in self.catalog.detach_chunks(stream.key)? {
            salvage.lost.extend(Damage::missing(scope, stream, end, chunk.start));
            end = chunk.end();
            match unpack(&self.catalog, &chunk) {
                Err(Error::Damaged(cause)) => {
                    salvage.lost.push(Damage::of(scope, stream, cause.to_string()));
                    self.catalog.remove_chunk(chunk.key)?;
                }
                unpacked => {
                    self.catalog.move_chunk(&chunk, length)?;
                    length += unpacked?.len() as u64;
                }
            }
        }
        self.catalog.reindex_title(stream.session)?;
        Ok(length)
    }
}
