//! Tells a fix of layout or spelling from an edit that changes meaning. In doubt, it changes meaning.

use std::borrow::Cow;

use super::syntax::keys::defined_key;
use super::syntax::tokens::{indentation, is_comment, is_distinctive, offset_in};
use crate::files;
use crate::role::{Role, stem_and_extension};

const MAX_TYPOS: usize = 3;
/// A shorter word with one other letter is mostly another word, as `now` is of `not`.
const MIN_MISSPELLED_LETTERS: usize = 6;
/// The files whose indentation is syntax.
const INDENTED: [&str; 9] = ["py", "pyi", "yml", "yaml", "mk", "nim", "coffee", "pug", "sass"];
const EITHER_QUOTE: [&str; 18] = [
    "py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "css", "scss", "yml", "yaml",
    "toml", "rb",
];
/// Chinese characters that sound alike, and are often typed for each other.
const CONFUSED: [&str; 9] = ["帐账", "的地得", "在再", "做作", "象像", "录陆", "他她它", "须需", "份分"];

pub fn is_cosmetic(path: &str, old: &[&str], new: &[&str]) -> bool {
    let name = files::split(path).1;
    let is_prose = Role::of(path).is_prose();
    let is_indented = INDENTED.contains(&stem_and_extension(name).1) || name.eq_ignore_ascii_case("Makefile");
    let (old_part, new_part) = without_common_ends(old, new);
    let is_same_text = if is_prose {
        old_part
            .iter()
            .flat_map(|line| line.split_whitespace())
            .eq(new_part.iter().flat_map(|line| line.split_whitespace()))
    } else {
        with_one_kind_of_quote(path, &without_layout(old_part))
            == with_one_kind_of_quote(path, &without_layout(new_part))
    };
    (is_same_text || only_mends_typos(old_part, new_part, is_prose)) && (!is_indented || nesting(old) == nesting(new))
}

/// For the files in which `'` and `"` mean the same, and a formatter turns one into the other.
pub fn with_one_kind_of_quote<'a>(path: &str, code: &'a str) -> Cow<'a, str> {
    let may_swap = code.contains('\'') && EITHER_QUOTE.contains(&stem_and_extension(files::split(path).1).1);
    if may_swap { code.replace("\\'", "'").replace('\'', "\"").into() } else { code.into() }
}

fn without_common_ends<'a>(old: &'a [&'a str], new: &'a [&'a str]) -> (&'a [&'a str], &'a [&'a str]) {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    (&old[head..old.len() - tail], &new[head..new.len() - tail])
}

/// Code with only the spaces that are within a string or keep two words apart, and without trailing commas.
fn without_layout(lines: &[&str]) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut code = String::new();
    for line in lines {
        let mut quote = None;
        let mut follows_space = true;
        let mut is_escaped = false;
        for letter in line.trim().chars() {
            if quote.is_none() && letter.is_whitespace() {
                follows_space = true;
                continue;
            }
            if follows_space && is_word(letter) && code.ends_with(is_word) {
                code.push(' ');
            } else if follows_space && quote.is_none() && matches!(letter, ')' | ']' | '}') && code.ends_with(',') {
                code.pop();
            }
            code.push(letter);
            follows_space = false;
            if quote == Some(letter) && !is_escaped {
                quote = None;
            } else if quote.is_none() && matches!(letter, '"' | '\'' | '`') && !is_comment(line) {
                quote = Some(letter);
            }
            is_escaped = letter == '\\' && !is_escaped;
        }
    }
    code
}

/// How many blocks lie around each statement. A line within brackets only continues its statement.
fn nesting(lines: &[&str]) -> Vec<usize> {
    let mut depths = Vec::new();
    let mut blocks: Vec<usize> = Vec::new();
    let mut brackets = 0;
    for line in lines.iter().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        if brackets == 0 || indentation(line) == 0 && !line.starts_with([')', ']', '}']) {
            brackets = 0;
            blocks.retain(|&outer| outer < indentation(line));
            depths.push(blocks.len());
            blocks.push(indentation(line));
        }
        let outside_strings: String = line.split(['"', '\'']).step_by(2).collect();
        brackets += outside_strings.matches(['(', '[', '{']).count();
        brackets = brackets.saturating_sub(outside_strings.matches([')', ']', '}']).count());
    }
    depths
}

fn only_mends_typos(old: &[&str], new: &[&str], is_prose: bool) -> bool {
    let changed = old.iter().zip(new).filter(|(old, new)| old.trim() != new.trim());
    let typos: Option<usize> = changed.map(|(old, new)| typos_mended(old, new, is_prose)).sum();
    old.len() == new.len() && typos.is_some_and(|count| count <= MAX_TYPOS)
}

/// `None` if the line changed in any other way.
fn typos_mended(old: &str, new: &str, is_prose: bool) -> Option<usize> {
    let is_text = is_prose || (is_comment(old) && is_comment(new));
    let split = |line| -> Vec<&str> {
        if is_text { str::split_whitespace(line).collect() } else { str::trim(line).split(' ').collect() }
    };
    let mut old_words = split(old);
    let new_words = split(new);
    if is_text && old_words.len() > new_words.len() {
        old_words.dedup();
    }
    if old_words.len() != new_words.len() {
        return None;
    }
    let mut typos = 0;
    for (before, after) in old_words.into_iter().zip(new_words).filter(|(before, after)| before != after) {
        let bare = |word| {
            if is_text { str::trim_end_matches(word, ['.', ',', ';', ':', '!', '。', '，', '；']) } else { word }
        };
        let at = offset_in(old, before) + common_start(before, after);
        let is_mended = bare(before) == bare(after) || is_respelled(bare(before), bare(after));
        if !is_mended || !(is_text || is_in_words(old, at)) {
            return None;
        }
        typos += 1;
    }
    Some(typos)
}

fn common_start(old: &str, new: &str) -> usize {
    old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}

/// Whether two words differ only by one slip of the kind that typing makes.
fn is_respelled(old: &str, new: &str) -> bool {
    let start = common_start(old, new);
    let mut taken: Vec<_> = old[start..].chars().collect();
    let mut put: Vec<_> = new[start..].chars().collect();
    let mut following = None;
    while taken.last().is_some() && taken.last() == put.last() {
        following = taken.pop();
        put.pop();
    }
    let previous = old[..start].chars().next_back();
    let is_inside =
        [previous, following].iter().all(|letter| letter.is_some_and(|letter| letter.is_ascii_alphabetic()));
    let letters = |word: &str| word.chars().filter(char::is_ascii_alphabetic).count();
    let is_long = letters(old).max(letters(new)) >= MIN_MISSPELLED_LETTERS;
    let is_slip = match (&taken[..], &put[..]) {
        ([a, b], [c, d]) => a == d && b == c && a.is_ascii_alphabetic(),
        ([letter], []) | ([], [letter]) => {
            (is_inside && is_long) || (previous == Some(*letter) && (is_long || !letter.is_ascii()))
        }
        ([a], [b]) => {
            let are_among = |group: &str| group.contains(*a) && group.contains(*b);
            let sound_alike = are_among("aeiouy") || are_among("csz");
            (is_inside && is_long && sound_alike) || CONFUSED.into_iter().any(are_among)
        }
        _ => false,
    };
    let is_name = |word: &str| word.is_ascii() && (is_distinctive(word) || word.contains(['`', '/', '=']));
    is_slip && taken.iter().chain(&put).all(|letter| letter.is_alphabetic()) && !is_name(old) && !is_name(new)
}

/// Whether a place in a line of code is within a trailing comment, a quoted sentence, or a line of nothing but words.
fn is_in_words(line: &str, at: usize) -> bool {
    let (head, tail) = line.split_at(at);
    let is_quoted_with_spaces = |quote: char| {
        let around = head.rsplit(quote).next().into_iter().chain(tail.split(quote).next());
        head.matches(quote).count() % 2 == 1 && around.into_iter().any(|part| part.contains(' '))
    };
    let code = &line[..[" // ", " # "].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len())];
    let is_key = defined_key(line).is_some() && !head.contains([':', '=']);
    let is_sentence =
        code.split_whitespace().count() >= 5 && !code.contains(['=', '(', '{', ';']) && !code.contains("import ");
    at > code.len() || ['"', '\''].into_iter().any(is_quoted_with_spaces) || (is_sentence && !is_key)
}

