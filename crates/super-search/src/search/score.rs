//! The one scorer. A doc is scored by its own terms, its neighbours' and its conversation's. A set of the terms that
//! weigh is a `u64`, with a bit for each.

use std::ops::Range;

use rayon::prelude::*;

use super::lookup::{Found, Lookup};
use super::matching::Tier;
use super::order::{Class, Hits, Ranked};
use super::weights::{self, COVERAGE_BOOST, FROM_NEXT, FROM_PREVIOUS, FROM_SECOND, HALF_RECENCY_MS, NEAR, WHOLE};
use crate::index::doc::{Brief, Layer};
use crate::index::view::Place;
use crate::log::Role;
use crate::query::Query;
use crate::query::period::Period;
use crate::query::terms::Term;

/// So many sessions are scored at a time, which keeps their numbers in the processor's cache.
const BATCH: usize = 128;
/// How far a term reaches, and so how many empty slots part two runs of neighbours.
const REACH: usize = 2;
/// The score of a whole hit whose matches are all inside other words, so that role and age still order such hits.
const LEAST_SCORE: f32 = 0.001;
/// The most messages that are named to explain one conversation.
const MAX_EXPLAINING: usize = 3;

pub struct Scorer<'a> {
    lookup: Lookup<'a>,
    found: &'a [Found],
    terms: Vec<&'a Term>,
    is_sentence: bool,
    /// For each term, how many docs have it.
    pub frequencies: Vec<usize>,
    rarities: Vec<f32>,
    /// For each session, the terms that it has.
    pub held: Vec<u64>,
    /// Hits from then come first.
    pub preferred: Option<Period>,
    /// Whether the hits are for a list that has a heading for each conversation.
    pub is_grouped: bool,
}

/// The docs of some sessions, side by side. A session's messages are neighbours here, whichever segments they lie in.
#[derive(Default)]
struct Batch {
    runs: Vec<Run>,
    /// Each session, and where its runs are.
    sessions: Vec<(usize, Range<usize>)>,
    slots: usize,
}

/// The docs of one layer of one piece.
struct Run {
    piece: u32,
    part: usize,
    /// The piece's index in its part.
    stretch: usize,
    layer: Layer,
    docs: Range<u32>,
    /// Of its first doc.
    slot: usize,
}

impl Run {
    fn slot_of(&self, doc: u32) -> usize {
        self.slot + (doc - self.docs.start) as usize
    }
}

/// How a batch has done: for each slot, and then for each session.
struct Scores {
    own: Vec<f32>,
    terms: Vec<u64>,
    /// How many those are. Not every processor counts bits in one step.
    counts: Vec<u8>,
    tiers: Vec<Tier>,
    sessions: Vec<f32>,
}

impl<'a> Scorer<'a> {
    pub fn new(lookup: Lookup<'a>, query: &'a Query, found: &'a [Found]) -> Self {
        let view = lookup.view;
        let is_sentence = query.is_sentence;
        let terms: Vec<_> = query.terms.iter().filter(|term| term.weighs).collect();
        let frequencies: Vec<_> =
            (0..terms.len()).map(|term| found.iter().map(|found| found.worths[term].docs.len()).sum()).collect();
        let rarities = frequencies.iter().map(|&frequency| weights::rarity(frequency, lookup.visible.docs())).collect();
        let mut held = vec![0; view.sessions.len()];
        for (part, found) in view.parts.iter().zip(found) {
            for (term, holders) in found.worths.iter().enumerate() {
                for (piece, _) in holders.by_piece() {
                    held[view.pieces[part.pieces.start + piece].session as usize] |= 1 << term;
                }
            }
        }
        Self { lookup, found, terms, is_sentence, frequencies, rarities, held, preferred: None, is_grouped: false }
    }

    /// The whole hits, and the near ones of each conversation that has enough of the query.
    pub fn hits(&self) -> Hits {
        let view = self.lookup.view;
        let mut counts = self.with_enough();
        for (part, found) in view.parts.iter().zip(self.found) {
            for (piece, _) in found.whole.by_piece() {
                counts[view.pieces[part.pieces.start + piece].session as usize] = true;
            }
        }
        let sessions: Vec<_> = (0..counts.len()).filter(|&session| counts[session]).collect();
        sessions.par_chunks(BATCH).map(|sessions| self.hits_in(&self.batch(sessions))).collect()
    }

