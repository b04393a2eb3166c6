//! Finds the word that a mistyped one stands for.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::lookup::Lookup;
use crate::answers::Mended;
use crate::query::Query;
use crate::query::pattern::{Kind, Pattern};
use crate::query::terms::{Reach, Spelling, Term};
use crate::text::words::{Typo, is_in_dictionary};

/// Each takes a pass over every vocabulary. A query with more unknown words is not about this history.
const MAX_MENDED: usize = 4;
/// Each takes a lookup to see whether it is in scope.
const MAX_CANDIDATES: usize = 8;

/// Gives a spelling that is in scope to each word that is no English and is nowhere in the history. Returns them, each
/// with the index of its term.
pub fn mend<'a>(query: &mut Query, in_scope: Lookup, history: impl Fn() -> Lookup<'a>) -> Vec<(usize, Mended)> {
    let mut mended = Vec::new();
    let mut tries = 0;
    for (index, term) in query.terms.iter_mut().enumerate().filter(|(index, term)| term.weighs && term.source == *index)
    {
        for spelling in term.spellings.clone() {
            let Some(typed) = spelling.forms.as_ref().map(|forms| forms.word.clone()) else { continue };
            let Some(typo) = Typo::new(&typed).filter(|_| tries < MAX_MENDED && !in_scope.has(&[just(&typed)])) else {
                continue;
            };
            let mut any_form = term.clone();
            any_form
                .spellings
                .retain(|other| *other == spelling || (other.reach == Reach::Near && other.forms.is_none()));
            if history().has(&[any_form]) {
                continue;
            }
            tries += 1;
            if let Some(used) = likeliest(in_scope, &typo).filter(|_| !is_in_dictionary(&typed)) {
                term.spellings.push(Spelling::near(&used));
                mended.push((index, Mended { typed, used }));
            }
        }
    }
    mended
}

fn just(word: &str) -> Term {
    Term::any_of([Pattern::whole_words(word, Kind::Fixed)])
}

/// The word with the fewest edits, and of those the commonest.
fn likeliest(lookup: Lookup, typo: &Typo) -> Option<String> {
    let by_part = lookup.view.parts.par_iter().flat_map_iter(|part| {
        let words = lookup.visible.vocabulary(part).words().filter(|token| typo.may_mean(token));
        words.filter_map(|token| str::from_utf8(token).ok()).filter_map(|word| Some((word, typo.edits_to(word)?)))
    });
    let edits: HashMap<_, _> = by_part.collect::<Vec<_>>().into_iter().collect();
    let mut nearest: Vec<_> = edits.into_iter().map(|(word, edits)| (edits, word)).collect();
    nearest.sort_unstable();
    let is_as_near = |(one, _): &(usize, &str), (other, _): &(usize, &str)| one == other;
    nearest.chunk_by(is_as_near).find_map(|alike| {
        let uses =
            |word: &str| lookup.find(&[just(word)], None).iter().map(|found| found.whole.docs.len()).sum::<usize>();
        let counted = alike.iter().take(MAX_CANDIDATES).map(|&(_, word)| (uses(word), Reverse(word)));
        counted.filter(|(uses, _)| *uses > 0).max().map(|(_, Reverse(word))| word.to_owned())
    })
}
