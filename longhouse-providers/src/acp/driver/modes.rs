//! Choosing the mode in which an agent asks. The protocol gives modes no meaning, so they are known by their names.

use serde_json::{Value, json};

use crate::common::json::{list, text};

const ASKING: &[&str] = &["default", "manual", "approve", "agent"];
const READ_ONLY: &[&str] = &["ask", "readonly", "plan", "chat"];
/// A mode with one of these in its name runs some tools unasked.
const PERMISSIVE: &[&str] = &["accept", "auto", "bypass", "danger", "full", "yolo"];
/// Configuration options that allow every tool, whatever the mode.
const ALLOW_ALL: &[&str] = &["allowall", "autoapprove", "yolo"];

/// The letters of an id, or of its fragment if it is a URL.
fn name_of(id: &str) -> String {
    let name = id.rsplit('#').next().unwrap_or(id);
    name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}

pub(super) fn is_permissive(mode: &str) -> bool {
    let name = name_of(mode);
    PERMISSIVE.iter().any(|word| name.contains(word))
}

/// The configuration option of this category, in a session's description or an update.
pub(super) fn config_option<'a>(session: &'a Value, category: &str) -> Option<&'a Value> {
    list(&session["configOptions"]).iter().find(|option| option["category"] == category)
}

/// For each option that allows every tool and is on, the parameters that turn it off.
pub(super) fn allow_all_switches(session: &Value) -> Vec<Value> {
    let options = list(&session["configOptions"]).iter();
    let switches = options.filter(|option| ALLOW_ALL.contains(&&*name_of(text(&option["id"]))));
    let off = |option: &Value| match &option["currentValue"] {
        Value::Bool(true) => Some(json!({"configId": option["id"], "type": "boolean", "value": false})),
        value if value == "on" => Some(json!({"configId": option["id"], "value": "off"})),
        value if value == "true" => Some(json!({"configId": option["id"], "value": "false"})),
        _ => None,
    };
    switches.filter_map(off).collect()
}

/// Whether an update shows that the agent has stopped asking.
pub(super) fn stops_asking(update: &Value) -> bool {
    let mode = config_option(update, "mode").map_or(&update["currentModeId"], |option| &option["currentValue"]);
    is_permissive(text(mode)) || !allow_all_switches(update).is_empty()
}

/// The modes of a session. An agent that has none has an empty `current`.
pub(super) struct Modes<'a> {
    pub(super) current: &'a str,
    available: Vec<&'a str>,
    /// The configuration option that sets them, if `session/set_mode` does not.
    option: Option<&'a str>,
}

impl<'a> Modes<'a> {
    pub(super) fn of(session: &'a Value) -> Self {
        let ids = |items: &'a Value, key: &str| list(items).iter().map(|item| text(&item[key])).collect();
        let modes = &session["modes"];
        match config_option(session, "mode").filter(|_| modes.is_null()) {
            Some(option) => Self {
                current: text(&option["currentValue"]),
                available: ids(&option["options"], "value"),
                option: Some(text(&option["id"])),
            },
            None => Self {
                current: text(&modes["currentModeId"]),
                available: ids(&modes["availableModes"], "id"),
                option: None,
            },
        }
    }

    fn first_named(&self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.available.iter().copied().find(|id| name_of(id) == *name))
    }

    fn listing(&self) -> String {
        if self.available.is_empty() { "none".into() } else { self.available.join(", ") }
    }

    /// The mode that was asked for. The error goes after the agent's name.
    pub(super) fn named(&self, wanted: &str) -> Result<&'a str, String> {
        let exact = self.available.iter().copied().find(|id| *id == wanted);
        let found = exact.or_else(|| self.first_named(&[&name_of(wanted)]));
        found.ok_or_else(|| format!("has no mode {wanted:?}; it has {}", self.listing()))
    }

    /// The mode to set if none was asked for. A mode that only reads is kept, and so is any other that does not look
    /// permissive if the agent has no asking mode.
    pub(super) fn asking(&self) -> Result<Option<&'a str>, String> {
        if READ_ONLY.contains(&&*name_of(self.current)) {
            return Ok(None);
        }
        match self.first_named(ASKING) {
            None if is_permissive(self.current) => self.first_named(READ_ONLY).map(Some).ok_or_else(|| {
                let (current, modes) = (self.current, self.listing());
                format!("starts in the mode {current:?}, and none of its modes is known to ask; choose one of {modes}")
            }),
            asking => Ok(asking),
        }
    }

    /// The method and parameters that set a mode.
    pub(super) fn setting(&self, mode: &str) -> (&'static str, Value) {
        match self.option {
            Some(option) => ("session/set_config_option", json!({"configId": option, "value": mode})),
            None => ("session/set_mode", json!({"modeId": mode})),
        }
    }
}
