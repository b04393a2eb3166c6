//! What the tool and the terminal both say about a result.

use dsh_core::text::one_line;

use crate::answers::{Anchor, Reading, Results};
use crate::log::Role;
use crate::query::period::{Period, shown};

pub fn author(anchor: &Anchor) -> String {
    if anchor.report { "Subagent's report".to_owned() } else { format!("{:?}", anchor.role) }
}

/// How much was in scope.
pub fn searched(results: &Results) -> String {
    match results.messages {
        0 if results.searched > 0 => format!("{} entries", results.searched),
        messages => format!("{messages} messages"),
    }
}

pub fn mended(results: &Results) -> Option<String> {
    let words: Vec<_> = results.mended.iter().map(|word| format!("\"{}\" for \"{}\"", word.used, word.typed)).collect();
    (!words.is_empty()).then(|| format!("Showing results with {}.", words.join(" and ")))
}

/// A sentence for each thing that was not simply taken as it was typed. `literal` is how the caller has it as typed.
pub fn readings(readings: &[Reading], left_out: usize, literal: &str) -> Vec<String> {
    let day = |time: i64| shown(time, "%Y-%m-%d");
    let moment = |time: i64| shown(time, "%Y-%m-%d %H:%M");
    let mut sentences = Vec::new();
    let mut excluded = Vec::new();
    for reading in readings {
        match reading {
            Reading::Period { text, after, before } => {
                let (first, last) = (day(*after), day(before - 1));
                let days = if first == last { first } else { format!("{first} to {last}") };
                sentences.push(format!(
                    "\"{text}\" was read as {days}, whose hits come first; {literal} takes it as words."
                ));
            }
            Reading::After { text, time } => {
                sentences.push(format!("After \"{text}\" was read as from {} on.", moment(*time)))
            }
            Reading::Before { text, time } => {
                sentences.push(format!("Before \"{text}\" was read as before {}.", moment(*time)))
            }
            Reading::Excluded { text } => excluded.push(text.as_str()),
            Reading::Literal { text } if text == "\"" => sentences.push(
                "The quotes were taken as pasted text, so a near match need not have what is in them.".to_owned(),
            ),
            Reading::Literal { text } => sentences.push(format!("{text} was taken as a flag, not an exclusion.")),
        }
    }
    if !excluded.is_empty() {
        let words = excluded.iter().map(|word| &word[1..]).collect::<Vec<_>>().join(", ");
        sentences.push(format!("Left out: {left_out} with {words}. To look for a flag, use {literal}."));
    }
    sentences.dedup();
    sentences.iter().map(|sentence| one_line(sentence, usize::MAX)).collect()
}

/// Says that no hit is whole.
pub fn loose(results: &Results) -> Option<String> {
    let how = if results.mended.is_empty() { "" } else { " as typed" };
    results.loose.then(|| format!("No message has every term{how}; these are near matches."))
}

/// The days that the query names, if they had no hit and so were taken as words.
pub fn unread_days(results: &Results) -> Option<&str> {
    let is_read = results.readings.iter().any(|reading| matches!(reading, Reading::Period { .. }));
    Period::named_in(&results.query).filter(|_| !is_read).map(|(_, words)| &results.query[words])
}

/// As the `role` argument takes them.
pub fn roles(roles: &[Role]) -> String {
    roles.iter().map(|&role| Role::NAMES[role as usize]).collect::<Vec<_>>().join(",")
}
