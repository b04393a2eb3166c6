//! Takes each message from the adapter to the plugin's method for it.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::hook_queue::{Hook, HookQueue};
use super::people;
use super::reporter::{Reporter, SettingsInForce};
use super::requests::Requests;
use crate::config::Settings;
use crate::wire::peer::Peer;
use crate::wire::{AgentInfo, Call, Entering, Notes, Others, ToEngine};
use crate::{
    Agent, Config, Context, Note, Plugin, Readiness, Step, ToolCall, ToolOutcome, Turn, Verdict, Words, form, message,
    own_command, words,
};

pub struct Dispatcher<P: Plugin> {
    context: Context<P::Config>,
    settings: Settings,
    plugin: Option<Arc<P>>,
    reporter: Option<Arc<Reporter<P>>>,
    agents: HashMap<String, Agent>,
    hooks: HookQueue,
    requests: Requests,
}

impl<P: Plugin> Dispatcher<P> {
    pub fn new(context: Context<P::Config>, peer: Arc<Peer>) -> Self {
        Self {
            settings: Settings::default(),
            plugin: None,
            reporter: None,
            agents: HashMap::new(),
            hooks: HookQueue::new(context.ledger.clone()),
            requests: Requests::new(peer),
            context,
        }
    }

    pub fn dispatch(&mut self, id: Option<u64>, message: ToEngine) -> Result<()> {
        match message {
            ToEngine::Configure { config, profile } => {
                self.configure(&config, profile);
                self.requests.answer(id, async { Ok(()) });
            }
            // Answered by a task, so that it also shows that the runtime has a thread to spare.
            ToEngine::Ping => self.requests.answer(id, async { Ok(()) }),
            ToEngine::Command { input } => {
                self.requests.answer(id, people::command(self.plugin()?, self.reporter()?, input));
            }
            ToEngine::Cancel { id } => self.requests.cancel(id),
            ToEngine::Prepare { agent, registered } => self.prepare(id, agent, registered)?,
            ToEngine::Step { agent, first, entering, others } => self.step(id, agent, first, &entering, others)?,
            ToEngine::BeforeTool { call } => self.before_tool(id, call)?,
            ToEngine::AfterTool { call, outcome } => self.after_tool(id, call, outcome)?,
            ToEngine::CallBegins { call } => {
                let plugin = self.plugin()?;
                let call = self.call(call);
                self.requests.answer(id, async move {
                    plugin.call_begins(&call).await;
                    Ok(())
                });
            }
            ToEngine::CallEnded { agent, id } => self.plugin()?.call_ended(&self.agent(agent), &id),
            ToEngine::TurnStopping { agent, others } => self.turn_stopping(id, agent, others)?,
            ToEngine::CallTool { call } => {
                let plugin = self.plugin()?;
                let call = self.call(call);
                self.requests.answer(id, async move { plugin.call_tool(&call).await });
            }
            ToEngine::CallService { method, argument } => {
                let plugin = self.plugin()?;
                self.requests.answer(id, async move { plugin.call_service(&method, argument).await });
            }
            ToEngine::Route { request, origin } => {
                self.requests.answer(id, people::route(self.plugin()?, self.reporter()?, request, origin));
            }
            ToEngine::SessionEvent(event) => self.plugin()?.session_event(event),
            ToEngine::Compacted { agent } => self.compacted(&agent)?,
            ToEngine::TurnEnded { agent, turn } => {
                if let Some(agent) = self.agents.get(&agent) {
                    self.reporter()?.turn_ended(agent.id(), turn, agent.turn().findings().left_open());
                    agent.end_turn();
                    self.plugin()?.turn_ended(agent);
                }
            }
            ToEngine::AgentClosed { agent } => {
                self.hooks.forget(&agent);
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

    fn configure(&mut self, written: &Value, profile: Option<String>) {
        let (config, problems) = self.settings.update::<P::Config>(written);
        let Context { home, ledger, .. } = &self.context;
        ledger.move_to(config.ledger(home, home.ledger(P::ID)));
        own_command::remember(home, profile.as_deref());
        for problem in &problems {
            let Words { en, zh } = problem;
            ledger.explained_fault(problem, words!("Not every setting applies: {en}.", "部分设置没有生效：{zh}。"));
        }
        self.context.set_config(config);
        let plugin = self.plugin.get_or_insert_with(|| Arc::new(P::new(self.context.clone())));
        plugin.configure();

        let is_first = self.reporter.is_none();
        let new_reporter = || Arc::new(Reporter::new(plugin.clone(), ledger.clone(), home.clone(), profile));
        let reporter = self.reporter.get_or_insert_with(new_reporter);
        let shown = form::shown::<P::Config>(self.settings.accepted());
        reporter.settings.send_replace(SettingsInForce { shown, problems });
        if is_first {
            tokio::spawn(reporter.clone().publish());
        }
    }

    fn prepare(&mut self, id: Option<u64>, info: AgentInfo, registered: bool) -> Result<()> {
        let plugin = self.plugin()?;
        let agent = self.agent(info);
        agent.set_registered(registered);
        let hook = Hook { name: "prepare", agent: agent.id(), wait_ms: self.context.host.hooks().prepare };
        let asked = agent.clone();
        let readiness = self.hooks.push(hook, async move { plugin.prepare(&asked).await });
        self.requests.answer(id, async {
            Ok(match readiness.await {
                Readiness::Proceed => None,
                Readiness::Refuse(reason) => Some(reason),
            })
        });
        Ok(())
    }

    fn step(
        &mut self,
        id: Option<u64>,
        info: AgentInfo,
        first: bool,
        entering: &[Entering],
        others: Others,
    ) -> Result<()> {
        let plugin = self.plugin()?;
        let agent = self.agent(info);
        let step = Step { first, typed: typed(entering, agent.is_subagent()) };
        let turn = agent.turn();
        turn.findings().told_by_others = others.places.into_iter().collect();
        let hook = Hook { name: "before_step", agent: agent.id(), wait_ms: self.context.host.hooks().step };
        let asked = agent.clone();
        let ended = self.hooks.push(hook, async move { plugin.before_step(&asked, &step).await });
        self.requests.answer(id, async move {
            ended.await;
            Ok(notes::<P>(&agent, &turn, turn.inbox().take()))
        });
        Ok(())
    }

    fn before_tool(&mut self, id: Option<u64>, call: Call) -> Result<()> {
        let plugin = self.plugin()?;
        let call = self.call(call);
        let agent = call.agent.clone();
        let hook = Hook { name: "before_tool", agent: agent.id(), wait_ms: self.context.host.hooks().tool_wait };
        let verdict = self.hooks.push(hook, async move { plugin.before_tool(&call).await });
        self.requests.answer(id, async {
            Ok(match verdict.await {
                Verdict::Allow => None,
                Verdict::Deny(reason) => Some(reason),
            })
        });
        Ok(())
    }

    fn after_tool(&mut self, id: Option<u64>, call: Call, outcome: ToolOutcome) -> Result<()> {
        let plugin = self.plugin()?;
        let call = self.call(call);
        let agent = call.agent.clone();
        let hook = Hook { name: "after_tool", agent: agent.id(), wait_ms: None };
        let note = self.hooks.push(hook, async move { plugin.after_tool(&call, &outcome).await });
        self.requests
            .answer(id, async move { Ok(note.await.map(|note| note.into_message(P::ID, agent.log_version()))) });
        Ok(())
    }

    /// The host asks again after each further step, without end, so a turn gets only one.
    fn turn_stopping(&mut self, id: Option<u64>, info: AgentInfo, others: Others) -> Result<()> {
        let plugin = self.plugin()?;
        let agent = self.agent(info);
        let turn = agent.turn();
        turn.findings().told_by_others = others.places.into_iter().collect();
        let hook = Hook { name: "turn_stopping", agent: agent.id(), wait_ms: self.context.host.hooks().turn_stopping };
        let asked = agent.clone();
        let note = self.hooks.push(hook, async move {
            if others.has_had_further_step { Ok(None) } else { plugin.turn_stopping(&asked).await }
        });
        self.requests.answer(id, async move { Ok(notes::<P>(&agent, &turn, note.await)) });
        Ok(())
    }

    /// Queued, or the hook of an observed call could still add to what is forgotten here.
    fn compacted(&mut self, agent_id: &str) -> Result<()> {
        let plugin = self.plugin()?;
        let Some(agent) = self.agents.get(agent_id).cloned() else { return Ok(()) };
        let forgotten = self.hooks.push(Hook { name: "compacted", agent: agent_id, wait_ms: None }, async move {
            agent.turn().inbox().forget_delivered();
            agent.turn().findings().forget_told();
            plugin.compacted(&agent);
            Ok(())
        });
        tokio::spawn(forgotten);
        Ok(())
    }

    fn plugin(&self) -> Result<Arc<P>> {
        self.plugin.clone().context("the plugin has not started")
    }

    fn reporter(&self) -> Result<Arc<Reporter<P>>> {
        self.reporter.clone().context("the plugin has not started")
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
        ToolCall { agent: self.agent(agent.unwrap_or_default()).pinned_to_turn(), id, name, arguments, nested }
    }
}

fn notes<P: Plugin>(agent: &Agent, turn: &Turn, notes: impl IntoIterator<Item = Note>) -> Notes {
    let messages = notes.into_iter().map(|note| note.into_message(P::ID, agent.log_version())).collect();
    Notes { messages, places: turn.findings().told_places() }
}

/// The last prompt among the messages that enter a step.
fn typed(entering: &[Entering], for_subagent: bool) -> Option<String> {
    let read = if for_subagent { message::task_of_subagent } else { message::words_of_person };
    entering.iter().rev().find_map(|message| read(&message.kind, &message.texts))
}
