//! How well a replay went.

use serde_json::{Value, json};

#[derive(Default)]
pub struct Measures {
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

impl Measures {
    /// `companions` are the commit's other files that existed before it.
    pub fn add(&mut self, names: &[&str], companions: &[&str], is_multi_file: bool) {
        let right = names.iter().filter(|name| companions.contains(name)).count() as u32;
        let (commits, notes) =
            if is_multi_file { (&mut self.multi, &mut self.spoke) } else { (&mut self.single, &mut self.false_alarms) };
        *commits += 1;
        *notes += u32::from(!names.is_empty());
        self.hits += u32::from(right > 0);
        self.names += names.len() as u32;
        self.right_names += right;
        self.companions += companions.len() as u32;
    }

    /// Each measure's key, label, meaning, and its share; `None` where there was nothing to count.
    fn rows(&self) -> [(&'static str, &'static str, &'static str, Option<f64>); 6] {
        let share = |part: u32, whole: u32| (whole > 0).then(|| f64::from(part) / f64::from(whole));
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

    pub fn commits(&self) -> u32 {
        self.multi + self.single
    }

    pub fn json(&self) -> Value {
        let counts = [("notes", self.notes()), ("multi", self.multi), ("single", self.single)]
            .map(|(key, count)| (key, json!(count)));
        self.rows().map(|(key, _, _, share)| (key, json!(share))).into_iter().chain(counts).collect()
    }

    pub fn table(&self) -> String {
        let row = |(_, label, meaning, share): (_, &str, &str, Option<f64>)| {
            format!("\n{label:<13}{:>6}  {meaning}", share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share)))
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
