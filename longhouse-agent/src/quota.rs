//! Quota that a provider tells only to its status line. It is in no transcript, so a small file keeps it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_archive::{Archive, Error, Filter, Quota};
use longhouse_control::StatusReport;
use longhouse_core::{Environment, ProviderId, QuotaWindow};
use serde::{Deserialize, Serialize};

use crate::Machine;
use crate::state_file::{create_private_folder, write_in};

const FILE_NAME: &str = "quota.json";
const LOCK_NAME: &str = "quota.lock";
const SESSIONS_REMEMBERED: usize = 100;

#[derive(Default, Serialize, Deserialize)]
struct Readings {
    windows: BTreeMap<ProviderId, Vec<QuotaWindow>>,
    /// The hashes of each session's id and of its last figures, oldest first.
    sessions: Vec<(String, String)>,
}

impl Readings {
    /// A file that is absent or damaged counts as empty, and the next reading replaces it.
    fn load(data_folder: &Utf8Path) -> Self {
        serde_json::from_slice(&fs::read(data_folder.join(FILE_NAME)).unwrap_or_default()).unwrap_or_default()
    }
}

/// Keeps the quota in a status line's report. It opens neither the settings nor the archive.
///
/// An idle session repeats its last figures each time that it redraws, so a repeat never replaces what another
/// session has heard since.
pub fn keep_quota(environment: &Environment, provider: &ProviderId, report: &StatusReport) -> io::Result<()> {
    let current: Vec<_> = report.quota.iter().filter(|window| Quota::is_current(window, window.seen_at)).collect();
    if current.is_empty() {
        return Ok(());
    }
    let folder = environment.longhouse_home();
    create_private_folder(&folder)?;
    let lock = File::options().create(true).append(true).open(folder.join(LOCK_NAME))?;
    lock.lock()?;

    let digest = |text: String| blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
    let session = digest(format!("{provider} {}", report.session.as_deref().unwrap_or_default()));
    let figures = |window: &QuotaWindow| format!("{} {} {:?};", window.name, window.used_percent, window.resets_at);
    let heard = (session, digest(report.quota.iter().map(figures).collect()));
    let mut readings = Readings::load(&folder);
    if readings.sessions.contains(&heard) {
        return Ok(());
    }
    readings.sessions.retain(|(session, _)| *session != heard.0);
    readings.sessions.push(heard);
    readings.sessions.drain(..readings.sessions.len().saturating_sub(SESSIONS_REMEMBERED));
    let windows = readings.windows.entry(provider.clone()).or_default();
    windows.retain(|held| current.iter().all(|new| new.name != held.name));
    windows.extend(current.into_iter().cloned());
    windows.sort_by_key(|window| window.minutes);
    write_in(&folder, FILE_NAME, &readings)
}

impl Machine {
    /// The windows that still run at `now`: those that this machine's status lines were told, then the archive's.
    pub fn quota(&self, archive: &Archive, filter: &Filter, now: Timestamp) -> Result<Vec<Quota>, Error> {
        let mut quota = self.status_line_quota(archive, filter, now)?;
        quota.extend(archive.quota(filter, now)?);
        Ok(quota)
    }

    /// Those of them that no transcript has, and so are not shipped with the sessions.
    pub fn status_line_quota(&self, archive: &Archive, filter: &Filter, now: Timestamp) -> Result<Vec<Quota>, Error> {
        let mut quota = Vec::new();
        let mut reported = if self.is_guest() { BTreeMap::new() } else { Readings::load(&self.data_folder()).windows };
        reported.retain(|provider, _| filter.provider.as_ref().is_none_or(|wanted| wanted == provider));
        if !reported.is_empty() {
            let (id, name) = (archive.machine_id()?, archive.machine_name()?);
            if filter.machine.as_deref().is_none_or(|wanted| wanted == name || wanted == id.as_str()) {
                for (provider, windows) in reported {
                    let current = windows.into_iter().filter(|window| Quota::is_current(window, now));
                    quota.extend(current.map(|window| Quota::new(provider.clone(), name.clone(), window)));
                }
            }
        }
        Ok(quota)
    }
}
