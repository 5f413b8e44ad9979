//! What each part says about its session, and the rule that merges them into one summary.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::control::Mode;
use crate::opening::{Opening, Strength, one_line};
use crate::{CarriedFrom, Event, NativeId, ProviderId, QuotaWindow, Role, SessionId, Tie, Tier, Usage};

const MAX_TITLE_CHARS: usize = 500;

/// What one part has said about its session so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Facts {
    /// Set it once a record proves that there is a session. Without that, the bytes are kept but
    /// nothing is listed.
    pub is_session: bool,
    /// The folder that it was started in.
    pub cwd: Option<String>,
    /// The version-control branch.
    pub branch: Option<String>,
    /// The URL of the repository's remote, if the provider recorded it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// The model that answered last.
    pub model: Option<String>,
    /// The session that it came from.
    pub parent: Option<Parent>,
    /// When the part was begun. Of sessions that hold one response, the first opened made it.
    pub opened_at: Option<Timestamp>,
    /// Clues to lineage that only mean something beside another session's.
    pub ties: BTreeSet<Tie>,
    /// The subscription's limits, as last reported.
    pub quota: Vec<QuotaWindow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) carried_from: Option<CarriedFrom>,
    title: Option<(u8, String)>,
    opening: Opening,
    started_at: Option<Timestamp>,
    rough_start: Option<Timestamp>,
    last_activity_at: Option<Timestamp>,
}

impl Facts {
    /// Offers a title that the provider stored. The highest rank wins, and then the last offered.
    pub fn offer_title(&mut self, rank: u8, title: &str) {
        if self.title.as_ref().is_none_or(|(held, _)| rank >= *held)
            && let Some(title) = one_line(title, MAX_TITLE_CHARS)
        {
            self.title = Some((rank, title));
        }
    }

    /// Says what the person asked for, where a prompt wraps that in the provider's own words. It
    /// counts as a prompt would: the first task is the title, unless one is stored.
    pub fn offer_task(&mut self, task: &str) {
        self.opening.offer(Strength::Task, task);
    }

    /// Says that all prompts so far were taken back, so that none of them is the title.
    pub fn withdraw_task(&mut self) {
        self.opening = Opening::default();
    }

    /// Widens the span in which the session was active.
    pub fn note_activity(&mut self, at: Timestamp) {
        self.started_at = Some(self.started_at.map_or(at, |held| held.min(at)));
        self.last_activity_at = self.last_activity_at.max(Some(at));
    }

    /// Notes activity whose time was rounded down. It is the start only if no part has an exact time.
    pub fn note_rough_activity(&mut self, at: Timestamp) {
        self.rough_start = Some(self.rough_start.map_or(at, |held| held.min(at)));
        self.last_activity_at = self.last_activity_at.max(Some(at));
    }

    pub(crate) fn note_event(&mut self, event: &Event) {
        self.opening.note(event);
    }
}

/// A claim that a session came from another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parent {
    /// The other session.
    pub native_id: NativeId,
    /// What this session is to it.
    pub relation: Relation,
    /// How good the claim is.
    pub basis: LinkBasis,
}

impl Parent {
    /// Makes a claim.
    pub fn new(native_id: NativeId, relation: Relation, basis: LinkBasis) -> Self {
        Self { native_id, relation, basis }
    }
}

/// What a session is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relation {
    /// The parent's model started it, with a task.
    Subagent,
    /// It began with the parent's history.
    Fork,
}

/// The ground for a [`Parent`] claim, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LinkBasis {
    /// The two sessions share content.
    Inferred,
    /// The file lies in the parent's folder.
    Location,
    /// The provider wrote the link down.
    Recorded,
}

/// A session as its evidence describes it. What is unknown is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Summary {
    /// Who wrote it.
    pub provider: ProviderId,
    /// The provider's id for it.
    pub native_id: NativeId,
    /// The provider's id for its parent. Claims that conflict give none.
    pub parent_native_id: Option<NativeId>,
    /// What it is to its parent.
    pub relation: Option<Relation>,
    /// The ground for that link.
    pub link_basis: Option<LinkBasis>,
    /// The session of another provider whose conversation it goes on with. It keeps that one's title.
    pub continued_from: Option<SessionId>,
    /// The stored title, or else the start of the first task that the person gave.
    pub title: Option<String>,
    /// Whether someone gave it that title, as opposed to its being the first task.
    pub titled: bool,
    /// The folder that it was started in.
    pub cwd: Option<String>,
    /// The version-control branch.
    pub branch: Option<String>,
    /// The model that answered last.
    pub model: Option<String>,
    /// Its earliest activity.
    #[cfg_attr(feature = "schema", schemars(with = "Option<crate::schema::DateTime>"))]
    pub started_at: Option<Timestamp>,
    /// Its latest activity. The time of an import or a copy is never activity.
    #[cfg_attr(feature = "schema", schemars(with = "Option<crate::schema::DateTime>"))]
    pub last_activity_at: Option<Timestamp>,
    /// What it spent itself: every branch, but neither its children nor inherited history.
    pub usage: Option<Usage>,
    /// The least reliable of the counts in `usage`.
    pub usage_tier: Option<Tier>,
    /// How Longhouse last ran it, as its journal says. `None` for a Shadow session.
    #[serde(default, skip_serializing)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub managed_as: Option<Mode>,
}

