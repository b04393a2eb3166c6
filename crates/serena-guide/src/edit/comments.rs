//! The comment that stands directly above a symbol, and so belongs to it.

use crate::languages::Languages;

const WITH_HASH_COMMENTS: [&str; 6] = ["python", "ruby", "bash", "perl", "r", "elixir"];

/// Where that comment begins in the text `above` a symbol's line. Without one, the text's end.
pub(super) fn start_above(above: &str, language: Languages) -> usize {
    let has_hashes = WITH_HASH_COMMENTS.iter().any(|name| Languages::of_type(name) == language);
    let marks: &[&str] = if has_hashes { &["#"] } else { &["//", "#["] };
    let mut start = above.len();
    let mut at = above.len();
    let mut is_in_block = false;
    for line in above.split_inclusive('\n').rev() {
        at -= line.len();
        let code = dsh_core::text::without_bom(line).trim();
        is_in_block |= !has_hashes && code.ends_with("*/");
        if is_in_block && code.contains("/*") {
            // A block that begins after code is that code's.
            if !code.starts_with("/*") {
                break;
            }
            is_in_block = false;
        } else if is_in_block {
            continue;
        } else if !marks.iter().any(|mark| code.starts_with(mark)) || code.starts_with("//!") {
            break;
        }
        start = at;
    }
    // What opens a file is about the file, such as its licence, unless it is written as a symbol's documentation.
    let is_documentation = above.trim_start_matches('\u{feff}').starts_with("/**");
    if start == 0 && !is_documentation { above.len() } else { start }
}

/// Whether it is a comment for people, with no attribute or directive in it.
pub(super) fn is_prose(comment: &str) -> bool {
    let is_directive = |line: &str| ["#[", "//go:"].iter().any(|mark| line.trim_start().starts_with(mark));
    let starts_as_one = ["//", "/*", "#"].iter().any(|mark| comment.trim_start().starts_with(mark));
    starts_as_one && !comment.lines().any(is_directive)
}
