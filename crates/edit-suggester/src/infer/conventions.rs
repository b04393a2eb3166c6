//! The files that a path's name points to. How far each rule can be trusted is learned from history.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound;

use crate::files;
use crate::role::{MANIFESTS, Role, stem_and_extension, without_test_mark};

const CHANGELOGS: [&str; 8] =
    ["CHANGELOG.md", "CHANGELOG.rst", "CHANGELOG", "CHANGES.md", "CHANGES.rst", "HISTORY.md", "History.md", "NEWS.md"];
/// A name that so many files share, such as `index`, points to none of them.
const MAX_NAMESAKES: usize = 64;
const MAX_VARIANTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    SourceToTest,
    TestToSource,
    TestToSnapshot,
    SourceToChangelog,
    ManifestToLock,
    LockToManifest,
    ManifestToChangelog,
    ChangelogToManifest,
    /// `README.md` and `README.zh.md`.
    Translation,
    /// `pool.c` and `pool.h`.
    Sibling,
}

impl Rule {
    /// What the companion is to the edited file, whose path follows.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::SourceToTest => "the tests of",
            Self::TestToSource => "the code tested by",
            Self::TestToSnapshot => "the snapshot of",
            Self::SourceToChangelog | Self::ManifestToChangelog => "the changelog for",
            Self::ManifestToLock => "the lock file of",
            Self::LockToManifest | Self::ChangelogToManifest => "the manifest for",
            Self::Translation => "a translation of",
            Self::Sibling => "a namesake of",
        }
    }
}

/// The files that exist.
#[derive(Default)]
pub struct Paths {
    files: BTreeSet<String>,
    by_subject: HashMap<String, HashSet<String>>,
}

impl Paths {
    pub fn contains(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub fn add(&mut self, path: &str) {
        if !self.files.contains(path) {
            self.files.insert(path.to_owned());
            self.by_subject.entry(subject(path)).or_default().insert(path.to_owned());
        }
    }

    pub fn remove(&mut self, path: &str) {
        self.files.remove(path);
        self.by_subject.get_mut(&subject(path)).map(|namesakes| namesakes.remove(path));
    }

    pub fn starting_with<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let from = self.files.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let start = start.to_owned();
        from.map(String::as_str).take_while(move |path| path.starts_with(&start))
    }

    /// The files in a folder and below it.
    pub fn within<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.starting_with(&files::join(folder, ""))
    }

    /// The files with the same [`subject`], in no order.
    pub fn namesakes(&self, path: &str) -> impl Iterator<Item = &str> {
        self.by_subject.get(&subject(path)).into_iter().flatten().map(String::as_str)
    }

    pub fn lock_of(&self, manifest: &str) -> Option<&str> {
        let (_, locks) = MANIFESTS.iter().find(|(name, _)| *name == files::split(manifest).1)?;
        self.nearest(manifest, locks)
    }

    pub fn conventions(&self, path: &str) -> Vec<(&str, Rule)> {
        let role = Role::of(path);
        let name = files::split(path).1;
        let namesakes = self.by_subject.get(&subject(path)).filter(|namesakes| namesakes.len() <= MAX_NAMESAKES);
        let mut namesakes: Vec<_> =
            namesakes.into_iter().flatten().map(String::as_str).filter(|other| *other != path).collect();
        namesakes.sort_by_cached_key(|other| (std::cmp::Reverse(shared_folders(path, other)), other.len(), *other));
        let closest = |wanted: Role| namesakes.iter().copied().find(|other| Role::of(other) == wanted);
        let manifests = |is_wanted: &dyn Fn(&[&str]) -> bool| -> Vec<_> {
            MANIFESTS.iter().filter(|(_, locks)| is_wanted(locks)).map(|(manifest, _)| *manifest).collect()
        };
        let mut found = match role {
            Role::Source => vec![
                (closest(Role::Test), Rule::SourceToTest),
                (self.nearest(path, &CHANGELOGS), Rule::SourceToChangelog),
            ],
            Role::Test => {
                let snapshot = namesakes.iter().copied().find(|other| other.ends_with(".snap"));
                vec![(closest(Role::Source), Rule::TestToSource), (snapshot, Rule::TestToSnapshot)]
            }
            Role::Manifest => {
                vec![
                    (self.lock_of(path), Rule::ManifestToLock),
                    (self.nearest(path, &CHANGELOGS), Rule::ManifestToChangelog),
                ]
            }
            Role::Lock => vec![(self.nearest(path, &manifests(&|locks| locks.contains(&name))), Rule::LockToManifest)],
            Role::Changelog => vec![(self.nearest(path, &manifests(&|_| true)), Rule::ChangelogToManifest)],
            Role::Prose | Role::Other => Vec::new(),
        };
        let beside =
            namesakes.iter().filter(|other| files::split(other).0 == files::split(path).0 && Role::of(other) == role);
        let rule = if role.is_prose() { Rule::Translation } else { Rule::Sibling };
        found.extend(beside.take(MAX_VARIANTS).map(|other| (Some(*other), rule)));
        found.into_iter().filter_map(|(other, rule)| Some((other?, rule))).collect()
    }

    /// The first of these names in the path's folder, or else in one above it.
    fn nearest(&self, path: &str, names: &[&str]) -> Option<&str> {
        let folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""]);
        let mut candidates = folders.flat_map(|folder| names.iter().map(move |name| files::join(folder, name)));
        candidates.find_map(|candidate| self.files.get(&candidate)).map(String::as_str)
    }
}

/// What a file is about: its name without test marks, language and extensions.
pub fn subject(path: &str) -> String {
    let stem = without_test_mark(stem_and_extension(files::split(path).1).0);
    let end = stem.char_indices().skip(1).find(|&(_, c)| c == '.').map_or(stem.len(), |(dot, _)| dot);
    let subject = stem[..end].to_lowercase();
    if subject.starts_with("readme") { "readme".into() } else { subject }
}

fn shared_folders(a: &str, b: &str) -> usize {
    files::split(a).0.split('/').filter(|folder| files::split(b).0.split('/').any(|other| other == *folder)).count()
}
