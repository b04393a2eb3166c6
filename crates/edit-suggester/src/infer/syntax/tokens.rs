//! Splits text into whole names, flags and versions, and tells what a line does with them.

use std::sync::LazyLock;

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use indexmap::IndexSet;
use regex::Regex;

pub const MIN_TOKEN_BYTES: usize = 3;
/// A longer line is minified or generated.
pub const MAX_LINE_BYTES: usize = 2000;
const PRE_RELEASES: [&str; 7] = ["alpha", "beta", "rc", "dev", "pre", "next", "snapshot"];

/// Each token with its offset. `--dry-run`, `max_retries` and `1.4.2-rc.1` are one each, and `v1.4.2` is `1.4.2`.
/// Letters outside ASCII separate tokens, since Chinese has no spaces around a name.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut start = at + bytes[at..].iter().position(|&byte| is_word(byte))?;
        let digits = start + usize::from(bytes[start] == b'v');
        if let Some(end) = version_end(bytes, digits) {
            (start, at) = (digits, end);
        } else {
            at = name_end(bytes, start);
            let is_flag = bytes[..start].ends_with(b"--") && (start == 2 || !matches!(bytes[start - 3], b'-' | b'!'));
            start -= if is_flag && bytes[start].is_ascii_alphabetic() { 2 } else { 0 };
        }
        Some((start, &text[start..at]))
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn run_end(bytes: &[u8], from: usize, belongs: fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| belongs(byte)).count()
}

fn continues(bytes: &[u8], at: usize, joint: u8, next: fn(&u8) -> bool) -> bool {
    bytes.get(at) == Some(&joint) && bytes.get(at + 1).is_some_and(next)
}

fn name_end(bytes: &[u8], start: usize) -> usize {
    let mut end = run_end(bytes, start, is_word);
    let starts_version = |at: usize| bytes[at] == b'v' && bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
    while continues(bytes, end, b'-', u8::is_ascii_alphabetic) && !starts_version(end + 1) {
        end = run_end(bytes, end + 1, is_word);
    }
    end
}

fn version_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = run_end(bytes, start, |byte| byte.is_ascii_digit());
    if end == start || !continues(bytes, end, b'.', u8::is_ascii_digit) {
        return None;
    }
    let is_pre_release = |at: usize| {
        let word = &bytes[at..run_end(bytes, at, |byte| byte.is_ascii_alphabetic())];
        PRE_RELEASES.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
    };
    while continues(bytes, end, b'.', u8::is_ascii_digit)
        || (matches!(bytes.get(end), Some(b'-' | b'.')) && is_pre_release(end + 1))
    {
        end = run_end(bytes, end + 1, |byte| byte.is_ascii_alphanumeric());
    }
    Some(end)
}

/// Code often declares `--dry-run` as `"dry-run"`, so the flag stands for that name too.
pub fn stands_for(token: &str, name: &str) -> bool {
    token == name || token.strip_prefix("--") == Some(name)
}

pub fn is_version(token: &str) -> bool {
    token.contains('.')
}

/// Whether a token could not be a word of a sentence.
pub fn is_distinctive(token: &str) -> bool {
    let has_inner_capital =
        token.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    token.len() >= 5
        && !token.starts_with(|c: char| c.is_ascii_digit())
        && (has_inner_capital || token.contains(['_', '-']))
}

/// `MAX_WAIT` for `KILN_MAX_WAIT`, since a program's variables mostly start with its name.
pub fn without_prefix(token: &str) -> Option<&str> {
    let is_variable = !token.contains(|c: char| c.is_ascii_lowercase());
    is_variable.then(|| token.split_once('_'))?.map(|(_, rest)| rest).filter(|rest| rest.contains('_'))
}

/// Whether the line has the name in quotes of its own.
pub fn is_quoted(name: &str, line: &str) -> bool {
    ['"', '\''].iter().any(|quote| line.contains(&format!("{quote}{name}{quote}")))
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    ["//", "/*", "* ", "*/", "# ", "##", "-- ", "<!--", "\"\"\""].iter().any(|mark| line.starts_with(mark))
        || matches!(line, "*" | "#")
}

/// With `\w` and `\s` for ASCII only, which compiles much faster.
pub fn regex(source: &str) -> Regex {
    Regex::new(&source.replace(r"\w", "[0-9A-Za-z_]").replace(r"\s", r"[ \t]")).expect("it is fixed")
}

