//! Queries. Every record that they return has been rehashed.

use longhouse_core::ProviderId;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, params};

use super::{COLUMNS, columns};
use crate::{Artifact, Digest, Proof, ProofStore, Requirement, StoreError};

/// A row of the store.
#[derive(Clone)]
pub(crate) struct Stored {
    /// As it is stored, so not always a digest.
    pub(crate) id: String,
    /// `None` if the row has been altered.
    pub(crate) proof: Option<Proof>,
    pub(crate) is_semantic_fail: bool,
    pub(crate) is_local: bool,
    pub(crate) is_published: bool,
}

/// Which attempts at a requirement to read.
#[derive(Clone, Copy)]
pub(crate) struct Attempts<'a> {
    pub(crate) at: &'a Requirement,
    /// Only those on this version of the CLI.
    pub(crate) version: Option<&'a str>,
    pub(crate) with_stand_ins: bool,
    pub(crate) order: Order,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    NewestFirst,
    /// Unlike dates, this survives a clock that is set back.
    LastKeptFirst,
}

type Found<T> = Result<Option<T>, StoreError>;

impl ProofStore {
    /// Shows `visit` one attempt after another, until it returns something.
    pub(crate) fn find_attempt<T>(&self, attempts: Attempts, visit: impl FnMut(Stored) -> Found<T>) -> Found<T> {
        let Attempts { at, version, with_stand_ins, order } = attempts;
        let order = match order {
            Order::NewestFirst => "generated_at DESC, sequence DESC",
            Order::LastKeptFirst => "sequence DESC",
        };
        let clauses = format!(
            "WHERE provider = ?1 AND scenario = ?2 AND assertion = ?3 AND variant IS ?4
             AND (?5 IS NULL OR provider_version = ?5) AND (?6 OR NOT is_stand_in) ORDER BY {order}"
        );
        let parameters = params![at.provider.as_str(), at.scenario, at.assertion, at.variant, version, with_stand_ins];
        self.find(&clauses, parameters, visit)
    }

