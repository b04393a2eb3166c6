//! Which of QMD's results are listed.
//!
//! QMD ranks something first for any question, and its scores are only ranks, so nothing shows that a file is beside
//! the point. The best by meaning and the best by keyword are therefore always listed. Any other file is of the tail,
//! unless two rankings agree on it.

/// The larger it is, the less a first place outweighs two good ones.
const RANK_DAMPING: f64 = 2.0;

/// The best by meaning and the best by keyword.
const KINDS_OF_BEST: usize = 2;

/// Files, by their numbers, best first.
pub type Ranks = Vec<usize>;

/// Up to `limit` files, or one of each kind of best if that is more: those to list, and then the tail.
pub fn choose(rankings: &[Ranks], bests: &[usize], min_score: f64, limit: usize) -> (Ranks, Ranks) {
    let ranks = |file: usize| {
        let places = rankings.iter().filter_map(move |ranking| ranking.iter().position(|&other| other == file));
        places.map(|place| place as f64 + 1.0)
    };
    // A lone ranking has none to agree with.
    let needed = rankings.iter().filter(|ranking| !ranking.is_empty()).count().min(2);
    let is_agreed = |file: usize| ranks(file).filter(|rank| (100.0 / rank).round() >= min_score).count() >= needed;
    let merit = |file: usize| ranks(file).map(|rank| 1.0 / (RANK_DAMPING + rank)).sum::<f64>();
    let by_merit = |a: &usize, b: &usize| merit(*b).total_cmp(&merit(*a));

    let mut others = rankings.concat();
    others.sort_by(by_merit);
    others.sort_by_key(|&file| !is_agreed(file));
    let mut chosen = Ranks::new();
    for (place, &file) in bests.iter().chain(&others).enumerate() {
        let is_promised = place < bests.len().min(KINDS_OF_BEST);
        if (is_promised || chosen.len() < limit) && !chosen.contains(&file) {
            chosen.push(file);
        }
    }
    chosen.sort_by(by_merit);
    chosen.into_iter().partition(|file| bests.contains(file) || is_agreed(*file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tail_is_left_out() {
        for (rankings, limit, expected, why) in [
            ("012 345", 4, "03 14", "the first by meaning needs no keyword"),
            ("01234 56 534", 4, "530 4", "two rankings have 3 among their first four"),
            ("0123 3210", 2, "03 ", "the bests come before those that are agreed on"),
            ("012 345", 1, "03 ", "both bests, whatever the limit"),
            ("012 045", 1, "0 ", "one file is both"),
            ("012345 ", 5, "0123 4", "a lone ranking"),
        ] {
            let rankings: Vec<Ranks> =
                rankings.split(' ').map(|files| files.bytes().map(|file| usize::from(file - b'0')).collect()).collect();
            let bests: Vec<_> = rankings[..2].iter().filter_map(|ranking| ranking.first().copied()).collect();
            let (listed, tail) = choose(&rankings, &bests, 25.0, limit);
            let written = |files: Ranks| files.iter().map(usize::to_string).collect::<String>();
            assert_eq!(format!("{} {}", written(listed), written(tail)), expected, "{why}");
        }
    }
}
