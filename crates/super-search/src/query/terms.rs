//! A query's terms: what a whole hit has to have, and what a score is made of.

use super::items::{Item, items};
use super::pattern::{Kind, Pattern};
use crate::text::words::{self, Forms, MAX_WORD_BYTES};
use crate::text::{is_cjk, names, tokens};

/// A set of the terms that weigh is a `u64`. Later ones, which only a pasted paragraph has, do not weigh.
pub const MAX_WEIGHING: usize = 64;
/// A query with this many terms may be pasted, and then its paths and dotted names may differ in part.
const MIN_PASTED_TERMS: usize = 3;
const MIN_PART: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// Any of these will do. If one is [typed](Reach::Typed), a whole hit has to have such a one.
    pub spellings: Vec<Spelling>,
    /// The index of the typed term that it is a part of, or its own.
    pub source: usize,
    /// Whether it counts towards a score. `the` does not, nor a Chinese run, whose pairs do.
    pub weighs: bool,
    /// Whether it was cut from a Chinese sentence, where half of all pairs lie across two words and mean nothing.
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spelling {
    pub pattern: Pattern,
    /// If it is a word, its other forms. They make a near hit.
    pub forms: Option<Forms>,
    pub reach: Reach,
}

/// What a match of a spelling makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// A whole hit.
    Typed,
    /// A whole hit among the files of this workspace, or of any.
    File(Option<u32>),
    Near,
}

impl Spelling {
    pub fn new(pattern: Pattern, reach: Reach) -> Self {
        let text = &pattern.text;
        let is_word = text.len() <= MAX_WORD_BYTES && text.chars().all(|c| c.is_alphabetic() && !is_cjk(c));
        let forms = (pattern.kind == Kind::Plain && is_word && text.len() > 1 && !words::is_filler(text))
            .then(|| Forms::of(text));
        Self { pattern, forms, reach }
    }

    /// A word in any of its forms, or else just that text.
    pub fn near(text: &str) -> Self {
        let spelling = Self::new(Pattern::anywhere(text, Kind::Plain), Reach::Near);
        Self { pattern: Pattern::anywhere(text, Kind::Fixed), ..spelling }
    }
}

impl Term {
    /// One that only asks whether a doc has any of these.
    pub fn any_of(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let spellings = patterns.into_iter().map(|pattern| Spelling { pattern, forms: None, reach: Reach::Typed });
        Self { spellings: spellings.collect(), source: 0, weighs: false, is_guess: false }
    }

    pub fn typed(&self) -> impl Iterator<Item = &Pattern> {
        self.spellings.iter().filter(|spelling| spelling.reach != Reach::Near).map(|spelling| &spelling.pattern)
    }

    /// Whether it is a word such as `the`, which says nothing of the subject.
    pub fn is_filler(&self) -> bool {
        self.typed().next().is_some() && self.typed().all(is_filler)
    }

    /// Whether even a near hit has to have it.
    pub fn is_required(&self) -> bool {
        self.spellings.iter().all(|spelling| spelling.pattern.kind == Kind::Quoted)
    }
}

fn is_filler(pattern: &Pattern) -> bool {
    pattern.kind == Kind::Plain && words::is_filler(without_possessive(&pattern.text))
}

fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").filter(|owner| !owner.is_empty()).unwrap_or(word)
}

/// A term for each group of patterns of which any will do, and then terms for their parts. `typed` is the query.
pub fn of(groups: Vec<Vec<Pattern>>, typed: &str) -> Vec<Term> {
    let mut distinct = Vec::new();
    for group in groups {
        if !distinct.contains(&group) {
            distinct.push(group);
        }
    }
    let has_subject = !distinct.iter().flatten().all(is_filler);
    let may_be_pasted = distinct.len() >= MIN_PASTED_TERMS;
    let mut terms = Vec::new();
    let mut parts = Vec::new();
    for (source, group) in distinct.iter().enumerate() {
        let spellings = group.iter().flat_map(|pattern| spellings(pattern, typed)).collect();
        let mut term =
            Term { spellings, source, weighs: !has_subject || !group.iter().all(is_filler), is_guess: false };
        if let [only] = group.as_slice() {
            let is_guess = only.is_plain_cjk() && words::between_fillers(&only.text).count() > 1;
            let texts = parts_of(only, may_be_pasted);
            term.weighs &= texts.is_empty() || !only.is_plain_cjk();
            let part = |text: String| Term { spellings: vec![Spelling::near(&text)], source, weighs: true, is_guess };
            parts.extend(texts.into_iter().map(part));
        }
        terms.push(term);
    }
    with_parts(terms, parts)
}

