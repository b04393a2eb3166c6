//! The trait that a plugin implements.

use std::future::Future;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;

use crate::report::Report;
use crate::{
    Agent, Config, Context, Health, Note, Readiness, RouteReply, RouteRequest, SessionEvent, Step, ToolCall,
    ToolOutcome, Verdict, Words,
};

/// A plugin's rules. Implement the methods that its [`Surface`](crate::Surface) asks for, as `async fn`. No
/// other hook runs. The default of a hook that has to answer is an error, and so a fault in the ledger.
///
/// One agent's hooks run one at a time, in the order of the host's events. Each has a second, plus any wait that
/// [`Hooks`](crate::Hooks) states; past that, or when the turn is cancelled, its future is dropped. Work that blocks
/// belongs in [`blocking`](crate::blocking): an engine whose threads are all busy is taken for frozen and restarted.
pub trait Plugin: Sized + Send + Sync + 'static {
    /// The profile's row id. The crate, the program and the npm package are called `dsh-<ID>`.
    const ID: &'static str;
    /// The plugin's own version.
    const VERSION: &'static str;
    /// What its slash command takes after its name, for [`run_command`](Self::run_command), in English and in Chinese.
    /// Alone it shows the status, and with no hint it always does.
    const COMMAND_HINT: Option<(&'static str, &'static str)> = None;
    /// Its settings.
    type Config: Config;

    /// Builds the plugin, inside a Tokio runtime. The host's start waits for this and for the first `configure`.
    fn new(context: Context<Self::Config>) -> Self;

    /// Runs after `new`, and after each change of settings: the place to [`register`](crate::Host::register).
    fn configure(&self);

    /// Runs before each prompt is put together. What it [registers](Agent::register) is in that very request.
    fn prepare(&self, _agent: &Agent) -> impl Future<Output = Result<Readiness>> + Send {
        async { Err(not_implemented("prepare")) }
    }

    /// Runs before each model request. The turn's [`Inbox`](crate::Inbox) is handed over when it ends, so a
    /// plugin that only posts notes can leave it out.
    fn before_step(&self, _agent: &Agent, _step: &Step) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Judges a call that nothing downstream has denied.
    fn before_tool(&self, _call: &ToolCall) -> impl Future<Output = Result<Verdict>> + Send {
        async { Err(not_implemented("before_tool")) }
    }

    /// Runs just before any tool's own work, once the call has been allowed. Calls that overlap reach it at once.
    fn call_begins(&self, _call: &ToolCall) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// The tool's own work is over, however it ended. It must not block.
    fn call_ended(&self, _agent: &Agent, _call_id: &str) {}

    /// Sees a finished call, failed and denied ones too, and may put one note after its result.
    fn after_tool(&self, _call: &ToolCall, _: &ToolOutcome) -> impl Future<Output = Result<Option<Note>>> + Send {
        async { Err(not_implemented("after_tool")) }
    }

    /// Runs when the turn is about to end. A note gives the model one more step, which costs a model call, so answer
    /// with one only for a user who has asked for that in a setting. A turn gets one such step, from all plugins together.
    fn turn_stopping(&self, _agent: &Agent) -> impl Future<Output = Result<Option<Note>>> + Send {
        async { Err(not_implemented("turn_stopping")) }
    }

    /// Runs one of the plugin's own tools. The model reads the text, or the error. Calls overlap, have no deadline,
    /// and are dropped when cancelled.
    fn call_tool(&self, call: &ToolCall) -> impl Future<Output = Result<String>> + Send {
        async { bail!("{} has no tool called {}", Self::ID, call.name) }
    }

    /// Runs a method of the plugin's [`Service`](crate::Service) with its first argument.
    fn call_service(
        &self,
        method: &str,
        _argument: Value,
    ) -> impl Future<Output = Result<impl Serialize + Send + use<Self>>> + Send {
        async move { Err::<(), _>(anyhow!("{} has no method called {method}", Self::ID)) }
    }

    /// Answers an admitted request to one of the plugin's routes. An error becomes a 500 with `{error}`.
    fn serve_route(&self, request: &RouteRequest) -> impl Future<Output = Result<RouteReply>> + Send {
        async { bail!("{} has no route {}", Self::ID, request.path) }
    }

    /// Answers the slash command, when words follow its name. The model never sees the answer.
    fn run_command(&self, _input: &str) -> impl Future<Output = Result<Words>> + Send {
        async { bail!("/{} takes nothing after its name", Self::ID) }
    }

    /// Sees an event as the host appends it, before any later call arrives. It must not block.
    ///
    /// # Panics
    /// Unless it is implemented, since only [`Hooks::session_events`](crate::Hooks::session_events) leads here.
    fn session_event(&self, _event: SessionEvent) {
        panic!("`Hooks::session_events` is set, but `Plugin::session_event` is not implemented");
    }

    /// The host has replaced the agent's earlier messages with a summary, so the model may have lost what it was told.
    /// It must not block.
    fn compacted(&self, _agent: &Agent) {}

    /// The agent's turn is over, however it ended. It must not block.
    fn turn_ended(&self, _agent: &Agent) {}

    /// The host has disposed of the agent. It must not block.
    fn agent_closed(&self, _agent: &Agent) {}

    /// The host has unloaded the plugin, or is gone. The process ends when this does, or after two seconds.
    fn shut_down(&self) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Whether it does its job now, for the Plugins page, the slash command and `doctor`. It is asked every few
    /// seconds, so answer from what is known, and start anything slow in the background. Wrong settings need no mention.
    fn health(&self) -> impl Future<Output = Health> + Send {
        async { Health::working(Words::new("It has reported no problem.", "没有报告任何问题。")) }
    }

    /// A page or the slash command asks for the status, which a page does every few seconds. Try again, at a measured
    /// pace, what has failed: the person may have mended it. It must not block.
    fn check_again(&self) {}

    /// Checks what the plugin needs, for the `doctor` command. It has no host to ask.
    fn doctor(_context: &Context<Self::Config>, _report: &mut Report) -> impl Future<Output = ()> {
        async {}
    }
}

fn not_implemented(hook: &str) -> anyhow::Error {
    anyhow!("`Hooks::{hook}` is set, but `Plugin::{hook}` is not implemented")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::form::tests::Sample;

    struct Bare;

    impl Plugin for Bare {
        const ID: &'static str = "bare";
        const VERSION: &'static str = "0";
        type Config = Sample;

        fn new(_: Context<Sample>) -> Self {
            Self
        }

        fn configure(&self) {}
    }

    #[tokio::test]
    async fn a_hook_that_is_asked_for_and_left_out_names_itself() {
        let agent = Agent::detached("/work");
        let call = ToolCall {
            agent: agent.clone(),
            id: "1".into(),
            name: "write".into(),
            arguments: Value::Null,
            nested: false,
        };
        for (hook, error) in [
            ("prepare", Bare.prepare(&agent).await.err()),
            ("before_tool", Bare.before_tool(&call).await.err()),
            ("after_tool", Bare.after_tool(&call, &ToolOutcome::default()).await.err()),
            ("turn_stopping", Bare.turn_stopping(&agent).await.err()),
        ] {
            assert!(error.unwrap().to_string().contains(&format!("`Plugin::{hook}` is not implemented")));
        }
        assert!(Bare.before_step(&agent, &Step { first: true, typed: None }).await.is_ok());
    }
}
