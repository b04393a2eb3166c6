//! Typed settings that never stop the host.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Home, Words, words};

/// A plugin's settings: a struct with `#[serde(default, rename_all = "camelCase")]`. Its doc comments describe the
/// settings in the host.
///
/// Each setting is judged alone. One that does not parse, is out of its range or fails [`check`](Config::check) is named
/// in the status, and keeps its last good value or its default. A switch that cannot be read is off.
///
/// A number states its range as `#[schemars(range(min = 1, max = 9))]`, which the form shows. With
/// `#[schemars(extend("capped" = true))]`, a larger number in the file stands for the largest.
pub trait Config: DeserializeOwned + JsonSchema + Default + Send + Sync + 'static {
    /// Refuses values that the types and ranges let through, best with [`Words`]. The defaults have to pass.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Where the ledger goes, if anywhere.
    fn ledger(&self, _home: &Home, default: PathBuf) -> Option<PathBuf> {
        Some(default)
    }
}

/// What is wrong with a row's `config`.
pub fn wrong_settings<C: Config>(written: &Value) -> Vec<Words> {
    Settings::default().update::<C>(written).1
}

/// The settings in force, as they were written.
#[derive(Default)]
pub(crate) struct Settings(Map<String, Value>);

impl Settings {
    /// Takes a row's whole `config`, and returns what now applies and what was wrong.
    pub fn update<C: Config>(&mut self, written: &Value) -> (C, Vec<Words>) {
        let mut problems = Vec::new();
        match written {
            Value::Object(written) => self.0 = self.accept::<C>(written, &mut problems),
            Value::Null => self.0.clear(),
            _ => problems.push(words!(
                "`config` is ignored: write it as `name: value` lines",
                "`config` 被忽略了，请写成一行一个 `名称: 值`"
            )),
        }
        (parse(&self.0).unwrap_or_default(), problems)
    }

    pub fn accepted(&self) -> &Map<String, Value> {
        &self.0
    }

    fn accept<C: Config>(&self, written: &Map<String, Value>, problems: &mut Vec<Words>) -> Map<String, Value> {
        let known = schemas::<C>();
        let mut accepted = Map::new();
        // `name:` with nothing after it asks for the default.
        for (typed_name, value) in written.iter().filter(|(_, value)| !value.is_null()) {
            let Some((name, schema)) = known.iter().find(|(name, _)| is_same_name(name, typed_name)) else {
                let typed_name = up_to_value(typed_name);
                let Words { en, zh } = hint(typed_name, &known);
                problems.push(words!("setting `{typed_name}` is unknown; {en}", "没有 `{typed_name}` 这项设置，{zh}"));
                continue;
            };
            let mut value = as_meant(value, schema);
            if schema["type"] == "boolean" && !value.is_boolean() {
                problems.push(words!(
                    "setting `{name}` is neither `true` nor `false`, so it is off",
                    "`{name}` 既不是 `true` 也不是 `false`，因此按关闭处理"
                ));
                value = false.into();
            }
            let Some(Words { en, zh }) = objection::<C>(name, &value, schema) else {
                accepted.insert(name.clone(), value);
                continue;
            };
            let last_good = self.0.get(name);
            problems.push(match last_good {
                Some(_) => words!(
                    "setting `{name}` is wrong, so its last good value stands: {en}",
                    "`{name}` 有误（{zh}），沿用上一个有效值"
                ),
                None => words!(
                    "setting `{name}` is wrong, so its default stands: {en}",
                    "`{name}` 有误（{zh}），使用默认值"
                ),
            });
            accepted.extend(last_good.map(|value| (name.clone(), value.clone())));
        }
        accepted
    }
}

/// Why the setting cannot have that value, if it cannot.
pub(crate) fn objection<C: Config>(name: &str, value: &Value, schema: &Value) -> Option<Words> {
    let check = || {
        if let (Some(number), Some(range)) = (value.as_f64(), range(schema)) {
            let is_too_small = schema["minimum"].as_f64().is_some_and(|min| number < min);
            let is_too_large = schema["maximum"].as_f64().is_some_and(|max| number > max);
            let Words { en, zh } = range;
            ensure!(!is_too_small && !is_too_large, words!("it has to be {en}", "取值应{zh}"));
        }
        parse::<C>(&Map::from_iter([(name.to_owned(), value.clone())]))
    };
    check().err().map(|error| without_value(&error, schema))
}

