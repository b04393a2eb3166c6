//! The messages that forks have copied. A fork starts with its parent's first message, so copies lie within a family.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::index::doc::{Brief, Layer};
use crate::index::view::{Place, View};

/// By [`Session::family`](crate::index::view::Session::family).
#[derive(Default)]
pub struct Copies(HashMap<u64, Arc<Family>>);

struct Family {
    /// Of all that `copies` rests on. A family that has not changed is taken over by the next view.
    fingerprint: u64,
    /// For each [`Layer`]. The copies of a doc follow one another, the best one to show first.
    copies: [Vec<Instance>; 3],
}

#[derive(Clone, Copy)]
pub struct Instance {
    identity: u64,
    pub place: Place,
    pub is_inherited: bool,
}

impl Copies {
    pub fn of(view: &View, archived: &HashSet<String>, earlier: &Self) -> Self {
        let forks = view.sessions.iter().filter(|session| session.is_fork && session.family != 0);
        let mut families: HashMap<u64, Vec<usize>> = forks.map(|fork| (fork.family, Vec::new())).collect();
        for session in view.searched() {
            families.get_mut(&view.sessions[session].family).into_iter().for_each(|members| members.push(session));
        }
        let family = |(key, mut members): (u64, Vec<usize>)| {
            members.sort_by_key(|&session| {
                let summary = view.conversation(session).summary;
                // An archived session cannot be opened as it is, so a person's live fork is the better place.
                let is_open = summary.depth == 0 && !archived.contains(&summary.id);
                (!is_open, summary.inherited > 0, summary.depth, summary.created, &summary.id)
            });
            let pieces = members.iter().flat_map(|&session| view.chain(session));
            let places: Vec<_> =
                pieces.map(|piece| (piece, view.segment(piece).number, view.stretch(piece).origin.key)).collect();
            let fingerprint = FixedState::default().hash_one(places);
            let unchanged = earlier.0.get(&key).filter(|family| family.fingerprint == fingerprint).cloned();
            let find = || Family { fingerprint, copies: Layer::ALL.map(|layer| copies(view, &members, layer)) }.into();
            (key, unchanged.unwrap_or_else(find))
        };
        Self(families.into_iter().filter(|(_, members)| members.len() > 1).map(family).collect())
    }

    /// Each doc of the layer that has copies, with them.
    pub fn groups(&self, layer: Layer) -> impl Iterator<Item = &[Instance]> {
        self.0.values().flat_map(move |family| family.copies[layer as usize].chunk_by(is_same))
    }
}

fn is_same(one: &Instance, other: &Instance) -> bool {
    one.identity == other.identity
}

fn copies(view: &View, members: &[usize], layer: Layer) -> Vec<Instance> {
    let mut all = Vec::new();
    for piece in members.iter().flat_map(|&session| view.chain(session)) {
        let docs = view.pieces[piece as usize].docs[layer as usize].clone();
        let segment = view.segment(piece);
        let known = segment.records(docs.clone()).iter().zip(segment.briefs(docs.clone()));
        all.extend(docs.zip(known).map(|(doc, (record, brief))| Instance {
            identity: record.identity,
            place: Place { piece, doc },
            is_inherited: brief.has(Brief::INHERITED),
        }));
    }
    all.sort_by_key(|copy| copy.identity);
    all.chunk_by(is_same).filter(|group| group.len() > 1).flatten().copied().collect()
}
