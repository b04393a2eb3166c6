//! What whole and near hits have in common: how they are weighed, and the one order that they are put in.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::scope::{HIDDEN, Visible};
use crate::index::segment::Doc;
use crate::index::view::{Part, Place, View};
use crate::log::Role;

/// BM25's constants, and the length in characters that it takes for ordinary.
const SATURATION: f32 = 1.0;
const LENGTH_WEIGHT: f32 = 0.6;
const ORDINARY_LENGTH: f32 = 400.0;
/// The most that each of these adds to a score, as a share of it.
const ASKED_BOOST: f32 = 0.15;
const RECENCY_BOOST: f32 = 0.3;
/// At this age the boost is half.
const HALF_RECENCY_MS: f32 = 30.0 * 86_400_000.0;
/// A score is divided by one plus these, for each better hit of the same session and of the same wording. The answer
/// to a question often takes several messages, so near hits lose less.
const SAME_SESSION: f32 = 0.35;
const SAME_SESSION_NEAR: f32 = 0.03;
const SAME_WORDING: f32 = 2.0;
/// Only this many parts keep their postings in memory between searches.
const RESIDENT_PARTS: usize = 4;

/// A hit of a higher tier comes first, whatever its merit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Near,
    /// Near, in a conversation that has every keyword of the query.
    Covered,
    Pinyin,
    Pairs,
    Literal,
}

/// A doc that matches.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub place: Place,
    pub tier: Tier,
    pub merit: f32,
    /// Whether other messages of its conversation have the clues that it lacks.
    pub is_spread: bool,
    /// Whether it is one of the few messages that, together, show every clue in its conversation.
    pub explains: bool,
}

/// The hits in each part of a view, in no order.
pub type Hits = Vec<Vec<Ranked>>;

impl Ranked {
    pub fn new(place: Place, tier: Tier, merit: f32) -> Self {
        Self { place, tier, merit, is_spread: false, explains: false }
    }

    pub fn is_whole(&self) -> bool {
        self.tier > Tier::Covered
    }

    /// From 0 to 300. It falls along the order of the hits.
    pub fn score(&self) -> f64 {
        let merit = f64::from(self.merit);
        ((f64::from(self.tier as u8) + merit / (merit + 1.0)) * 6_000.0).round() / 100.0
    }

    fn key(&self) -> u64 {
        (self.tier as u64) << 32 | u64::from(self.merit.to_bits())
    }
}

/// Runs `work` on each part that has anything in scope, with the part's index and the owners of its docs.
pub fn each_part<T: Default + Send>(
    view: &View,
    visible: &Visible,
    work: impl Fn(usize, &Part, &[u32]) -> T + Sync,
) -> Vec<T> {
    let in_part = |(index, (part, owners)): (usize, (&Part, &Vec<u32>))| {
        if owners.iter().all(|&owner| owner == HIDDEN) { T::default() } else { work(index, part, owners) }
    };
    view.parts.par_iter().zip(&visible.owners).enumerate().with_max_len(1).map(in_part).collect()
}

/// To be called after reading the postings of the part with this index.
pub fn release(index: usize, part: &Part) {
    if index >= RESIDENT_PARTS {
        part.segment.release();
    }
}

/// What a term is worth that `frequency` of all `docs` have.
pub fn rarity(frequency: usize, docs: usize) -> f32 {
    (1.0 + (docs.saturating_sub(frequency) as f32 + 0.5) / (frequency as f32 + 0.5)).ln()
}

/// From 0 to 1: what a term is worth in a doc of this length that has it so many times.
pub fn strength(times: f32, length: u32) -> f32 {
    times / (times + SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT / ORDINARY_LENGTH * length as f32))
}

/// For each doc of the part, what its role and age multiply a score by.
pub fn priors<'a>(view: &View, part: &'a Part) -> &'a [f32] {
    let prior = |doc: &Doc| {
        let role = if matches!(doc.role(), Role::Title | Role::User) { 1.0 + ASKED_BOOST } else { 1.0 };
        let age = view.newest.saturating_sub(doc.time).max(0) as f32;
        role * (1.0 + RECENCY_BOOST * HALF_RECENCY_MS / (HALF_RECENCY_MS + age))
    };
    part.priors.get_or_init(|| part.segment.docs().iter().map(prior).collect())
}

/// The first `wanted` hits, once repeats have been ranked down. They are the start of one order, whatever `wanted` is.
pub fn best(view: &View, mut candidates: Hits, wanted: usize) -> Vec<Ranked> {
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
        let mut sessions = HashMap::<u32, f32>::default();
        let mut wordings = HashMap::<u32, f32>::default();
        for hit in &mut hits {
            let session = sessions.entry(hit.place.session).or_default();
            let wording = wordings.entry(view.doc(hit.place).1.wording).or_default();
            let same_session = if hit.is_whole() { SAME_SESSION } else { SAME_SESSION_NEAR };
            hit.merit /= 1.0 + same_session * *session + SAME_WORDING * *wording;
            *session += 1.0;
            *wording += 1.0;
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

/// As [`best`], but the hits that explain a conversation follow its first one.
pub fn best_with_explanations(view: &View, candidates: Hits, wanted: usize) -> Vec<Ranked> {
    let mut explanations = HashMap::<u32, Vec<Ranked>>::default();
    for hit in candidates.iter().flatten().filter(|hit| hit.explains) {
        explanations.entry(hit.place.session).or_default().push(*hit);
    }
    let mut hits = Vec::new();
    let mut seen = HashSet::default();
    for hit in best(view, candidates, wanted) {
        let following = explanations.remove(&hit.place.session).unwrap_or_default();
        for hit in [hit].into_iter().chain(following) {
            let is_first = seen.insert((hit.place.session, hit.place.doc));
            if is_first {
                hits.push(hit);
            }
        }
    }
    hits.truncate(wanted);
    hits
}

/// Newer first. Nothing here depends on how the index happens to be laid out.
fn tie(view: &View, one: Place, other: Place) -> Ordering {
    let (one_session, one_doc) = view.doc(one);
    let (other_session, other_doc) = view.doc(other);
    let by_log = || one_session.log.key.cmp(&other_session.log.key).then(one.doc.cmp(&other.doc));
    other_doc.time.cmp(&one_doc.time).then_with(by_log)
}
