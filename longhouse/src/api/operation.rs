//! What makes a request type an operation.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// A request, with its response and the route that carries both over HTTP.
///
/// A field that is named in the path, as in `{id}`, travels there. The others are the query of a `GET`, or else
/// the JSON body.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema {
    /// What it answers.
    type Response: Serialize + DeserializeOwned + JsonSchema;
    /// The route's method, such as `GET`.
    const METHOD: &'static str;
    /// The route's path.
    const PATH: &'static str;
    /// What it does, in a line.
    const SUMMARY: &'static str;
}

/// Carries out one operation. Whatever performs them all is a [`Backend`](crate::Backend).
pub trait Perform<R: Operation> {
    /// Blocks until it is done.
    fn perform(&self, request: R) -> Result<R::Response>;
}

/// Declares the trait [`Backend`](crate::Backend) and each [`Operation`] from one table.
macro_rules! operations {
    ($(#[doc = $summary:literal] $name:ident($request:ty) -> $response:ty = $method:ident $path:literal;)*) => {
        /// Everything that can be asked of Longhouse. [`Local`](crate::Local) and `Remote` give the same answers.
        ///
        /// Each `id` is a Longhouse id, a provider's own id, or a unique start of either. Failing that, it is a title
        /// that the owner gave, or `last` for the session that was active last.
        pub trait Backend: Streaming + Send + Sync {$(
            #[doc = $summary]
            fn $name(&self, request: $request) -> Result<$response>;
        )*}

        impl<T: Streaming + Send + Sync $(+ Perform<$request>)*> Backend for T {$(
            fn $name(&self, request: $request) -> Result<$response> {
                self.perform(request)
            }
        )*}

        $(impl Operation for $request {
            type Response = $response;
            const METHOD: &'static str = stringify!($method);
            const PATH: &'static str = $path;
            const SUMMARY: &'static str = $summary.trim_ascii();
        })*
    };
}

/// Declares requests that have no fields.
macro_rules! empty_requests {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub struct $name {}
    )*};
}

/// Declares requests whose only field is a session's id.
macro_rules! session_requests {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub struct $name {
            /// The session.
            pub id: String,
        }

        new_from_id!($name);
    )*};
}

/// Gives requests a `new` that takes the session's id.
macro_rules! new_from_id {
    ($($name:ident),*) => {$(
        impl $name {
            /// The request for this session, with the default of any other field.
            #[allow(clippy::needless_update, reason = "some requests have no other field")]
            pub fn new(id: impl ToString) -> Self {
                Self { id: id.to_string(), ..Self::default() }
            }
        }
    )*};
}

pub(super) use {empty_requests, new_from_id, operations, session_requests};
