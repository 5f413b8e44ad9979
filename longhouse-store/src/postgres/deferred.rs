//! A statement that waits to be sent along with the next one.

use tokio_postgres::{Client, Statement};

use crate::Value;

pub(super) struct Deferred {
    statement: Statement,
    arguments: Vec<OwnedValue>,
}

enum OwnedValue {
    Blob(Vec<u8>),
    Other(Value<'static>),
}

impl Deferred {
    pub(super) fn new(statement: Statement, arguments: &[Value<'_>]) -> Self {
        let own = |value: &Value<'_>| match value {
            Value::Null => OwnedValue::Other(Value::Null),
            Value::Integer(number) => OwnedValue::Other(Value::Integer(*number)),
            Value::Real(number) => OwnedValue::Other(Value::Real(*number)),
            Value::Text(text) => OwnedValue::Other(Value::Text(text.to_string().into())),
            Value::Blob(bytes) => OwnedValue::Blob(bytes.to_vec()),
        };
        Self { statement, arguments: arguments.iter().map(own).collect() }
    }

    pub(super) async fn execute(&self, client: &Client) -> Result<(), tokio_postgres::Error> {
        let arguments = self.arguments.iter().map(|argument| match argument {
            OwnedValue::Blob(bytes) => Value::Blob(bytes),
            OwnedValue::Other(value) => value.clone(),
        });
        client.execute_raw(&self.statement, arguments).await.map(drop)
    }
}
