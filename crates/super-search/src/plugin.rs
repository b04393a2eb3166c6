//! What the plugin registers in the host, and where each call goes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{
    Context, Health, Hooks, Host, Plugin, RouteReply, RouteRequest, Service, SessionEvent, State, Surface, ToolCall,
    Words, words,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::answers::Workspace;
use crate::live::{COMPACTION, TURN_START};
use crate::log::rows::SAID_EVENTS;
use crate::refresher::Refresher;
use crate::search::Snapshot;
use crate::search::scope::Scope;
use crate::settings::Settings;
use crate::{api, commands, slash, tools};

pub struct SuperSearch(Arc<Refresher>);

impl Plugin for SuperSearch {
    const ID: &'static str = "super-search";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const COMMAND_HINT: Option<&'static str> = Some("words to search for, or nothing for the status");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        let host = context.host.clone();
        register(&host, &[]);
        let registered = Mutex::new(Vec::new());
        let refresher = Arc::new(Refresher::new(context));
        tokio::spawn(refresher.clone().run(move |snapshot: &Snapshot| {
            let workspaces = snapshot.workspaces(&Scope::default());
            let mut registered = registered.lock();
            if *registered != workspaces {
                register(&host, &workspaces);
                *registered = workspaces;
            }
        }));
        Self(refresher)
    }

    /// No setting changes what is registered.
    fn configure(&self) {}

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let answer = tools::call(&self.0, call).await?;
        self.0.context.ledger.tell(words!("The model looked into past conversations.", "模型查阅了以往的会话。"));
        Ok(answer)
    }

    async fn run_command(&self, query: &str) -> Result<Words> {
        slash::search(&self.0, query).await
    }

    async fn call_service(&self, _search: &str, argument: Value) -> Result<impl Serialize + Send + use<>> {
        api::search(&self.0, argument).await
    }

    async fn serve_route(&self, request: &RouteRequest) -> Result<RouteReply> {
        api::route(&self.0, request).await
    }

    fn session_event(&self, event: SessionEvent) {
        self.0.live.lock().append(&event);
    }

    async fn health(&self) -> Health {
        self.0.health()
    }

    /// Any question has the logs looked at again.
    fn check_again(&self) {
        let refresher = self.0.clone();
        if refresher.health().state == State::Faulty {
            tokio::spawn(async move { refresher.answer(Duration::ZERO, None, |_| ()).await });
        }
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        commands::doctor(&context.home, report);
    }
}

fn register(host: &Host, workspaces: &[Workspace]) {
    // Tool events are left to the logs: sending each result here too would cost the host more than it saves.
    let session_events = SAID_EVENTS.into_iter().chain([TURN_START, COMPACTION]).map(str::to_owned).collect();
    let values = [("workspaces".to_owned(), json!(workspaces))].into();
    host.register(Surface {
        hooks: Hooks { session_events, ..Hooks::default() },
        tools: tools::definitions(),
        routes: api::ROUTES.map(str::to_owned).into(),
        service: Some(Service { name: "superSearch".to_owned(), methods: vec!["search".to_owned()], values }),
        ..Surface::default()
    });
}
