use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

/// The tokens of consecutive events, in memory. It makes no allocation for a token or an event.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    hasher: RandomState,
    /// Each token's number, by its hash.
    numbers: HashMap<u64, u32>,
    /// All tokens, run together, and where each one ends.
    letters: String,
    letter_ends: Vec<u32>,
    /// The token numbers of all events, run together, and where each event's end.
    uses: Vec<u32>,
    use_ends: Vec<u32>,
}

impl Batch {
    pub(crate) fn number(&mut self, token: &str) -> u32 {
        *self.numbers.entry(self.hasher.hash_one(token)).or_insert_with(|| {
            self.letters.push_str(token);
            self.letter_ends.push(self.letters.len() as u32);
            self.letter_ends.len() as u32 - 1
        })
    }

    /// Adds tokens to the event that is open. Repeats do no harm.
    #[inline]
    pub(crate) fn add(&mut self, numbers: &[u32]) {
        match numbers {
            [only] => self.uses.push(*only),
            _ => self.uses.extend_from_slice(numbers),
        }
    }

    pub(crate) fn end_document(&mut self) {
        self.use_ends.push(self.uses.len() as u32);
    }

    pub(crate) fn documents(&self) -> u32 {
        self.use_ends.len() as u32
    }

    /// Roughly the bytes that it takes.
    pub(crate) fn size(&self) -> usize {
        self.uses.len() * 4 + self.letters.len() + self.letter_ends.len() * 32
    }

    /// A copy that can only be read or appended to another, leaving this one empty and ready.
    pub(crate) fn take(&mut self) -> Self {
        let letters = self.letters.clone();
        let letter_ends = self.letter_ends.clone();
        let taken =
            Self { letters, letter_ends, uses: self.uses.clone(), use_ends: self.use_ends.clone(), ..Self::default() };
        self.clear();
        taken
    }

    pub(crate) fn clear(&mut self) {
        // Clearing costs the table's capacity, which one huge text must not leave high for good.
        let usual = self.numbers.len().max(1 << 14);
        self.numbers.clear();
        self.numbers.shrink_to(usual);
        self.letters.clear();
        self.letter_ends.clear();
        self.uses.clear();
        self.use_ends.clear();
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let renumbered: Vec<u32> = other.tokens().map(|token| self.number(token)).collect();
        let base = self.uses.len() as u32;
        self.uses.extend(other.uses.iter().map(|number| renumbered[*number as usize]));
        self.use_ends.extend(other.use_ends.iter().map(|end| base + end));
    }

    /// In the order in which they were first seen.
    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        (0..self.letter_ends.len()).map(|number| &self.letters[span(&self.letter_ends, number)])
    }

    /// Passes on each token, in byte order, with the positions of the events that hold it.
    pub(crate) fn try_for_each_token<E>(&self, mut each: impl FnMut(&str, &[u32]) -> Result<(), E>) -> Result<(), E> {
        // A counting sort: each entry starts as its token's first place, and ends as the place after its last.
        let mut places = vec![0u32; self.letter_ends.len()];
        self.uses.iter().for_each(|number| places[*number as usize] += 1);
        let mut start = 0;
        for place in &mut places {
            let count = *place;
            *place = start;
            start += count;
        }
        let mut documents = vec![0; self.uses.len()];
        for document in 0..self.documents() {
            for number in &self.uses[span(&self.use_ends, document as usize)] {
                let place = &mut places[*number as usize];
                documents[*place as usize] = document;
                *place += 1;
            }
        }

        let token = |number: u32| &self.letters[span(&self.letter_ends, number as usize)];
        let mut order: Vec<(u64, u32)> = self.tokens().map(sort_key).zip(0..).collect();
        order.sort_unstable_by(|(key_a, a), (key_b, b)| key_a.cmp(key_b).then_with(|| token(*a).cmp(token(*b))));
        order.into_iter().try_for_each(|(_, number)| each(token(number), &documents[span(&places, number as usize)]))
    }
}

fn span(ends: &[u32], index: usize) -> std::ops::Range<usize> {
    let start = if index == 0 { 0 } else { ends[index - 1] };
    start as usize..ends[index] as usize
}

/// The first eight bytes, which decide most comparisons without a look at the text.
fn sort_key(token: &str) -> u64 {
    token.bytes().zip((0..8).rev()).fold(0, |key, (byte, place)| key | u64::from(byte) << (8 * place))
}
