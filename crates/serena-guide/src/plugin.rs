//! The plugin's rules: what each agent is offered, and which calls go through.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result};
use dsh_core::cli::Report;
use dsh_core::{Agent, Context, Hooks, Plugin, Readiness, Surface, ToolCall, Verdict, blocking, paths};
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::guard::{self, Guard, WATCHED_TOOLS};
use crate::pool::{Offer, Pool, Workspace};
use crate::settings::Settings;
use crate::toolbox::{self, Effect, Toolbox};
use crate::{doctor, guide, policy};

/// The plugin, for [`dsh_core::cli::main`].
pub struct SerenaGuide {
    context: Context<Settings>,
    pool: Mutex<Pool>,
    /// The running Serenas, those of a pool that has been replaced too.
    runs: TaskTracker,
}

/// What an agent has of Serena.
#[derive(Default)]
struct Attachment {
    workspace: Option<Arc<Workspace>>,
    /// The server name and tools last registered. Unknown at first: the host keeps what an earlier engine registered.
    registered: Option<(String, Option<Arc<Toolbox>>)>,
}

impl Plugin for SerenaGuide {
    const ID: &'static str = "serena-guide";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        let runs = TaskTracker::new();
        Self { pool: Mutex::new(Pool::new(context.clone(), runs.clone())), context, runs }
    }

    fn configure(&self) {
        let settings = self.context.config();
        let mut pool = self.pool.lock();
        if !pool.settings.starts_like(&settings) {
            std::mem::replace(&mut *pool, Pool::new(self.context.clone(), self.runs.clone())).close();
        }
        let mut hooks =
            Hooks { prepare: Some(settings.startup_timeout_ms), partial: !settings.guard, ..Hooks::default() };
        if settings.guard {
            hooks.before_tool = WATCHED_TOOLS.map(String::from).into();
            hooks.observed_tools = vec![toolbox::prefix(&settings.server_name) + "*"];
            hooks.before_tool.extend_from_slice(&hooks.observed_tools);
        }
        self.context.host.register(Surface { hooks, ..Surface::default() });
    }

    async fn prepare(&self, agent: &Agent) -> Result<Readiness> {
        let Some(workspace) = self.attach(agent).await else { return Ok(Readiness::Proceed) };
        // The host keeps an agent's tools across a restart of the engine, so there is then nothing to wait for.
        let has_tools = agent.has_registered();
        let offer = workspace.offer(!has_tools).await;
        let settings = self.context.config();
        match &offer {
            Offer::Tools(toolbox) => register(agent, &settings.server_name, Some(toolbox)),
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

    async fn before_tool(&self, call: &ToolCall) -> Result<Verdict> {
        let (settings, guard) = (self.context.config(), call.agent.state::<Guard>());
        if call.name.starts_with(&toolbox::prefix(&settings.server_name)) {
            guard.lock().saw_serena_call();
            return Ok(Verdict::Allow);
        }
        let workspace = call.agent.state::<Attachment>().lock().offered_workspace();
        let Some(workspace) = workspace else { return Ok(Verdict::Allow) };
        let Some(coverage) = workspace.coverage() else { return Ok(Verdict::Allow) };
        let judged = call.clone();
        let lookup = {
            let coverage = coverage.clone();
            blocking(move || guard::lookup::in_call(&judged, &workspace.root, &coverage)).await
        };
        let reason = lookup.and_then(|lookup| guard.lock().judge(&lookup, &coverage, &settings, Instant::now()));
        let Some(reason) = reason else { return Ok(Verdict::Allow) };
        self.context.ledger.record(format_args!("denied {} for agent {}", call.name, call.agent.id()));
        Ok(Verdict::Deny(reason))
    }

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let arguments = call.parse()?;
        let workspace = self.attach(&call.agent).await.context("This session has no working directory for Serena.")?;
        let toolbox = workspace.toolbox().await?;
        let tool = toolbox.find(&self.context.config().server_name, &call.name);
        let tool = tool.with_context(|| format!("Serena no longer has the tool {}.", call.name))?;
        if tool.effect != Effect::Reads
            && let Some(policy) = call.agent.sandbox_policy().await.context("Cannot tell if this session may write")?
        {
            let effect = tool.effect;
            let root = workspace.root.clone();
            let target = call.text("relative_path").map(str::to_owned);
            blocking(move || policy::check(&policy, effect, &root, target.as_deref())).await.inspect_err(|why| {
                self.context.ledger.record(format_args!("refused {} for agent {}: {why}", tool.name, call.agent.id()));
            })?;
        }
        workspace.call(tool, arguments).await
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
    /// The workspace that the agent is in now.
    async fn attach(&self, agent: &Agent) -> Option<Arc<Workspace>> {
        let folder = agent.cwd();
        let root = blocking(move || folder.map(|folder| paths::real(&folder))).await;
        let workspace = root.map(|root| self.pool.lock().workspace(root));
        agent.state::<Attachment>().lock().workspace.clone_from(&workspace);
        workspace
    }
}

impl Attachment {
    /// Its workspace, once the model has been shown the tools that a denial would send it to.
    fn offered_workspace(&self) -> Option<Arc<Workspace>> {
        self.workspace.clone().filter(|_| matches!(self.registered, Some((_, Some(_)))))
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
