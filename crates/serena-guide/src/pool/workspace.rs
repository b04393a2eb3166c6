//! The state of a workspace's Serena, and what its agents are offered in each state.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use dsh_core::Backoff;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Shared;
use crate::languages::Languages;
use crate::lsp::Servers;
use crate::serena::{Choice, Coverage, Launch, Link, Problem};
use crate::toolbox::Toolbox;

/// How long after a failed start the next may come, for a person who is watching the status.
const RETRY_WHILE_WATCHED: Duration = Duration::from_secs(20);

pub(crate) struct Workspace {
    /// Its real path.
    pub root: PathBuf,
    /// Held for the whole of each edit.
    pub edits: Arc<tokio::sync::Mutex<()>>,
    pub(super) shared: Arc<Shared>,
    pub(super) state: watch::Sender<State>,
    /// Held for the whole of each call, and given out in order of arrival.
    pub(super) queue: Arc<tokio::sync::Mutex<()>>,
    pub(super) last_used: Mutex<Instant>,
    pub(super) backoff: Mutex<Backoff>,
    /// Our own language servers for what Serena does not serve here.
    pub(super) further_servers: tokio::sync::Mutex<Option<Arc<Servers>>>,
    /// Those whose last edit could not be checked for errors.
    pub(super) unchecked: Mutex<Languages>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub phase: Phase,
    /// Kept while Serena is stopped or restarting, so that the model's tools do not change.
    pub toolbox: Option<Arc<Toolbox>>,
    /// There while Serena is known to work.
    pub coverage: Option<Arc<Coverage>>,
    /// How Serena was started, and our own language servers. There while it runs.
    pub beside: Option<(Arc<Launch>, Arc<Servers>)>,
    /// Made at the first start that works.
    pub choice: Option<Choice>,
    /// Failed starts and early crashes in a row.
    pub failures: u32,
    /// When the last start failed, until one has worked. Serena lists its tools before that is known.
    pub failed_start: Option<Instant>,
}

impl State {
    /// One crash is mended unnoticed, and leaves the tools.
    pub fn is_failing(&self) -> bool {
        self.failed_start.is_some() || (self.failures > 0 && self.toolbox.is_none())
    }
}

#[derive(Clone, Default)]
pub(super) enum Phase {
    /// Not started yet, or stopped while idle.
    #[default]
    Stopped,
    Starting {
        since: Instant,
        listed: Option<Instant>,
    },
    Running(Link),
    /// It is no place for Serena, at least for now.
    Skipped {
        reason: &'static str,
        until: Instant,
    },
    Down {
        problem: Problem,
        until: Instant,
    },
}

/// What an agent's next request gets.
pub(crate) enum Offer {
    Tools(Arc<Toolbox>),
    /// Serena is still starting.
    NotYet,
    /// Serena does not belong here.
    Nothing,
    Failed(Problem),
}

impl Workspace {
    pub(super) fn new(root: PathBuf, shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self {
            root,
            edits: Arc::default(),
            shared,
            state: watch::Sender::default(),
            queue: Arc::default(),
            last_used: Mutex::new(Instant::now()),
            backoff: Mutex::new(Backoff::between(Duration::from_secs(1), Duration::from_secs(300))),
            further_servers: tokio::sync::Mutex::default(),
            unchecked: Mutex::default(),
        })
    }

    /// Starts Serena if it is due, and may wait for it until `startupTimeoutMs` after that start began.
    pub async fn offer(self: &Arc<Self>, may_wait: bool) -> Offer {
        let settings = self.shared.context.config();
        let State { toolbox, failures, .. } = self.state.borrow().clone();
        // A prompt alone does not push out another workspace's Serena, or busy workspaces would do so in turns.
        if toolbox.is_none() || self.shared.limit.any_free() {
            self.wake();
        }
        self.touch();
        // A Serena that keeps failing slowly must not hold up prompt after prompt.
        if may_wait && (failures == 0 || settings.fail_on_startup_error) {
            let mut changes = self.state.subscribe();
            loop {
                let state = changes.borrow_and_update().clone();
                let Phase::Starting { since, listed } = state.phase else { break };
                let limit = settings.startup_timeout();
                let deadline = match listed {
                    // The proof of health is worth a short wait, but some language servers take minutes.
                    Some(listed) => (since + limit).min(listed + limit / 3),
                    None if state.toolbox.is_some() => break,
                    None => since + limit,
                };
                if timeout_at(deadline, changes.changed()).await.is_err() {
                    break;
                }
            }
        }
        match self.state.borrow().clone() {
            State { toolbox: Some(toolbox), .. } => Offer::Tools(toolbox),
            State { phase: Phase::Down { problem, .. }, .. } => Offer::Failed(problem),
            State { phase: Phase::Starting { .. }, .. } => Offer::NotYet,
            _ => Offer::Nothing,
        }
    }

    /// Whether it may hold code, and Serena is installed.
    pub fn is_worth_following(&self) -> bool {
        let is_skipped = matches!(self.state.borrow().phase, Phase::Skipped { .. });
        !is_skipped && !self.shared.is_missing.load(Ordering::Relaxed)
    }

    /// What the guard goes by: there only while Serena is known to work.
    pub fn coverage(&self) -> Option<Arc<Coverage>> {
        self.state.borrow().coverage.clone()
    }

    /// For the status: whether an edit in these languages could be checked for errors.
    pub fn note_check(&self, languages: Languages, has_worked: bool) {
        let mut unchecked = self.unchecked.lock();
        *unchecked = if has_worked { unchecked.without(languages) } else { unchecked.with(languages) };
    }

    /// Cuts the back-off short, if Serena does not start and there is room for it.
    pub(super) fn retry(self: &Arc<Self>) {
        let mut is_due = false;
        self.state.send_if_modified(|state| {
            let has_rested = state.failed_start.is_none_or(|failed| failed.elapsed() >= RETRY_WHILE_WATCHED);
            is_due = state.is_failing() && has_rested;
            if let Phase::Down { until, .. } = &mut state.phase
                && is_due
            {
                *until = Instant::now();
            }
            false
        });
        if is_due && self.shared.limit.any_free() {
            self.wake();
        }
    }

    pub(super) fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    /// Begins a start, unless one is under way or it is too soon after the last.
    pub(super) fn wake(self: &Arc<Self>) {
        let now = Instant::now();
        let mut before = None;
        self.state.send_if_modified(|state| {
            let is_due = match state.phase {
                Phase::Stopped => true,
                Phase::Skipped { until, .. } | Phase::Down { until, .. } => until <= now,
                Phase::Starting { .. } | Phase::Running(_) => false,
            };
            if is_due && !self.shared.closed.is_cancelled() {
                before = Some(std::mem::replace(&mut state.phase, Phase::Starting { since: now, listed: None }));
            }
            before.is_some()
        });
        if let Some(before) = before {
            self.shared.runs.spawn(self.clone().run(before));
        }
    }
}
