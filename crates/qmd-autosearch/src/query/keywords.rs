//! Turns a regular expression or a glob into keyword searches.
//!
//! QMD wants every word of a search, each as a prefix, and has no OR. So each alternative becomes a search of its own.

use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::ast::{Ast, ClassSet, ClassSetItem, RepetitionKind, RepetitionRange};

use super::prose::{PUNCTUATED, is_unspaced};

/// A longer pattern gives no keywords.
const MAX_PATTERN_BYTES: usize = 2048;
/// A deeper one is read as plain words.
const MAX_NESTING: u32 = 32;
/// QMD takes no more in a call.
pub const MAX_SEARCHES: usize = 10;
const MAX_WORDS: usize = 12;
/// Bounds what a row of groups multiplies out to.
const MAX_SPELLINGS: usize = 32;
/// `[sz]` is two spellings of a word; a larger class is a wildcard.
const MAX_CLASS_LETTERS: usize = 2;

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?:{}|[\p{{Alphabetic}}\p{{N}}])+", *PUNCTUATED)).expect("the pattern is valid")
});

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Pattern {
    Regex(String),
    Glob(String),
    Literal(String),
}

impl Pattern {
    pub fn text(&self) -> &str {
        let (Self::Regex(text) | Self::Glob(text) | Self::Literal(text)) = self;
        text
    }

    /// Texts that it matches, with a space for each wildcard.
    fn spellings(&self) -> Vec<String> {
        match self {
            _ if self.text().len() > MAX_PATTERN_BYTES => Vec::new(),
            Self::Regex(regex) => regex.lines().flat_map(spell_regex).collect(),
            Self::Glob(glob) => spell_regex(&glob_to_regex(glob)),
            Self::Literal(text) => text.lines().map(str::to_lowercase).collect(),
        }
    }
}

/// Each search as lower-case words, with none of QMD's operators.
pub fn of(patterns: &[Pattern]) -> Vec<String> {
    let mut searches: Vec<String> = Vec::new();
    for search in patterns.iter().flat_map(Pattern::spellings).map(|spelling| words(&spelling)) {
        // `pool` finds all that `pools` and `pool size` do.
        let is_wider = |other: &String| search.starts_with(other) && for_qmd(&search).starts_with(&for_qmd(other));
        if !search.is_empty() && !searches.iter().any(is_wider) {
            searches.push(search);
        }
        if searches.len() == MAX_SEARCHES {
            break;
        }
    }
    searches
}

/// A search in QMD's syntax. Its index has `2.13.1` as three words in a row, and `c++` as `c`.
pub fn for_qmd(search: &str) -> String {
    let is_plain = |word: &str| word.chars().all(char::is_alphanumeric) && !is_letter(word);
    let words = search.split(' ').map(|word| if is_plain(word) { word.to_owned() } else { phrase(word) });
    words.collect::<Vec<_>>().join(" ")
}

/// Matches these whole words in a row.
pub fn phrase(text: &str) -> String {
    format!("\"{}\"", text.replace(|c: char| !c.is_alphanumeric(), " ").trim())
}

/// As a prefix, a single letter would match nearly every file.
fn is_letter(word: &str) -> bool {
    word.chars().count() == 1 && !word.starts_with(is_unspaced)
}

fn words(spelling: &str) -> String {
    let words = WORD.find_iter(spelling).map(|word| word.as_str());
    words.filter(|word| !is_letter(word)).take(MAX_WORDS).collect::<Vec<_>>().join(" ")
}

fn spell_regex(regex: &str) -> Vec<String> {
    match ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(regex) {
        Ok(ast) => spell(&ast),
        // Another dialect, such as `grep -P` with a look-ahead.
        Err(_) => regex.split('|').map(without_escapes).collect(),
    }
}

