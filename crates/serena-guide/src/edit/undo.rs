//! Puts back what an edit has changed, and says how that went.

use std::path::PathBuf;

use dsh_core::text;

use super::snapshot::Reached;
use crate::place::{MAX_PATH_BYTES, Place};

const MAX_NAMED_FILES: usize = 20;

#[derive(Default)]
pub(super) struct Undone {
    pub put_back: Vec<PathBuf>,
    /// Changed, perhaps by someone else too.
    pub left: Vec<PathBuf>,
}

impl Undone {
    pub fn put_back(reached: &mut [Reached]) -> Self {
        let mut undone = Self::default();
        for file in reached {
            match file.put_back() {
                Ok(()) => undone.put_back.push(file.path.clone()),
                Err(_) => undone.left.push(file.new_path.clone()),
            }
        }
        undone
    }

    pub fn leave(reached: &[Reached]) -> Self {
        Self { put_back: Vec::new(), left: reached.iter().map(|file| file.new_path.clone()).collect() }
    }

    /// For the model.
    pub fn account(&self, place: &Place) -> String {
        let put_back = format!("The change was undone, and these were put back: {}.", list(&self.put_back, place));
        let left = format!("These may hold all or part of the change, so read them: {}.", list(&self.left, place));
        match (self.put_back.is_empty(), self.left.is_empty()) {
            (true, true) => "Nothing was changed.".into(),
            (false, true) => put_back,
            (true, false) => left,
            (false, false) => format!("{put_back} {left}"),
        }
    }
}

pub(super) fn list(files: &[PathBuf], place: &Place) -> String {
    let name = |file| text::one_line(&place.for_model(file), MAX_PATH_BYTES);
    let mut names: Vec<_> = files.iter().take(MAX_NAMED_FILES).map(name).collect();
    if files.len() > MAX_NAMED_FILES {
        names.push(format!("and {} more", files.len() - MAX_NAMED_FILES));
    }
    names.join(", ")
}
