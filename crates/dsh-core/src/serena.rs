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
