//! What the model reads about new errors.

use dsh_core::{Note, text};

use super::novelty::Error;
use crate::place::Place;

const MAX_LINES: usize = 15;
const PLACES_OF_A_LINE: usize = 5;
const MESSAGE_CHARS: usize = 240;
const PATH_CHARS: usize = 300;

/// `unchecked` counts the files that mention a changed name and were not looked at.
pub(super) fn write(errors: &[Error], unchecked: usize, place: &Place) -> Note {
    let mut alike = Vec::<(String, Vec<String>)>::new();
    for error in errors {
        // The lines after the first only explain it.
        let message = text::one_line(error.diagnostic.message.lines().next().unwrap_or_default(), MESSAGE_CHARS);
        let file = text::one_line(&place.for_model(&error.file), PATH_CHARS);
        let at = format!("{file}:{}", error.diagnostic.range.start.line + 1);
        match alike.iter_mut().find(|(known, _)| *known == message) {
            Some((_, places)) if places.last() == Some(&at) => {}
            Some((_, places)) => places.push(at),
            None => alike.push((message, vec![at])),
        }
    }
    let count: usize = alike.iter().map(|(_, places)| places.len()).sum();
    let summary = if count == 1 { "1 new error".to_owned() } else { format!("{count} new errors") };
    let mut lines = vec![format!("The language server reports {summary} after your edits:")];
    for (message, places) in alike.iter().take(MAX_LINES) {
        let named = places[..places.len().min(PLACES_OF_A_LINE)].join(", ");
        lines.push(match places.len() {
            1 => format!("- {named}: {message}"),
            ..=PLACES_OF_A_LINE => format!("- {named}: {message} ({} times)", places.len()),
            _ => format!("- {named}, …: {message} ({} times)", places.len()),
        });
    }
    let unlisted: usize = alike.iter().skip(MAX_LINES).map(|(_, places)| places.len()).sum();
    if unlisted > 0 {
        lines.push(format!("- and {unlisted} more"));
    }
    if unchecked > 0 {
        lines.push(format!("Not checked: {unchecked} more files that mention the changed names."));
    }
    Note::reminder(summary, lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::novelty::tests::errors;

    #[test]
    fn many_alike_are_one_line() {
        let text = format!("Cart\nb! b!\n{}", "a!\n".repeat(7));
        let place = Place { root: "/shop".into(), cwd: "/shop/src".into() };
        let note = write(&errors("/shop/src/x\n.py", &text, &text), 3, &place);
        let expected = "<system-reminder>\nThe language server reports 8 new errors after your edits:\n\
                        - x .py:2: Cart has no b!\n\
                        - x .py:3, x .py:4, x .py:5, x .py:6, x .py:7, …: Cart has no a! (7 times)\n\
                        Not checked: 3 more files that mention the changed names.\n</system-reminder>";
        assert_eq!(note.text(), expected);
    }
}