impl Summary {
    /// Merges the facts of a session's parts, given by name and then oldest generation first.
    pub fn merge(provider: ProviderId, native_id: NativeId, parts: &[(Role, Facts)]) -> Self {
        let mut ranked: Vec<&(Role, Facts)> = parts.iter().rev().collect();
        ranked.sort_by_key(|(role, _)| Reverse(*role));
        let best = |field: fn(&Facts) -> &Option<String>| ranked.iter().find_map(|(_, facts)| field(facts).clone());

        // The strongest opening of the fullest kind of part, and of those the earliest.
        let openings = ranked.iter().filter_map(|(role, facts)| Some((facts.opening.best()?, *role, facts.started_at)));
        let opening = openings.min_by_key(|((strength, _), role, start)| (Reverse((*strength, *role)), *start));

        let titles = ranked.iter().filter_map(|(_, facts)| facts.title.as_ref());
        let stored = titles.min_by_key(|(rank, _)| Reverse(*rank)).map(|(_, title)| title.clone());
        let own_clock = parts.iter().any(|(role, facts)| *role > Role::Index && facts.started_at.is_some());
        // An index's times count only where no other part has any.
        let clocks = || parts.iter().filter(|(role, _)| !own_clock || *role > Role::Index).map(|(_, facts)| facts);
        let exact_start = clocks().filter_map(|facts| facts.started_at).min();

        let claims =
            || parts.iter().filter_map(|(_, facts)| facts.parent.as_ref()).filter(|p| p.native_id != native_id);
        let strongest = claims().max_by_key(|claim| claim.basis);
        let undisputed = strongest
            .filter(|best| claims().all(|other| other.basis < best.basis || other.native_id == best.native_id));

        let mut summary = Self {
            continued_from: None,
            parent_native_id: undisputed.map(|parent| parent.native_id.clone()),
            relation: strongest.map(|parent| parent.relation),
            link_basis: undisputed.map(|parent| parent.basis),
            titled: stored.is_some(),
            title: stored.or_else(|| opening.map(|((_, text), ..)| text.to_owned())),
            cwd: best(|facts| &facts.cwd),
            branch: best(|facts| &facts.branch),
            model: best(|facts| &facts.model),
            started_at: exact_start.or_else(|| clocks().filter_map(|facts| facts.rough_start).min()),
            last_activity_at: clocks().filter_map(|facts| facts.last_activity_at).max(),
            managed_as: ranked.iter().find_map(|(_, facts)| facts.mode),
            usage: None,
            usage_tier: None,
            provider,
            native_id,
        };
        if let Some(origin) = parts.iter().find_map(|(_, facts)| facts.carried_from.as_ref()) {
            origin.describe(&mut summary);
        }
        summary
    }

    /// Takes a parent that was found from outside the session, unless its own evidence speaks of one.
    pub fn adopt(&mut self, parent: &Parent) {
        if self.relation.is_none() {
            self.parent_native_id = Some(parent.native_id.clone());
            self.relation = Some(parent.relation);
            self.link_basis = Some(parent.basis);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge(parts: &[(Role, Facts)]) -> Summary {
        Summary::merge(ProviderId::new("p"), NativeId::new("child"), parts)
    }

    fn claim(parent: &str, basis: LinkBasis) -> (Role, Facts) {
        let parent = Some(Parent::new(NativeId::new(parent), Relation::Subagent, basis));
        (Role::Transcript, Facts { parent, ..Facts::default() })
    }

    #[test]
    fn the_better_founded_parent_wins() {
        let summary = merge(&[claim("a", LinkBasis::Recorded), claim("b", LinkBasis::Location)]);
        assert_eq!(summary.parent_native_id, Some(NativeId::new("a")));
    }

    #[test]
    fn equal_claims_that_differ_give_no_link() {
        let summary = merge(&[claim("a", LinkBasis::Recorded), claim("b", LinkBasis::Recorded)]);
        assert_eq!((summary.parent_native_id, summary.relation), (None, Some(Relation::Subagent)));
    }

    #[test]
    fn a_session_is_not_its_own_parent() {
        assert_eq!(merge(&[claim("child", LinkBasis::Recorded)]).relation, None);
    }

    #[test]
    fn an_index_is_the_clock_only_when_there_is_no_other() {
        let active_at = |role, second| {
            let mut facts = Facts::default();
            facts.note_activity(Timestamp::from_second(second).unwrap());
            (role, facts)
        };
        let last = |parts: &[_]| merge(parts).last_activity_at.unwrap().as_second();
        assert_eq!(last(&[active_at(Role::Index, 9), active_at(Role::Transcript, 5)]), 5);
        assert_eq!(last(&[active_at(Role::Index, 9)]), 9);
    }
}
