//! Reads the best hits, and raises those that have the query's words together and in its order.

use foldhash::HashMap;
use memchr::memmem;
use rayon::prelude::*;

use super::DEFAULT_RADIUS;
use super::order::{self, Hits};
use super::passage::Marked;
use super::weights::{BEST_HITS, IN_ORDER_BOOST, TOGETHER_BOOST};
use crate::index::view::{Place, View};
use crate::query::Query;
use crate::text::fold::fold;
use crate::text::tokens;

/// Of a longer message only the start is read.
const MAX_BYTES: usize = 64 << 10;

pub fn raise_best(view: &View, query: &Query, hits: &mut Hits) {
    if query.terms.len() < 2 {
        return;
    }
    let asked = fold(&query.text);
    let tokens: Vec<_> = tokens(&asked).collect();
    // Words such as `the` count here, and marks too: they are what tells one error from a like one.
    let pairs: Vec<_> =
        tokens.windows(2).map(|pair| &asked[pair[0].start..pair[1].start + pair[1].text.len()]).collect();
    let subjects = query.typed_terms().filter(|term| term.weighs || !term.is_filler()).count();
    let boost = |place: Place| {
        let text = view.doc(place).text();
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let folded = fold(text);
        let in_order = pairs.iter().filter(|pair| memmem::find(folded.as_bytes(), pair.as_bytes()).is_some()).count();
        let (_, together) = Marked::new(text, &query.terms, false).best(DEFAULT_RADIUS);
        let share = |count: usize, of: usize| count.min(of) as f32 / of.max(1) as f32;
        (place, 1.0 + TOGETHER_BOOST * share(together, subjects) + IN_ORDER_BOOST * share(in_order, pairs.len()))
    };
    let best = order::leaders(view, hits, BEST_HITS);
    let least = best.iter().map(|hit| hit.merit).fold(f32::MAX, f32::min);
    let boosts: HashMap<_, _> = best.par_iter().map(|hit| boost(hit.place)).collect::<Vec<_>>().into_iter().collect();
    for hit in hits.iter_mut().flatten().filter(|hit| hit.merit >= least) {
        hit.merit *= boosts.get(&hit.place).unwrap_or(&1.0);
    }
}
