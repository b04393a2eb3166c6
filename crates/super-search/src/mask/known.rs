//! The secrets of a history, held as hashes, and where a text has one of them.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use foldhash::{HashMap, HashSet};
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::patterns::labelled;
use super::values::{MIN_SECRET, is_mixed, is_ordinary};

/// A longer secret has a shape of its own.
const MAX_SECRET: usize = 512;
/// A shorter one may be a part of another word by chance.
const MIN_INSIDE_A_WORD: usize = 7;

/// All that is kept of a secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize)]
pub struct Fingerprint {
    /// Of its first [`MIN_SECRET`] bytes.
    start: u64,
    length: usize,
    whole: u64,
}

#[derive(Default)]
pub struct Known {
    lengths_by_start: HashMap<u64, HashSet<usize>>,
    wholes: HashSet<u64>,
}

/// For a secret, and for its parts: what was found may be `admin:otter5k2`, or have the `!` of its sentence.
pub fn fingerprints(secret: &str) -> impl Iterator<Item = Fingerprint> {
    let first = secret.split([',', ';', '&']).take(1);
    let parts = secret.split(|c| " ,;&:/=()".contains(c)).filter(|part| is_mixed(part));
    let forms = [secret].into_iter().chain(first).chain(parts).filter(|_| secret.len() <= MAX_SECRET);
    let forms = forms.flat_map(|form| [form, form.trim_matches(|c: char| c.is_ascii_punctuation())]);
    forms.filter(|form| !is_ordinary(form) && form.contains(|c: char| c.is_ascii_alphanumeric())).filter_map(|form| {
        let (bytes, _) = decoded(form);
        Some(Fingerprint { start: xxh3_64(bytes.get(..MIN_SECRET)?), length: bytes.len(), whole: xxh3_64(&bytes) })
    })
}

impl Known {
    pub fn add(&mut self, secret: &Fingerprint) {
        self.lengths_by_start.entry(secret.start).or_default().insert(secret.length);
        self.wholes.insert(secret.whole);
    }

    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, offsets) = decoded(text);
        let is_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut places = Vec::new();
        for (start, first) in bytes.windows(MIN_SECRET).enumerate() {
            for &length in self.lengths_by_start.get(&xxh3_64(first)).into_iter().flatten() {
                let end = start + length;
                let stands_alone = !is_word(start.wrapping_sub(1)) && !is_word(end);
                let is_secret = bytes.get(start..end).is_some_and(|found| self.wholes.contains(&xxh3_64(found)));
                if is_secret && (stands_alone || length >= MIN_INSIDE_A_WORD) {
                    places.push(
                        text.floor_char_boundary(offsets[start].start)..text.ceil_char_boundary(offsets[end - 1].end),
                    );
                }
            }
        }
        places
    }
}

/// Each run of Base64 that holds text, with that text.
pub fn encoded(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    static ENCODED: LazyLock<Regex> = LazyLock::new(|| labelled("encoded"));
    ENCODED.find_iter(text).filter_map(|run| {
        let bytes = BASE64_STANDARD_NO_PAD.decode(run.as_str().trim_end_matches('=')).ok()?;
        Some((run.range(), String::from_utf8(bytes).ok()?))
    })
}

/// The hashes of the names that code in this text declares.
pub fn declared(text: &str) -> impl Iterator<Item = u64> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| labelled("declared"));
    DECLARED.captures_iter(text).map(|found| xxh3_64(found.extract::<1>().1[0].as_bytes()))
}

/// The text without what an address, a shell or JSON does to a value, and where each of its bytes came from.
fn decoded(text: &str) -> (Vec<u8>, Vec<Range<usize>>) {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes: Vec<u8> = Vec::with_capacity(text.len());
    let mut offsets: Vec<Range<usize>> = Vec::with_capacity(text.len());
    for (at, mut byte) in text.bytes().enumerate() {
        let mut start = at;
        // `%2540` is `%40`, which is `@`.
        while let [.., b'%', high] = bytes[..]
            && let Some((high, low)) = digit(high).zip(digit(byte))
        {
            byte = (high * 16 + low) as u8;
            start = offsets[bytes.len() - 2].start;
            bytes.truncate(bytes.len() - 2);
            offsets.truncate(bytes.len());
        }
        if byte != b'\\' {
            bytes.push(if byte == b'+' { b' ' } else { byte.to_ascii_lowercase() });
            offsets.push(start..at + 1);
        }
    }
    (bytes, offsets)
}
