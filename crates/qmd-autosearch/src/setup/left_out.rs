//! The files in a collection's folder that no search will find.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anstream::eprintln;
use dsh_core::{paths, text};
use serde::Serialize;

use crate::content::Content;
use crate::index::files::{self, Kind};
use crate::qmd::Listed;

const EXAMPLES: usize = 5;

/// The paths for each reason. Reads every note.
#[derive(Default, Serialize)]
pub struct LeftOut(BTreeMap<String, BTreeSet<String>>);

impl LeftOut {
    pub fn of(collections: &[Listed]) -> Self {
        // What one collection leaves out, another may have.
        let folders = collections.iter().filter_map(|collection| collection.path.clone());
        let indexed: HashSet<_> = folders.chain(collections.iter().flat_map(files::notes)).collect();
        let mut all = Self::default();
        for collection in collections {
            for (kind, path) in files::survey(collection) {
                if let Some(reason) = reason(kind, &path, collection)
                    && (kind == Kind::Note || !indexed.contains(&paths::real(&path)))
                {
                    all.0.entry(reason).or_default().insert(path.display().to_string());
                }
            }
        }
        all
    }

    pub fn print(&self) {
        for (reason, paths) in &self.0 {
            eprintln!("Left out, {reason}:");
            paths.iter().take(EXAMPLES).for_each(|path| eprintln!("  {}", text::one_line(path, usize::MAX)));
            if paths.len() > EXAMPLES {
                eprintln!("  and {} more, which `--json` lists", paths.len() - EXAMPLES);
            }
        }
    }
}

fn reason(kind: Kind, path: &Path, collection: &Listed) -> Option<String> {
    let reason = match kind {
        Kind::Note => match Content::read(path).map(|content| (content.is_utf8, content.is_blank())) {
            Ok((true, false)) => return None,
            Ok((true, true)) => "as empty",
            Ok((false, false)) => "in part, as not saved in UTF-8",
            Ok((false, true)) => "as not saved in UTF-8",
            Err(_) => "as unreadable",
        },
        Kind::Unreadable => "as unreadable",
        Kind::Link => "as QMD follows no link (to add a linked folder, run `setup` on it)",
        Kind::Skipped => "as QMD skips hidden names, node_modules, vendor, dist and build",
        Kind::Ignored => "by the collection's `ignore`",
        Kind::Unmatched => {
            let ending = path.extension().map_or("other".into(), |ending| format!(".{}", ending.display()));
            let pattern = collection.pattern.as_deref().unwrap_or_default();
            return Some(format!("as {} files that `{pattern}` does not match", text::one_line(&ending, 20)));
        }
    };
    Some(reason.to_owned())
}
