//! Finds a term in a segment: one token from its list of docs, and several from their positions.

use std::ops::Range;

use super::bits::Bits;
use super::{pairs, weights};
use crate::index::blocks::Window;
use crate::index::doc::Doc;
use crate::index::segment::{Initials, LETTER_BITS, Section};
use crate::index::vocabulary::{Spelled, Vocabulary};
use crate::query::pattern::Pattern;
use crate::query::terms::{Reach, Spelling};
use crate::text::fold::fold;
use crate::text::words::Forms;
use crate::text::{Token, is_cjk, paired_tokens, pinyin, splits_word};

/// Of a pattern with more tokens only the rarest are aligned, and the docs that have those are read. Aligning them all
/// would take the pattern's length times the text's.
const MAX_ALIGNED: usize = 12;
/// A shorter word is part of too many unrelated ones to count there for a score.
const MIN_INNER_WORD: usize = 4;

/// How well a match fits, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Pinyin,
    Pairs,
    InsideWord,
    StartOfWord,
    OtherForm,
    Exact,
}

impl Fit {
    pub fn of(starts_word: bool, ends_word: bool) -> Self {
        match (starts_word, ends_word) {
            (true, true) => Self::Exact,
            (true, false) => Self::StartOfWord,
            (false, _) => Self::InsideWord,
        }
    }

    pub fn in_text(folded: &str, found: &Range<usize>) -> Self {
        Self::of(!splits_word(folded, found.start), !splits_word(folded, found.end))
    }
}

/// How exactly a doc has what was typed. All but the first are whole.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    #[default]
    Near,
    Pinyin,
    Pairs,
    Literal,
    /// It has the whole query, word for word.
    Verbatim,
}

/// What one match of a term counts for.
#[derive(Clone, Copy)]
pub struct Match {
    pub worth: u16,
    pub tier: Tier,
}

/// What is known of one term in each doc. It is empty until something matches, which in most segments a rare word
/// never does.
#[derive(Default)]
pub struct Evidence {
    /// The sum for all its matches.
    pub worths: Vec<u16>,
    /// The best among them.
    pub tiers: Vec<Tier>,
}

impl Evidence {
    pub fn clear(&mut self) {
        self.worths.clear();
        self.tiers.clear();
    }

    /// Takes docs, each with its number of matches.
    pub fn add(&mut self, vocabulary: Vocabulary, docs: impl Iterator<Item = (usize, u16)>, each: Match) {
        self.worths.resize(vocabulary.doc_count() as usize, 0);
        self.tiers.resize(vocabulary.doc_count() as usize, Tier::Near);
        let (worths, tiers) = (self.worths.as_mut_slice(), self.tiers.as_mut_slice());
        for (doc, count) in docs.filter(|(_, count)| *count > 0) {
            tiers[doc] = tiers[doc].max(each.tier);
            if each.worth > 0 {
                worths[doc] = worths[doc].saturating_add(each.worth * count);
            }
        }
    }
}

/// Searches one segment for one spelling after another.
pub struct Matcher<'a> {
    vocabulary: Vocabulary<'a>,
    pub evidence: Evidence,
    /// Whether some doc can still be a whole hit, which is all that pinyin makes.
    pub seeks_whole: bool,
    /// Whether the spelling at hand makes a whole hit.
    is_typed: bool,
    window: Window,
}

/// One token of a pattern, and the tokens of the segment that can stand for it.
struct Piece<'a> {
    /// From the start of the pattern.
    offset: u32,
    /// Whether a space has to come before it. Before the first, anything may.
    spaced: Option<bool>,
    /// Whether it is a last word, which may be the start of a longer one.
    may_go_on: bool,
    tokens: Vec<Spelled<'a>>,
}

impl<'a> Matcher<'a> {
    pub fn new(vocabulary: Vocabulary<'a>) -> Self {
        Self {
            vocabulary,
            evidence: Evidence::default(),
            seeks_whole: true,
            is_typed: false,
            window: Window::default(),
        }
    }

    pub fn add(&mut self, Spelling { pattern, forms, reach }: &Spelling) {
        self.is_typed = *reach != Reach::Near;
        let mut tokens: Vec<_> = paired_tokens(&pattern.text).collect();
        // A last CJK character is already the second of a pair.
        if let [.., pair, last] = tokens[..]
            && last.start < pair.start + pair.text.len()
        {
            tokens.pop();
        }
        match (pattern.run(), tokens.as_slice()) {
            (Some(_), pairs) => self.run(pairs),
            (None, [token]) if !pattern.follows_space => self.token(pattern, token, forms.as_ref()),
            (None, tokens) => self.sequence(pattern, tokens),
        }
        forms.iter().for_each(|forms| self.other_forms(forms));
        if self.seeks_whole && pattern.may_be_pinyin() {
            self.titles(&pattern.text);
        }
    }

