//! What comes out of a statement.

use serde::de::DeserializeOwned;

use crate::{Cause, Error, Json, Result, Value};

/// One row of an answer.
pub struct Row<'a>(pub(crate) &'a dyn Cells);

pub(crate) trait Cells {
    fn width(&self) -> usize;
    fn cell(&self, column: usize) -> Result<Value<'_>>;
}

impl<'a> Row<'a> {
    /// A column's value. One that is not of this type is damage.
    pub fn get<T: Column<'a>>(&self, column: usize) -> Result<T> {
        T::read(self.0.cell(column)?).map_err(Error::Damaged)
    }

    /// The value of a column of JSON text.
    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        self.get(column).map(|Json(value)| value)
    }

    pub(crate) fn values(&self) -> Result<Vec<Value<'a>>> {
        (0..self.0.width()).map(|column| self.0.cell(column)).collect()
    }
}

/// A type that a column can be read as.
pub trait Column<'a>: Sized {
    /// Reads it, or says why not.
    fn read(value: Value<'a>) -> Result<Self, Cause>;
}

macro_rules! column {
    ($($type:ty),* => $pattern:pat => $value:expr) => {$(
        impl<'a> Column<'a> for $type {
            fn read(value: Value<'a>) -> Result<Self, Cause> {
                match value {
                    $pattern => Ok($value),
                    _ => Err(concat!("a column does not hold the ", stringify!($type), " that it should").into()),
                }
            }
        }
    )*};
}
column!(i64 => Value::Integer(number) => number);
column!(u64 => Value::Integer(number) => number.cast_unsigned());
column!(u8, u32 => Value::Integer(number) => number.try_into()?);
column!(bool => Value::Integer(number) => number != 0);
column!(f64 => Value::Real(number) => number);
column!(String => Value::Text(text) => text.into_owned());
column!(camino::Utf8PathBuf => Value::Text(text) => text.into_owned().into());
column!(&'a str => Value::Text(std::borrow::Cow::Borrowed(text)) => text);
column!(&'a [u8] => Value::Blob(bytes) => bytes);
column!(Vec<u8> => Value::Blob(bytes) => bytes.to_vec());
column!([u8; 32] => Value::Blob(bytes) => bytes.try_into()?);

impl<'a, T: Column<'a>> Column<'a> for Option<T> {
    fn read(value: Value<'a>) -> Result<Self, Cause> {
        if value == Value::Null { Ok(None) } else { T::read(value).map(Some) }
    }
}

impl<'a, T: DeserializeOwned> Column<'a> for Json<T> {
    fn read(value: Value<'a>) -> Result<Self, Cause> {
        Ok(Self(serde_json::from_str(<&str>::read(value)?)?))
    }
}
