//! All the hits of a question, in one order. Pages, unfoldings and counts only read it.

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::gather::{Gathered, Gatherer, Tally};
use super::order::{self, Hits, Ranked};
use super::scope::Size;
use super::weights::{OTHER_WORDING, RANK_OFFSET};
use super::{Question, Snapshot};
use crate::index::view::{Place, View};
use crate::log::Role;
use crate::query::Query;

/// The most other wordings of a query.
pub const MAX_ALSO: usize = 4;
/// With other wordings, the ranking is made of so many hits of each.
const FUSED_HITS: usize = 200;

pub struct Ranking {
    /// For the query, and then for each other wording. Their hits have moved to `hits`.
    pub wordings: Vec<Gathered>,
    /// What is in scope.
    pub size: Size,
    /// For each workspace.
    pub allowed: Vec<bool>,
    pub tally: Tally,
    hits: Hits,
    /// As much of the order as has been asked for.
    ordered: Mutex<Vec<Ranked>>,
    /// Whether the order is not by class and merit, and `ordered` has all of it.
    pub is_arranged: bool,
    is_grouped: bool,
}

impl Ranking {
    pub fn of(snapshot: &Snapshot, question: &Question) -> Self {
        let view = &*snapshot.view;
        let gatherer = Gatherer::new(snapshot, question);
        let texts = std::iter::once(&question.query).chain(question.also.iter().take(MAX_ALSO));
        let mut wordings: Vec<_> = texts.map(|text| gatherer.gather(&Query::parse(text))).collect();
        let mut all: Vec<_> = wordings.iter_mut().map(|gathered| std::mem::take(&mut gathered.hits)).collect();

        let has_whole = || all.iter().flatten().flatten().any(Ranked::is_whole);
        let is_story = question.grouped && question.scope.roles == [Role::File] && has_whole();
        let is_arranged = is_story || all.len() > 1;
        let mut hits = if all.len() > 1 { vec![fused(view, &all, question.grouped)] } else { all.remove(0) };
        if is_story {
            hits = vec![story(view, hits.concat())];
        }
        let whole = hits.iter().flatten().filter(|hit| hit.is_whole()).count();
        let sizes = gatherer.visible.workspaces.iter().zip(&gatherer.allowed).filter(|(_, allowed)| **allowed);
        Self {
            wordings,
            size: sizes.fold(Size::default(), |sum, (size, _)| sum + *size),
            tally: Tally { whole, near: hits.iter().map(Vec::len).sum::<usize>() - whole },
            ordered: Mutex::new(if is_arranged { hits.concat() } else { Vec::new() }),
            hits,
            is_arranged,
            is_grouped: question.grouped,
            allowed: gatherer.allowed,
        }
    }

    /// The first so many hits.
    pub fn first(&self, view: &View, wanted: usize) -> Vec<Ranked> {
        let wanted = wanted.min(self.tally.listed(true));
        let mut ordered = self.ordered.lock();
        if ordered.len() < wanted {
            *ordered = order::first(view, &self.hits, wanted, self.is_grouped);
        }
        ordered[..wanted].to_vec()
    }

    /// How many whole hits the other workspaces have, in the wording that has most.
    pub fn whole_elsewhere(&self) -> usize {
        let elsewhere = |wording: &Gathered| {
            let tallies = wording.tallies.iter().zip(&self.allowed).filter(|(_, allowed)| !**allowed);
            tallies.map(|(tally, _)| tally.whole).sum()
        };
        self.wordings.iter().map(elsewhere).max().unwrap_or(0)
    }

    /// For each session, how many hits it has.
    pub fn by_session(&self, view: &View) -> Vec<usize> {
        let mut counts = vec![0; view.sessions.len()];
        self.hits.iter().flatten().for_each(|hit| counts[view.session_at(hit.place)] += 1);
        counts
    }
}

/// One order for the hits of several wordings, by the sum of their reciprocal ranks.
fn fused(view: &View, wordings: &[Hits], is_grouped: bool) -> Vec<Ranked> {
    // Each hit as its best wording has it, and what it has earned.
    let mut earned = HashMap::<Place, (Ranked, f32)>::default();
    for (wording, hits) in (0..).zip(wordings) {
        let share = if wording == 0 { 1.0 } else { OTHER_WORDING };
        for (rank, hit) in order::first(view, hits, FUSED_HITS, is_grouped).into_iter().enumerate() {
            let hit = Ranked { wording, merit: share / (RANK_OFFSET + rank as f32), ..hit };
            let (best, sum) = earned.entry(hit.place).or_insert((hit, 0.0));
            *sum += hit.merit;
            if (hit.is_whole(), hit.merit) > (best.is_whole(), best.merit) {
                *best = hit;
            }
        }
    }
    let mut hits: Vec<_> = earned.into_values().map(|(hit, merit)| Ranked { merit, ..hit }).collect();
    hits.sort_unstable_by(|one, other| {
        other.merit.total_cmp(&one.merit).then_with(|| order::newer_first(view, one.place, other.place))
    });
    hits
}

/// The changes of a file: conversations in order of time, and in each one hit for a path and a turn.
fn story(view: &View, mut hits: Vec<Ranked>) -> Vec<Ranked> {
    hits.retain(Ranked::is_whole);
    hits.sort_unstable_by(|one, other| order::newer_first(view, other.place, one.place));
    let mut seen = HashSet::default();
    hits.retain(|hit| {
        seen.insert((view.session_at(hit.place), view.doc(hit.place).wording, view.doc(hit.place).record().turn))
    });
    let mut first_changes = HashMap::default();
    for (at, hit) in hits.iter().enumerate() {
        first_changes.entry(view.session_at(hit.place)).or_insert(at);
    }
    hits.sort_by_key(|hit| first_changes[&view.session_at(hit.place)]);
    hits
}
