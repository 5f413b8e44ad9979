//! Vectors with a byte for each dimension, and how a session's are stored.
//!
//! They follow each other, each as its text's digest, its number of dimensions (16 bits, little-endian) and its bytes.

use super::{Digest, Embedder};
use crate::error::{Error, Result};

/// A direction. Its length has no meaning.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Vector(Vec<i8>);

impl Vector {
    pub(crate) fn of(text: &str, embedder: &dyn Embedder) -> Result<Self> {
        Ok(Self::quantised(&embedder.embed(text).map_err(Error::Embedder)?))
    }

    /// The direction that these have on average.
    pub(crate) fn mean<'a>(vectors: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Vec::new();
        for vector in vectors {
            let scale = 1.0 / (vector.dot(vector) as f32).sqrt().max(1.0);
            sum.resize(vector.0.len(), 0.0);
            sum.iter_mut().zip(&vector.0).for_each(|(sum, value)| *sum += f32::from(*value) * scale);
        }
        Self::quantised(&sum)
    }

    fn quantised(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let bytes = values.iter().map(|value| (value / largest * f32::from(i8::MAX)).round() as i8);
        Self(bytes.take(u16::MAX.into()).collect())
    }

    /// The cosine of the angle between the two, from -1 to 1.
    pub(crate) fn similarity(&self, other: &Self) -> f64 {
        let lengths = (f64::from(self.dot(self)) * f64::from(other.dot(other))).sqrt();
        f64::from(self.dot(other)) / lengths.max(1.0)
    }

    fn dot(&self, other: &Self) -> i32 {
        self.0.iter().zip(&other.0).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum()
    }

    pub(super) fn encode(&self, digest: Digest, out: &mut Vec<u8>) {
        out.extend(digest);
        out.extend((self.0.len() as u16).to_le_bytes());
        out.extend(self.0.iter().map(|value| value.cast_unsigned()));
    }
}

pub(crate) fn decode(mut bytes: &[u8]) -> impl Iterator<Item = (Digest, Vector)> {
    std::iter::from_fn(move || {
        let (digest, rest) = bytes.split_first_chunk()?;
        let (dimensions, rest) = rest.split_first_chunk()?;
        let (values, rest) = rest.split_at_checked(u16::from_le_bytes(*dimensions).into())?;
        bytes = rest;
        Some((*digest, Vector(values.iter().map(|value| value.cast_signed()).collect())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_vectors_keep_their_angles() {
        let mut bytes = Vec::new();
        for (number, values) in (0..).zip([[0.3, 0.0, 0.4], [-6.0, 0.0, -8.0], [0.0, 2.0, 0.0], [0.0; 3]]) {
            Vector::quantised(&values).encode([number; 8], &mut bytes);
        }
        let question = Vector::quantised(&[3.0, 0.0, 4.0]);
        let similarities = |bytes| -> Vec<_> {
            decode(bytes).map(|(digest, vector)| (digest[0], vector.similarity(&question))).collect()
        };
        assert_eq!(similarities(&bytes), [(0, 1.0), (1, -1.0), (2, 0.0), (3, 0.0)]);
        assert_eq!(similarities(&bytes[..bytes.len() - 1]).len(), 3);
    }
}
