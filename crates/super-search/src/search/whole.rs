//! The docs that have every term as typed.

use super::matching::{Evidence, Fit, Matcher};
use super::rank::{self, Hits, Ranked, Tier};
use super::scope::{HIDDEN, Visible};
use crate::index::view::{Part, Place, View};
use crate::log::Role;
use crate::query::Term;

/// The most that each of these adds to a score, as a share of it.
const PROXIMITY_BOOST: f32 = 0.6;
const TITLE_BOOST: f32 = 0.25;
/// At this distance between two terms the boost is half.
const HALF_PROXIMITY: f32 = 24.0;
/// A shorter term lies inside many words, however rare it is as one.
const MIN_RARE_BYTES: usize = 4;
/// Counting a word such as `the` everywhere would take longer than the rest of a search.
const FILLER_RARITY: f32 = 0.3;

/// What one part has, before the terms' rarity is known.
#[derive(Default)]
struct Found {
    /// Their merit is as yet only the product of their boosts.
    docs: Vec<Ranked>,
    /// For each of `docs` and each term.
    strengths: Vec<f32>,
    /// For each term, how many docs in scope have it; `None` if the part had no candidate left to look it up for.
    frequencies: Vec<Option<usize>>,
}

/// One term in one doc.
#[derive(Clone, Copy, Default)]
struct Cell {
    evidence: Evidence,
    spots: u64,
}

pub fn find(view: &View, visible: &Visible, terms: &[Term]) -> Hits {
    if let [term] = terms {
        return rank::each_part(view, visible, |index, part, owners| {
            let mut matcher = Matcher::new(&part.segment, visible.layers, false);
            look_up(&mut matcher, term);
            rank::release(index, part);
            with_one_term(view, part, owners, &matcher)
        });
    }
    let mut found = rank::each_part(view, visible, |index, part, owners| {
        let found = with_every_term(view, visible, part, owners, terms);
        rank::release(index, part);
        found
    });
    if found.iter().any(|found| !found.docs.is_empty()) {
        let rarities = rarities(view, visible, terms, &found);
        let usual = rarities.iter().sum::<f32>() / 2.0;
        for Found { docs, strengths, .. } in &mut found {
            for (doc, strengths) in docs.iter_mut().zip(strengths.chunks(terms.len())) {
                doc.merit *=
                    strengths.iter().zip(&rarities).map(|(strength, rarity)| strength * rarity).sum::<f32>() / usual;
            }
        }
    }
    found.into_iter().map(|found| found.docs).collect()
}

fn look_up(matcher: &mut Matcher, term: &Term) {
    matcher.clear();
    term.patterns.iter().for_each(|pattern| matcher.add(pattern));
}

fn frequency(matcher: &Matcher, owners: &[u32]) -> usize {
    matcher.docs().filter(|&doc| owners[doc] != HIDDEN).count()
}

/// The usual query, which needs neither rarity nor proximity.
fn with_one_term(view: &View, part: &Part, owners: &[u32], matcher: &Matcher) -> Vec<Ranked> {
    if matcher.docs().next().is_none() {
        return Vec::new();
    }
    let priors = rank::priors(view, part);
    let spans = part.segment.spans();
    let boost = |session| if title_has(view, part, session, matcher) { 1.0 + TITLE_BOOST } else { 1.0 };
    let title_boosts: Vec<_> = part.sessions.clone().map(boost).collect();
    let hit = |doc: usize| {
        let session = owners[doc];
        let boost = priors[doc] * title_boosts[session as usize - part.sessions.start];
        let evidence = matcher.evidence(doc);
        let merit = 2.0 * boost * strength(evidence, spans[doc].length);
        Ranked::new(Place { session, doc: doc as u32 }, tier(evidence.fit), merit)
    };
    let mut hits = Vec::with_capacity(matcher.docs().len());
    hits.extend(matcher.docs().filter(|&doc| owners[doc] != HIDDEN).map(hit));
    hits
}