/// Adds a term for each word of a name or a path: `git`, `sync` and `modal` for `GitSyncModal`.
pub fn with_words_of_names(terms: Vec<Term>, typed: &str) -> Vec<Term> {
    let mut parts = Vec::new();
    for term in terms.iter().filter(|term| term.weighs) {
        let Some(plain) = term.typed().find(|pattern| pattern.kind == Kind::Plain) else { continue };
        let names = tokens(&plain.text).filter(|token| token.is_word);
        let words = names.flat_map(|name| names::words_of(name.text, typed)).filter(|word| says_something(word));
        let part = |word: String| Term {
            spellings: vec![Spelling::near(&word)],
            source: term.source,
            weighs: true,
            is_guess: false,
        };
        parts.extend(words.map(part));
    }
    with_parts(terms, parts)
}

fn says_something(word: &str) -> bool {
    word.len() >= MIN_PART && word.contains(char::is_alphabetic) && !words::is_filler(word)
}

fn with_parts(mut terms: Vec<Term>, parts: Vec<Term>) -> Vec<Term> {
    for part in parts {
        let is_same = |term: &Term| term.weighs && term.spellings[0].pattern.text == part.spellings[0].pattern.text;
        if !terms.iter().any(is_same) {
            terms.push(part);
        }
    }
    let mut weighing: Vec<_> = terms.iter_mut().filter(|term| term.weighs).collect();
    weighing.sort_by_key(|term| !term.is_required());
    weighing.into_iter().skip(MAX_WEIGHING).for_each(|term| term.weighs = false);
    terms.retain(|term| term.weighs || term.typed().next().is_some());
    terms
}

/// The pattern, and what stands for it in a near hit.
fn spellings(pattern: &Pattern, typed: &str) -> Vec<Spelling> {
    let mut spellings = vec![Spelling::new(pattern.clone(), Reach::Typed)];
    if pattern.kind != Kind::Plain {
        return spellings;
    }
    let base = words::without_particle(without_possessive(&pattern.text));
    spellings.extend((base != pattern.text).then(|| Spelling::near(base)));
    let styles = names::other_styles(base, typed).into_iter().filter(|style| style != base);
    let restyled =
        |style: String| Pattern { starts_word: style.contains(' '), ..Pattern::anywhere(&style, Kind::Fixed) };
    spellings.extend(styles.map(|style| Spelling::new(restyled(style), Reach::Near)));
    spellings
}

/// The pairs of a Chinese run, or the words of pasted text.
fn parts_of(pattern: &Pattern, may_be_pasted: bool) -> Vec<String> {
    let text = &pattern.text;
    let is_hangul = |c: char| ('\u{ac00}'..='\u{d7a3}').contains(&c);
    if pattern.is_plain_cjk() {
        let is_run = text.chars().count() > 2 && !text.contains(is_hangul);
        return words::between_fillers(text).filter(|_| is_run).flat_map(pairs).collect();
    }
    let mut parts = Vec::new();
    if pattern.kind == Kind::Pasted {
        for item in items(text) {
            if let Item::Wanted(word) = item
                && word.is_plain_cjk()
            {
                parts.extend(parts_of(&word, false));
            }
        }
    }
    let is_divisible = pattern.kind == Kind::Pasted || (pattern.kind == Kind::Plain && may_be_pasted);
    if is_divisible && !is_filler(pattern) {
        let words = tokens(text).filter(|token| token.is_word).map(|token| token.text);
        let is_all_of_it = |word: &&str| *word == without_possessive(text);
        parts.extend(words.filter(|word| says_something(word) && !is_all_of_it(word)).map(str::to_owned));
    }
    parts
}

/// Or its one character.
fn pairs(run: &str) -> Vec<String> {
    let characters: Vec<_> = run.split_inclusive(|_| true).collect();
    characters.windows(characters.len().clamp(1, 2)).map(|pair| pair.concat()).collect()
}
