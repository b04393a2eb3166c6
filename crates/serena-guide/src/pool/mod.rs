//! One Serena for each workspace, shared by its agents.

mod calls;
mod lifecycle;
mod seats;
mod workspace;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use dsh_core::Context;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::serena::Install;
use crate::settings::Settings;
use seats::Seats;
pub(crate) use workspace::{Offer, Workspace};

/// The Serenas started under one set of settings.
pub(crate) struct Pool {
    pub settings: Arc<Settings>,
    shared: Arc<Shared>,
    workspaces: Mutex<HashMap<PathBuf, Arc<Workspace>>>,
}

/// What the workspaces of a pool have in common.
struct Shared {
    context: Context<Settings>,
    install: Install,
    seats: Seats,
    closed: CancellationToken,
    /// One for each Serena that is starting, running or stopping.
    runs: TaskTracker,
}

impl Pool {
    pub fn new(context: Context<Settings>, runs: TaskTracker) -> Self {
        let settings = context.config();
        let (install, seats) = (Install::new(settings.clone()), Seats::new(settings.max_servers));
        let shared = Arc::new(Shared { context, install, seats, closed: CancellationToken::new(), runs });
        Self { settings, shared, workspaces: Mutex::default() }
    }

    /// The workspace of that folder, given by its real path. It is forgotten once nothing uses it or runs in it.
    pub fn workspace(&self, root: PathBuf) -> Arc<Workspace> {
        let mut workspaces = self.workspaces.lock();
        workspaces.retain(|known, workspace| *known == root || Arc::strong_count(workspace) > 1);
        workspaces.entry(root.clone()).or_insert_with(|| Workspace::new(root, self.shared.clone())).clone()
    }

    /// Tells every Serena to stop. None starts afterwards.
    pub fn close(&self) {
        self.shared.closed.cancel();
    }
}
