//! The hooks: a turn warms QMD up, a search starts a lookup, and the next step collects it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use dsh_core::cli::Report;
use dsh_core::{
    Agent, Context, Health, Hooks, Note, Plugin, Step, Surface, ToolCall, ToolOutcome, Verdict, blocking, paths,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::budget::Budget;
use crate::catalog::Catalog;
use crate::lookup::Lookup;
use crate::memory::Memory;
use crate::qmd::{Endpoint, Server};
use crate::query::Query;
use crate::search::{self, Place, Search};
use crate::settings::{Off, Settings};
use crate::{doctor, health, tool};

/// How long a step that may not wait still gives the disk, to see whether the files of its hits have changed.
const REREAD_TIME: Duration = Duration::from_millis(20);
/// How many of a turn's searches may be waiting for their first hits. The inbox takes as many notes a step.
const MAX_UNANSWERED: usize = 8;

pub struct Autosearch {
    context: Context<Settings>,
    /// `None` while the plugin is off.
    server: Mutex<Option<Arc<Server>>>,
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
        Self { context, server: Mutex::default() }
    }

    fn configure(&self) {
        let settings = self.context.config();
        let last = self.server();
        let target = match settings.target() {
            Ok(target) => Some(target),
            Err(off) => {
                self.context.ledger.fault(format_args!("{off}: {}", off.fix()));
                // As with any other setting, the last good value stands.
                let had_url = |last: &&Arc<Server>| matches!(last.target.endpoint, Endpoint::Url(_));
                last.as_ref().filter(had_url).filter(|_| off == Off::WrongUrl).map(|last| last.target.clone())
            }
        };
        let surface = target.as_ref().map_or_else(Surface::off, |target| surface(&settings, &target.collections));
        if last.as_ref().map(|last| &last.target) != target.as_ref() {
            *self.server.lock() = target.map(|target| Server::connect(target, self.context.ledger.clone()));
            if let Some(last) = last {
                tokio::spawn(async move { last.close().await });
            }
        }
        self.context.host.register(surface);
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<Verdict> {
        let Some(server) = self.server() else { return Ok(Verdict::Allow) };
        for search in searches_in(call).await {
            server.look_near(search.places.iter().map(|place| place.real.clone()));
            if let Some(catalog) = server.catalog() {
                // The search is judged again when it ends, and a silence is recorded then.
                _ = self.look_up(&call.agent, &search, None, &server, catalog);
            }
        }
        Ok(Verdict::Allow)
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        let Some(server) = self.server() else { return Ok(None) };
        let agent = &call.agent;
        let pending = agent.turn().state::<Pending>();
        if outcome.failed || outcome.blocked {
            // What denied the search may be there to keep the model out of these very files.
            for lookup in pending.lock().lookups.extract_if(.., |lookup| lookup.call_id == call.id && !lookup.is_late) {
                self.context.ledger.record(format_args!("{}: silent: the call failed or was denied", lookup.label));
            }
        } else if call.name == "read" {
            if let Some(file) = file_shown_by(call).await {
                agent.state::<Memory>().lock().known_files.insert(file.real);
            }
        } else {
            for search in searches_in(call).await {
                if server.may_have_news() && pending.lock().unjudged.len() < MAX_UNANSWERED {
                    pending.lock().unjudged.push((search, outcome.value.clone()));
                } else {
                    self.judge(agent, &search, &outcome.value, &server);
                }
            }
        }
        Ok(None)
    }

    async fn before_step(&self, agent: &Agent, step: &Step) -> Result<()> {
        let Some(server) = self.server() else { return Ok(()) };
        if let Some(typed) = &step.typed {
            agent.state::<Memory>().lock().request.hear(typed);
        }
        if step.first {
            server.look_near([agent.resolve("")]);
            server.ask_again();
            tokio::spawn(warm_up(server.clone(), agent.clone()));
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
            wait_until(deadline, server.settled_catalog()).await;
            self.judge(agent, &search, &result, &server);
        }

        let reranked = server.reranks_within(settings.wait());
        let arrivals: Vec<_> =
            pending.lock().lookups.iter().filter(|lookup| !lookup.is_late).map(|new| new.arrival(reranked)).collect();
        for arrival in arrivals {
            wait_until(deadline, arrival).await;
        }

        let memory = agent.state::<Memory>();
        let lookups = &mut pending.lock().lookups;
        for mut lookup in std::mem::take(lookups) {
            let more_may_come = lookup.deliver(&turn, &mut memory.lock(), settings.limit, &self.context.ledger);
            if more_may_come {
                lookups.push(lookup);
            }
        }
        Ok(())
    }

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let server = self.server().context("the notes cannot be searched now: the plugin is off")?;
        tool::run(call, server, &self.context.config(), &self.context.ledger).await
    }

    fn compacted(&self, agent: &Agent) {
        agent.state::<Memory>().lock().forget_what_was_told();
        *agent.turn().state::<Budget>().lock() = Budget::default();
        for lookup in &mut agent.turn().state::<Pending>().lock().lookups {
            lookup.forget_what_was_told();
        }
    }

    async fn shut_down(&self) {
        if let Some(server) = self.server() {
            server.close().await;
        }
    }

    async fn health(&self) -> Health {
        if let Err(off) = self.context.config().target() {
            return health::while_off(off);
        }
        let Some(server) = self.server() else { return health::while_up(None) };
        let catalog = server.watched_catalog();
        if server.is_down() {
            health::while_down(&server.target.endpoint)
        } else {
            health::while_up(catalog.as_deref())
        }
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        doctor::examine(&context.config(), report).await;
    }
}

