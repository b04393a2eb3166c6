//! What was asked for: words, `"phrases"`, `-exclusions`, `OR` and `prefix*`.
//!
//! The same text can be read in several ways. `search::reading` chooses one, by what the history has.

mod items;
pub mod pasted;
pub mod pattern;
pub mod period;
pub mod terms;

use crate::text::markup::without_terminal_codes;
use crate::text::utf16_prefix;
use crate::text::words::with_apostrophe;
use items::{Item, is_short_flag, items, prefix};
use pattern::{Kind, Pattern};
use terms::Term;

/// A longer query is cut, in UTF-16 units.
pub const MAX_QUERY: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// As typed, but trimmed and cut.
    pub text: String,
    /// Whether more was typed than [`MAX_QUERY`].
    pub is_cut: bool,
    /// Those that were typed come first, and then their parts.
    pub terms: Vec<Term>,
    pub excluded: Vec<Pattern>,
    /// What could have been syntax, and is looked for as text.
    pub as_text: Vec<String>,
    /// Whether it is worded as a sentence, or is just two words. One of its terms may then be all that an answer has.
    pub is_sentence: bool,
}

/// How much of the syntax counts. Each leaves out more than the one before.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Syntax {
    #[default]
    All,
    /// A near hit need not have what is in quotes, which a program printed.
    WithoutQuotes,
    /// A command: its flags and pipes are text too.
    WithoutFlags,
    None,
}

impl Query {
    /// Every text is a query: an open quote runs to the end.
    pub fn parse(typed: &str) -> Self {
        let text = cut(typed.trim());
        Self { is_cut: text.len() < typed.trim().len(), ..Self::with_syntax(&text, Syntax::All) }
    }

    /// With the words of its names and paths as terms too, if it has any such.
    pub fn taken_apart(&self) -> Option<Self> {
        let terms = terms::with_words_of_names(self.terms.clone(), &without_terminal_codes(&self.text));
        (terms.len() > self.terms.len()).then(|| Self { terms, ..self.clone() })
    }

    pub fn with_syntax(text: &str, syntax: Syntax) -> Self {
        let plain = without_terminal_codes(text);
        let items = items(&plain);
        let is_command = items.iter().any(|item| matches!(item, Item::Dashed(flag) if is_short_flag(flag)));
        let syntax = if is_command && syntax < Syntax::WithoutFlags { Syntax::WithoutFlags } else { syntax };
        // With nothing to exclude it from, `-rf` is what the person is looking for.
        let has_wanted = items.iter().any(|item| matches!(item, Item::Wanted(_)));

        let mut query = Self { text: text.to_owned(), ..Self::default() };
        let mut groups = Vec::<Vec<Pattern>>::new();
        let mut joins_next = false;
        for (index, item) in items.iter().enumerate() {
            let is_wanted = |at: Option<usize>| matches!(at.and_then(|at| items.get(at)), Some(Item::Wanted(_)));
            let pattern = match item {
                Item::Or("|") if syntax >= Syntax::WithoutFlags => Pattern::anywhere("|", Kind::Plain),
                Item::Or(word) if syntax == Syntax::None => Pattern::anywhere(word, Kind::Plain),
                Item::Or(_) if is_wanted(index.checked_sub(1)) && is_wanted(Some(index + 1)) => {
                    joins_next = true;
                    continue;
                }
                // The person is still typing the other side.
                Item::Or(_) if items.len() > 1 => continue,
                Item::Or(word) => Pattern::anywhere(word, Kind::Plain),
                Item::Unwanted(pattern) if syntax < Syntax::None => {
                    query.excluded.push(pattern.clone());
                    continue;
                }
                Item::Wanted(phrase) | Item::Unwanted(phrase)
                    if phrase.kind == Kind::Quoted && syntax > Syntax::All =>
                {
                    query.as_text.push("\"".to_owned());
                    Pattern { kind: Kind::Pasted, ..phrase.clone() }
                }
                Item::Wanted(start) if start.kind == Kind::Fixed && syntax == Syntax::None => {
                    Pattern::anywhere(&format!("{}*", start.text), Kind::Fixed)
                }
                Item::Wanted(pattern) | Item::Unwanted(pattern) => pattern.clone(),
                Item::Dashed(flag) if has_wanted && syntax < Syntax::WithoutFlags => {
                    let word = &flag[1..];
                    query.excluded.push(prefix(word).unwrap_or_else(|| Pattern::whole_words(word, Kind::Fixed)));
                    continue;
                }
                Item::Dashed(flag) => {
                    query.as_text.extend((has_wanted && !is_short_flag(flag)).then(|| flag.clone()));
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
        query.terms = terms::of(groups, &plain);
        query.is_sentence =
            query.typed_terms().count() == 2 || query.terms.iter().any(|term| term.is_filler() || term.is_guess);
        if query.terms.is_empty() {
            query.excluded.clear();
        }
        query.as_text.sort();
        query.as_text.dedup();
        query
    }

    /// The terms that a whole hit has to have.
    pub fn typed_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().take_while(|term| term.typed().next().is_some())
    }
}

/// At most [`MAX_QUERY`] of the text. Of many lines it is the first and the last, since a traceback ends with its cause.
fn cut(text: &str) -> String {
    let start = utf16_prefix(text, MAX_QUERY);
    if start.len() == text.len() {
        return text.to_owned();
    }
    let mut room = MAX_QUERY / 2;
    let fits = |line: &&str| room.checked_sub(line.encode_utf16().count() + 1).inspect(|&left| room = left).is_some();
    let last_lines: Vec<_> = text.lines().rev().take_while(fits).collect();
    let first_lines = utf16_prefix(text, MAX_QUERY / 2 + room);
    last_lines.into_iter().rev().fold(first_lines.to_owned(), |kept, line| kept + "\n" + line)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;
    use crate::text::fold::fold;

    fn shown(typed: &str) -> String {
        let query = Query::parse(typed);
        let either = |term: &Term| term.typed().map(|pattern| &*pattern.text).collect::<Vec<_>>().join(" OR ");
        let excluded = query.excluded.iter().map(|pattern| format!("NOT {}", pattern.text));
        query.typed_terms().map(either).chain(excluded).collect::<Vec<_>>().join("|")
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
        let traceback = Query::parse(&format!("Traceback\n{}KeyError: 'kiln'", "  File a.py, line 3\n".repeat(90)));
        assert!(traceback.is_cut && traceback.text.len() <= MAX_QUERY);
        assert!(traceback.text.starts_with("Traceback\n") && traceback.text.ends_with("line 3\nKeyError: 'kiln'"));
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn any_text_parses_to_parts_of_itself(typed in r#"([-"“ ,.?()'|a1é数據。ﷺ\n]|\PC){0,24}"#) {
            let query = Query::parse(&typed);
            let folded = fold(&typed);
            for term in query.terms.iter().flat_map(Term::typed).chain(&query.excluded) {
                prop_assert!(!term.text.is_empty() && term.text.trim() == term.text);
                // Stars pair up across the lines of a query, but not across those of a text.
                prop_assert!(folded.contains(term.text.trim_start_matches('-')) || typed.contains('*'));
            }
        }
    }
}
