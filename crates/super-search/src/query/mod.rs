//! The query syntax: words, `"phrases"`, `-exclusions`, `OR` and `prefix*`.

pub mod clues;
pub mod pattern;

use crate::text::fold::fold;
use crate::text::markup::without_terminal_codes;
use crate::text::words::{is_filler, with_apostrophe};
use crate::text::{is_cjk, is_word, utf16_prefix};
use pattern::{Kind, Pattern};

/// A longer query is cut, in UTF-16 units.
pub const MAX_QUERY: usize = 512;

const QUOTES: [char; 4] = ['"', '“', '”', '＂'];
/// Marks that belong to the sentence around a word, and not to the word.
const CLOSING_MARKS: &[char] = &['.', '?', '!', ':'];
const OPERATORS: [&str; 9] = ["??", "?.", "?:", "!!", "..", "...", "[]", "{}", "()"];
const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('\'', '\'')];

/// What was asked for.
#[derive(Debug, Default)]
pub struct Query {
    /// As typed, but trimmed and cut.
    pub text: String,
    /// Whether more was typed than [`MAX_QUERY`].
    pub is_cut: bool,
    pub terms: Vec<Term>,
    pub excluded: Vec<Pattern>,
}

/// What a whole hit has to have.
#[derive(Debug, PartialEq)]
pub struct Term {
    /// Any of these will do.
    pub patterns: Vec<Pattern>,
}

impl Term {
    /// Whether it is a word such as `the`, which a near hit need not have.
    pub fn is_filler(&self) -> bool {
        let is_such =
            |pattern: &Pattern| pattern.kind == Kind::Plain && is_filler(clues::without_possessive(&pattern.text));
        self.patterns.iter().all(is_such)
    }
}

