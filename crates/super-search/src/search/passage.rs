//! Where a query's terms stand in one text, and the passage that shows them best.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem;

use super::matching::Fit;
use super::pairs;
use crate::answers::Highlight;
use crate::query::pattern::Pattern;
use crate::query::terms::{Reach, Spelling, Term};
use crate::text::fold::{Folded, fold};
use crate::text::{is_cjk, is_word, pinyin, splits_word, tokens};

/// For each term; later matches in one text are counted, but not marked.
const MAX_MARKS: usize = 5000;
/// How far a cut may move to fall between two words, in bytes.
const WORD_REACH: usize = 12;

/// A range of folded text, and how well it fits.
type Found = (Range<usize>, Fit);

/// A query's matches in a text.
pub struct Marked<'a> {
    text: &'a str,
    /// Sorted and disjoint, in bytes.
    ranges: Vec<Range<usize>>,
    /// For each of `ranges`, the term that it starts with and how well that fits.
    terms: Vec<(usize, Fit)>,
    pub occurrences: usize,
}

/// Some of a text.
pub struct Passage {
    pub text: String,
    pub highlights: Vec<Highlight>,
}

impl<'a> Marked<'a> {
    /// A term's other spellings and its parts are marked where the text lacks it as typed.
    pub fn new(text: &'a str, wanted: &[Term], is_title: bool) -> Self {
        let folding = Folded::new(if wanted.is_empty() { "" } else { text });
        let folded = folding.text.as_str();
        let title = is_title.then_some(text);
        let typed = || wanted.iter().filter(|term| term.typed().next().is_some());
        let as_typed: Vec<_> = typed().map(|term| as_typed(folded, term, title)).collect();
        let is_whole = as_typed.iter().all(|(_, count)| *count > 0);
        let mut marks = Vec::new();
        let mut occurrences = 0;
        for (index, (term, (mut found, mut count))) in typed().zip(as_typed).enumerate() {
            if term.is_filler() && !term.weighs {
                // It has no part in a near hit, and an `a` inside other words tells the reader nothing.
                found.retain(|(_, fit)| is_whole && *fit == Fit::Exact);
                count = if is_whole { count } else { 0 };
            } else if count == 0 {
                let spellings = wanted.iter().filter(|other| other.source == index).flat_map(|other| &other.spellings);
                found.extend(spellings.flat_map(|spelling| as_near(folded, spelling)));
                count = found.len();
            }
            occurrences += count;
            marks.extend(found.into_iter().map(|(range, fit)| (range, index, fit)));
        }
        marks.sort_by_key(|(range, ..)| range.start);
        let mut ranges = Vec::<Range<usize>>::new();
        let mut terms = Vec::new();
        for (range, term, fit) in marks {
            let range = folding.unfold(&range);
            match ranges.last_mut().filter(|last| last.end >= range.start) {
                Some(last) => last.end = last.end.max(range.end),
                None => {
                    ranges.push(range);
                    terms.push((term, fit));
                }
            }
        }
        Self { text, ranges, terms, occurrences }
    }

    /// The part of the text in `range`, with `…` on each side that was cut.
    pub fn excerpt(&self, range: Range<usize>) -> Passage {
        let inner = &self.text[range.clone()];
        let start = range.end - inner.trim_start().len();
        let end = start + inner.trim().len();
        let opening = if range.start > 0 { "…" } else { "" };
        let closing = if range.end < self.text.len() { "…" } else { "" };
        let mut bytes = start;
        let mut units = opening.chars().count();
        let mut in_units = |offset: usize| {
            units += self.text[bytes..offset].encode_utf16().count();
            bytes = offset;
            units
        };
        let visible = self.ranges.iter().filter(|range| range.start < end && range.end > start);
        let highlights =
            visible.map(|range| [in_units(range.start.max(start)), in_units(range.end.min(end))]).collect();
        Passage { text: [opening, &self.text[start..end], closing].concat(), highlights }
    }

    pub fn whole(&self) -> Passage {
        self.excerpt(0..self.text.len())
    }

    /// The best match with `radius` UTF-16 units on each side, except that most of the lead-in goes after it: the
    /// match has to show in a row that is clipped.
    pub fn snippet(&self, radius: usize) -> Passage {
        let text = self.text;
        let (focus, _) = self.best(radius);
        let mut columns = 0;
        let beyond = text[..focus.start].char_indices().rev().find(|&(_, c)| {
            columns += if c.len_utf8() > 2 { 2 } else { 1 };
            columns > radius / 2
        });
        let mut start = beyond.map_or(0, |(at, c)| at + c.len_utf8());
        if start > 0 {
            start +=
                text[start..focus.start].find(char::is_whitespace).filter(|&length| length <= WORD_REACH).unwrap_or(0);
        }
        let focus_end = focus.start + crate::text::utf16_prefix(&text[focus.clone()], crate::query::MAX_QUERY).len();
        let after = 2 * radius - text[start..focus.start].encode_utf16().count();
        let mut end = focus_end + crate::text::utf16_prefix(&text[focus_end..], after).len();
        if end < text.len() {
            let space = text[focus_end..end].rfind(char::is_whitespace).map(|at| focus_end + at);
            end = space.filter(|space| end - space <= WORD_REACH).unwrap_or(end);
        }
        self.excerpt(start..end)
    }

