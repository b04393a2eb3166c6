//! What the model reads about new errors.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use dsh_core::{Note, text};
use regex::{Captures, Regex};

use super::novelty::Error;
use crate::languages::Languages;
use crate::place::Place;
use crate::words;

const MAX_LINES: usize = 15;
const PLACES_OF_A_LINE: usize = 5;
const MESSAGE_CHARS: usize = 300;
const QUOTE_CHARS: usize = 60;
const PATH_CHARS: usize = 300;

/// Something that is not checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gap {
    /// With the reason,
    Language(Languages, &'static str),
    /// here too.
    File(PathBuf, &'static str),
    Other(String),
}

pub(super) struct Draft {
    /// Of the places with errors.
    pub count: usize,
    pub lines: Vec<String>,
}

impl Draft {
    /// Lists the errors that are chosen. Those with the same message are one line.
    pub fn new(errors: &[Error], is_chosen: &[bool], place: &Place) -> Self {
        let mut alike = Vec::<(String, Vec<String>)>::new();
        for (error, _) in errors.iter().zip(is_chosen).filter(|(_, is_chosen)| **is_chosen) {
            let (message, at) = (message(error), at(error, place));
            match alike.iter_mut().find(|(known, _)| *known == message) {
                Some((_, places)) if places.last() == Some(&at) => {}
                Some((_, places)) => places.push(at),
                None => alike.push((message, vec![at])),
            }
        }
        let line = |(message, places): &(String, Vec<String>)| match places.len() {
            1 => format!("- {}: {message}", some_of(places)),
            count => format!("- {}: {message} ({count} times)", some_of(places)),
        };
        let mut lines: Vec<_> = alike.iter().take(MAX_LINES).map(line).collect();
        let unlisted: usize = alike.iter().skip(MAX_LINES).map(|(_, places)| places.len()).sum();
        if unlisted > 0 {
            lines.push(format!("- and {unlisted} more"));
        }
        Self { count: alike.iter().map(|(_, places)| places.len()).sum(), lines }
    }

    pub fn into_note(self) -> Option<Note> {
        let first = self.lines.first()?;
        if self.count == 0 {
            let summary = first.split(':').next().unwrap_or_default().to_lowercase();
            return Some(Note::reminder(summary, self.lines.join("\n")));
        }
        let heading = format!("The language server reports {} after your edits:", self.summary());
        Some(Note::reminder(self.summary(), format!("{heading}\n{}", self.lines.join("\n"))))
    }

    pub fn into_final_note(self) -> Option<Note> {
        if self.count == 0 {
            let lines = (!self.lines.is_empty()).then(|| self.lines.join("\n"))?;
            let heading = "Before you finish, check this in another way, or say that it is not checked:";
            return Some(Note::reminder("not checked for errors", format!("{heading}\n{lines}")));
        }
        let heading = "Before you finish, mend these errors of this turn, or say why they should stay:";
        Some(Note::reminder(self.summary(), format!("{heading}\n{}", self.lines.join("\n"))))
    }

    fn summary(&self) -> String {
        if self.count == 1 { "1 new error".to_owned() } else { format!("{} new errors", self.count) }
    }
}

/// Such as `src/cart.py:5`.
pub(super) fn at(error: &Error, place: &Place) -> String {
    format!("{}:{}", name(&error.file, place), error.diagnostic.range.start.line + 1)
}

/// A line for each reason.
pub(super) fn not_checked(gaps: &[Gap], place: &Place) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for gap in gaps {
        let (what, reason) = match gap {
            Gap::Language(language, reason) => (format!("{} code", language.names()), format!(" ({reason})")),
            Gap::File(file, reason) => (name(file, place), format!(" ({reason})")),
            Gap::Other(what) => (what.clone(), String::new()),
        };
        by_reason.entry(reason).or_default().push(what);
    }
    by_reason.iter().map(|(reason, what)| format!("Not checked for errors: {}{reason}.", some_of(what))).collect()
}

