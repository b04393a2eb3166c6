//! Which docs answer a query, and in what order.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use super::matching::{Evidence, Fit, Matcher};
use super::scope::{HIDDEN, Visible};
use crate::index::segment::Doc;
use crate::index::view::{Part, Place, View};
use crate::log::Role;
use crate::query::{Query, Term};

/// BM25's constants, and the length in characters that it takes for ordinary.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
const ORDINARY_LENGTH: f32 = 400.0;
/// The most that each of these adds to a score, as a share of it.
const PROXIMITY_BOOST: f32 = 0.6;
const TITLE_BOOST: f32 = 0.25;
const RECENCY_BOOST: f32 = 0.3;
/// At this distance between two terms, and at this age, the boost is half.
const HALF_PROXIMITY: f32 = 24.0;
const HALF_RECENCY_MS: f32 = 30.0 * 86_400_000.0;
/// A score is divided by one plus these, for each better hit of the same session and of the same wording.
const SAME_SESSION: f32 = 0.35;
const SAME_WORDING: f32 = 2.0;
/// Only this many parts keep their postings in memory between searches.
const RESIDENT_PARTS: usize = 4;

/// A doc that matches.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub place: Place,
    /// A literal match comes before any through pairs, and that before any by pinyin, whatever their merit.
    tier: u8,
    merit: f32,
}

impl Ranked {
    /// From 0 to 300. It falls along the order of the hits.
    pub fn score(&self) -> f64 {
        let merit = f64::from(self.merit);
        ((f64::from(self.tier) + merit / (merit + 1.0)) * 10_000.0).round() / 100.0
    }

    fn key(&self) -> u64 {
        u64::from(self.tier) << 32 | u64::from(self.merit.to_bits())
    }
}

/// What one part has, before the terms' rarity is known.
#[derive(Default)]
struct Found {
    /// Their merit is as yet only the product of their boosts.
    docs: Vec<Ranked>,
    /// For each of `docs` and each term, from 0 to 255.
    strengths: Vec<u8>,
    /// For each term, how many docs in scope have it.
    frequencies: Vec<usize>,
    /// Whether its docs lack a term.
    loose: bool,
}

/// How a doc has done on the terms so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    last_spots: u64,
    closeness: f32,
    matched: u16,
    /// The tiers lost.
    demotion: u8,
    /// Whether it has more than single letters, which nearly any text has.
    has_word: bool,
}

/// For each part, every doc in scope that has all the terms. If there is none, those with half of them, and `true`.
pub fn candidates(view: &View, visible: &Visible, query: &Query) -> (Vec<Vec<Ranked>>, bool) {
    let any_whole = AtomicBool::new(false);
    let in_part = |(index, (part, owners)): (usize, (&Part, &Vec<u32>))| {
        if owners.iter().all(|&owner| owner == HIDDEN) {
            return Found::default();
        }
        let found = search_part(view, part, owners, query, &any_whole);
        if index >= RESIDENT_PARTS {
            part.segment.release_postings();
        }
        found
    };
    let mut found: Vec<_> =
        view.parts.par_iter().zip(&visible.owners).enumerate().with_max_len(1).map(in_part).collect();
    let loose = !any_whole.into_inner();
    found.iter_mut().filter(|found| found.loose != loose).for_each(|found| found.docs.clear());
    let docs = visible.messages.iter().flatten().map(|messages| messages + 1).sum::<usize>() as f32;
    let rarity = |term: usize| {
        let frequency = found.iter().filter_map(|found| found.frequencies.get(term)).sum::<usize>() as f32;
        (1.0 + (docs - frequency + 0.5) / (frequency + 0.5)).ln()
    };
    let rarities: Vec<_> = (0..query.terms.len()).map(rarity).collect();
    let most = rarities.iter().sum::<f32>() * 128.0;
    found.par_iter_mut().for_each(|Found { docs, strengths, .. }| {
        for (doc, strengths) in docs.iter_mut().zip(strengths.chunks(rarities.len())) {
            doc.merit *=
                strengths.iter().zip(&rarities).map(|(&strength, rarity)| f32::from(strength) * rarity).sum::<f32>()
                    / most;
        }
    });
    (found.into_iter().map(|found| found.docs).collect(), loose)
}

