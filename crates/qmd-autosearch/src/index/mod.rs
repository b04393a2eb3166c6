//! The plugin's own QMD index, which lets it leave the person's alone.
//!
//! Each set of configured collections has a folder, so profiles never undo each other's work. A new one starts as a
//! copy of the index that has most of those collections, ours or the person's, so that little is embedded again.

mod config;
pub mod files;
mod update;
pub mod watch;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use dsh_core::blocking;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::qmd::{Listed, Program, named};
use config::{Config, Files};
pub use update::{Lag, Updater};

/// When an index is made, any that has lain unused for this long is deleted.
const ABANDONED: Duration = Duration::from_secs(30 * 24 * 3600);
const TRIES_TO_COPY: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub program: Program,
    /// The configured collections.
    names: Vec<String>,
    /// The file that lists the collections which `setup` has made.
    register: PathBuf,
}

/// The folder for what the plugin keeps about a set of collections.
pub fn folder_for(home: &Path, kind: &str, names: &[String]) -> PathBuf {
    let names: BTreeSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
    let digest = Sha256::digest(Vec::from_iter(names).join("\n"));
    let key: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    home.join("cache").join("qmd-autosearch").join(kind).join(key)
}

impl Index {
    pub fn new(home: &Path, command: &str, names: &[String]) -> Self {
        Self {
            program: Program { name: command.to_owned(), folder: folder_for(home, "index-v1", names) },
            names: names.to_vec(),
            register: home.join("qmd-autosearch").join("collections.json"),
        }
    }

    /// Every collection that the settings may name: those of `setup`, and those of the person's QMD. Reads the disk.
    pub fn known_collections(&self) -> Result<Vec<Listed>> {
        let ours = Config::read(&self.register)?.collections();
        let mut theirs = Config::read(&Files::of_person().settings)?.collections();
        theirs.retain(|listed| named(&ours, &listed.name).is_none());
        Ok([ours, theirs].concat())
    }

    /// Adds to the collections of `setup`. Writes to the disk.
    pub fn register(&self, new: Listed) -> Result<()> {
        let all = [Config::read(&self.register)?.collections(), vec![new]].concat();
        Config::new(&all, <_>::default()).write(&self.register)
    }

    /// Makes the folder, unless it is there. This comes before any other use of the program.
    pub async fn create(&self) -> Result<()> {
        static ONE_COPY: Mutex<()> = Mutex::const_new(());
        let _only_one = ONE_COPY.lock().await;
        let index = self.clone();
        let Some((draft, strangers)) = blocking(move || index.draft()).await? else { return Ok(()) };
        let drafting = Program { folder: draft.path().to_owned(), ..self.program.clone() };
        for stranger in strangers {
            drafting.run(&["collection", "remove", &stranger.name]).await?;
        }
        let folder = self.program.folder.clone();
        blocking(move || match fs::rename(&draft, &folder) {
            // Another process was quicker.
            Err(_) if folder.exists() => Ok(()),
            renamed => renamed.with_context(|| format!("cannot make {}", folder.display())),
        })
        .await
    }

    /// A new index in a temporary folder, and the collections in it that are not ours. `None` if there is an index.
    fn draft(&self) -> Result<Option<(tempfile::TempDir, Vec<Listed>)>> {
        if self.program.folder.exists() {
            return Ok(None);
        }
        let parent = self.program.folder.parent().context("an index has a parent folder")?;
        fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
        #[cfg(unix)]
        fs::set_permissions(parent, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let mut others: Vec<_> = fs::read_dir(parent)?.flatten().map(|entry| entry.path()).collect();
        others.sort_by_cached_key(|folder| last_use(folder));

        // Drafts are hidden. Of equals the last one wins, which is ours and the freshest.
        let finished = others.iter().filter(|folder| !files::is_hidden(folder)).map(|folder| Files::inside(folder));
        let sources = [Files::of_person()].into_iter().chain(finished).filter(|files| files.database.exists());
        let sources = sources.filter_map(|files| Some((Config::read(&files.settings).ok()?, files.database)));
        let is_ours = |listed: &Listed| self.names.iter().any(|name| name.to_lowercase() == listed.name.to_lowercase());
        let overlap = |config: &Config| config.collections().into_iter().filter(is_ours).count();
        let source = sources.filter(|(config, _)| overlap(config) > 0).max_by_key(|(config, _)| overlap(config));

        let draft = tempfile::tempdir_in(parent)?;
        let new = Files::inside(draft.path());
        let config = match source {
            Some((config, database)) => copy_database(&database, &new.database).map(|()| config)?,
            None => Config::new(&[], Config::read(&Files::of_person().settings)?.models),
        };
        config.write(&new.settings)?;
        for folder in others.iter().filter(|folder| last_use(folder).elapsed().is_ok_and(|age| age > ABANDONED)) {
            _ = fs::remove_dir_all(folder);
        }
        Ok(Some((draft, config.collections().into_iter().filter(|listed| !is_ours(listed)).collect())))
    }
}

fn last_use(folder: &Path) -> SystemTime {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()?.modified().ok()).max().unwrap_or_else(SystemTime::now)
}

/// Opening a database would write beside it. So its file and its log are copied, until neither changes meanwhile.
fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let parts = |database: &Path| [database.to_owned(), PathBuf::from(format!("{}-wal", database.display()))];
    let stamps = || parts(from).map(|part| files::stamp(&part));
    for _ in 0..TRIES_TO_COPY {
        let before = stamps();
        let copy = |(from, to): (PathBuf, PathBuf)| match from.exists() {
            true => fs::copy(from, to).map(drop),
            false => fs::write(to, ""),
        };
        let copied = parts(from).into_iter().zip(parts(to)).try_for_each(copy);
        if stamps() == before {
            return copied.with_context(|| format!("cannot copy {}", from.display()));
        }
    }
    bail!("cannot copy {} while another program keeps writing to it", from.display())
}
