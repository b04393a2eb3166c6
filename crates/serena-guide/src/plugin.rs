//! The plugin's rules: what each agent is offered, and which calls go through.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use dsh_core::cli::Report;
use dsh_core::{
    Agent, Context, Health, Hooks, Note, Plugin, Readiness, SandboxMode, SandboxPolicy, Step, Surface, ToolCall,
    ToolOutcome, Verdict, blocking, words,
};
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::errors::{FINAL_WAIT_MS, Reporter};
use crate::guard::{self, Guard, WATCHED_TOOLS};
use crate::place::Place;
use crate::pool::{Offer, Pool, Workspace};
use crate::recovery::Recovery;
use crate::seen::{self, ShownBodies};
use crate::settings::Settings;
use crate::toolbox::{self, Toolbox};
use crate::{calls, doctor, guide, policy};

/// The host's tool for changing an agent's directory.
const MOVE: &str = "working_directory";

/// The plugin, for [`dsh_core::cli::main`].
pub struct SerenaGuide {
    context: Context<Settings>,
    pool: Mutex<Pool>,
    /// The running Serenas, those of a pool that has been replaced too.
    runs: TaskTracker,
    recovery: Arc<Recovery>,
    errors: Reporter,
}

/// What an agent has of Serena.
#[derive(Default)]
struct Attachment {
    workspace: Option<Arc<Workspace>>,
    /// It has entered another project since its last request.
    has_moved: bool,
    /// The server name and tools last registered. Unknown at first: the host keeps what an earlier engine registered.
    registered: Option<(String, Option<Arc<Toolbox>>)>,
}

impl Plugin for SerenaGuide {
    const ID: &'static str = "serena-guide";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        let runs = TaskTracker::new();
        let errors = Reporter::new(context.ledger.clone());
        let pool = Mutex::new(Pool::new(context.clone(), runs.clone(), errors.follower.clone()));
        let recovery = Recovery::begin(context.home.clone(), context.ledger.clone());
        Self { recovery, errors, context, pool, runs }
    }

    fn configure(&self) {
        let settings = self.context.config();
        let mut pool = self.pool.lock();
        if !pool.settings.starts_like(&settings) {
            let fresh = Pool::new(self.context.clone(), self.runs.clone(), self.errors.follower.clone());
            std::mem::replace(&mut *pool, fresh).close();
        }
        pool.look_for_program();
        let mut hooks = Hooks {
            prepare: Some(settings.startup_timeout_ms),
            step: Some(Recovery::WAIT_MS + settings.error_wait_ms),
            turn_stopping: (settings.report_errors && settings.final_check).then_some(FINAL_WAIT_MS),
            running_calls: settings.report_errors,
            after_tool: seen::FILE_TOOLS.into_iter().chain([MOVE]).map(String::from).collect(),
            observed_tools: vec![MOVE.into()],
            ..Hooks::default()
        };
        if !settings.report_errors {
            self.errors.follower.close_all();
        }
        if settings.guard {
            let serenas = toolbox::prefix(&settings.server_name) + "*";
            hooks.before_tool.extend(WATCHED_TOOLS.map(String::from));
            hooks.before_tool.push(serenas.clone());
            hooks.observed_tools.push(serenas);
            hooks.tool_wait = Some(settings.guard_wait_ms);
        }
        self.context.host.register(Surface { hooks, ..Surface::default() });
    }

    async fn prepare(&self, agent: &Agent) -> Result<Readiness> {
        let Some((workspace, _)) = self.attach(agent).await else { return Ok(Readiness::Proceed) };
        // The host keeps an agent's tools across a restart of the engine, so there is then nothing to wait for.
        let has_tools = agent.has_registered();
        let has_moved = std::mem::take(&mut agent.state::<Attachment>().lock().has_moved);
        let offer = workspace.offer(!has_tools || has_moved).await;
        let settings = self.context.config();
        match &offer {
            // Some hosts cannot say while they create the agent. Each call is checked again.
            Offer::Tools(toolbox) if policy::can_edit(agent).await.unwrap_or(true) => {
                register(agent, &settings.server_name, Some(toolbox));
            }
            Offer::Tools(toolbox) => register(agent, &settings.server_name, Some(&Arc::new(toolbox.reading_only()))),
            Offer::Nothing | Offer::Failed(_) => register(agent, &settings.server_name, None),
            Offer::NotYet if has_tools => return Ok(Readiness::Proceed),
            Offer::NotYet => {
                let root = workspace.root.display();
                self.context.ledger.record(format_args!("still starting in {root}: a request goes on without waiting"));
            }
        }
        Ok(match offer {
            Offer::Failed(problem) if settings.fail_on_startup_error => Readiness::Refuse(problem.to_string()),
            Offer::NotYet if settings.fail_on_startup_error => {
                Readiness::Refuse(format!("Serena did not start within {} ms", settings.startup_timeout_ms))
            }
            _ => Readiness::Proceed,
        })
    }

    async fn before_step(&self, agent: &Agent, step: &Step) -> Result<()> {
        self.recovery.tell(agent).await;
        let settings = self.context.config();
        if !settings.report_errors {
            return Ok(());
        }
        self.errors.follower.before_step(agent);
        if !step.first {
            self.errors.tell(agent, Duration::from_millis(settings.error_wait_ms)).await;
        }
        self.attach(agent).await.map_or(Ok(()), |(workspace, _)| self.errors.follow(agent, workspace))
    }

    async fn call_begins(&self, call: &ToolCall) {
        self.errors.follower.call_begins(call).await;
    }

    fn call_ended(&self, agent: &Agent, call_id: &str) {
        self.errors.follower.call_ended(agent, call_id);
    }

    async fn turn_stopping(&self, agent: &Agent) -> Result<Option<Note>> {
        Ok(self.errors.check_finally(agent).await)
    }

    fn compacted(&self, agent: &Agent) {
        Reporter::forget_told(agent);
    }

    fn turn_ended(&self, agent: &Agent) {
        self.errors.follower.turn_ended(agent);
    }

    fn agent_closed(&self, agent: &Agent) {
        self.errors.follower.agent_closed(agent);
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        if call.name == MOVE {
            let attached = self.attach(&call.agent).await.filter(|_| self.context.config().report_errors);
            attached.map_or(Ok(()), |(workspace, _)| self.errors.follow(&call.agent, workspace))?;
        } else if !outcome.failed {
            ShownBodies::after_hosts_tool(call).await;
        }
        Ok(None)
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<Verdict> {
        let settings = self.context.config();
        if call.name.starts_with(&toolbox::prefix(&settings.server_name)) {
            call.agent.state::<Guard>().lock().saw_serena_call();
            return Ok(Verdict::Allow);
        }
        let has_tools = call.agent.state::<Attachment>().lock().has_tools();
        let attached = if has_tools { self.attach(&call.agent).await } else { None };
        let Some((workspace, place)) = attached else { return Ok(Verdict::Allow) };
        // A program cannot act on a denial: it dies, with its work half done.
        if !settings.guard || call.nested || !WATCHED_TOOLS.contains(&call.name.as_str()) {
            return Ok(Verdict::Allow);
        }
        let Some(reason) = guard::judge(call, &workspace, &place, &settings).await else { return Ok(Verdict::Allow) };
        self.context.ledger.record(format_args!("denied {} for agent {}", call.name, call.agent.id()));
        self.context.ledger.tell(words!(
            "Answered a plain search for a symbol from Serena.",
            "用 Serena 回答了一次对符号的普通搜索。"
        ));
        Ok(Verdict::Deny(reason))
    }

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let attached = self.attach(&call.agent).await;
        let (workspace, place) = attached.context("This session has no working directory for Serena.")?;
        self.recovery.finished().await;
        calls::run(call, &workspace, &place, &self.context).await
    }

    async fn health(&self) -> Health {
        let pool = self.pool.lock();
        let condition = pool.condition();
        if condition.missing.is_some() {
            pool.look_for_program();
        }
        condition.health()
    }

    fn check_again(&self) {
        self.pool.lock().retry();
    }

    async fn shut_down(&self) {
        self.pool.lock().close();
        self.runs.close();
        self.runs.wait().await;
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        if let Err(problem) = doctor::examine(context, report).await {
            report.fail(problem.cause, problem.fix);
        }
    }
}

