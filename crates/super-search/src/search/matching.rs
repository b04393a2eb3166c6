//! Finds a pattern in a segment, from the positions of its tokens.

use super::bits::Bits;
use super::pairs;
use crate::index::segment::{Doc, Layers, Segment, letter_bit};
use crate::index::vocabulary::{Spelled, Vocabulary};
use crate::query::pattern::Pattern;
use crate::text::fold::fold;
use crate::text::words::Forms;
use crate::text::{Token, is_cjk, pinyin, splits_word, tokens};

/// Of a pattern with more tokens only the rarest are aligned, and the docs that have those are read. Aligning them all
/// would take the pattern's length times the text's.
const MAX_ALIGNED: usize = 12;
/// A shorter word is part of too many unrelated ones to count there for a near hit.
const MIN_INNER_WORD: usize = 4;

/// How well a match fits, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    #[default]
    None,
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

    pub fn in_text(folded: &str, found: &std::ops::Range<usize>) -> Self {
        Self::of(!splits_word(folded, found.start), !splits_word(folded, found.end))
    }
}

/// What is known of one term in one doc.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    pub count: u32,
    pub fit: Fit,
}

/// Searches one segment for one term after another.
pub struct Matcher<'a> {
    segment: &'a Segment,
    vocabulary: Vocabulary<'a>,
    doc_count: usize,
    /// For each doc. It is empty until something matches, which in most segments a rare word never does.
    evidence: Vec<Evidence>,
    /// For each of `evidence` if `with_spots`: a bit for each sixty-fourth of the doc in which a match starts.
    spots: Vec<u64>,
    with_spots: bool,
    /// Its first `found_count` are the docs that have any evidence.
    found: Vec<u32>,
    found_count: usize,
    /// The last character of a pair that was looked up, which is the first of the next pair in a run.
    last_character: Option<Character>,
    /// Empty between pairs.
    marks: Bits,
}

/// A character, and its values of `position << 1 | space before`, in order.
struct Character {
    text: String,
    places: Vec<u32>,
}

/// One token of a term, and the tokens of the segment that can stand for it.
struct Piece<'a> {
    /// From the start of the term.
    offset: u32,
    /// Whether a space has to come before it. Before the first, anything may.
    spaced: Option<bool>,
    is_last: bool,
    tokens: Vec<Spelled<'a>>,
}

impl<'a> Matcher<'a> {
    pub fn new(segment: &'a Segment, layers: Layers, with_spots: bool) -> Self {
        Self {
            segment,
            vocabulary: segment.vocabulary(layers),
            doc_count: segment.doc_count(layers),
            evidence: Vec::new(),
            spots: Vec::new(),
            found: Vec::new(),
            found_count: 0,
            with_spots,
            last_character: None,
            marks: Bits::default(),
        }
    }

