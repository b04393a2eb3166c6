//! The hooks: a turn warms QMD up, a search starts a lookup, and the next step collects it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use dsh_core::cli::Report;
use dsh_core::{
    Agent, Context, Health, Hooks, Note, Plugin, Readiness, Step, Surface, ToolCall, ToolOutcome, Verdict, blocking,
    paths,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use crate::budget::Budget;
use crate::catalog::Catalog;
use crate::index::Updater;
use crate::library::Library;
use crate::lookup::Lookup;
use crate::memory::Memory;
use crate::query::Query;
use crate::search::{self, Place, Search};
use crate::settings::{Off, Settings};
use crate::{about, doctor, health, tool};

/// How long a step that may not wait still gives the disk, to see whether the files of its hits have changed.
const REREAD_TIME: Duration = Duration::from_millis(20);
/// How many of a turn's searches may be waiting for their first hits. The inbox takes as many notes a step.
const MAX_UNANSWERED: usize = 8;
/// How long a host's first request may wait to learn what the notes are about.
const DESCRIBING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Autosearch {
    context: Context<Settings>,
    /// `None` while the plugin is off.
    library: Arc<Mutex<Option<Arc<Library>>>>,
}

/// A turn's work.
#[derive(Default)]
struct Pending {
    lookups: Vec<Lookup>,
    /// Searches, with their results, that ended while QMD was being asked for folders that were not known.
    unjudged: Vec<(Search, Value)>,
}

impl Plugin for Autosearch {
    const ID: &'static str = "qmd-autosearch";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        Self { context, library: Arc::default() }
    }

    fn configure(&self) {
        let last = self.library();
        let last_target = last.as_ref().map(|last| &last.target);
        let target = match self.context.config().target(self.context.home.path()) {
            Ok(target) => Some(target),
            Err(off) => {
                self.context.ledger.explained_fault(format_args!("{off}: {}", off.fix()), health::while_off(off).says);
                // As with any other setting, the last good address stands.
                last_target.filter(|last| off == Off::WrongUrl && last.index.is_none()).cloned()
            }
        };
        if last_target != target.as_ref() {
            let library = target.map(|target| Library::open(target, self.context.ledger.clone()));
            *self.library.lock() = library.inspect(Library::start_upkeep);
            if let Some(last) = last {
                tokio::spawn(async move { last.close().await });
            }
        }
        self.register();
        tokio::spawn(self.clone().describe_notes());
    }

    async fn prepare(&self, _: &Agent) -> Result<Readiness> {
        self.clone().describe_notes().await;
        Ok(Readiness::Proceed)
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<Verdict> {
        let Some(library) = self.library() else { return Ok(Verdict::Allow) };
        for search in searches_in(call).await {
            library.tracker.look_near(search.places.iter().map(|place| place.real.clone()));
            if let Some(catalog) = library.tracker.current() {
                // The search is judged again when it ends, and a silence is recorded then.
                _ = self.look_up(&call.agent, &search, None, &library, catalog);
            }
        }
        Ok(Verdict::Allow)
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        let Some(library) = self.library() else { return Ok(None) };
        let agent = &call.agent;
        let pending = agent.turn().state::<Pending>();
        if outcome.failed || outcome.blocked {
            // What denied the search may be there to keep the model out of these very files.
            for lookup in pending.lock().lookups.extract_if(.., |lookup| lookup.call_id == call.id && !lookup.is_late) {
                self.context.ledger.record(format_args!("{}: silent: the call failed or was denied", lookup.label));
            }
        } else if call.name == "read" {
            if let Some(file) = file_shown_by(call).await {
                agent.state::<Memory>().lock().opened_files.insert(file.real);
            }
        } else {
            for search in searches_in(call).await {
                if library.tracker.may_have_news() && pending.lock().unjudged.len() < MAX_UNANSWERED {
                    pending.lock().unjudged.push((search, outcome.value.clone()));
                } else {
                    self.judge(agent, &search, &outcome.value, &library);
                }
            }
        }
        Ok(None)
    }

    async fn before_step(&self, agent: &Agent, step: &Step) -> Result<()> {
        let Some(library) = self.library() else { return Ok(()) };
        if let Some(typed) = &step.typed {
            agent.state::<Memory>().lock().hear(typed);
        }
        if step.first {
            library.tracker.look_near([agent.resolve("")]);
            library.tracker.ask_again();
            tokio::spawn(warm_up(library.clone(), agent.clone()));
        }
        let settings = self.context.config();
        let turn = agent.turn();
        let pending = turn.state::<Pending>();
        let deadline = Instant::now() + settings.wait();

        // The calls since an answer came may have changed its files.
        let waiting: Vec<_> = pending.lock().lookups.iter().filter_map(Lookup::undelivered).collect();
        let reread_by = deadline.max(Instant::now() + REREAD_TIME);
        for answer in waiting {
            wait_until(reread_by, answer.read_files()).await;
        }

        let unjudged = std::mem::take(&mut pending.lock().unjudged);
        for (search, result) in unjudged {
            wait_until(deadline, library.tracker.settled()).await;
            self.judge(agent, &search, &result, &library);
        }

        let reranked = library.reranker.was_within(settings.wait()) == Some(true);
        let arrivals: Vec<_> =
            pending.lock().lookups.iter().filter(|lookup| !lookup.is_late).map(|new| new.arrival(reranked)).collect();
        for arrival in arrivals {
            wait_until(deadline, arrival).await;
        }

        let memory = agent.state::<Memory>();
        let lookups = &mut pending.lock().lookups;
        for mut lookup in std::mem::take(lookups) {
            let more_may_come = lookup.deliver(&turn, &mut memory.lock(), &self.context.ledger);
            if more_may_come {
                lookups.push(lookup);
            }
        }
        Ok(())
    }

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let library = self.library().context("the notes cannot be searched now: the plugin is off")?;
        tool::run(call, library, &self.context.config(), &self.context.ledger).await
    }

    fn compacted(&self, agent: &Agent) {
        agent.state::<Memory>().lock().forget_what_was_told();
        *agent.turn().state::<Budget>().lock() = Budget::default();
        for lookup in &mut agent.turn().state::<Pending>().lock().lookups {
            lookup.forget_what_was_told();
        }
    }

    async fn shut_down(&self) {
        if let Some(library) = self.library() {
            library.close().await;
        }
    }

    async fn health(&self) -> Health {
        if let Err(off) = self.context.config().target(self.context.home.path()) {
            return health::while_off(off);
        }
        let Some(library) = self.library() else { return health::while_up(None, &[], None) };
        let catalog = library.tracker.watched();
        let embedding = catalog.as_ref().and_then(|catalog| library.lag(catalog).embedding);
        if library.tracker.is_down() {
            health::while_down(&library.target.endpoint)
        } else if library.watch.is_failing() {
            health::while_indexing_fails(embedding)
        } else {
            let emptied = library.updater.as_ref().map(Updater::emptied).unwrap_or_default();
            health::while_up(catalog.as_deref(), &emptied, embedding)
        }
    }

    fn check_again(&self) {
        let Some(library) = self.library() else { return };
        library.watch.retry();
        // A QMD that the plugin runs is not started for this. A folder may have gone, or come back.
        if library.updater.is_some() {
            library.tracker.current();
        }
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        doctor::examine(context, report).await;
    }
}

