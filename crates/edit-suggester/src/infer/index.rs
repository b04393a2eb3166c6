//! Which files hold a token or a line, so that an edit does not cost a search of the whole repository.
//!
//! It may be behind the disk, and two texts may share a hash: what it finds is always checked in the file itself.

use std::hash::BuildHasher;
use std::time::SystemTime;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::conventions::Tree;
use super::role::Role;
use super::tokens::tokens;

pub const MIN_TOKEN_BYTES: usize = 3;
pub const MIN_LINE_BYTES: usize = 12;
/// A longer line is minified or generated.
pub const MAX_LINE_BYTES: usize = 2000;
/// At six bytes each. Files beyond that are known by name only.
const MAX_POSTINGS: usize = 32 << 20;

/// A file's size and time when it was read.
pub type Stamp = Option<(u64, SystemTime)>;

#[derive(Default)]
pub struct Index {
    pub tree: Tree,
    files: HashMap<String, Reading>,
    /// A file gets a new number each time it is read, so that its earlier postings lapse without being looked for.
    paths: HashMap<u32, String>,
    last_number: u32,
    /// By the upper half of the hash.
    buckets: HashMap<u16, Vec<Posting>>,
    live_postings: usize,
    lapsed_postings: usize,
}

struct Reading {
    number: u32,
    stamp: Stamp,
    postings: usize,
}

#[repr(C, packed(2))]
struct Posting {
    lower_half: u16,
    number: u32,
}

pub struct Entry {
    stamp: Stamp,
    hashes: Vec<u32>,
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
        Self { stamp, hashes }
    }
}

impl Index {
    pub fn is_current(&self, path: &str, stamp: Stamp) -> bool {
        self.files.get(path).is_some_and(|reading| reading.stamp == stamp)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn insert(&mut self, path: String, Entry { stamp, mut hashes }: Entry) {
        self.remove(&path);
        if self.live_postings + hashes.len() > MAX_POSTINGS {
            hashes.clear();
        }
        self.last_number += 1;
        let number = self.last_number;
        for &hash in &hashes {
            let bucket = self.buckets.entry((hash >> 16) as u16).or_default();
            // Doubling would leave up to half of the index's memory unused.
            if bucket.len() == bucket.capacity() {
                bucket.reserve_exact(bucket.len() / 4 + 4);
            }
            bucket.push(Posting { lower_half: hash as u16, number });
        }
        self.live_postings += hashes.len();
        self.tree.add(&path);
        self.paths.insert(number, path.clone());
        self.files.insert(path, Reading { number, stamp, postings: hashes.len() });
    }

    pub fn remove(&mut self, path: &str) {
        let Some(Reading { number, postings, .. }) = self.files.remove(path) else { return };
        self.tree.remove(path);
        self.paths.remove(&number);
        self.live_postings -= postings;
        self.lapsed_postings += postings;
        if self.lapsed_postings > self.live_postings / 4 {
            let is_live = |posting: &Posting| self.paths.contains_key(&{ posting.number });
            self.buckets.values_mut().for_each(|bucket| bucket.retain(is_live));
            self.lapsed_postings = 0;
        }
    }

    /// The files other than `except` that hold a token or a line. `None` if more than `limit` do.
    pub fn holders(&self, text: &str, except: &str, limit: usize) -> Option<Vec<&str>> {
        let hash = hash(text);
        let postings = self.buckets.get(&((hash >> 16) as u16)).into_iter().flatten();
        let numbers = postings.filter(|posting| posting.lower_half == hash as u16).map(|posting| posting.number);
        let paths = numbers.filter_map(|number| self.paths.get(&number)).map(String::as_str);
        let holders: Vec<_> = paths.filter(|path| *path != except).take(limit + 1).collect();
        (holders.len() <= limit).then_some(holders)
    }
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
            let mut holders = index.holders(&wanted, "", 9).unwrap();
            holders.sort_unstable();
            prop_assert_eq!(holders, disk.into_keys().collect::<Vec<_>>());
        }
    }
}
