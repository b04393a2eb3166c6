//! The files that an edit may reach, as they were before it; and the writes that mend them or put them back.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::intent::{Finding, Intent};

pub(super) struct Snapshot {
    pub intent: Intent,
    pub files: Vec<Saved>,
}

pub(super) struct Saved {
    /// Its real path.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// A file of the snapshot that is no longer as it was.
pub(super) struct Reached {
    pub path: PathBuf,
    /// Differs from `path` if the language server has renamed the file with its symbol.
    pub new_path: PathBuf,
    pub before: Vec<u8>,
    /// As we last read or wrote it.
    pub now: Vec<u8>,
    pub finding: Finding,
}

impl Snapshot {
    /// The files that have changed, without those that only someone else has.
    pub fn compare(&self) -> Vec<Reached> {
        let reached = |saved: &Saved| {
            let new_path = if saved.path.exists() { saved.path.clone() } else { self.renamed_path(&saved.path)? };
            let now = fs::read(&new_path).ok()?;
            if now == saved.bytes && new_path == saved.path {
                return None;
            }
            let finding = self.intent.judge(&saved.bytes, &now);
            let reached = Reached { path: saved.path.clone(), new_path, before: saved.bytes.clone(), now, finding };
            (reached.finding != Finding::Foreign).then_some(reached)
        };
        self.files.iter().filter_map(reached).collect()
    }

    /// Serena writes a file by way of `<name>.<eight letters>.tmp`, which stays if it is killed just then.
    pub fn remove_leftovers(&self) {
        let folders: BTreeSet<_> = self.files.iter().filter_map(|saved| saved.path.parent()).collect();
        for entry in folders.into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let path = entry.path();
            let without_ending = path.with_extension("");
            if path.extension().is_some_and(|ending| ending == "tmp")
                && without_ending.extension().is_some_and(|letters| letters.len() == 8)
                && self.files.iter().any(|saved| saved.path == without_ending.with_extension(""))
            {
                _ = fs::remove_file(path);
            }
        }
    }

    /// A Java class takes its file along, and a Rust module its folder.
    fn renamed_path(&self, path: &Path) -> Option<PathBuf> {
        let Intent::Rename(rename) = &self.intent else { return None };
        let named = path.ancestors().find(|part| part.file_stem().is_some_and(|stem| *stem == *rename.old))?;
        let mut renamed = named.with_file_name(&rename.new).with_extension(named.extension().unwrap_or_default());
        renamed.extend(path.strip_prefix(named).ok()?);
        Some(renamed)
    }
}

impl Reached {
    /// Writes what the edit was meant to give.
    pub fn mend(&mut self) -> Result<()> {
        match &self.finding {
            Finding::Intended(bytes) | Finding::Unattributed(bytes) => self.write(bytes.clone()),
            Finding::Wrong { .. } | Finding::Foreign => Ok(()),
        }
    }

    /// Undoes the edit's part. Fails, and leaves the file, if that cannot be told from someone else's.
    pub fn put_back(&mut self) -> Result<()> {
        match &self.finding {
            Finding::Intended(_) => self.write(self.before.clone())?,
            Finding::Wrong { undone, .. } => self.write(undone.clone())?,
            Finding::Unattributed(_) | Finding::Foreign => {
                self.mend()?;
                anyhow::bail!("its change may be someone else's");
            }
        }
        if self.new_path != self.path && !self.path.exists() {
            self.path.parent().map(fs::create_dir_all).transpose()?;
            fs::rename(&self.new_path, &self.path)?;
            self.new_path.clone_from(&self.path);
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: Vec<u8>) -> Result<()> {
        if bytes != self.now {
            replace(&self.new_path, &self.now, &bytes)?;
            self.now = bytes;
        }
        Ok(())
    }
}

/// Replaces a file in one step, unless it no longer has the `expected` bytes. Its mode stays.
pub(super) fn replace(path: &Path, expected: &[u8], bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    let mut file = tempfile::Builder::new().prefix(".dsh-").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    anyhow::ensure!(fs::read(path)? == expected, "someone else has changed it meanwhile");
    file.persist(path)?;
    Ok(())
}

/// A file's bytes, or `None` if there is no such file.
pub(super) fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::rename::Rename;

    fn snapshot(folder: &Path, files: &[(&str, &str)]) -> Snapshot {
        let save = |(name, text): &(&str, &str)| {
            fs::write(folder.join(name), text).unwrap();
            Saved { path: folder.join(name), bytes: text.as_bytes().into() }
        };
        let intent = Intent::Rename(Rename { old: "Cart".into(), new: "Bag".into() });
        Snapshot { intent, files: files.iter().map(save).collect() }
    }

    #[test]
    fn a_later_change_by_someone_else_is_not_undone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.py");
        let snapshot = snapshot(folder.path(), &[("a.py", "Cart()\n"), ("b.py", "Cart()\n")]);
        fs::write(&file, "Bag()\n").unwrap();
        let Ok([mut reached]) = <[Reached; 1]>::try_from(snapshot.compare()) else { panic!("one file changed") };
        fs::write(&file, "Bag()\nmine()\n").unwrap();
        assert!(reached.put_back().is_err());
        assert_eq!(fs::read_to_string(file).unwrap(), "Bag()\nmine()\n");
    }

    #[test]
    fn a_file_that_was_renamed_with_its_class_is_mended_and_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let old = folder.path().join("Cart.java");
        let new = folder.path().join("Bag.java");
        let snapshot = snapshot(folder.path(), &[("Cart.java", "class Cart {}\r\n")]);
        fs::remove_file(&old).unwrap();
        fs::write(&new, "class Bag {}\n").unwrap();
        let mut reached = snapshot.compare().pop().unwrap();
        reached.mend().unwrap();
        assert_eq!(fs::read_to_string(&new).unwrap(), "class Bag {}\r\n");
        reached.put_back().unwrap();
        assert!(fs::read_to_string(old).unwrap() == "class Cart {}\r\n" && !new.exists());
    }
}
