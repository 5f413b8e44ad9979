//! Without the `s3` feature there is no bucket: this type has no value.

use longhouse_core::Environment;

use crate::error::{Error, Result};

#[derive(Clone)]
pub(in crate::store) enum ObjectStore {}

impl ObjectStore {
    pub(in crate::store) fn new(_: &str, _: &Environment) -> Result<Self> {
        Err(Error::Store("this build lacks the `s3` feature".into()))
    }

    pub(super) fn put_all(&self, _: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<()> {
        match *self {}
    }

    pub(super) fn get(&self, _: &str) -> Result<Option<Vec<u8>>> {
        match *self {}
    }

    pub(super) fn delete(&self, _: &str) -> Result<()> {
        match *self {}
    }
}
