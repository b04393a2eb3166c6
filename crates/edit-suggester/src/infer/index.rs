//! Which files hold a token or a line, so that an edit does not cost a search of the whole repository.
//!
//! Two texts may share a hash, so what it finds is checked in the file itself before anyone is told.

use std::hash::BuildHasher;
use std::path::Path;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::conventions::Paths;
use super::syntax::tokens::{MAX_LINE_BYTES, MIN_TOKEN_BYTES, comma_version, dotted_names, tokens, without_prefix};
use crate::role::{Role, is_doc};
use crate::{contents, files};

pub const MIN_LINE_BYTES: usize = 12;
/// At six bytes each. Files beyond that are known by name only.
const MAX_POSTINGS: usize = 32 << 20;

/// Of several words, one has to be in at most this many files for [`Index::holders_of_all`] to start from it.
const MAX_NARROWED: usize = 4000;

#[derive(Default)]
pub struct Index {
    pub paths: Paths,
    files: HashMap<String, Reading>,
    /// A file gets a new number each time it is read, so that its earlier postings lapse without being looked for.
    by_number: HashMap<u32, String>,
    last_number: u32,
    /// By the upper half of the hash. Each is in the order of its files' numbers.
    buckets: HashMap<u16, Vec<Posting>>,
    live_postings: usize,
    lapsed_postings: usize,
}

struct Reading {
    number: u32,
    postings: usize,
}

#[repr(C, packed(2))]
struct Posting {
    lower_half: u16,
    number: u32,
}

fn hashes(path: &str, text: &str) -> Vec<u32> {
    let role = Role::of(path);
    // Old names rightly stay in a changelog, and a lock file is generated.
    if matches!(role, Role::Changelog | Role::Lock) {
        return Vec::new();
    }
    let is_doc = is_doc(path);
    let mut hashes = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| line.len() <= MAX_LINE_BYTES) {
        let names = tokens(line).flat_map(|(_, token)| token.strip_prefix("--").into_iter().chain([token]));
        hashes.extend(names.filter(|name| name.len() >= MIN_TOKEN_BYTES).map(hash));
        if is_doc && line.contains('_') {
            hashes.extend(tokens(line).filter_map(|(_, token)| without_prefix(token)).map(hash));
        }
        hashes.extend((line.len() >= MIN_LINE_BYTES).then(|| hash(line)));
        // In code, a dotted name outside a string is a method call, and there are too many of those.
        let is_key = |at: usize| !role.is_code() || line[..at].ends_with(['"', '\'', '`', '{']);
        if line.contains('.') && (!role.is_code() || line.contains(['"', '\'', '`'])) {
            hashes.extend(dotted_names(line).filter(|&(at, _)| is_key(at)).map(|(_, name)| hash(name)));
        }
        if line.ends_with(|letter: char| letter.is_ascii_digit()) {
            hashes.extend(comma_version(line).map(|version| hash(&version)));
        }
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

impl Index {
    /// Reads a whole working tree.
    pub fn read(root: &Path, exclude: &[String]) -> Self {
        let mut index = Self::default();
        for entry in
            files::walk(root, root, exclude, None).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        {
            let Some(path) = files::relative(root, entry.path()) else { continue };
            index.insert(&path, &contents::text(root, &path).unwrap_or_default());
        }
        index
    }

    pub fn insert(&mut self, path: &str, text: &str) {
        self.remove(path);
        let mut hashes = hashes(path, text);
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
        self.paths.add(path);
        self.by_number.insert(number, path.to_owned());
        self.files.insert(path.to_owned(), Reading { number, postings: hashes.len() });
    }

    pub fn remove(&mut self, path: &str) {
        let Some(Reading { number, postings }) = self.files.remove(path) else { return };
        self.paths.remove(path);
        self.by_number.remove(&number);
        self.live_postings -= postings;
        self.lapsed_postings += postings;
        if self.lapsed_postings > self.live_postings / 4 {
            let is_live = |posting: &Posting| self.by_number.contains_key(&{ posting.number });
            self.buckets.values_mut().for_each(|bucket| bucket.retain(is_live));
            self.lapsed_postings = 0;
        }
    }

    /// The files that hold a token, a dotted name or a line, in order. `None` if more than `limit` do.
    pub fn holders(&self, text: &str, limit: usize) -> Option<Vec<&str>> {
        let hash = hash(text);
        let postings = self.bucket(hash).iter().filter(|posting| posting.lower_half == hash as u16);
        let paths = postings.filter_map(|posting| self.by_number.get(&{ posting.number })).map(String::as_str);
        let mut holders: Vec<_> = paths.take(limit + 1).collect();
        if holders.len() > limit {
            return None;
        }
        holders.sort_unstable();
        Some(holders)
    }

    /// The same for the files that hold all of these tokens. Those too short for the index are not asked for.
    pub fn holders_of_all(&self, tokens: &[&str], limit: usize) -> Option<Vec<&str>> {
        let tokens = tokens.iter().filter(|token| token.len() >= MIN_TOKEN_BYTES);
        let rarest = tokens.clone().min_by_key(|token| self.bucket(hash(token)).len())?;
        let mut holders = self.holders(rarest, MAX_NARROWED)?;
        holders.retain(|path| tokens.clone().all(|token| self.holds(path, token)));
        (holders.len() <= limit).then_some(holders)
    }

    pub fn holds(&self, path: &str, text: &str) -> bool {
        let Some(&Reading { number, .. }) = self.files.get(path) else { return false };
        let hash = hash(text);
        let bucket = self.bucket(hash);
        let from_file = bucket[bucket.partition_point(|posting| posting.number < number)..].iter();
        from_file.take_while(|posting| posting.number == number).any(|posting| posting.lower_half == hash as u16)
    }

    fn bucket(&self, hash: u32) -> &[Posting] {
        self.buckets.get(&((hash >> 16) as u16)).map_or(&[], Vec::as_slice)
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
            let mut index = Index::default();
            let mut disk = std::collections::BTreeMap::new();
            for (path, text) in &writes {
                index.insert(path, text);
                disk.insert(path.as_str(), text);
            }
            index.remove("e");
            disk.retain(|path, text| *path != "e" && text.split_whitespace().any(|word| word == wanted));
            let holders = index.holders(&wanted, 9).unwrap();
            prop_assert!(writes.iter().all(|(path, _)| index.holds(path, &wanted) == disk.contains_key(path.as_str())));
            prop_assert_eq!(holders, disk.into_keys().collect::<Vec<_>>());
        }
    }
}