fn name(file: &Path, place: &Place) -> String {
    text::one_line(&place.for_model(file), PATH_CHARS)
}

fn some_of(all: &[String]) -> String {
    let named = all[..all.len().min(PLACES_OF_A_LINE)].join(", ");
    if all.len() > PLACES_OF_A_LINE { named + ", …" } else { named }
}

static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\B(?:'.+?'|".+?"|`.+?`)\B"#).unwrap());

/// Long types are cut, so that what is wrong with them is not.
fn message(error: &Error) -> String {
    let cut = |quoted: &Captures| match text::clip(&quoted[0], QUOTE_CHARS) {
        clipped if clipped == quoted[0] => clipped.into_owned(),
        clipped => format!("{clipped}{}", &quoted[0][..1]),
    };
    let mut lines = error.diagnostic.message.lines();
    let first = lines.next().unwrap_or_default();
    let mut message = QUOTED.replace_all(first, cut).into_owned();
    // The last line is the most exact, and is needed where the first has lost its types or names none.
    if let Some(last) = lines.next_back().filter(|_| message != first || first.contains("overload")) {
        message = format!("{message} {}", QUOTED.replace_all(last.trim(), cut));
    }
    if first.ends_with(':') {
        message = error.diagnostic.message.replace("\n- ", " ");
    }
    // rust-analyzer often leaves it to the editor to show what it means.
    let is_name = error.subject.split("::").all(|part| !part.is_empty() && part.chars().all(words::is_letter));
    if is_name && error.diagnostic.source.as_deref() == Some("rust-analyzer") && !message.contains(['`', ':']) {
        message = format!("{message}: `{}`", error.subject);
    }
    let message = text::one_line(message.trim_end_matches(" (fix available)"), MESSAGE_CHARS);
    match error.followers {
        0 => message,
        count => format!("{message} (and {count} more in this file that may follow from it)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::novelty::tests::errors;

    #[test]
    fn many_alike_are_one_line() {
        let text = format!("Cart\nb! b!\n{}", "a!\n".repeat(7));
        let place = Place { root: "/shop".into(), cwd: "/shop/src".into() };
        let mut draft = Draft::new(&errors("/shop/src/x\n.py", &text, &text), &[true; 9], &place);
        let gaps = ["/shop/a.js", "/shop/src/b.js"].map(|file| Gap::File(file.into(), "it is written in Flow"));
        draft.lines.extend(not_checked(&gaps, &place));
        let expected = "<system-reminder>\nThe language server reports 8 new errors after your edits:\n\
                        - x .py:2: Cart has no b!\n\
                        - x .py:3, x .py:4, x .py:5, x .py:6, x .py:7, …: Cart has no a! (7 times)\n\
                        Not checked for errors: ../a.js, b.js (it is written in Flow).\n</system-reminder>";
        assert_eq!(draft.into_note().unwrap().text(), expected);
    }

    #[test]
    fn a_turn_ends_in_silence_only_if_all_was_checked() {
        assert!(Draft { count: 0, lines: Vec::new() }.into_final_note().is_none());
        let note = Draft { count: 0, lines: vec!["Not checked for errors: a.rs.".into()] }.into_final_note().unwrap();
        assert!(note.text().contains("say that it is not checked:\nNot checked for errors: a.rs."));
    }

    #[test]
    fn what_is_wrong_with_a_long_type_survives() {
        let long = format!("'{{ {}}}'", "größe: \"a\" | \"b\"; ".repeat(40));
        let mut error = errors("a.ts", "a!", "a!").remove(0);
        error.diagnostic.message =
            format!("Type {long} is not assignable to type 'Cart'.\n  Property 'id' is missing in type {long}.");
        let told = message(&error);
        assert!(told.contains("…' is not assignable to type 'Cart'. Property 'id' is missing in type '{"), "{told}");
    }
}
