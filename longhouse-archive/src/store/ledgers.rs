//! Each session's counted responses, packed into one value.
//!
//! A report prices every response by its own time and size, and stepping through as many rows would
//! take most of its time.

use longhouse_core::{Billing, ProviderId, QuotaWindow, SessionId, Speed, Tier, Usage};
use longhouse_store::{Error, Row};

use super::listing::{PLACE, branch_member};
use super::responses::{BILLINGS, ChangedResponses, SPEEDS, TIERS, code_of, value_of};
use super::{Catalog, Read, SessionKey};
use crate::error::Result;
use crate::{Filter, Quota};

const SPENDS: &str = "SELECT at, model, tier, input, output, cache_read, cache_write_5m, cache_write_1h, billed_usd,
    speed, searches, billing FROM responses WHERE session = ? AND counted";
/// From this length on, a ledger is amended faster than it is made afresh.
const AMENDED_SPENDS: usize = 256;

const TIER_MASK: u64 = 0b11;
/// In place of a tier, this says that the next number has the tier, the speed, the billing and the searches.
const HAS_DETAILS: u64 = TIER_MASK;
const HAS_TIME: u64 = 1 << 2;
const HAS_BILL: u64 = 1 << 3;
const MODEL_SHIFT: u32 = 4;
const SPEED_SHIFT: u32 = 2;
const BILLING_SHIFT: u32 = 4;
const SEARCHES_SHIFT: u32 = 6;
const CODE_MASK: u64 = 0b11;

/// One response, as counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spend {
    /// A place in [`UsageLedger::models`].
    pub(crate) model: usize,
    /// Nanoseconds since 1970.
    pub(crate) at: Option<i64>,
    pub(crate) tier: Tier,
    pub(crate) usage: Usage,
    pub(crate) speed: Speed,
    pub(crate) searches: u32,
    /// What the record shows of how it was paid for.
    pub(crate) billing: Option<Billing>,
    pub(crate) billed_usd: Option<f64>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct UsageLedger {
    pub(crate) models: Vec<Option<String>>,
    pub(crate) spends: Vec<Spend>,
    /// For a session of another machine, the billing setting there.
    pub(crate) billing: Option<Billing>,
}

/// A ledger, and the session that it belongs to.
#[derive(Debug)]
pub(crate) struct SessionUsage {
    pub(crate) session: SessionKey,
    pub(crate) id: SessionId,
    pub(crate) provider: ProviderId,
    pub(crate) project: Option<String>,
    /// Nanoseconds since 1970.
    pub(crate) last_activity_at: Option<i64>,
    pub(crate) ledger: UsageLedger,
}

impl UsageLedger {
    /// A model's place in the list, to which it is added if need be.
    pub(crate) fn place_of(&mut self, model: Option<&str>) -> usize {
        self.models.iter().rposition(|known| known.as_deref() == model).unwrap_or_else(|| {
            self.models.push(model.map(str::to_owned));
            self.models.len() - 1
        })
    }

    /// From a row of [`SPENDS`]. Its model is added to the list.
    fn spend(&mut self, row: &Row) -> Read<Spend> {
        Ok(Spend {
            at: row.get(0)?,
            model: self.place_of(row.get(1)?),
            tier: value_of(&TIERS, row.get(2)?),
            usage: Usage::new(row.get(3)?, row.get(4)?, row.get(5)?).with_cache_writes(row.get(6)?, row.get(7)?),
            billed_usd: row.get(8)?,
            speed: value_of(&SPEEDS, row.get(9)?),
            searches: row.get(10)?,
            billing: value_of(&BILLINGS, row.get(11)?),
        })
    }

