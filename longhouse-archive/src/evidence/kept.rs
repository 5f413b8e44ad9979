use longhouse_core::{ByteRun, Kept, KeptError, NativeId, Part};

use super::unpack;
use crate::store::{Catalog, ScopeKey};

/// One scope's evidence, as a renderer reads it.
pub(crate) struct KeptScope<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) scope: ScopeKey,
}

impl Kept for KeptScope<'_> {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        let streams = self.catalog.streams(self.scope, session)?;
        let parts = streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name);
        Ok(parts.filter_map(|generations| Some(generations.last()?.generation.part.clone())).collect())
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        for stream in self.catalog.generations(self.scope, part)? {
            for chunk in self.catalog.chunks(stream.key)? {
                let bytes = unpack(self.catalog, &chunk)?;
                each(ByteRun::new(&stream.generation.part, stream.generation.number, chunk.start, &bytes));
            }
        }
        Ok(())
    }
}
