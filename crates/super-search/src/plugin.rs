//! What the plugin registers in the host, and where each call goes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{
    Context, Health, Hooks, Note, Plugin, RouteReply, RouteRequest, Service, SessionEvent, State, Surface, ToolCall,
    ToolOutcome, Words, words,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::answers::Workspace;
use crate::live::{COMPACTION, TURN_START};
use crate::log::actions::{FAILURE_MARKS, SHELLS};
use crate::log::rows::SAID_EVENTS;
use crate::refresher::Refresher;
use crate::search::Snapshot;
use crate::search::scope::Scope;
use crate::settings::Settings;
use crate::{api, commands, recall, slash, tools};

pub struct SuperSearch {
    refresher: Arc<Refresher>,
    /// As the host was last told.
    workspaces: Arc<Mutex<Vec<Workspace>>>,
}

impl Plugin for SuperSearch {
    const ID: &'static str = "super-search";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const COMMAND_HINT: Option<(&'static str, &'static str)> =
        Some(("words to search for, or nothing for the status", "输入要搜索的词；留空则查看状态"));
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        let refresher = Arc::new(Refresher::new(context));
        let registered = Arc::<Mutex<Vec<Workspace>>>::default();
        let this = Self { refresher: refresher.clone(), workspaces: registered.clone() };
        tokio::spawn(refresher.clone().run(move |snapshot: &Snapshot| {
            let workspaces = snapshot.workspaces(&Scope::default());
            let mut registered = registered.lock();
            if *registered != workspaces {
                register(&refresher.context, &workspaces);
                *registered = workspaces;
            }
        }));
        this
    }

    fn configure(&self) {
        self.refresher.configure();
        register(&self.refresher.context, &self.workspaces.lock());
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        recall::note(&self.refresher, call, outcome).await
    }

    async fn call_tool(&self, call: &ToolCall) -> Result<String> {
        let answer = tools::call(&self.refresher, call).await?;
        self.refresher
            .context
            .ledger
            .tell(words!("The model looked into past conversations.", "模型查阅了以往的会话。"));
        Ok(answer)
    }

    async fn run_command(&self, query: &str) -> Result<Words> {
        slash::search(&self.refresher, query).await
    }

    async fn call_service(&self, _search: &str, argument: Value) -> Result<impl Serialize + Send + use<>> {
        api::search(&self.refresher, argument).await
    }

    async fn serve_route(&self, request: &RouteRequest) -> Result<RouteReply> {
        api::route(&self.refresher, request).await
    }

    fn session_event(&self, event: SessionEvent) {
        self.refresher.live.lock().append(&event);
    }

    async fn health(&self) -> Health {
        self.refresher.health()
    }

    /// Any question has the logs looked at again.
    fn check_again(&self) {
        let refresher = self.refresher.clone();
        if refresher.health().state == State::Faulty {
            tokio::spawn(async move { refresher.answer(Duration::ZERO, None, |_| ()).await });
        }
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        commands::doctor(context, report);
    }
}

fn register(context: &Context<Settings>, workspaces: &[Workspace]) {
    // Tool events are left to the logs: sending each result here too would cost the host more than it saves.
    let session_events = SAID_EVENTS.into_iter().chain([TURN_START, COMPACTION]).map(str::to_owned).collect();
    let values = [("workspaces".to_owned(), json!(workspaces))].into();
    let after_tool = if context.config().recall_errors { SHELLS.map(str::to_owned).into() } else { Vec::new() };
    let failure_marks = FAILURE_MARKS.map(str::to_owned).into();
    context.host.register(Surface {
        hooks: Hooks { session_events, after_tool, failure_marks, ..Hooks::default() },
        tools: tools::definitions(),
        routes: api::ROUTES.map(str::to_owned).into(),
        service: Some(Service { name: "superSearch".to_owned(), methods: vec!["search".to_owned()], values }),
        ..Surface::default()
    });
}
