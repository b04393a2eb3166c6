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
    let mut names: Vec<_> = files.iter().take(MAX_NAMED_FILES).map(|file| name(file, place)).collect();
    if files.len() > MAX_NAMED_FILES {
        names.push(format!("and {} more", files.len() - MAX_NAMED_FILES));
    }
    names.join(", ")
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

/// The lines of the project that have a name.
pub(super) struct Mentions {
    /// Code comes first. Other files' lines have no text, since they may hold anything.
    lines: Vec<(PathBuf, usize, Option<String>)>,
    total: usize,
    files: Vec<PathBuf>,
    /// What was not searched, beyond ignored files.
    gap: Option<String>,
}

impl Mentions {
    /// Blocks.
    pub fn of(name: &str, root: &Path) -> Self {
        let mut listing = files::list(root, Rule::Maintained);
        let is_code = |file: &Path| !Languages::of_file(file).is_empty();
        listing.files.sort_by_key(|file| !is_code(file));
        let gap = if !listing.is_whole {
            Some("Not all of the project could be searched.".to_owned())
        } else if place::is_part_of_a_checkout(root) {
            let root = text::one_line(&root.to_string_lossy(), MAX_PATH_BYTES);
            Some(format!("Only {root} was searched. Look for uses in the rest of its repository."))
        } else {
            None
        };
        let mut mentions = Self { lines: Vec::new(), total: 0, files: Vec::new(), gap };
        for file in listing.files {
            let Some(bytes) = files::read_if_it_has(&file, name).filter(|bytes| !bytes.contains(&0)) else { continue };
            let whole = String::from_utf8_lossy(&bytes);
            for (index, line) in whole.lines().enumerate().filter(|(_, line)| words::find(line, name).next().is_some())
            {
                mentions.total += 1;
                if mentions.lines.len() < MAX_LINES {
                    let quoted = is_code(&file).then(|| text::one_line(text::without_bom(line).trim(), LINE_CHARS));
                    mentions.lines.push((file.clone(), index + 1, quoted));
                } else if mentions.files.last() != Some(&file) {
                    mentions.files.push(file.clone());
                }
            }
        }
        mentions
    }

    /// What is left of a name that a rename or a deletion was to remove.
    pub fn account(&self, old: &str, place: &Place) -> String {
        let old = text::one_line(old, LINE_CHARS);
        let mut lines = vec![match self.total {
            0 => format!("`{old}` is left in no file, ignored ones aside."),
            total => format!(
                "`{old}` is still on {}. Check each: it is a comment, a string, another symbol, or a use that the \
                 language server does not see.",
                count(total, "line")
            ),
        }];
        for (file, line, quoted) in &self.lines {
            let quoted = quoted.as_ref().map(|quoted| format!(": {quoted}")).unwrap_or_default();
            lines.push(format!("{}:{line}{quoted}", name(file, place)));
        }
        if !self.files.is_empty() {
            lines.push(format!("The other {} are in: {}.", self.total - self.lines.len(), list(&self.files, place)));
        }
        lines.extend(self.gap.clone());
        lines.join("\n")
    }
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
            ("shop/a.py", "subtotal\r\n  # the total\r\n"),
        ]);
        let place = Place { root: root.clone(), cwd: root.join("shop") };
        let account = Mentions::of("total", &root).account("total", &place);
        let lines: Vec<_> = account.lines().collect();
        assert!(lines[0].starts_with("`total` is still on 22 lines."), "{account}");
        assert_eq!(lines[1..4], ["a.py:2: # the total", "../.env:1", "../notes.md:1"]);
        assert_eq!(lines[MAX_LINES + 1], "The other 2 are in: ../notes.md.");
        assert_eq!(Mentions::of("tot", &root).account("tot", &place), "`tot` is left in no file, ignored ones aside.");
    }

    #[test]
    fn a_long_diff_is_cut_and_says_how_much_is_missing() {
        let of =
            |after: String| diff(&Rewrite { path: PathBuf::new(), before: "\u{feff}a\r\nb\r\nc\r\nd".into(), after });
        assert_eq!(of("\u{feff}a\r\nB\r\nc\r\nd".into()), "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c");
        assert!(of(format!("a\nb\n{}c\nd", "new\n".repeat(30))).ends_with("(Not shown: 12 lines added, 0 removed.)"));
    }
}
