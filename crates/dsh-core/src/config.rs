//! Typed settings that never stop the host.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Home;

/// A plugin's settings: a struct with `#[serde(default, rename_all = "camelCase")]`. Its doc comments describe the
/// settings in the host.
///
/// Each setting is judged alone. One that does not parse, or fails [`check`](Config::check), is named in the ledger,
/// and keeps its last good value or its default. A switch that cannot be read is off.
pub trait Config: DeserializeOwned + JsonSchema + Default + Send + Sync + 'static {
    /// Refuses values that the types let through. The defaults have to pass.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Where the ledger goes, if anywhere.
    fn ledger(&self, _home: &Home, default: PathBuf) -> Option<PathBuf> {
        Some(default)
    }
}

/// The settings in force, as they were written.
#[derive(Default)]
pub(crate) struct Settings(Map<String, Value>);

impl Settings {
    /// Takes a row's whole `config`, and returns what now applies and what was wrong.
    pub fn update<C: Config>(&mut self, written: &Value) -> (C, Vec<String>) {
        let mut problems = Vec::new();
        match written {
            Value::Object(written) => self.0 = self.accept::<C>(written, &mut problems),
            Value::Null => self.0.clear(),
            _ => problems.push("`config` is ignored: write it as `name: value` lines".to_owned()),
        }
        (parse(&self.0).unwrap_or_default(), problems)
    }

    pub fn accepted(&self) -> &Map<String, Value> {
        &self.0
    }

    fn accept<C: Config>(&self, written: &Map<String, Value>, problems: &mut Vec<String>) -> Map<String, Value> {
        let known = schemas::<C>();
        let mut accepted = Map::new();
        // `name:` with nothing after it asks for the default.
        for (typed_name, value) in written.iter().filter(|(_, value)| !value.is_null()) {
            let Some((name, schema)) = known.iter().find(|(name, _)| is_same_name(name, typed_name)) else {
                let typed_name = up_to_value(typed_name);
                problems.push(format!("setting `{typed_name}` is unknown; {}", hint(typed_name, &known)));
                continue;
            };
            let mut value = as_meant(value, schema);
            if schema["type"] == "boolean" && !value.is_boolean() {
                problems.push(format!("setting `{name}` is neither `true` nor `false`, so it is off"));
                value = false.into();
            }
            accepted.insert(name.clone(), value);
            if let Err(error) = parse::<C>(&accepted) {
                let last_good = self.0.get(name);
                let stands = if last_good.is_some() { "last good value" } else { "default" };
                problems.push(format!("setting `{name}` is wrong, so its {stands} stands: {}", without_value(&error)));
                accepted.shift_remove(name);
                accepted.extend(last_good.map(|value| (name.clone(), value.clone())));
            }
        }
        accepted
    }
}

/// Each setting's name and JSON Schema.
pub(crate) fn schemas<C: Config>() -> Map<String, Value> {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    generator.into_root_schema_for::<C>().get("properties").and_then(Value::as_object).cloned().unwrap_or_default()
}

/// `Enabled` is `enabled`, and `min_score` is `minScore`.
pub(crate) fn is_same_name(name: &str, typed: &str) -> bool {
    name.eq_ignore_ascii_case(&typed.trim().replace(['_', '-'], "")) || name == typed
}

/// The host's YAML gives text for `no` and for whatever is in quotes. This turns such text into the setting's type.
fn as_meant(value: &Value, schema: &Value) -> Value {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
    let meant = match (schema["type"].as_str(), text.as_str()) {
        (Some("boolean"), "true" | "yes" | "y" | "on" | "1") => Some(Value::Bool(true)),
        (Some("boolean"), "false" | "no" | "n" | "off" | "0") => Some(Value::Bool(false)),
        (Some("integer" | "number"), number) => number.parse().ok().map(Value::Number),
        _ => None,
    };
    meant.unwrap_or_else(|| value.clone())
}

fn parse<C: Config>(settings: &Map<String, Value>) -> Result<C> {
    let config = C::deserialize(settings)?;
    config.check()?;
    Ok(config)
}

