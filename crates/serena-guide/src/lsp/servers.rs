//! A project's language servers: each is started when it is asked for, and stopped when it is idle.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use dsh_core::disk::Follower;
use dsh_core::{Backoff, Ledger};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep_until};

use super::{Dialect, Recipe, Server, Site};
use crate::tree::{Code, INSTALLED};

/// How soon a shortened time is noticed.
const IDLE_CHECK: Duration = Duration::from_secs(5);

/// How long an unused server keeps running.
type IdleLimit = Arc<dyn Fn() -> Duration + Send + Sync>;

/// Dropping it ends them all.
pub(crate) struct Servers(Vec<Arc<Slot>>);

/// The place of one language's server, whether or not it runs.
pub(crate) struct Slot {
    recipe: Arc<Recipe>,
    site: Arc<Site>,
    follower: Arc<Follower<Code>>,
    ledger: Ledger,
    idle_limit: IdleLimit,
    state: Mutex<State>,
    background: Mutex<()>,
}

struct State {
    server: Option<Server>,
    last_used: Instant,
    backoff: Backoff,
}

/// The sole use of a running server. Leases are given in the order in which they were asked for.
pub(crate) struct Lease<'a>(MutexGuard<'a, State>);

impl Servers {
    /// Those whose program is there. Blocks.
    pub fn new(
        recipes: &[Arc<Recipe>],
        site: &Arc<Site>,
        follower: &Arc<Follower<Code>>,
        ledger: &Ledger,
        idle_limit: IdleLimit,
    ) -> Self {
        let slot = |recipe: &Arc<Recipe>| {
            let backoff = Backoff::between(Duration::from_secs(1), Duration::from_secs(300));
            Arc::new(Slot {
                recipe: recipe.clone(),
                site: site.clone(),
                follower: follower.clone(),
                ledger: ledger.clone(),
                idle_limit: idle_limit.clone(),
                state: Mutex::new(State { server: None, last_used: Instant::now(), backoff }),
                background: Mutex::default(),
            })
        };
        Self(recipes.iter().filter(|recipe| site.find(&recipe.start.command[0]).is_some()).map(slot).collect())
    }

    pub fn of_dialect(&self, dialect: &Dialect) -> Option<Arc<Slot>> {
        self.0.iter().find(|slot| slot.dialect().name == dialect.name).cloned()
    }

    /// The one that answers lookups about this file in Serena's place.
    pub fn of_file(&self, file: &Path) -> Option<Arc<Slot>> {
        self.of_dialect(Dialect::of_file(file).filter(|dialect| dialect.answers_lookups)?)
    }
}

impl Slot {
    pub fn dialect(&self) -> &'static Dialect {
        self.recipe.dialect
    }

    pub fn site(&self) -> &Arc<Site> {
        &self.site
    }

    /// Held for the whole of a background job, which takes the server [again](Self::lease_again) for each question. So a call of
    /// the model's waits for one such question at most, and two jobs do not undo each other's texts.
    pub async fn background(&self) -> MutexGuard<'_, ()> {
        self.background.lock().await
    }

    /// The server, with a view that is as fresh as the disk.
    pub async fn lease(self: &Arc<Self>) -> Result<Lease<'_>> {
        let mut state = self.state.lock().await;
        if let Some(server) = state.server.as_mut().filter(|server| !server.client.is_lost())
            && !server.catch_up().await?
        {
            state.server = None;
        }
        self.running(state).await
    }

    /// The same without a look at the disk, for a job's later questions.
    pub async fn lease_again(self: &Arc<Self>) -> Result<Lease<'_>> {
        self.running(self.state.lock().await).await
    }

    async fn running<'a>(self: &Arc<Self>, mut state: MutexGuard<'a, State>) -> Result<Lease<'a>> {
        if let Some(lost) = state.server.take_if(|server| server.client.is_lost()) {
            let why = lost.client.last_words().await;
            self.ledger.fault(format_args!("{} was lost: {why}", self.label()));
        }
        if state.server.is_none() {
            let name = self.dialect().name;
            ensure!(!state.backoff.is_pausing(), "The language server for {name} has just failed to start.");
            let tree = self.follower.open(&self.site.root, &*INSTALLED)?;
            match Server::start(&self.recipe, self.site.clone(), tree).await {
                Ok(server) => state.server = Some(server),
                Err(error) => {
                    state.backoff.fail();
                    self.ledger.fault(format_args!("{} does not start: {error:#}", self.label()));
                    bail!("The language server for {name} does not start.");
                }
            }
            state.backoff.succeed();
            tokio::spawn(Self::stop_when_idle(Arc::downgrade(self)));
        }
        Ok(Lease(state))
    }

    /// It holds no slot while it sleeps, so that the server can end with its owner.
    async fn stop_when_idle(slot: Weak<Self>) -> Option<()> {
        loop {
            let due = slot.upgrade()?.stop_if_idle().await?;
            sleep_until(due.min(Instant::now() + IDLE_CHECK)).await;
        }
    }

    /// When the server will have been idle for long enough, if it still runs.
    async fn stop_if_idle(&self) -> Option<Instant> {
        let mut state = self.state.lock().await;
        state.server.as_ref()?;
        let due = state.last_used + (self.idle_limit)();
        if due > Instant::now() {
            return Some(due);
        }
        state.server = None;
        self.ledger.record(format_args!("{} is idle, and ends until it is needed", self.label()));
        None
    }

    fn label(&self) -> String {
        format!("the plugin's {} language server in {}", self.dialect().name, self.site.root.display())
    }
}

impl Deref for Lease<'_> {
    type Target = Server;

    fn deref(&self) -> &Server {
        self.0.server.as_ref().expect("a lease is given only for a running server")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Server {
        self.0.server.as_mut().expect("a lease is given only for a running server")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.last_used = Instant::now();
    }
}