    /// The versions of a provider's CLI that have ever had a semantic failure, here or elsewhere.
    pub fn failed_versions(&self, provider: &ProviderId) -> Result<Vec<String>, StoreError> {
        let mut query = self.database.prepare(
            "SELECT DISTINCT provider_version FROM proofs
             WHERE provider = ? AND is_semantic_fail AND provider_version IS NOT NULL",
        )?;
        Ok(query.query_map([provider.as_str()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The intact proof that was last made here of each claim.
    pub(crate) fn last_made_here(&self) -> Result<Vec<Proof>, StoreError> {
        let clauses = "WHERE sequence IN (
                SELECT max(sequence) FROM proofs WHERE id IN (SELECT proof_id FROM origins WHERE is_local)
                GROUP BY provider, scenario, assertion, variant
            ) ORDER BY sequence";
        let mut proofs = Vec::new();
        self.find(clauses, [], |stored| {
            proofs.extend(stored.proof);
            Ok(None::<()>)
        })?;
        Ok(proofs)
    }

    pub(crate) fn first_attempt(&self, attempts: Attempts) -> Found<Stored> {
        self.find_attempt(attempts, |stored| Ok(Some(stored)))
    }

    pub(crate) fn proof(&self, id: Digest) -> Found<Stored> {
        self.find("WHERE id = ?", [id.to_string()], |stored| Ok(Some(stored)))
    }

    /// The manifest entry of an intact proof that cites this blob.
    pub(crate) fn citation(&self, digest: Digest) -> Found<Artifact> {
        self.find("WHERE id IN (SELECT proof_id FROM citations WHERE sha256 = ?)", [digest.to_string()], |stored| {
            Ok(stored.proof.iter().flat_map(Proof::evidence).find(|artifact| artifact.sha256 == digest).cloned())
        })
    }

    /// Takes each provider's newest proof, then each one's second, and so on. Returns them newest first.
    pub(crate) fn newest_by_provider(&self, limit: usize) -> Result<Vec<Stored>, StoreError> {
        let clauses = "WHERE sequence IN (
                SELECT sequence FROM proofs
                ORDER BY row_number() OVER (PARTITION BY provider ORDER BY generated_at DESC, sequence DESC),
                         generated_at DESC
                LIMIT ?)
            ORDER BY generated_at DESC, sequence DESC";
        let mut all = Vec::new();
        self.find::<()>(clauses, [limit as i64], |stored| {
            all.push(stored);
            Ok(None)
        })?;
        Ok(all)
    }

    pub(crate) fn each_proof(&self, mut visit: impl FnMut(Stored) -> Result<(), StoreError>) -> Result<(), StoreError> {
        self.find::<()>("ORDER BY sequence", [], |stored| visit(stored).map(|()| None)).map(drop)
    }

    fn find<T>(&self, clauses: &str, parameters: impl Params, mut visit: impl FnMut(Stored) -> Found<T>) -> Found<T> {
        let origin = "EXISTS (SELECT 1 FROM origins WHERE proof_id = id AND is_local =";
        let query = format!("SELECT {COLUMNS}, {origin} 1), {origin} 0) FROM proofs {clauses}");
        let mut statement = self.database.prepare_cached(&query)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            if let Some(found) = visit(stored(row)?)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(crate) fn count(&self) -> Result<usize, StoreError> {
        Ok(self.database.query_row("SELECT count(*) FROM proofs", [], |row| row.get::<_, u32>(0))? as usize)
    }

    pub(crate) fn inline_blob(&self, digest: Digest) -> Found<Vec<u8>> {
        let mut statement = self.database.prepare_cached("SELECT bytes FROM blobs WHERE sha256 = ?")?;
        Ok(statement.query_row([digest.to_string()], |row| row.get(0)).optional()?)
    }

    pub(crate) fn is_attested(&self, digest: Digest) -> Result<bool, StoreError> {
        Ok(self.database.prepare_cached("SELECT 1 FROM attestations WHERE sha256 = ?")?.exists([digest.to_string()])?)
    }

    pub(crate) fn is_indexed(&self, blob: Digest, proof: Digest) -> Result<bool, StoreError> {
        let mut statement =
            self.database.prepare_cached("SELECT 1 FROM citations WHERE sha256 = ? AND proof_id = ?")?;
        Ok(statement.exists([blob.to_string(), proof.to_string()])?)
    }

    pub(crate) fn inline_blob_names(&self) -> Result<Vec<String>, StoreError> {
        self.texts("SELECT sha256 FROM blobs ORDER BY sha256")
    }

    /// The ids of proofs that came here and are no longer stored.
    pub(crate) fn lost_proofs(&self) -> Result<Vec<String>, StoreError> {
        self.texts("SELECT proof_id FROM origins UNION SELECT proof_id FROM citations EXCEPT SELECT id FROM proofs")
    }

    fn texts(&self, query: &str) -> Result<Vec<String>, StoreError> {
        Ok(self.database.prepare(query)?.query_map([], |row| text(row, 0))?.collect::<Result<_, _>>()?)
    }
}

fn stored(row: &Row) -> rusqlite::Result<Stored> {
    let is_as_written = |(index, value): (usize, &Value)| row.get_ref(index).is_ok_and(|found| found == value.into());
    let proof = Proof::from_canonical(text(row, 9)?).ok();
    Ok(Stored {
        id: text(row, 0)?,
        proof: proof.filter(|proof| columns(proof).iter().enumerate().all(is_as_written)),
        is_semantic_fail: row.get(7)?,
        is_local: row.get(10)?,
        is_published: row.get(11)?,
    })
}

/// Damaged text is something to report, so it must not fail the query.
fn text(row: &Row, index: usize) -> rusqlite::Result<String> {
    Ok(match row.get_ref(index)? {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        _ => String::new(),
    })
}
