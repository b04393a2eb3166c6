//! One pack file, as it is written. `pack.schema.json` is generated from these types.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use dsh_core::{Words, words};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::mistakes;
use super::pattern::{Pattern, look_arounds};
use super::values::{Lenient, List, Names, Text};

const FORMAT_VERSION: f64 = 1.0;
pub const DOMAIN: &str = "edit/";
const MAX_FAMILIES: usize = 100;
const MAX_MISTAKES: usize = 20;
const MAX_PATTERNS: usize = 300;
/// Each is compiled as a pattern of its own.
const MAX_LOOK_AROUNDS: usize = 300;
/// The YAML scanner takes time in proportion to the text's length times its open brackets.
const MAX_YAML_BRACKETS: usize = 2000;

/// Which files belong together in a repository.
#[derive(Deserialize, JsonSchema)]
#[serde(bound = "P: Deserialize<'de>", expecting = "a pack, with `families:` at its top")]
#[schemars(rename = "Pack", bound = "")]
pub struct PackFile<P = Pattern> {
    /// The version of the pack format. It is 1.
    #[serde(default)]
    pub version: Lenient<f64>,
    /// The name of this repository's user pack. By default the root folder's name in lower case.
    #[serde(default)]
    pub slug: Lenient<String>,
    /// Paths from the root. If any are given, the pack applies only where one of them exists.
    pub signature: Option<Names>,
    /// Packs in the user's folder to build on, or `builtin`.
    pub extends: Option<Names>,
    /// Families by `edit/<id>`. Keys of other domains belong to other plugins.
    pub families: Option<Families<P>>,
    /// What the file holds that has no effect, each with its remedy.
    #[serde(skip)]
    pub mistakes: Vec<Words>,
}

/// Files whose edits have the same companions.
#[derive(Deserialize, JsonSchema)]
#[serde(bound = "P: Deserialize<'de>", expecting = "a family, with `signals:` and `targets:`")]
#[schemars(rename = "Family", bound = "")]
pub struct FamilyRow<P = Pattern> {
    /// Its name in notes. By default the last part of its key.
    #[serde(default)]
    pub id: Lenient<String>,
    /// Between families with equal evidence, the lowest wins. By default 99.
    #[serde(default)]
    pub priority: Lenient<f64>,
    /// The confidence that it has to reach. By default 0.75.
    #[serde(default)]
    pub threshold: Lenient<f64>,
    /// What marks an edited path as one of this family.
    #[schemars(with = "Option<List<Signal>>")]
    pub signals: Option<List<Signal<P>>>,
    /// Its companions.
    pub targets: Option<List<Target>>,
}

/// A rule on the edited path.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(expecting = "a signal, with `pattern:` and `weight:`")]
#[schemars(rename = "Signal", bound = "")]
pub struct Signal<P = Pattern> {
    /// A regular expression, looked for anywhere in the path from the repository's root.
    #[schemars(with = "String")]
    pub pattern: P,
    /// The evidence that a match adds. By default 1; passing the gate takes 1.7 in all.
    #[serde(default)]
    pub weight: Lenient<f64>,
}

/// A companion.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(expecting = "a target, with `path:` and `reason:`")]
pub struct Target {
    /// A file, a folder, a glob, or an example with a <placeholder>. $1 and ${name} stand for a signal's captures.
    pub path: Text,
    /// How likely it is to need a change, from 0 to 1. By default 0.6.
    #[serde(default)]
    pub prior: Lenient<f64>,
    /// What the model is told about it. A target without a reason is never named.
    #[serde(default)]
    pub reason: Lenient<String>,
}

/// The `edit/` families by key, in their order.
pub struct Families<P = Pattern>(pub Vec<(String, FamilyRow<P>)>);

impl PackFile {
    /// An error names the file, the line and the cause.
    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        // Patterns are counted before any is compiled, since an alias can repeat them without making the file longer.
        let outline: PackFile<Text> = decode(file, text)?;
        let signals = || outline.rows().iter().flat_map(|(_, row)| &row.signals).flat_map(|list| &list.0);
        let name = file.display();
        let patterns = signals().count();
        ensure!(patterns <= MAX_PATTERNS, "{name}: it has {patterns} signals, and the limit is {MAX_PATTERNS}");
        let looks: usize = signals().map(|signal| look_arounds(&signal.pattern.0)).sum();
        ensure!(looks <= MAX_LOOK_AROUNDS, "{name}: it has {looks} look-arounds, and the limit is {MAX_LOOK_AROUNDS}");
        let version = outline.version.value.unwrap_or(FORMAT_VERSION);
        ensure!(
            version < FORMAT_VERSION + 1.0,
            "{name}: it has format version {version}; update the plugin to read it"
        );
        let mut pack: Self = decode(file, text)?;
        let found = skipped_keys(file, text).into_iter().chain(mistakes::wrong_types(&pack)).take(MAX_MISTAKES);
        pack.mistakes = found.map(|Words { en, zh }| words!("{name}: {en}", "{name}：{zh}")).collect();
        Ok(pack)
    }
}

