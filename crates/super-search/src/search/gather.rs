//! The hits of one wording of a query: read, looked up, scored, and narrowed to the chosen workspaces.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::lookup::{Found, Lookup};
use super::matching::Tier;
use super::order::{Class, Hits, Ranked};
use super::reading::{Meaning, Reader};
use super::scope::{Scope, Visible};
use super::score::Scorer;
use super::{Question, Snapshot, closeness, mend};
use crate::answers::{Mended, Reading};
use crate::index::doc::Layer;
use crate::index::view::{Place, View, bare_id, id_start};
use crate::log::Role;
use crate::query::period::Period;
use crate::query::terms::Term;
use crate::query::{Query, Syntax};

/// Above the merit of any text.
const ID_MERIT: f32 = 1e6;

#[derive(Default)]
pub struct Gathered {
    /// As it was searched, which is after mending.
    pub query: Query,
    pub hits: Hits,
    /// For each workspace, allowed or not.
    pub tallies: Vec<Tally>,
    pub readings: Vec<Reading>,
    pub mended: Vec<Mended>,
    /// How many hits the exclusions removed.
    pub left_out: usize,
    /// The roles that were not searched and have what the messages lack: in the allowed workspaces, and in the others.
    pub other_roles: Vec<Role>,
    pub other_roles_elsewhere: Vec<Role>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub whole: usize,
    pub near: usize,
}

impl Tally {
    /// How many are listed. Unless `near` hits are asked for, they only stand in for whole ones.
    pub fn listed(self, near: bool) -> usize {
        if near || self.whole == 0 { self.whole + self.near } else { self.whole }
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| Self { whole: sum.whole + tally.whole, near: sum.near + tally.near })
    }
}

pub struct Gatherer<'a> {
    snapshot: &'a Snapshot,
    view: &'a View,
    question: &'a Question,
    reader: Reader<'a>,
    pub visible: Arc<Visible>,
    /// For each workspace.
    pub allowed: Vec<bool>,
}

impl<'a> Gatherer<'a> {
    pub fn new(snapshot: &'a Snapshot, question: &'a Question) -> Self {
        let Question { scope, .. } = question;
        let view = &*snapshot.view;
        let reader = Reader::new(snapshot, scope);
        Self {
            snapshot,
            view,
            question,
            reader,
            visible: snapshot.visible(scope),
            allowed: scope.allowed_workspaces(view),
        }
    }

    /// Tries ever looser readings, until one finds something in any workspace.
    pub fn gather(&self, typed: &Query) -> Gathered {
        let Meaning { syntax, period } = self.reader.meaning(typed, self.question.literal);
        let text = &typed.text;
        if let Some(gathered) = period.clone().and_then(|(period, words)| self.in_period(text, syntax, period, words)) {
            return gathered;
        }
        let read = |syntax| {
            let query = self.reader.query(text, syntax);
            // Words that name days are no more a part of the subject than `the` is.
            Query { is_sentence: query.is_sentence || period.is_some(), ..query }
        };
        let is_in_vain = |gathered: &Gathered| {
            gathered.left_out == 0 && gathered.tallies.iter().all(|tally| tally.listed(true) == 0)
        };
        let mut gathered = self.search(read(syntax), None);
        if is_in_vain(&gathered) && syntax == Syntax::All && typed.quotes_in_passing() {
            gathered = self.search(read(Syntax::WithoutQuotes), None);
        }
        if is_in_vain(&gathered)
            && let Some(apart) = read(syntax).taken_apart()
        {
            gathered = self.search(apart, None);
        }
        gathered
    }