    fn match_of(&self, fit: Fit) -> Match {
        let tier = match fit {
            _ if !self.is_typed => Tier::Near,
            Fit::Pinyin => Tier::Pinyin,
            Fit::Pairs => Tier::Pairs,
            _ => Tier::Literal,
        };
        Match { worth: weights::worth(fit), tier }
    }

    fn note_token(&mut self, token: &Spelled, each: Match) {
        self.evidence.add(self.vocabulary, self.vocabulary.docs(token, &mut self.window), each);
    }

    fn note_doc(&mut self, doc: usize, fit: Fit) {
        self.evidence.add(self.vocabulary, [(doc, 1)].into_iter(), self.match_of(fit));
    }

    /// Each doc's first position.
    fn starts(&self) -> &'a [u32] {
        self.vocabulary.segment.mapped(Section::Starts, 0..self.vocabulary.doc_count())
    }

    /// The tokens of the segment that can stand for a pattern's token, which may be its first or its last.
    fn spelled(&self, pattern: &Pattern, token: &Token, is_first: bool, is_last: bool) -> Vec<Spelled<'a>> {
        let from_start = !is_first || !token.is_word || pattern.starts_word || pattern.follows_space;
        // Any character may follow a last CJK one.
        let may_go_on = if token.is_word { !pattern.ends_word } else { token.text.starts_with(is_cjk) };
        self.vocabulary.spelled(token.text, from_start, !(is_last && may_go_on))
    }

    fn token(&mut self, pattern: &Pattern, token: &Token, forms: Option<&Forms>) {
        let is_letter = matches!(token.text.as_bytes(), &[byte] if byte.is_ascii_alphanumeric());
        // Nearly every word has an `e`, so their lists would be most of the index.
        if is_letter && !pattern.starts_word && !pattern.ends_word {
            return self.letter(token.text);
        }
        let is_short = token.text.len() < MIN_INNER_WORD;
        for found in self.spelled(pattern, token, true, true) {
            let is_form = |forms: &Forms| str::from_utf8(found.token).is_ok_and(|text| forms.includes(text));
            let each = match Fit::of(found.offset == 0, found.ends_token || !token.is_word) {
                Fit::InsideWord if is_short => Match { worth: 0, ..self.match_of(Fit::InsideWord) },
                Fit::StartOfWord if forms.is_some_and(is_form) => self.match_of(Fit::OtherForm),
                fit => self.match_of(fit),
            };
            self.note_token(&found, each);
        }
    }

    /// Those that do not hold the word itself.
    fn other_forms(&mut self, forms: &Forms) {
        let is_other = |text: &str| !text.contains(&forms.word) && forms.includes(text);
        let mut others: Vec<_> = forms.starts().flat_map(|start| self.vocabulary.spelled(start, true, false)).collect();
        others.retain(|token| str::from_utf8(token.token).is_ok_and(is_other));
        others.sort_unstable_by_key(|token| token.positions.start);
        others.dedup_by_key(|token| token.positions.start);
        for token in others {
            self.note_token(&token, Match { worth: weights::worth(Fit::OtherForm), tier: Tier::Near });
        }
    }

    fn letter(&mut self, letter: &str) {
        for token in self.vocabulary.spelled(letter, true, true) {
            self.note_token(&token, self.match_of(Fit::Exact));
        }
        let Vocabulary { segment, with_said, .. } = self.vocabulary;
        let docs = if with_said { 0 } else { segment.counts.said_docs }..self.vocabulary.doc_count();
        let letters = segment.mapped::<u64>(Section::Letters, docs.clone());
        let bit = LETTER_BITS[usize::from(letter.as_bytes()[0])];
        let holders = (docs.start as usize..).zip(letters).map(|(doc, letters)| (doc, u16::from(letters & bit != 0)));
        self.evidence.add(self.vocabulary, holders, Match { worth: 0, ..self.match_of(Fit::InsideWord) });
    }

    fn titles(&mut self, typed: &str) {
        let segment = self.vocabulary.segment;
        let titles: &[Initials] = segment.mapped(Section::Initials, 0..segment.counts.chinese_titles);
        let Some(needed) = titles.first().map(|_| pinyin::needed_initials(typed)) else { return };
        for title in titles.iter().filter(|title| title.letters & needed == needed) {
            if pinyin::find(&Doc::new(segment, title.doc).text(), typed).is_some() {
                self.note_doc(title.doc as usize, Fit::Pinyin);
            }
        }
    }

    /// Tokens in a row. The first may be the end of a longer word, and the last its start.
    fn sequence(&mut self, pattern: &Pattern, tokens: &[Token]) {
        let mut pieces = Vec::new();
        let mut offset = 0;
        for (index, token) in tokens.iter().enumerate() {
            let is_first = index == 0;
            let is_last = index + 1 == tokens.len();
            let spelled = self.spelled(pattern, token, is_first, is_last);
            if spelled.is_empty() {
                return;
            }
            let spaced = (!is_first).then_some(token.spaced);
            pieces.push(Piece { offset, spaced, may_go_on: is_last && token.is_word, tokens: spelled });
            offset += token.width();
        }
        pieces.sort_by_cached_key(|piece| piece.tokens.iter().map(|token| token.positions.len()).sum::<usize>());
        pieces.truncate(MAX_ALIGNED);

        let doc_starts = self.starts();
        let mut allowed = Bits::default();
        let mut inside = Bits::default();
        let mut unfinished = Bits::default();
        let mut starts = Vec::new();
        for (round, piece) in pieces.iter().enumerate() {
            let earlier = std::mem::take(&mut starts);
            // Backwards, so that the set gets its size at once.
            earlier.iter().rev().for_each(|&start| allowed.set(start));
            let is_spaced_right = |&(position, spaced): &(u32, bool)| match piece.spaced {
                Some(wanted) => wanted == spaced,
                None => !pattern.follows_space || spaced || doc_starts.binary_search(&position).is_ok(),
            };
            for token in &piece.tokens {
                let from = starts.len();
                let positions = self.vocabulary.positions(token, &mut self.window).filter(is_spaced_right);
                let candidates =
                    positions.filter_map(|(position, _)| (position + token.offset).checked_sub(piece.offset));
                starts.extend(candidates.filter(|&start| round == 0 || allowed.get(start)));
                if token.offset > 0 {
                    starts[from..].iter().for_each(|&start| inside.set(start));
                } else if piece.may_go_on && !token.ends_token {
                    starts[from..].iter().for_each(|&start| unfinished.set(start));
                }
            }
            earlier.iter().for_each(|&start| allowed.clear_around(start));
            if starts.is_empty() {
                return;
            }
        }
        if tokens.len() > MAX_ALIGNED {
            let docs = starts.iter().map(|start| doc_at(doc_starts, start + pieces[0].offset));
            return self.read_docs(pattern, docs.collect());
        }
        for start in starts {
            self.note_doc(doc_at(doc_starts, start), Fit::of(!inside.get(start), !unfinished.get(start)));
        }
    }

    /// Looks for the pattern in the text of these docs.
    fn read_docs(&mut self, pattern: &Pattern, mut docs: Vec<usize>) {
        docs.sort_unstable();
        docs.dedup();
        for doc in docs {
            let folded = fold(&Doc::new(self.vocabulary.segment, doc as u32).text());
            pattern.find_in(&folded).for_each(|found| self.note_doc(doc, Fit::in_text(&folded, &found)));
        }
    }

    /// A Chinese run, whole or through its pairs.
    fn run(&mut self, pairs: &[Token]) {
        let mut found = Vec::new();
        for pair in pairs {
            let mut positions = Vec::new();
            // The positions of actions lie after those of messages, so the lists join in order.
            for token in self.vocabulary.spelled(pair.text, true, true) {
                positions.extend(self.vocabulary.positions(&token, &mut self.window).map(|(position, _)| position));
            }
            found.push(positions);
            // No other pair covers the first character.
            if found[0].is_empty() {
                return;
            }
        }
        let starts = self.starts();
        let (whole, covered) = pairs::matches(&found, |position| doc_at(starts, position));
        whole.into_iter().for_each(|start| self.note_doc(doc_at(starts, start), Fit::Exact));
        covered.into_iter().for_each(|span| self.note_doc(doc_at(starts, span.start), Fit::Pairs));
    }
}

fn doc_at(starts: &[u32], position: u32) -> usize {
    starts.partition_point(|&start| start <= position) - 1
}
