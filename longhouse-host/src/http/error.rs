//! Every failure as `{error: {code, message}}`.

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use longhouse::{Error, ErrorCode, ErrorKind};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

pub(crate) type Result<T = Response, E = ApiError> = std::result::Result<T, E>;

/// Why a request was refused or failed.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub(crate) struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    error: Box<Error>,
}

impl ApiError {
    /// For a status that only HTTP has.
    pub(crate) fn new(status: StatusCode, code: ErrorCode, message: impl ToString) -> Self {
        Self { status, error: Box::new(Error::new(ErrorKind::of_http_status(status.as_u16()), code, message)) }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Error::invalid(message).into()
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Error::not_found(message).into()
    }

    pub(crate) fn failed(message: impl ToString) -> Self {
        Error::failed(message).into()
    }

    pub(crate) fn forbidden(code: ErrorCode, message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, message)
    }

    pub(crate) fn too_many(message: impl ToString) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, ErrorCode::TooManyRequests, message)
    }

    pub(crate) fn numbered(status: u16, code: ErrorCode, message: impl ToString) -> Self {
        Self::new(status_code(status), code, message)
    }
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl<E: Into<Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        let error = Box::new(error.into());
        Self { status: status_code(error.kind.http_status()), error }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response =
            (self.status, [("content-type", "application/json")], json!(self).to_string()).into_response();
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