/// Serde's message quotes the value, which may be a secret, and the ledger must hold none.
fn without_value(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    match message.rsplit_once(", expected ") {
        Some((_, "u8" | "u16" | "u32" | "u64" | "usize")) => "it has to be a whole number, 0 or more".to_owned(),
        Some((_, "f32" | "f64")) => "it has to be a number".to_owned(),
        Some((_, expected)) => format!("it has to be {expected}"),
        None => message,
    }
}

/// Without a space after its colon, YAML takes a setting's value for a part of its name.
fn up_to_value(name: &str) -> &str {
    name.split_inclusive([':', '=', '/', '?']).next().unwrap_or(name)
}

fn hint(name: &str, known: &Map<String, Value>) -> String {
    let likeness = |other: &&String| (strsim::jaro(&name.to_lowercase(), &other.to_lowercase()) * 100.0) as u32;
    match known.keys().max_by_key(likeness).filter(|best| likeness(best) >= 80) {
        Some(best) => format!("did you mean `{best}`?"),
        None => format!("the settings are {}", known.keys().cloned().collect::<Vec<_>>().join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, Deserialize, JsonSchema, PartialEq)]
    #[serde(default, rename_all = "camelCase")]
    struct Sample {
        min_score: u32,
        label: String,
    }

    impl Config for Sample {
        fn check(&self) -> Result<()> {
            anyhow::ensure!(self.min_score <= 100, "it is a percentage");
            Ok(())
        }
    }

    #[test]
    fn a_bad_value_costs_only_itself() {
        let mut settings = Settings::default();
        let (config, problems) = settings.update::<Sample>(&json!({"minScore": "high", "label": "a"}));
        assert_eq!(config, Sample { min_score: 0, label: "a".into() });
        assert_eq!(
            problems,
            ["setting `minScore` is wrong, so its default stands: it has to be a whole number, 0 or more"]
        );

        assert_eq!(
            settings.update::<Sample>(&json!({"minScore": 30})),
            (Sample { min_score: 30, ..<_>::default() }, vec![])
        );
        let (config, problems) = settings.update::<Sample>(&json!({"minScore": 101, "label": "b"}));
        assert_eq!(config, Sample { min_score: 30, label: "b".into() });
        assert_eq!(problems, ["setting `minScore` is wrong, so its last good value stands: it is a percentage"]);

        assert_eq!(settings.update::<Sample>(&json!("oops")).0.min_score, 30);
        assert_eq!(settings.update::<Sample>(&json!({"minScore": null})), (Sample::default(), vec![]));
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(default)]
    struct OnByDefault {
        enabled: bool,
    }

    impl Default for OnByDefault {
        fn default() -> Self {
            Self { enabled: true }
        }
    }

    impl Config for OnByDefault {}

    #[test]
    fn a_switch_is_read_as_it_is_meant_and_is_off_if_it_cannot_be() {
        for (written, is_on, is_reported) in [
            (json!({"enabled": "false"}), false, false),
            (json!({"enabled": "No "}), false, false),
            (json!({"Enabled": 0}), false, false),
            (json!({"enabled": "yes"}), true, false),
            (json!({"enabled": "ture"}), false, true),
            (json!({"enabled": [true]}), false, true),
        ] {
            let mut settings = Settings::default();
            settings.update::<OnByDefault>(&json!({"enabled": true}));
            let (config, problems) = settings.update::<OnByDefault>(&written);
            assert_eq!((config.enabled, !problems.is_empty()), (is_on, is_reported), "{written}");
        }
    }

    #[test]
    fn a_quoted_number_and_another_spelling_of_a_name_count() {
        let (config, problems) = Settings::default().update::<Sample>(&json!({"min_score": "30", "LABEL": "7"}));
        assert_eq!((config, problems), (Sample { min_score: 30, label: "7".into() }, vec![]));
    }

    #[test]
    fn a_mistyped_name_gets_a_hint() {
        let (_, problems) = Settings::default().update::<Sample>(&json!({"minScroe": 1, "zzz": 2}));
        assert_eq!(problems[0], "setting `minScroe` is unknown; did you mean `minScore`?");
        assert!(
            problems[1].starts_with("setting `zzz` is unknown; the settings are ") && problems[1].contains("label")
        );
        let (_, problems) = Settings::default().update::<Sample>(&json!({"label:me:hunter2x9@host": 1}));
        assert_eq!(problems, ["setting `label:` is unknown; did you mean `label`?"]);
    }
}
