//! One run of a workspace's Serena, from its start to its end.

use std::sync::Arc;
use std::time::Duration;

use dsh_core::{blocking, words};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, sleep_until};

use super::limit::Permit;
use super::workspace::{Phase, State, Workspace};
use crate::health;
use crate::lsp::{Dialect, Recipe, Servers, Site, Slot};
use crate::serena::{self, Choice, Coverage, Link, Problem, Server, Started};
use crate::survey::Survey;
use crate::toolbox::Toolbox;

/// A crash after a run this long starts no back-off.
const STEADY: Duration = Duration::from_secs(60);
/// How soon a shortened `idleTimeoutMs` is noticed.
const IDLE_CHECK: Duration = Duration::from_secs(5);
const RESURVEY: Duration = Duration::from_secs(30);
/// Surveys are this many times their own length apart, so that a huge folder is not walked all the time.
const SURVEY_SPACING: u32 = 100;
/// A survey this quick can be made for every request.
const QUICK_SURVEY: Duration = Duration::from_millis(20);

impl Workspace {
    /// Takes the phase from `Starting` to one from which it can be woken again. `before` is the phase that it left.
    pub(super) async fn run(self: Arc<Self>, before: Phase) {
        let closed = &self.shared.closed;
        let (mut server, permit) = match closed.run_until_cancelled(self.start(before)).await {
            Some(Some(started)) => started,
            Some(None) => return,
            None => return self.enter(Phase::Stopped),
        };
        let started = Instant::now();
        let link = server.link.clone();
        let toolbox = server.toolbox.clone();
        let (why, turn) = tokio::select! {
            () = server.lost() => return self.crashed(server, started).await,
            () = closed.cancelled() => ("the plugin was unloaded or reconfigured", None),
            turn = self.idle() => ("it was idle", Some(turn)),
            turn = self.displaced(&permit) => ("another workspace needed room", Some(turn)),
            () = self.follow_changes(&link, &toolbox) => unreachable!("it goes on for as long as Serena runs"),
        };
        self.enter(Phase::Stopped);
        drop(turn);
        server.stop().await;
        let root = self.root.display();
        self.shared.context.ledger.record(format_args!("stopped {root}: {why}"));
        self.shared.context.ledger.tell(words!("Stopped Serena in {root}.", "已停止 {root} 中的 Serena。"));
    }

    async fn start(self: &Arc<Self>, before: Phase) -> Option<(Server, Arc<Permit>)> {
        let context = &self.shared.context;
        let root = &self.root;
        let began = Instant::now();
        let install = self.shared.install.clone();
        // Looking costs next to nothing, so there is no back-off, and a Serena just installed is used at once.
        if let Err(problem) = blocking(move || install.program()).await {
            if !matches!(&before, Phase::Down { problem: known, .. } if known.cause == problem.cause) {
                context.ledger.explained_fault(&problem, words!("Serena was not found.", "没有找到 Serena。"));
            }
            self.state.send_replace(State { phase: Phase::Down { problem, until: began }, ..State::default() });
            return None;
        }
        let survey = match Survey::of(root).await {
            Ok(survey) => survey,
            Err(reason) => {
                if !matches!(before, Phase::Skipped { .. }) {
                    context.ledger.record(format_args!("skipped {}: {reason}", root.display()));
                }
                let until = began + began.elapsed().saturating_sub(QUICK_SURVEY) * SURVEY_SPACING;
                let phase = Phase::Skipped { reason, until };
                self.state.send_replace(State { phase, ..State::default() });
                return None;
            }
        };
        let holder = self.clone();
        let permit = self.shared.limit.take(Box::new(move || holder.idle_since())).await;
        let choice = self.state.borrow().choice.clone().unwrap_or_else(|| Choice::new(&survey.shares()));
        match serena::start(&self.shared.install, &context.home, root, survey, choice, |tools| self.listed(tools)).await
        {
            Ok(Started { server, coverage, choice }) => {
                let servers = self.own_servers(server.launch.recipes.clone(), server.launch.site.clone()).await;
                let served = Some(coverage.served.names()).filter(|names| !names.is_empty());
                let served = served.unwrap_or("no symbol found yet".into());
                let ms = began.elapsed().as_millis();
                for problem in &server.launch.left_out {
                    context.ledger.record(format_args!("in {}, {problem}", root.display()));
                }
                self.touch();
                self.state.send_modify(|state| {
                    state.toolbox = Some(server.toolbox.clone());
                    state.coverage = Some(coverage.into());
                    state.beside = Some((server.launch.clone(), servers.into()));
                    state.choice = Some(choice);
                    state.failed_start = None;
                    state.phase = Phase::Running(server.link.clone());
                });
                context.ledger.record(format_args!("ready {} in {ms} ms: {served}", root.display()));
                let root = root.display();
                context.ledger.tell(words!("Started Serena in {root}.", "已在 {root} 中启动 Serena。"));
                Some((server, permit))
            }
            Err(problem) => {
                let cause = &problem.cause;
                let says = health::does_not_start(root).then(words!("The cause: {cause}", "技术细节：{cause}"));
                context.ledger.explained_fault(format_args!("no Serena in {}: {problem}", root.display()), says);
                self.state.send_modify(|state| {
                    let failures = state.failures + 1;
                    let until = Instant::now() + self.backoff.lock().fail();
                    let failed_start = Some(Instant::now());
                    *state =
                        State { phase: Phase::Down { problem, until }, failures, failed_start, ..State::default() };
                });
                None
            }
        }
    }

