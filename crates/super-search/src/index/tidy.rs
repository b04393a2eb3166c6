//! Writes again the segments that hold removed text, are mostly shadowed, could not be saved, or are too many and too small.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Index;
use super::builder::Builder;
use super::refresh::Books;
use super::segment::{Origin, Segment};
use super::view::{Part, View};

/// More segments than this that are under a quarter full are merged.
const MAX_SMALL_SEGMENTS: usize = 8;

/// A segment, and the pieces of it that count.
struct Kept<'a> {
    part: &'a Part,
    pieces: Vec<u32>,
    weight: usize,
}

impl Index {
    /// Makes the view anew, from these segments.
    pub(super) fn show(&self, segments: Vec<Arc<Segment>>, books: &Books) {
        let is_stored = |key| books.listed.contains_key(&key);
        self.state.lock().change_view(|view| View::new(segments, is_stored, view.exclusions.clone()));
    }

    pub(super) fn tidy(&self, books: &Books) -> Result<()> {
        self.folder.sweep();
        let view = self.state().view;
        let mut groups = Vec::<Vec<Kept>>::new();
        let mut room = 0;
        for kept in self.untidy(&view) {
            let weight = kept.weight;
            match groups.last_mut() {
                Some(group) if weight <= room => group.push(kept),
                _ => {
                    groups.push(vec![kept]);
                    room = self.segment_weight;
                }
            }
            room = room.saturating_sub(weight);
        }
        if groups.is_empty() {
            return Ok(());
        }
        let merged = groups.par_iter().filter_map(|group| merge(&view, group));
        let mut segments = merged.map(|builder| self.save(builder)).collect::<Result<Vec<_>>>()?;
        let old: Vec<_> = groups.iter().flatten().map(|kept| &kept.part.segment).collect();
        segments.extend(view.segments().into_iter().filter(|segment| !old.iter().any(|old| Arc::ptr_eq(old, segment))));
        self.show(segments, books);
        old.iter().filter(|old| old.path.is_some()).for_each(|old| self.retire(old.number));
        Ok(())
    }

    fn untidy<'a>(&self, view: &'a View) -> Vec<Kept<'a>> {
        let session = |piece: u32| &view.sessions[view.pieces[piece as usize].session as usize];
        let counts = |&piece: &u32| view.pieces[piece as usize].is_current && !session(piece).is_gone;
        let is_removed = |&piece: &u32| {
            let lineage = |piece| view.stretch(piece).origin.lineage;
            session(piece).is_gone || session(piece).last.map(lineage) != Some(lineage(piece))
        };
        let weight = |pieces: &[u32]| pieces.iter().map(|&piece| view.stretch(piece).weight).sum::<usize>();
        let can_save_now = view.parts.iter().any(|part| part.segment.path.is_none()) && self.folder.has_room();
        let mut untidy = Vec::new();
        let mut small = Vec::new();
        for part in &view.parts {
            let (pieces, shadowed): (Vec<_>, Vec<_>) = part.pieces.clone().map(|piece| piece as u32).partition(counts);
            let kept = Kept { part, weight: weight(&pieces), pieces };
            let is_unsaved = can_save_now && part.segment.path.is_none();
            if is_unsaved || shadowed.iter().any(is_removed) || weight(&shadowed) > kept.weight {
                untidy.push(kept);
            } else if kept.weight < self.segment_weight / 4 {
                small.push(kept);
            }
        }
        if small.len() > MAX_SMALL_SEGMENTS {
            // One that outweighs all the smaller ones waits, or each few messages would write it again.
            small.sort_by_key(|kept| Reverse(kept.weight));
            let outweighs_the_rest =
                |at: &usize| small[*at].weight > small[at + 1..].iter().map(|kept| kept.weight).sum();
            let waiting = (0..MAX_SMALL_SEGMENTS - 2).take_while(outweighs_the_rest).count();
            untidy.extend(small.drain(waiting..));
        }
        untidy
    }
}

/// The pieces of these segments, with those that follow one another joined. `None` if there is none.
fn merge(view: &View, group: &[Kept]) -> Option<Builder> {
    let mut pieces: Vec<_> = group.iter().flat_map(|kept| &kept.pieces).copied().collect();
    pieces.sort_by_key(|&piece| (view.pieces[piece as usize].session, view.stretch(piece).origin.version));
    let follows = |&earlier: &u32, &later: &u32| view.pieces[later as usize].previous == Some(earlier);
    let transcript = |piece: u32| view.segment(piece).transcript(view.stretch(piece));
    let mut builder = Builder::default();
    for run in pieces.chunk_by(follows) {
        let (first, last) = (run[0], run[run.len() - 1]);
        let mut joined = transcript(first);
        run[1..].iter().for_each(|&piece| joined.append(transcript(piece)));
        builder
            .add(Origin { follows: view.stretch(first).origin.follows, ..view.stretch(last).origin.clone() }, joined);
    }
    (!builder.is_empty()).then_some(builder)
}
