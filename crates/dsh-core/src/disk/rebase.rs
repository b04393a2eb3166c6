//! Carries someone else's change of a file over to another state of that file.

use std::sync::Arc;

use crate::change::Content;

/// A merge takes time in the square of the changed lines.
const MAX_MERGED_LINES: usize = 10_000;

/// `start` with the change from `old` to `new`. Where the two changes meet, it is `new`.
pub(super) fn onto(start: &Content, old: &Content, new: &Content) -> Content {
    if old == new {
        return start.clone();
    }
    let (Some(start), Some(old), Some(theirs)) = (start, old, new) else { return new.clone() };
    let is_small = |bytes: &[u8]| !bytes.contains(&0) && bytes.split(|byte| *byte == b'\n').count() <= MAX_MERGED_LINES;
    let may_merge = start != old && [start, old, theirs].iter().all(|bytes| is_small(bytes));
    let merged = may_merge.then(|| diffy::merge_bytes(old, start, theirs).ok()).flatten();
    merged.map(Arc::from).or_else(|| new.clone())
}

/// As git checks a text out on Windows.
pub(super) fn with_crlf(bytes: &[u8]) -> Arc<[u8]> {
    let lines: Vec<_> =
        bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
    lines.join(&b"\r\n"[..]).into()
}
