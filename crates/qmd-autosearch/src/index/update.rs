//! Brings the index up to date: for keywords, which takes seconds, and then for meaning, which may take an hour.
//!
//! Hosts and `setup` share the work through the index's folder. Each stage has a file there, which is its lock, and a
//! mark with the fingerprint of the notes that it last finished.

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use dsh_core::blocking;
use parking_lot::Mutex;
use tokio::fs;
use tokio::time::sleep;

use super::config::{Config, Files};
use super::{Index, files};
use crate::qmd::{Client, Listed, Progress};

const INDEXED: &str = "indexed";
const EMBEDDED: &str = "embedded";
/// One may be chance: the run of a process that was interrupted takes a moment to end.
const MAX_FRUITLESS_RUNS: u32 = 2;
const COUNT_INTERVAL: Duration = Duration::from_secs(2);
const LOCK_INTERVAL: Duration = Duration::from_millis(250);

/// How the index is behind the notes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lag {
    /// Notes have been saved since it was last updated.
    pub has_changes: bool,
    /// `None` if every note in it has embeddings.
    pub embedding: Option<Progress>,
}

pub struct Updater {
    pub index: Index,
    client: Arc<Client>,
    lag: Mutex<Lag>,
    emptied: Mutex<Vec<String>>,
}

impl Updater {
    pub fn new(index: Index, client: Arc<Client>) -> Self {
        Self { index, client, lag: Mutex::default(), emptied: Mutex::default() }
    }

    /// The collections whose folder had no notes at the last look.
    pub fn emptied(&self) -> Vec<String> {
        self.emptied.lock().clone()
    }

    pub fn lag(&self) -> Lag {
        *self.lag.lock()
    }

    /// The collections to update and their fingerprint, if their notes differ from what is indexed.
    pub async fn find_changes(&self, collections: &[Listed]) -> Option<(Vec<Listed>, String)> {
        let all = collections.to_vec();
        let (present, fingerprint) = blocking(move || files::fingerprint(&all)).await;
        let emptied = collections.iter().filter(|collection| !present.contains(collection));
        *self.emptied.lock() = emptied.map(|collection| collection.name.clone()).collect();
        let has_changes = !present.is_empty() && self.mark(INDEXED).await != fingerprint;
        self.lag.lock().has_changes = has_changes;
        has_changes.then_some((present, fingerprint))
    }

    /// Makes new and changed notes searchable by keyword, and counts those that lack embeddings.
    pub async fn update(&self, collections: &[Listed]) -> Result<()> {
        self.index.create().await?;
        let _lock = self.lock(INDEXED).await?;
        if let Some((present, fingerprint)) = self.find_changes(collections).await {
            // The vectors are those of the models that the file names.
            let file = Files::inside(&self.index.program.folder).settings;
            blocking(move || {
                let readable: Vec<_> = present.into_iter().map(files::without_blank_notes).collect();
                Config::new(&readable, Config::read(&file)?.models).write(&file)
            })
            .await?;
            self.index.program.run(&["update"]).await?;
            fs::write(self.index.program.folder.join(INDEXED), fingerprint).await?;
        }
        self.count().await?;
        self.lag.lock().has_changes = false;
        Ok(())
    }

    /// Whether all that is indexed has been embedded, by this process or another.
    pub async fn is_embedded(&self) -> bool {
        let is_embedded = self.mark(EMBEDDED).await == self.mark(INDEXED).await;
        self.lag.lock().embedding.take_if(|_| is_embedded);
        is_embedded
    }

    /// Embeds what is indexed, or waits for the process that does. Returns whether there was anything to do.
    pub async fn embed(&self) -> Result<bool> {
        if self.is_embedded().await {
            return Ok(false);
        }
        let keep_counting = async {
            loop {
                _ = self.count().await;
                sleep(COUNT_INTERVAL).await;
            }
        };
        tokio::select! {
            embedded = self.embed_all() => embedded.map(|()| true),
            never = keep_counting => never,
        }
    }

    async fn embed_all(&self) -> Result<()> {
        let _lock = self.lock(EMBEDDED).await?;
        let mut fruitless_runs = 0;
        let indexed = loop {
            let indexed = self.mark(INDEXED).await;
            let Some(before) = self.count().await? else { break indexed };
            let missing = before.total - before.done;
            ensure!(
                fruitless_runs < MAX_FRUITLESS_RUNS,
                "`qmd embed` leaves {missing} of the notes without embeddings"
            );
            // It also exits with 0 after half an hour, and while another one runs. Only the count tells.
            self.index.program.run(&["embed"]).await?;
            if self.count().await? == Some(before) && self.mark(INDEXED).await == indexed {
                fruitless_runs += 1;
                sleep(COUNT_INTERVAL).await;
            }
        };
        // The vectors of a note's earlier versions would crowd out others.
        let _no_update = self.lock(INDEXED).await?;
        self.index.program.run(&["cleanup"]).await?;
        Ok(fs::write(self.index.program.folder.join(EMBEDDED), indexed).await?)
    }

    async fn count(&self) -> Result<Option<Progress>> {
        let unfinished = self.client.status().await?.unfinished();
        if unfinished.is_some() {
            // QMD knows better than the mark, as after an upgrade that wants other vectors.
            _ = fs::remove_file(self.index.program.folder.join(EMBEDDED)).await;
        }
        self.lag.lock().embedding = unfinished;
        Ok(unfinished)
    }

    /// Empty before the stage has first finished.
    async fn mark(&self, stage: &str) -> String {
        fs::read_to_string(self.index.program.folder.join(stage)).await.unwrap_or_default()
    }

    /// It is held until the file is dropped, or the process ends.
    async fn lock(&self, stage: &str) -> Result<File> {
        let file = fs::File::create(self.index.program.folder.join(format!("{stage}.lock"))).await?.into_std().await;
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => sleep(LOCK_INTERVAL).await,
                locked => return Ok(locked.map(|()| file)?),
            }
        }
    }
}
