//! Which of the errors after a change were not there before it.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;

use lsp_types::{Diagnostic, NumberOrString};
use similar::DiffTag;

#[derive(Clone, Debug)]
pub(super) struct Error {
    pub file: PathBuf,
    pub diagnostic: Diagnostic,
    /// The line that it is on, without its indentation.
    pub line_text: String,
    /// The name or expression that it points at.
    pub subject: String,
    /// Its line after the change.
    line_now: usize,
    /// How many errors follow from it, and are not told.
    pub followers: usize,
}

impl Error {
    /// The errors of a file that has this `text`, and has `text_now` after the change.
    pub fn all(file: PathBuf, text: &str, text_now: &str, diagnostics: Vec<Diagnostic>) -> Vec<Self> {
        if diagnostics.is_empty() {
            return Vec::new();
        }
        let lines: Vec<_> = text.lines().collect();
        let diff = super::diff(text, text_now);
        let locate = |diagnostic: Diagnostic| {
            let span = diagnostic.range;
            let number = span.start.line as usize;
            let line = lines.get(number).copied().unwrap_or_default();
            let end = if span.end.line == span.start.line { span.end.character as usize } else { usize::MAX };
            let subject: Vec<_> = line.encode_utf16().take(end).skip(span.start.character as usize).collect();
            let step = diff.ops().iter().find(|step| step.old_range().contains(&number));
            Self {
                file: file.clone(),
                line_text: line.trim().to_owned(),
                subject: String::from_utf16_lossy(&subject),
                line_now: step.map_or(number, |step| step.new_range().start + number - step.old_range().start),
                followers: 0,
                diagnostic,
            }
        };
        diagnostics.into_iter().map(locate).collect()
    }

    /// The module that it says cannot be found, if it says that.
    pub fn missing_module(&self) -> Option<&str> {
        const TYPESCRIPTS: [i32; 3] = [2307, 2792, 7016];
        let is_missing = match self.diagnostic.code.as_ref()? {
            NumberOrString::String(rule) => rule == "reportMissingImports",
            NumberOrString::Number(code) => TYPESCRIPTS.contains(code),
        };
        is_missing.then(|| self.diagnostic.message.split(['"', '\'']).nth(1))?
    }
}

/// The lines of the new text that the old one does not have.
pub(super) fn new_lines(old: &str, new: &str) -> Vec<Range<usize>> {
    let diff = super::diff(old, new);
    diff.ops().iter().filter(|step| step.tag() != DiffTag::Equal).map(|step| step.new_range()).collect()
}

/// Each earlier error accounts for one later one. The surest ways to recognise it are tried first.
pub(super) fn new_among(mut after: Vec<Error>, before: Vec<Error>) -> Vec<Error> {
    let likenesses: [fn(&Error) -> String; 5] = [
        |error| format!("{:?} {} {}", error.file, error.line_now, error.diagnostic.message),
        // Its line has moved, within the file or to another.
        |error| format!("{:?} {:?} {}", error.file, error.line_text, error.diagnostic.message),
        |error| format!("{:?} {}", error.line_text, error.diagnostic.message),
        // Its message names a type that has been renamed.
        |error| format!("{:?} {} {:?} {}", error.file, error.line_now, error.diagnostic.code, error.subject),
        // Its line has been rewritten and moved.
        |error| format!("{:?} {}", error.file, error.diagnostic.message),
    ];
    let mut unmatched = before;
    for likeness in likenesses {
        let mut earlier = HashMap::<String, VecDeque<Error>>::new();
        for error in unmatched {
            earlier.entry(likeness(&error)).or_default().push_back(error);
        }
        let mut remaining = Vec::new();
        for error in after {
            let twin = earlier.get_mut(&likeness(&error)).and_then(VecDeque::pop_front);
            if twin.is_none() {
                remaining.push(error);
            }
        }
        after = remaining;
        unmatched = earlier.into_values().flatten().collect();
    }
    after
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;

    /// Each word that ends in `!` is an error, whose message has the file's first word as the type.
    pub fn errors(file: &str, text: &str, text_now: &str) -> Vec<Error> {
        let owner = text.split_whitespace().next().unwrap_or_default();
        let mut diagnostics = Vec::new();
        for (line, code) in text.lines().enumerate() {
            for word in code.split(' ').filter(|word| word.ends_with('!')) {
                let at = |character| json!({"line": line, "character": character});
                let start = code.find(word).unwrap();
                let range = json!({"start": at(start), "end": at(start + word.len())});
                diagnostics.push(json!({"message": format!("{owner} has no {word}"), "range": range, "code": 1}));
            }
        }
        Error::all(file.into(), text, text_now, serde_json::from_value(diagnostics.into()).unwrap())
    }

    #[test]
    fn an_error_is_new_only_if_no_earlier_one_became_it() {
        for (before, after, lines) in [
            ("Cart\na!\n", "Cart\n\n\n  a!\n", vec![]),
            ("Cart\nx a!\n", "Cart\n\ny a!\n", vec![]),
            ("Cart\na!\n", "Bag\na!\n", vec![]),
            ("Cart\na!\n", "Cart\nb!\n", vec![1]),
            ("Cart\nx a!\n", "Cart\ny a!\nx a!\n", vec![1]),
            ("Cart\na!\n", "Cart\n", vec![]),
        ] {
            let new = new_among(errors("a", after, after), errors("a", before, after));
            assert_eq!(new.iter().map(|error| error.line_now).collect::<Vec<_>>(), lines, "{after}");
        }
        let moved = errors("b", "Cart\n\nx a!", "Cart\n\nx a!");
        assert!(new_among(moved, errors("a", "Cart\nx a!", "Cart")).is_empty());
    }
}
