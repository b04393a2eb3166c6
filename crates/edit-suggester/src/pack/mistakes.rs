//! What a pack file holds that has no effect, most likely because it was mistyped.

use dsh_core::{Words, words};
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
pub fn skipped_key(path: &Path) -> Option<Words> {
    let steps = steps(path);
    match steps.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // Other plugins have keys here, and YAML anchors are kept here, so only some count as mistakes.
        [key] if key.starts_with(DOMAIN) => Some(words!(
            "`{key}` is ignored; indent it under `families:`",
            "`{key}` 被忽略了，请把它缩进到 `families:` 之下"
        )),
        [key] if PACK.closest(key).is_some() || FAMILY.read[1..].contains(&key) || key == "<<" => {
            PACK.unknown(key, &whole_pack())
        }
        ["families", key] => misspelled_domain(key),
        ["families", family, key] => FAMILY.unknown(key, &words!("`{family}`", "`{family}` ")),
        ["families", family, "signals", number, key] => {
            SIGNAL.unknown(key, &words!("signal {number} of `{family}`", "`{family}` 的第 {number} 个信号"))
        }
        ["families", family, "targets", number, key] => {
            TARGET.unknown(key, &words!("target {number} of `{family}`", "`{family}` 的第 {number} 个目标"))
        }
        _ => None,
    }
}

/// The values that were of the wrong type, and so took their defaults.
pub fn wrong_types<P>(pack: &PackFile<P>) -> Vec<Words> {
    let mut found = vec![number(&pack.version, "version", &whole_pack()), text(&pack.slug, "slug", &whole_pack())];
    for (key, family) in pack.rows() {
        let place = words!("`{key}`", "`{key}` ");
        found.push(text(&family.id, "id", &place));
        found.push(number(&family.priority, "priority", &place));
        found.push(number(&family.threshold, "threshold", &place));
        for (count, signal) in (1..).zip(family.signals.iter().flat_map(|list| &list.0)) {
            found.push(number(
                &signal.weight,
                "weight",
                &words!("signal {count} of `{key}`", "`{key}` 的第 {count} 个信号"),
            ));
        }
        for (count, target) in (1..).zip(family.targets.iter().flat_map(|list| &list.0)) {
            let place = words!("target {count} of `{key}`", "`{key}` 的第 {count} 个目标");
            found.push(number(&target.prior, "prior", &place));
            found.push(text(&target.reason, "reason", &place));
        }
    }
    found.into_iter().flatten().collect()
}

fn number(field: &Lenient<f64>, name: &str, place: &Words) -> Option<Words> {
    field.is_mistyped.then(|| {
        ignored(name, place, words!("it has to be written as a number, without quotes", "应写成不带引号的数字"))
    })
}

fn text(field: &Lenient<String>, name: &str, place: &Words) -> Option<Words> {
    field
        .is_mistyped
        .then(|| ignored(name, place, words!("it has to be text, so put it in quotes", "应为文本，请加上引号")))
}

fn ignored(name: &str, place: &Words, remedy: Words) -> Words {
    Words::new(
        format!("`{name}` in {place} is ignored; {remedy}"),
        format!("{}中的 `{name}` 被忽略了，{}", place.zh, remedy.zh),
    )
}

fn whole_pack() -> Words {
    words!("the pack", "规则包")
}

fn misspelled_domain(key: &str) -> Option<Words> {
    if FAMILY.read.contains(&key) || key == "<<" {
        return Some(words!(
            "`{key}` under `families:` is ignored; a family's key starts with `{DOMAIN}`",
            "`families:` 下的 `{key}` 被忽略了，键应以 `{DOMAIN}` 开头"
        ));
    }
    let (domain, id) = key.split_once(['/', '\\', ':', '.'])?;
    let is_close = strsim::osa_distance(&domain.to_lowercase(), DOMAIN.trim_end_matches('/')) <= 1;
    is_close.then(|| {
        words!("`{key}` is ignored; did you mean `{DOMAIN}{id}`?", "`{key}` 被忽略了，是不是想写 `{DOMAIN}{id}`？")
    })
}

impl Level {
    fn unknown(&self, key: &str, place: &Words) -> Option<Words> {
        if self.passed_over.contains(&key) {
            return None;
        }
        let fields = self.read.join(", ");
        let remedy = match self.closest(key) {
            Some(meant) => words!("did you mean `{meant}`?", "是不是想写 `{meant}`？"),
            None if key == "<<" => words!("share families through `extends`", "请用 `extends` 来共用规则"),
            None => words!("the fields there are {fields}", "这里可用的字段有 {fields}"),
        };
        Some(ignored(key, place, remedy))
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
