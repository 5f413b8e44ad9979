//! Matching typed words against a line, with gaps allowed.

const LETTER: i32 = 4;
const RUN: i32 = 8;
const WORD_START: i32 = 6;
const MAX_GAP_COST: usize = 6;

/// Stands between the fields of a line. No word is matched across it.
pub(super) const SEPARATOR: char = '\n';

/// Text in the form that is compared: one lower-case character for each of its own.
pub(super) fn folded(text: &str) -> Vec<char> {
    text.chars().map(|character| character.to_lowercase().next().unwrap_or(character)).collect()
}

/// The words that were typed. A line must hold each one's characters in order.
pub(super) struct Pattern(Vec<Vec<char>>);

/// How well a line fits, and at which of its characters.
#[derive(Default)]
pub(super) struct Match {
    pub(super) score: i32,
    pub(super) places: Vec<usize>,
}

impl Pattern {
    pub(super) fn new(typed: &str) -> Self {
        Self(typed.split_whitespace().map(folded).collect())
    }

    pub(super) fn find(&self, line: &[char]) -> Option<Match> {
        self.0.iter().try_fold(Match::default(), |mut all, word| {
            let best = best(word, line)?;
            all.score += best.score;
            all.places.extend(best.places);
            Some(all)
        })
    }
}

/// Tries each place where the word could begin.
fn best(word: &[char], line: &[char]) -> Option<Match> {
    let starts = (0..line.len()).filter(|&start| word.first() == Some(&line[start]));
    starts.filter_map(|start| greedy(word, line, start)).min_by_key(|found| -found.score)
}

fn greedy(word: &[char], line: &[char], mut from: usize) -> Option<Match> {
    let mut found = Match::default();
    for wanted in word {
        let gap = line[from..]
            .iter()
            .take_while(|character| **character != SEPARATOR)
            .position(|character| character == wanted)?;
        let place = from + gap;
        found.score += LETTER - gap.min(MAX_GAP_COST) as i32;
        if gap == 0 && !found.places.is_empty() {
            found.score += RUN;
        } else if place == 0 || !line[place - 1].is_alphanumeric() {
            found.score += WORD_START;
        }
        found.places.push(place);
        from = place + 1;
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(typed: &str, line: &str) -> Option<Match> {
        Pattern::new(typed).find(&folded(line))
    }

    #[test]
    fn every_word_must_be_there_in_any_order_and_case() {
        assert!(find("leak pl", "Fix the POOL leak").is_some());
        assert!(find("leak tea", "Fix the pool leak").is_some());
        assert!(find("leak kettle", "Fix the pool leak").is_none());
        assert!(find("连池", "连接池泄漏").is_some());
    }

    #[test]
    fn a_whole_word_beats_initials_which_beat_scattered_letters() {
        let score = |line| find("pool", line).unwrap().score;
        assert!(score("the pool leak") > score("put off our launch"));
        assert!(score("put off our launch") > score("upgrade both modules"));
    }

    #[test]
    fn a_word_stays_within_one_field() {
        assert!(find("leak shop", "pool leak\nshop").is_some());
        assert!(find("leaks", "pool leak\nshop").is_none());
    }

    #[test]
    fn the_best_place_is_marked_and_not_the_first() {
        assert_eq!(find("pool", "port of a pool").unwrap().places, [10, 11, 12, 13]);
    }
}
