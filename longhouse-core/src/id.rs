//! Identifiers. Each is its own type, so that a provider's id cannot stand in for ours.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Wraps the id's text.
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            /// The id's text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id! {
    /// A provider's name in lower case, as it is typed on the command line.
    ProviderId
}
text_id! {
    /// The id that a provider gave a session. It is untrusted text, unique within one provider and machine.
    NativeId
}
text_id! {
    /// A computer, named at random on its first run.
    MachineId
}
text_id! {
    /// Longhouse's own id for a session.
    SessionId
}
text_id! {
    /// One execution of a session: a launch, a resume or a Console turn.
    RunId
}
text_id! {
    /// A caller's name for one command. However often it is sent under that name, it runs once.
    RequestId
}

impl SessionId {
    /// The id of a session. It survives a rebuild, and is known before a transcript exists.
    pub fn derive(machine: &MachineId, provider: &ProviderId, native: &NativeId) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("longhouse session id 1");
        for field in [machine.as_str(), provider.as_str(), native.as_str()] {
            hasher.update(&(field.len() as u64).to_le_bytes()).update(field.as_bytes());
        }
        Self::new(&hasher.finalize().to_hex()[..24])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derive(machine: &str, provider: &str, native: &str) -> SessionId {
        SessionId::derive(&MachineId::new(machine), &ProviderId::new(provider), &NativeId::new(native))
    }

    #[test]
    fn session_ids_never_change_between_releases() {
        assert_eq!(derive("m", "p", "n").as_str(), "152c4adac7a6456b3d60f91f");
    }

    #[test]
    fn fields_do_not_run_together() {
        assert_ne!(derive("m", "ab", "c"), derive("m", "a", "bc"));
    }
}
