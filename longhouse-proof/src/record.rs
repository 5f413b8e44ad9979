//! A proof: one attempt, named by the digest of its canonical JSON.

use std::borrow::Cow;
use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use longhouse_core::ProviderId;
use longhouse_core::control::Mode;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{Digest, Rejection};

/// The version of proofs, bundles and reports.
pub const SCHEMA_VERSION: u32 = 1;

/// The role of the receipt for an attempt's cleanup, which every proof cites.
pub(crate) const CLEANUP_ROLE: &str = "cleanup";

const MAX_RECORD_BYTES: usize = 256 << 10;
const MAX_TEXT_BYTES: usize = 512;
/// How far ahead of ours another machine's clock may be.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// What was tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProofSubject")]
pub struct Subject {
    /// The provider.
    pub provider: ProviderId,
    /// Its CLI's version. Unknown only if the attempt came to no verdict.
    pub provider_version: Option<String>,
    /// Its CLI's executable. Unknown only if the attempt came to no verdict.
    pub executable_digest: Option<Digest>,
    /// The Longhouse build.
    pub longhouse_build: String,
    /// Longhouse's code for this provider.
    pub adapter_digest: Digest,
    /// The operating system and processor.
    pub platform: String,
    /// The mode of the session.
    pub mode: Mode,
}

/// What was checked, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProofClaim")]
pub struct Claim {
    /// The scenario that was run.
    pub scenario: String,
    /// Its revision.
    pub scenario_revision: u32,
    /// The code that judged it.
    pub oracle_digest: Digest,
    /// One of its assertions.
    pub assertion: String,
    /// The way in which it was run, if it has several.
    pub variant: Option<String>,
    /// The result.
    pub outcome: ProofOutcome,
}

/// The result of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProofOutcome {
    /// The assertion held.
    Pass,
    /// The CLI ran, and the assertion did not hold.
    SemanticFail,
    /// The run broke down, as when a CLI hangs at its start.
    InfrastructureError,
    /// It could not be run, as when the CLI is absent.
    Blocked,
    /// It was not run.
    Skipped,
}

/// How real an attempt was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceClass {
    /// A stand-in for the CLI.
    Hermetic,
    /// The real CLI and a scripted model.
    LiveNoToken,
    /// The real CLI and a real model.
    LiveToken,
}

/// All of a proof but its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// What was tested.
    #[serde(flatten)]
    pub subject: Subject,
    /// What was checked.
    #[serde(flatten)]
    pub claim: Claim,
    /// How real it was.
    pub evidence_class: EvidenceClass,
    /// When it ended.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub generated_at: Timestamp,
    /// The program that ran it.
    pub producer: String,
    /// Shared by the proofs of one run of that program.
    pub invocation_id: String,
}

/// An entry of a proof's manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Artifact {
    /// What it is to the attempt. Unique within a proof.
    pub role: String,
    /// Its digest.
    pub sha256: Digest,
    /// Its length in bytes.
    pub length: u64,
    /// Its media type, as its producer gave it.
    pub media_type: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct ProofFields {
    schema_version: u32,
    #[serde(flatten)]
    attempt: Attempt,
    evidence: Vec<Artifact>,
}

/// One immutable attempt. It serialises as its fields and its `id`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    id: Digest,
    fields: ProofFields,
    /// Kept, because another producer may add fields or spell a time differently.
    canonical: String,
}

impl Proof {
    /// The SHA-256 of its JSON, with sorted keys, no whitespace and no `id`.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// What it says.
    pub fn attempt(&self) -> &Attempt {
        &self.fields.attempt
    }

    /// Its manifest.
    pub fn evidence(&self) -> &[Artifact] {
        &self.fields.evidence
    }

    pub(crate) fn canonical(&self) -> &str {
        &self.canonical
    }

    pub(crate) fn outcome(&self) -> ProofOutcome {
        self.attempt().claim.outcome
    }

