//! Ranks sessions by meaning and by words together.
//!
//! A session scores the similarity of its nearest piece, a part of that of all its pieces together, and a bonus that is
//! large only if it holds nearly all of the question's words. So meaning decides a vague question, and words decide one
//! that names things.

use foldhash::HashMap;

use super::similar::{Compared, Comparison, Similar};
use super::weights::WeightedQuestion;
use super::{MIN_COVERAGE, Match, Timelines};
use crate::error::Result;
use crate::search::query::Terms;
use crate::store::SessionKey;

/// A long session has some piece near to any question, so it also counts what a session is about as a whole.
const OVERALL_WEIGHT: f64 = 0.5;
/// What holding every word adds to a similarity. It falls with the cube of the coverage.
const WORDS_BONUS: f64 = 0.6;
/// The best session by words comes first, whatever its meaning, if it scores this many times the next.
const CLEAR_LEAD: f64 = 1.5;
/// Meaning alone answers a question from this similarity up.
const MIN_SIMILARITY: f64 = 0.28;
/// Words that a large archive lacks show that a question is on another subject. Their share, times this, is added to
/// the least similarity, which never passes the one that is enough for any question.
const LACKING_WORDS_PENALTY: f64 = 0.5;
const ALWAYS_ENOUGH: f64 = 0.5;
/// An archive of this many pieces has most everyday words. In a smaller one, a lacking word shows that much less.
const LARGE_ARCHIVE_PIECES: f64 = 1000.0;
/// A piece with less than this share of the best similarity is noise.
const SIMILARITY_FLOOR: f64 = 0.6;
/// Each further match of a session counts this much of the one before, so that like sessions each get a passage.
const FURTHER_MATCH: f64 = 0.5;
/// How many more sessions are read than passages are wanted, since some may only repeat others.
const SPARE_SESSIONS: usize = 2;

struct Contender<'a> {
    session: SessionKey,
    /// `None` if it has not been embedded.
    compared: Option<&'a Compared>,
    /// That of its nearest piece.
    similarity: f64,
    bonus: f64,
    has_clear_lead: bool,
    /// Its matches by words, best first.
    by_words: Vec<Match>,
    /// Empty until the session has been read.
    by_meaning: Vec<Similar>,
}

impl<'a> Contender<'a> {
    fn new(session: SessionKey, compared: Option<&'a Compared>) -> Self {
        let nearest = compared.and_then(|compared| compared.nearest.first());
        Self {
            session,
            compared,
            similarity: nearest.map_or(0.0, |(_, similarity)| *similarity),
            bonus: 0.0,
            has_clear_lead: false,
            by_words: Vec::new(),
            by_meaning: Vec::new(),
        }
    }

    /// A session that has not been embedded counts as just near enough.
    fn score(&self) -> f64 {
        let (nearest, overall) =
            self.compared.map_or((MIN_SIMILARITY, MIN_SIMILARITY), |compared| (self.similarity, compared.overall));
        nearest + OVERALL_WEIGHT * overall + self.bonus
    }
}

/// The matches by words, which are best first, together with those by meaning. The best come first.
pub(super) fn fuse(
    question: &WeightedQuestion,
    by_words: Vec<Match>,
    comparison: &Comparison<'_>,
    wanted: usize,
    timelines: &mut Timelines<'_>,
) -> Result<Vec<Match>> {
    let pieces: usize = comparison.embedded.iter().map(|compared| compared.pieces).sum();
    let size = (pieces as f64 / LARGE_ARCHIVE_PIECES).min(1.0);
    let enough = (MIN_SIMILARITY + LACKING_WORDS_PENALTY * question.lacking_share() * size).min(ALWAYS_ENOUGH);
    let least_similarity = |contenders: &[Contender]| {
        let best = contenders.iter().map(|contender| contender.similarity).fold(0.0, f64::max);
        if best >= enough { best * SIMILARITY_FLOOR } else { f64::INFINITY }
    };

    let mut contenders = contenders(by_words, comparison);
    let least = least_similarity(&contenders);
    contenders.retain(|contender| contender.similarity >= least || !contender.by_words.is_empty());
    sort(&mut contenders);
    contenders.truncate(wanted.saturating_add(SPARE_SESSIONS));
    timelines.read_ahead(contenders.iter().map(|contender| contender.session));
    for contender in &mut contenders {
        if let Some(compared) = contender.compared {
            contender.by_meaning = comparison.events(timelines.of(compared.session)?, &compared.nearest)?;
            contender.similarity = contender.by_meaning.first().map_or(0.0, |best| best.similarity);
        }
    }
    sort(&mut contenders);

    let least = least_similarity(&contenders);
    let best_score = contenders.iter().map(Contender::score).fold(0.0, f64::max);
    let mut matches = Vec::new();
    for contender in contenders {
        let mut score = if contender.has_clear_lead { best_score } else { contender.score() };
        for found in matches_of(contender, question, least) {
            matches.push(Match { score, ..found });
            score *= FURTHER_MATCH;
        }
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(matches)
}

/// Every session that passes the filter.
fn contenders<'a>(matches: Vec<Match>, comparison: &'a Comparison<'_>) -> Vec<Contender<'a>> {
    let embedded = comparison.embedded.iter().map(|compared| Contender::new(compared.session, Some(compared)));
    let unembedded = comparison.unembedded.iter().map(|session| Contender::new(*session, None));
    let mut contenders: Vec<_> = embedded.chain(unembedded).collect();
    let places: HashMap<SessionKey, usize> = contenders.iter().map(|contender| contender.session).zip(0..).collect();

    let Some(best) = matches.first() else { return contenders };
    let (best_session, best_score) = (best.key, best.score);
    let runner_up = matches.iter().find(|other| other.key != best_session).map_or(0.0, |other| other.score);
    let is_clear = best.coverage >= MIN_COVERAGE && best_score >= runner_up * CLEAR_LEAD;
    for found in matches {
        let Some(contender) = places.get(&found.key).map(|place| &mut contenders[*place]) else { continue };
        contender.bonus = contender.bonus.max(WORDS_BONUS * found.coverage.powi(3) * found.score / best_score);
        contender.has_clear_lead = is_clear && found.key == best_session;
        contender.by_words.push(found);
    }
    contenders
}

fn sort(contenders: &mut [Contender]) {
    contenders.sort_by(|a, b| b.has_clear_lead.cmp(&a.has_clear_lead).then(b.score().total_cmp(&a.score())));
}

/// A session's matches are all of one kind, so that their merits can be compared.
fn matches_of(contender: Contender, question: &WeightedQuestion, least_similarity: f64) -> Vec<Match> {
    let Contender { session, by_words, mut by_meaning, .. } = contender;
    by_meaning.retain(|similar| similar.similarity >= least_similarity);
    if by_meaning.is_empty() || by_words.iter().any(|found| found.coverage >= MIN_COVERAGE) {
        return by_words;
    }
    let to_match = |Similar { event, start, similarity }| {
        let coverage = question.densest_window(Terms::MAX, &event.text).map_or(0.0, |held| held.words / question.total);
        // Similarities lie closer together than the scores of words do.
        let merit = similarity * similarity;
        Match { key: session, event, focus: start, merit, score: merit, coverage }
    };
    by_meaning.into_iter().map(to_match).collect()
}
