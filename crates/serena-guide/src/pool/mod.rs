//! One Serena for each workspace, shared by its agents.

mod calls;
mod lifecycle;
mod limit;
mod workspace;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dsh_core::Context;
use dsh_core::disk::Follower;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::health::Condition;
use crate::serena::Install;
use crate::settings::Settings;
use crate::tree::Code;
pub(crate) use calls::Reservation;
use limit::ServerLimit;
use workspace::Phase;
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
    install: Arc<Install>,
    /// The program was not found when it was last looked for.
    is_missing: AtomicBool,
    limit: ServerLimit,
    closed: CancellationToken,
    /// One for each Serena that is starting, running or stopping, and for each edit under way.
    runs: TaskTracker,
    /// It has the trees from which our language servers learn of the disk.
    follower: Arc<Follower<Code>>,
}

impl Pool {
    pub fn new(context: Context<Settings>, runs: TaskTracker, follower: Arc<Follower<Code>>) -> Self {
        let settings = context.config();
        let shared = Arc::new(Shared {
            context,
            install: Arc::new(Install::new(settings.clone())),
            is_missing: AtomicBool::new(false),
            limit: ServerLimit::new(settings.max_servers),
            closed: CancellationToken::new(),
            runs,
            follower,
        });
        Self { settings, shared, workspaces: Mutex::default() }
    }

    /// The workspace of that folder, given by its real path. It is forgotten once nothing uses it or runs in it.
    pub fn workspace(&self, root: PathBuf) -> Arc<Workspace> {
        let mut workspaces = self.workspaces.lock();
        workspaces.retain(|known, workspace| *known == root || Arc::strong_count(workspace) > 1);
        workspaces.entry(root.clone()).or_insert_with(|| Workspace::new(root, self.shared.clone())).clone()
    }

    /// Looks for the program in the background, for the next [`condition`](Self::condition).
    pub fn look_for_program(&self) {
        let shared = self.shared.clone();
        tokio::task::spawn_blocking(move || {
            let is_missing = shared.install.program().is_err();
            shared.is_missing.store(is_missing, Ordering::Relaxed);
        });
    }

    pub fn condition(&self) -> Condition {
        let missing = self.shared.is_missing.load(Ordering::Relaxed).then(|| self.settings.command.clone());
        let reports_errors = self.shared.context.config().report_errors;
        let mut condition = Condition { missing, reports_errors, ..Condition::default() };
        for (root, workspace) in self.workspaces.lock().iter() {
            let state = workspace.state.borrow();
            match state.phase {
                Phase::Running(_) => condition.running += 1,
                _ if state.is_failing() => condition.failing.push(root.clone()),
                _ => {}
            }
            let unchecked = *workspace.unchecked.lock();
            condition.unchecked.extend((!unchecked.is_empty()).then(|| (root.clone(), unchecked)));
        }
        condition.failing.sort();
        condition.unchecked.sort();
        condition
    }

    /// Tries again where Serena does not start, without waiting for a prompt there.
    pub fn retry(&self) {
        self.workspaces.lock().values().for_each(Workspace::retry);
    }

    /// Tells every Serena to stop. None starts afterwards.
    pub fn close(&self) {
        self.shared.closed.cancel();
    }
}
