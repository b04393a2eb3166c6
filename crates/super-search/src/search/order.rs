//! The one order that hits are put in.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::matching::Tier;
use super::weights::{NEAR, SAME_WORDING, WHOLE};
use crate::index::view::{Place, View};

/// A hit of a higher class comes first, whatever its merit: whole before near, then those of the period that the query
/// names, and then by tier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(u8);

impl Class {
    const WHOLE_TIERS: u8 = Tier::Verbatim as u8;
    const FIRST_WHOLE: u8 = 2;
    const COUNT: u8 = Self::FIRST_WHOLE + 2 * Self::WHOLE_TIERS;

    pub fn new(tier: Tier, is_preferred: bool) -> Self {
        let preferred = u8::from(is_preferred);
        Self(if tier == Tier::Near {
            preferred
        } else {
            Self::FIRST_WHOLE + preferred * Self::WHOLE_TIERS + tier as u8 - 1
        })
    }

    pub fn is_preferred(self) -> bool {
        self == Self::new(Tier::Near, true) || self >= Self::new(Tier::Pinyin, true)
    }
}

/// A doc that matches.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub place: Place,
    pub merit: f32,
    pub class: Class,
    /// Whether other messages of its conversation have the terms that it lacks.
    pub is_spread: bool,
    /// Whether it is one of the few messages that, together, show every term in its conversation.
    pub explains: bool,
    /// Which wording of the query found it.
    pub wording: u8,
}

/// In no order.
pub type Hits = Vec<Vec<Ranked>>;

impl Ranked {
    pub fn new(place: Place, class: Class, merit: f32) -> Self {
        Self { place, merit, class, is_spread: false, explains: false, wording: 0 }
    }

    pub fn is_whole(&self) -> bool {
        self.class.0 >= Class::FIRST_WHOLE
    }

    /// From 0 to 1. It falls along the order of the hits.
    pub fn score(&self) -> f64 {
        let merit = f64::from(self.merit);
        (f64::from(self.class.0) + merit / (merit + 1.0)) / f64::from(Class::COUNT)
    }

    fn key(&self) -> u64 {
        u64::from(self.class.0) << 32 | u64::from(self.merit.to_bits())
    }
}

/// The best hits by class and merit alone, in order.
pub fn leaders<'a>(view: &View, hits: &'a Hits, wanted: usize) -> Vec<&'a Ranked> {
    let mut best_keys = BinaryHeap::new();
    let mut least = 0;
    let mut leaders = Vec::new();
    for hit in hits.iter().flatten() {
        if hit.key() >= least {
            leaders.push(hit);
            best_keys.push(Reverse(hit.key()));
            if best_keys.len() > wanted {
                best_keys.pop();
                least = best_keys.peek().map_or(u64::MAX, |Reverse(key)| *key);
            }
        }
    }
    leaders.retain(|hit| hit.key() >= least);
    leaders.sort_unstable_by(|one, other| compare(view, one, other));
    leaders.truncate(wanted);
    leaders
}

/// The first `wanted` hits. They are the start of one order, whatever `wanted` is.
pub fn first(view: &View, hits: &Hits, wanted: usize, is_grouped: bool) -> Vec<Ranked> {
    let varied = with_repeats_ranked_down(view, hits, wanted);
    let mut first = if is_grouped { with_explanations(view, hits, varied) } else { varied };
    first.truncate(wanted);
    first
}

fn with_repeats_ranked_down(view: &View, candidates: &Hits, wanted: usize) -> Vec<Ranked> {
    let mut batch = wanted.saturating_mul(4);
    loop {
        // One more than the batch shows how good the rest can be.
        let mut hits: Vec<_> = leaders(view, candidates, batch.saturating_add(1)).into_iter().copied().collect();
        let next = (batch < hits.len()).then(|| hits.remove(batch));
        let mut sessions = HashMap::<usize, f32>::default();
        let mut wordings = HashMap::<u32, f32>::default();
        for hit in &mut hits {
            let session = sessions.entry(view.session_at(hit.place)).or_default();
            let wording = wordings.entry(view.doc(hit.place).wording).or_default();
            let same_session = if hit.is_whole() { WHOLE.same_session } else { NEAR.same_session };
            hit.merit /= 1.0 + same_session * *session + SAME_WORDING * *wording;
            *session += 1.0;
            *wording += 1.0;
        }
        hits.sort_unstable_by(|one, other| compare(view, one, other));
        hits.truncate(wanted);
        // A penalty only lowers, so nothing that is left can pass a hit that is ahead of all of it.
        if hits.last().zip(next).is_none_or(|(last, next)| compare(view, last, &next).is_lt()) {
            return hits;
        }
        batch = batch.saturating_mul(4);
    }
}

/// The hits that explain a conversation follow its first one.
fn with_explanations(view: &View, candidates: &Hits, ordered: Vec<Ranked>) -> Vec<Ranked> {
    let mut explanations: HashMap<_, Vec<_>> =
        ordered.iter().map(|hit| (view.session_at(hit.place), Vec::new())).collect();
    for hit in candidates.iter().flatten().filter(|hit| hit.explains) {
        explanations.get_mut(&view.session_at(hit.place)).into_iter().for_each(|hits| hits.push(*hit));
    }
    let mut seen = HashSet::default();
    let with_following = |hit: Ranked| {
        let mut following = explanations.remove(&view.session_at(hit.place)).unwrap_or_default();
        following.retain(|other| other.class == hit.class);
        following.sort_unstable_by(|one, other| compare(view, one, other));
        std::iter::once(hit).chain(following)
    };
    ordered.into_iter().flat_map(with_following).filter(|hit| seen.insert(hit.place)).collect()
}

fn compare(view: &View, one: &Ranked, other: &Ranked) -> Ordering {
    other.key().cmp(&one.key()).then_with(|| newer_first(view, one.place, other.place))
}

/// Nothing here depends on how the index happens to be laid out.
pub fn newer_first(view: &View, one: Place, other: Place) -> Ordering {
    let rest =
        |place: Place| (view.stretch(place.piece).origin.key, view.doc(place).seq(), view.doc(place).role, place.doc);
    view.doc(other).time.cmp(&view.doc(one).time).then_with(|| rest(one).cmp(&rest(other)))
}
