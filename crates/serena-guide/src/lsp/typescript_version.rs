//! Where a project's own TypeScript would judge otherwise than the one that runs.
//!
//! An untrusted project's compiler is its code, so it is only read. All of it blocks.

use std::fs;

use lsp_types::Diagnostic;
use serde_json::Value;

use super::sight::{Seen, code_of, is_among};
use super::typescript::VERSIONS;
use crate::{files, words};

/// Options that TypeScript ignores since 5.5, each with the errors that it turned off.
const REMOVED_OPTIONS: [(&str, &[&str]); 2] = [
    ("suppressImplicitAnyIndexErrors", &["7015", "7017", "7052", "7053"]),
    ("suppressExcessPropertyErrors", &["2353", "2561"]),
];
/// These ask for another `target`, `lib` or `module`, of which a newer compiler has further values and other defaults.
const ABOUT_OPTIONS: [&str; 10] = ["1259", "1323", "1343", "1378", "1501", "1503", "2550", "2583", "2792", "2802"];

/// The nearest one that is installed.
pub(super) struct ProjectsCompiler {
    /// Its program, which has a table of all the errors that it can give.
    program: Option<Vec<u8>>,
    is_newer: bool,
}

impl ProjectsCompiler {
    pub fn of(seen: &Seen) -> Self {
        let package = seen.site.nearest(seen.file, &["node_modules/typescript"]);
        let read = |file: &str| files::read(&package.as_ref()?.join(file), files::MAX_TEXT_BYTES);
        let manifest = read("package.json").and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let version = manifest.as_ref().and_then(|manifest| release(manifest["version"].as_str()?));
        Self {
            program: read("lib/typescript.js").filter(|program| has_error(program, "2322")),
            is_newer: !seen.site.is_trusted && version > release(VERSIONS[0].1),
        }
    }

    pub fn may_accept(&self, found: &Diagnostic) -> bool {
        let is_later_check = self.program.as_ref().is_some_and(|program| !has_error(program, &code_of(found)));
        is_later_check || (self.is_newer && is_among(found, &ABOUT_OPTIONS))
    }
}

/// Whether a configuration above the file turns this error off, in a way that only older compilers know.
pub(super) fn is_turned_off(seen: &Seen, found: &Diagnostic) -> bool {
    let Some((option, _)) = REMOVED_OPTIONS.iter().find(|(_, codes)| is_among(found, codes)) else { return false };
    let folders = seen.file.ancestors().skip(1).take_while(|folder| folder.starts_with(&seen.site.root));
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let is_configuration =
        |name: &str| name.ends_with(".json") && ["tsconfig", "jsconfig"].iter().any(|it| name.starts_with(it));
    let configurations = entries.filter(|entry| is_configuration(&entry.file_name().to_string_lossy()));
    let sets_it = |line: &str| {
        let code = line.split("//").next().unwrap_or_default();
        words::split(code).skip_while(|word| word != option).nth(1) == Some("true")
    };
    configurations.filter_map(|entry| files::read_source(&entry.path())).any(|text| text.lines().any(sets_it))
}

fn has_error(program: &[u8], code: &str) -> bool {
    memchr::memmem::find(program, format!("diag({code},").as_bytes()).is_some()
}

/// The 5 and the 9 of `5.9.3`.
fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