    /// The server that finds a language's errors, if one is installed and may run here.
    pub async fn error_finder(self: &Arc<Self>, dialect: &Dialect) -> Option<Arc<Slot>> {
        if let Some(slot) = self.servers().await.ok().and_then(|servers| servers.of_dialect(dialect)) {
            return Some(slot);
        }
        let mut further = self.further_servers.lock().await;
        // One that was missing may have been installed since.
        if further.as_ref().is_none_or(|servers| servers.of_dialect(dialect).is_none()) {
            let (install, home, root) =
                (self.shared.install.clone(), self.shared.context.home.clone(), self.root.clone());
            let (recipes, site) =
                blocking(move || serena::recipes_without_serena(&install, &home, &root)).await.ok()?;
            let servers = self.own_servers(recipes, site).await;
            servers.of_dialect(dialect)?;
            *further = Some(servers.into());
        }
        further.as_ref()?.of_dialect(dialect)
    }

    /// Serena may first have to download them.
    async fn own_servers(&self, recipes: Vec<Arc<Recipe>>, site: Arc<Site>) -> Servers {
        let context = self.shared.context.clone();
        let ledger = context.ledger.clone();
        let idle_limit = Arc::new(move || Duration::from_millis(context.config().language_server_idle_ms));
        let follower = self.shared.follower.clone();
        blocking(move || Servers::new(&recipes, &site, &follower, &ledger, idle_limit)).await
    }

    /// Only a first try offers tools before they are proven, or a broken language server would make them come and go.
    fn listed(&self, toolbox: &Arc<Toolbox>) {
        self.state.send_modify(|state| {
            let is_first_try = state.toolbox.is_none() && state.failures == 0;
            if is_first_try && let Phase::Starting { listed, .. } = &mut state.phase {
                *listed = Some(Instant::now());
                state.toolbox = Some(toolbox.clone());
            }
        });
    }

    async fn crashed(&self, server: Server, started: Instant) {
        self.state.send_modify(|state| {
            state.coverage = None;
            state.beside = None;
        });
        let logs = server.launch.logs();
        let cause = format!("Serena was lost: {}", server.last_words().await);
        let problem = Problem::new(cause, format_args!("it restarts when needed; its logs are in {}", logs.display()));
        self.shared.context.ledger.fault(format_args!("in {}, {problem}", self.root.display()));
        self.state.send_modify(|state| {
            let earlier = if started.elapsed() < STEADY { state.failures } else { 0 };
            let mut backoff = self.backoff.lock();
            let pause = if earlier == 0 {
                backoff.succeed();
                Duration::ZERO
            } else {
                backoff.fail()
            };
            state.failures = earlier + 1;
            state.phase = Phase::Down { problem, until: Instant::now() + pause };
        });
    }

    fn enter(&self, phase: Phase) {
        self.backoff.lock().succeed();
        self.state.send_modify(|state| {
            state.phase = phase;
            state.beside = None;
            state.failures = 0;
        });
    }

    fn idle_since(&self) -> Option<Instant> {
        let is_running = matches!(self.state.borrow().phase, Phase::Running(_));
        (is_running && self.queue.try_lock().is_ok()).then(|| *self.last_used.lock())
    }

    /// Waits for `idleTimeoutMs` without use, and then holds calls back.
    async fn idle(&self) -> OwnedMutexGuard<()> {
        let due = || *self.last_used.lock() + Duration::from_millis(self.shared.context.config().idle_timeout_ms);
        loop {
            sleep_until(due().min(Instant::now() + IDLE_CHECK)).await;
            let turn = self.queue.clone().lock_owned().await;
            if due() <= Instant::now() {
                return turn;
            }
        }
    }

    async fn displaced(&self, permit: &Permit) -> OwnedMutexGuard<()> {
        permit.wanted.cancelled().await;
        self.queue.clone().lock_owned().await
    }

    /// Keeps the guard's picture current while agents add folders and languages.
    async fn follow_changes(&self, link: &Link, toolbox: &Toolbox) {
        let mut surveyed = Instant::now();
        loop {
            sleep(RESURVEY.max(surveyed.elapsed() * SURVEY_SPACING)).await;
            let was_used = *self.last_used.lock() > surveyed;
            surveyed = Instant::now();
            if was_used && let Some(coverage) = self.survey_again(link, toolbox).await {
                self.state.send_modify(|state| state.coverage = Some(coverage.into()));
            }
        }
    }

    async fn survey_again(&self, link: &Link, toolbox: &Toolbox) -> Option<Coverage> {
        let known = self.coverage()?;
        let survey = Arc::new(Survey::of(&self.root).await.ok()?);
        if known.example.is_some() && survey.languages() == known.survey.languages() {
            return Some(Coverage { survey, served: known.served, example: known.example.clone() });
        }
        let _turn = self.queue.lock().await;
        let limit = self.shared.context.config().call_timeout();
        let probed = tokio::time::timeout(limit, Coverage::probe(link, toolbox, survey)).await;
        probed.inspect_err(|_| link.give_up()).ok()?.ok()
    }
}
