//! What the Plugins page may show of a plugin's settings, and which of them its form may change.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::config::{self, schemas};
use crate::{Config, Words, address};

/// Lists of these names start a program. A page that someone else got into must not be able to set them.
const ONLY_IN_THE_FILE: [&str; 3] = ["command", "args", "env"];
/// Stands for what is left out of an address.
const CUT: &str = "…";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Setting {
    pub name: String,
    pub description: String,
    /// How the form edits it. Free text has no control, since it may name a program, a file or an address.
    pub control: Option<Control>,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Control {
    Switch,
    Number { range: Option<Words> },
    Choice { choices: Vec<String> },
    List,
}

pub fn settings<C: Config>() -> Vec<Setting> {
    let describe = |(name, schema): (String, Value)| Setting {
        description: schema["description"].as_str().unwrap_or_default().replace('\n', " "),
        control: control(&schema).filter(|_| !ONLY_IN_THE_FILE.contains(&name.as_str())),
        name,
    };
    schemas::<C>().into_iter().map(describe).collect()
}

fn control(schema: &Value) -> Option<Control> {
    // An enum whose variants have doc comments is a list of constants.
    let constants = schema["oneOf"].as_array().into_iter().flatten().map(|variant| &variant["const"]);
    let variants = schema["enum"].as_array().into_iter().flatten().chain(constants);
    let choices: Vec<_> = variants.filter_map(Value::as_str).map(str::to_owned).collect();
    // An optional setting's type is a list, with `null` last.
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        _ if !choices.is_empty() => Some(Control::Choice { choices }),
        Some("boolean") => Some(Control::Switch),
        Some("integer" | "number") => Some(Control::Number { range: config::range(schema) }),
        Some("array") if schema["items"]["type"] == "string" => Some(Control::List),
        _ => None,
    }
}

/// The settings in force, defaults too, that are safe to show.
pub fn shown<C: Config>(accepted: &Map<String, Value>) -> Map<String, Value> {
    let in_force = |(name, schema): (String, Value)| {
        let value = accepted.get(&name).unwrap_or(&schema["default"]);
        let is_address = name.to_lowercase().ends_with("url");
        without_secrets(value, is_address).map(|value| (name, value))
    };
    schemas::<C>().into_iter().filter_map(in_force).collect()
}

/// A table such as `env` is left out. Of an address, only the server stays.
///
/// `is_address` comes from the setting's name, since a mistyped address does not look like one.
fn without_secrets(value: &Value, is_address: bool) -> Option<Value> {
    match value {
        Value::Null | Value::Object(_) => None,
        Value::Array(items) => items.iter().map(|item| without_secrets(item, is_address)).collect(),
        Value::String(text) if text.trim().is_empty() => Some(value.clone()),
        Value::String(text) if is_address || text.contains("://") => Some(only_server(text).into()),
        Value::String(_) | Value::Bool(_) | Value::Number(_) => Some(value.clone()),
    }
}

/// Whether a value from [`shown`] is the whole of its setting.
pub fn is_whole(shown: &Value) -> bool {
    match shown {
        Value::Array(items) => items.iter().all(is_whole),
        Value::String(text) => !text.ends_with(CUT),
        _ => true,
    }
}

fn only_server(text: &str) -> String {
    match address::server(text) {
        Some(server) => format!("{server}/{CUT}"),
        None => CUT.to_owned(),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::BTreeMap;

    use schemars::JsonSchema;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Default, Deserialize, JsonSchema)]
    #[serde(default)]
    pub(crate) struct Sample {
        enabled: bool,
        #[schemars(range(min = 1, max = 9))]
        limit: Option<u32>,
        pace: Pace,
        names: Vec<String>,
        args: Vec<String>,
        url: String,
        env: BTreeMap<String, String>,
    }

    #[derive(Default, Deserialize, Serialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Pace {
        /// Gently.
        #[default]
        Slow,
        /// At once.
        Fast,
    }

    impl Config for Sample {}

    #[test]
    fn the_form_cannot_set_free_text_or_what_starts_a_program() {
        let editable = settings::<Sample>().into_iter().filter_map(|it| Some((it.name, it.control?)));
        let expected = [
            ("enabled".into(), Control::Switch),
            ("limit".into(), Control::Number { range: Some(Words::new("from 1 to 9", "在 1 到 9 之间")) }),
            ("pace".into(), Control::Choice { choices: vec!["slow".into(), "fast".into()] }),
            ("names".into(), Control::List),
        ];
        assert_eq!(editable.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn what_is_shown_has_the_defaults_and_no_secret() {
        let written =
            json!({"limit": 3, "env": {"KEY": "secret"}, "url": "https://me:secret@qmd.test:81/secret?k=secret"});
        let expected = json!({
            "enabled": false, "limit": 3, "pace": "slow", "names": [], "args": [], "url": "https://qmd.test:81/…",
        });
        assert_eq!(Value::Object(shown::<Sample>(written.as_object().unwrap())), expected);
    }

    #[test]
    fn nothing_is_shown_of_an_address_that_does_not_parse() {
        for address in ["me:hunter2x9@host:8181/mcp", "host/mcp?token=hunter2x9", "https://me:se/cret@host"] {
            let shown = shown::<Sample>(json!({"url": address}).as_object().unwrap());
            assert_eq!(shown["url"], "…");
            assert!(!is_whole(&shown["url"]));
        }
        let shown = shown::<Sample>(json!({"args": ["-v", "--from=https://token@host/a"]}).as_object().unwrap());
        assert_eq!((&shown["args"], &shown["url"]), (&json!(["-v", "…"]), &json!("")));
    }
}