/// The units of the syntax.
enum Item {
    Wanted(Pattern),
    /// `-"a phrase"`.
    Unwanted(Pattern),
    /// `-word`, which is an exclusion or a command's flag.
    Dashed(String),
    /// `OR` or `|`, as it is looked for where it joins nothing.
    Or(&'static str),
}

impl Query {
    /// Every text is a query: an open quote runs to the end.
    pub fn parse(typed: &str) -> Self {
        let text = utf16_prefix(typed.trim(), MAX_QUERY).to_owned();
        let items = items(&without_terminal_codes(&text));
        let mut query = Self { is_cut: text.len() < typed.trim().len(), text, ..Self::default() };

        let is_command = items.iter().any(|item| matches!(item, Item::Dashed(flag) if is_short_flag(flag)));
        // With nothing to exclude it from, `-rf` is what the person is looking for.
        let dashes_exclude = !is_command && items.iter().any(|item| matches!(item, Item::Wanted(_)));
        let mut groups = Vec::<Vec<Pattern>>::new();
        let mut joins_next = false;
        for (index, item) in items.iter().enumerate() {
            let is_wanted = |at: Option<usize>| matches!(at.and_then(|at| items.get(at)), Some(Item::Wanted(_)));
            let pattern = match item {
                Item::Or("|") if is_command => Pattern::anywhere("|", Kind::Plain),
                Item::Or(_) if is_wanted(index.checked_sub(1)) && is_wanted(Some(index + 1)) => {
                    joins_next = true;
                    continue;
                }
                // The person is still typing the other side.
                Item::Or(_) if items.len() > 1 => continue,
                Item::Or(word) => Pattern::anywhere(word, Kind::Plain),
                Item::Wanted(pattern) => pattern.clone(),
                Item::Unwanted(pattern) => {
                    query.excluded.push(pattern.clone());
                    continue;
                }
                Item::Dashed(flag) if dashes_exclude => {
                    query
                        .excluded
                        .push(prefix(&flag[1..]).unwrap_or_else(|| Pattern::whole_words(&flag[1..], Kind::Fixed)));
                    continue;
                }
                Item::Dashed(flag) => {
                    Pattern { ends_word: is_short_flag(flag), ..Pattern::anywhere(flag, Kind::Fixed) }
                }
            };
            if !std::mem::take(&mut joins_next) {
                groups.push(Vec::new());
            }
            let contraction = with_apostrophe(&pattern.text).filter(|_| pattern.kind == Kind::Plain);
            let group = groups.last_mut().expect("an OR follows a term");
            group.push(pattern);
            group.extend(contraction.map(|word| Pattern::whole_words(word, Kind::Plain)));
        }
        for term in groups.into_iter().map(|patterns| Term { patterns }) {
            if !query.terms.contains(&term) {
                query.terms.push(term);
            }
        }
        if query.terms.is_empty() {
            query.excluded.clear();
        }
        query
    }
}

fn items(typed: &str) -> Vec<Item> {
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
fn prefix(word: &str) -> Option<Pattern> {
    let start = word.strip_suffix('*').filter(|start| start.ends_with(|c| is_word(c) || is_cjk(c)))?;
    Some(Pattern { starts_word: true, ..Pattern::anywhere(start, Kind::Fixed) })
}

/// `-m` or `-j4`. Nobody excludes a letter, so the query is a pasted command.
fn is_short_flag(flag: &str) -> bool {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;

    fn shown(typed: &str) -> String {
        let query = Query::parse(typed);
        let either = |term: &Term| term.patterns.iter().map(|pattern| &*pattern.text).collect::<Vec<_>>().join(" OR ");
        let excluded = query.excluded.iter().map(|pattern| format!("NOT {}", pattern.text));
        query.terms.iter().map(either).chain(excluded).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn examples() {
        let examples = [
            ("Redis  redis TTL", "redis|ttl"),
            ("which bucket?", "which|bucket"),
            ("a,b; (c) `d` 1,000", "a|b|c|d|1,000"),
            (
                "c++ 1.2.3 --frozen .npmrc src/main.rs main() => $ 🎉",
                "c++|1.2.3|--frozen|.npmrc|src/main.rs|main()|=>|$|🎉",
            ),
            ("续期Nginx，前端/后端。《證書》？", "续期|nginx|前端|后端|证书"),
            (r#""disk  full" -var -"no space" “as typed"#, "disk full|as typed|NOT var|NOT no space"),
            ("std:: ./... ?? ?. [] wait...", "std::|./...|??|?.|[]|wait"),
            ("exit code -1 -\"404\"", "exit|code|-1|NOT 404"),
            ("-rf", "-rf"),
            ("a - b", "a|b"),
            ("x a OR b|c | \"d e\" or f OR", "x|a OR b OR c OR d e|or|f"),
            ("a || b |= OR", "a||||b||="),
            ("migrat* *.rs 迁移*", "migrat|*.rs|迁移"),
            ("ffmpeg -i a.mp4 -vf scale | less", "ffmpeg|-i|a.mp4|-vf|scale|||less"),
            ("cant", "cant OR can't"),
            ("??? \"\"", ""),
        ];
        for (typed, expected) in examples {
            assert_eq!(shown(typed), expected);
        }
    }

    #[test]
    fn a_long_query_is_cut_between_characters() {
        assert_eq!(Query::parse(&format!("a{}", "🎉".repeat(1 << 20))).text.encode_utf16().count(), MAX_QUERY - 1);
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn any_text_parses_to_parts_of_itself(typed in r#"([-"“ ,.?()'|a1é数據。ﷺ\n]|\PC){0,24}"#) {
            let query = Query::parse(&typed);
            let folded = fold(&typed);
            for term in query.terms.iter().flat_map(|term| &term.patterns).chain(&query.excluded) {
                prop_assert!(!term.text.is_empty() && term.text.trim() == term.text);
                // Stars pair up across the lines of a query, but not across those of a text.
                prop_assert!(folded.contains(term.text.trim_start_matches('-')) || typed.contains('*'));
            }
        }
    }
}