impl<P> PackFile<P> {
    pub fn rows(&self) -> &[(String, FamilyRow<P>)] {
        self.families.as_ref().map_or(&[], |families| &families.0)
    }
}

fn decode<P: DeserializeOwned>(file: &Path, text: &str) -> Result<PackFile<P>> {
    let name = file.display();
    let pack: Option<PackFile<P>> = if is_json(file) {
        serde_json::from_str(text)
            .map_err(|error| anyhow!("{name}:{}: not a pack in plain JSON: {error}", error.line().max(1)))?
    } else {
        let brackets = text.matches(['[', '{']).count();
        ensure!(
            brackets <= MAX_YAML_BRACKETS,
            "{name}: it has {brackets} of [ and {{, and the limit is {MAX_YAML_BRACKETS}"
        );
        serde_yaml::from_str(text).map_err(|error| {
            // A syntax error ends the document early, which can first show as a missing field.
            let error = serde_yaml::from_str::<IgnoredAny>(text).err().unwrap_or(error);
            let line = error.location().map_or(1, |location| location.line());
            anyhow!("{name}:{line}: {error}{}", remedy(text, line))
        })?
    };
    Ok(pack.unwrap_or_else(|| PackFile {
        version: Lenient::default(),
        slug: Lenient::default(),
        signature: None,
        extends: None,
        families: None,
        mistakes: Vec::new(),
    }))
}

/// What to say about the keys that have no effect. This reading is stricter than [`decode`], so it may end early.
fn skipped_keys(file: &Path, text: &str) -> Vec<Words> {
    let mut skipped = Vec::new();
    let note = |path: serde_ignored::Path| {
        if skipped.len() < MAX_MISTAKES {
            skipped.extend(mistakes::skipped_key(&path));
        }
    };
    let _: Option<PackFile<Text>> = if is_json(file) {
        serde_ignored::deserialize(&mut serde_json::Deserializer::from_str(text), note).ok()
    } else {
        serde_ignored::deserialize(serde_yaml::Deserializer::from_str(text), note).ok()
    };
    skipped
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

/// For what looks right to people, and is not YAML.
fn remedy(text: &str, number: usize) -> String {
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let entry = line.trim().trim_start_matches("- ");
    let value = entry.split_once(": ").map_or(entry, |(_, value)| value).trim();
    if line.starts_with('\t') || line.trim_start_matches(' ').starts_with('\t') {
        "; indent with spaces, not tabs".into()
    } else if let Some(index) = text.lines().take(number).position(|line| line.contains(":\u{a0}")) {
        format!("; line {} has a no-break space after its colon", index + 1)
    } else if line.starts_with("```") {
        "; remove the Markdown fence".into()
    } else if value.starts_with(['*', '@', '`', '%'])
        || (value.contains(": ") && !value.starts_with(['"', '\'', '{', '[']))
    {
        format!("; quote it: '{}'", value.replace('\'', "''"))
    } else if entry.starts_with('{') && entry.contains("/[") {
        "; quote a path that has brackets".into()
    } else if value.starts_with('[') && value.contains('*') {
        "; quote each item that starts with *".into()
    } else if value.starts_with('"') && value.contains('\\') {
        "; use single quotes around a backslash".into()
    } else {
        String::new()
    }
}

impl<'de, P: Deserialize<'de>> Deserialize<'de> for Families<P> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Rows<P>(PhantomData<P>);

        impl<'de, P: Deserialize<'de>> Visitor<'de> for Rows<P> {
            type Value = Families<P>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("families under keys such as `edit/Schema:`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut rows: Vec<(String, FamilyRow<P>)> = Vec::new();
                while let Some(Text(key)) = map.next_key()? {
                    if !key.starts_with(DOMAIN) {
                        map.next_value::<IgnoredAny>()?;
                    } else if rows.iter().any(|(known, _)| *known == key) {
                        return Err(A::Error::custom(format_args!("`{key}` is there twice")));
                    } else if rows.len() == MAX_FAMILIES {
                        return Err(A::Error::custom(format_args!("the limit is {MAX_FAMILIES} families")));
                    } else {
                        rows.push((key, map.next_value()?));
                    }
                }
                Ok(Families(rows))
            }
        }

        deserializer.deserialize_map(Rows(PhantomData))
    }
}

impl<P> JsonSchema for Families<P> {
    fn schema_name() -> Cow<'static, str> {
        "Families".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "patternProperties": {format!("^{DOMAIN}"): generator.subschema_for::<FamilyRow>()}})
    }
}