    /// The match that has the most different terms soon after it, and the best-fitting; and how many those are.
    pub fn best(&self, radius: usize) -> (Range<usize>, usize) {
        let is_wide = self.ranges.first().is_some_and(|first| self.text[first.clone()].starts_with(is_cjk));
        let reach = radius * if is_wide { 2 } else { 1 };
        let mut best_fits = Vec::new();
        let mut merit = |first: usize| {
            let near = self.ranges[first..].iter().take_while(|range| range.start <= self.ranges[first].start + reach);
            best_fits.clear();
            best_fits.extend(self.terms[first..].iter().take(near.count().min(32)));
            best_fits.sort_unstable_by(|one: &(usize, Fit), other| other.cmp(one));
            best_fits.dedup_by_key(|(term, _)| *term);
            let fits = best_fits.iter().map(|&(_, fit)| fit as usize).sum::<usize>();
            (best_fits.len(), fits, self.terms[first].1)
        };
        let best = (0..self.ranges.len()).rev().map(|first| (merit(first), first)).max_by_key(|(merit, _)| *merit);
        best.map_or((0..0, 0), |((terms, ..), first)| (self.ranges[first].clone(), terms))
    }
}

/// The term's first matches, and how many there are in all. `title` is the unfolded text, if it is a title.
fn as_typed(folded: &str, term: &Term, title: Option<&str>) -> (Vec<Found>, usize) {
    let mut found = Vec::new();
    let mut count = 0;
    for pattern in term.typed() {
        let before = found.len();
        let mut matches = pattern.find_in(folded);
        found.extend(matches.by_ref().take(MAX_MARKS).map(|range| (range.clone(), Fit::in_text(folded, &range))));
        count += found.len() - before + matches.count();
        if found.len() == before {
            found.extend(through_pairs(folded, pattern).into_iter().map(|range| (range, Fit::Pairs)));
            let spelled = title.filter(|_| pattern.may_be_pinyin()).and_then(|title| by_pinyin(title, &pattern.text));
            found.extend(spelled.map(|range| (range, Fit::Pinyin)));
            count += usize::from(found.len() > before);
        }
    }
    (found, count)
}

fn as_near(folded: &str, Spelling { pattern, forms, reach }: &Spelling) -> Vec<Found> {
    let mut ranges = Vec::new();
    if *reach == Reach::Near {
        ranges.extend(pattern.find_in(folded).take(MAX_MARKS));
    }
    for (forms, start) in forms.iter().flat_map(|forms| forms.starts().map(move |start| (forms, start))) {
        let starts = memmem::find_iter(folded.as_bytes(), start).filter(|&at| !splits_word(folded, at));
        let words = starts.map(|at| at..at + folded[at..].find(|c| !is_word(c)).unwrap_or(folded.len() - at));
        ranges.extend(words.filter(|word| forms.includes(&folded[word.clone()])).take(MAX_MARKS));
    }
    // A form that starts with the word is one match, and the longer.
    ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
    ranges.dedup_by_key(|range| range.start);
    ranges.into_iter().take(MAX_MARKS).map(|range| (range, Fit::OtherForm)).collect()
}

/// The pairs of each span that covers the run, as ranges of the folded text.
fn through_pairs(folded: &str, pattern: &Pattern) -> Vec<Range<usize>> {
    let Some(run) = pattern.run() else { return Vec::new() };
    let mut positions = vec![Vec::new(); run.len() - 1];
    let mut places = Vec::new();
    let mut position = 0;
    let mut previous = "";
    for token in tokens(folded) {
        for (pair, _) in
            run.windows(2).enumerate().filter(|(_, pair)| !token.spaced && **pair == [previous, token.text])
        {
            positions[pair].push(position - 1);
            places.push((position - 1, token.start - previous.len()..token.start + token.text.len()));
        }
        position += token.width();
        previous = token.text;
    }
    let within = |span: Range<u32>| {
        let from = places.partition_point(|(position, _)| *position < span.start);
        places[from..].iter().take_while(move |(position, _)| position + 2 <= span.end).map(|(_, range)| range.clone())
    };
    pairs::matches(&positions, |_| 0).1.into_iter().flat_map(within).take(MAX_MARKS).collect()
}

fn by_pinyin(title: &str, typed: &str) -> Option<Range<usize>> {
    pinyin::find(title, typed).map(|range| fold(&title[..range.start]).len()..fold(&title[..range.end]).len())
}
