//! The one lookup: for each term the docs in scope that have it, and the docs that have every term as typed.

use std::ops::Range;

use rayon::prelude::*;

use super::matching::{Match, Matcher, Tier};
use super::scope::Visible;
use crate::index::doc::Layer;
use crate::index::view::{Part, Place, View};
use crate::log::Role;
use crate::query::terms::{Reach, Spelling, Term};

/// What one part has.
#[derive(Default)]
pub struct Found {
    /// For each term that weighs, what its matches are worth.
    pub worths: Vec<Holders<u16>>,
    pub whole: Holders<Tier>,
}

/// Some docs of a part, each with a value. Those of one piece and layer lie together.
#[derive(Default)]
pub struct Holders<T> {
    pub docs: Vec<(u32, T)>,
    /// Where each layer of each piece starts in `docs`, and where the last ends. Empty if there is no doc.
    starts: Vec<u32>,
}

impl<T> Holders<T> {
    /// `piece` counts from the part's first.
    pub fn of(&self, piece: usize, layer: Layer) -> &[(u32, T)] {
        let run = piece * Layer::ALL.len() + layer as usize;
        self.between(run..run + 1)
    }

    /// The pieces that have any, from the part's first, each with them.
    pub fn by_piece(&self) -> impl Iterator<Item = (usize, &[(u32, T)])> {
        let runs = |piece: usize| piece * Layer::ALL.len()..(piece + 1) * Layer::ALL.len();
        let pieces = (0..self.starts.len() / Layer::ALL.len()).map(move |piece| (piece, self.between(runs(piece))));
        pieces.filter(|(_, docs)| !docs.is_empty())
    }

    pub fn places(&self, part: &Part) -> impl Iterator<Item = Place> {
        let first = part.pieces.start;
        self.by_piece().flat_map(move |(piece, docs)| {
            docs.iter().map(move |&(doc, _)| Place { piece: (first + piece) as u32, doc })
        })
    }

    fn between(&self, runs: Range<usize>) -> &[(u32, T)] {
        match self.starts.get(runs.start).zip(self.starts.get(runs.end)) {
            Some((&start, &end)) => &self.docs[start as usize..end as usize],
            None => &[],
        }
    }
}

/// Searches the docs in scope.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub view: &'a View,
    pub visible: &'a Visible,
}

