use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A tool call's arguments, as the provider's JSON. It serialises as that JSON.
///
/// It holds the provider's text and parses it on request, since an import never needs the value.
#[derive(Clone, Debug)]
pub struct ToolInput(String);

impl ToolInput {
    /// Arguments given as JSON text. Text that is not JSON, such as a script or a patch, is a string.
    pub fn new(json: impl Into<String>) -> Self {
        Self(json.into())
    }

    pub(crate) fn into_text(self) -> String {
        self.0
    }

    /// The arguments.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_else(|_| Value::from(self.0.as_str()))
    }
}

impl From<&Value> for ToolInput {
    fn from(value: &Value) -> Self {
        Self(value.to_string())
    }
}

impl PartialEq for ToolInput {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.value() == other.value()
    }
}

impl Eq for ToolInput {}

impl Serialize for ToolInput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolInput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from(&Value::deserialize(deserializer)?))
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for ToolInput {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ToolInput".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "A tool call's arguments, as any JSON that the provider wrote." })
    }
}
