//! What the plugin registers in the host, and where each call goes.

use std::sync::Arc;

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{
    Context, Health, Hooks, Host, Plugin, RouteReply, RouteRequest, Service, SessionEvent, Surface, ToolCall,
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
use crate::{api, commands, tools};

pub struct SuperSearch(Arc<Refresher>);

impl Plugin for SuperSearch {
    const ID: &'static str = "super-search";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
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
        tools::call(&self.0, call).await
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
