//! The text that the host's `apply_patch` takes.

const HEADERS: [&str; 4] = ["*** Update File:", "*** Add File:", "*** Delete File:", "*** Move to:"];

/// The files that a patch names, as it spells them.
///
/// A line of a file's content starts with a space, `+` or `-`, so it cannot pass for a header.
///
/// ```
/// let patch = "*** Begin Patch\r\n*** Update File: a b.py\r\n*** Move to: c.py\r\n+*** Add File: no\r\n*** End Patch";
/// assert_eq!(dsh_core::patch::files(patch).collect::<Vec<_>>(), ["a b.py", "c.py"]);
/// ```
pub fn files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header))).map(str::trim)
}
