//! Finds a term in a segment, from the positions of its tokens alone.

use super::pairs;
use crate::index::segment::{Doc, Segment, Spelled, letter_bit};
use crate::query::Term;
use crate::text::{Token, pinyin, tokens};

/// How well a match fits, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    #[default]
    None,
    Pinyin,
    Pairs,
    InsideWord,
    StartOfWord,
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
}

/// What is known of one term in one doc.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// A bit for each sixty-fourth of the doc in which a match starts.
    pub spots: u64,
    pub count: u32,
    pub fit: Fit,
}

/// Searches one segment for one term after another.
pub struct Matcher<'a> {
    segment: &'a Segment,
    /// For each doc.
    evidence: Vec<Evidence>,
    /// Its first `found_count` are the docs that have any.
    found: Vec<u32>,
    found_count: usize,
    /// Whether [`Evidence::spots`] is needed.
    with_spots: bool,
}

/// One token of a term, and the tokens of the segment that can stand for it.
struct Piece {
    /// From the start of the term.
    offset: u32,
    /// Whether a space has to come before it. Before the first, anything may.
    spaced: Option<bool>,
    is_last: bool,
    tokens: Vec<Spelled>,
}

impl<'a> Matcher<'a> {
    pub fn new(segment: &'a Segment, with_spots: bool) -> Self {
        let docs = segment.docs().len();
        Self {
            segment,
            evidence: vec![Evidence::default(); docs],
            found: vec![0; docs + 1],
            found_count: 0,
            with_spots,
        }
    }

    /// Each doc that the term matches, in no order.
    pub fn find(&mut self, term: &Term) -> impl Iterator<Item = (usize, Evidence)> {
        let tokens: Vec<_> = tokens(&term.text).collect();
        match (term.run(), tokens.as_slice()) {
            (Some(run), _) => self.run(&run),
            (None, [token]) if token.text.len() == 1 && letter_bit(token.text.as_bytes()[0]) != 0 => {
                self.letter(token.text)
            }
            (None, [token]) => self.tokens(&self.segment.spelled(token.text, !token.is_word, !token.is_word)),
            (None, tokens) => self.sequence(tokens),
        }
        if term.may_be_pinyin() {
            self.titles(&term.text);
        }
        let evidence = &mut self.evidence;
        self.found[..std::mem::take(&mut self.found_count)]
            .iter()
            .map(move |&doc| (doc as usize, std::mem::take(&mut evidence[doc as usize])))
    }

    /// Counts matches by their positions.
    fn note(&mut self, positions: impl Iterator<Item = u32>, fit: Fit) {
        let (doc_at, spans) = (self.segment.doc_finder(), self.segment.spans());
        let (all, found, mut found_count) = (self.evidence.as_mut_slice(), self.found.as_mut_slice(), self.found_count);
        for position in positions {
            let doc = doc_at(position);
            let evidence = &mut all[doc];
            // Written either way: whether a doc is new is what a processor cannot predict.
            found[found_count] = doc as u32;
            found_count += usize::from(evidence.count == 0);
            evidence.count += 1;
            evidence.fit = evidence.fit.max(fit);
            if self.with_spots {
                let share = (position - spans[doc].start) as f32 / spans[doc].length as f32;
                evidence.spots |= 1 << ((share * 64.0) as u32).min(63);
            }
        }
        self.found_count = found_count;
    }

    /// Counts a match whose place is not known, in a doc that has no other.
    fn note_doc(&mut self, doc: usize, fit: Fit) {
        if self.evidence[doc].count == 0 {
            self.found[self.found_count] = doc as u32;
            self.found_count += 1;
            self.evidence[doc] = Evidence { spots: 0, count: 1, fit };
        }
    }

    fn tokens(&mut self, tokens: &[Spelled]) {
        for token in tokens {
            let positions = self.segment.positions(token).map(|(position, _)| position + token.offset);
            self.note(positions, Fit::of(token.offset == 0, token.ends_token));
        }
    }

    /// Nearly every word has an `e`, so their lists would be most of the index.
    fn letter(&mut self, letter: &str) {
        self.tokens(&self.segment.spelled(letter, true, true));
        let bit = letter_bit(letter.as_bytes()[0]);
        for (doc, _) in self.segment.docs().iter().enumerate().filter(|(_, doc)| doc.letters & bit != 0) {
            self.note_doc(doc, Fit::InsideWord);
        }
    }

