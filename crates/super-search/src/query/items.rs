//! Cuts what was typed into the units of the syntax.

use super::pattern::{Kind, Pattern};
use crate::text::fold::fold;
use crate::text::{is_cjk, is_word};

pub const QUOTES: [char; 4] = ['"', '“', '”', '＂'];
/// Marks that belong to the sentence around a word, and not to the word.
const CLOSING_MARKS: &[char] = &['.', '?', '!', ':'];
const OPERATORS: [&str; 9] = ["??", "?.", "?:", "!!", "..", "...", "[]", "{}", "()"];
const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('\'', '\'')];

pub enum Item {
    Wanted(Pattern),
    /// `-"a phrase"`.
    Unwanted(Pattern),
    /// `-word`, which is an exclusion or a command's flag.
    Dashed(String),
    /// `OR` or `|`, as it is looked for where it joins nothing.
    Or(&'static str),
}

pub fn items(typed: &str) -> Vec<Item> {
    let parts: Vec<_> = typed.split(QUOTES).collect();
    let mut items = Vec::new();
    let mut is_negated = false;
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 0 {
            // Folding would lose the capitals that tell `OR` from the word.
            for (run, chunks) in part.split_whitespace().collect::<Vec<_>>().split(|&chunk| chunk == "OR").enumerate() {
                items.extend((run > 0).then_some(Item::Or("or")));
                fold(&chunks.join(" ")).split(' ').for_each(|chunk| add_chunk(&mut items, chunk));
            }
            is_negated = fold(part).rsplit(' ').next() == Some("-");
            continue;
        }
        // The last word of an open quote may be unfinished.
        let is_closed = index + 1 < parts.len();
        let phrase = Pattern { ends_word: is_closed, ..Pattern::whole_words(fold(part).trim(), Kind::Quoted) };
        if !phrase.text.is_empty() {
            items.push(if is_negated { Item::Unwanted(phrase) } else { Item::Wanted(phrase) });
        }
    }
    items
}

/// Takes folded text that was typed without spaces.
fn add_chunk(items: &mut Vec<Item>, chunk: &str) {
    // In `exit code -1` the dash is the sign of a number.
    let starts_word = |c: char| (is_word(c) && !c.is_ascii_digit()) || is_cjk(c) || c == '.';
    if let Some(rest) = chunk.strip_prefix('-').filter(|rest| rest.starts_with(starts_word)) {
        let word = bare(rest.trim_end_matches(is_separator));
        items.extend((!word.is_empty()).then(|| Item::Dashed(format!("-{word}"))));
        return;
    }
    let sides: Vec<_> = if chunk.contains("||") || chunk.contains("|=") || chunk.contains("|>") {
        vec![chunk]
    } else {
        chunk.split('|').collect()
    };
    for (index, side) in sides.into_iter().enumerate() {
        items.extend((index > 0).then_some(Item::Or("|")));
        let pattern = |word| prefix(word).unwrap_or_else(|| Pattern::anywhere(word, Kind::Plain));
        items.extend(words(side).filter(|word| !word.is_empty()).map(pattern).map(Item::Wanted));
    }
}

/// `migrat*`.
pub fn prefix(word: &str) -> Option<Pattern> {
    let start = word.strip_suffix('*').filter(|start| start.ends_with(|c| is_word(c) || is_cjk(c)))?;
    Some(Pattern { starts_word: true, ..Pattern::anywhere(start, Kind::Fixed) })
}

/// `-m` or `-j4`. Nobody excludes a letter, so the query is a pasted command.
pub fn is_short_flag(flag: &str) -> bool {
    matches!(flag.as_bytes(), [b'-', letter, digits @ ..] if letter.is_ascii_alphabetic() && digits.iter().all(u8::is_ascii_digit))
}

/// Splits what was typed without spaces at commas, and where Chinese meets anything else.
fn words(chunk: &str) -> impl Iterator<Item = &str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut previous = ' ';
    for (at, c) in chunk.char_indices() {
        let next = at + c.len_utf8();
        let in_number =
            c == ',' && previous.is_ascii_digit() && chunk[next..].starts_with(|c: char| c.is_ascii_digit());
        let separates = is_separator(c) && !in_number;
        if separates || is_cjk(c) != is_cjk(previous) {
            pieces.push(&chunk[start..at]);
            start = if separates { next } else { at };
        }
        previous = c;
    }
    pieces.push(&chunk[start..]);
    // An operator such as `=>` counts when it stands alone; the `/` of `前端/后端` does not.
    let is_operator = move |word: &str| word.len() > 1 && !chunk.contains(is_cjk);
    let counts = move |word: &&str| word.contains(|c: char| is_word(c) || !c.is_ascii()) || is_operator(word);
    pieces.into_iter().map(bare).filter(move |word| counts(word) || (*word == chunk && chunk != "-"))
}

fn is_separator(c: char) -> bool {
    matches!(c, ',' | ';' | '、' | '。' | '〈'..='】' | '・' | '—' | '¿' | '¡' | '«' | '»')
}

/// The word without the punctuation of its sentence. That of `main()`, `std::`, `./...` and `??` is its own.
fn bare(mut word: &str) -> &str {
    loop {
        if word.ends_with("::") || word.ends_with("/...") || OPERATORS.contains(&word) {
            return word;
        }
        let before = word.len();
        word = word.trim_end_matches(CLOSING_MARKS);
        for (open, close) in BRACKETS {
            if let Some(rest) = word.strip_prefix(open) {
                let inner = rest.strip_suffix(close).unwrap_or(rest);
                word = if inner.contains(close) { word } else { inner };
            } else if let Some(rest) = word.strip_suffix(close).filter(|rest| !rest.contains(open)) {
                word = rest;
            }
        }
        if word.len() == before {
            return word;
        }
    }
}
