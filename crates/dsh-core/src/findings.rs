//! What a turn has left broken, and how much of that the model has been told.
//!
//! A finding is *open* for as long as it holds. Its place is told once, by whichever plugin knows first. When some
//! findings are mended and others are not, the rest are named again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::text;

const LINE_CHARS: usize = 200;
const MAX_NAMED: usize = 12;
const MAX_SHARED_PLACES: usize = 1000;

/// Something that is wrong on one line of a file.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The file and the line's text, which stay the same while lines move.
    place: String,
    problem: String,
    label: String,
}

impl Finding {
    /// `file` is a real path, and `line` the text of the line. `problem` tells it from others on that line, and `label`
    /// is the place as the model should read it, such as `src/cart.py:5`.
    pub fn new(file: &Path, line: &str, problem: impl Into<String>, label: &str) -> Self {
        let line = text::clip(text::without_bom(line).trim(), LINE_CHARS);
        let place = format!("{}\n{line}", file.display());
        Self { place, problem: problem.into(), label: text::one_line(label, LINE_CHARS) }
    }
}

/// Place, problem, and which one it is of those that are alike.
type Id = (String, String, usize);

/// What to tell the model now.
#[derive(Debug, Default)]
pub struct Review {
    /// For each finding, whether neither this plugin nor another has told it.
    pub is_untold: Vec<bool>,
    /// For each, whether it is this plugin's to name, since no other has told its place first.
    pub is_ours: Vec<bool>,
    /// If something has been mended: a line that names what was told, and still holds.
    pub reminder: Option<String>,
    pub(crate) has_mended: bool,
}

/// One plugin's open findings in one turn.
#[derive(Default)]
pub(crate) struct Findings {
    open: BTreeMap<Id, Open>,
    /// The places of other plugins' open findings.
    pub told_by_others: HashSet<String>,
}

struct Open {
    label: String,
    is_told: bool,
    /// It was among those last reviewed. If not, it may have been mended since.
    is_confirmed: bool,
}

impl Findings {
    pub fn review(&mut self, holding: &[Finding], is_all: bool) -> Review {
        let ids = ids(holding);
        let count = self.open.len();
        if is_all {
            let holding: HashSet<_> = ids.iter().collect();
            self.open.retain(|id, _| holding.contains(id));
        }
        let has_mended = self.open.len() < count;
        self.open.values_mut().for_each(|open| open.is_confirmed = false);
        let mut is_untold = Vec::new();
        let mut is_ours = Vec::new();
        for (id, finding) in ids.into_iter().zip(holding) {
            let open = self.open.entry(id).or_insert(Open { label: String::new(), is_told: false, is_confirmed: true });
            open.is_confirmed = true;
            open.label.clone_from(&finding.label);
            let is_anothers = self.told_by_others.contains(&finding.place);
            is_untold.push(!open.is_told && !is_anothers);
            is_ours.push(open.is_told || !is_anothers);
        }
        let rest = self.labels(|open| open.is_told);
        let reminder =
            (has_mended && !rest.is_empty()).then(|| format!("Still open: {}.", text::brief_list(rest, MAX_NAMED)));
        Review { is_untold, is_ours, reminder, has_mended }
    }

    pub fn mark_told(&mut self, holding: &[Finding], is_told: impl Fn(usize) -> bool) {
        for (_, id) in ids(holding).iter().enumerate().filter(|(number, _)| is_told(*number)) {
            if let Some(open) = self.open.get_mut(id) {
                open.is_told = true;
            }
        }
    }

    pub fn forget_told(&mut self) {
        self.open.values_mut().for_each(|open| open.is_told = false);
    }

    /// For the other plugins.
    pub fn told_places(&self) -> Vec<String> {
        let told = self.open.iter().filter(|(_, open)| open.is_told);
        told.map(|((place, ..), _)| place.clone()).take(MAX_SHARED_PLACES).collect()
    }

    /// For the person: all that is open, unless another plugin has it too.
    pub fn left_open(&self) -> Vec<String> {
        let own = self.open.iter().filter(|((place, ..), open)| open.is_told || !self.told_by_others.contains(place));
        in_order(own.filter(|(_, open)| open.is_confirmed).map(|(_, open)| open.label.clone()).collect())
    }

    fn labels(&self, is_wanted: impl Fn(&Open) -> bool) -> Vec<String> {
        in_order(self.open.values().filter(|open| is_wanted(open)).map(|open| open.label.clone()).collect())
    }
}

fn ids(findings: &[Finding]) -> Vec<Id> {
    let mut counts = HashMap::<(&str, &str), usize>::new();
    let mut ids = Vec::new();
    for Finding { place, problem, .. } in findings {
        let count = counts.entry((place, problem)).or_default();
        ids.push((place.clone(), problem.clone(), *count));
        *count += 1;
    }
    ids
}

/// By file and line, each once.
fn in_order(mut labels: Vec<String>) -> Vec<String> {
    labels.sort_by_cached_key(|label| {
        let (file, line) = label.rsplit_once(':').unwrap_or((label, ""));
        (file.to_owned(), line.parse::<usize>().ok())
    });
    labels.dedup();
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a line of one file, with the same problem.
    fn holding(lines: &str) -> Vec<Finding> {
        let finding = |(number, line)| Finding::new(Path::new("/a.py"), line, "gone", &format!("a.py:{}", number + 9));
        lines.split_whitespace().enumerate().map(finding).collect()
    }

    /// What is told in full, and then the reminder.
    fn step(findings: &mut Findings, lines: &str, is_all: bool) -> String {
        let review = findings.review(&holding(lines), is_all);
        findings.mark_told(&holding(lines), |number| review.is_untold[number]);
        let untold = lines.split_whitespace().zip(&review.is_untold).filter(|(_, is_untold)| **is_untold);
        untold.map(|(line, _)| line).chain(review.reminder.as_deref()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_finding_is_told_once_and_named_again_when_another_is_mended() {
        let mut findings = Findings::default();
        for (lines, is_all, expected) in [
            ("a", false, "a"),
            ("a b b", true, "b b"),
            ("c a b b", true, "c"),
            ("c", false, ""),
            ("a b", true, "Still open: a.py:9, a.py:10."),
            ("a b", true, ""),
            ("", true, ""),
            ("a", true, "a"),
        ] {
            assert_eq!(step(&mut findings, lines, is_all), expected, "{lines}");
        }
        assert_eq!(findings.left_open(), ["a.py:9"]);
    }

    #[test]
    fn a_place_is_left_to_the_plugin_that_has_told_it_for_as_long_as_that_holds() {
        let [mut first, mut second] = [Findings::default(), Findings::default()];
        step(&mut first, "a", true);
        second.told_by_others = first.told_places().into_iter().collect();
        assert_eq!(step(&mut second, "b a", true), "b");
        assert_eq!(second.left_open(), ["a.py:9"]);
        second.told_by_others.clear();
        assert_eq!(step(&mut second, "b a", true), "a");
    }
}