impl Autosearch {
    fn library(&self) -> Option<Arc<Library>> {
        self.library.lock().clone()
    }

    fn register(&self) {
        // The lock is held to the end, so that an older surface cannot overtake a newer one.
        let library = self.library.lock();
        let surface = library.as_ref().map_or_else(Surface::off, |library| surface(&self.context.config(), library));
        self.context.host.register(surface);
    }

    /// Completes the tool's description. What is not known in time is left out for good, so that it never changes.
    async fn describe_notes(self) {
        let Some(library) = self.library().filter(|_| self.context.config().search_tool) else { return };
        let file = about::file(self.context.home.path(), &library.target.collections);
        let find = async {
            if let Ok(stored) = tokio::fs::read_to_string(&file).await {
                return Some(stored);
            }
            let catalog = library.tracker.settled().await.ok()?;
            Some(blocking(move || about::store(&file, &catalog.local)).await)
        };
        library
            .about
            .get_or_init(async || timeout(DESCRIBING_TIME, find).await.ok().flatten().unwrap_or_default())
            .await;
        self.register();
    }

    /// The last word on a search that has ended.
    fn judge(&self, agent: &Agent, search: &Search, result: &Value, library: &Arc<Library>) {
        let catalog = library.tracker.current().ok_or("QMD does not answer");
        if let Err(silence) = catalog.and_then(|catalog| self.look_up(agent, search, Some(result), library, catalog)) {
            self.context.ledger.record(format_args!("{}: silent: {silence}", search.label()));
        }
    }

