//! What the model is told of an edit.

use std::path::{Path, PathBuf};
use std::time::Duration;

use dsh_core::text;
use similar::TextDiff;

use super::write::{Failure, Rewrite};
use crate::files::{self, Rule};
use crate::languages::Languages;
use crate::place::{self, MAX_PATH_BYTES, Place};
use crate::words::{self, unify};

const MAX_NAMED_FILES: usize = 20;
const MAX_LINES: usize = 20;
const LINE_CHARS: usize = 160;
/// After that a diff is coarser, and still right.
const DIFF_LIMIT: Duration = Duration::from_secs(1);

pub(super) fn name(file: &Path, place: &Place) -> String {
    text::one_line(&place.for_model(file), MAX_PATH_BYTES)
}

pub(super) fn list(files: &[PathBuf], place: &Place) -> String {
    brief(files.iter().map(|file| name(file, place)).collect())
}

/// It names each file, so that a search of the history finds the rename by any of them.
pub(super) fn renamed(old: &str, new: &str, places: Option<&str>, files: &[PathBuf], place: &Place) -> String {
    dsh_core::serena::rename_answer(old, new, places, files.iter().map(|file| name(file, place)).collect())
}

pub(super) fn brief(items: Vec<String>) -> String {
    text::brief_list(items, MAX_NAMED_FILES)
}

/// Such as `1 file` or `2 files`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn failure(failure: &Failure, place: &Place) -> String {
    let what = format!("{} {}.", name(&failure.file, place), failure.cause);
    if failure.left.is_empty() {
        return format!("{what} Nothing was changed.");
    }
    let left = list(&failure.left, place);
    format!("{what} The edit was taken back, except in these, which someone else has changed since. Read them: {left}.")
}

/// The start of a diff.
pub(super) fn diff(rewrite: &Rewrite) -> String {
    let [before, after] = [&rewrite.before, &rewrite.after].map(|whole| unify(text::without_bom(whole)));
    let diff = TextDiff::configure().timeout(DIFF_LIMIT).diff_lines(&before, &after);
    let diff = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
    let mut lines: Vec<_> = diff.lines().map(|line| text::clip(line, LINE_CHARS).into_owned()).collect();
    if lines.len() > MAX_LINES + 1 {
        let rest = lines.split_off(MAX_LINES);
        let changes = |sign: char| rest.iter().filter(|line| line.starts_with(sign)).count();
        lines.push(format!("(Not shown: {} added, {} removed.)", count(changes('+'), "line"), changes('-')));
    }
    lines.join("\n")
}

/// What is left of a name that a rename or a deletion was to remove. Blocks.
pub(super) fn mentions(old: &str, place: &Place) -> String {
    let listing = files::list(&place.root, Rule::Maintained);
    let mut quoted = Vec::new();
    let mut others = Vec::new();
    for file in &listing.files {
        let Some(bytes) = files::read_if_it_has(file, old).filter(|bytes| !bytes.contains(&0)) else { continue };
        let whole = String::from_utf8_lossy(&bytes);
        let has_it = |(_, line): &(usize, &str)| words::find(line, old).next().is_some();
        let lines: Vec<_> = (1..).zip(text::without_bom(&whole).lines()).filter(has_it).collect();
        let is_code = !Languages::of_file(file).is_empty();
        let path = name(file, place);
        // Other files are not quoted, since they may hold anything.
        if is_code && quoted.len() + lines.len() <= MAX_LINES {
            let quote = |(number, line): &(usize, &str)| {
                format!("{path}:{number}: {}", text::one_line(line.trim(), LINE_CHARS))
            };
            quoted.extend(lines.iter().map(quote));
        } else if let [(number, _)] = lines[..] {
            others.push((!is_code, format!("{path}:{number}")));
        } else {
            others.push((!is_code, format!("{path} ({})", count(lines.len(), "line"))));
        }
    }
    others.sort_by_key(|(is_prose, _)| *is_prose);

    let old = text::one_line(old, LINE_CHARS);
    let mut lines = vec![if quoted.is_empty() && others.is_empty() {
        format!("`{old}` is left in no file, ignored ones aside.")
    } else {
        format!(
            "`{old}` is still here, as a comment, a string, another symbol, or a use that the language server does not see:"
        )
    }];
    lines.extend(quoted);
    if !others.is_empty() {
        lines.push(brief(others.into_iter().map(|(_, entry)| entry).collect()));
    }
    if !listing.is_whole {
        lines.push("Not all of the project could be searched.".into());
    } else if place::is_part_of_a_checkout(&place.root) {
        let root = text::one_line(&place.root.to_string_lossy(), MAX_PATH_BYTES);
        lines.push(format!("Only {root} was searched. Look for uses in the rest of its repository."));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tests::project;

    #[test]
    fn what_still_has_the_name_is_listed_and_only_code_is_quoted() {
        let many = "total\n".repeat(MAX_LINES);
        let (_folder, root) = project(&[
            (".env", "KEY=total-4kp8Zt1"),
            (".gitignore", "gen/"),
            ("gen/a.py", "total"),
            ("notes.md", &many),
            ("shop/many.py", &many),
            ("shop/a.py", "subtotal\r\n  # the total\r\n"),
        ]);
        let place = Place { root: root.clone(), cwd: root.join("shop") };
        let account = mentions("total", &place);
        let lines: Vec<_> = account.lines().skip(1).collect();
        assert_eq!(lines, ["a.py:2: # the total", "many.py (20 lines), ../.env:1, ../notes.md (20 lines)"]);
        assert_eq!(mentions("tot", &place), "`tot` is left in no file, ignored ones aside.");
    }

    #[test]
    fn a_long_diff_is_cut_and_says_how_much_is_missing() {
        let of =
            |after: String| diff(&Rewrite { path: PathBuf::new(), before: "\u{feff}a\r\nb\r\nc\r\nd".into(), after });
        assert_eq!(of("\u{feff}a\r\nB\r\nc\r\nd".into()), "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c");
        assert!(of(format!("a\nb\n{}c\nd", "new\n".repeat(30))).ends_with("(Not shown: 12 lines added, 0 removed.)"));
    }
}