    /// For each session, whether it has enough terms, or rare ones that outweigh the rest.
    fn with_enough(&self) -> Vec<bool> {
        let most = self.held.iter().map(|held| held.count_ones()).max().unwrap_or(0);
        // A sentence has words that its answer lacks, and a path or a command has none of a question's.
        let takes_the_best = self.is_sentence || self.lookup.visible.layers == [Layer::Actions];
        let usual = (self.terms.len() as u32).div_ceil(4).clamp(2, 4);
        let needed = if takes_the_best { usual.min(most) } else { usual };
        let means_something = |&term: &usize| !self.terms[term].is_guess || self.frequencies[term] > 0;
        let meaningful: Vec<_> = (0..self.terms.len()).filter(means_something).collect();
        let outweighs_the_rest = |held: u64| {
            let signed = |&term: &usize| {
                if held >> term & 1 == 1 { self.rarities[term] } else { -weights::OUTWEIGHING * self.rarities[term] }
            };
            meaningful.iter().map(signed).sum::<f32>() > 0.0
        };
        self.held.iter().map(|&held| held != 0 && (held.count_ones() >= needed || outweighs_the_rest(held))).collect()
    }

    fn batch(&self, sessions: &[usize]) -> Batch {
        let view = self.lookup.view;
        let mut batch = Batch { slots: REACH, ..Batch::default() };
        for &session in sessions {
            let first = batch.runs.len();
            for &layer in &self.lookup.visible.layers {
                // The chain starts with the last piece, so the slots are given out backwards.
                batch.slots += view.sessions[session].sizes[layer as usize] as usize;
                let mut slot = batch.slots;
                for piece in view.chain(session) {
                    let part = view.pieces[piece as usize].part as usize;
                    let docs = view.pieces[piece as usize].docs[layer as usize].clone();
                    slot -= docs.len();
                    let stretch = piece as usize - view.parts[part].pieces.start;
                    batch.runs.extend((!docs.is_empty()).then_some(Run { piece, part, stretch, layer, docs, slot }));
                }
                batch.slots += REACH;
            }
            batch.sessions.push((session, first..batch.runs.len()));
        }
        batch
    }

    fn scores(&self, batch: &Batch, briefs: &[&[Brief]]) -> Scores {
        let mut scores = Scores {
            own: vec![0.0; batch.slots],
            terms: vec![0; batch.slots],
            counts: vec![0; batch.slots],
            tiers: vec![Tier::Near; batch.slots],
            sessions: vec![0.0; batch.sessions.len()],
        };
        let mut strengths = vec![0.0; batch.slots];
        for (term, &rarity) in self.rarities.iter().enumerate().filter(|&(term, _)| self.frequencies[term] > 0) {
            strengths.fill(0.0);
            for ((session, runs), session_score) in batch.sessions.iter().zip(&mut scores.sessions) {
                let mut in_session = 0u32;
                for (run, briefs) in batch.runs[runs.clone()].iter().zip(&briefs[runs.clone()]) {
                    let times = if run.layer == Layer::Title { weights::IN_TITLE } else { 1 };
                    for &(doc, worth) in self.found[run.part].worths[term].of(run.stretch, run.layer) {
                        let length = briefs[(doc - run.docs.start) as usize].length;
                        strengths[run.slot_of(doc)] = weights::strength(worth, length);
                        scores.terms[run.slot_of(doc)] |= 1 << term;
                        scores.counts[run.slot_of(doc)] += 1;
                        in_session = in_session.saturating_add(u32::from(worth) * times);
                    }
                }
                let docs = self.lookup.visible.sizes[*session].docs;
                *session_score += rarity * weights::strength_in_conversation(in_session, docs);
            }
            add_with_neighbours(&strengths, rarity, &mut scores.own);
        }
        for run in &batch.runs {
            for &(doc, tier) in self.found[run.part].whole.of(run.stretch, run.layer) {
                scores.tiers[run.slot_of(doc)] = tier;
            }
        }
        scores
    }