    /// Each spend is a head of flags, its details if it has any, five counts, and then the time and the bill if it has them.
    fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &Spend { model, at, tier, usage, speed, searches, billing, billed_usd } in &self.spends {
            let tier = code_of(&TIERS, tier);
            let details = tier
                | code_of(&SPEEDS, speed) << SPEED_SHIFT
                | code_of(&BILLINGS, billing) << BILLING_SHIFT
                | u64::from(searches) << SEARCHES_SHIFT;
            let head = (model as u64) << MODEL_SHIFT | at.map_or(0, |_| HAS_TIME) | billed_usd.map_or(0, |_| HAS_BILL);
            if details == tier {
                put_varint(&mut bytes, head | tier);
            } else {
                put_varint(&mut bytes, head | HAS_DETAILS);
                put_varint(&mut bytes, details);
            }
            let Usage { input, output, cache_read, cache_write_5m, cache_write_1h, .. } = usage;
            for number in [input, output, cache_read, cache_write_5m, cache_write_1h] {
                put_varint(&mut bytes, number);
            }
            bytes.extend(at.map(i64::to_le_bytes).into_iter().chain(billed_usd.map(f64::to_le_bytes)).flatten());
        }
        bytes
    }

    fn unpack(models: Vec<Option<String>>, mut bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes;
        let mut spends = Vec::with_capacity(bytes.len() / 16);
        while !bytes.is_empty() {
            let head = varint(bytes)?;
            let details = if head & TIER_MASK == HAS_DETAILS { varint(bytes)? } else { head & TIER_MASK };
            spends.push(Spend {
                model: usize::try_from(head >> MODEL_SHIFT).ok().filter(|place| *place < models.len())?,
                tier: *TIERS.get((details & TIER_MASK) as usize)?,
                speed: value_of(&SPEEDS, (details >> SPEED_SHIFT) & CODE_MASK),
                billing: value_of(&BILLINGS, (details >> BILLING_SHIFT) & CODE_MASK),
                searches: u32::try_from(details >> SEARCHES_SHIFT).ok()?,
                usage: Usage::new(varint(bytes)?, varint(bytes)?, varint(bytes)?)
                    .with_cache_writes(varint(bytes)?, varint(bytes)?),
                at: if head & HAS_TIME == 0 { None } else { Some(i64::from_le_bytes(word(bytes)?)) },
                billed_usd: if head & HAS_BILL == 0 { None } else { Some(f64::from_le_bytes(word(bytes)?)) },
            });
        }
        Some(Self { models, spends, billing: None })
    }

    /// From a row that starts with `models`, `spends` and the scope's `billing`.
    fn read(row: &Row) -> Read<Self> {
        let ledger = Self::unpack(row.json(0)?, row.get(1)?);
        let damaged = || Error::Damaged("a session's usage cannot be read; a rebuild makes it again".into());
        Ok(Self { billing: value_of(&BILLINGS, row.get(2)?), ..ledger.ok_or_else(damaged)? })
    }
}

fn put_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn word(bytes: &mut &[u8]) -> Option<[u8; 8]> {
    bytes.split_off(..8)?.try_into().ok()
}

impl Catalog {
    /// Brings a session's ledger into line with the responses that are counted for it.
    pub(crate) fn update_ledger(&self, session: SessionKey, changed: ChangedResponses) -> Result<()> {
        let amended = match changed {
            ChangedResponses::None => return Ok(()),
            ChangedResponses::One(key) => self.amended_ledger(session, key)?,
            ChangedResponses::Any => None,
        };
        let ledger = match amended {
            Some(ledger) => ledger,
            None => {
                let mut ledger = UsageLedger::default();
                ledger.spends = self.all(&format!("{SPENDS} ORDER BY key"), [session], |row| ledger.spend(row))?;
                ledger
            }
        };
        if ledger.spends.is_empty() {
            return self.defer("DELETE FROM ledgers WHERE session = ?", [session]);
        }
        let sql = "INSERT INTO ledgers VALUES (?1, ?2, ?3)
                   ON CONFLICT (session) DO UPDATE SET models = ?2, spends = ?3 
                   WHERE ledgers.models <> ?2 OR ledgers.spends <> ?3";
        self.defer(sql, (session, super::Json(&ledger.models), ledger.pack()))
    }

    /// The stored ledger, with one response added or replaced. `None` if it is better made afresh.
    fn amended_ledger(&self, session: SessionKey, key: i64) -> Result<Option<UsageLedger>> {
        let Some(mut ledger) = self.ledger(session).ok().filter(|ledger| ledger.spends.len() >= AMENDED_SPENDS) else {
            return Ok(None);
        };
        let sql = "SELECT count(*), count(CASE WHEN key < ?2 THEN 1 END) FROM responses WHERE session = ?1 AND counted";
        let (count, place): (u32, u32) = self.one(sql, (session, key), |row| Ok((row.get(0)?, row.get(1)?)))?;
        let spend = self.first(&format!("{SPENDS} AND key = ?"), (session, key), |row| ledger.spend(row))?;
        match (spend, (count as usize).checked_sub(ledger.spends.len())) {
            (Some(spend), Some(0)) => ledger.spends[place as usize] = spend,
            (Some(spend), Some(1)) => ledger.spends.insert(place as usize, spend),
            _ => return Ok(None),
        }
        // Models are listed in the order of their first use.
        let mut renumbered = UsageLedger::default();
        for spend in &mut ledger.spends {
            spend.model = renumbered.place_of(ledger.models[spend.model].as_deref());
        }
        Ok(Some(UsageLedger { spends: ledger.spends, ..renumbered }))
    }

