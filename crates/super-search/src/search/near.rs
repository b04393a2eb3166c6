//! The docs that are near a query. Each is scored by its own clues, its neighbours' and its conversation's.

use super::matching::{Evidence, Fit, Matcher};
use super::neighbours::{Neighbours, Padded};
use super::rank::{self, Hits, Ranked, Tier};
use super::scope::{HIDDEN, Visible};
use crate::index::segment::Layers;
use crate::index::view::{Part, Place, View};
use crate::query::clues::{self, Clue, Spelling};
use crate::query::{Query, Term};

/// The conversation is scored as one long text, and adds this share of its score to each of its messages.
const CONVERSATION_SHARE: f32 = 0.5;
const CONVERSATION_SATURATION: f32 = 1.5;
const CONVERSATION_LENGTH_WEIGHT: f32 = 0.1;
const ORDINARY_CONVERSATION: f32 = 25.0;
/// What having every clue itself adds to a message's score, as a share of it.
const COVERAGE_BOOST: f32 = 0.4;
/// Role and age say less here than among hits that all have every term.
const PRIOR_SHARE: f32 = 0.3;
/// The most messages that are named to explain one conversation.
const MAX_EXPLAINING: usize = 3;

/// The docs in scope that have one clue, in each part.
pub struct Holders(Vec<Vec<Holder>>);

#[derive(Clone, Copy)]
struct Holder {
    doc: u32,
    /// How often it has the clue, where a poor fit counts for less than one.
    times: f32,
}

impl Holders {
    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn places<'a>(&'a self, visible: &'a Visible) -> impl Iterator<Item = Place> + 'a {
        let place = |owners: &[u32], doc: u32| Place { session: owners[doc as usize], doc };
        self.0
            .iter()
            .zip(&visible.owners)
            .flat_map(move |(part, owners)| part.iter().map(move |holder| place(owners, holder.doc)))
    }
}

/// For each clue, the docs that have it. `other_spellings_only` spares looking for a word as it was typed.
pub fn look_up(view: &View, visible: &Visible, clues: &[Clue], other_spellings_only: bool) -> Vec<Holders> {
    let mut by_part = rank::each_part(view, visible, |index, part, owners| {
        let mut matcher = Matcher::new(&part.segment, visible.layers, false);
        let mut lists = Vec::new();
        for clue in clues {
            matcher.clear();
            for spelling in &clue.spellings {
                match spelling {
                    Spelling::Word(forms) => matcher.add_forms(forms, other_spellings_only),
                    Spelling::Exact(pattern) => matcher.add(pattern),
                }
            }
            lists.push(holders(&matcher, owners));
        }
        rank::release(index, part);
        lists
    });
    let of_clue = |clue: usize| {
        Holders(by_part.iter_mut().map(|lists| lists.get_mut(clue).map(std::mem::take).unwrap_or_default()).collect())
    };
    (0..clues.len()).map(of_clue).collect()
}

/// In order, so that sums of floats do not depend on how the index is laid out.
fn holders(matcher: &Matcher, owners: &[u32]) -> Vec<Holder> {
    let found = matcher.docs().len();
    if found == 0 {
        return Vec::new();
    }
    let mut docs = vec![0; found + 1];
    let mut count = 0;
    for (doc, &owner) in owners.iter().enumerate() {
        // Written either way: whether a doc has the clue is what a processor cannot predict.
        docs[count] = doc as u32;
        count += usize::from((matcher.evidence(doc).count > 0) & (owner != HIDDEN));
    }
    let holder = |&doc: &u32| {
        let Evidence { count, fit } = matcher.evidence(doc as usize);
        Holder { doc, times: count as f32 * worth(fit) }
    };
    docs[..count].iter().map(holder).collect()
}

fn worth(fit: Fit) -> f32 {
    match fit {
        Fit::InsideWord => 0.1,
        Fit::StartOfWord => 0.3,
        Fit::OtherForm => 0.8,
        _ => 1.0,
    }
}

/// Scores the docs that hold a clue, in conversations that hold enough of them or the rarest. `whole` are hits already.
pub fn find(view: &View, visible: &Visible, query: &Query, clues: &[Clue], holders: &[Holders], whole: &Hits) -> Hits {
    let mut held = vec![0u64; view.sessions.len()];
    for (clue, holders) in holders.iter().enumerate() {
        holders.places(visible).for_each(|place| held[place.session as usize] |= 1 << clue);
    }
    let rarities: Vec<_> = holders.iter().map(|holders| rank::rarity(holders.count(), visible.docs())).collect();
    // A path or a command has none of a question's other words.
    let needed = if visible.layers == Layers::Actions { 1 } else { clues::needed(clues) };
    // One clue of two is enough only while no conversation has both.
    let needed = if held.iter().any(|held| held.count_ones() > 1) { needed.max(2) } else { needed };
    let meaningful: Vec<_> =
        (0..clues.len()).filter(|&clue| !clues[clue].is_guess || holders[clue].count() > 0).collect();
    let outweighs_the_rest = |held: u64| {
        let signed = |&clue: &usize| if held >> clue & 1 == 1 { rarities[clue] } else { -rarities[clue] };
        meaningful.iter().map(signed).sum::<f32>() > 0.0
    };
    for held in held.iter_mut().filter(|held| **held != 0) {
        if held.count_ones() < needed && !outweighs_the_rest(*held) {
            *held = 0;
        }
    }
    let scorer = Scorer {
        view,
        visible,
        holders,
        rarities,
        every_clue: u64::MAX >> (64 - clues.len()),
        // The words of a question are less deliberate, and a long conversation has them all by chance.
        are_keywords: !query.terms.iter().any(Term::is_filler) && !clues.iter().any(|clue| clue.is_guess),
        required: (0..clues.len()).filter(|&clue| clues[clue].is_required()).map(|clue| 1 << clue).sum(),
        held,
    };
    rank::each_part(view, visible, |index, part, owners| scorer.hits_in(index, part, owners, &whole[index]))
}

