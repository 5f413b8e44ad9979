//! How text becomes tokens. The word index stores them, and a search looks them up.

mod batch;
mod folding;
mod json;
mod tokenizer;
mod words;

pub(crate) use self::batch::Batch;
pub(crate) use self::folding::fold;
pub(crate) use self::json::folded_json;
pub(crate) use self::tokenizer::{Folded, Tokenizer, tokens_of};
pub(crate) use self::words::Words;

/// What an index must hold for a term to match.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TokenQuery {
    /// Every word must be there, in one of its spellings.
    pub(crate) words: Vec<Vec<Spelling>>,
}

/// Tokens that must all be there. One that ends in `*` is a prefix.
pub(crate) type Spelling = Vec<String>;
