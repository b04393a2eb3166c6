//! What several plugins have to know of [Serena](https://github.com/oraios/serena), whose tools edit files beside the
//! host's own.

/// Its tools that change files. A host calls them `mcp__<server>__<tool>`.
pub const EDITING_TOOLS: [&str; 11] = [
    "replace_symbol_body",
    "insert_after_symbol",
    "insert_before_symbol",
    "rename_symbol",
    "safe_delete_symbol",
    "replace_content",
    "replace_in_files",
    "create_text_file",
    "replace_lines",
    "insert_at_line",
    "delete_lines",
];

/// The most files that the answer to a rename names.
pub const MAX_RENAMED_FILES: usize = 500;

/// The first line of the answer to a rename. `places` is such as `7 places`, if their number is known.
pub fn rename_answer(old: &str, new: &str, places: Option<&str>, files: Vec<String>) -> String {
    let places = places.map(|places| format!(" {places}")).unwrap_or_default();
    format!("Renamed `{old}` to `{new}` in{places}: {}.", crate::text::brief_list(files, MAX_RENAMED_FILES))
}

/// The files that a [`rename_answer`] names. Serena's own answer names none.
///
/// ```
/// use dsh_core::serena::{rename_answer, renamed_files};
///
/// let answer = rename_answer("a", "b", Some("3 places"), vec!["x y.py".into(), "src/z.py".into()]) + "\nMore: w.py.";
/// assert_eq!(renamed_files(&answer).collect::<Vec<_>>(), ["x y.py", "src/z.py"]);
/// ```
pub fn renamed_files(answer: &str) -> impl Iterator<Item = &str> {
    let list = || answer.strip_prefix("Renamed `")?.lines().next()?.split_once(": ")?.1.strip_suffix('.');
    let counts_the_rest = |item: &str| item.starts_with("and ") && item.ends_with(" more");
    list().into_iter().flat_map(|list| list.split(", ")).filter(move |item| !counts_the_rest(item))
}