fn without_escapes(regex: &str) -> String {
    let mut pieces = regex.split('\\');
    let first = pieces.next().unwrap_or_default().to_owned();
    let after_escapes = pieces.flat_map(|piece| std::iter::once(' ').chain(piece.chars().skip(1)));
    first.chars().chain(after_escapes).flat_map(char::to_lowercase).collect()
}

fn spell(ast: &Ast) -> Vec<String> {
    let wildcard = || vec![" ".to_owned()];
    let mut spellings = match ast {
        Ast::Empty(_) | Ast::Flags(_) => vec![String::new()],
        Ast::Literal(literal) => vec![literal.c.to_lowercase().collect()],
        // Between digits it is most often meant as it stands.
        Ast::Dot(_) => vec![".".to_owned()],
        Ast::Repetition(repetition) if matches!(*repetition.ast, Ast::Dot(_)) => wildcard(),
        Ast::Assertion(_) | Ast::ClassUnicode(_) | Ast::ClassPerl(_) => wildcard(),
        Ast::ClassBracketed(class) => class_letters(&class.kind).filter(|_| !class.negated).unwrap_or_else(wildcard),
        Ast::Group(group) => spell(&group.ast),
        Ast::Alternation(alternation) => alternation.asts.iter().flat_map(spell).collect(),
        Ast::Repetition(repetition) => match spell(&repetition.ast) {
            once if is_optional(&repetition.op.kind) && once != wildcard() => [vec![String::new()], once].concat(),
            once => once,
        },
        Ast::Concat(concat) => concat.asts.iter().map(spell).fold(vec![String::new()], |heads, tails| {
            let joined = tails.iter().flat_map(|tail| heads.iter().map(move |head| format!("{head}{tail}")));
            joined.take(MAX_SPELLINGS).collect()
        }),
    };
    spellings.truncate(MAX_SPELLINGS);
    spellings
}

fn is_optional(kind: &RepetitionKind) -> bool {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    matches!(
        kind,
        RepetitionKind::ZeroOrOne
            | RepetitionKind::ZeroOrMore
            | RepetitionKind::Range(Exactly(0) | AtLeast(0) | Bounded(0, _))
    )
}

fn class_letters(class: &ClassSet) -> Option<Vec<String>> {
    let items = match class {
        ClassSet::Item(ClassSetItem::Union(union)) => &union.items[..],
        ClassSet::Item(item) => std::slice::from_ref(item),
        ClassSet::BinaryOp(_) => return None,
    };
    let letter = |item: &ClassSetItem| match item {
        ClassSetItem::Literal(literal) if literal.c.is_alphanumeric() => Some(literal.c.to_lowercase().collect()),
        _ => None,
    };
    let mut letters: Vec<String> = items.iter().map(letter).collect::<Option<_>>()?;
    letters.sort();
    letters.dedup();
    (1..=MAX_CLASS_LETTERS).contains(&letters.len()).then_some(letters)
}

