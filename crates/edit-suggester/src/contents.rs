//! What a file says, as far as the plugin may know it.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::{files, role, secrets};

/// `None` for a file that is missing, binary, too large or unreadable.
pub fn text(root: &Path, path: &str) -> Option<String> {
    decode(path, &files::read(root, path)?.1)
}

/// The one way from a file's bytes to its text, which is UTF-8 or has a BOM. A file of secrets loses its values here.
pub fn decode(path: &str, bytes: &[u8]) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    (!text.contains('\0')).then(|| without_escapes(path, secrets::without_values(path, text.into_owned())))
}

/// A man page writes `--max-wait` as `\fB\-\-max\-wait\fR`, and Markdown may write `max\_wait`.
fn without_escapes(path: &str, text: String) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:([-_])|f[BIRP]|f\[[A-Z]*\]|f\([A-Z]{2}|[&%])").expect("it is fixed"));
    if text.contains('\\') && role::is_doc(path) { ESCAPE.replace_all(&text, "$1").into_owned() } else { text }
}
