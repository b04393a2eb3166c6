//! The hooks: a turn warms QMD up, a search starts a lookup, and the next step collects it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{Agent, Context, Hooks, Note, Plugin, Step, Surface, ToolCall, ToolOutcome, Verdict, blocking, paths};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::catalog::Catalog;
use crate::doctor;
use crate::lookup::Lookup;
use crate::memory::Memory;
use crate::qmd::Server;
use crate::query::Query;
use crate::search::{self, Place, Search};
use crate::settings::Settings;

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
        let (settings, ledger) = (self.context.config(), &self.context.ledger);
        let target = settings.target().inspect_err(|off| ledger.fault(off)).ok();
        let hooks = target.as_ref().map_or(Surface::off().hooks, |_| {
            let searching = Vec::from(search::TOOLS.map(String::from));
            let after_tool = [searching.clone(), vec!["read".into()]].concat();
            Hooks {
                step: Some(settings.wait_ms),
                before_tool: searching.clone(),
                tool_values: searching,
                observed_tools: after_tool.clone(),
                after_tool,
                ..Hooks::default()
            }
        });
        let mut server = self.server.lock();
        if server.as_ref().map(|server| &server.target) != target.as_ref() {
            *server = target.map(|target| Server::connect(target, ledger.clone()));
        }
        self.context.host.register(Surface { hooks, ..Surface::default() });
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<Verdict> {
        let Some(server) = self.server() else { return Ok(Verdict::Allow) };
        for search in searches_in(call).await {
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
            server.turn_began();
            tokio::spawn(warm_up(server.clone(), agent.clone()));
        }
        let (settings, turn) = (self.context.config(), agent.turn());
        let (pending, deadline) = (turn.state::<Pending>(), Instant::now() + settings.wait());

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

        let (memory, ledger) = (agent.state::<Memory>(), &self.context.ledger);
        pending.lock().lookups.retain_mut(|lookup| lookup.deliver(&turn, &mut memory.lock(), settings.limit, ledger));
        Ok(())
    }

    fn compacted(&self, agent: &Agent) {
        agent.state::<Memory>().lock().forget_what_was_told();
        for lookup in &mut agent.turn().state::<Pending>().lock().lookups {
            lookup.forget_what_was_told();
        }
    }

    async fn shut_down(&self) {
        if let Some(server) = self.server() {
            server.client.close().await;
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
        let (turn, signature) = (agent.turn(), search.signature());
        if turn.has_ended() {
            return Err("its turn has ended");
        }
        let (pending, memory) = (turn.state::<Pending>(), agent.state::<Memory>());
        let (lookups, memory) = (&mut pending.lock().lookups, memory.lock());
        if memory.answered.contains(signature) {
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