    fn hits_in(&self, batch: &Batch) -> Vec<Ranked> {
        let view = self.lookup.view;
        let briefs: Vec<_> =
            batch.runs.iter().map(|run| view.parts[run.part].segment.briefs(run.docs.clone())).collect();
        let scores = self.scores(batch, &briefs);
        let every_term = (0..self.terms.len()).map(|term| 1 << term).sum::<u64>();
        let required =
            (0..self.terms.len()).filter(|&term| self.terms[term].is_required()).map(|term| 1 << term).sum::<u64>();
        let per_usual = 2.0 / self.rarities.iter().sum::<f32>().max(f32::EPSILON);
        let boost_per_term = COVERAGE_BOOST / self.terms.len().max(1) as f32;
        let is_hit = |(&terms, &tier): (&u64, &Tier)| tier > Tier::Near || (terms != 0 && terms & required == required);

        let mut hits = Vec::with_capacity(scores.terms.iter().zip(&scores.tiers).filter(|&slot| is_hit(slot)).count());
        // For each hit of the session at hand, its terms.
        let mut terms_of_hits = Vec::new();
        for ((session, runs), &from_session) in batch.sessions.iter().zip(&scores.sessions) {
            let first = hits.len();
            let is_covered = self.held[*session] == every_term;
            let held_share = self.held[*session].count_ones() as f32 / self.terms.len().max(1) as f32;
            let spread = 1.0 + weights::SPREAD_BOOST * held_share;
            let mut title = None;
            terms_of_hits.clear();
            for (run, briefs) in batch.runs[runs.clone()].iter().zip(&briefs[runs.clone()]) {
                for ((doc, brief), slot) in run.docs.clone().zip(*briefs).zip(run.slot..) {
                    let (terms, tier) = (scores.terms[slot], scores.tiers[slot]);
                    if !is_hit((&terms, &tier)) {
                        continue;
                    }
                    let score = LEAST_SCORE + (scores.own[slot] + from_session) * per_usual;
                    let coverage = 1.0 + boost_per_term * f32::from(scores.counts[slot]);
                    let is_preferred = self.preferred.is_some_and(|period| period.contains(brief.time));
                    let place = Place { piece: run.piece, doc };
                    let hit = Ranked::new(
                        place,
                        Class::new(tier, is_preferred),
                        score * coverage * spread * self.prior(brief, tier),
                    );
                    if run.layer == Layer::Title {
                        title = Some(hits.len() - first);
                    }
                    hits.push(Ranked { is_spread: tier == Tier::Near && is_covered && terms != every_term, ..hit });
                    if self.is_grouped {
                        terms_of_hits.push(terms);
                    }
                }
            }
            if self.is_grouped {
                if let Some(title) = title.filter(|&title| is_shown_by_heading(&hits[first..], title)) {
                    hits.remove(first + title);
                    terms_of_hits.remove(title);
                }
                if is_covered && !hits[first..].iter().any(Ranked::is_whole) {
                    mark_explaining(&mut hits[first..], &terms_of_hits);
                }
            }
        }
        hits
    }

    /// What a doc's role and age multiply its score by.
    fn prior(&self, brief: &Brief, tier: Tier) -> f32 {
        let weights = if tier > Tier::Near { WHOLE } else { NEAR };
        let role = if matches!(brief.role(), Role::Title | Role::User) { 1.0 + weights.asked_boost } else { 1.0 };
        let age = self.lookup.view.newest.saturating_sub(brief.time).max(0) as f32;
        role * (1.0 + weights.recency_boost * HALF_RECENCY_MS / (HALF_RECENCY_MS + age))
    }
}

/// Adds to each slot's score the most that a term is worth to it. Going over every slot without a branch is quicker
/// than visiting the holders of a common word.
fn add_with_neighbours(strengths: &[f32], rarity: f32, scores: &mut [f32]) {
    let larger = |one: f32, other: f32| if one > other { one } else { other };
    for (score, around) in scores[REACH..].iter_mut().zip(strengths.windows(2 * REACH + 1)) {
        let beside = larger(FROM_PREVIOUS * around[1], FROM_NEXT * around[3]);
        let further = FROM_SECOND * larger(around[0], around[4]);
        *score += rarity * larger(around[2], larger(beside, further));
    }
}

/// A heading shows its title, which then needs no row, unless it is whole and the messages are only near.
fn is_shown_by_heading(hits: &[Ranked], title: usize) -> bool {
    let mut messages = hits.iter().enumerate().filter(|&(at, _)| at != title);
    messages.any(|(_, hit)| hit.is_whole() || !hits[title].is_whole())
}

/// Marks a conversation's best hit, and then the best that adds a term, until they show every term.
fn mark_explaining(hits: &mut [Ranked], terms: &[u64]) {
    let mut shown = 0;
    for _ in 0..MAX_EXPLAINING {
        let adding = hits.iter_mut().zip(terms).filter(|(_, terms)| *terms & !shown != 0);
        let Some((best, terms)) = adding.max_by(|(one, _), (other, _)| one.merit.total_cmp(&other.merit)) else {
            return;
        };
        shown |= terms;
        best.explains = best.is_spread;
    }
}