    /// Searches for the text without the words that name the period. None if the period has no hit.
    fn in_period(&self, text: &str, syntax: Syntax, period: Period, words: Range<usize>) -> Option<Gathered> {
        let rest = self.reader.query(&[&text[..words.start], " ", &text[words.end..]].concat(), syntax);
        let mut gathered = rest.terms.iter().any(|term| !term.is_filler()).then(|| self.search(rest, Some(period)))?;
        let (after, before) = period.after.zip(period.before)?;
        gathered.readings.insert(0, Reading::Period { text: text[words].to_owned(), after, before });
        gathered.hits.iter().flatten().any(|hit| hit.class.is_preferred()).then_some(gathered)
    }

    fn search(&self, mut query: Query, preferred: Option<Period>) -> Gathered {
        let view = self.view;
        let in_scope = Lookup { view, visible: &self.visible };
        let may_mend = self.question.mend && !self.question.literal;
        let mended = if may_mend { mend::mend(&mut query, in_scope, || self.reader.history()) } else { Vec::new() };
        let remaining = self.without_excluded(&query);
        let lookup = Lookup { view, visible: remaining.as_ref().unwrap_or(&self.visible) };
        let found = lookup.find(&query.terms, query.verbatim().as_ref());
        let mut scorer = Scorer::new(lookup, &query, &found);
        scorer.preferred = preferred;
        scorer.is_grouped = self.question.grouped;
        let mut hits = scorer.hits();
        self.add_named_sessions(&query.text, &mut hits);

        let mut gathered = Gathered { tallies: self.tally(&hits), ..Gathered::default() };
        if self.allowed.contains(&false) {
            hits.par_iter_mut().for_each(|hits| hits.retain(|hit| self.allowed[view.workspace_at(hit.place)]));
        }
        let mut has_whole =
            gathered.tallies.iter().zip(&self.allowed).any(|(tally, &allowed)| allowed && tally.whole > 0);
        if preferred.is_some() && !hits.iter().flatten().any(|hit| hit.is_whole() && hit.class.is_preferred()) {
            // They lack a part of the query, and would keep the period from coming first.
            hits.iter_mut()
                .flatten()
                .filter(|hit| hit.is_whole())
                .for_each(|hit| hit.class = Class::new(Tier::Near, false));
            has_whole = false;
        }
        // A word that was mended in vain is not worth telling.
        let is_among_hits = |term: usize| {
            let bit = 1 << query.terms[..term].iter().filter(|term| term.weighs).count();
            hits.iter().flatten().any(|hit| scorer.held[view.session_at(hit.place)] & bit != 0)
        };
        gathered.mended = mended.into_iter().filter(|(term, _)| is_among_hits(*term)).map(|(_, word)| word).collect();
        let lists_near = self.question.near || !has_whole || !gathered.mended.is_empty();
        if !lists_near {
            hits.par_iter_mut().for_each(|hits| hits.retain(Ranked::is_whole));
        }
        if let Some(remaining) = &remaining {
            gathered.left_out = self.count_left_out(&query, remaining, lists_near);
        }
        if !has_whole && self.question.scope.roles.is_empty() {
            self.look_in_actions(&query, &scorer.frequencies, &mut gathered);
        }
        closeness::raise_best(view, &query, &mut hits);

        let excluded = query.excluded.iter().map(|pattern| Reading::Excluded { text: format!("-{}", pattern.text) });
        let as_text =
            query.as_text.iter().filter(|_| !self.question.literal).map(|text| Reading::Literal { text: text.clone() });
        gathered.readings = excluded.chain(as_text).collect();
        Gathered { query, hits, ..gathered }
    }

    /// What is in scope, less the docs that the query excludes. These must not vouch for their conversation either.
    fn without_excluded(&self, query: &Query) -> Option<Visible> {
        let unwanted = (!query.excluded.is_empty()).then(|| Term::any_of(query.excluded.clone()))?;
        let found = Lookup { view: self.view, visible: &self.visible }.find(&[unwanted], None);
        let mut remaining = Visible::clone(&self.visible);
        whole_places(self.view, &found).for_each(|place| remaining.hide(self.view, place));
        Some(remaining)
    }