impl SerenaGuide {
    /// The workspace that the agent is in now, and where it is in it.
    async fn attach(&self, agent: &Agent) -> Option<(Arc<Workspace>, Place)> {
        let cwd = agent.cwd()?;
        let started = agent.starting_dir().unwrap_or_else(|| cwd.clone());
        let has_full_access =
            |policy: Option<_>| policy.is_none_or(|policy: SandboxPolicy| policy.mode == SandboxMode::DangerFullAccess);
        let may_leave = cwd != started && agent.sandbox_policy().await.is_ok_and(has_full_access);
        let place = blocking(move || Place::find(&started, &cwd, may_leave)).await;
        let workspace = self.pool.lock().workspace(place.root.clone());
        let attachment = agent.state::<Attachment>();
        let mut attachment = attachment.lock();
        let previous = attachment.workspace.replace(workspace.clone());
        if previous.is_some_and(|previous| previous.root != workspace.root) {
            attachment.has_moved = true;
            workspace.warm_up();
        }
        Some((workspace, place))
    }
}

impl Attachment {
    /// Whether the model has been offered Serena's tools.
    fn has_tools(&self) -> bool {
        matches!(self.registered, Some((_, Some(_))))
    }
}

/// Gives the agent Serena's tools and the guide, or takes them away.
fn register(agent: &Agent, server: &str, toolbox: Option<&Arc<Toolbox>>) {
    let wanted = Some((server.to_owned(), toolbox.cloned()));
    if std::mem::replace(&mut agent.state::<Attachment>().lock().registered, wanted.clone()) == wanted {
        return;
    }
    agent.register(toolbox.map_or_else(Surface::default, |toolbox| Surface {
        tools: toolbox.for_model(server),
        sections: guide::section(server, toolbox).into_iter().collect(),
        ..Surface::default()
    }));
}
