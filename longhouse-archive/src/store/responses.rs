//! What each model response spent, and which session it is counted for.

use std::collections::BTreeSet;

use longhouse_core::{Billing, NativeId, ProviderId, Response, Speed, Tier, Usage};

use super::{Catalog, SessionKey, nanos};
use crate::error::Result;

// Each value is stored as its place in one of these lists, so a list may only grow at its end.
pub(super) const TIERS: [Tier; 3] = [Tier::Estimated, Tier::TurnEnded, Tier::Reported];
pub(super) const SPEEDS: [Speed; 3] = [Speed::Standard, Speed::Fast, Speed::Flex];
pub(super) const BILLINGS: [Option<Billing>; 3] = [None, Some(Billing::Subscription), Some(Billing::Api)];

/// The number under which a value of one of the lists is stored.
pub(super) fn code_of<T: PartialEq>(list: &[T], value: T) -> u64 {
    list.iter().position(|known| *known == value).unwrap_or_default() as u64
}

/// The value of a stored number. One that is not in the list stands for the first.
pub(super) fn value_of<T: Copy>(list: &[T], code: u64) -> T {
    usize::try_from(code).ok().and_then(|place| list.get(place)).copied().unwrap_or(list[0])
}

/// A response that waits to be stored.
pub(crate) struct PendingResponse {
    key: i64,
    session: SessionKey,
    response: Response,
}

/// Which of a session's responses may differ from its ledger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ChangedResponses {
    #[default]
    None,
    /// The one with this key.
    One(i64),
    Any,
}

impl ChangedResponses {
    pub(crate) fn add(&mut self, response: &PendingResponse) {
        let only = Self::One(response.key);
        *self = if *self == Self::None || *self == only { only } else { Self::Any };
    }
}

impl Catalog {
    pub(crate) fn pending(&self, provider: &ProviderId, session: SessionKey, response: Response) -> PendingResponse {
        // A session that is resumed on another machine brings its responses along.
        let mut digest = [0; 8];
        blake3::Hasher::new()
            .update(&self.owner.to_le_bytes())
            .update(provider.as_str().as_bytes())
            .update(response.id.as_bytes())
            .finalize_xof()
            .fill(&mut digest);
        PendingResponse { key: i64::from_le_bytes(digest), session, response }
    }

    /// Keys are random, so in their order each page of a large index is read and written only once.
    pub(crate) fn put_responses(&self, mut responses: Vec<PendingResponse>) -> Result<()> {
        responses.sort_by_key(|pending| pending.key);
        responses.into_iter().try_for_each(|pending| self.put_response(pending))
    }

    fn put_response(&self, PendingResponse { key, session, response }: PendingResponse) -> Result<()> {
        let Usage { input, output, cache_read, cache_write_5m, cache_write_1h, .. } = response.usage;
        let [input, output, cache_read, cache_write_5m, cache_write_1h] =
            [input, output, cache_read, cache_write_5m, cache_write_1h]
                .map(|count| i64::try_from(count).unwrap_or(i64::MAX));
        self.run(
            "INSERT INTO responses (session, key, shared, counted, at, model, tier, input, output, cache_read,
                 cache_write_5m, cache_write_1h, billed_usd, speed, searches, billing)
             VALUES (?1, ?2, false, true, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
             ON CONFLICT (session, key) DO UPDATE SET at = coalesce(?3, responses.at), model = ?4, tier = ?5, input = ?6, output = ?7, cache_read = ?8,
                 cache_write_5m = ?9, cache_write_1h = ?10, billed_usd = ?11, speed = ?12, searches = ?13, billing = ?14
             WHERE (?5, ?7) >= (responses.tier, responses.output)",
            (
                session,
                key,
                nanos(response.at),
                &response.model,
                code_of(&TIERS, response.tier),
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                response.billed_usd,
                code_of(&SPEEDS, response.speed),
                response.searches,
                code_of(&BILLINGS, response.billing),
            ),
        )?;
        if response.relayed {
            self.run("UPDATE responses SET relayed = true WHERE session = ? AND key = ?", (session, key))?;
        }
        if self.any("SELECT 1 FROM responses WHERE key = ? AND session <> ?", (key, session))? {
            self.run("UPDATE responses SET shared = true WHERE key = ?", [key])?;
        }
        Ok(())
    }

    /// Counts each response that `session` shares for the first opened of its holders, and returns those holders.
    /// One that only relays it comes last.
    pub(crate) fn assign_shared_responses(&self, session: SessionKey) -> Result<BTreeSet<SessionKey>> {
        self.all(
            "UPDATE responses SET counted = (session = (
                 SELECT s.id FROM responses holder JOIN sessions s ON s.id = holder.session
                 WHERE holder.key = responses.key ORDER BY holder.relayed, s.opened_at NULLS FIRST,
                     s.last_activity_at NULLS FIRST, s.native_id, s.public_id LIMIT 1))
             WHERE key IN (SELECT key FROM responses WHERE session = ? AND shared)
             RETURNING session",
            [session],
            |row| row.get(0),
        )
    }

    /// The session that made the last of the responses which this one only copied.
    pub(crate) fn copied_from(&self, session: SessionKey) -> Result<Option<NativeId>> {
        self.first(
            "SELECT maker.native_id FROM responses mine JOIN responses made USING (key)
             JOIN sessions maker ON maker.id = made.session JOIN sessions copier ON copier.id = mine.session
             WHERE mine.session = ? AND mine.shared AND NOT mine.counted AND made.counted AND NOT mine.relayed
               AND maker.native_id <> copier.native_id
             ORDER BY mine.at DESC NULLS LAST, maker.opened_at DESC NULLS LAST LIMIT 1",
            [session],
            |row| row.get::<String>(0).map(NativeId::new),
        )
    }
}