#[cfg(test)]
mod tests {
    fn is_cosmetic(path: &str, before: &str, after: &str) -> bool {
        super::is_cosmetic(path, &before.lines().collect::<Vec<_>>(), &after.lines().collect::<Vec<_>>())
    }

    #[test]
    fn layout_and_spelling_are_cosmetic() {
        for (path, before, after) in [
            ("a.md", "We recieve teh mail", "We receive the mail."),
            ("A.MD", "Keep them\nseperate", "Keep them\nseparate"),
            ("a.md", "One long line", "One long\nline"),
            ("a.md", "请先登录帐号。", "请先登录账号。"),
            ("a.md", "请先登录录账号", "请先登录账号"),
            ("a.md", "Fire the the kiln", "Fire the kiln"),
            ("a.rs", "// Retrun the heat\nfire();", "// Return the heat\nfire();"),
            ("a.py", "fail('cannot conect to it')", "fail('cannot connect to it')"),
            ("a.js", "f(a,\r\n  b)", "f(a, b)"),
            ("a.ts", "f('a', 'it\\'s')", "f(\"a\", \"it's\")"),
            ("a.py", "if a:\n  f(a,b)\nc()", "if a:\n    f(\n        a,\n        b,\n    )\n\nc()"),
        ] {
            assert!(is_cosmetic(path, before, after), "{before}");
        }
    }

    #[test]
    fn a_change_of_meaning_is_not() {
        for (path, before, after) in [
            ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
            ("a.yml", "a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"),
            ("a.rs", "lock();\nread();", "read();\nlock();"),
            ("a.js", "join(', ')", "join(',')"),
            ("a.sh", "echo '$a'", "echo \"$a\""),
            ("a.js", "say('a  b')", "say('a b')"),
            ("a.sh", "rm -r a b", "rm -r ab"),
            ("a.md", "It is now safe", "It is not safe"),
            ("a.md", "It is valid", "It is invalid"),
            ("a.md", "We include tests", "We exclude tests"),
            ("a.md", "Use http here", "Use https here"),
            ("a.md", "Keep a < b, or -1", "Keep a > b, or 1"),
            ("a.md", "可以删除", "不可以删除"),
            ("a.md", "重试 3 次", "重试 5 次"),
            ("a.py", "def recieve(x):", "def receive(x):"),
        ] {
            assert!(!is_cosmetic(path, before, after), "{before}");
        }
    }
}
