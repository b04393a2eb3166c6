//! Typed settings that never stop the host.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Home;

/// A plugin's settings: a struct with `#[serde(default, rename_all = "camelCase")]`. Its doc comments describe the
/// settings in the host.
///
/// Each setting is judged alone. One that does not parse, or fails [`check`](Config::check), is named in the ledger,
/// and keeps its last good value or its default.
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

    fn accept<C: Config>(&self, written: &Map<String, Value>, problems: &mut Vec<String>) -> Map<String, Value> {
        let known = describe::<C>();
        let mut accepted = Map::new();
        // `name:` with nothing after it asks for the default.
        for (name, value) in written.iter().filter(|(_, value)| !value.is_null()) {
            if !known.contains_key(name) {
                problems.push(format!("setting `{name}` is unknown; {}", hint(name, &known)));
                continue;
            }
            accepted.insert(name.clone(), value.clone());
            if let Err(error) = parse::<C>(&accepted) {
                let last_good = self.0.get(name);
                let stands = if last_good.is_some() { "last good value" } else { "default" };
                problems.push(format!("setting `{name}` is wrong, so its {stands} stands: {error:#}"));
                accepted.shift_remove(name);
                accepted.extend(last_good.map(|value| (name.clone(), value.clone())));
            }
        }
        accepted
    }
}

/// Each setting's name and description.
pub(crate) fn describe<C: Config>() -> Map<String, Value> {
    let schema = schemars::schema_for!(C);
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let description = |schema: &Value| schema["description"].as_str().unwrap_or_default().replace('\n', " ");
    properties.map(|(name, schema)| (name.clone(), description(schema).into())).collect()
}

fn parse<C: Config>(settings: &Map<String, Value>) -> Result<C> {
    let config = C::deserialize(settings)?;
    config.check()?;
    Ok(config)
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
        assert!(problems[0].starts_with("setting `minScore` is wrong, so its default stands: invalid type"));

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

    #[test]
    fn a_mistyped_name_gets_a_hint() {
        let (_, problems) = Settings::default().update::<Sample>(&json!({"min_score": 1, "zzz": 2}));
        assert_eq!(problems[0], "setting `min_score` is unknown; did you mean `minScore`?");
        assert!(
            problems[1].starts_with("setting `zzz` is unknown; the settings are ") && problems[1].contains("label")
        );
    }
}
