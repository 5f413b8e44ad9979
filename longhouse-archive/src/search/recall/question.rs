//! The words of a question that are worth looking for.

use crate::search::Query;
use crate::tokens::{TokenQuery, Words};

const MAX_WORDS: usize = 24;
/// English words that shape a question and say nothing of its subject.
const FILLERS: &str = "a about after again ago also am an and any are as at be because been before being between but \
    by can could did didn do does doesn don earlier ever for from get got had happened has have he her his how i if in \
    into is isn it its just last me my of on or our please remember remind s said say says she should so some t tell \
    than that the their them then there these they this those to told us versus vs was wasn we went were what when \
    where which while who why will with would you your";

/// One word of a question, in all its forms.
pub(super) struct Keyword {
    pub(super) word: String,
    /// Whether it is two characters from a script without spaces, and so perhaps no word at all.
    pub(super) is_guess: bool,
    pub(super) needs: TokenQuery,
    pub(super) forms: Query,
}

impl Keyword {
    pub(super) fn new(word: &str) -> Option<Self> {
        let forms = Query::new(&forms(word).join(" "));
        let spellings: Vec<_> = forms.terms.iter().flat_map(|term| term.needs.words.concat()).collect();
        let is_guess = Words::new(word).any(|word| word.unspaced);
        (!spellings.is_empty()).then(|| Self {
            word: word.to_owned(),
            is_guess,
            needs: TokenQuery { words: vec![spellings] },
            forms,
        })
    }
}

pub(super) fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler.eq_ignore_ascii_case(word))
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
    if !words.iter().all(|word| is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    let mut keywords: Vec<Keyword> = Vec::new();
    for word in words {
        if keywords.len() == MAX_WORDS || keywords.iter().any(|held| !held.forms.highlights(word).is_empty()) {
            continue;
        }
        keywords.extend(Keyword::new(word));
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