/// Such as "from 1 to 200".
pub(crate) fn range(schema: &Value) -> Option<Words> {
    match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Some(min), Some(max)) => Some(words!("from {min} to {max}", "在 {min} 到 {max} 之间")),
        (Some(min), None) => Some(words!("at least {min}", "不小于 {min}")),
        (None, Some(max)) => Some(words!("at most {max}", "不大于 {max}")),
        (None, None) => None,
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
    let meant = meant.unwrap_or_else(|| value.clone());
    let is_capped = schema["capped"] == true && meant.as_f64() > schema["maximum"].as_f64();
    if is_capped { schema["maximum"].clone() } else { meant }
}

fn parse<C: Config>(settings: &Map<String, Value>) -> Result<C> {
    let config = C::deserialize(settings)?;
    config.check()?;
    Ok(config)
}

/// Serde's message quotes the value, which may be a secret, and the ledger must hold none.
fn without_value(error: &anyhow::Error, schema: &Value) -> Words {
    let message = Words::of_error(error);
    let Some((_, expected)) = message.en.rsplit_once(", expected ") else { return message };
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("integer") => words!("it has to be a whole number", "应为整数"),
        Some("number") => words!("it has to be a number", "应为数字"),
        Some("array") => words!("it has to be a list of names", "应为名称的列表"),
        _ => words!("it has to be {expected}", "值的类型不对，应为 {expected}"),
    }
}

/// Without a space after its colon, YAML takes a setting's value for a part of its name.
fn up_to_value(name: &str) -> &str {
    name.split_inclusive([':', '=', '/', '?']).next().unwrap_or(name)
}

fn hint(name: &str, known: &Map<String, Value>) -> Words {
    let likeness = |other: &&String| (strsim::jaro(&name.to_lowercase(), &other.to_lowercase()) * 100.0) as u32;
    match known.keys().max_by_key(likeness).filter(|best| likeness(best) >= 80) {
        Some(best) => words!("did you mean `{best}`?", "是不是想写 `{best}`？"),
        None => {
            let names = known.keys().cloned().collect::<Vec<_>>().join(", ");
            words!("the settings are {names}", "可用的设置有 {names}")
        }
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
        #[schemars(range(max = 100))]
        min_score: u32,
        label: String,
        #[schemars(range(max = 200), extend("capped" = true))]
        hits: u32,
    }

    impl Config for Sample {
        fn check(&self) -> Result<()> {
            ensure!(self.label != "?", words!("it says nothing", "没有内容"));
            Ok(())
        }
    }

    fn english(problems: Vec<Words>) -> Vec<String> {
        problems.into_iter().map(|problem| problem.en).collect()
    }

    #[test]
    fn a_check_speaks_both_languages_and_a_capped_number_stops_at_its_largest() {
        let (config, problems) = Settings::default().update::<Sample>(&json!({"label": "?", "hits": "500"}));
        assert_eq!(config, Sample { hits: 200, ..<_>::default() });
        assert_eq!(problems.iter().map(|it| &it.zh).collect::<Vec<_>>(), ["`label` 有误（没有内容），使用默认值"]);
    }

    #[test]
    fn a_bad_value_costs_only_itself() {
        let mut settings = Settings::default();
        let (config, problems) = settings.update::<Sample>(&json!({"minScore": "high", "label": "a"}));
        assert_eq!(config, Sample { min_score: 0, label: "a".into(), hits: 0 });
        assert_eq!(
            english(problems),
            ["setting `minScore` is wrong, so its default stands: it has to be a whole number"]
        );

        assert_eq!(
            settings.update::<Sample>(&json!({"minScore": 30})),
            (Sample { min_score: 30, ..<_>::default() }, vec![])
        );
        let (config, problems) = settings.update::<Sample>(&json!({"minScore": 101, "label": "b"}));
        assert_eq!(config, Sample { min_score: 30, label: "b".into(), hits: 0 });
        assert_eq!(
            english(problems),
            ["setting `minScore` is wrong, so its last good value stands: it has to be from 0 to 100"]
        );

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
        assert_eq!((config, problems), (Sample { min_score: 30, label: "7".into(), hits: 0 }, vec![]));
    }

    #[test]
    fn a_mistyped_name_gets_a_hint() {
        let problems = english(wrong_settings::<Sample>(&json!({"minScroe": 1, "zzz": 2})));
        assert_eq!(problems[0], "setting `minScroe` is unknown; did you mean `minScore`?");
        assert!(
            problems[1].starts_with("setting `zzz` is unknown; the settings are ") && problems[1].contains("label")
        );
        let problems = english(wrong_settings::<Sample>(&json!({"label:me:hunter2x9@host": 1})));
        assert_eq!(problems, ["setting `label:` is unknown; did you mean `label`?"]);
    }
}
