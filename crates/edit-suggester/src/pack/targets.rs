//! Turns a family's targets into the files that they stand for.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use dsh_core::paths;
use fancy_regex::Captures;
use regex::Regex;

use super::format::Target;
use super::globs::{GLOB_MARKS, Globs, with_literal_routes};
use crate::config::Settings;
use crate::files;
use crate::proposal::{Companion, Ground, is_example};

const DEFAULT_PRIOR: f64 = 0.6;
const MAX_COMPANIONS: usize = 200;
const MANIFESTS: [&str; 4] = ["package.json", "Cargo.toml", "go.mod", "pyproject.toml"];

pub fn resolve(
    targets: &[Target],
    captures: &[Captures<str>],
    root: &Path,
    edited: &str,
    globs: &Globs,
    settings: &Settings,
) -> Vec<Companion> {
    let edited = root.join(edited);
    let is_package = |folder: &&Path| MANIFESTS.iter().any(|manifest| folder.join(manifest).exists());
    let package = edited.ancestors().skip(1).take_while(|folder| *folder != root).find(is_package);
    let mut bases: Vec<_> = package.into_iter().chain(package.and_then(Path::parent)).chain([root]).collect();
    bases.dedup();

    let mut companions: Vec<Companion> = Vec::new();
    for target in targets {
        let Some(reason) = &target.reason.value else { continue };
        let written = target.path.0.replace('\\', "/");
        let bases = if written.starts_with('/') { &[root] } else { &bases[..] };
        let written = written.trim_start_matches("./").trim_start_matches('/');
        let Some(path) = substitute(written, captures, |text| text.into()) else { continue };
        let found = if is_example(written) {
            vec![path]
        } else {
            let glob = substitute(&with_literal_routes(written), captures, |text| globset::escape(text).into())
                .filter(|_| written.contains(GLOB_MARKS));
            bases.iter().flat_map(|base| existing(root, base, &path, glob.as_deref(), globs, settings)).collect()
        };
        let reason = substitute(reason, captures, |text| text.into()).unwrap_or_else(|| reason.clone());
        for path in found.into_iter().filter(|path| !settings.excludes(path)) {
            if companions.len() < MAX_COMPANIONS && companions.iter().all(|known| known.path != path) {
                let prior = target.prior.value.unwrap_or(DEFAULT_PRIOR);
                companions.push(Companion { path, reason: reason.clone(), ground: Ground::Pack, prior });
            }
        }
    }
    companions
}

/// A path that exists as it is written, such as `app/[id]/page.tsx`, is no glob.
fn existing(
    root: &Path,
    base: &Path,
    path: &str,
    glob: Option<&str>,
    globs: &Globs,
    settings: &Settings,
) -> Vec<String> {
    let literal = paths::resolve(base, path);
    if literal.exists() {
        let slash = if path.ends_with('/') { "/" } else { "" };
        return files::relative(root, &literal).map(|path| path + slash).into_iter().collect();
    }
    glob.map(|glob| globs.expand(root, base, glob, &settings.exclude)).unwrap_or_default()
}

/// `None` if the text names a group that no matching signal has.
fn substitute(text: &str, captures: &[Captures<str>], quote: fn(&str) -> Cow<str>) -> Option<String> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:([0-9])|\{([[:word:]]+)\})").expect("it is fixed"));
    if !text.contains('$') {
        return Some(text.to_owned());
    }
    let mut complete = true;
    let substituted = REFERENCE.replace_all(text, |reference: &regex::Captures| {
        let (_, [name]) = reference.extract();
        let number = name.parse::<usize>().ok();
        let group =
            captures.iter().find_map(|found| number.map_or_else(|| found.name(name), |number| found.get(number)));
        // An optional group that took no part in the match stands for nothing.
        complete &= group.is_some() || number.is_some_and(|number| captures.iter().any(|found| number < found.len()));
        group.map(|group| quote(group.as_str()).into_owned()).unwrap_or_default()
    });
    complete.then(|| substituted.into_owned())
}
