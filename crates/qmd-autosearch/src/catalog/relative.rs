//! Finds the folder of a collection whose path QMD reports as relative.
//!
//! QMD takes such a path from wherever it was run, and does not say where that was. So the path is tried from the
//! places where agents work, and a folder counts if it holds one of the collection's files, with the same content.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dsh_core::{blocking, paths};
use parking_lot::Mutex;

use crate::locate;
use crate::qmd::{Client, Found};
use crate::query;
use crate::settings::Target;

const MAX_PLACES: usize = 64;

#[derive(Default)]
pub struct RelativeFolders(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where agents have worked or searched, latest last.
    places: Vec<PathBuf>,
    has_untried_places: bool,
    /// By the collection's name and its relative path.
    found: HashMap<(String, PathBuf), PathBuf>,
}

impl RelativeFolders {
    /// Takes note of absolute paths that may lie in or near such a folder.
    pub fn look_near(&self, places: impl IntoIterator<Item = PathBuf>) {
        let mut state = self.0.lock();
        for place in places {
            if !state.places.contains(&place) {
                state.places.push(place);
                state.has_untried_places = true;
            }
        }
        let excess = state.places.len().saturating_sub(MAX_PLACES);
        state.places.drain(..excess);
    }

    pub fn has_untried_places(&self) -> bool {
        self.0.lock().has_untried_places
    }

    /// Where the collection's relative path leads, if that can be found.
    pub async fn folder(&self, name: &str, relative: &Path, target: &Target, client: &Client) -> Option<PathBuf> {
        self.0.lock().has_untried_places = false;
        let relative = relative.to_owned();
        let key = (name.to_owned(), relative.clone());
        if let Some(folder) = self.0.lock().found.get(&key) {
            return Some(folder.clone());
        }
        let places = self.0.lock().places.clone();
        let candidates = blocking(move || candidates(&relative, &places)).await;
        if candidates.is_empty() {
            return None;
        }
        if let Some(index) = &target.index {
            index.create().await.ok()?;
        }
        let samples = client.query(query::any_files_of(name)).await.ok()?;
        let folder = blocking(move || candidates.into_iter().find(|folder| holds_any(folder, &samples))).await?;
        self.0.lock().found.insert(key, folder.clone());
        Some(folder)
    }
}

/// The folders that the path leads to: from each place and the folders above it, from home, and from the host's own.
fn candidates(relative: &Path, places: &[PathBuf]) -> Vec<PathBuf> {
    let usual = [std::env::current_dir().ok(), std::env::home_dir()];
    let bases = places.iter().rev().chain(usual.iter().flatten()).flat_map(|place| place.ancestors());
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in bases.map(|base| paths::resolve(base, paths::expand_home(relative))) {
        if !folders.contains(&folder) && folder.is_dir() {
            folders.push(folder);
        }
    }
    folders
}

fn holds_any(folder: &Path, samples: &[Found]) -> bool {
    samples.iter().any(|sample| {
        let file = sample.file.split_once('/').and_then(|(_, name)| locate::file(folder, name, &sample.docid));
        file.is_some_and(|file| locate::has_docid(&file, &sample.docid))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn another_projects_folder_of_the_same_name_does_not_count() {
        let top = tempfile::tempdir().unwrap();
        for (project, text) in [("ours", "abc"), ("theirs", "other")] {
            fs::create_dir_all(top.path().join(project).join("docs")).unwrap();
            fs::write(top.path().join(project).join("docs/README.md"), text).unwrap();
        }
        let samples: Vec<Found> =
            serde_json::from_value(json!([{"docid": "#ba7816", "file": "kb/README.md", "score": 1}])).unwrap();
        let places = [top.path().join("ours/src/deep"), top.path().join("theirs")];
        let mut folders = candidates(Path::new("./docs"), &places);
        assert_eq!(folders[..2], [top.path().join("theirs/docs"), top.path().join("ours/docs")]);
        folders.retain(|folder| holds_any(folder, &samples));
        assert_eq!(folders, [top.path().join("ours/docs")]);
    }
}
