//! How well a replay went.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::infer::facts::{Kind, Row};

/// A note is right only by its first files, since a reader stops there.
pub const SCORED_NAMES: usize = 3;

/// Of a replay that shows one file of each commit.
#[derive(Default)]
pub struct EditMeasures {
    multi: u32,
    single: u32,
    /// Multi-file commits with a note.
    spoke: u32,
    false_alarms: u32,
    /// Notes with a right name.
    hits: u32,
    names: u32,
    right_names: u32,
    companions: u32,
}

impl EditMeasures {
    /// `companions` are the commit's other files that existed before it.
    pub fn add(&mut self, names: &[&str], companions: &[&str], is_multi_file: bool) {
        let right = names.iter().filter(|name| companions.contains(name)).count() as u32;
        if is_multi_file {
            self.multi += 1;
            self.spoke += u32::from(!names.is_empty());
        } else {
            self.single += 1;
            self.false_alarms += u32::from(!names.is_empty());
        }
        self.hits += u32::from(right > 0);
        self.names += names.len() as u32;
        self.right_names += right;
        self.companions += companions.len() as u32;
    }

    /// Each measure's key, label, meaning, and its share; `None` where there was nothing to count.
    fn rows(&self) -> [(&'static str, &'static str, &'static str, Option<f64>); 6] {
        [
            ("feedback", "speaks", "of multi-file commits get a note", share(self.spoke, self.multi)),
            ("hit@3", "right", "of notes have a right file in their first three", share(self.hits, self.notes())),
            ("false", "false alarms", "of single-file commits get a note", share(self.false_alarms, self.single)),
            ("precision", "precision", "of those first three names are right", share(self.right_names, self.names)),
            ("recall", "recall", "of the commits' other files are named", share(self.right_names, self.companions)),
            ("caught", "caught", "of multi-file commits get a right name", share(self.hits, self.multi)),
        ]
    }

    fn notes(&self) -> u32 {
        self.spoke + self.false_alarms
    }

    fn commits(&self) -> u32 {
        self.multi + self.single
    }

    pub fn json(&self) -> Value {
        let counts = [("notes", self.notes()), ("multi", self.multi), ("single", self.single)]
            .map(|(key, count)| (key, json!(count)));
        self.rows().map(|(key, _, _, share)| (key, json!(share))).into_iter().chain(counts).collect()
    }

    pub fn table(&self) -> String {
        let row = |(_, label, meaning, share): (_, &str, &str, Option<f64>)| {
            format!("\n{label:<13}{:>6}  {meaning}", percent(share))
        };
        let head = format!(
            "{} commits: {} of several files, {} of one. {} notes.\n",
            self.commits(),
            self.multi,
            self.single,
            self.notes()
        );
        head + &self.rows().map(row).concat()
    }
}

/// What a note would say.
#[derive(Default)]
pub struct Notes {
    pub rows: Vec<Row>,
    /// The files that it names, in its order.
    pub facts_alone: Vec<String>,
    pub with_history: Vec<String>,
}

impl Notes {
    /// As if it named only the wanted files.
    pub fn only(mut self, is_wanted: fn(&str) -> bool) -> Self {
        self.rows.retain(|row| row.facts.iter().any(|fact| is_wanted(&fact.path)));
        self.facts_alone.retain(|path| is_wanted(path));
        self.with_history.retain(|path| is_wanted(path));
        self
    }
}

pub fn names_any(row: &Row, paths: &[&str]) -> bool {
    row.facts.iter().any(|fact| paths.contains(&fact.path.as_str()))
}

/// Of a replay that shows each commit with a part left out, and then whole.
#[derive(Default)]
pub struct TurnMeasures {
    commits: u32,
    facts_alone: TurnCounts,
    with_history: TurnCounts,
    kinds: BTreeMap<Kind, KindCounts>,
}

#[derive(Default)]
struct TurnCounts {
    spoke: u32,
    right: u32,
    false_alarms: u32,
}

/// The rows of one kind of fact, in the notes for commits with a part left out.
#[derive(Default)]
struct KindCounts {
    rows: u32,
    right: u32,
}

impl TurnMeasures {
    pub fn add(&mut self, left_out: &[&str], for_part: &Notes, for_whole: &Notes) {
        self.commits += 1;
        self.facts_alone.add(left_out, &for_part.facts_alone, &for_whole.facts_alone);
        self.with_history.add(left_out, &for_part.with_history, &for_whole.with_history);
        for row in &for_part.rows {
            let counts = self.kinds.entry(row.facts[0].kind).or_default();
            counts.rows += 1;
            counts.right += u32::from(names_any(row, left_out));
        }
    }

    pub fn json(&self) -> Value {
        let measures = |counts: &TurnCounts| {
            let [speaks, right, false_alarms, named] = counts.shares(self.commits);
            json!({"speaks": speaks, "right": right, "falseAlarms": false_alarms, "named": named})
        };
        let of_kind = |(kind, counts): (&Kind, &KindCounts)| {
            let KindCounts { rows, right } = *counts;
            (kind.to_string(), json!({"count": rows, "right": right, "precision": share(right, rows)}))
        };
        json!({
            "commits": self.commits,
            "factsAlone": measures(&self.facts_alone),
            "withHistory": measures(&self.with_history),
            "kinds": self.kinds.iter().map(of_kind).collect::<Value>(),
        })
    }

    /// `commits` says which commits were shown, and `part` what was left out of each.
    pub fn table(&self, commits: &str, part: &str) -> String {
        let rows = [
            ("speaks", format!("of commits get a note with {part} left out")),
            ("right", "of those notes have what was left out in their first three files".into()),
            ("false alarms", "of whole commits get a note".into()),
            ("named", "of commits get a right note".into()),
        ];
        let facts_alone = self.facts_alone.shares(self.commits).map(percent);
        let with_history = self.with_history.shares(self.commits).map(percent);
        let mut table = format!("{} commits of {commits}.\n\n{:13}facts alone  with history", self.commits, "");
        for (number, (label, meaning)) in rows.iter().enumerate() {
            table += &format!("\n{label:<13}{:>11}{:>14}  {meaning}", facts_alone[number], with_history[number]);
        }
        if !self.kinds.is_empty() {
            table += &format!("\n\n{:<13}{:>11}{:>14}", "kind of fact", "count", "precision");
        }
        for (kind, &KindCounts { rows, right }) in &self.kinds {
            table += &format!("\n{:<13}{rows:>11}{:>14}", kind.to_string(), percent(share(right, rows)));
        }
        table
    }
}

impl TurnCounts {
    fn add(&mut self, left_out: &[&str], for_part: &[String], for_whole: &[String]) {
        self.spoke += u32::from(!for_part.is_empty());
        self.right += u32::from(for_part.iter().take(SCORED_NAMES).any(|path| left_out.contains(&path.as_str())));
        self.false_alarms += u32::from(!for_whole.is_empty());
    }

    fn shares(&self, commits: u32) -> [Option<f64>; 4] {
        let Self { spoke, right, false_alarms } = *self;
        [share(spoke, commits), share(right, spoke), share(false_alarms, commits), share(right, commits)]
    }
}

/// `None` where there was nothing to count.
fn share(part: u32, whole: u32) -> Option<f64> {
    (whole > 0).then(|| f64::from(part) / f64::from(whole))
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}
