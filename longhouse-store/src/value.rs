//! What goes into a statement.

use std::borrow::Cow;

use serde::Serialize;

/// A value in either database. A boolean is 0 or 1.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are SQL's types")]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(&'a [u8]),
}

/// A value stored as JSON text.
#[derive(Debug)]
pub struct Json<T>(pub T);

/// One argument of a statement.
pub trait Argument {
    /// As the database is to have it.
    fn value(&self) -> Value<'_>;
}

macro_rules! argument {
    ($($type:ty),* => |$this:ident| $value:expr) => {$(
        impl Argument for $type {
            fn value(&self) -> Value<'_> {
                let $this = self;
                $value
            }
        }
    )*};
}
argument!(bool, u8, u32 => |number| Value::Integer(i64::from(*number)));
argument!(i64 => |number| Value::Integer(*number));
argument!(u64 => |number| Value::Integer(number.cast_signed()));
argument!(f64 => |number| Value::Real(*number));
argument!(str, String => |text| Value::Text(Cow::Borrowed(text)));
argument!(Cow<'_, str> => |text| Value::Text(Cow::Borrowed(text)));
argument!([u8], Vec<u8>, [u8; 32] => |bytes| Value::Blob(bytes));
argument!(Value<'_> => |value| value.clone());

impl<T: Argument + ?Sized> Argument for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

impl<T: Argument> Argument for Option<T> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }
}

impl<T: Serialize> Argument for Json<T> {
    fn value(&self) -> Value<'_> {
        Value::Text(serde_json::to_string(&self.0).expect("what we store has only text for keys").into())
    }
}

/// All the arguments of a statement: an array, a tuple or a slice.
pub trait Arguments {
    /// Their values, in order.
    fn values(&self) -> Vec<Value<'_>>;
}

impl<T: Argument, const COUNT: usize> Arguments for [T; COUNT] {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(T::value).collect()
    }
}

impl<T: Argument> Arguments for &[T] {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(T::value).collect()
    }
}

macro_rules! tuples {
    () => {
        impl Arguments for () {
            fn values(&self) -> Vec<Value<'_>> {
                Vec::new()
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: Argument, $($rest: Argument),*> Arguments for ($first, $($rest),*) {
            #[expect(non_snake_case, reason = "each is named for its type")]
            fn values(&self) -> Vec<Value<'_>> {
                let ($first, $($rest),*) = self;
                vec![$first.value(), $($rest.value()),*]
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N);