impl Autosearch {
    fn server(&self) -> Option<Arc<Server>> {
        self.server.lock().clone()
    }

    /// The last word on a search that has ended.
    fn judge(&self, agent: &Agent, search: &Search, result: &Value, server: &Arc<Server>) {
        let catalog = server.catalog().ok_or("QMD does not answer");
        if let Err(silence) = catalog.and_then(|catalog| self.look_up(agent, search, Some(result), server, catalog)) {
            self.context.ledger.record(format_args!("{}: silent: {silence}", search.label()));
        }
    }

    /// Sees to it that a lookup is under way for the search, or says why none is.
    fn look_up(
        &self,
        agent: &Agent,
        search: &Search,
        result: Option<&Value>,
        server: &Arc<Server>,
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
        let query = Query::new(&memory.request, &search.patterns, catalog.names_for(&searched), &self.context.config());
        let query = query.ok_or("neither the message nor the pattern has words to search for")?;
        lookups.push(Lookup::start(search, query, server.clone(), catalog, turn, self.context.config().wait()));
        Ok(())
    }
}

fn surface(settings: &Settings, collections: &[String]) -> Surface {
    let searching = Vec::from(search::TOOLS.map(String::from));
    let after_tool = [searching.clone(), vec!["read".into()]].concat();
    let hooks = Hooks {
        step: Some(settings.wait_ms),
        before_tool: searching.clone(),
        tool_values: searching,
        observed_tools: after_tool.clone(),
        after_tool,
        ..Hooks::default()
    };
    let tools = Vec::from_iter(settings.search_tool.then(|| tool::definition(collections)));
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
async fn warm_up(server: Arc<Server>, agent: Agent) {
    let has_searched = !agent.state::<Memory>().lock().answered.is_empty();
    let folder = agent.resolve("");
    let folder = blocking(move || paths::real(&folder)).await;
    if let Some(catalog) = server.settled_catalog().await.filter(|catalog| has_searched || catalog.is_near(&folder)) {
        server.warm_up(catalog.names_for(&folder)).await;
    }
}

/// Past the deadline it does not even wait for the timer's next tick.
async fn wait_until(deadline: Instant, event: impl Future) {
    if Instant::now() < deadline {
        _ = timeout_at(deadline, event).await;
    }
}