/// Whether a line says when something came or went, and so stays true after a change.
pub fn speaks_of_the_past(line: &str) -> bool {
    static PAST: LazyLock<Regex> = LazyLock::new(|| {
        let verb = "added|introduced|new|changed|fixed|removed|deprecated|released|available|starting|renamed";
        let version = r#"[ :=("'*`]*(?:\w+\s){0,2}[*`]*v?[0-9]+\.[0-9]"#;
        let with_version = format!(r"(?:(?:{verb})\s(?:in|with|from)|since|as\sof|before|prior\sto|until){version}");
        let marks = r"pre-`*v?[0-9]|@since|@deprecated|version(?:added|changed|removed)|deprecated::|[0-9]\s(?:and|or)\s(?:older|newer|later|earlier|above|below)|formerly|previously|renamed\s(?:from|to)";
        regex(&format!(r"(?i-u:{with_version}|{marks})|新增于|起可用|版本起|曾用名|已弃用"))
    });
    PAST.is_match(line)
}

/// Names joined by dots, such as `cache.ttl.seconds`, each with its offset.
pub fn dotted_names(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter));
    let is_dotted = |run: &&str| run.contains('.') && run.starts_with(|letter: char| letter.is_ascii_alphabetic());
    runs.map(|run| run.trim_end_matches('.')).filter(is_dotted).map(|run| (offset_in(line, run), run))
}

/// A Windows resource's `FILEVERSION 3,1,4,0`, as `3.1.4.0`.
pub fn comma_version(line: &str) -> Option<String> {
    let numbers: Vec<_> = line.rsplit_once("VERSION ")?.1.split(',').map(str::trim).collect();
    (numbers.len() == 4 && numbers.iter().all(|number| number.parse::<u32>().is_ok())).then(|| numbers.join("."))
}

/// The ways in which one name is written in different languages and files, starting with the name as it is.
pub const CASES: [fn(&str) -> String; 6] = [
    str::to_owned,
    ToSnakeCase::to_snake_case,
    ToShoutySnakeCase::to_shouty_snake_case,
    ToKebabCase::to_kebab_case,
    ToLowerCamelCase::to_lower_camel_case,
    ToUpperCamelCase::to_upper_camel_case,
];

/// The name in each of [`CASES`].
pub fn spellings(name: &str) -> IndexSet<String> {
    CASES.iter().map(|respell| respell(name)).collect()
}

/// Whether the text has this name as a whole token.
pub fn holds(text: &str, name: &str) -> bool {
    let has_token = |line: &str| tokens(line).any(|(_, token)| stands_for(token, name));
    text.contains(name) && text.lines().any(|line| line.contains(name) && has_token(line))
}

/// `30` is not in `300`, `1.30` or `30.5`.
pub fn has_value(line: &str, value: &str) -> bool {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    line.match_indices(value).any(|(at, _)| {
        let head = &line[..at];
        let tail = &line[at + value.len()..];
        let has_fraction = tail.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_part));
        !head.ends_with(is_part) && !head.ends_with('.') && !tail.starts_with(is_part) && !has_fraction
    })
}

/// Where `part`, which has to be a slice of `text`, starts in it.
pub fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The package whose version a line pins, as in `serde = "1.0.3"`, `flask==3.0.1` or `checkout@v4.1.0`.
pub fn pinned_package(line: &str) -> Option<&str> {
    static PIN: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"([A-Za-z][0-9A-Za-z_-]*)(?:["']?\s*[:=]\s*(?:\{.*version\s*=\s*)?["'][\^~=>]*|\s*[=~>]=\s*|@[\^~v]?|(?:/v[0-9]+)? v)[0-9]+\.[0-9]"#,
        )
    });
    let name = PIN.captures(line)?.extract::<1>().1[0];
    let lower = name.to_ascii_lowercase();
    (!["version", "release", "tag"].iter().any(|word| lower.contains(word))).then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn tokens_are_whole() {
        for (text, expected) in [
            ("app-1.4.2.tgz, v1.4.2.", "app 1.4.2 tgz 1.4.2"),
            ("11.4.2 1.4.20 1.4.2.1 1.4.2-rc.1 1.4.2-linux", "11.4.2 1.4.20 1.4.2.1 1.4.2-rc.1 1.4.2 linux"),
            ("版本1.4.2的max_retries是 kiln-v1.4.2", "1.4.2 max_retries kiln 1.4.2"),
            ("run --dry-run-all <!--note count-1 a.b", "run --dry-run-all note count 1 a b"),
        ] {
            assert_eq!(tokens(text).map(|(_, token)| token).collect::<Vec<_>>().join(" "), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn tokens_are_in_order_and_where_they_say(text in "(v|1|\\.|-|--|rc|a|_| |汉|!){0,40}") {
            let mut end = 0;
            for (offset, token) in tokens(&text) {
                prop_assert!(offset >= end && !token.is_empty() && text[offset..].starts_with(token));
                end = offset + token.len();
            }
        }
    }
}