    /// Sees to it that a lookup is under way for the search, or says why none is.
    fn look_up(
        &self,
        agent: &Agent,
        search: &Search,
        result: Option<&Value>,
        library: &Arc<Library>,
        catalog: Arc<Catalog>,
    ) -> Result<(), &'static str> {
        let searched =
            catalog.trigger(search, result).ok_or("neither it nor its matches are in a folder that triggers")?;
        let turn = agent.turn();
        if turn.has_ended() {
            return Err("its turn has ended");
        }
        if turn.state::<Budget>().lock().is_spent() {
            return Err("the turn's budget of notes is spent");
        }
        let signature = search.signature();
        let pending = turn.state::<Pending>();
        let lookups = &mut pending.lock().lookups;
        let memory = agent.state::<Memory>();
        let memory = memory.lock();
        if memory.answered.contains(&signature) {
            return Err("this agent has made the same search before");
        }
        // One that has told what it had is left over from before a compaction.
        lookups.retain(|lookup| lookup.signature != signature || !lookup.is_late || lookup.is_unanswered());
        if lookups.iter().any(|lookup| lookup.signature == signature) {
            return Ok(());
        }
        if lookups.iter().filter(|lookup| !lookup.is_late || lookup.is_unanswered()).count() >= MAX_UNANSWERED {
            return Err("too many searches are waiting for QMD");
        }
        let query = Query::new(&memory.request, &search.patterns, catalog.scope_for(&searched), &self.context.config());
        let query = query.ok_or("neither the message nor the pattern has words to search for")?;
        lookups.push(Lookup::start(search, query, library.clone(), catalog, turn, self.context.config().wait()));
        Ok(())
    }
}

fn surface(settings: &Settings, library: &Library) -> Surface {
    let about = library.about.get();
    let is_describing = settings.search_tool && about.is_none();
    let searching = Vec::from(search::TOOLS.map(String::from));
    let after_tool = [searching.clone(), vec!["read".into()]].concat();
    let hooks = Hooks {
        prepare: is_describing.then_some(DESCRIBING_TIME.as_millis() as u64),
        step: Some(settings.wait_ms),
        before_tool: searching.clone(),
        tool_values: searching,
        observed_tools: after_tool.clone(),
        after_tool,
        ..Hooks::default()
    };
    let tools = Vec::from_iter(
        settings.search_tool.then(|| tool::definition(&library.target.collections, about.map_or("", String::as_str))),
    );
    Surface { hooks, tools, ..Surface::default() }
}

async fn searches_in(call: &ToolCall) -> Vec<Search> {
    let call = call.clone();
    blocking(move || Search::all_in(&call)).await
}

/// What a program in `run_code` reads is shown to the program, not to the model.
async fn file_shown_by(read: &ToolCall) -> Option<Place> {
    let path = PathBuf::from(read.text("file_path").filter(|_| !read.nested)?);
    let folder = read.agent.resolve("");
    blocking(move || Place::at(&folder, &path)).await
}

/// QMD takes seconds to load its model, and the model takes about as long to decide on a search.
async fn warm_up(library: Arc<Library>, agent: Agent) {
    let has_searched = agent.state::<Memory>().lock().has_searched;
    let folder = agent.resolve("");
    let folder = blocking(move || paths::real(&folder)).await;
    if let Some(catalog) =
        library.tracker.settled().await.ok().filter(|catalog| has_searched || catalog.is_near(&folder))
    {
        library.warm_up(&catalog.scope_for(&folder).collections).await;
    }
}

/// Past the deadline it does not even wait for the timer's next tick.
async fn wait_until(deadline: Instant, event: impl Future) {
    if Instant::now() < deadline {
        _ = timeout_at(deadline, event).await;
    }
}
