//! A project's code, as the core follows it. The turn's change and the language servers' view come from this one tree.

use std::path::Path;
use std::sync::LazyLock;

use dsh_core::disk::Reader;

use crate::languages::Languages;

/// What is installed into these is nobody's change, even where git does not ignore them.
pub(crate) static INSTALLED: LazyLock<[String; 5]> =
    LazyLock::new(|| ["node_modules", ".venv", "venv", "site-packages", "__pycache__"].map(String::from));

/// Only code is followed.
#[derive(Default)]
pub(crate) struct Code;

impl Reader for Code {
    fn wants(path: &str) -> bool {
        // Nearly every project has shell scripts, and nobody expects errors for them.
        !Languages::of_file(Path::new(path)).without(Languages::of_ending("sh")).is_empty()
    }
}