impl Lookup<'_> {
    /// For each part. A whole hit that has `verbatim` too is of the highest tier.
    pub fn find(self, terms: &[Term], verbatim: Option<&Term>) -> Vec<Found> {
        (0..self.view.parts.len())
            .into_par_iter()
            .with_max_len(1)
            .map(|part| self.in_part(part, terms, verbatim))
            .collect()
    }

    /// Whether any doc has every term as typed, or any term that weighs. It stops at the first.
    pub fn has(self, terms: &[Term]) -> bool {
        let is_in = |part: usize| {
            let Found { worths, whole } = self.in_part(part, terms, None);
            !whole.docs.is_empty() || worths.iter().any(|holders| !holders.docs.is_empty())
        };
        (0..self.view.parts.len()).into_par_iter().any(is_in)
    }

    fn in_part(self, index: usize, terms: &[Term], verbatim: Option<&Term>) -> Found {
        let part = &self.view.parts[index];
        let mut found = Found::default();
        let mut matcher = Matcher::new(self.visible.vocabulary(part));
        // For each doc, its worst tier among the terms so far. Empty once no doc can be whole.
        let mut tiers = None::<Vec<Tier>>;
        // Words such as `the` come last: in most parts a question has run out of whole hits by then.
        let (weighing, others): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.weighs);
        let (fillers, others): (Vec<_>, Vec<_>) = others.into_iter().partition(|term| term.is_filler());
        for term in weighing.into_iter().chain(others).chain(fillers) {
            let narrows = term.typed().next().is_some() && tiers.as_ref().is_none_or(|tiers| !tiers.is_empty());
            if !term.weighs && !narrows {
                continue;
            }
            matcher.seeks_whole = narrows;
            self.match_term(index, &mut matcher, term);
            if term.weighs {
                found.worths.push(self.holders(index, &matcher.evidence.worths));
            }
            if narrows {
                tiers = Some(narrowed(tiers, &matcher.evidence.tiers));
            }
        }
        let mut tiers = tiers.unwrap_or_default();
        if let Some(verbatim) = verbatim.filter(|_| !tiers.is_empty()) {
            self.match_term(index, &mut matcher, verbatim);
            let whole = tiers.iter_mut().zip(&matcher.evidence.tiers).filter(|(tier, _)| **tier > Tier::Near);
            whole.filter(|(_, found)| **found > Tier::Near).for_each(|(tier, _)| *tier = Tier::Verbatim);
        }
        found.whole = self.holders(index, &tiers);
        found
    }

    /// Leaves the matcher with the evidence for this term alone, and none for a hidden doc.
    fn match_term(self, part: usize, matcher: &mut Matcher, term: &Term) {
        matcher.evidence.clear();
        for spelling in &term.spellings {
            match spelling.reach {
                Reach::File(workspace) => self.match_file(part, matcher, spelling, workspace),
                _ => matcher.add(spelling),
            }
        }
        blank(&mut matcher.evidence.worths, &self.visible.hidden[part]);
        blank(&mut matcher.evidence.tiers, &self.visible.hidden[part]);
    }

    fn match_file(self, part: usize, matcher: &mut Matcher, spelling: &Spelling, workspace: Option<u32>) {
        if !self.visible.layers.contains(&Layer::Actions) {
            return;
        }
        let vocabulary = self.visible.vocabulary(&self.view.parts[part]);
        let mut apart = Matcher::new(vocabulary);
        apart.add(spelling);
        for place in self.holders(part, &apart.evidence.tiers).places(&self.view.parts[part]) {
            let is_there = workspace.is_none_or(|workspace| self.view.workspace_at(place) == workspace as usize);
            if is_there && self.view.doc(place).role() == Role::File {
                let doc = place.doc as usize;
                let found = Match { worth: apart.evidence.worths[doc], tier: apart.evidence.tiers[doc] };
                matcher.evidence.add(vocabulary, [(doc, 1)].into_iter(), found);
            }
        }
    }

    /// The docs in scope whose value is not the default. `all` has an item for each doc, or none at all.
    fn holders<T: Copy + Default + PartialEq>(self, part: usize, all: &[T]) -> Holders<T> {
        let count = all.iter().map(|&value| u32::from(value != T::default())).sum::<u32>() as usize;
        if count == 0 {
            return Holders::default();
        }
        let pieces = self.view.parts[part].pieces.clone();
        let mut starts = Vec::with_capacity(pieces.len() * Layer::ALL.len() + 1);
        let mut docs = vec![(0, T::default()); count + 1];
        let mut count = 0;
        let is_searched = Layer::ALL.map(|layer| self.visible.layers.contains(&layer));
        for piece in pieces {
            let has_piece = self.visible.has_piece(self.view, piece);
            for (range, is_searched) in self.view.pieces[piece].docs.iter().zip(is_searched) {
                starts.push(count as u32);
                if !(has_piece && is_searched) {
                    continue;
                }
                for (doc, &value) in range.clone().zip(&all[range.start as usize..range.end as usize]) {
                    // Written either way: whether a doc has the term is what a processor cannot predict.
                    docs[count] = (doc, value);
                    count += usize::from(value != T::default());
                }
            }
        }
        starts.push(count as u32);
        docs.truncate(count);
        Holders { docs, starts }
    }
}

fn blank<T: Copy + Default>(values: &mut [T], hidden: &[bool]) {
    values
        .iter_mut()
        .zip(hidden)
        .for_each(|(value, &is_hidden)| *value = if is_hidden { T::default() } else { *value });
}

fn narrowed(tiers: Option<Vec<Tier>>, of_term: &[Tier]) -> Vec<Tier> {
    let mut tiers = tiers.unwrap_or_else(|| vec![Tier::Literal; of_term.len()]);
    tiers.truncate(of_term.len());
    tiers.iter_mut().zip(of_term).for_each(|(tier, &other)| *tier = other.min(*tier));
    if tiers.iter().fold(0, |any, &tier| any | tier as u8) == 0 {
        tiers.clear();
    }
    tiers
}