/// Leaves out the extension: QMD matches paths too, so `md` would find every file.
fn glob_to_regex(glob: &str) -> String {
    let mut regex = String::new();
    let mut depth = 0_usize;
    let mut in_class = false;
    let mut extension_depth = None;
    let punctuated: Vec<_> = PUNCTUATED.find_iter(glob).map(|word| word.range()).collect();
    for (offset, c) in glob.char_indices() {
        let is_in_word = punctuated.iter().any(|word| word.contains(&offset));
        if is_in_word && c != '/' && extension_depth.is_none() {
            regex += &regex::escape(&c.to_string());
            continue;
        }
        let ends_alternative = matches!(c, ',' | '}') && extension_depth == Some(depth);
        if ends_alternative || c == '/' {
            extension_depth = None;
        }
        let was_in_class = in_class;
        let in_braces = depth > 0;
        match c {
            '.' => _ = extension_depth.get_or_insert(depth),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            '[' | ']' => in_class = c == '[',
            _ => {}
        }
        regex.push(match c {
            _ if extension_depth.is_some() => ' ',
            '{' => '(',
            ',' if in_braces => '|',
            '}' if in_braces => ')',
            '[' | ']' => c,
            '!' | '^' if was_in_class => '^',
            _ if c.is_alphanumeric() => c,
            _ => ' ',
        });
    }
    regex
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn searches(pattern: Pattern) -> String {
        of(&[pattern]).join(" | ")
    }

    #[test]
    fn regular_expressions() {
        for (regex, expected) in [
            ("pool size", "pool size"),
            (r"(?i)\b[Pp]ool\s*size\b|time.?out", "pool size | time out"),
            ("(read|write) (lock|latch)", "read lock | write lock | read latch | write latch"),
            ("pool(s|ing)?", "pool"),
            ("colou?r|optimi[sz]e", "color | colour | optimise | optimize"),
            (r"^#+ max_conn[-_ ]v\d{2,}\.md$", "max conn md"),
            ("扩大.*内需|税", "扩大 内需 | 税"),
            (r#"-draft "open"#, "draft open"),
            (r"\bpool(?=\s)|(cache", "pool | cache"),
            (r"v2\.13\.1|8.8.8.8|20.*24", "v2.13.1 | 8.8.8.8 | 20 24"),
            (r"3\.1|3\.10|C\+\+|C#", "3.1 | 3.10 | c++ | c#"),
            (r".*|\w+|[a-z]{3}|x", ""),
        ] {
            assert_eq!(searches(Pattern::Regex(regex.into())), expected, "{regex}");
        }
    }

    #[test]
    fn globs() {
        for (glob, expected) in [
            ("**/*.md", ""),
            ("*{2.13,C++}*.md", "2.13 | c++"),
            ("*.{md,txt}", ""),
            ("{*.md,**/*.markdown}", ""),
            ("**/*[Pp]ool*tuning*.md", "pool tuning"),
            ("*{pool,cache}*.{md,txt}", "pool | cache"),
            ("**/经济/*内需*", "经济 内需"),
            ("[!ab]*report?[0-9].md", "report"),
        ] {
            assert_eq!(searches(Pattern::Glob(glob.into())), expected, "{glob}");
        }
    }

    #[test]
    fn literal_text_has_no_operators() {
        assert_eq!(searches(Pattern::Literal("Pool(s)?|size\nsecond".into())), "pool size | second");
    }

    #[test]
    fn size_nesting_and_alternatives_are_bounded() {
        assert_eq!(of(&[Pattern::Regex("(ab|cd)".repeat(290))]).len(), MAX_SEARCHES);
        assert_eq!(searches(Pattern::Regex(format!("{}pool{}", "(".repeat(1000), ")".repeat(1000)))), "pool");
        assert_eq!(searches(Pattern::Glob(format!("{}pool", "{".repeat(2000)))), "pool");
        assert_eq!(searches(Pattern::Regex("ab".repeat(1024))).len(), MAX_PATTERN_BYTES);
        assert_eq!(searches(Pattern::Regex("ab".repeat(1025))), "");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_alternative_becomes_a_search(names in prop::collection::btree_set("[a-z]{4}|[一-龥]{2}", 1..=9)) {
            let names = Vec::from_iter(names);
            prop_assert_eq!(&of(&[Pattern::Regex(format!(r"(?i)\b({})\b.*", names.join("|")))]), &names);
            prop_assert_eq!(&of(&[Pattern::Glob(format!("**/*{{{}}}*.md", names.join(",")))]), &names);
        }

        #[test]
        fn the_regex_matches_each_of_its_keywords(regex in r"[a-c]{2}([a-c]\??|\[[a-c]{2}\]|\([a-c]+\|[a-c]+\)\??){0,5}") {
            let whole = regex::Regex::new(&format!("^{regex}$")).unwrap();
            let searches = of(&[Pattern::Regex(regex)]);
            prop_assert!(!searches.is_empty() && searches.iter().all(|search| whole.is_match(search)), "{searches:?}");
        }
    }
}