    pub(crate) fn is_future_dated(&self, now: Timestamp) -> bool {
        self.attempt().generated_at.duration_since(now) > CLOCK_SKEW
    }

    pub(crate) fn new(attempt: Attempt, evidence: Vec<Artifact>) -> Result<Self, Rejection> {
        let fields = ProofFields { schema_version: SCHEMA_VERSION, attempt, evidence };
        Self::from_canonical(canonical(serde_json::to_value(fields).map_err(Rejection::invalid)?))
    }

    /// Reads a proof as it is sent, with the id that it claims.
    pub(crate) fn from_json(mut json: Value) -> Result<Self, Rejection> {
        let id = json.as_object_mut().and_then(|fields| fields.remove("id")).unwrap_or_default();
        let id = Digest::deserialize(id).map_err(|error| Rejection::invalid(format!("a proof's `id`: {error}")))?;
        let canonical = canonical(json);
        if Digest::of(&canonical) == id { Self::from_canonical(canonical) } else { Err(Rejection::Altered(id)) }
    }

    pub(crate) fn from_canonical(canonical: String) -> Result<Self, Rejection> {
        if canonical.len() > MAX_RECORD_BYTES {
            return Err(Rejection::TooLarge("256 KiB of JSON in one proof"));
        }
        let id = Digest::of(&canonical);
        let invalid = |why: &dyn std::fmt::Display| Rejection::invalid(format!("proof {id}: {why}"));
        let fields: ProofFields = serde_json::from_str(&canonical).map_err(|error| invalid(&error))?;
        fields.check().map_err(|why| invalid(&why))?;
        Ok(Self { id, fields, canonical })
    }
}

fn canonical(mut json: Value) -> String {
    json.sort_all_objects();
    json.to_string()
}

impl ProofFields {
    fn check(&self) -> Result<(), &'static str> {
        let Attempt { subject, claim, producer, invocation_id, .. } = &self.attempt;
        let mut texts = [&subject.longhouse_build, &subject.platform, &claim.scenario, &claim.assertion, producer]
            .into_iter()
            .chain([invocation_id])
            .chain(&subject.provider_version)
            .chain(&claim.variant)
            .chain(self.evidence.iter().flat_map(|artifact| [&artifact.role, &artifact.media_type]))
            .map(String::as_str)
            .chain([subject.provider.as_str()]);
        let roles: HashSet<_> = self.evidence.iter().map(|artifact| artifact.role.as_str()).collect();
        let is_verdict = matches!(claim.outcome, ProofOutcome::Pass | ProofOutcome::SemanticFail);
        if self.schema_version != SCHEMA_VERSION {
            Err("its `schema_version` is not one that this release reads")
        } else if texts.any(|text| text.is_empty() || text.len() > MAX_TEXT_BYTES || text.contains(char::is_control)) {
            Err("each text must have 1 to 512 bytes, and no control character")
        } else if is_verdict && (subject.provider_version.is_none() || subject.executable_digest.is_none()) {
            Err("a pass or a semantic failure must name the CLI's version and digest")
        } else if !roles.contains(CLEANUP_ROLE) {
            Err("its evidence has no `cleanup` receipt")
        } else if roles.len() < self.evidence.len() {
            Err("two of its artifacts have the same role")
        } else {
            Ok(())
        }
    }
}

impl Serialize for Proof {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields: serde_json::Map<_, _> =
            serde_json::from_str(&self.canonical).map_err(serde::ser::Error::custom)?;
        fields.insert("id".to_owned(), self.id.to_string().into());
        fields.serialize(serializer)
    }
}

/// Fails unless the content gives the id.
impl<'de> Deserialize<'de> for Proof {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Proof {
    fn schema_name() -> Cow<'static, str> {
        "Proof".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        /// One immutable attempt. Another producer may have added fields.
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct WithId {
            id: Digest,
            #[serde(flatten)]
            fields: ProofFields,
        }
        WithId::json_schema(generator)
    }
}
