//! Secrets that need no name: those of a known shape, and random keys.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::patterns::{compiled, labelled, lines_of, place_in};
use super::values::{is_common_word, is_ordinary, is_random};

const VALUE: &str = r#"(?:\\"([^"\n]+)\\"|"([^"\n]+)"|'([^'\n]+)'|`?([^\s"'`-][^\s"'`]*[^\s"'`.,;)]))"#;
/// A word with a number, as people make up passwords.
const COINED: &str = r"((?:[A-Za-z]{3,}[!@#$%^&*]?|[A-Za-z]+[0-9@$][A-Za-z]+)[0-9][\w!@#$%^&*]+)";
const NAME: &str = r"(?i:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private)_key)";
/// The further arguments of a command.
const ARGUMENTS: &str = r" (?:[^\n|;&]*? )?";
/// With fewer, a name can look random by chance, unless it has the padding of Base64.
const MIN_ODD_PAIRS: usize = 11;
const MIN_ODD_PAIRS_IN_A_SHAPE: usize = 8;

static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let parts = [("VALUE", VALUE), ("COINED", COINED), ("NAME", NAME), (" … ", ARGUMENTS)];
    let expanded = |shape: &str| parts.iter().fold(shape.to_owned(), |shape, (mark, part)| shape.replace(mark, part));
    lines_of(include_str!("data/shapes.txt")).map(|shape| compiled(&expanded(shape))).collect()
});
static RUNS: LazyLock<Regex> = LazyLock::new(|| labelled("run"));
static HEXADECIMAL: LazyLock<Regex> = LazyLock::new(|| labelled("hex"));
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| labelled("numbered"));

pub fn known(text: &str) -> impl Iterator<Item = Range<usize>> {
    SHAPES.iter().flat_map(|shape| shape.captures_iter(text)).filter_map(|found| {
        let secret = found.iter().skip(1).flatten().next()?;
        let is_word = found.name("rare").is_some_and(|rare| is_common_word(rare.as_str()));
        let is_name = found.name("random").is_some_and(|key| !is_generated(key.as_str(), MIN_ODD_PAIRS_IN_A_SHAPE));
        (!is_word && !is_name && !is_ordinary(secret.as_str())).then(|| secret.range())
    })
}

pub fn random_keys(text: &str) -> Vec<Range<usize>> {
    let mut keys = Vec::new();
    for found in RUNS.captures_iter(text) {
        let host = found.get(1).map_or(0, |host| host.len());
        let run = &found.get_match().as_str()[host..];
        // A key may have slashes in it, and a path may have a key for one of its parts.
        let parts =
            if host == 0 && is_key(run) { vec![run] } else { run.split('/').filter(|part| is_key(part)).collect() };
        keys.extend(parts.into_iter().map(|key| place_in(text, key)));
    }
    keys
}

/// Generated passwords, alone or as in `admin/Jd82mmXw4t`. Such a word in a longer path or a file's name is none.
pub fn random_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = NUMBERED.find_iter(text).map(|word| word.as_str().trim_end_matches('.'));
    let words = words.map(|word| word.split_once('/').map_or(word, |(_, last)| last)).filter(|word| {
        let has_both_cases = word.contains(char::is_lowercase) && word.contains(char::is_uppercase);
        let has_digit = word.contains(|c: char| c.is_ascii_digit());
        has_both_cases && has_digit && !word.contains(['.', '/', '\\', '-']) && is_generated_password(word)
    });
    words.map(|word| place_in(text, word))
}

fn is_generated_password(word: &str) -> bool {
    // As `IPv6Network` has.
    let has_word = word.as_bytes().windows(5).any(|run| run.iter().all(u8::is_ascii_lowercase));
    (8..20).contains(&word.len()) && !word.starts_with("0x") && !has_word && is_random(word, word.len() * 3 / 5)
}

fn is_key(run: &str) -> bool {
    let least = if run.ends_with("==") { MIN_ODD_PAIRS / 2 } else { MIN_ODD_PAIRS };
    run.len() >= 20 && is_generated(run, least)
}

fn is_generated(key: &str, least: usize) -> bool {
    is_random(&HEXADECIMAL.replace_all(key, " "), least)
}
