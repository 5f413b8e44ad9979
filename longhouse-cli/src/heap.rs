//! glibc keeps what each thread has freed, so a host or a watcher would stay as large as it ever was.

#![expect(unsafe_code, reason = "the allocator's settings have no safe interface")]

use std::thread;
use std::time::Duration;

const PERIOD: Duration = Duration::from_secs(10);
/// Left alone, both limits grow with the largest block that has been freed.
const SPARE_BYTES: i32 = 1 << 20;
const OWN_MAPPING_BYTES: i32 = 4 << 20;

/// From now on, freed memory goes back to the system. Call it before the process starts its threads.
pub(crate) fn keep_small() {
    // SAFETY: each call only stores a number in the allocator's settings.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, SPARE_BYTES);
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    }
    thread::spawn(|| {
        loop {
            thread::sleep(PERIOD);
            // SAFETY: it takes the allocator's own locks, and touches only blocks that are free.
            unsafe { libc::malloc_trim(0) };
        }
    });
}
