//! Every failure as `{error: {code, message}}`. The codes are stable.

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use longhouse_agent::restore::RestoreError;
use longhouse_agent::{ConfigError, service};
use longhouse_archive::Session;
use longhouse_proof::{DownloadError, Rejection, StoreError};
use serde::Serialize;
use serde_json::json;

use super::content;
use crate::Error;

pub(crate) type Result<T = Response, E = ApiError> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ApiError {
    #[serde(skip)]
    pub(crate) status: StatusCode,
    pub(crate) code: String,
    pub(crate) message: String,
    /// What an ambiguous id could mean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sessions: Vec<Session>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        Self { status, code: code.to_owned(), message: message.to_string(), sessions: Vec::new() }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// It is not allowed as things stand, and nothing was done.
    pub(crate) fn refused(code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub(crate) fn too_many(message: impl ToString) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests", message)
    }

    pub(crate) fn failed(message: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", message)
    }

    pub(crate) fn numbered(status: u16, code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), code, message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = json!({ "error": self });
        let mut response = (self.status, content("application/json", body.to_string())).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((RETRY_AFTER, HeaderValue::from_static("1")))
            }
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

impl From<longhouse_archive::Error> for ApiError {
    fn from(error: longhouse_archive::Error) -> Self {
        use longhouse_archive::Error::{
            Ambiguous, BadShipment, Damaged, NoRenderer, NotFound, Store, Unavailable, Unwritable,
        };
        match error {
            NotFound(_) => Self::new(StatusCode::NOT_FOUND, "no_session", error),
            Ambiguous { ref examples, .. } => {
                Self { sessions: examples.clone(), ..Self::new(StatusCode::BAD_REQUEST, "ambiguous_id", error) }
            }
            NoRenderer(_) => Self::refused("no_renderer", error),
            Damaged(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "archive_damaged", error),
            BadShipment(_) => Self::new(StatusCode::BAD_REQUEST, "bad_shipment", error),
            Store(_) | Unavailable(_) | Unwritable(_) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", error)
            }
            _ => Self::failed(error),
        }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) => Self::invalid(error),
            Error::Taken(_) => Self::refused("enrolled_otherwise", error),
            Error::NoSuchToken(_) => Self::not_found(error),
            Error::Store(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", error),
            Error::Archive(error) => error.into(),
            Error::Service(error) => error.into(),
            _ => Self::failed(error),
        }
    }
}

impl From<service::Error> for ApiError {
    fn from(error: service::Error) -> Self {
        match (error.code().map(str::to_owned), error) {
            (Some(code), error) => Self::refused(&code, error),
            (_, service::Error::Archive(error) | service::Error::Restore(RestoreError::Archive(error))) => error.into(),
            (_, error @ service::Error::Control(longhouse_control::Error::TimedOut(_))) => {
                Self::new(StatusCode::GATEWAY_TIMEOUT, "timed_out", error)
            }
            (_, error) => Self::failed(error),
        }
    }
}

impl From<RestoreError> for ApiError {
    fn from(error: RestoreError) -> Self {
        service::Error::from(error).into()
    }
}

impl From<ConfigError> for ApiError {
    fn from(error: ConfigError) -> Self {
        Self::failed(error)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Rejection::from(error).into()
    }
}

impl From<Rejection> for ApiError {
    fn from(error: Rejection) -> Self {
        Self::numbered(error.status(), error.code(), error)
    }
}

impl From<DownloadError> for ApiError {
    fn from(error: DownloadError) -> Self {
        Self::numbered(error.status(), error.code(), error)
    }
}
