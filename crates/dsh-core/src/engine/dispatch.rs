//! Takes each message from the adapter to the plugin's method for it.

use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::admission::admits;
use super::requests::Requests;
use crate::config::Settings;
use crate::waterfall::{HOOK_DEADLINE, fail_open};
use crate::wire::peer::Peer;
use crate::wire::{AgentInfo, Call, Entering, RequestOrigin, ToEngine};
use crate::{Agent, Config, Context, Plugin, Readiness, RouteReply, RouteRequest, Step, ToolCall, Verdict};

pub struct Dispatcher<P: Plugin> {
    context: Context<P::Config>,
    settings: Settings,
    plugin: Option<Arc<P>>,
    agents: HashMap<String, Agent>,
    /// For each agent, what closes when its latest hook has ended.
    latest_hooks: HashMap<String, oneshot::Receiver<()>>,
    requests: Requests,
}

impl<P: Plugin> Dispatcher<P> {
    pub fn new(context: Context<P::Config>, peer: Arc<Peer>) -> Self {
        let (agents, latest_hooks) = <_>::default();
        Self { context, settings: <_>::default(), plugin: None, agents, latest_hooks, requests: Requests::new(peer) }
    }

    pub fn dispatch(&mut self, id: Option<u64>, message: ToEngine) -> Result<()> {
        match message {
            ToEngine::Configure { config } => {
                self.configure(&config);
                self.requests.answer(id, async { Ok(()) });
            }
            // Answered by a task, so that it also shows that the runtime has a thread to spare.
            ToEngine::Ping => self.requests.answer(id, async { Ok(()) }),
            ToEngine::Cancel { id } => self.requests.cancel(id),
            ToEngine::Prepare { agent, registered } => {
                let (plugin, agent) = (self.plugin()?, self.agent(agent));
                agent.set_registered(registered);
                let wait = self.context.host.hooks().prepare;
                let hook = self.hook("prepare", agent.clone(), wait, async move { plugin.prepare(&agent).await });
                self.requests.answer(id, async {
                    Ok(if let Readiness::Refuse(reason) = hook.await { Some(reason) } else { None })
                });
            }
            ToEngine::Step { agent, first, entering } => {
                let typed = typed(entering, agent.subagent);
                self.step(id, agent, Step { first, typed })?
            }
            ToEngine::BeforeTool { call } => {
                let (plugin, call) = (self.plugin()?, self.call(call));
                let hook =
                    self.hook("before_tool", call.agent.clone(), None, async move { plugin.before_tool(&call).await });
                self.requests
                    .answer(id, async { Ok(if let Verdict::Deny(reason) = hook.await { Some(reason) } else { None }) });
            }
            ToEngine::AfterTool { call, outcome } => {
                let (plugin, call) = (self.plugin()?, self.call(call));
                let (agent, version) = (call.agent.clone(), call.agent.log_version());
                let hook =
                    self.hook("after_tool", agent, None, async move { plugin.after_tool(&call, &outcome).await });
                self.requests.answer(id, async move { Ok(hook.await.map(|note| note.into_message(P::ID, version))) });
            }
            ToEngine::CallTool { call } => {
                let (plugin, call) = (self.plugin()?, self.call(call));
                self.requests.answer(id, async move { plugin.call_tool(&call).await });
            }
            ToEngine::CallService { method, argument } => {
                let plugin = self.plugin()?;
                self.requests.answer(id, async move { plugin.call_service(&method, argument).await });
            }
            ToEngine::Route { request, origin } => self.requests.answer(id, route(self.plugin()?, request, origin)),
            ToEngine::SessionEvent(event) => self.plugin()?.session_event(event),
            ToEngine::TurnEnded { agent } => {
                if let Some(agent) = self.agents.get(&agent) {
                    agent.end_turn();
                    self.plugin()?.turn_ended(agent);
                }
            }
            ToEngine::AgentClosed { agent } => {
                self.latest_hooks.remove(&agent);
                if let Some(agent) = self.agents.remove(&agent) {
                    self.plugin()?.agent_closed(&agent);
                    agent.close();
                }
            }
        }
        Ok(())
    }

