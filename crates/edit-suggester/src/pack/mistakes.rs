//! What a pack file holds that has no effect, most likely because it was mistyped.

use serde_ignored::Path;

use super::format::{DOMAIN, PackFile};
use super::values::Lenient;

/// The fields of one level of a pack.
struct Level {
    read: &'static [&'static str],
    /// These are for other plugins.
    passed_over: &'static [&'static str],
}

const PACK: Level = Level {
    read: &["version", "slug", "signature", "extends", "families"],
    passed_over: &["indexer", "policy", "learning", "$schema"],
};
const FAMILY: Level =
    Level { read: &["id", "priority", "threshold", "signals", "targets"], passed_over: &["note", "familyGlobs"] };
const SIGNAL: Level = Level { read: &["pattern", "weight"], passed_over: &["rule", "tools"] };
const TARGET: Level = Level { read: &["path", "prior", "reason"], passed_over: &["kind", "digest"] };

/// What to say about a key that the reader has skipped, if anything.
pub fn skipped_key(path: &Path) -> Option<String> {
    let steps = steps(path);
    match steps.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // Other plugins have keys here, and YAML anchors are kept here, so only some count as mistakes.
        [key] if key.starts_with(DOMAIN) => Some(format!("`{key}` is ignored; indent it under `families:`")),
        [key] if PACK.closest(key).is_some() || FAMILY.read[1..].contains(&key) || key == "<<" => {
            PACK.unknown(key, "the pack")
        }
        ["families", key] => misspelled_domain(key),
        ["families", family, key] => FAMILY.unknown(key, &format!("`{family}`")),
        ["families", family, "signals", number, key] => SIGNAL.unknown(key, &format!("signal {number} of `{family}`")),
        ["families", family, "targets", number, key] => TARGET.unknown(key, &format!("target {number} of `{family}`")),
        _ => None,
    }
}

/// The values that were of the wrong type, and so took their defaults.
pub fn wrong_types<P>(pack: &PackFile<P>) -> Vec<String> {
    let mut found = vec![number(&pack.version, "version", "the pack"), text(&pack.slug, "slug", "the pack")];
    for (key, family) in pack.rows() {
        let place = format!("`{key}`");
        found.push(text(&family.id, "id", &place));
        found.push(number(&family.priority, "priority", &place));
        found.push(number(&family.threshold, "threshold", &place));
        for (count, signal) in (1..).zip(family.signals.iter().flat_map(|list| &list.0)) {
            found.push(number(&signal.weight, "weight", &format!("signal {count} of {place}")));
        }
        for (count, target) in (1..).zip(family.targets.iter().flat_map(|list| &list.0)) {
            let place = format!("target {count} of {place}");
            found.push(number(&target.prior, "prior", &place));
            found.push(text(&target.reason, "reason", &place));
        }
    }
    found.into_iter().flatten().collect()
}

fn number(field: &Lenient<f64>, name: &str, place: &str) -> Option<String> {
    field
        .is_mistyped
        .then(|| format!("`{name}` in {place} is ignored; it has to be written as a number, without quotes"))
}

fn text(field: &Lenient<String>, name: &str, place: &str) -> Option<String> {
    field.is_mistyped.then(|| format!("`{name}` in {place} is ignored; it has to be text, so put it in quotes"))
}

fn misspelled_domain(key: &str) -> Option<String> {
    if FAMILY.read.contains(&key) || key == "<<" {
        return Some(format!("`{key}` under `families:` is ignored; a family's key starts with `{DOMAIN}`"));
    }
    let (domain, id) = key.split_once(['/', '\\', ':', '.'])?;
    let is_close = strsim::osa_distance(&domain.to_lowercase(), DOMAIN.trim_end_matches('/')) <= 1;
    is_close.then(|| format!("`{key}` is ignored; did you mean `{DOMAIN}{id}`?"))
}

impl Level {
    fn unknown(&self, key: &str, place: &str) -> Option<String> {
        if self.passed_over.contains(&key) {
            return None;
        }
        let remedy = match self.closest(key) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if key == "<<" => "share families through `extends`".into(),
            None => format!("the fields there are {}", self.read.join(", ")),
        };
        Some(format!("`{key}` in {place} is ignored; {remedy}"))
    }

    fn closest(&self, key: &str) -> Option<&'static str> {
        let key = key.to_lowercase();
        self.read.iter().copied().find(|field| strsim::osa_distance(field, &key) <= field.len().div_ceil(3))
    }
}

/// The keys from the top of the file down. A list's items count from 1.
fn steps(path: &Path) -> Vec<String> {
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [steps(parent), vec![(index + 1).to_string()]].concat(),
        Path::Map { parent, key } => [steps(parent), vec![key.clone()]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => steps(parent),
    }
}