    /// The docs that have matched since the last [`clear`](Self::clear), in no order.
    pub fn docs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.found[..self.found_count].iter().map(|&doc| doc as usize)
    }

    /// Roughly how common a pattern is here, at far less cost than finding it.
    pub fn estimate(&self, pattern: &Pattern) -> usize {
        let size = |token: Token| self.vocabulary.spelled(token.text, true, true).iter().map(|it| it.list.len()).sum();
        tokens(&pattern.text).take(MAX_ALIGNED).map(size).min().unwrap_or_default()
    }

    /// What has matched in a doc since the last [`clear`](Self::clear).
    pub fn evidence(&self, doc: usize) -> Evidence {
        self.evidence.get(doc).copied().unwrap_or_default()
    }

    /// A bit for each sixty-fourth of the doc in which a match starts. None unless it was made `with_spots`.
    pub fn spots(&self, doc: usize) -> u64 {
        self.spots.get(doc).copied().unwrap_or_default()
    }

    pub fn clear(&mut self) {
        if self.found_count > 0 {
            self.evidence.fill(Evidence::default());
            self.spots.fill(0);
            self.found_count = 0;
        }
    }

    fn make_room(&mut self) {
        if self.found.is_empty() {
            self.evidence = vec![Evidence::default(); self.doc_count];
            self.spots = vec![0; if self.with_spots { self.doc_count } else { 0 }];
            self.found = vec![0; self.doc_count + 1];
        }
    }

    pub fn add(&mut self, pattern: &Pattern) {
        let tokens: Vec<_> = tokens(&pattern.text).collect();
        let is_letter = matches!(pattern.text.as_bytes(), &[byte] if letter_bit(byte) != 0);
        match (pattern.run(), tokens.as_slice()) {
            (Some(run), _) => self.run(&run),
            (None, _) if is_letter && !pattern.starts_word && !pattern.ends_word => self.letter(&pattern.text),
            (None, [token]) => {
                let from_start = !token.is_word || pattern.starts_word;
                let to_end = !token.is_word || pattern.ends_word;
                self.tokens(&self.vocabulary.spelled(token.text, from_start, to_end));
            }
            (None, [one, other]) if pattern.text.chars().all(is_cjk) => {
                let positions = self.pair(one.text, other.text);
                self.note(positions.into_iter(), Fit::Exact);
            }
            (None, tokens) => self.sequence(pattern, tokens),
        }
        if pattern.may_be_pinyin() {
            self.titles(&pattern.text);
        }
    }

    /// Adds the word's forms, and the longer words that it is part of. `other_spellings_only` leaves out each token
    /// that holds the word as typed.
    pub fn add_forms(&mut self, forms: &Forms, other_spellings_only: bool) {
        let is_form = |token: &Spelled| str::from_utf8(token.token).is_ok_and(|text| forms.includes(text));
        let mut others: Vec<_> = forms.starts().flat_map(|start| self.vocabulary.spelled(start, true, false)).collect();
        others.retain(|token| {
            !str::from_utf8(token.token).is_ok_and(|text| text.contains(&forms.word)) && is_form(token)
        });
        others.sort_unstable_by_key(|token| token.list.start);
        others.dedup_by_key(|token| token.list.start);
        for token in others {
            self.note(self.vocabulary.positions(&token).map(|(position, _)| position), Fit::OtherForm);
        }
        if other_spellings_only {
            return;
        }
        for token in self.vocabulary.spelled(&forms.word, forms.word.len() < MIN_INNER_WORD, false) {
            let fit = match Fit::of(token.offset == 0, token.ends_token) {
                Fit::StartOfWord if is_form(&token) => Fit::OtherForm,
                fit => fit,
            };
            self.note(self.vocabulary.positions(&token).map(|(position, _)| position), fit);
        }
    }

    /// Counts matches by their positions.
    fn note(&mut self, positions: impl Iterator<Item = u32>, fit: Fit) {
        self.make_room();
        let doc_at = self.segment.doc_finder();
        let spans = self.segment.spans();
        let spots = self.spots.as_mut_slice();
        let all = self.evidence.as_mut_slice();
        let found = self.found.as_mut_slice();
        let mut found_count = self.found_count;
        for position in positions {
            let doc = doc_at(position);
            let evidence = &mut all[doc];
            // Written either way: whether a doc is new is what a processor cannot predict.
            found[found_count] = doc as u32;
            found_count += usize::from(evidence.count == 0);
            evidence.count += 1;
            evidence.fit = evidence.fit.max(fit);
            if let Some(spots) = spots.get_mut(doc) {
                let share = (position - spans[doc].start) as f32 / spans[doc].length as f32;
                *spots |= 1 << ((share * 64.0) as u32).min(63);
            }
        }
        self.found_count = found_count;
    }

    /// Counts a match whose place is not known, in a doc that has no other.
    fn note_doc(&mut self, doc: usize, fit: Fit) {
        self.make_room();
        if self.evidence[doc].count == 0 {
            self.found[self.found_count] = doc as u32;
            self.found_count += 1;
            self.evidence[doc] = Evidence { count: 1, fit };
        }
    }

    fn tokens(&mut self, tokens: &[Spelled]) {
        for token in tokens {
            let positions = self.vocabulary.positions(token).map(|(position, _)| position + token.offset);
            self.note(positions, Fit::of(token.offset == 0, token.ends_token));
        }
    }

    /// Nearly every word has an `e`, so their lists would be most of the index.
    fn letter(&mut self, letter: &str) {
        self.tokens(&self.vocabulary.spelled(letter, true, true));
        let bit = letter_bit(letter.as_bytes()[0]);
        for (doc, _) in
            self.segment.docs()[..self.doc_count].iter().enumerate().filter(|(_, doc)| doc.letters & bit != 0)
        {
            self.note_doc(doc, Fit::InsideWord);
        }
    }

    fn titles(&mut self, typed: &str) {
        let segment = self.segment;
        let bits = u64::from(pinyin::needed_initials(typed)) << Doc::INITIALS_SHIFT;
        for log in segment.logs.iter().filter(|log| !log.docs.is_empty()) {
            let first = &segment.docs()[log.docs.start];
            if first.letters & bits == bits && pinyin::find(&segment.text(first), typed).is_some() {
                self.note_doc(log.docs.start, Fit::Pinyin);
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
            let from_start = !is_first || !token.is_word || pattern.starts_word;
            let to_end = !is_last || !token.is_word || pattern.ends_word;
            let spelled = self.vocabulary.spelled(token.text, from_start, to_end);
            if spelled.is_empty() {
                return;
            }
            pieces.push(Piece { offset, spaced: (!is_first).then_some(token.spaced), is_last, tokens: spelled });
            offset += token.width();
        }
        pieces.sort_by_cached_key(|piece| piece.tokens.iter().map(|token| token.list.len()).sum::<usize>());
        pieces.truncate(MAX_ALIGNED);

        let mut allowed = Bits::default();
        let mut inside = Bits::default();
        let mut unfinished = Bits::default();
        let mut starts = Vec::new();
        for (round, piece) in pieces.iter().enumerate() {
            let earlier = std::mem::take(&mut starts);
            // Backwards, so that the set gets its size at once.
            earlier.iter().rev().for_each(|&start| allowed.set(start));
            for token in &piece.tokens {
                let from = starts.len();
                let positions = self
                    .vocabulary
                    .positions(token)
                    .filter(|&(_, spaced)| piece.spaced.is_none_or(|wanted| wanted == spaced));
                let candidates =
                    positions.filter_map(|(position, _)| (position + token.offset).checked_sub(piece.offset));
                starts.extend(candidates.filter(|&start| round == 0 || allowed.get(start)));
                if token.offset > 0 {
                    starts[from..].iter().for_each(|&start| inside.set(start));
                } else if piece.is_last && !token.ends_token {
                    starts[from..].iter().for_each(|&start| unfinished.set(start));
                }
            }
            earlier.iter().for_each(|&start| allowed.clear_around(start));
            if starts.is_empty() {
                return;
            }
        }
        if tokens.len() > MAX_ALIGNED {
            let doc_at = self.segment.doc_finder();
            return self.read_docs(pattern, starts.iter().map(|start| doc_at(start + pieces[0].offset)).collect());
        }
        let (exact, partial): (Vec<_>, _) = starts.into_iter().partition(|&at| !inside.get(at) && !unfinished.get(at));
        self.note(exact.into_iter(), Fit::Exact);
        for start in partial {
            self.note([start].into_iter(), Fit::of(!inside.get(start), !unfinished.get(start)));
        }
    }

    /// Looks for the pattern in the text of these docs.
    fn read_docs(&mut self, pattern: &Pattern, mut docs: Vec<usize>) {
        docs.sort_unstable();
        docs.dedup();
        for doc in docs {
            let folded = fold(&self.segment.text(&self.segment.docs()[doc]));
            let span = self.segment.spans()[doc];
            for found in pattern.find_in(&folded) {
                // Near enough for proximity.
                let position = span.start + (found.start as u64 * u64::from(span.length) / folded.len() as u64) as u32;
                self.note([position].into_iter(), Fit::in_text(&folded, &found));
            }
        }
    }

    /// A Chinese run, whole or through its pairs.
    fn run(&mut self, characters: &[&str]) {
        let mut found = Vec::new();
        for pair in characters.windows(2) {
            found.push(self.pair(pair[0], pair[1]));
            // No other pair covers the first character.
            if found[0].is_empty() {
                return;
            }
        }
        let (whole, covered) = pairs::matches(&found, self.segment.doc_finder());
        self.note(whole.into_iter(), Fit::Exact);
        self.note(covered.into_iter().map(|span| span.start), Fit::Pairs);
    }

    /// The positions of `first` that `second` follows without a space, in order.
    fn pair(&mut self, first: &str, second: &str) -> Vec<u32> {
        let first =
            self.last_character.take().filter(|last| last.text == first).unwrap_or_else(|| self.character(first));
        let Some(&last) = first.places.last() else { return Vec::new() };
        let second = self.character(second);
        self.marks.make_room((last >> 1) + 1);
        first.places.iter().for_each(|place| self.marks.set((place >> 1) + 1));
        let mut pairs = vec![0; second.places.len() + 1];
        let mut count = 0;
        for &place in &second.places {
            // Written either way: whether it is a pair is what a processor cannot predict.
            pairs[count] = (place >> 1).wrapping_sub(1);
            count += usize::from(self.marks.get(place >> 1) & (place & 1 == 0));
        }
        pairs.truncate(count);
        first.places.iter().for_each(|place| self.marks.clear_around((place >> 1) + 1));
        self.last_character = Some(second);
        pairs
    }

    fn character(&self, text: &str) -> Character {
        let mut places = Vec::new();
        // The positions of actions lie after those of messages, so the lists join in order.
        for token in self.vocabulary.spelled(text, true, true) {
            places.reserve(token.list.len());
            for (position, spaced) in self.vocabulary.positions(&token) {
                places.push(position << 1 | u32::from(spaced));
            }
        }
        Character { text: text.to_owned(), places }
    }
}
