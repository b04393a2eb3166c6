//! A session of a view, ready to be read.

use std::borrow::Cow;

use foldhash::HashSet;

use super::doc::{Brief, Doc, Layer};
use super::segment::Stretch;
use super::view::{Place, View};
use crate::log::{Role, Summary};

#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    view: &'a View,
    /// An index into [`View::sessions`].
    pub session: usize,
    pub last: &'a Stretch,
    pub summary: &'a Summary,
}

impl<'a> Conversation<'a> {
    pub fn new(view: &'a View, session: usize, last: &'a Stretch) -> Self {
        Self { view, session, last, summary: &last.summary }
    }

    pub fn size(self, layer: Layer) -> usize {
        self.view.sessions[self.session].sizes[layer as usize] as usize
    }

    /// In their order.
    pub fn places(self, layer: Layer) -> impl DoubleEndedIterator<Item = Place> + 'a {
        let pieces: Vec<_> = self.view.chain(self.session).collect();
        let docs = move |piece: u32| self.view.pieces[piece as usize].docs[layer as usize].clone();
        pieces.into_iter().rev().flat_map(move |piece| docs(piece).map(move |doc| Place { piece, doc }))
    }

    pub fn docs(self, layer: Layer) -> impl DoubleEndedIterator<Item = Doc<'a>> {
        self.places(layer).map(|place| self.view.doc(place))
    }

    pub fn title(self) -> Option<Cow<'a, str>> {
        self.docs(Layer::Title).next().map(Doc::text)
    }

    pub fn messages(self) -> impl DoubleEndedIterator<Item = Doc<'a>> {
        self.docs(Layer::Messages)
    }

    pub fn actions(self) -> impl DoubleEndedIterator<Item = Doc<'a>> {
        self.docs(Layer::Actions)
    }

    /// What the person typed.
    pub fn questions(self) -> impl DoubleEndedIterator<Item = Doc<'a>> {
        self.messages().filter(|doc| doc.role() == Role::User)
    }

    /// The last answer between that `seq` and the next question. Earlier ones are remarks between tool calls.
    pub fn closing_answer(self, seq: u64) -> Option<Doc<'a>> {
        let later = self.messages().skip_while(|doc| doc.seq() <= seq);
        later.take_while(|doc| doc.role() != Role::User).filter(|doc| !doc.has(Brief::REPORT)).last()
    }

    /// The `seq` of each command that succeeded.
    pub fn passed(self) -> HashSet<u64> {
        let in_piece = |piece: u32| self.view.segment(piece).passed(self.view.stretch(piece));
        self.view.chain(self.session).flat_map(in_piece).copied().collect()
    }

    /// The identity and the `seq` of each of its docs in these layers that has one of the identities.
    pub fn holding(self, layers: &[Layer], identities: &HashSet<u64>) -> Vec<(u64, u64)> {
        let mut found = Vec::new();
        for piece in self.view.chain(self.session).filter(|_| !identities.is_empty()) {
            for &layer in layers {
                let records = self.view.segment(piece).records(self.view.stretch(piece).docs[layer as usize].clone());
                let wanted = records.iter().filter(|record| identities.contains(&record.identity));
                found.extend(wanted.map(|record| (record.identity, record.seq)));
            }
        }
        found
    }
}
