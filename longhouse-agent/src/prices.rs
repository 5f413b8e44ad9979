//! Saving newer list prices than the shipped ones.

use std::io;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use jiff::tz::Offset;
use longhouse_archive::PriceFileError;

use crate::Machine;
use crate::state_file::write_durably;

/// In the data folder.
pub(crate) const UPDATE_FILE: &str = "prices.json";

/// Why the prices stay as they were.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PriceUpdateError {
    /// What was given is not a table of prices.
    #[error(transparent)]
    Unusable(#[from] PriceFileError),
    /// The update could not be written here.
    #[error("cannot write {0}: {1}")]
    Unwritable(Utf8PathBuf, #[source] io::Error),
}

impl Machine {
    /// Saves the prices of a catalogue, as [`Prices::updated`](longhouse_archive::Prices::updated) takes one.
    /// They apply to a machine that is made or [reloaded](Self::reloaded) afterwards.
    pub fn update_prices(&self, catalogue: &[u8], origin: &str) -> Result<(), PriceUpdateError> {
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let table = self.pricing().prices.updated(catalogue, origin, today)?;
        let saved = write_durably(&self.data_folder(), UPDATE_FILE, table.as_bytes());
        saved.map_err(|error| PriceUpdateError::Unwritable(self.data_folder().join(UPDATE_FILE), error))
    }
}
