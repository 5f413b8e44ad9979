//! What one connection is about to send to the bucket, and has lately sent.

use std::collections::BTreeMap;

/// A stream's small last chunks are read again by the next append to it.
const MAX_RECENT_OBJECT_BYTES: usize = 64 << 10;
const MAX_RECENT_BYTES: usize = 8 << 20;

/// Objects by key. A key names its content, so a copy is never stale.
#[derive(Debug, Default)]
pub(in crate::store) struct Uploads {
    /// `Some` while uploads are being gathered.
    pub(super) waiting: Option<BTreeMap<String, Vec<u8>>>,
    recent: BTreeMap<String, Vec<u8>>,
    recent_bytes: usize,
}

impl Uploads {
    /// It answers only while uploads are being gathered, so that a check of the archive always asks the bucket.
    pub(super) fn get(&self, key: impl FnOnce() -> String) -> Option<Vec<u8>> {
        let waiting = self.waiting.as_ref()?;
        let key = key();
        waiting.get(&key).or_else(|| self.recent.get(&key)).cloned()
    }

    pub(super) fn remember(&mut self, objects: &BTreeMap<String, Vec<u8>>) {
        for (key, bytes) in objects.iter().filter(|(_, bytes)| bytes.len() <= MAX_RECENT_OBJECT_BYTES) {
            if self.recent_bytes > MAX_RECENT_BYTES {
                self.recent.clear();
                self.recent_bytes = 0;
            }
            self.recent_bytes += key.len() + bytes.len();
            self.recent.insert(key.clone(), bytes.clone());
        }
    }
}
