//! The files through which a running engine shows its status to `doctor`.
//!
//! Each engine has a `<pid>.json`, and holds a lock on `<pid>.lock` until it ends. So a status that a killed engine has
//! left behind is never taken for a living one's. The next engine to start removes such files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Status;
use crate::Home;

#[derive(Serialize, Deserialize, PartialEq)]
pub struct Published {
    /// An older host does not say which profile it runs.
    pub profile: Option<String>,
    pub status: Status,
}

pub struct Publication {
    folder: PathBuf,
    profile: Option<String>,
    lock: Option<File>,
    written: Option<Published>,
}

impl Publication {
    pub fn new(home: &Home, id: &str, profile: Option<String>) -> Self {
        Self { folder: folder(home, id), profile, lock: None, written: None }
    }

    pub fn update(&mut self, status: Status) -> io::Result<()> {
        let file = self.folder.join(format!("{}.json", std::process::id()));
        // People clear the cache under a running host.
        if self.lock.is_none() || !file.with_extension("lock").exists() {
            // On some of Windows' disks, a deleted file keeps its name until it is closed.
            self.lock = None;
            self.lock = Some(self.take_lock(&file.with_extension("lock"))?);
        }
        let published = Published { profile: self.profile.clone(), status };
        if self.written.as_ref() == Some(&published) && file.exists() {
            return Ok(());
        }
        // Only its owner can read a temporary file, as the ledger lines in it require.
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        io::Write::write_all(&mut draft, &serde_json::to_vec(&published)?)?;
        draft.persist(file)?;
        self.written = Some(published);
        Ok(())
    }

    fn take_lock(&self, path: &Path) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        for abandoned in locks(&self.folder).filter(|lock| !is_held(lock)) {
            _ = fs::remove_file(abandoned.with_extension("json"));
            _ = fs::remove_file(abandoned);
        }
        let lock = File::create(path)?;
        lock.lock()?;
        Ok(lock)
    }
}

/// The status of each engine of this plugin that runs now.
pub fn running(home: &Home, id: &str) -> Vec<Published> {
    let read = |lock: PathBuf| serde_json::from_slice(&fs::read(lock.with_extension("json")).ok()?).ok();
    locks(&folder(home, id)).filter(|lock| is_held(lock)).filter_map(read).collect()
}

/// The last part of the path is the format's version.
fn folder(home: &Home, id: &str) -> PathBuf {
    home.path().join("cache").join(format!("dsh-{id}-status")).join("v1")
}

fn locks(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "lock"))
}

fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| file.try_lock_shared().is_err())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Health, Words};

    fn status(says: &str) -> Status {
        Status {
            health: Health::working(Words::new(says, says)),
            settings: <_>::default(),
            recent: Vec::new(),
            lately: Vec::new(),
            left_open: Vec::new(),
        }
    }

    #[test]
    fn only_a_living_engines_status_is_read_even_after_the_cache_was_cleared() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path());
        let said = || running(&home, "x").into_iter().map(|it| it.status.health.says.en).collect::<Vec<_>>();

        let mut publication = Publication::new(&home, "x", Some("web".into()));
        publication.update(status("first")).unwrap();
        publication.update(status("second")).unwrap();
        assert_eq!(said(), ["second"]);

        // Windows may keep the folder of a file that is open.
        _ = fs::remove_dir_all(scratch.path().join("cache"));
        assert!(said().is_empty());
        publication.update(status("second")).unwrap();
        assert_eq!(said(), ["second"]);

        drop(publication);
        assert!(said().is_empty());
    }
}