fn with_every_term(view: &View, visible: &Visible, part: &Part, owners: &[u32], terms: &[Term]) -> Found {
    let mut found = Found { frequencies: vec![None; terms.len()], ..Found::default() };
    let mut matcher = Matcher::new(&part.segment, visible.layers, true);
    // The likeliest to be rare first: in most parts a question runs out of candidates after two or three words.
    let mut order: Vec<_> = (0..terms.len()).collect();
    order.sort_by_cached_key(|&term| {
        let pattern = &terms[term].patterns[0];
        (terms[term].is_filler() || pattern.text.len() < MIN_RARE_BYTES, matcher.estimate(pattern))
    });

    // Each is a doc, and where its row starts in `table`, which has a place for each term.
    let mut candidates = Vec::<(usize, usize)>::new();
    let mut table = Vec::new();
    let mut in_titles = vec![0u16; part.sessions.len()];
    for (round, &term) in order.iter().enumerate() {
        look_up(&mut matcher, &terms[term]);
        found.frequencies[term] = Some(frequency(&matcher, owners));
        if round == 0 {
            candidates.extend(matcher.docs().filter(|&doc| owners[doc] != HIDDEN).zip((0..).step_by(terms.len())));
            table = vec![Cell::default(); candidates.len() * terms.len()];
        }
        candidates.retain(|&(doc, _)| matcher.evidence(doc).count > 0);
        if candidates.is_empty() {
            return found;
        }
        for &(doc, row) in &candidates {
            table[row + term] = Cell { evidence: matcher.evidence(doc), spots: matcher.spots(doc) };
        }
        for (count, session) in in_titles.iter_mut().zip(part.sessions.clone()) {
            *count += u16::from(title_has(view, part, session, &matcher));
        }
    }

    let priors = rank::priors(view, part);
    let spans = part.segment.spans();
    for (doc, row) in candidates {
        let row = &table[row..row + terms.len()];
        let session = owners[doc];
        let length = spans[doc].length;
        let in_title = f32::from(in_titles[session as usize - part.sessions.start]) / terms.len() as f32;
        let merit = priors[doc] * (1.0 + PROXIMITY_BOOST * closeness(row, length)) * (1.0 + TITLE_BOOST * in_title);
        let worst = row.iter().map(|cell| cell.evidence.fit).min().unwrap_or_default();
        found.docs.push(Ranked::new(Place { session, doc: doc as u32 }, tier(worst), merit));
        found.strengths.extend(row.iter().map(|cell| strength(cell.evidence, length)));
    }
    found
}

/// Counts the terms in the parts that gave up early too, or a rank would depend on how the index is laid out.
fn rarities(view: &View, visible: &Visible, terms: &[Term], found: &[Found]) -> Vec<f32> {
    let frequencies = rank::each_part(view, visible, |index, part, owners| {
        let mut matcher = None;
        let count = |(term, known): (&Term, &Option<usize>)| match known {
            Some(frequency) => *frequency,
            None if term.is_filler() => 0,
            None => {
                let matcher = matcher.get_or_insert_with(|| Matcher::new(&part.segment, visible.layers, false));
                look_up(matcher, term);
                frequency(matcher, owners)
            }
        };
        let frequencies: Vec<_> = terms.iter().zip(&found[index].frequencies).map(count).collect();
        matcher.inspect(|_| rank::release(index, part));
        frequencies
    });
    let rarity = |(index, term): (usize, &Term)| match term.is_filler() {
        true => FILLER_RARITY,
        false => rank::rarity(frequencies.iter().filter_map(|part| part.get(index)).sum(), visible.docs()),
    };
    terms.iter().enumerate().map(rarity).collect()
}

fn title_has(view: &View, part: &Part, session: usize, matcher: &Matcher) -> bool {
    let first = view.sessions[session].first_doc;
    matcher.evidence(first).fit > Fit::Pairs
        && part.segment.docs()[first].role() == Role::Title
        && !view.conversation(session).log.docs.is_empty()
}

fn tier(fit: Fit) -> Tier {
    match fit {
        Fit::Pinyin => Tier::Pinyin,
        Fit::Pairs => Tier::Pairs,
        _ => Tier::Literal,
    }
}

fn strength(Evidence { count, fit }: Evidence, length: u32) -> f32 {
    let exactness = match fit {
        Fit::StartOfWord => 0.6,
        Fit::InsideWord => 0.35,
        _ => 1.0,
    };
    exactness * rank::strength(count as f32, length)
}

/// From 0 to 1: how near each term stands to the one before it in the query.
fn closeness(terms: &[Cell], length: u32) -> f32 {
    let of_pair = |pair: &[Cell]| {
        let distance = (gap(pair[0].spots, pair[1].spots) as f32 + 0.5) * length as f32 / 64.0;
        HALF_PROXIMITY / (HALF_PROXIMITY + distance)
    };
    let placed = terms.windows(2).filter(|pair| pair[0].spots != 0 && pair[1].spots != 0);
    placed.map(of_pair).sum::<f32>() / (terms.len() - 1) as f32
}

/// The least distance from a bit of one set to a bit of the other.
fn gap(one: u64, other: u64) -> u32 {
    // Most often a term occurs once, and then the loop runs once.
    let (mut one, other) = if one & (one - 1) == 0 { (one, other) } else { (other, one) };
    let mut least = 64;
    while one != 0 {
        let bit = one.trailing_zeros();
        least = least.min((other >> bit).trailing_zeros()).min((other << (63 - bit)).leading_zeros());
        one &= one - 1;
    }
    least
}
