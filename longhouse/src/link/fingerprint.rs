//! What tells a machine from a copy of its data folder, which has the same id and may have the same token.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use longhouse_agent::Machine;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode};

static SYSTEM_ID: LazyLock<Option<String>> = LazyLock::new(|| system_id().map(|id| digest(&id)));

/// Digests of what a copy does not bring along.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The operating system's own id, where it has one.
    system: Option<String>,
    /// The data folder's inode and time of birth. They outlast a move, and a new container around a volume.
    folder: String,
    /// The host name and the folder's path. They outlast putting a backup in the folder's place.
    address: String,
}

impl Fingerprint {
    /// The fingerprint of this data folder on this system.
    pub fn of(machine: &Machine) -> Self {
        let path = machine.data_folder();
        let path = path.canonicalize_utf8().unwrap_or(path);
        let identity = fs::metadata(&path).ok().map(|folder| {
            let birth = folder.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            format!("{} {}", folder.ino(), birth.unwrap_or_default().as_nanos())
        });
        Self {
            system: SYSTEM_ID.clone(),
            folder: digest(&identity.unwrap_or_default()),
            address: digest(&format!("{} {path}", rustix::system::uname().nodename().to_string_lossy())),
        }
    }

    /// Refuses unless this is the machine that was `known`.
    pub fn require_same_as(&self, known: &Self) -> Result<(), Error> {
        let is_other_system = matches!((&self.system, &known.system), (Some(ours), Some(theirs)) if ours != theirs);
        let way_out = "`longhouse connect` makes it a machine of its own";
        if self.folder != known.folder && (is_other_system || self.address != known.address) {
            Err(Error::refused(
                ErrorCode::MachineCopied,
                format!("this data folder is a copy of another machine's; {way_out}"),
            ))
        } else if is_other_system {
            Err(Error::refused(
                ErrorCode::OtherSystem,
                format!("this data folder was connected under another system; {way_out}"),
            ))
        } else {
            Ok(())
        }
    }
}

fn digest(text: &str) -> String {
    hex::encode(&blake3::derive_key("longhouse fingerprint 1", text.as_bytes())[..12])
}

fn system_id() -> Option<String> {
    let id = if cfg!(target_os = "macos") {
        let listing = Command::new("/usr/sbin/ioreg").args(["-rd1", "-c", "IOPlatformExpertDevice"]).output().ok()?;
        String::from_utf8(listing.stdout).ok()?.lines().find(|line| line.contains("IOPlatformUUID"))?.to_owned()
    } else {
        fs::read_to_string("/etc/machine-id").ok()?
    };
    Some(id.trim().to_owned()).filter(|id| !id.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_a_restore_and_a_new_container_are_the_same_machine_and_a_copy_is_not() {
        let fingerprint = |system: Option<&str>, folder: &str, address: &str| Fingerprint {
            system: system.map(Into::into),
            folder: folder.into(),
            address: address.into(),
        };
        for (caller, refusal) in [
            (fingerprint(Some("s"), "f", "moved"), None),
            (fingerprint(Some("s"), "restored", "a"), None),
            (fingerprint(None, "f", "container"), None),
            (fingerprint(Some("s"), "copied", "elsewhere"), Some(ErrorCode::MachineCopied)),
            (fingerprint(Some("other"), "copied", "a"), Some(ErrorCode::MachineCopied)),
            (fingerprint(Some("other"), "f", "a"), Some(ErrorCode::OtherSystem)),
        ] {
            let verdict = caller.require_same_as(&fingerprint(Some("s"), "f", "a"));
            assert_eq!(verdict.err().map(|error| error.code), refusal, "{caller:?}");
        }
    }
}