fn search_part(view: &View, part: &Part, owners: &[u32], query: &Query, any_whole: &AtomicBool) -> Found {
    let (terms, segment, spans) = (query.terms.len(), &part.segment, part.segment.spans());
    let length = |doc: usize| spans[doc].length as f32;
    let mut matcher = Matcher::new(segment, terms > 1);
    let mut tallies = vec![Tally::default(); owners.len()];
    let mut strengths = vec![0u8; owners.len() * terms];
    let mut found = Found { frequencies: vec![0; terms], ..Found::default() };
    for (index, term) in query.terms.iter().enumerate() {
        for (doc, evidence) in matcher.find(term) {
            found.frequencies[index] += usize::from(owners[doc] != HIDDEN);
            strengths[doc * terms + index] = strength(evidence, length(doc));
            tallies[doc].add(term, evidence, length(doc));
        }
    }
    for term in &query.excluded {
        matcher.find(term).for_each(|(doc, _)| tallies[doc].matched = 0);
    }

    // Partial matches are gathered now, in case no part has better, so that no term is looked up twice.
    let is_whole = |(tally, &owner): (&Tally, &u32)| usize::from(tally.matched) == terms && owner != HIDDEN;
    let loose = !tallies.iter().zip(owners).any(is_whole);
    found.loose = loose;
    if any_whole.fetch_or(!loose, Relaxed) && loose {
        return found;
    }
    let needed = if loose { terms.div_ceil(2) } else { terms };
    let priors = part.priors.get_or_init(|| segment.docs().iter().map(|doc| prior(doc, view.newest)).collect());
    let most = tallies.iter().filter(|tally| usize::from(tally.matched) >= needed).count();
    found.docs.reserve_exact(most);
    found.strengths.reserve_exact(most * terms);
    let mut titled = (HIDDEN, 0.0);
    for (at, (tally, &session)) in tallies.iter().zip(owners).enumerate() {
        if usize::from(tally.matched) < needed || session == HIDDEN || (loose && !tally.has_word) {
            continue;
        }
        let share = |tally: &Tally| f32::from(tally.matched) / terms as f32;
        if titled.0 != session {
            let first = view.sessions[session as usize].first_doc;
            let title = &tallies[first];
            let counts = title.matched > 0 && title.demotion == 0 && segment.docs()[first].role() == Role::Title;
            titled = (session, if counts { share(title) } else { 0.0 });
        }
        let merit = priors[at]
            * share(tally)
            * (1.0 + PROXIMITY_BOOST * tally.closeness / (terms - 1).max(1) as f32)
            * (1.0 + TITLE_BOOST * titled.1);
        found.docs.push(Ranked { place: Place { session, doc: at as u32 }, tier: 2 - tally.demotion, merit });
        (0..terms).for_each(|term| found.strengths.push(strengths[at * terms + term]));
    }
    found
}

fn prior(doc: &Doc, newest: i64) -> f32 {
    let role = match doc.role() {
        Role::Title | Role::User => 1.15,
        Role::Assistant => 1.0,
    };
    let age = newest.saturating_sub(doc.time).max(0) as f32;
    role * (1.0 + RECENCY_BOOST * HALF_RECENCY_MS / (HALF_RECENCY_MS + age))
}

fn strength(Evidence { count, fit, .. }: Evidence, length: f32) -> u8 {
    let exactness = match fit {
        Fit::StartOfWord => 0.6,
        Fit::InsideWord => 0.35,
        _ => 1.0,
    };
    let count = count as f32;
    let saturated = count / (count + SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / ORDINARY_LENGTH));
    (1.0 + 254.0 * exactness * saturated) as u8
}

impl Tally {
    fn add(&mut self, term: &Term, Evidence { spots, fit, .. }: Evidence, length: f32) {
        self.matched += 1;
        self.has_word |= term.text.len() > 1;
        self.demotion = self.demotion.max(u8::from(fit <= Fit::Pairs) + u8::from(fit == Fit::Pinyin));
        if spots != 0 {
            if self.last_spots != 0 {
                let distance = (gap(self.last_spots, spots) as f32 + 0.5) * length / 64.0;
                self.closeness += HALF_PROXIMITY / (HALF_PROXIMITY + distance);
            }
            self.last_spots = spots;
        }
    }
}

/// The least distance from a bit of one set to a bit of the other.
fn gap(one: u64, other: u64) -> u32 {
    // Most often a term occurs once, and then the loop runs once.
    let (mut one, other) = if one & (one - 1) == 0 { (one, other) } else { (other, one) };
    let mut least = 64;
    while one != 0 {
        let bit = one.trailing_zeros();
        least = least.min((other >> bit).trailing_zeros()).min((other << (63 - bit)).leading_zeros());
        one &= one - 1;
    }
    least
}

/// The first `wanted` hits, once repeats have been ranked down. They are the start of one order, whatever `wanted` is.
pub fn best(view: &View, mut candidates: Vec<Vec<Ranked>>, wanted: usize) -> Vec<Ranked> {
    let order =
        |one: &Ranked, other: &Ranked| other.key().cmp(&one.key()).then_with(|| tie(view, one.place, other.place));
    let mut batch = wanted.saturating_mul(4);
    loop {
        // One more than the batch shows how good the rest can be.
        let leaders = |docs: &mut Vec<Ranked>| match batch < docs.len() {
            true => {
                docs.select_nth_unstable_by(batch, order);
                docs[..=batch].to_vec()
            }
            false => docs.clone(),
        };
        let mut hits = leaders(&mut candidates.par_iter_mut().flat_map_iter(leaders).collect());
        hits.sort_unstable_by(order);
        let next = (batch < hits.len()).then(|| hits.remove(batch));
        let (mut sessions, mut wordings) = (HashMap::<u32, f32>::default(), HashMap::<u32, f32>::default());
        for hit in &mut hits {
            let session = sessions.entry(hit.place.session).or_default();
            let wording = wordings.entry(view.doc(hit.place).1.wording).or_default();
            hit.merit /= 1.0 + *session + *wording;
            *session += SAME_SESSION;
            *wording += SAME_WORDING;
        }
        hits.sort_unstable_by(order);
        hits.truncate(wanted);
        // A penalty only lowers, so nothing that is left can pass a hit that is ahead of all of it.
        if hits.last().zip(next).is_none_or(|(last, next)| order(last, &next).is_lt()) {
            return hits;
        }
        batch = batch.saturating_mul(4);
    }
}

/// Newer first. Nothing here depends on how the index happens to be laid out.
fn tie(view: &View, one: Place, other: Place) -> Ordering {
    let ((one_session, one_doc), (other_session, other_doc)) = (view.doc(one), view.doc(other));
    let by_log = || one_session.log.key.cmp(&other_session.log.key).then(one.doc.cmp(&other.doc));
    other_doc.time.cmp(&one_doc.time).then_with(by_log)
}