    pub async fn shut_down(mut self) {
        self.requests.cancel_all();
        if let Some(plugin) = &self.plugin {
            plugin.shut_down().await;
        }
    }

    fn configure(&mut self, written: &Value) {
        let (config, problems) = self.settings.update::<P::Config>(written);
        let Context { home, ledger, .. } = &self.context;
        ledger.move_to(config.ledger(home, home.ledger(P::ID)));
        problems.iter().for_each(|problem| ledger.fault(problem));
        self.context.set_config(config);
        self.plugin.get_or_insert_with(|| Arc::new(P::new(self.context.clone()))).configure();
    }

    fn step(&mut self, id: Option<u64>, agent: AgentInfo, step: Step) -> Result<()> {
        let (plugin, agent) = (self.plugin()?, self.agent(agent));
        if let Some(typed) = &step.typed {
            agent.remember_prompt(typed.clone());
        }
        let (turn, version, wait) = (agent.turn(), agent.log_version(), self.context.host.hooks().step);
        let hook =
            self.hook("before_step", agent.clone(), wait, async move { plugin.before_step(&agent, &step).await });
        self.requests.answer(id, async move {
            hook.await;
            Ok(turn.inbox().take().into_iter().map(|note| note.into_message(P::ID, version)).collect::<Vec<_>>())
        });
        Ok(())
    }

    /// Queues a hook behind the agent's earlier ones, so that parallel calls are judged in order.
    fn hook<T, F>(
        &mut self,
        name: &'static str,
        agent: Agent,
        wait_ms: Option<u64>,
        hook: F,
    ) -> impl Future<Output = T> + use<P, T, F>
    where
        T: Default + Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (running, ended) = oneshot::channel();
        let earlier = self.latest_hooks.insert(agent.id().to_owned(), ended);
        let ledger = self.context.ledger.clone();
        let in_order = async move {
            let _running = running;
            if let Some(earlier) = earlier {
                _ = earlier.await;
            }
            hook.await
        };
        async move { fail_open(&ledger, name, HOOK_DEADLINE + Duration::from_millis(wait_ms.unwrap_or(0)), in_order).await }
    }

    fn plugin(&self) -> Result<Arc<P>> {
        self.plugin.clone().context("the plugin has not started")
    }

    fn agent(&mut self, info: AgentInfo) -> Agent {
        if let Some(agent) = self.agents.get(&info.id) {
            agent.update(info);
            return agent.clone();
        }
        let agent = Agent::new(info, self.context.host.clone());
        self.agents.insert(agent.id().to_owned(), agent.clone());
        agent
    }

    fn call(&mut self, Call { agent, id, name, arguments, nested }: Call) -> ToolCall {
        let nobody = || AgentInfo { id: String::new(), cwd: None, log_version: 0, subagent: false };
        ToolCall { agent: self.agent(agent.unwrap_or_else(nobody)).pinned_to_turn(), id, name, arguments, nested }
    }
}

/// Notices arrive in the user's role too, under ever new kinds, so only the kinds of a prompt count.
fn typed(entering: Vec<Entering>, for_subagent: bool) -> Option<String> {
    entering.into_iter().rev().find_map(|Entering { kind, texts }| match (kind.as_str(), &texts[..]) {
        ("user", prompt) => Some(prompt.join("\n")),
        // How later hosts give a subagent its task.
        ("agent-message", [_sender, task @ ..]) if for_subagent => Some(task.join("\n")),
        _ => None,
    })
}

async fn route<P: Plugin>(plugin: Arc<P>, request: RouteRequest, origin: Option<RequestOrigin>) -> Result<RouteReply> {
    if origin.is_some_and(|origin| !admits(&origin)) {
        return Ok(RouteReply { status: 403, content_type: "text/plain; charset=utf-8", body: "forbidden".into() });
    }
    plugin.serve_route(&request).await.or_else(|error| RouteReply::json(500, &json!({"error": format!("{error:#}")})))
}
