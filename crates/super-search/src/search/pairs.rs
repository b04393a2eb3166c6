//! When a Chinese run counts as found although other characters lie within it.

use std::ops::Range;

use crate::query::pattern::PAIR_SLACK;

/// Takes the sorted positions of each of a run's adjacent pairs. Returns where the run stands whole, and the other
/// spans in which pairs cover all its characters. `text_at` tells apart the texts that positions lie in.
pub fn matches(pairs: &[Vec<u32>], text_at: impl Fn(u32) -> usize) -> (Vec<u32>, Vec<Range<u32>>) {
    let characters = pairs.len() + 1;
    let reach = (characters + PAIR_SLACK) as u32;
    let mut whole = Vec::new();
    let mut covered = Vec::<Range<u32>>::new();
    // For each pair, its first position that can still matter.
    let mut rest: Vec<&[u32]> = pairs.iter().map(Vec::as_slice).collect();
    // And its first at or after where it stands in the whole run.
    let mut ahead = rest.clone();
    let mut near: Vec<(u32, usize)> = Vec::new();
    let mut counts = vec![0u32; characters];
    // Only the first pair covers the first character, so every match has one.
    for &anchor in &pairs[0] {
        let mut is_whole = true;
        for (pair, (positions, ahead)) in rest.iter_mut().zip(&mut ahead).enumerate() {
            skip_below(positions, (anchor + 2).saturating_sub(reach));
            skip_below(ahead, anchor + pair as u32);
            is_whole &= ahead.first() == Some(&(anchor + pair as u32));
        }
        let is_near = |position: &&u32| **position + 2 <= anchor + reach;
        if is_whole {
            whole.push(anchor);
        } else if rest[pairs.len() - 1].first().is_some_and(|position| is_near(&position)) {
            near.clear();
            for (pair, positions) in rest.iter().enumerate() {
                near.extend(positions.iter().take_while(is_near).map(|&position| (position, pair)));
            }
            let text = text_at(anchor);
            near.retain(|&(position, _)| text_at(position) == text);
            near.sort_unstable();
            covered.extend(narrowest(&near, &mut counts).filter(|span| span.end - span.start <= reach));
        }
    }
    (whole, covered)
}

fn skip_below(positions: &mut &[u32], least: u32) {
    while positions.first().is_some_and(|&position| position < least) {
        *positions = &positions[1..];
    }
}

/// The shortest span in which these `(position, pair)` cover every character. `counts` has a place for each.
fn narrowest(pairs: &[(u32, usize)], counts: &mut [u32]) -> Option<Range<u32>> {
    counts.fill(0);
    let mut missing = counts.len();
    let mut first = 0;
    let mut best = None::<Range<u32>>;
    for &(position, pair) in pairs {
        for count in &mut counts[pair..pair + 2] {
            missing -= usize::from(*count == 0);
            *count += 1;
        }
        while missing == 0 {
            let (start, pair) = pairs[first];
            best = best.into_iter().chain(std::iter::once(start..position + 2)).min_by_key(ExactSizeIterator::len);
            for count in &mut counts[pair..pair + 2] {
                *count -= 1;
                missing += usize::from(*count == 0);
            }
            first += 1;
        }
    }
    best
}