    fn titles(&mut self, typed: &str) {
        let (segment, bits) = (self.segment, u64::from(pinyin::needed_initials(typed)) << Doc::INITIALS_SHIFT);
        for log in segment.logs.iter().filter(|log| !log.docs.is_empty()) {
            let first = &segment.docs()[log.docs.start];
            if first.letters & bits == bits && pinyin::find(&segment.text(first), typed).is_some() {
                self.note_doc(log.docs.start, Fit::Pinyin);
            }
        }
    }

    /// Tokens in a row. The first may be the end of a longer word, and the last its start.
    fn sequence(&mut self, tokens: &[Token]) {
        let (mut pieces, mut offset) = (Vec::new(), 0);
        for (index, token) in tokens.iter().enumerate() {
            let (is_first, is_last) = (index == 0, index + 1 == tokens.len());
            let spelled = self.segment.spelled(token.text, !(is_first && token.is_word), !(is_last && token.is_word));
            if spelled.is_empty() {
                return;
            }
            pieces.push(Piece { offset, spaced: (!is_first).then_some(token.spaced), is_last, tokens: spelled });
            offset += token.width();
        }
        pieces.sort_by_cached_key(|piece| piece.tokens.iter().map(|token| token.list.len()).sum::<usize>());

        let (mut allowed, mut inside, mut unfinished): (Bits, Bits, Bits) = Default::default();
        let mut starts = Vec::new();
        for (round, piece) in pieces.iter().enumerate() {
            let earlier = std::mem::take(&mut starts);
            // Backwards, so that the set gets its size at once.
            earlier.iter().rev().for_each(|&start| allowed.set(start));
            for token in &piece.tokens {
                let from = starts.len();
                let positions = self
                    .segment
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
        let (exact, partial): (Vec<_>, _) = starts.into_iter().partition(|&at| !inside.get(at) && !unfinished.get(at));
        self.note(exact.into_iter(), Fit::Exact);
        for start in partial {
            self.note([start].into_iter(), Fit::of(!inside.get(start), !unfinished.get(start)));
        }
    }

    /// A Chinese run, whole or through its pairs.
    fn run(&mut self, characters: &[&str]) {
        let segment = self.segment;
        let lists = characters.iter().map(|character| {
            let token = segment.spelled(character, true, true).pop()?;
            Some(
                segment
                    .positions(&token)
                    .map(|(position, spaced)| position << 1 | u32::from(spaced))
                    .collect::<Vec<_>>(),
            )
        });
        let (mut previous, mut found) = (None::<Vec<u32>>, Vec::new());
        for (index, list) in lists.enumerate() {
            let Some(list) = list else { return };
            if let Some(previous) = &previous {
                let pairs = adjacent(previous, &list);
                // No other pair covers the first character.
                if index == 1 && pairs.is_empty() {
                    return;
                }
                found.push(pairs);
            }
            previous = Some(list);
        }
        let (whole, covered) = pairs::matches(&found, segment.doc_finder());
        self.note(whole.into_iter(), Fit::Exact);
        self.note(covered.into_iter().map(|span| span.start), Fit::Pairs);
    }
}

/// The positions in `first` that `second` follows without a space. Both hold `position << 1 | spaced`, in order.
fn adjacent(first: &[u32], second: &[u32]) -> Vec<u32> {
    let (mut pairs, mut in_first, mut in_second) = (Vec::new(), 0, 0);
    while let (Some(&one), Some(&other)) = (first.get(in_first), second.get(in_second)) {
        let wanted = (one | 1) + 1;
        if wanted == other {
            pairs.push(one >> 1);
        }
        in_first += usize::from(wanted <= other);
        in_second += usize::from(wanted >= other);
    }
    pairs
}

/// A set of positions.
#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn get(&self, position: u32) -> bool {
        self.0.get(position as usize / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    fn set(&mut self, position: u32) {
        let word = position as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (position % 64);
    }

    fn clear_around(&mut self, position: u32) {
        self.0[position as usize / 64] = 0;
    }
}