    fn count_left_out(&self, query: &Query, remaining: &Visible, lists_near: bool) -> usize {
        let lookup = Lookup { view: self.view, visible: &self.visible };
        let found = lookup.find(&query.terms, None);
        let hits = Scorer::new(lookup, query, &found).hits();
        let listed = hits.iter().flatten().filter(|hit| lists_near || hit.is_whole()).map(|hit| hit.place);
        listed
            .filter(|&place| self.allowed[self.view.workspace_at(place)] && !remaining.shows(self.view, place))
            .count()
    }

    fn tally(&self, hits: &Hits) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.allowed.len()];
        for of_piece in hits.iter().flat_map(|hits| hits.chunk_by(|one, other| one.place.piece == other.place.piece)) {
            let tally = &mut tallies[self.view.workspace_at(of_piece[0].place)];
            let whole = of_piece.iter().filter(|hit| hit.is_whole()).count();
            tally.whole += whole;
            tally.near += of_piece.len() - whole;
        }
        tallies
    }

    /// What the agent did may have the whole query, or else a term that no message has.
    fn look_in_actions(&self, query: &Query, frequencies: &[usize], gathered: &mut Gathered) {
        let view = self.view;
        let mut terms = query.terms.clone();
        terms
            .iter_mut()
            .filter(|term| term.weighs)
            .zip(frequencies)
            .for_each(|(term, &frequency)| term.weighs = frequency == 0);
        let actions = self.snapshot.visible(&Scope { roles: Role::ACTIONS.into(), ..self.question.scope.clone() });
        let found = Lookup { view, visible: &actions }.find(&terms, None);
        let roles = |is_allowed: bool| {
            let is_there = |place: &Place| self.allowed[view.workspace_at(*place)] == is_allowed;
            let mut places: Vec<_> = whole_places(view, &found).filter(is_there).collect();
            if places.is_empty() && is_allowed {
                let holders = view
                    .parts
                    .iter()
                    .zip(&found)
                    .flat_map(|(part, found)| found.worths.iter().flat_map(|holders| holders.places(part)));
                places.extend(holders.filter(is_there));
            }
            Role::ACTIONS
                .into_iter()
                .filter(|&role| places.iter().any(|&place| view.doc(place).role() == role))
                .collect()
        };
        gathered.other_roles = roles(true);
        gathered.other_roles_elsewhere = roles(false);
    }

    /// Puts first the sessions whose id the query is, or starts. Each is shown by its first doc in scope.
    fn add_named_sessions(&self, typed: &str, hits: &mut Hits) {
        let view = self.view;
        let start = typed.trim_matches(['"', '`']).to_ascii_lowercase();
        let Some(wanted) = id_start(&start).filter(|_| !start.contains(' ') && start.is_ascii()) else { return };
        // Whoever has a subagent's id means that subagent.
        let scope = Scope { subagents: true, ..self.question.scope.clone() };
        let alike = (0..view.sessions.len()).filter(|&session| view.sessions[session].id_start == Some(wanted));
        for conversation in
            alike.filter(|&session| scope.has_session(view, session)).map(|session| view.conversation(session))
        {
            let asked_from = scope.asked_from(view, conversation.session);
            let mut places = Layer::ALL.into_iter().flat_map(|layer| conversation.places(layer));
            let first = places.find(|&place| scope.admits(view.doc(place), view.doc(place).time, asked_from));
            let is_named = bare_id(&conversation.summary.id).to_ascii_lowercase().starts_with(bare_id(&start));
            if let Some(place) = first.filter(|_| is_named) {
                hits.iter_mut().for_each(|hits| hits.retain(|hit| hit.place != place));
                hits.push(vec![Ranked::new(place, Class::new(Tier::Verbatim, false), ID_MERIT)]);
            }
        }
    }
}

fn whole_places<'a>(view: &'a View, found: &'a [Found]) -> impl Iterator<Item = Place> + 'a {
    view.parts.iter().zip(found).flat_map(|(part, found)| found.whole.places(part))
}
