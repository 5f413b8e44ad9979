//! A handler's input. One type gives its parsing, its checks and its part of the OpenAPI document.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use longhouse::ErrorCode;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{ApiError, Call, Result};

/// How long the rest of a refused body is still taken.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) trait Input: Sized {
    fn schema() -> Value;
    fn parse(call: &Call, schema: &Value, body: Bytes) -> Result<Self>;
}

/// The input of a route that takes none.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

/// A JSON body that a library parses itself.
pub(crate) struct Raw(pub(crate) Bytes);

impl Input for Raw {
    fn schema() -> Value {
        json!({ "type": "object" })
    }

    fn parse(_: &Call, _: &Value, body: Bytes) -> Result<Self> {
        Ok(Self(body))
    }
}

/// A message of the link's protocol. A later release may add fields, so unknown ones are passed over.
pub(crate) struct Message<T>(pub(crate) T);

impl<T: DeserializeOwned> Input for Message<T> {
    fn schema() -> Value {
        Raw::schema()
    }

    fn parse(_: &Call, _: &Value, body: Bytes) -> Result<Self> {
        serde_json::from_slice(&body).map(Self).map_err(ApiError::invalid)
    }
}

impl<T: DeserializeOwned + JsonSchema> Input for T {
    fn schema() -> Value {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        schema.insert("additionalProperties".into(), false.into());
        schema.to_value()
    }

    /// A name that is not known is refused: a mistyped `dry_run` or filter must not pass for an absent one.
    fn parse(call: &Call, schema: &Value, body: Bytes) -> Result<Self> {
        let query = call.request.uri.query().unwrap_or_default();
        let mut fields = match (call.request.method.is_safe(), &*body) {
            (true, _) => from_query(query, schema)?,
            _ if !query.is_empty() => return Err(ApiError::invalid("this route takes a JSON body, and no query")),
            (false, []) => Map::new(),
            (false, body) => serde_json::from_slice(body)
                .map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, ErrorCode::MalformedJson, error))?,
        };
        fields.keys().try_for_each(|name| property(schema, name).map(drop))?;
        fields.extend(call.path.clone());
        serde_json::from_value(fields.into()).map_err(ApiError::invalid)
    }
}

/// Takes out the fields that travel in the path, so that a query or a body cannot give them too.
pub(super) fn without_fields<'a>(mut schema: Value, names: impl Iterator<Item = &'a str>) -> Value {
    for name in names {
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.remove(name);
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|field| field != name);
        }
    }
    schema
}

fn property<'a>(schema: &'a Value, name: &str) -> Result<&'a Value> {
    schema["properties"].get(name).ok_or_else(|| {
        let known: Vec<_> = schema["properties"].as_object().into_iter().flat_map(Map::keys).collect();
        ApiError::invalid(format!("{name:.60?} is not one of this route's fields, {known:?}"))
    })
}

/// A flag with no value is set. Any other name with no value is left out, as a form sends an empty field.
fn from_query(query: &str, schema: &Value) -> Result<Map<String, Value>> {
    let mut fields = Map::new();
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let types = &property(schema, &name)?["type"];
        let wrong = |wanted| ApiError::invalid(format!("`{name}` must be {wanted}"));
        let value = match (types.as_str().or(types[0].as_str()), &*text) {
            (Some("boolean"), "" | "1" | "true") => true.into(),
            (Some("boolean"), "0" | "false") => false.into(),
            (Some("boolean"), _) => return Err(wrong("true or false")),
            (_, "") => continue,
            (Some("integer"), _) => text.parse::<u64>().map_err(|_| wrong("a whole number"))?.into(),
            (Some("array"), _) => text.split(',').collect(),
            _ => text.into(),
        };
        if fields.insert(name.to_string(), value).is_some() {
            return Err(wrong("given once"));
        }
    }
    Ok(fields)
}

/// `too_large` is the code for a body that is past the limit.
pub(super) async fn read(
    call: &Call,
    mut body: Body,
    (bytes, time): (usize, Duration),
    too_large: &ErrorCode,
) -> Result<Bytes> {
    let too_large = |coming: Option<Body>| {
        if let Some(rest) = coming {
            tokio::spawn(timeout(LINGER, discard(rest)));
        }
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, too_large.clone(), format!("a body may have {bytes} bytes"))
    };
    if body.size_hint().lower() > bytes as u64 {
        // To read from a client that waits for `100 Continue` would tell it to send.
        return Err(too_large(call.header("expect").is_none().then_some(body)));
    }
    let collected = timeout(time, Limited::new(&mut body, bytes).collect()).await;
    match collected {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large(Some(body))),
        Ok(Err(error)) => Err(ApiError::invalid(format!("the body was cut short: {error}"))),
        Err(_) => {
            Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, ErrorCode::BodyTooSlow, format!("a body may take {time:?}")))
        }
    }
}

/// Many clients read no answer until they have sent everything, and would see only a broken connection.
async fn discard(mut rest: Body) {
    while let Some(Ok(_)) = rest.frame().await {}
}
