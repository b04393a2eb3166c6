//! Serena reads every line end as `\n`, and writes one kind. This gives a file its own back.

use similar::{Algorithm, DiffTag};

use crate::words::unify;

pub(super) const BOM: char = '\u{feff}';

/// `edited` with the BOM and line ends of `original`. A new line ends like the one whose place it takes.
pub(super) fn restore(original: &str, edited: &str) -> String {
    let mut restored = String::new();
    let mut edited = unify(edited);
    if original.starts_with(BOM) {
        restored.push(BOM);
        // An insertion at the top of the file pushes the BOM down.
        edited = edited.replacen(BOM, "", 1);
    }
    let original = original.strip_prefix(BOM).unwrap_or(original);
    let ends = line_ends(original);
    let unified = unify(original);
    let old_lines: Vec<_> = unified.split_inclusive('\n').collect();
    let new_lines: Vec<_> = edited.split_inclusive('\n').collect();
    // In most files all lines end alike, and there is no need to know which line became which.
    if ends.iter().all(|end| *end == ends[0]) {
        return restored + &edited.replace('\n', ends.first().unwrap_or(&"\n"));
    }
    for step in similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
        let (tag, old, new) = step.as_tag_tuple();
        for (offset, line) in new_lines[new].iter().enumerate() {
            let like = match tag {
                DiffTag::Insert => old.start.saturating_sub(1),
                _ => (old.start + offset).min(old.end - 1),
            };
            restored.push_str(&line.replace('\n', ends[like.min(ends.len() - 1)]));
        }
    }
    restored
}

/// `edited` with a final newline only if `original` has one. Both have `\n` for line ends.
pub(super) fn keep_final_newline(original: &str, edited: &str) -> String {
    if !original.ends_with('\n') {
        edited.trim_end_matches('\n').to_owned()
    } else if edited.is_empty() || edited.ends_with('\n') {
        edited.to_owned()
    } else {
        format!("{edited}\n")
    }
}

fn line_ends(text: &str) -> Vec<&'static str> {
    let end_at = |(at, found): (usize, &str)| match found {
        "\r" if text[at..].starts_with("\r\n") => Some("\r\n"),
        "\r" => Some("\r"),
        _ if text[..at].ends_with('\r') => None,
        _ => Some("\n"),
    };
    text.match_indices(['\r', '\n']).filter_map(end_at).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_edited_bytes_change() {
        for (original, edited, expected) in [
            ("a\r\nb\r\n", "a\nB\nc\n", "a\r\nB\r\nc\r\n"),
            ("a\nb", "a\r\nB", "a\nB"),
            ("a\r\nb\nc\r\nd\re", "a\nB\nc\nnew\nd\ne", "a\r\nB\nc\r\nnew\r\nd\re"),
            ("\u{feff}a\r\n", "top\n\u{feff}a\n", "\u{feff}top\r\na\r\n"),
            ("\u{feff}a\nb\n", "b\n", "\u{feff}b\n"),
            ("a", "a\nb", "a\nb"),
        ] {
            assert_eq!(restore(original, edited), expected);
        }
        assert_eq!([keep_final_newline("a", "a\nb\n"), keep_final_newline("a\n", "b")], ["a\nb", "b\n"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn an_edit_that_changes_nothing_keeps_every_byte(text in "\u{feff}?(a|汉|\r|\n|\r\n){0,30}") {
            prop_assert_eq!(restore(&text, &unify(&text)), text);
        }
    }
}
