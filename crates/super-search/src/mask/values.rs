//! What a value looks like, whatever stands before it.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::patterns::{labelled, lines_of};
use crate::text::words::{is_filler, is_in_dictionary};

/// A shorter value is no secret, or cannot be kept one.
pub const MIN_SECRET: usize = 4;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| labelled("placeholder"));

fn words(list: &'static str) -> HashSet<&'static str> {
    lines_of(list).flat_map(str::split_whitespace).collect()
}

/// Whether it is no secret in any place: too short, a placeholder, or a word such as `null` or `wrong`.
pub fn is_ordinary(value: &str) -> bool {
    static ORDINARY: LazyLock<HashSet<&str>> = LazyLock::new(|| words(include_str!("data/ordinary.txt")));
    let word = value.trim_end_matches(['!', '?']).to_ascii_lowercase();
    value.len() < MIN_SECRET || is_filler(&word) || ORDINARY.contains(&*word) || PLACEHOLDER.is_match(value)
}

/// Whether it is one word of English, a first name or surname, or a well-known name of software.
pub fn is_common_word(value: &str) -> bool {
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| words(include_str!("data/common.txt")));
    let word = value.to_ascii_lowercase();
    COMMON.contains(&*word) || is_in_dictionary(&word)
}

/// Whether it has what words and names lack: digits among its letters, a symbol, or six digits.
pub fn is_mixed(value: &str) -> bool {
    let is_mixed_run = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let has_letters = digits < run.len();
        run.len() >= if has_letters { 5 } else { 6 } && digits > 0 && !is_ordinary(run)
    };
    let has_symbol = value.contains(|c| "!@#$%^&+~".contains(c)) && value.contains(|c: char| c.is_ascii_alphanumeric());
    has_symbol || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed_run)
}

/// Whether a machine seems to have drawn it: at least `least` of its neighbouring letters and digits, and over half of
/// them, make a pair that names seldom have. In Base64 four pairs of five are such, and in names one of four.
pub fn is_random(value: &str, least: usize) -> bool {
    static USUAL: LazyLock<HashSet<&str>> = LazyLock::new(|| words(include_str!("data/pairs.txt")));
    let is_odd = |pair: &&[u8]| {
        let starts_word = pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        let lower = [pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()];
        starts_word || !str::from_utf8(&lower).is_ok_and(|pair| USUAL.contains(pair))
    };
    // Two digits are as usual in a key as in a date, and so is a doubled letter.
    let is_neutral = |pair: &[u8]| pair.iter().all(u8::is_ascii_digit) || pair[0] == pair[1];
    let counts = |pair: &&[u8]| pair.iter().all(u8::is_ascii_alphanumeric) && !is_neutral(pair);
    let pairs = value.as_bytes().windows(2).filter(counts);
    let odd = pairs.clone().filter(is_odd).count();
    odd >= least && odd * 2 > pairs.count()
}
