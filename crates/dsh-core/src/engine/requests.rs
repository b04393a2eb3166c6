//! The requests under way: they overlap, can be cancelled, and are each answered once.

use std::collections::HashMap;
use std::future::Future;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use serde::Serialize;
use tokio::task::AbortHandle;

use crate::wire::peer::Peer;

pub struct Requests {
    peer: Arc<Peer>,
    running: HashMap<u64, AbortHandle>,
}

impl Requests {
    pub fn new(peer: Arc<Peer>) -> Self {
        Self { peer, running: HashMap::new() }
    }

    /// Without an id the work is done all the same, and nobody hears of it.
    pub fn answer<T: Serialize + 'static>(
        &mut self,
        id: Option<u64>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) {
        let Some(id) = id else { return drop(tokio::spawn(work.map(drop))) };
        let peer = self.peer.clone();
        let task = tokio::spawn(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            peer.reply(id, outcome.unwrap_or_else(|_| Err(anyhow!("the plugin panicked; its ledger says where"))));
        });
        self.running.retain(|_, task| !task.is_finished());
        self.running.insert(id, task.abort_handle());
    }

    pub fn cancel(&mut self, id: u64) {
        if let Some(task) = self.running.remove(&id) {
            task.abort();
        }
    }

    pub fn cancel_all(&mut self) {
        self.running.drain().for_each(|(_, task)| task.abort());
    }
}
