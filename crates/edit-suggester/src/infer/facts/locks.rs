//! A lock file that no longer agrees with its manifest.

use super::versions::{Bump, bumps};
use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::packages::lock_of;
use crate::infer::search::Search;
use crate::infer::syntax::keys::{keys, setting};
use crate::infer::syntax::tokens::{pinned_package, tokens};
use crate::role::Role;

/// A lock file gives a package's version at most this many lines below its name.
const ENTRY_LINES: usize = 3;

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits.iter().filter(|edit| edit.role == Role::Manifest && edit.stays_in_place()) {
        let Some(path) = lock_of(edit.path, search).filter(|_| !edit.added.is_empty()) else { continue };
        let text = search.text(path);
        let lock = Lock { name: files::split(path).1, lines: text.lines().collect() };
        let outdated = bumps(edit).find_map(|bump| lock.outdated_by(&bump));
        if let Some((line, subject, flaw)) = outdated.or_else(|| lock.lacking(edit)).filter(|_| !text.is_empty()) {
            let says = format!("{flaw}; renew it with `{}`", lock.command());
            facts.push(Fact::new(Kind::Lock, edit, subject, path, &[line], says));
        }
    }
    facts
}

struct Lock<'a> {
    name: &'a str,
    lines: Vec<&'a str>,
}

/// The line, what it is about, and what is wrong.
type Flaw<'a> = (usize, &'a str, String);

impl Lock<'_> {
    fn command(&self) -> &'static str {
        match self.name {
            "Cargo.lock" => "cargo update --workspace",
            "package-lock.json" => "npm install --package-lock-only",
            "pnpm-lock.yaml" => "pnpm install --lockfile-only",
            "yarn.lock" => "yarn install",
            "bun.lock" => "bun install",
            "go.sum" => "go mod tidy",
            "uv.lock" => "uv lock",
            "poetry.lock" => "poetry lock",
            "pdm.lock" => "pdm lock",
            "Gemfile.lock" => "bundle lock",
            _ => "composer update --lock",
        }
    }

    fn outdated_by<'e>(&self, bump: &Bump<'e>) -> Option<Flaw<'e>> {
        let Bump { edit, old, new, .. } = *bump;
        let line = match bump.package() {
            Some(package) if self.entry(package, new).is_none() => self.entry(package, old),
            None if setting(bump.line).is_some_and(|(key, _)| key == "version") => self.own_entry(edit, old),
            _ => None,
        }?;
        Some((line, old, format!("still says {old}, which {} changed to {new}", edit.path)))
    }

    /// The line that gives this package this version, or a longer one that starts with it.
    fn entry(&self, package: &str, version: &str) -> Option<usize> {
        let is_version = |(_, token): (usize, &str)| {
            token.strip_prefix(version).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut below_names =
            self.mentions(package).flat_map(|start| start..(start + ENTRY_LINES).min(self.lines.len()));
        below_names.find(|&number| tokens(self.lines[number]).any(is_version))
    }

    fn mentions(&self, package: &str) -> impl Iterator<Item = usize> {
        // Python's tools write a package's name in one normal form.
        let normal = package.to_ascii_lowercase().replace('_', "-");
        let is_package = move |line: &str| {
            let is_whole = |name: &str| {
                let is_part = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
                line.match_indices(name)
                    .any(|(at, _)| !line[..at].ends_with(is_part) && !line[at + name.len()..].starts_with(is_part))
            };
            is_whole(package) || is_whole(&normal)
        };
        (0..self.lines.len()).filter(move |&number| is_package(self.lines[number]))
    }

    fn own_entry(&self, manifest: &Edit, version: &str) -> Option<usize> {
        let name = manifest.new.iter().filter_map(|line| setting(line)).find(|(key, _)| *key == "name");
        let version_line = format!("version = \"{version}\"");
        // A Cargo workspace has no name of its own. Its members are the entries that have no source.
        let is_member = |pair: &[&str]| pair[0] == version_line && !pair[1].starts_with("source");
        match name.and_then(|(_, name)| tokens(name).last()) {
            Some((_, name)) => self.entry(name, version).filter(|&number| self.lines[number].contains("version")),
            None => [&self.lines[..], &[""]].concat().windows(2).position(is_member),
        }
    }

    fn lacking<'e>(&self, manifest: &Edit<'e>) -> Option<Flaw<'e>> {
        let keys = keys(manifest.after);
        let is_dependency = |number: usize| {
            let above = keys.iter().take_while(|key| key.line <= number).last();
            let is_optional = |path: &str| path.contains("peer") || path.contains("workspace");
            let is_listed = above.is_some_and(|key| key.path.contains("ependenc") && !is_optional(&key.path));
            is_listed || (self.name == "go.sum" && manifest.new[number].contains('/'))
        };
        let added = manifest.added.iter().take(MAX_CLUES).filter(|&&number| is_dependency(number));
        let lines = added
            .map(|&number| manifest.new[number])
            .filter(|line| manifest.is_code(line) && !line.contains("package"));
        let package = lines.filter_map(pinned_package).find(|package| self.mentions(package).next().is_none())?;
        Some((0, package, format!("lacks {package}, which {} added", manifest.path)))
    }
}
