//! The words of a question that are worth looking for.

use crate::search::Query;
use crate::tokens::{TokenQuery, Words};

const MAX_WORDS: usize = 24;
/// English words that shape a question and say nothing of its subject.
const FILLERS: &str = "a about again ago an and any are as at be been before but by can could did didn do does don \
    earlier for from had has have how i if in into is it its last me my of on or our s should so t that the their them \
    then there these they this to us was we were what when where which who why will with would you your";

/// One word of a question, in all its forms.
pub(super) struct Keyword {
    pub(super) needs: TokenQuery,
    pub(super) forms: Query,
}

pub(super) fn keywords(question: &str) -> Vec<Keyword> {
    let mut words = Vec::new();
    for word in Words::new(question) {
        let parts: Vec<_> = word.parts().collect();
        if word.unspaced && parts.len() > 2 {
            // With no spaces to go by, each two characters may be a word.
            words.extend(parts.windows(2).map(|pair| &word.text[pair[0].start..pair[1].end]));
        } else {
            words.push(word.text);
        }
    }
    let is_filler = |word: &&str| FILLERS.split(' ').any(|filler| filler.eq_ignore_ascii_case(word));
    if !words.iter().all(is_filler) {
        words.retain(|word| !is_filler(word));
    }
    let mut keywords: Vec<Keyword> = Vec::new();
    for word in words {
        if keywords.len() == MAX_WORDS || keywords.iter().any(|held| !held.forms.highlights(word).is_empty()) {
            continue;
        }
        let forms = Query::new(&forms(word).join(" "));
        let spellings: Vec<_> = forms.terms.iter().flat_map(|term| term.needs.words.concat()).collect();
        if !spellings.is_empty() {
            keywords.push(Keyword { needs: TokenQuery { words: vec![spellings] }, forms });
        }
    }
    keywords
}

/// A word and its regular English inflections. Those that are no words match nothing, and do no harm.
fn forms(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return forms;
    }
    let word = word.to_ascii_lowercase();
    let endings = ["ies", "ied", "ing", "es", "ed", "s", "e", "y"];
    let stem = endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 3));
    let stem = stem.filter(|_| !word.ends_with("ss")).unwrap_or(&word);
    let (start, last) = stem.split_at(stem.len() - 1);
    if word[stem.len()..].starts_with('y') || word[stem.len()..].starts_with("ie") {
        forms.extend(["y", "ies", "ied", "ying"].map(|ending| format!("{stem}{ending}")));
    } else {
        forms.extend(["", "e", "s", "es", "ed", "ing"].map(|ending| format!("{stem}{ending}")));
        forms.extend(["ed", "ing"].map(|ending| format!("{stem}{last}{ending}")));
        forms.extend(["", "s"].iter().filter(|_| start.ends_with(last)).map(|ending| format!("{start}{ending}")));
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_word_leads_to_the_others() {
        for family in
            ["fix fixes fixed fixing", "cache caches cached caching", "retry retries retried", "drop drops dropped"]
        {
            for word in family.split(' ') {
                assert!(family.split(' ').all(|other| forms(word).iter().any(|form| form == other)), "{word}");
            }
        }
    }

    #[test]
    fn fillers_count_only_when_there_is_nothing_else() {
        let count = |question| keywords(question).len();
        assert_eq!([count("How did we fix the leak, or the leaks?"), count("what is it"), count("?!")], [2, 3, 0]);
    }
}