    pub(crate) fn ledger(&self, session: SessionKey) -> Result<UsageLedger> {
        let sql = "SELECT models, spends, sc.billing FROM ledgers JOIN sessions s ON s.id = session
                   JOIN scopes sc ON sc.id = s.scope WHERE session = ?";
        Ok(self.first(sql, [session], UsageLedger::read)?.unwrap_or_default())
    }

    /// Passes on the usage of each session of the filter's provider, project, machine and branch.
    pub(crate) fn each_session_usage(&self, filter: &Filter, mut each: impl FnMut(&SessionUsage)) -> Result<()> {
        let sql = format!(
            "SELECT models, spends, sc.billing, s.id, s.public_id, sc.provider, s.project, s.last_activity_at
             FROM ledgers CROSS JOIN sessions s ON s.id = session CROSS JOIN scopes sc ON sc.id = s.scope
             WHERE {PLACE} AND (CAST(?5 AS TEXT) IS NULL OR instr(s.summary, ?5) > 0)"
        );
        let (owner, provider, project, machine) = self.place_arguments(filter)?;
        self.all(&sql, (owner, provider, project, machine, filter.branch.as_deref().map(branch_member)), |row| {
            let session = row.get(3)?;
            let project = row.get(6)?;
            let last_activity_at = row.get(7)?;
            let id = SessionId::new(row.get::<String>(4)?);
            let provider = ProviderId::new(row.get::<String>(5)?);
            UsageLedger::read(row)
                .map(|ledger| each(&SessionUsage { session, id, provider, project, last_activity_at, ledger }))
        })
    }

    /// The last reading of each limit in each session. A limit is an account's, whatever the project.
    pub(crate) fn quota_readings(&self, filter: &Filter) -> Result<Vec<Quota>> {
        let sql = format!(
            "SELECT s.quota, sc.provider, m.name FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
             CROSS JOIN machines m ON m.owner = sc.owner AND m.id = sc.machine WHERE s.quota IS NOT NULL AND {PLACE}"
        );
        let filter = Filter { project: None, ..filter.clone() };
        let sessions: Vec<Vec<_>> = self.all(&sql, self.place_arguments(&filter)?, |row| {
            let (provider, machine): (_, String) = (ProviderId::new(row.get::<String>(1)?), row.get(2)?);
            let reading = |window| Quota::new(provider.clone(), machine.clone(), window);
            Ok(row.json::<Vec<QuotaWindow>>(0)?.into_iter().map(reading).collect())
        })?;
        Ok(sessions.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_survives_packing_and_a_torn_one_is_refused() {
        let mut ledger = UsageLedger::default();
        for (step, count) in [0, 127, 128, 1 << 35, u64::MAX].into_iter().cycle().take(30).enumerate() {
            let model = ledger.place_of((step > 0).then(|| step.to_string()).as_deref());
            let usage = Usage::new(count, 1, count / 3).with_cache_writes(count / 7, 2);
            let at = (step % 2 == 0).then_some(count as i64);
            let billed_usd = (step % 4 < 2).then_some(0.25);
            let speed = SPEEDS[step / 3 % 3];
            let billing = BILLINGS[step / 9 % 3];
            let searches = if step % 7 == 6 { count as u32 } else { 0 };
            ledger.spends.push(Spend { model, at, tier: TIERS[step % 3], usage, speed, searches, billing, billed_usd });
        }
        let models = ledger.models.clone();
        let bytes = ledger.pack();
        assert_eq!(UsageLedger::unpack(models.clone(), &bytes[..bytes.len() - 1]), None);
        assert_eq!(UsageLedger::unpack(Vec::new(), &bytes), None);
        assert_eq!(UsageLedger::unpack(models, &bytes), Some(ledger));
    }
}
