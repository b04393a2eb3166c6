//! The query syntax: words, `"phrases"` and `-exclusions`.

use crate::text::fold::fold;
use crate::text::{is_cjk, is_word, pinyin, utf16_prefix};

/// A longer query is cut, in UTF-16 units.
pub const MAX_QUERY: usize = 512;
/// How many other characters may lie among the pairs of a Chinese run.
pub const PAIR_SLACK: usize = 16;

/// Marks that belong to the sentence around a word, and not to the word.
const CLOSING_MARKS: &[char] = &['.', '?', '!', ':'];
const OPERATORS: [&str; 9] = ["??", "?.", "?:", "!!", "..", "...", "[]", "{}", "()"];
const BRACKETS: [(char, char); 5] = [('(', ')'), ('[', ']'), ('{', '}'), ('`', '`'), ('\'', '\'')];

/// What was asked for.
#[derive(Debug, Default)]
pub struct Query {
    /// As typed, but trimmed and cut.
    pub text: String,
    /// Whether more was typed than [`MAX_QUERY`].
    pub is_cut: bool,
    pub terms: Vec<Term>,
    pub excluded: Vec<Term>,
}

/// Folded text that has to occur.
#[derive(Debug, PartialEq)]
pub struct Term {
    pub text: String,
    /// Whether only the text itself will do: no pairs and no pinyin.
    pub strict: bool,
}

impl Term {
    /// Its characters, if it is a Chinese run that may match through its pairs.
    pub fn run(&self) -> Option<Vec<&str>> {
        let is_run = !self.strict && self.text.chars().all(is_cjk) && self.text.chars().nth(2).is_some();
        is_run.then(|| self.text.split_inclusive(|_| true).collect())
    }

    pub fn may_be_pinyin(&self) -> bool {
        !self.strict && pinyin::is_plausible(&self.text)
    }
}

impl Query {
    /// Every text is a query: an open quote runs to the end.
    pub fn parse(typed: &str) -> Self {
        let mut query = Self { text: utf16_prefix(typed.trim(), MAX_QUERY).to_owned(), ..Self::default() };
        query.is_cut = query.text.len() < typed.trim().len();
        let folded = fold(&query.text);
        let mut negated = false;
        let mut flags = Vec::new();
        for (index, part) in folded.split('"').enumerate() {
            if index % 2 == 1 {
                add(if negated { &mut query.excluded } else { &mut query.terms }, part.trim(), true);
                continue;
            }
            negated = part == "-" || part.ends_with(" -");
            for chunk in part.split(' ') {
                match excluded(chunk) {
                    Some(rest) => {
                        add(&mut query.excluded, bare(rest.trim_end_matches(is_separator)), true);
                        flags.push(chunk);
                    }
                    None => words(chunk).for_each(|word| add(&mut query.terms, word, false)),
                }
            }
        }
        // With nothing to exclude it from, `-rf` is what the person is looking for.
        if query.terms.is_empty() {
            query.excluded.clear();
            flags.into_iter().for_each(|flag| add(&mut query.terms, flag, true));
        }
        query
    }
}

/// What follows the `-` of an exclusion. In `exit code -1` it is the sign of a number.
fn excluded(chunk: &str) -> Option<&str> {
    let starts_word = |c: char| (is_word(c) && !c.is_ascii_digit()) || is_cjk(c) || c == '.';
    chunk.strip_prefix('-').filter(|rest| rest.starts_with(starts_word))
}

fn add(terms: &mut Vec<Term>, text: &str, strict: bool) {
    match terms.iter_mut().find(|term| term.text == text) {
        Some(same) => same.strict |= strict,
        None if text.is_empty() => {}
        None => terms.push(Term { text: text.to_owned(), strict }),
    }
}

/// Splits what was typed without spaces at commas, and where Chinese meets anything else.
fn words(chunk: &str) -> impl Iterator<Item = &str> {
    let mut pieces = Vec::new();
    let (mut start, mut previous) = (0, ' ');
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
        let excluded = query.excluded.iter().map(|term| format!("NOT {}", term.text));
        query.terms.iter().map(|term| term.text.clone()).chain(excluded).collect::<Vec<_>>().join("|")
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
        fn any_text_parses_to_parts_of_itself(typed in r#"([-"“ ,.?()'`a1é数據。ﷺ\n]|\PC){0,24}"#) {
            let (query, folded) = (Query::parse(&typed), fold(&typed));
            for term in query.terms.iter().chain(&query.excluded) {
                prop_assert!(!term.text.is_empty() && term.text.trim() == term.text && folded.contains(&term.text));
            }
        }
    }
}