/// A set of clues is a `u64` with a bit for each.
struct Scorer<'a> {
    view: &'a View,
    visible: &'a Visible,
    holders: &'a [Holders],
    rarities: Vec<f32>,
    every_clue: u64,
    are_keywords: bool,
    /// What each hit has to have itself.
    required: u64,
    /// For each session, the clues that it holds; none if they are too few.
    held: Vec<u64>,
}

/// How one part's docs and sessions have done.
struct Scores {
    docs: Vec<f32>,
    /// For each doc.
    clues: Vec<u64>,
    sessions: Vec<f32>,
}

impl Scorer<'_> {
    fn hits_in(&self, index: usize, part: &Part, owners: &[u32], whole: &[Ranked]) -> Vec<Ranked> {
        if !part.sessions.clone().any(|session| self.held[session] != 0) {
            return Vec::new();
        }
        let mut scores = self.scores(index, part, owners);
        whole.iter().for_each(|hit| scores.clues[hit.place.doc as usize] = 0);
        let priors = rank::priors(self.view, part);
        let usual = self.rarities.iter().sum::<f32>() / 2.0;
        let mut hits = Vec::with_capacity(scores.clues.iter().filter(|clues| **clues != 0).count());
        for session in part.sessions.clone().filter(|&session| self.held[session] != 0) {
            let is_covered = self.held[session] == self.every_clue;
            let tier = if is_covered && self.are_keywords { Tier::Covered } else { Tier::Near };
            let from_conversation = CONVERSATION_SHARE * scores.sessions[session - part.sessions.start];
            let first = hits.len();
            for doc in self.view.conversation(session).doc_indices().take_while(|&doc| doc < owners.len()) {
                let clues = scores.clues[doc];
                if clues == 0 || clues & self.required != self.required {
                    continue;
                }
                let coverage = clues.count_ones() as f32 / self.rarities.len() as f32;
                let boost = (1.0 + COVERAGE_BOOST * coverage) * (1.0 + PRIOR_SHARE * (priors[doc] - 1.0));
                let merit = boost * (scores.docs[doc] + from_conversation) / usual;
                let hit = Ranked::new(Place { session: session as u32, doc: doc as u32 }, tier, merit);
                hits.push(Ranked { is_spread: is_covered && clues != self.every_clue, ..hit });
            }
            if is_covered {
                mark_explaining(&mut hits[first..], &scores.clues);
            }
        }
        hits
    }

    fn scores(&self, index: usize, part: &Part, owners: &[u32]) -> Scores {
        let spans = part.segment.spans();
        let neighbours = Neighbours::new(owners, part.segment.doc_count(Layers::Said));
        let mut scores = Scores {
            docs: vec![0.0; owners.len()],
            clues: vec![0; owners.len()],
            sessions: vec![0.0; part.sessions.len()],
        };
        let mut strengths = Padded::zeros(owners.len());
        for (clue, (holders, rarity)) in self.holders.iter().zip(&self.rarities).enumerate() {
            let list = &holders.0[index];
            if list.is_empty() {
                continue;
            }
            strengths.clear();
            for holder in list {
                let doc = holder.doc as usize;
                scores.clues[doc] |= 1 << clue;
                strengths.set(doc, rank::strength(holder.times, spans[doc].length));
            }
            neighbours.add_worths(&strengths, *rarity, &mut scores.docs);

            let mut times = vec![0.0; part.sessions.len()];
            for holder in list {
                times[owners[holder.doc as usize] as usize - part.sessions.start] += holder.times;
            }
            for ((score, times), size) in
                scores.sessions.iter_mut().zip(times).zip(&self.visible.sizes[part.sessions.clone()])
            {
                let length = size.unwrap_or_default().docs as f32 / ORDINARY_CONVERSATION;
                let half = CONVERSATION_SATURATION * (1.0 + CONVERSATION_LENGTH_WEIGHT * (length - 1.0));
                *score += rarity * times / (times + half);
            }
        }
        scores
    }
}

/// Marks a conversation's best hit, and then the best that adds a clue, until they show every clue.
fn mark_explaining(hits: &mut [Ranked], clues: &[u64]) {
    let mut shown = 0;
    for _ in 0..MAX_EXPLAINING {
        let adding = hits.iter_mut().filter(|hit| clues[hit.place.doc as usize] & !shown != 0);
        let Some(best) = adding.max_by(|one, other| one.merit.total_cmp(&other.merit)) else { return };
        shown |= clues[best.place.doc as usize];
        best.explains = best.is_spread;
    }
}
