//! Which files hold a token or a line, so that an edit does not cost a search of the whole repository.
//!
//! It may be behind the disk, and two texts may share a hash: what it finds is always checked in the file itself.

use std::hash::BuildHasher;
use std::time::{Instant, SystemTime};

use foldhash::quality::FixedState;
use indexmap::IndexMap;

use super::conventions::Tree;
use super::role::Role;
use super::tokens::tokens;

pub const MIN_TOKEN_BYTES: usize = 3;
pub const MIN_LINE_BYTES: usize = 12;
/// A longer line is minified or generated.
pub const MAX_LINE_BYTES: usize = 2000;
/// At four bytes each. Files beyond that are known by name only.
const MAX_HASHES: usize = 48 << 20;

/// A file's size and time when it was read.
pub type Stamp = Option<(u64, SystemTime)>;

#[derive(Default)]
pub struct Index {
    pub tree: Tree,
    files: IndexMap<String, Entry>,
    hash_count: usize,
}

pub struct Entry {
    stamp: Stamp,
    /// Sorted.
    hashes: Box<[u32]>,
}

impl Entry {
    /// Changelogs and lock files are not read: old names rightly stay in the one, and the other is generated.
    pub fn new(path: &str, stamp: Stamp, read: impl FnOnce() -> Option<String>) -> Self {
        let text = (!matches!(Role::of(path), Role::Changelog | Role::Lock)).then(read).flatten().unwrap_or_default();
        let mut hashes = Vec::new();
        for line in text.lines().map(str::trim).filter(|line| line.len() <= MAX_LINE_BYTES) {
            let names = tokens(line).flat_map(|(_, token)| token.strip_prefix("--").into_iter().chain([token]));
            hashes.extend(names.filter(|name| name.len() >= MIN_TOKEN_BYTES).map(hash));
            hashes.extend((line.len() >= MIN_LINE_BYTES).then(|| hash(line)));
        }
        hashes.sort_unstable();
        hashes.dedup();
        Self { stamp, hashes: hashes.into() }
    }

    /// Hashes are spread evenly, so each is close to where its value says.
    fn holds(&self, hash: u32) -> bool {
        let guess = ((u64::from(hash) * self.hashes.len() as u64) >> 32) as usize;
        let (below, above) = self.hashes.split_at(guess);
        above.iter().find(|&&known| known >= hash) == Some(&hash)
            || below.iter().rfind(|&&known| known <= hash) == Some(&hash)
    }
}

impl Index {
    pub fn is_current(&self, path: &str, stamp: Stamp) -> bool {
        self.files.get(path).is_some_and(|entry| entry.stamp == stamp)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn insert(&mut self, path: String, mut entry: Entry) {
        if self.hash_count + entry.hashes.len() > MAX_HASHES {
            entry.hashes = Box::default();
        }
        self.hash_count += entry.hashes.len();
        self.tree.add(&path);
        self.hash_count -= self.files.insert(path, entry).map_or(0, |old| old.hashes.len());
    }

    pub fn remove(&mut self, path: &str) {
        self.tree.remove(path);
        self.hash_count -= self.files.swap_remove(path).map_or(0, |old| old.hashes.len());
    }

    /// The files other than `except` that hold a token or a line. `None` if more than `limit` do, or time is up.
    pub fn holders(&self, text: &str, except: &str, limit: usize, deadline: Option<Instant>) -> Option<Vec<&str>> {
        let hash = hash(text);
        let mut holders = Vec::new();
        for (number, (path, entry)) in self.files.iter().enumerate() {
            if entry.holds(hash) && path != except {
                holders.push(path.as_str());
            }
            if holders.len() > limit || (number % 4096 == 0 && is_past(deadline)) {
                return None;
            }
        }
        Some(holders)
    }
}

pub fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() > deadline)
}

fn hash(text: &str) -> u32 {
    FixedState::with_seed(0).hash_one(text) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn it_finds_what_a_scan_finds(writes in prop::collection::vec(("[a-e]", "([ab]{3,4}[ \n]){0,30}"), 0..12), wanted in "[ab]{3,4}") {
            let (mut index, mut disk) = (Index::default(), std::collections::BTreeMap::new());
            for (path, text) in &writes {
                index.insert(path.clone(), Entry::new(path, None, || Some(text.clone())));
                disk.insert(path.as_str(), text);
            }
            index.remove("e");
            disk.retain(|path, text| *path != "e" && text.split_whitespace().any(|word| word == wanted));
            let mut holders = index.holders(&wanted, "", 9, None).unwrap();
            holders.sort_unstable();
            prop_assert_eq!(holders, disk.into_keys().collect::<Vec<_>>());
        }
    }
}
