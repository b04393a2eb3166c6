//! Deletes the index of a store whose logs are gone, since nothing else would ever reach the text in it.
//!
//! A folder of logs that is gone and one whose disk is away are both missing. The disk that they were on tells them apart.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dsh_core::paths;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use crate::log::files::Files;

/// Says where an index's logs were last seen.
const ORIGIN: &str = "origin";
/// An empty file, as old as the first look that found the index unused.
const UNUSED: &str = "unused";
/// How long an index is kept that nobody has brought up to date, while its logs are not known to be gone.
pub const GRACE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Deserialize, PartialEq, Serialize)]
struct Origin {
    /// The folder of logs: from the home, if it lies there.
    root: PathBuf,
    device: u64,
}

impl Origin {
    fn of(folder: &Folder) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.path().join(ORIGIN)).ok()?).ok()
    }

    /// Whether the folder of logs, or else the one that held it, is there and on the same disk. A bare mount point is not.
    fn is_in_reach(&self, home: &Path) -> bool {
        let root = home.join(&self.root);
        device(&root).or_else(|| device(root.parent()?)) == Some(self.device)
    }

    fn write(&self, folder: &Folder) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder.path())?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.persist(folder.path().join(ORIGIN))?;
        Ok(())
    }
}

/// Whether the disk that had this index's logs is missing. Outside the home, that is: the home's own disk is here.
pub fn is_away(folder: &Folder, home: &Path) -> bool {
    Origin::of(folder).is_some_and(|origin| origin.root.is_absolute() && !origin.is_in_reach(home))
}

/// Notes that the index is up to date with its logs, which are in `root` if they are in a folder.
pub fn mark_used(folder: &Folder, home: &Path, root: Option<&Path>) {
    _ = fs::remove_file(folder.path().join(UNUSED));
    let Some((root, device)) = root.zip(root.and_then(device)) else { return };
    let origin = Origin { root: root.strip_prefix(paths::real(home)).unwrap_or(root).to_owned(), device };
    if Origin::of(folder).as_ref() != Some(&origin) {
        _ = origin.write(folder);
    }
}

/// Deletes an index that this process cannot bring up to date, if its logs are gone or its [`GRACE`] is over.
/// What cannot be deleted now is tried again at the next refresh.
pub fn remove_if_abandoned(folder: &Folder, home: &Path) {
    let has_lost_its_logs = |origin: Origin| Files::at(&home.join(origin.root)).is_empty();
    let is_gone = !is_away(folder, home) && Origin::of(folder).is_some_and(has_lost_its_logs);
    let mark = folder.path().join(UNUSED);
    _ = File::create_new(&mark);
    let unused_for = fs::metadata(mark).and_then(|mark| mark.modified()).ok().and_then(|since| since.elapsed().ok());
    let is_overdue = unused_for.is_some_and(|time| time > GRACE);
    // The segments go first, so that the marks outlast one that Windows keeps.
    if (is_gone || is_overdue) && folder.numbers().into_iter().all(|number| folder.remove(number).is_ok()) {
        _ = fs::remove_dir_all(folder.path());
    }
}

/// Windows has no mount points to speak of: a drive that is away takes its folders with it.
fn device(folder: &Path) -> Option<u64> {
    let metadata = fs::metadata(folder).ok()?;
    #[cfg(unix)]
    let device = std::os::unix::fs::MetadataExt::dev(&metadata);
    #[cfg(not(unix))]
    let device = 0;
    metadata.is_dir().then_some(device)
}
